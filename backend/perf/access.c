#include "backend/perf/access.h"

#include "backend/perf/open.h"
#include "backend/target/tasks.h"
#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_capability(unsigned capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

struct access access_read(void)
{
    int64_t level = 0;
    struct access access = {.has_paranoid =
                                file_read_integer("/proc/sys/kernel/perf_event_paranoid", &level),
                            .has_perfmon = has_capability(CAP_PERFMON),
                            .has_sys_admin = has_capability(CAP_SYS_ADMIN),
                            .has_seccomp = prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0};
    access.paranoid = (int)level;
    const struct perf_event_attr dummy = perf_dummy();
    const int fd = perf_open(&dummy, perf_site_of_task(0), -1);
    if (fd < 0) {
        access.refusal = errno;
    } else {
        close(fd);
    }
    return access;
}

struct ring_memory access_ring_memory(void)
{
    int64_t kib_for_each_cpu = 0;
    struct rlimit limit;
    if (has_capability(CAP_IPC_LOCK) || access_read().paranoid < 0 ||
        !file_read_integer("/proc/sys/kernel/perf_event_mlock_kb", &kib_for_each_cpu) ||
        getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return (struct ring_memory){UINT64_MAX, UINT64_MAX};
    }
    const uint64_t shared = (uint64_t)(kib_for_each_cpu * sysconf(_SC_NPROCESSORS_ONLN)) << 10;
    return (struct ring_memory){limit.rlim_cur + shared, limit.rlim_cur};
}

bool access_permits_bpf(void)
{
    return has_capability(CAP_SYS_ADMIN) ||
           (has_capability(CAP_BPF) && has_capability(CAP_PERFMON));
}

bool access_permits(const struct access *access, enum access_need need)
{
    /* Levels above 2 come from a distribution's patch, which knows no CAP_PERFMON. */
    return access->paranoid <= (int)need || access->has_sys_admin ||
           (access->has_perfmon && access->paranoid <= ACCESS_USER);
}

char *access_explain(const struct access *access, enum access_need need, int number)
{
    static const char *const forbidden[] = {[ACCESS_CPUS] = "counting whole CPUs or cgroups",
                                            [ACCESS_KERNEL] = "counting in the kernel",
                                            [ACCESS_USER] = "perf_event to ordinary users"};
    if (access->is_declined) {
        return g_strdup("--backend proc leaves perf_event unused");
    }
    if (number == EACCES && !access_permits(access, need)) {
        return g_strdup_printf("perf_event_paranoid is %d, which forbids %s; allow it with: "
                               "sudo sysctl kernel.perf_event_paranoid=%d",
                               access->paranoid, forbidden[need], need);
    }
    if (access->refusal && access->has_seccomp) {
        return g_strdup_printf("a seccomp filter blocks perf_event_open (%s); allow that call, in "
                               "Docker with --cap-add PERFMON",
                               g_strerror(number));
    }
    if (number == ENOSYS) {
        return g_strdup("this kernel has no perf_event; use one built with CONFIG_PERF_EVENTS");
    }
    if (number != EACCES && number != EPERM) {
        return g_strdup_printf("perf_event_open fails (%s); see hwtop doctor", g_strerror(number));
    }
    return g_strdup(access->has_perfmon || access->has_sys_admin
                        ? "a security module, a lockdown or a user namespace forbids it; "
                          "see hwtop doctor"
                        : "the kernel keeps it for privileged users; run hwtop with sudo");
}

bool access_error_task(GError **error, pid_t id, int number)
{
    struct task_identity identity;
    if (number == ESRCH || !task_read_identity(id, &identity)) {
        return error_failed(error, "no such process or thread: %d; run hwtop alone to list them",
                            id);
    }
    if (number != EACCES && number != EPERM) {
        return error_system(error, number, "cannot count process %d", id);
    }
    if (identity.real_user != getuid()) {
        return error_failed(error,
                            "process %d belongs to another user (UID %u); run hwtop as that user, "
                            "or with sudo",
                            id, identity.real_user);
    }
    return error_failed(
        error, "process %d is privileged or has forbidden tracing; run hwtop with sudo", id);
}

bool access_is_shortage(int number)
{
    return number == EMFILE || number == ENFILE || number == ENOMEM;
}

bool access_error_shortage(GError **error, int number, size_t wanted)
{
    if (number != EMFILE) {
        return error_failed(error,
                            "the system has no room for more counters (%s); count fewer "
                            "events or threads",
                            g_strerror(number));
    }
    g_autofree char *need =
        wanted ? g_strdup_printf(" and the events alone take %zu", wanted) : NULL;
    return error_failed(error,
                        "too few file descriptors: the limit is %" PRIu64
                        "%s; count fewer events, or raise it with ulimit -Hn as root",
                        access_raise_descriptor_limit(), need ? need : "");
}

uint64_t access_raise_descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    const struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}
