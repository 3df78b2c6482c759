#include "backend/target/supervisor.h"

#include "backend/target/pty_relay.h"
#include "backend/target/tasks.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum {

    /* systemd, and timeout(1), signal hwtop first and the other processes just after. */
    SAME_SIGNAL_MS = 50,
    END_OF_INPUT_MS = 250,
    /* More than the kernel holds between the two sides of a pseudoterminal. */
    PTY_BUFFER_SIZE = 256 << 10
};

struct supervisor {
    struct supervisor_state *state;
    int socket; /* -1 once hwtop has gone */
    int child_signals;
    struct pty pty;
    struct pty_relay relay;
};

static char **arguments;

__attribute__((constructor)) static void remember_arguments(int count G_GNUC_UNUSED, char **given)
{
    arguments = given;
}

/* So that `pkill hwtop`, with or without -f, does not take the command's terminal away. */
static void rename_process(void)
{
    static const char name[] = "supervisor";
    prctl(PR_SET_NAME, name);
    const size_t room = strlen(arguments[0]) + 1;
    for (char **word = arguments; *word; word++) {
        memset(*word, 0, strlen(*word));
    }
    g_strlcpy(arguments[0], name, room);
}

static void notify(const struct supervisor *supervisor)
{
    send(supervisor->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static bool has_terminal(const struct supervisor *supervisor)
{
    return supervisor->pty.master >= 0;
}

/* Reaps the orphans that have ended, and tells whether any live. The command stays a zombie, which
 * a wait for any child would find each time, so they are taken from /proc. */
static bool reap_listed_orphans(struct supervisor_state *state)
{
    const pid_t self = getpid();
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    g_array_append_val(pids, self);
    bool some_live = false;
    /* One that ends during a listing may leave children that the listing misses. */
    for (bool has_reaped = true; has_reaped;) {
        has_reaped = some_live = false;
        tasks_list(pids, true, g_array_set_size(tasks, 0));
        for (guint i = 0; i < tasks->len; i++) {
            const struct task task = g_array_index(tasks, struct task, i);
            const pid_t reaped = task.pid == state->pid || task.tid != task.pid
                                     ? -1
                                     : waitpid(task.pid, NULL, WNOHANG);
            some_live |= reaped == 0;
            has_reaped |= reaped > 0;
            state->ended_orphans += reaped > 0;
        }
    }
    return some_live;
}

/* False once no child is left to end, or the command has. */
static bool take_ended_child(struct supervisor_state *state)
{
    siginfo_t info = {0};
    /* Only the bare system call gives the usage and leaves the zombie. */
    syscall(SYS_waitid, P_ALL, 0, &info, WEXITED | WNOWAIT | WNOHANG, &state->usage);
    if (info.si_pid == state->pid) {
        state->fatal_signal = info.si_code == CLD_EXITED ? 0 : info.si_status;
        state->status = info.si_status + (state->fatal_signal ? SUPERVISOR_SIGNAL_STATUS : 0);
        state->has_descendants = reap_listed_orphans(state);
        state->stop_signal = 0;
        state->has_ended = true;
    } else if (info.si_pid > 0) {
        state->ended_orphans++;
        waitpid(info.si_pid, NULL, 0);
    }
    return info.si_pid > 0 && !state->has_ended;
}

static void follow_children(const struct supervisor *supervisor)
{
    struct supervisor_state *state = supervisor->state;
    struct signalfd_siginfo signal;
    if (read(supervisor->child_signals, &signal, sizeof signal) <= 0) {
        return;
    }
    if (state->has_ended) {
        state->has_descendants = reap_listed_orphans(state);
    } else {
        siginfo_t info = {0};
        if (waitid(P_PID, (id_t)state->pid, &info, WSTOPPED | WCONTINUED | WNOHANG) == 0 &&
            info.si_pid) {
            state->stop_signal = info.si_code == CLD_STOPPED ? info.si_status : 0;
        }
        while (take_ended_child(state)) {
        }
    }
    notify(supervisor);
}

/* The job that has the command's terminal, which need not be the command's own group. */
static void signal_foreground(const struct supervisor *supervisor, int signal)
{
    const pid_t group = tcgetpgrp(supervisor->pty.master);
    if (group > 0) {
        kill(-group, signal);
    }
}

void supervisor_pass_signal(pid_t command, int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    const struct timespec patience = {.tv_nsec = SAME_SIGNAL_MS * NS_PER_MS};
    if (getpgid(command) != getpgrp() || sigtimedwait(&set, NULL, &patience) != signal) {
        kill(command, signal);
    }
}

static void pass_signal(const struct supervisor *supervisor, int signal)
{
    const pid_t pid = supervisor->state->pid;
    if (!has_terminal(supervisor)) {
        supervisor_pass_signal(pid, signal);
    } else if (signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP) {
        /* As from the keyboard, which also reaches a job of another user, such as sudo's. */
        ioctl(supervisor->pty.master, TIOCSIG, signal);
    } else {
        kill(-pid, signal);
    }
}

static void resume(const struct supervisor *supervisor)
{
    signal_foreground(supervisor, SIGCONT);
    supervisor->state->stop_signal = 0;
}

/* False once no process has the terminal open. */
static bool take_output(struct supervisor *supervisor, size_t most)
{
    ssize_t length = 1;
    for (size_t taken = 0; taken < most && length > 0; taken += (size_t)length) {
        length = scrollback_fill(&supervisor->state->scrollback, supervisor->pty.master);
        const int cause = errno;
        pty_relay_copy(&supervisor->relay);
        errno = cause;
    }
    return length > 0 || errno == EAGAIN;
}

static void show_output(struct supervisor *supervisor)
{
    if (pty_relay_start(&supervisor->relay)) {
        signal_foreground(supervisor, SIGWINCH);
    }
    pty_relay_copy(&supervisor->relay);
    take_output(supervisor, PTY_BUFFER_SIZE);
}

/* False when hwtop has gone. */
static bool answer(struct supervisor *supervisor)
{
    struct supervisor_request request;
    if (recv(supervisor->socket, &request, sizeof request, MSG_WAITALL) != sizeof request) {
        return false;
    }
    switch (request.action) {
    case SUPERVISOR_SIGNAL:
        pass_signal(supervisor, request.signal);
        break;
    case SUPERVISOR_RESUME:
        resume(supervisor);
        break;
    case SUPERVISOR_SHOW_OUTPUT:
        show_output(supervisor);
        break;
    case SUPERVISOR_HIDE_OUTPUT:
        take_output(supervisor, PTY_BUFFER_SIZE);
        pty_relay_stop(&supervisor->relay);
        break;
    }
    supervisor->state->answers++;
    notify(supervisor);
    return true;
}

/* Without hwtop nobody can type, so a reader of lines gets the end of input, not an endless wait.
 * One such character ends only one read, so another follows whenever it has been taken. */
static void end_input(const struct supervisor *supervisor)
{
    const int master = supervisor->pty.master;
    struct pollfd slave = {.fd = ioctl(master, TIOCGPTPEER, O_RDONLY | O_NOCTTY), .events = POLLIN};
    struct termios modes;
    if (slave.fd < 0) {
        return;
    }
    if (poll(&slave, 1, 0) == 0 && tcgetattr(master, &modes) == 0 && (modes.c_lflag & ICANON) &&
        modes.c_cc[VEOF] != _POSIX_VDISABLE) {
        (void)!write(master, &modes.c_cc[VEOF], 1);
    }
    close(slave.fd);
}

/* False when the supervisor's work is over. */
static bool serve(struct supervisor *supervisor)
{
    const bool is_alone = supervisor->socket < 0;
    struct pollfd fds[] = {{.fd = supervisor->child_signals, .events = POLLIN},
                           {.fd = supervisor->pty.master, .events = POLLIN},
                           {.fd = supervisor->socket, .events = POLLIN}};
    if (poll(fds, G_N_ELEMENTS(fds), is_alone ? END_OF_INPUT_MS : -1) == 0) {
        end_input(supervisor);
    }
    if (fds[0].revents) {
        follow_children(supervisor);
    }
    if (fds[1].revents && !take_output(supervisor, 1)) {
        return false;
    }
    if (fds[2].revents && !answer(supervisor)) {
        close(supervisor->socket);
        supervisor->socket = -1;
        if (!has_terminal(supervisor)) {
            return false;
        }
        show_output(supervisor);
        if (supervisor->state->stop_signal == SIGTSTP) {
            resume(supervisor);
        }
    }
    /* Until now the command might close the terminal and open /dev/tty later. */
    if (supervisor->socket < 0 && supervisor->state->has_ended && supervisor->pty.slave >= 0) {
        close(supervisor->pty.slave);
        supervisor->pty.slave = -1;
    }
    if (supervisor->pty.slave < 0 && has_terminal(supervisor) &&
        !supervisor->state->has_descendants) {
        take_output(supervisor, PTY_BUFFER_SIZE);
        return false;
    }
    return true;
}

/* A reader of hwtop's output, or a writer of its input, must not be kept waiting by this process.
 */
static void close_other_descriptors(const struct supervisor *supervisor)
{
    g_autoptr(GArray) fds = pty_list_descriptors();
    for (guint i = 0; i < fds->len; i++) {
        const int fd = g_array_index(fds, int, i);
        if (fd != supervisor->socket && fd != supervisor->pty.master &&
            fd != supervisor->pty.slave && fd != supervisor->relay.terminal) {
            close(fd);
        }
    }
}

static void announce_start(const struct supervisor_setup *setup, pid_t pid, int fork_error)
{
    setup->state->fork_error = fork_error;
    setup->state->pid = pid;
    setup->state->answers = 1;
    send(setup->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

G_GNUC_NORETURN static void become_command(const struct supervisor_setup *setup)
{
    announce_start(setup, getpid(), 0);
    close(setup->socket);
    if (setup->pty.slave >= 0) {
        pty_enter(setup->pty.slave);
    }
    setup->run_child(setup->context);
    g_assert_not_reached();
}

/* Returns once the command has been executed or given up. Until then its process borrows this one's
 * memory, since a copy would be a tenth of the cost of counting a short command. That is safe, as
 * this process has one thread and runs no signal handlers. */
static void start_command(const struct supervisor_setup *setup)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* An ignored SIGCHLD would discard the command's status. */
    signal(SIGCHLD, SIG_DFL);
    if (setup->pty.slave >= 0) {
        setsid();
        ioctl(setup->pty.slave, TIOCSCTTY, 0);
    }
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    const pid_t pid = vfork();
    if (pid == 0) {
        become_command(setup);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    if (setup->state->answers == 0) {
        announce_start(setup, pid, pid < 0 ? errno : 0);
    }
}

void supervisor_run(const struct supervisor_setup *setup)
{
    struct supervisor supervisor = {
        .state = setup->state,
        .socket = setup->socket,
        .pty = setup->pty,
        .relay = {.scrollback = &setup->state->scrollback,
                  .terminal = setup->pty.master >= 0 ? STDOUT_FILENO : -1}};
    start_command(setup);
    if (supervisor.state->fork_error) {
        _exit(1);
    }
    rename_process();
    close_other_descriptors(&supervisor);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    supervisor.child_signals = signalfd(-1, &child, SFD_NONBLOCK);
    while (serve(&supervisor)) {
    }
    /* The end of a session's leader sends SIGHUP to the group in the foreground. */
    if (has_terminal(&supervisor)) {
        tcsetpgrp(supervisor.pty.master, getpid());
    }
    waitpid(supervisor.state->pid, NULL, WNOHANG);
    _exit(0);
}
