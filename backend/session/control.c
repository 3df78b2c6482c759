#include "backend/session/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COMMANDS,
    ANSWERS,
    END_COUNT,
    LINE_SIZE = 128
};

struct control {
    int fds[END_COUNT]; /* or -1 */
    char line[LINE_SIZE];
    size_t length;
};

/* A FIFO is opened for writing too, so that it needs no partner yet and never reads as ended. */
static int open_end(bool is_path, const char *name, GError **error)
{
    gint64 number = -1;
    struct stat file;
    if (!is_path && !g_ascii_string_to_signed(name, 10, 0, G_MAXINT, &number, NULL)) {
        error_usage(error, "--control fd: takes numbers of descriptors, not '%s'", name);
        return -1;
    }
    if (is_path && stat(name, &file) == 0 && !S_ISFIFO(file.st_mode)) {
        error_usage(error, "--control: %s is no FIFO; make one with mkfifo", name);
        return -1;
    }
    const int fd = is_path ? open(name, O_RDWR | O_NONBLOCK | O_CLOEXEC)
                           : fcntl((int)number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (fd < 0) {
        error_set_system(error, errno, "--control cannot use %s%s", is_path ? "" : "descriptor ",
                         name);
    }
    return fd;
}

struct control *control_new(const char *text, GError **error)
{
    const bool is_path = g_str_has_prefix(text, "fifo:");
    g_auto(GStrv) names = g_strsplit(
        is_path || g_str_has_prefix(text, "fd:") ? strchr(text, ':') + 1 : "", ",", END_COUNT);
    if (!names[0]) {
        error_usage(error, "--control takes fifo:CTL[,ACK] or fd:CTL[,ACK], not '%s'", text);
        return NULL;
    }
    struct control *control = g_new(struct control, 1);
    *control = (struct control){.fds = {-1, -1}};
    for (size_t i = 0; i < END_COUNT && names[i]; i++) {
        if ((control->fds[i] = open_end(is_path, names[i], error)) < 0) {
            control_free(control);
            return NULL;
        }
    }
    return control;
}

void control_free(struct control *control)
{
    for (size_t i = 0; control && i < END_COUNT; i++) {
        if (control->fds[i] >= 0) {
            close(control->fds[i]);
        }
    }
    g_free(control);
}

int control_fd(const struct control *control)
{
    return control->fds[COMMANDS];
}

static enum control_command take_line(struct control *control)
{
    static const char *const names[] = {[CONTROL_NONE] = "",
                                        [CONTROL_ENABLE] = "enable",
                                        [CONTROL_DISABLE] = "disable",
                                        [CONTROL_STOP] = "stop",
                                        [CONTROL_PING] = "ping"};
    control->line[control->length] = '\0';
    control->length = 0;
    g_strstrip(control->line);
    enum control_command command = CONTROL_NONE;
    while (command < CONTROL_UNKNOWN && !g_str_equal(control->line, names[command])) {
        command++;
    }
    return command;
}

/* As in perf, a command ends with a newline, with a NUL, or where nothing more has been written. */
enum control_command control_read(struct control *control, const char **line)
{
    struct pollfd input = {.fd = control->fds[COMMANDS], .events = POLLIN};
    *line = control->line;
    while (control->length + 1 < LINE_SIZE && poll(&input, 1, 0) > 0) {
        char byte = 0;
        if (read(input.fd, &byte, 1) != 1) {
            close(input.fd);
            control->fds[COMMANDS] = -1;
            break;
        }
        if (byte != '\n' && byte != '\0') {
            control->line[control->length++] = byte;
        } else if (control->length > 0) {
            break;
        }
    }
    return take_line(control);
}

void control_answer(const struct control *control)
{
    static const char answer[] = "ack\n"; /* perf writes the NUL too */
    struct pollfd output = {.fd = control->fds[ANSWERS], .events = POLLOUT};
    if (poll(&output, 1, 0) > 0) {
        (void)!write(output.fd, answer, sizeof answer);
    }
}
