#include "backend/session/marks.h"

#include "backend/session/marks_drainer.h"
#include "base/file.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIPE_SIZE = 65536, /* unless a writer has changed it */
    LOCK_TRIES = 500,
    LOCK_PAUSE_US = 1000
};

struct marks {
    struct marks_fifo fifo;
    int writer;  /* held open, so that the reader gets no end of file between writers */
    int drainer; /* see marks_drainer_start */
    uint64_t empty_time;
    GString *line;
};

/* The drainer of an earlier hwtop takes the lock for moments. */
static bool lock(int reader)
{
    for (int i = 0; i < LOCK_TRIES; i++) {
        if (flock(reader, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
            return true;
        }
        g_usleep(LOCK_PAUSE_US);
    }
    return false;
}

static bool open_fifo(struct marks *marks, GError **error)
{
    const char *path = marks->fifo.path;
    g_autofree char *link_target = g_file_read_link(path, NULL);
    if (g_strcmp0(link_target, MARKS_SINK) == 0) {
        unlink(path);
    }
    const bool is_new = mkfifo(path, 0666) == 0;
    struct stat file;
    if ((!is_new && errno != EEXIST) || stat(path, &file) != 0) {
        return error_system(error, errno, "cannot make the FIFO %s", path);
    }
    if (!S_ISFIFO(file.st_mode)) {
        return error_failed(error, "%s exists and is no FIFO; give --marks another name", path);
    }
    marks->fifo.reader = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (marks->fifo.reader < 0) {
        return error_system(error, errno, "cannot open %s", path);
    }
    if (!lock(marks->fifo.reader)) {
        return error_failed(error, "another hwtop reads its marks from %s", path);
    }
    marks->fifo.link_path = is_new ? g_strdup_printf("%s.%d", path, getpid()) : NULL;
    marks->writer = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return marks->writer >= 0 || error_system(error, errno, "cannot open %s", path);
}

struct marks *marks_new(const char *path, GError **error)
{
    struct marks *marks = g_new(struct marks, 1);
    *marks = (struct marks){.fifo = {.path = g_strdup(path), .reader = -1},
                            .writer = -1,
                            .drainer = -1,
                            .empty_time = number_now_ns(),
                            .line = g_string_new(NULL)};
    if (!open_fifo(marks, error) ||
        (marks->drainer = marks_drainer_start(&marks->fifo, error)) < 0) {
        g_clear_pointer(&marks, marks_free);
    }
    return marks;
}

void marks_free(struct marks *marks)
{
    if (!marks) {
        return;
    }
    marks_fifo_release(&marks->fifo);
    const int fds[] = {marks->fifo.reader, marks->writer, marks->drainer};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
        if (fds[i] >= 0) {
            close(fds[i]);
        }
    }
    g_free(marks->fifo.path);
    g_free(marks->fifo.link_path);
    g_string_free(marks->line, true);
    g_free(marks);
}

void marks_add_writer(struct marks *marks, pid_t pid)
{
    file_write_all(marks->drainer, "", (const char *)&pid, sizeof pid, NULL);
}

int marks_fd(const struct marks *marks)
{
    return marks->fifo.reader;
}

void marks_read(struct marks *marks, GPtrArray *names)
{
    char block[PIPE_SIZE];
    const uint64_t now = number_now_ns();
    const ssize_t length = read(marks->fifo.reader, block, sizeof block);
    marks->empty_time = length < PIPE_SIZE ? now : marks->empty_time;
    for (ssize_t i = 0; i < length; i++) {
        if (block[i] == '\n') {
            g_ptr_array_add(names, g_strstrip(g_strdup(marks->line->str)));
            g_string_truncate(marks->line, 0);
        } else if (marks->line->len < MARKS_MAX_NAME) {
            g_string_append_c(marks->line, block[i]);
        }
    }
}

bool marks_are_waiting(struct marks *marks)
{
    const uint64_t now = number_now_ns();
    const bool is_empty = poll(&(struct pollfd){marks->fifo.reader, POLLIN, 0}, 1, 0) == 0;
    marks->empty_time = is_empty ? now : marks->empty_time;
    return !is_empty;
}

uint64_t marks_empty_time(const struct marks *marks)
{
    return marks->empty_time;
}

const char *marks_unfinished(const struct marks *marks)
{
    return marks->line->str;
}
