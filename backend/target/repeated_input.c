#include "backend/target/repeated_input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_KEPT_SIZE = 256 << 20,
    PIPE_SIZE = 64 << 10, /* the kernel's default */
    END_SIGNAL = SIGUSR1
};

/* In memory that the feeding process shares. */
struct kept_input {
    size_t size;
    bool is_cut;
    int read_error; /* an errno, or 0 */
    char bytes[MAX_KEPT_SIZE];
};

struct repeated_input {
    off_t start; /* in a file; else -1 */
    int stream;  /* the pipe or socket that was standard input; else -1 */
    bool is_socket;
    struct kept_input *kept; /* or NULL */
    pid_t feeder;            /* or 0 */
};

struct repeated_input *repeated_input_new(void)
{
    struct stat file;
    /* A descriptor that closes on exec is hwtop's own, in the place of a closed standard input. */
    const bool is_given = fcntl(STDIN_FILENO, F_GETFD) == 0 && fstat(STDIN_FILENO, &file) == 0;
    const bool is_stream = is_given && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
    struct repeated_input *input = g_new(struct repeated_input, 1);
    *input = (struct repeated_input){
        .start = is_given ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1,
        .stream = is_stream ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1,
        .is_socket = is_stream && S_ISSOCK(file.st_mode)};
    return input;
}

/* Waits until `fd` is ready, and ends the feeder once the run's pipe has no reader. Only here can
 * END_SIGNAL end it, so that nothing that it has read is lost. */
static void await(int fd, short events)
{
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, END_SIGNAL);
    struct pollfd fds[] = {{.fd = fd, .events = events}, {.fd = STDOUT_FILENO}};
    if (ppoll(fds, G_N_ELEMENTS(fds), NULL, &others) < 0 || (fds[1].revents & POLLERR)) {
        _exit(0);
    }
}

static void give(const char *bytes, size_t size)
{
    while (size > 0) {
        await(STDOUT_FILENO, POLLOUT);
        const ssize_t length = write(STDOUT_FILENO, bytes, size);
        bytes += MAX(length, 0);
        size -= (size_t)MAX(length, 0);
    }
}

/* Gives the run the first bytes without taking them from the stream, and returns how many once the
 * run has read them. A pipe of one page has room again only when it is empty. */
static size_t offer(bool is_socket)
{
    char bytes[PIPE_BUF];
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1);
    await(STDIN_FILENO, POLLIN);
    const ssize_t length = is_socket ? recv(STDIN_FILENO, bytes, sizeof bytes, MSG_PEEK)
                                     : tee(STDIN_FILENO, STDOUT_FILENO, sizeof bytes, 0);
    const size_t size = (size_t)MAX(length, 0);
    give(bytes, is_socket ? size : 0);
    await(STDOUT_FILENO, POLLOUT);
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_SIZE);
    return size;
}

/* Copies what is kept, and then standard input, to standard output. */
G_GNUC_NORETURN static void feed(struct kept_input *kept, bool is_socket)
{
    give(kept->bytes, kept->size);
    size_t given = kept->size > 0 ? 0 : offer(is_socket);
    for (;;) {
        char spare[PIPE_SIZE];
        const size_t room = MIN(sizeof kept->bytes - kept->size, sizeof spare);
        char *block = room ? kept->bytes + kept->size : spare;
        if (given == 0) {
            await(STDIN_FILENO, POLLIN);
        }
        const ssize_t length = read(STDIN_FILENO, block, room ? room : sizeof spare);
        if (length == 0 || (length < 0 && errno != EAGAIN)) {
            kept->read_error = length < 0 ? errno : 0;
            _exit(0);
        }
        const size_t size = (size_t)MAX(length, 0);
        kept->size += room ? size : 0;
        kept->is_cut |= !room && size > 0;
        const size_t skipped = MIN(given, size);
        given -= skipped;
        give(block + skipped, size - skipped);
    }
}

static bool start_feeder(struct repeated_input *input, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return error_system(error, errno, "cannot make a pipe");
    }
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    const pid_t pid = fork();
    const int cause = errno;
    if (pid == 0) {
        signal(END_SIGNAL, SIG_DFL);
        dup2(input->stream, STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        closefrom(STDOUT_FILENO + 1);
        fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
        feed(input->kept, input->is_socket);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    input->feeder = MAX(pid, 0);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
    return pid > 0 || error_system(error, cause, "cannot start a process");
}

static void end_feeder(struct repeated_input *input)
{
    if (input->feeder) {
        /* With SIGCHLD ignored, one that has ended is no longer ours to signal. */
        if (waitpid(input->feeder, NULL, WNOHANG) == 0) {
            kill(input->feeder, END_SIGNAL);
            TEMP_FAILURE_RETRY(waitpid(input->feeder, NULL, 0));
        }
        input->feeder = 0;
    }
}

bool repeated_input_rewind(struct repeated_input *input, GError **error)
{
    if (input->stream < 0) {
        return input->start < 0 || lseek(STDIN_FILENO, input->start, SEEK_SET) >= 0 ||
               error_system(error, errno, "cannot rewind standard input");
    }
    end_feeder(input);
    if (!input->kept) {
        void *kept = mmap(NULL, sizeof *input->kept, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (kept == MAP_FAILED) {
            return error_system(error, errno, "cannot keep standard input for the next run");
        }
        input->kept = kept;
    }
    if (input->kept->is_cut) {
        return error_failed(error,
                            "standard input has more than the %d MiB that can be kept for the next "
                            "run; save it, and give it as <FILE",
                            MAX_KEPT_SIZE >> 20);
    }
    return input->kept->read_error
               ? error_system(error, input->kept->read_error, "cannot read standard input")
               : start_feeder(input, error);
}

void repeated_input_free(struct repeated_input *input)
{
    if (input->stream >= 0) {
        end_feeder(input);
        dup2(input->stream, STDIN_FILENO);
        close(input->stream);
    }
    if (input->kept) {
        munmap(input->kept, sizeof *input->kept);
    }
    g_free(input);
}
