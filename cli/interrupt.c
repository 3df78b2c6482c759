#include "cli/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    WRITE_GRACE_SECONDS = 3
};

static int wake_fd = -1;
static volatile sig_atomic_t caught_count, last_signal, is_writing;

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

static void catch_signal(int number)
{
    const int saved = errno;
    last_signal = number;
    if (++caught_count >= 3) {
        die(number);
    }
    time_write();
    eventfd_write(wake_fd, 1);
    errno = saved;
}

int interrupt_watch(void)
{
    if (wake_fd < 0) {
        wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        const struct sigaction action = {.sa_handler = catch_signal};
        struct sigaction hangup;
        sigaction(SIGINT, &action, NULL);
        sigaction(SIGTERM, &action, NULL);
        if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
            sigaction(SIGHUP, &action, NULL);
        }
    }
    return wake_fd;
}

bool interrupt_take(struct launch *launch)
{
    eventfd_t count = 0;
    eventfd_read(wake_fd, &count);
    if (!launch || caught_count > 1) {
        return true;
    }
    launch_signal(launch, last_signal);
    return false;
}

int interrupt_signal(void)
{
    return last_signal;
}
