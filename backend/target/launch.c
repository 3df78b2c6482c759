#include "backend/target/launch.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128
};

struct launch {
    char *program;
    pid_t pid;
    /* A socket to the child, or -1 once it has started. The child sends a byte when it is ready,
     * waits for one in return, and sends an errno if its exec fails. */
    int gate;
    bool is_ready;
    bool has_ended;
    int status;
    struct rusage usage;
    char *output_path;
    int output;
    off_t replayed;
};

static struct {
    sigset_t blocked, ignored;
    struct rlimit descriptors;
} at_start;

__attribute__((constructor)) static void remember_start(void)
{
    sigprocmask(SIG_SETMASK, NULL, &at_start.blocked);
    sigemptyset(&at_start.ignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN) {
            sigaddset(&at_start.ignored, number);
        }
    }
    getrlimit(RLIMIT_NOFILE, &at_start.descriptors);
}

static void keep_off_terminal(int output)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        if (isatty(fd)) {
            dup2(output, fd);
        }
    }
    if (isatty(STDIN_FILENO) && !freopen("/dev/null", "r", stdin)) {
        _exit(STATUS_CANNOT_RUN);
    }
}

G_GNUC_NORETURN static void run_child(char *const *command, int gate, int output)
{
    for (int number = 1; number < NSIG; number++) {
        signal(number, sigismember(&at_start.ignored, number) == 1 ? SIG_IGN : SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, &at_start.blocked, NULL);
    if (output >= 0) {
        keep_off_terminal(output);
    }
    setrlimit(RLIMIT_NOFILE, &at_start.descriptors);
    char go = 0;
    if (send(gate, &go, 1, MSG_NOSIGNAL) != 1 || TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1) {
        _exit(STATUS_CANNOT_RUN);
    }
    execvp(command[0], command);
    const int cause = errno;
    send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

static bool open_output(struct launch *launch, GError **error)
{
    launch->output_path = g_build_filename(g_get_tmp_dir(), "hwtop-output-XXXXXX", NULL);
    launch->output = g_mkstemp_full(launch->output_path, O_RDWR | O_APPEND | O_CLOEXEC, 0600);
    return launch->output >= 0 ||
           error_system(error, errno, "cannot keep the command's output in %s", g_get_tmp_dir());
}

static bool fork_child(struct launch *launch, char *const *command, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return error_system(error, errno, "cannot start %s", command[0]);
    }
    /* An ignored SIGCHLD would discard the command's status. */
    if (sigismember(&at_start.ignored, SIGCHLD) == 1) {
        signal(SIGCHLD, SIG_DFL);
    }
    /* None of hwtop's handlers may run in the child. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    launch->pid = fork();
    const int cause = errno;
    if (launch->pid == 0) {
        close(ends[0]);
        run_child(command, ends[1], launch->output);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    launch->gate = ends[0];
    return launch->pid > 0 || error_system(error, cause, "cannot start %s", command[0]);
}

struct launch *launch_new(char *const *command, bool capture, GError **error)
{
    struct launch *launch = g_new(struct launch, 1);
    *launch = (struct launch){.program = g_strdup(command[0]), .gate = -1, .output = -1};
    if ((capture && !open_output(launch, error)) || !fork_child(launch, command, error)) {
        launch_free(launch);
        return NULL;
    }
    return launch;
}

void launch_await_child(struct launch *launch)
{
    char ready = 0;
    if (!launch->is_ready) {
        launch->is_ready = TEMP_FAILURE_RETRY(read(launch->gate, &ready, 1)) >= 0;
    }
}

bool launch_start(struct launch *launch, GError **error)
{
    launch_await_child(launch);
    int cause = 0;
    const bool has_failed = send(launch->gate, "", 1, MSG_NOSIGNAL) == 1 &&
                            TEMP_FAILURE_RETRY(read(launch->gate, &cause, sizeof cause)) > 0;
    close(launch->gate);
    launch->gate = -1;
    if (!has_failed) {
        return true;
    }
    launch_ended(launch, true, NULL);
    return cause == ENOENT && !strchr(launch->program, '/')
               ? error_failed(error, "cannot run %s: command not found", launch->program)
               : error_system(error, cause, "cannot run %s", launch->program);
}

void launch_free(struct launch *launch)
{
    if (!launch) {
        return;
    }
    const bool never_started = launch->gate >= 0;
    if (never_started) {
        shutdown(launch->gate, SHUT_RDWR);
        close(launch->gate);
    }
    const bool has_ended = launch->pid <= 0 || launch_ended(launch, never_started, NULL);
    if (launch->pid > 0 && has_ended) {
        waitpid(launch->pid, NULL, 0);
    }
    if (launch->output >= 0) {
        if (has_ended && lseek(launch->output, 0, SEEK_END) <= launch->replayed) {
            unlink(launch->output_path);
        }
        close(launch->output);
    }
    g_free(launch->output_path);
    g_free(launch->program);
    g_free(launch);
}

bool launch_has_started(const struct launch *launch)
{
    return launch->gate < 0;
}

pid_t launch_pid(const struct launch *launch)
{
    return launch->pid;
}

void launch_signal(const struct launch *launch, int signal)
{
    if (!launch->has_ended) {
        kill(launch->pid, signal);
    }
}

bool launch_ended(struct launch *launch, bool wait, int *status)
{
    siginfo_t info = {0};
    /* Only the bare system call gives the usage and leaves the zombie. */
    if (!launch->has_ended &&
        TEMP_FAILURE_RETRY(syscall(SYS_waitid, P_PID, launch->pid, &info,
                                   WEXITED | WNOWAIT | (wait ? 0 : WNOHANG), &launch->usage)) ==
            0 &&
        info.si_pid == launch->pid) {
        launch->has_ended = true;
        launch->status = info.si_status + (info.si_code == CLD_EXITED ? 0 : STATUS_SIGNAL_BASE);
    }
    if (launch->has_ended && status) {
        *status = launch->status;
    }
    return launch->has_ended;
}

const struct rusage *launch_usage(struct launch *launch)
{
    return launch_ended(launch, false, NULL) ? &launch->usage : NULL;
}

const char *launch_output_path(const struct launch *launch)
{
    return launch->output_path;
}

bool launch_output_is_full(const struct launch *launch)
{
    struct statvfs disk;
    return launch->output >= 0 && fstatvfs(launch->output, &disk) == 0 && disk.f_blocks > 0 &&
           (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) == 0;
}

bool launch_replay_output(struct launch *launch, int fd, GError **error)
{
    if (launch->output < 0) {
        return true;
    }
    /* A command that still runs could write faster than this copies. */
    const off_t end = lseek(launch->output, 0, SEEK_END);
    char block[32768];
    while (launch->replayed < end) {
        const ssize_t length = pread(launch->output, block, sizeof block, launch->replayed);
        if (length <= 0) {
            return length == 0 || error_system(error, errno, "cannot read %s", launch->output_path);
        }
        if (!file_write_all(fd, "the terminal", block, (size_t)length, error)) {
            return false;
        }
        launch->replayed += length;
    }
    return true;
}
