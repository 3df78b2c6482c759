/* `without_perf [-e ERRNO] [-o] COMMAND...` runs the command under a seccomp filter that fails
 * perf_event_open with EPERM, as a container's does, or with that errno. With -o, only calls for
 * other tasks than the caller fail. */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    unsigned number = EPERM;
    bool spares_self = false;
    for (int option; (option = getopt(argc, argv, "+e:o")) != -1;) {
        number = option == 'e' ? (unsigned)strtoul(optarg, NULL, 10) : number;
        spares_self |= option == 'o';
    }
    const unsigned low_half = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0;
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1]) + low_half),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, spares_self, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | number),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof code / sizeof *code, code};
    if (optind == argc) {
        errx(2, "usage: without_perf [-e ERRNO] [-o] COMMAND...");
    }
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) {
        execvp(argv[optind], argv + optind);
    }
    err(1, "%s", argv[optind]);
}
