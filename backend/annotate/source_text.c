#include "backend/annotate/source_text.h"

#include "backend/symbols/target_file.h"
#include "base/input.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_MIB = 16,
    MAX_LINES = 1000000,
    TAB_WIDTH = 8
};

/* The path is outside text. Where another user wrote it, root reads with that user's rights. Else
 * root shows only what all may read, since a link or a recording could lead anywhere. */
static int open_source(const struct code_file *program, const char *path, struct stat *status,
                       GError **error)
{
    const uid_t author = program && geteuid() == 0 ? program->author : 0;
    const pid_t task = program ? program->debug_task : OWN_ROOT;
    int fd =
        task != OWN_ROOT && *path == '/' ? target_file_open_as(author, task, path, status) : -1;
    if (fd < 0) {
        fd = target_file_open_as(author, OWN_ROOT, path, status);
    }
    if (fd < 0 && errno == EACCES && author != 0) {
        g_set_error(error, HWTOP_ERROR, HWTOP_ERROR_FAILED,
                    "%s is not shown, since the program's owner may not read it", path);
    } else if (fd < 0 && errno == EINVAL) {
        g_set_error(error, HWTOP_ERROR, HWTOP_ERROR_FAILED, "%s is not a regular file", path);
    } else if (fd < 0 && errno == ENOENT && *path != '/') {
        g_set_error(error, HWTOP_ERROR, HWTOP_ERROR_FAILED,
                    "cannot find %s; start hwtop in the folder where it was compiled", path);
    } else if (fd < 0) {
        error_set_system(error, errno, "cannot read %s", path);
    } else if (geteuid() == 0 && author == 0 && !(status->st_mode & S_IROTH)) {
        g_set_error(error, HWTOP_ERROR, HWTOP_ERROR_FAILED,
                    "%s is not shown to root, since not everyone may read it", path);
        close(fd);
        return -1;
    }
    return fd;
}

static char *printable(char *line)
{
    GString *out = g_string_new(NULL);
    size_t width = 0;
    for (const char *piece; (piece = strsep(&line, "\t"));) {
        const size_t start = out->len;
        text_append_escaped(out, piece);
        if (line) {
            width += text_width(out->str + start);
            const size_t spaces = TAB_WIDTH - width % TAB_WIDTH;
            g_string_append_printf(out, "%*s", (int)spaces, "");
            width += spaces;
        }
    }
    return g_string_free(out, false);
}

/* No more than its size is read, since some files of /proc never end. */
static bool read_lines(int fd, const char *path, off_t size, GPtrArray *lines, GError **error)
{
    if (size > MAX_MIB << 20) {
        return error_failed(error, "%s is larger than %d MiB", path, MAX_MIB);
    }
    g_autofree char *bytes = g_malloc((size_t)size + 1);
    const ssize_t length = size > 0 ? read(fd, bytes, (size_t)size) : 0;
    if (length < 0) {
        return error_system(error, errno, "cannot read %s", path);
    }
    if (length == 0 || memchr(bytes, '\0', (size_t)length)) {
        return error_failed(error, length == 0 ? "%s is empty" : "%s is not text, or is in UTF-16",
                            path);
    }
    struct input *input = input_new_text(bytes, (size_t)length, path);
    char *line = NULL;
    bool is_read = false;
    while ((is_read = input_line(input, &line, error)) && line && lines->len < MAX_LINES) {
        g_ptr_array_add(lines, printable(line));
    }
    const bool has_more = is_read && line;
    input_free(input);
    return has_more ? error_failed(error, "%s has more than %d lines", path, MAX_LINES) : is_read;
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static const char *find_doubt(const struct place *place, const struct stat *source)
{
    struct stat program;
    if (place->file) {
        program = place->file->status;
    } else if (*place->object != '/' || stat(place->object, &program) != 0) {
        return "the program is not here, so this may be another version of its source";
    }
    return place->file && place->file->has_other_builds
               ? "several builds of the program were sampled, so the lines may not match"
           : is_later(source->st_mtim, program.st_mtim)
               ? "this file is newer than the program, so the lines may not match"
               : NULL;
}

struct source_text *source_text_read(const struct place *place, const char *path, GError **error)
{
    if (!*path) {
        g_set_error(error, HWTOP_ERROR, HWTOP_ERROR_FAILED,
                    *place->object == '/'
                        ? "%s has no lines for it; compile it with -g, or install its debug package"
                        : "hwtop reads no lines for code in %s",
                    place_short_name(place->object));
        return NULL;
    }
    struct stat status;
    const int fd = open_source(place->file, path, &status, error);
    if (fd < 0) {
        return NULL;
    }
    struct source_text *text = g_new(struct source_text, 1);
    *text =
        (struct source_text){g_ptr_array_new_with_free_func(g_free), find_doubt(place, &status)};
    if (!read_lines(fd, path, status.st_size, text->lines, error)) {
        g_clear_pointer(&text, source_text_free);
    }
    close(fd);
    return text;
}

void source_text_free(struct source_text *text)
{
    g_ptr_array_unref(text->lines);
    g_free(text);
}
