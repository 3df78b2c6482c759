#include "backend/target/launch.h"

#include "backend/target/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127
};

struct launch {
    grefcount references;
    char *program;
    pid_t supervisor;
    int socket; /* to the supervisor */
    struct supervisor_state *state;
    size_t state_size;
    unsigned questions; /* the state's answers catch up with this */
    bool is_lost;
    /* A socket to the child, or -1 once it has started. The child sends a byte when it is ready,
     * waits for one in return, and sends an errno if its exec fails. */
    int gate;
    bool is_ready;
    int master; /* of its own terminal, or -1 */
};

struct waiting_child {
    char *const *command;
    int gate;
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

void launch_restore_start(void)
{
    for (int number = 1; number < NSIG; number++) {
        signal(number, sigismember(&at_start.ignored, number) == 1 ? SIG_IGN : SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, &at_start.blocked, NULL);
    setrlimit(RLIMIT_NOFILE, &at_start.descriptors);
}

G_GNUC_NORETURN static void run_child(const void *context)
{
    const struct waiting_child *child = context;
    launch_restore_start();
    char go = 0;
    if (send(child->gate, &go, 1, MSG_NOSIGNAL) != 1 ||
        TEMP_FAILURE_RETRY(read(child->gate, &go, 1)) != 1) {
        _exit(STATUS_CANNOT_RUN);
    }
    execvp(child->command[0], child->command);
    const int cause = errno;
    send(child->gate, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

/* Takes the bytes by which the supervisor tells of a change in its state. */
static void take_news(struct launch *launch, bool wait)
{
    char bytes[256];
    const ssize_t length = recv(launch->socket, bytes, sizeof bytes, wait ? 0 : MSG_DONTWAIT);
    launch->is_lost |= length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR);
}

static void await_answer(struct launch *launch)
{
    launch->questions++;
    while (!launch->is_lost && launch->state->answers != launch->questions) {
        take_news(launch, true);
    }
}

static void ask(struct launch *launch, enum supervisor_action action, int signal)
{
    g_assert(launch_has_started(launch));
    const struct supervisor_request request = {action, signal};
    TEMP_FAILURE_RETRY(send(launch->socket, &request, sizeof request, MSG_NOSIGNAL));
    await_answer(launch);
}

static void close_if_open(int fd)
{
    if (fd >= 0) {
        close(fd);
    }
}

/* Returns an errno, or 0. */
static int fork_supervisor(struct launch *launch, char *const *command, struct pty pty)
{
    int gate[2] = {-1, -1}, requests[2] = {-1, -1};
    const bool has_sockets = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) == 0 &&
                             socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, requests) == 0;
    /* None of hwtop's handlers may run in the new processes. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    launch->supervisor = has_sockets ? fork() : -1;
    const int cause = errno;
    if (launch->supervisor == 0) {
        close(gate[0]);
        close(requests[0]);
        supervisor_run(&(struct supervisor_setup){launch->state, requests[1], pty, run_child,
                                                  &(struct waiting_child){command, gate[1]}});
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    close_if_open(gate[1]);
    close_if_open(requests[1]);
    launch->gate = gate[0];
    launch->socket = requests[0];
    if (launch->supervisor < 0) {
        return cause;
    }
    await_answer(launch);
    return launch->state->pid == 0 ? ECHILD : launch->state->fork_error;
}

struct launch *launch_new(char *const *command, bool own_terminal, GError **error)
{
    const size_t size = own_terminal ? sizeof(struct supervisor_state)
                                     : offsetof(struct supervisor_state, scrollback);
    void *state = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (state == MAP_FAILED) {
        error_set_system(error, errno, "cannot start %s", command[0]);
        return NULL;
    }
    struct launch *launch = g_new(struct launch, 1);
    *launch = (struct launch){.program = g_strdup(command[0]),
                              .socket = -1,
                              .state = state,
                              .state_size = size,
                              .gate = -1};
    g_ref_count_init(&launch->references);
    struct pty pty = {-1, -1};
    bool is_forked = !own_terminal || pty_open(&pty, error);
    if (is_forked) {
        const int cause = fork_supervisor(launch, command, pty);
        is_forked = cause == 0 || error_system(error, cause, "cannot start %s", command[0]);
    }
    launch->master = pty.master;
    close_if_open(pty.slave);
    if (!is_forked) {
        launch->is_lost = true;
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

struct launch *launch_ref(struct launch *launch)
{
    g_ref_count_inc(&launch->references);
    return launch;
}

void launch_free(struct launch *launch)
{
    if (!launch || !g_ref_count_dec(&launch->references)) {
        return;
    }
    const bool never_started = launch->gate >= 0;
    if (never_started) {
        shutdown(launch->gate, SHUT_RDWR);
        close(launch->gate);
        launch->gate = -1;
    }
    const bool has_ended = launch_ended(launch, never_started, NULL);
    if (launch->master >= 0) {
        launch_show_output(launch, true);
        close(launch->master);
    }
    const bool supervisor_stays =
        launch->master >= 0 && (!has_ended || launch_has_descendants(launch));
    if (launch->socket >= 0) {
        shutdown(launch->socket, SHUT_RDWR);
        close(launch->socket);
    }
    if (launch->supervisor > 0 && !supervisor_stays) {
        TEMP_FAILURE_RETRY(waitpid(launch->supervisor, NULL, 0));
    }
    munmap(launch->state, launch->state_size);
    g_free(launch->program);
    g_free(launch);
}

bool launch_has_started(const struct launch *launch)
{
    return launch->gate < 0;
}

pid_t launch_pid(const struct launch *launch)
{
    return launch->state->pid;
}

pid_t launch_supervisor(const struct launch *launch)
{
    return launch->supervisor;
}

void launch_signal(struct launch *launch, int signal)
{
    if (!launch->state->has_ended) {
        ask(launch, SUPERVISOR_SIGNAL, signal);
    }
}

bool launch_is_own_signal(int signal)
{
    return signal == SIGQUIT || signal == SIGUSR1 || signal == SIGUSR2;
}

bool launch_ended(struct launch *launch, bool wait, int *status)
{
    const struct supervisor_state *state = launch->state;
    take_news(launch, false);
    while (wait && !state->has_ended && !launch->is_lost) {
        take_news(launch, true);
    }
    const bool has_ended = state->has_ended || launch->is_lost;
    if (has_ended && status) {
        *status = state->has_ended ? state->status : HWTOP_ERROR_FAILED;
    }
    return has_ended;
}

int launch_fatal_signal(const struct launch *launch)
{
    return launch->state->has_ended ? launch->state->fatal_signal : 0;
}

bool launch_is_lost(const struct launch *launch)
{
    return launch->is_lost && !launch->state->has_ended;
}

const struct rusage *launch_usage(struct launch *launch)
{
    return launch->state->has_ended ? &launch->state->usage : NULL;
}

struct run_times launch_times(struct launch *launch)
{
    struct run_times times = RUN_TIMES_UNKNOWN;
    const struct rusage *usage = launch_usage(launch);
    if (usage) {
        times.means[RUN_USER] =
            1e9 * (double)usage->ru_utime.tv_sec + 1e3 * (double)usage->ru_utime.tv_usec;
        times.means[RUN_SYSTEM] =
            1e9 * (double)usage->ru_stime.tv_sec + 1e3 * (double)usage->ru_stime.tv_usec;
    }
    return times;
}

bool launch_has_descendants(struct launch *launch)
{
    return launch_ended(launch, false, NULL) && !launch->is_lost && launch->state->has_descendants;
}

unsigned launch_ended_orphans(const struct launch *launch)
{
    return launch->state->ended_orphans;
}

const struct scrollback *launch_scrollback(const struct launch *launch)
{
    return launch->master >= 0 ? &launch->state->scrollback : NULL;
}

void launch_show_output(struct launch *launch, bool show)
{
    ask(launch, show ? SUPERVISOR_SHOW_OUTPUT : SUPERVISOR_HIDE_OUTPUT, 0);
}

size_t launch_type(const struct launch *launch, const char *keys, size_t size)
{
    const ssize_t length = write(launch->master, keys, size);
    return (size_t)MAX(length, 0);
}

void launch_copy_size(const struct launch *launch)
{
    pty_copy_size(launch->master);
}

bool launch_awaits_secret(const struct launch *launch)
{
    struct termios modes;
    return !launch->state->has_ended && tcgetattr(launch->master, &modes) == 0 &&
           (modes.c_lflag & (ICANON | ECHO)) == ICANON;
}

bool launch_is_suspended(const struct launch *launch)
{
    return launch->state->stop_signal != 0 && !launch->is_lost;
}

void launch_resume(struct launch *launch)
{
    ask(launch, SUPERVISOR_RESUME, 0);
}

int launch_wake_fd(const struct launch *launch)
{
    return launch->socket;
}
