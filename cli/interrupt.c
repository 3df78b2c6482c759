#include "cli/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

static int wake_fd = -1;
static volatile sig_atomic_t caught_count, last_signal, was_typed;

static void catch_signal(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    const int saved = errno;
    last_signal = number;
    was_typed = info->si_code == SI_KERNEL;
    if (++caught_count >= 3) {
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        raise(number);
    }
    eventfd_write(wake_fd, 1);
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

bool interrupt_take(const struct launch *launch)
{
    eventfd_t count = 0;
    eventfd_read(wake_fd, &count);
    if (!launch || caught_count > 1) {
        return true;
    }
    /* The terminal has already sent it to the command too. */
    if (!was_typed) {
        launch_signal(launch, last_signal);
    }
    return false;
}

int interrupt_signal(void)
{
    return last_signal;
}
