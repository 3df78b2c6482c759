#include "backend/session/marks.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SINK "/dev/null"

struct marks {
    char *path, *link_path;
    int reader;
    int writer;    /* held open, so that the reader gets no end of file between writers */
    int exit_pipe; /* a pipe whose closing tells the drainer that hwtop is gone */
    size_t partial_length;
    char partial[MARKS_MAX_NAME + 1], line[MARKS_MAX_NAME + 1];
};

static void replace_with_sink(const char *path, const char *link_path, int reader)
{
    struct stat ours;
    struct stat there;
    if (fstat(reader, &ours) == 0 && stat(path, &there) == 0 && ours.st_dev == there.st_dev &&
        ours.st_ino == there.st_ino && symlink(SINK, link_path) == 0 &&
        rename(link_path, path) != 0) {
        unlink(link_path);
    }
}

static void read_to_end(int fd)
{
    char block[4096];
    while (read(fd, block, sizeof block) > 0) {
    }
}

static _Noreturn void drain(const struct marks *marks, int exit_pipe)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    const int reader = dup2(marks->reader, STDIN_FILENO);
    const int exit_reader = dup2(exit_pipe, STDOUT_FILENO);
    closefrom(STDERR_FILENO);
    read_to_end(exit_reader);

    sigprocmask(SIG_UNBLOCK, &all, NULL);
    replace_with_sink(marks->path, marks->link_path, reader);
    /* Gives a writer that looked the FIFO up just before it was replaced time to open it. */
    g_usleep(G_USEC_PER_SEC / 10);
    fcntl(reader, F_SETFL, 0);
    read_to_end(reader);
    _exit(0);
}

static bool start_drainer(struct marks *marks, GError **error)
{
    int exit_pipe[2];
    if (pipe2(exit_pipe, O_CLOEXEC) != 0) {
        return error_system(error, errno, "cannot watch %s", marks->path);
    }
    marks->exit_pipe = exit_pipe[1];
    const pid_t child = fork();
    if (child == 0) {
        /* An orphaned grandchild needs no reaping, and is not counted as hwtop's descendant. */
        if (fork() == 0) {
            drain(marks, exit_pipe[0]);
        }
        _exit(0);
    }
    const int cause = errno;
    close(exit_pipe[0]);
    if (child < 0) {
        return error_system(error, cause, "cannot watch %s", marks->path);
    }
    waitpid(child, NULL, 0);
    return true;
}

static bool open_fifo(struct marks *marks, GError **error)
{
    g_autofree char *link_target = g_file_read_link(marks->path, NULL);
    if (g_strcmp0(link_target, SINK) == 0) {
        unlink(marks->path);
    }
    struct stat file;
    if ((mkfifo(marks->path, 0666) != 0 && errno != EEXIST) || stat(marks->path, &file) != 0) {
        return error_system(error, errno, "cannot make the FIFO %s", marks->path);
    }
    if (!S_ISFIFO(file.st_mode)) {
        return error_failed(error, "%s exists and is no FIFO; give --marks another name",
                            marks->path);
    }
    const int reader = open(marks->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (reader < 0) {
        return error_system(error, errno, "cannot open %s", marks->path);
    }
    if (flock(reader, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(reader);
        return error_failed(error, "another hwtop reads its marks from %s", marks->path);
    }
    marks->reader = reader;
    marks->writer = open(marks->path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return marks->writer >= 0 || error_system(error, errno, "cannot open %s", marks->path);
}

struct marks *marks_new(const char *path, GError **error)
{
    struct marks *marks = g_new(struct marks, 1);
    *marks = (struct marks){.path = g_strdup(path),
                            .link_path = g_strdup_printf("%s.%d", path, getpid()),
                            .reader = -1,
                            .writer = -1,
                            .exit_pipe = -1};
    if (!open_fifo(marks, error) || !start_drainer(marks, error)) {
        g_clear_pointer(&marks, marks_free);
    }
    return marks;
}

void marks_free(struct marks *marks)
{
    if (!marks) {
        return;
    }
    replace_with_sink(marks->path, marks->link_path, marks->reader);
    const int fds[] = {marks->reader, marks->writer, marks->exit_pipe};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
        if (fds[i] >= 0) {
            close(fds[i]);
        }
    }
    g_free(marks->path);
    g_free(marks->link_path);
    g_free(marks);
}

int marks_fd(const struct marks *marks)
{
    return marks->reader;
}

const char *marks_read(struct marks *marks)
{
    char block[4096];
    const ssize_t length = read(marks->reader, block, sizeof block);
    const char *line = NULL;
    for (ssize_t i = 0; i < length; i++) {
        if (block[i] == '\n') {
            memcpy(marks->line, marks->partial, marks->partial_length);
            marks->line[marks->partial_length] = '\0';
            marks->partial_length = 0;
            line = g_strstrip(marks->line);
        } else if (marks->partial_length < MARKS_MAX_NAME) {
            marks->partial[marks->partial_length++] = block[i];
        }
    }
    return line;
}
