#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\ufeff"

enum {
    FIRST_CAPACITY = 64 << 10
};

static struct input *new_with_capacity(int fd, const char *name, size_t capacity)
{
    struct input *input = g_new(struct input, 1);
    *input = (struct input){
        .name = g_strdup(name), .fd = fd, .buffer = g_malloc(capacity + 1), .capacity = capacity};
    input->data = input->buffer;
    input->data[0] = '\0';
    return input;
}

struct input *input_new(int fd, const char *name)
{
    return new_with_capacity(fd, name, FIRST_CAPACITY);
}

struct input *input_new_text(const char *text, size_t size, const char *name)
{
    struct input *input = new_with_capacity(-1, name, size);
    *(char *)mempcpy(input->data, text, size) = '\0';
    input->size = size;
    input->at_end = true;
    return input;
}

struct input *input_open(const char *path, GError **error)
{
    const bool is_stdin = g_str_equal(path, "-");
    const char *name = is_stdin ? "standard input" : path;
    const int fd =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_system(error, errno, "cannot read %s", name);
        return NULL;
    }
    return input_new(fd, name);
}

void input_free(struct input *input)
{
    if (input->fd >= 0) {
        close(input->fd);
    }
    g_free(input->buffer);
    g_free(input->name);
    g_free(input);
}

/* The buffer grows only as bytes arrive, so a false length in a file costs no memory. */
static bool read_more(struct input *input, GError **error)
{
    input->last.text = NULL;
    memmove(input->buffer, input->data, input->size + 1);
    if (input->size == input->capacity) {
        input->capacity *= 2;
        input->buffer = g_realloc(input->buffer, input->capacity + 1);
    }
    input->data = input->buffer;
    const ssize_t length = TEMP_FAILURE_RETRY(
        read(input->fd, input->data + input->size, input->capacity - input->size));
    if (length < 0) {
        return error_system(error, errno, "cannot read %s", input->name);
    }
    input->size += (size_t)length;
    input->data[input->size] = '\0';
    input->at_end = length == 0;
    return true;
}

bool input_need(struct input *input, size_t size, GError **error)
{
    while (input->size < size && !input->at_end) {
        if (!read_more(input, error)) {
            return false;
        }
    }
    return true;
}

void input_skip(struct input *input, size_t size)
{
    g_assert(size <= input->size);
    input->data += size;
    input->size -= size;
    input->offset += size;
}

const char *input_after_byte_order_mark(const char *text)
{
    return g_str_has_prefix(text, BYTE_ORDER_MARK) ? text + strlen(BYTE_ORDER_MARK) : text;
}

bool input_skip_byte_order_mark(struct input *input, GError **error)
{
    if (!input_need(input, strlen(BYTE_ORDER_MARK), error)) {
        return false;
    }
    if (input->offset == 0) {
        input_skip(input, (size_t)(input_after_byte_order_mark(input->data) - input->data));
    }
    return true;
}

bool input_line(struct input *input, char **line, GError **error)
{
    if (input->line == 0) {
        if (!input_skip_byte_order_mark(input, error)) {
            return false;
        }
        /* A CR that ends what has arrived so far may be the first half of a CRLF. */
        const char *cr = strchr(input->data, '\n') ? NULL : strchr(input->data, '\r');
        input->line_end = cr && cr[1] ? '\r' : '\n';
    }
    size_t length = 0;
    for (;;) {
        length = (size_t)(strchrnul(input->data + length, input->line_end) - input->data);
        if (length < input->size || input->at_end || length > INPUT_MAX_LINE_SIZE) {
            break;
        }
        if (!read_more(input, error)) {
            return false;
        }
    }
    *line = NULL;
    if (input->size == 0) {
        return true;
    }
    input->line++;
    if (length > INPUT_MAX_LINE_SIZE) {
        return input_fail(input, error, "the line is longer than the limit of 1 MiB");
    }
    if (length < input->size && !input->data[length]) {
        return input_fail(input, error, "a NUL byte, which is not text");
    }
    char *text = input->data;
    input->lacks_line_end = length == input->size;
    input_skip(input, MIN(length + 1, input->size));
    while (length > 0 && g_ascii_isspace(text[length - 1])) {
        length--;
    }
    text[length] = '\0';
    *line = text;
    input->last.text = text;
    input->last.size = length;
    input->last.number = input->line;
    return true;
}

bool input_rewind(struct input *input, GError **error)
{
    if (lseek(input->fd, 0, SEEK_SET) != 0) {
        return error_failed(error, "cannot go back in %s, which is a pipe; save it as a file",
                            input->name);
    }
    input->line = input->offset = input->size = 0;
    input->at_end = false;
    input->data[0] = '\0';
    return true;
}

bool input_is_rounded(const char *text, size_t size)
{
    const char *mark = memmem(text, size, "E+", 2);
    return mark && mark > text && g_ascii_isdigit(mark[-1]) && g_ascii_isdigit(mark[2]);
}

void input_set_error(const struct input *input, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const bool is_rounded = input->last.text && input->last.number == input->line &&
                            input_is_rounded(input->last.text, input->last.size);
    error_failed(
        error, "%s:%" G_GUINT64_FORMAT ": %s%s", input->name, input->line, cause,
        is_rounded
            ? "; a number with E+ has lost digits, as in a spreadsheet, so use the original file"
            : "");
}
