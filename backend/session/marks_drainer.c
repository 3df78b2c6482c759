#include "backend/session/marks_drainer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAUSE_MS = 50,
    BLOCK_SIZE = 65536
};

void marks_fifo_release(const struct marks_fifo *fifo)
{
    struct stat ours;
    struct stat there;
    if (fifo->link_path && fstat(fifo->reader, &ours) == 0 && stat(fifo->path, &there) == 0 &&
        ours.st_dev == there.st_dev && ours.st_ino == there.st_ino &&
        symlink(MARKS_SINK, fifo->link_path) == 0 && rename(fifo->link_path, fifo->path) != 0) {
        unlink(fifo->link_path);
    }
    flock(fifo->reader, LOCK_UN);
}

/* Forgets the writers that have ended. */
static bool any_lives(GArray *writers)
{
    while (writers->len > 0 && kill(g_array_index(writers, pid_t, 0), 0) != 0 && errno == ESRCH) {
        g_array_remove_index_fast(writers, 0);
    }
    return writers->len > 0;
}

/* Discards what has been written, or waits a moment. False when no writer has the FIFO open, or
 * another hwtop reads it. */
static bool discard(int reader)
{
    char block[BLOCK_SIZE];
    if (flock(reader, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        return false;
    }
    const ssize_t length = read(reader, block, sizeof block);
    flock(reader, LOCK_UN);
    if (length < 0) {
        poll(&(struct pollfd){.fd = reader, .events = POLLIN}, 1, PAUSE_MS);
    }
    return length != 0;
}

static _Noreturn void drain(struct marks_fifo fifo, int pipe_reader)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    fifo.reader = dup2(fifo.reader, STDIN_FILENO);
    pipe_reader = dup2(pipe_reader, STDOUT_FILENO);
    closefrom(STDERR_FILENO);
    GArray *writers = g_array_new(false, false, sizeof(pid_t));
    for (pid_t pid = 0; read(pipe_reader, &pid, sizeof pid) == sizeof pid;) {
        g_array_append_vals(writers, &pid, !fifo.link_path);
    }

    sigprocmask(SIG_UNBLOCK, &all, NULL);
    marks_fifo_release(&fifo);
    do {
        /* The first pause lets a writer that has just looked the FIFO up open it. */
        g_usleep(PAUSE_MS * G_TIME_SPAN_MILLISECOND);
        while (discard(fifo.reader)) {
        }
    } while (any_lives(writers));
    _exit(0);
}

int marks_drainer_start(const struct marks_fifo *fifo, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_system(error, errno, "cannot watch %s", fifo->path);
        return -1;
    }
    const pid_t child = fork();
    if (child == 0) {
        /* An orphaned grandchild needs no reaping, and is not counted as hwtop's descendant. */
        if (fork() == 0) {
            drain(*fifo, ends[0]);
        }
        _exit(0);
    }
    const int cause = errno;
    close(ends[0]);
    if (child < 0) {
        close(ends[1]);
        error_system(error, cause, "cannot watch %s", fifo->path);
        return -1;
    }
    waitpid(child, NULL, 0);
    return ends[1];
}
