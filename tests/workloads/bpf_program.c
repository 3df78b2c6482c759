/* Exits with 0 if the kernel has a BPF program with that ID. */
#include "workload.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "ID");
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.prog_id = (__u32)workload.numbers[0];
    return syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &attr, sizeof attr) < 0;
}
