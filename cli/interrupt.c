#include "cli/interrupt.h"

#include "base/number.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    WRITE_GRACE_SECONDS = 3
};

static int wake_fd = -1;
static volatile sig_atomic_t caught_count, last_signal, is_writing, has_command;
static volatile sig_atomic_t is_to_pass_on[NSIG];

static void die(int unused G_GNUC_UNUSED)
{
    sigaction(last_signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(last_signal);
}

/* After SIGTERM or SIGHUP, a write that blocks for long ends hwtop. Not after Ctrl-C: the user may
 * be reading in a pager, and can type it again. */
static void time_write(void)
{
    if (last_signal && last_signal != SIGINT) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = die}, NULL);
        alarm(is_writing ? WRITE_GRACE_SECONDS : 0);
    }
}

void interrupt_set_writing(bool writing)
{
    is_writing = writing;
    time_write();
}

static void note_signal(int number)
{
    const int saved = errno;
    is_to_pass_on[number] = true;
    eventfd_write(wake_fd, 1);
    errno = saved;
}

static void catch_signal(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    const int saved = errno;
    /* A command such as an interpreter takes any number of Ctrl-C, and still needs the terminal. */
    const bool is_commands_key =
        has_command && !is_writing && number == SIGINT && info->si_code == SI_KERNEL;
    last_signal = number;
    if (!is_commands_key && ++caught_count >= 3) {
        die(number);
    }
    time_write();
    note_signal(number);
    errno = saved;
}

int interrupt_watch(void)
{
    if (wake_fd < 0) {
        wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        const struct sigaction action = {.sa_sigaction = catch_signal, .sa_flags = SA_SIGINFO};
        struct sigaction hangup;
        sigaction(SIGINT, &action, NULL);
        sigaction(SIGTERM, &action, NULL);
        if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
            sigaction(SIGHUP, &action, NULL);
        }
    }
    return wake_fd;
}

void interrupt_set_command(bool is_running)
{
    has_command = is_running;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (launch_is_own_signal(number) && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler != SIG_IGN) {
            sigaction(number,
                      &(struct sigaction){.sa_handler = is_running ? note_signal : SIG_DFL,
                                          .sa_flags = SA_RESTART},
                      NULL);
        }
    }
}

bool interrupt_take(struct launch *launch)
{
    eventfd_t count = 0;
    eventfd_read(wake_fd, &count);
    /* A signal that comes from here on is left for the next call, which passes it on. */
    const bool is_repeated = caught_count > 1;
    for (int number = 1; launch && number < NSIG; number++) {
        if (is_to_pass_on[number]) {
            is_to_pass_on[number] = false;
            launch_signal(launch, number);
        }
    }
    return !launch || is_repeated;
}

void interrupt_await_end(struct launch *launch, uint64_t deadline)
{
    struct pollfd fds[] = {{.fd = interrupt_watch(), .events = POLLIN},
                           {.fd = launch_wake_fd(launch), .events = POLLIN}};
    interrupt_set_command(true);
    for (interrupt_take(launch); !launch_ended(launch, false, NULL); interrupt_take(launch)) {
        const uint64_t left = number_excess(deadline, number_now_ns());
        if (left == 0) {
            break;
        }
        poll(fds, G_N_ELEMENTS(fds), (int)MIN(left / NS_PER_MS + 1, INT_MAX));
    }
    interrupt_set_command(false);
}

int interrupt_signal(void)
{
    return last_signal;
}
