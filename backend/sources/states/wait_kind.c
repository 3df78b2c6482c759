#include "backend/sources/states/wait_kind.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PATH_SIZE = 64,
    TEXT_SIZE = 256,
    /* Calls this new have the same number everywhere, and older headers lack them. */
    CALL_EPOLL_PWAIT2 = 441,
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455
};

static enum wait_kind kind_of_descriptor(struct task thread, uint64_t fd)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", thread.pid, thread.tid, (int)fd);
    /* The file's server may be the very thing that hangs, so it is not asked. */
    struct statx file;
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0) {
        return WAIT_UNKNOWN;
    }
    if (S_ISSOCK(file.stx_mode) || S_ISFIFO(file.stx_mode) || S_ISCHR(file.stx_mode)) {
        return WAIT_IO;
    }
    char link[TEXT_SIZE] = "";
    if (readlink(path, link, sizeof link - 1) > 0 && g_str_has_prefix(link, "anon_inode:")) {
        return strstr(link, "timerfd") || strstr(link, "signalfd") ? WAIT_SLEEP : WAIT_POLL;
    }
    return WAIT_DISK;
}

/* Without a descriptor to watch, poll and select are ways to sleep. */
static enum wait_kind kind_of_poll(uint64_t descriptors)
{
    return (unsigned)descriptors ? WAIT_POLL : WAIT_SLEEP;
}

enum wait_kind wait_kind_of_call(struct task thread, const struct wait_call *call)
{
    switch (call->number) {
    case SYS_futex:
    case CALL_FUTEX_WAITV:
    case CALL_FUTEX_WAIT:
    case SYS_flock:
#ifdef SYS_semop
    case SYS_semop:
    case SYS_semtimedop:
#endif
        return WAIT_LOCK;
    case SYS_fcntl:
        return call->arguments[1] == F_SETLKW || call->arguments[1] == F_OFD_SETLKW ? WAIT_LOCK
                                                                                    : WAIT_OTHER;
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync:
    case SYS_syncfs:
    case SYS_msync:
    case SYS_fallocate:
    case SYS_ftruncate:
    case SYS_io_getevents:
    case SYS_getdents64:
        return WAIT_DISK;
    case SYS_read:
    case SYS_write:
    case SYS_readv:
    case SYS_writev:
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_preadv:
    case SYS_pwritev:
    case SYS_preadv2:
    case SYS_pwritev2:
        return kind_of_descriptor(thread, call->arguments[0]);
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_tee:
    case SYS_vmsplice:
        return WAIT_IO;
    case SYS_ppoll:
        return kind_of_poll(call->arguments[1]);
    case SYS_pselect6:
        return kind_of_poll(call->arguments[0]);
    case SYS_epoll_pwait:
    case CALL_EPOLL_PWAIT2:
    case SYS_io_uring_enter:
        return WAIT_POLL;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return WAIT_SLEEP;
    case SYS_wait4:
    case SYS_waitid:
    case SYS_clone:
    case SYS_clone3:
        return WAIT_CHILD;
#ifdef SYS_poll /* the older calls, which arm64 never had */
    case SYS_poll:
        return kind_of_poll(call->arguments[1]);
    case SYS_select:
        return kind_of_poll(call->arguments[0]);
    case SYS_epoll_wait:
        return WAIT_POLL;
    case SYS_pause:
        return WAIT_SLEEP;
    case SYS_vfork:
        return WAIT_CHILD;
#endif
    default:
        return WAIT_UNKNOWN;
    }
}

enum wait_kind wait_kind_of_function(const char *name)
{
    /* Parts of names, since those change between kernels. The first match holds. */
    static const struct {
        const char *part;
        enum wait_kind kind;
    } rules[] = {{"futex", WAIT_LOCK},
                 {"semtimedop", WAIT_LOCK},
                 {"lock_inode_wait", WAIT_LOCK},
                 {"setlk", WAIT_LOCK},
                 {"rt_mutex", WAIT_LOCK},
                 {"nanosleep", WAIT_SLEEP},
                 {"sigsuspend", WAIT_SLEEP},
                 {"sigtimedwait", WAIT_SLEEP},
                 {"pause", WAIT_SLEEP},
                 {"timerfd", WAIT_SLEEP},
                 {"signalfd", WAIT_SLEEP},
                 {"poll", WAIT_POLL},
                 {"select", WAIT_POLL},
                 {"eventfd", WAIT_POLL},
                 {"io_cqring", WAIT_POLL},
                 {"do_wait_intr", WAIT_POLL},
                 {"do_wait", WAIT_CHILD},
                 {"kernel_clone", WAIT_CHILD},
                 {"pipe", WAIT_IO},
                 {"wait_for_partner", WAIT_IO},
                 {"unix_", WAIT_IO},
                 {"sk_wait", WAIT_IO},
                 {"sk_stream", WAIT_IO},
                 {"skb_", WAIT_IO},
                 {"sock_", WAIT_IO},
                 {"inet_", WAIT_IO},
                 {"tty_", WAIT_IO},
                 {"wait_woken", WAIT_IO},
                 {"msgrcv", WAIT_IO},
                 {"balance_dirty", WAIT_DISK}};
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (strstr(name, rules[i].part)) {
            return rules[i].kind;
        }
    }
    return WAIT_UNKNOWN;
}

static bool read_text(struct task thread, const char *file, char text[TEXT_SIZE])
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread.pid, thread.tid, file);
    return file_read_small(path, text, TEXT_SIZE);
}

bool wait_call_is_for_mutex(const struct wait_call *call, uint64_t stack_pointer)
{
    enum {
        CONTENDED = 2, /* the value of glibc's mutex while it has waiters */
        OWN_FRAMES_SIZE = 1024
    };
    if (call->number != SYS_futex) {
        return call->number == SYS_flock || call->number == SYS_fcntl;
    }
    /* glibc's other waits use FUTEX_WAIT_BITSET. musl's condition variable has the same command and
     * value, but on a word in the waiter's own frame. */
    const int command = (int)call->arguments[1] & FUTEX_CMD_MASK;
    return command == FUTEX_LOCK_PI ||
           (command == FUTEX_WAIT && (uint32_t)call->arguments[2] == CONTENDED &&
            call->arguments[0] - stack_pointer > OWN_FRAMES_SIZE);
}

enum wait_kind wait_fine_kind_of_call(struct task thread, const struct wait_call *call,
                                      uint64_t stack_pointer)
{
    /* A 32-bit program, known by its stack pointer, numbers its calls differently. */
    const bool is_native = sizeof(long) == sizeof(uint32_t) || stack_pointer > UINT32_MAX;
    const enum wait_kind kind = is_native ? wait_kind_of_call(thread, call) : WAIT_UNKNOWN;
    return kind == WAIT_LOCK && wait_call_is_for_mutex(call, stack_pointer) ? WAIT_MUTEX : kind;
}

static enum wait_kind kind_of_call_text(struct task thread, char *text)
{
    struct wait_call call = {.number = strtol(text, &text, 10)};
    for (size_t i = 0; i < WAIT_CALL_ARGUMENTS; i++) {
        call.arguments[i] = strtoull(text, &text, 16);
    }
    return wait_fine_kind_of_call(thread, &call, strtoull(text, NULL, 16));
}

enum wait_kind wait_fine_kind_of_thread(struct task thread, char state)
{
    if (state == 'T' || state == 't') {
        return WAIT_OTHER;
    }
    /* Yama keeps the call from all but a thread's ancestors, and leaves wchan open. */
    char text[TEXT_SIZE];
    const bool has_call = read_text(thread, "syscall", text);
    const bool is_denied = !has_call && (errno == EACCES || errno == EPERM);
    if (has_call && g_str_has_prefix(text, "running")) {
        return WAIT_UNKNOWN;
    }
    enum wait_kind kind = has_call ? kind_of_call_text(thread, text) : WAIT_UNKNOWN;
    if (kind != WAIT_UNKNOWN) {
        return kind;
    }
    const bool has_function = read_text(thread, "wchan", text) && !g_str_equal(text, "0");
    if (!has_call && !has_function) {
        struct task_stat stat;
        const bool sleeps_on = task_read_stat(thread, &stat) && stat.state == state;
        return is_denied && sleeps_on && !task_read_io(thread, &(struct task_io){0}) ? WAIT_DENIED
                                                                                     : WAIT_UNKNOWN;
    }
    kind = has_function ? wait_kind_of_function(text) : WAIT_UNKNOWN;
    if (kind == WAIT_LOCK) {
        return WAIT_HIDDEN_LOCK;
    }
    /* What signals cannot interrupt is nearly always storage, as for a page fault or a path. */
    return kind != WAIT_UNKNOWN ? kind : state == 'D' ? WAIT_DISK : WAIT_OTHER;
}

enum wait_kind wait_kind_of_thread(struct task thread, char state)
{
    const enum wait_kind kind = wait_fine_kind_of_thread(thread, state);
    return kind == WAIT_MUTEX || kind == WAIT_HIDDEN_LOCK ? WAIT_LOCK : kind;
}
