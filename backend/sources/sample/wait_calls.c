#include "backend/sources/sample/wait_calls.h"

#include <glib.h>
#include <sys/syscall.h>

#define CALL(name) [SYS_##name] = #name

static const char *const NAMES[] = {
    CALL(accept), CALL(accept4), CALL(clock_nanosleep), CALL(clone), CALL(clone3), CALL(close),
    CALL(connect), CALL(epoll_pwait), CALL(execve), CALL(exit_group), CALL(fallocate), CALL(fcntl),
    CALL(fdatasync), CALL(flock), CALL(fsync), CALL(ftruncate), CALL(futex), CALL(getdents64),
    CALL(getrandom), CALL(io_getevents), CALL(io_uring_enter), CALL(ioctl), CALL(madvise),
    CALL(mprotect), CALL(mq_timedreceive), CALL(mq_timedsend), CALL(msgrcv), CALL(msgsnd),
    CALL(msync), CALL(munmap), CALL(nanosleep), CALL(openat), CALL(ppoll), CALL(pread64),
    CALL(preadv), CALL(preadv2), CALL(pselect6), CALL(pwrite64), CALL(pwritev), CALL(pwritev2),
    CALL(read), CALL(readv), CALL(recvfrom), CALL(recvmmsg), CALL(recvmsg), CALL(restart_syscall),
    CALL(rt_sigsuspend), CALL(rt_sigtimedwait), CALL(sendfile), CALL(sendmmsg), CALL(sendmsg),
    CALL(sendto), CALL(splice), CALL(statx), CALL(sync), CALL(syncfs), CALL(unlinkat), CALL(wait4),
    CALL(waitid), CALL(write), CALL(writev),
#ifdef SYS_semop
    CALL(semop), CALL(semtimedop),
#endif
#ifdef SYS_poll /* the older calls, which arm64 never had */
    CALL(epoll_wait), CALL(mkdir), CALL(open), CALL(pause), CALL(poll), CALL(rename), CALL(select),
    CALL(unlink), CALL(vfork),
#endif
    /* Calls this new have the same number everywhere, and older headers lack them. */
    [441] = "epoll_pwait2", [449] = "futex_waitv", [455] = "futex_wait"};

const char *wait_call_name(long number)
{
    return number >= 0 && (size_t)number < G_N_ELEMENTS(NAMES) ? NAMES[number] : NULL;
}
