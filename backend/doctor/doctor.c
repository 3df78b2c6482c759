#include "backend/doctor/doctor.h"

#include <errno.h>
#include <inttypes.h>

enum {
    USUAL_EVENT_COUNT = 8,
    AMPLE_THREAD_COUNT = 1000
};

const char *finding_level_name(enum finding_level verdict)
{
    static const char *const names[] = {"ok", "note", "limited", "blocked"};
    return names[verdict];
}

static void finding_free(void *pointer)
{
    struct finding *finding = pointer;
    g_free(finding->text);
    g_free(finding->fix);
    g_free(finding);
}

G_GNUC_PRINTF(4, 5)
static void set_finding(struct finding *finding, enum finding_level verdict, const char *fix,
                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    finding->verdict = verdict;
    finding->text = g_strdup_vprintf(format, arguments);
    finding->fix = g_strdup(fix);
    va_end(arguments);
}

static bool is_privileged(const struct access *access)
{
    return access->has_perfmon || access->has_sys_admin;
}

/* The paranoid level refuses with EACCES, so any other refusal has another cause. */
static bool is_due_to_level(const struct access *access, enum access_need need, int refusal)
{
    return refusal == EACCES && !access_permits(access, need);
}

static void check_counting(const struct setup *setup, struct finding *finding)
{
    if (setup->access.refusal) {
        set_finding(finding, FINDING_BLOCKED, NULL,
                    "only CPU time, faults and switches, from /proc: perf_event is closed");
        return;
    }
    const bool is_whole = setup->cycles_advance && !setup->kernel_refusal && !setup->cpus_refusal;
    set_finding(finding, is_whole ? FINDING_OK : FINDING_LIMITED, NULL, "%s, in %s, of %s%s",
                setup->cycles_advance ? "hardware and software events" : "software events only",
                setup->kernel_refusal ? "user mode only" : "user and kernel mode",
                is_privileged(&setup->access) ? "any process" : "your own processes",
                setup->cpus_refusal ? "" : " and of whole CPUs");
}

static void check_kernel(const struct setup *setup, struct finding *finding)
{
    const struct access *access = &setup->access;
    const int refusal = access->refusal;
    if (!refusal) {
        set_finding(finding, FINDING_OK, NULL, "has perf_event");
    } else if (refusal == ENOSYS && !access->has_paranoid) {
        set_finding(finding, FINDING_BLOCKED, "use a kernel that is built with CONFIG_PERF_EVENTS",
                    "has no perf_event");
    } else if (access->has_seccomp || is_due_to_level(access, ACCESS_USER, refusal)) {
        set_finding(finding, FINDING_OK, NULL,
                    "has perf_event, which is closed for a reason below");
    } else if (refusal == EACCES || refusal == EPERM) {
        set_finding(finding, FINDING_BLOCKED,
                    "allow perf_event in the policy; sudo dmesg shows the denial",
                    "refuses perf_event_open (%s): a security module such as SELinux forbids it",
                    g_strerror(refusal));
    } else {
        set_finding(finding, FINDING_BLOCKED, NULL, "fails perf_event_open: %s",
                    g_strerror(refusal));
    }
}

/* The planner takes each field of Intel's PERF_METRICS register for a fixed counter, but they only
 * divide up the count of slots. */
static unsigned count_fixed(const struct core *core)
{
    unsigned count = 0;
    for (unsigned i = core->general_count; i < core->counter_count; i++) {
        count += !g_str_has_prefix(core->counter_names[i], "metric");
    }
    return count;
}

static char *describe_pmus(const struct machine *host)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < host->type_count; i++) {
        const struct core_type *type = &host->types[i];
        g_string_append_printf(text, "%s%s: %s", i ? "; " : "", type->pmu,
                               type->core == catalog_generic(host->catalog)
                                   ? "an unknown core, with the generic events"
                                   : type->core->title);
        if (type->core->counters_assumed && !type->found.general) {
            continue;
        }
        g_string_append_printf(text, ", %u counters", machine_general_counters(host, i));
        if (!type->core->counters_assumed && count_fixed(type->core) > 0) {
            g_string_append_printf(text, " and %u fixed", count_fixed(type->core));
        }
    }
    return g_string_free(text, false);
}

static void check_pmu(const struct setup *setup, struct finding *finding)
{
    static const char virtual_pmu_fix[] =
        "give the VM a virtual PMU (QEMU: -cpu host) or use a cloud instance type that has one; "
        "meanwhile, --simulate estimates a command's instructions and misses";
    if (!setup->host->types[0].pmu && !setup->cycles_advance) {
        set_finding(
            finding, FINDING_BLOCKED,
            *setup->hypervisor ? virtual_pmu_fix
                               : "look for the driver's message: sudo dmesg | grep -iE 'pmu|perf'",
            "none, so no cycles, instructions or cache events: %s",
            *setup->hypervisor ? "the hypervisor does not pass one on"
                               : "the kernel has no driver for it, or the firmware hides it");
        return;
    }
    g_autofree char *pmus =
        setup->host->types[0].pmu ? describe_pmus(setup->host) : g_strdup("not listed in sysfs");
    if (setup->cycles_advance && setup->host->hides_core_types) {
        set_finding(
            finding, FINDING_LIMITED,
            *setup->hypervisor ? "count on the host" : "use a newer kernel",
            "%s; but E-cores are not told apart, so only events that both types share count", pmus);
    } else if (setup->cycles_advance || setup->access.refusal) {
        set_finding(finding, FINDING_OK, NULL, "%s", pmus);
    } else if (setup->cycles_refusal) {
        set_finding(finding, FINDING_BLOCKED, NULL, "%s; but cycles cannot be opened: %s", pmus,
                    g_strerror(setup->cycles_refusal));
    } else {
        set_finding(finding, FINDING_BLOCKED,
                    *setup->hypervisor ? virtual_pmu_fix
                                       : "stop the program that holds the counters",
                    "%s; but cycles open and do not count", pmus);
    }
}

static void check_vm(const struct setup *setup, struct finding *finding)
{
    if (*setup->hypervisor) {
        set_finding(finding, FINDING_NOTE, NULL,
                    "a virtual machine (%s), whose host decides what counts", setup->hypervisor);
    } else {
        set_finding(finding, FINDING_OK, NULL, "no hypervisor is seen");
    }
}

static void check_paranoid(const struct setup *setup, struct finding *finding)
{
    static const char *const forbidden[] = {
        [ACCESS_CPUS] = "whole CPUs and cgroups (-a, -C, -G)",
        [ACCESS_KERNEL] = "kernel mode, and whole CPUs and cgroups, which take 0",
        [ACCESS_USER] = "all of perf_event; 2 allows your own processes, in user mode"};
    const int refusals[] = {[ACCESS_CPUS] = setup->cpus_refusal,
                            [ACCESS_KERNEL] = setup->kernel_refusal,
                            [ACCESS_USER] = setup->access.refusal};
    const struct access *access = &setup->access;
    if (!access->has_paranoid) {
        set_finding(finding, FINDING_NOTE, NULL, "kernel.perf_event_paranoid cannot be read");
        return;
    }
    /* Unpatched kernels treat levels above 2 as 2, so a level is blamed only if an open failed. */
    for (int need = ACCESS_USER; need >= ACCESS_CPUS; need--) {
        if (refusals[need] && !access_permits(access, need)) {
            g_autofree char *fix =
                g_strdup_printf("sudo sysctl kernel.perf_event_paranoid=%d", need);
            set_finding(finding, need == ACCESS_USER ? FINDING_BLOCKED : FINDING_LIMITED, fix,
                        "level %d forbids %s", access->paranoid, forbidden[need]);
            return;
        }
    }
    set_finding(finding, FINDING_OK, NULL, "level %d %s", access->paranoid,
                access->paranoid > ACCESS_CPUS ? "does not bind this process" : "forbids nothing");
}

static void check_capabilities(const struct setup *setup, struct finding *finding)
{
    const struct access *access = &setup->access;
    if (setup->in_user_namespace) {
        set_finding(
            finding, FINDING_NOTE, NULL,
            "none that count: perf_event ignores those of a user namespace, such as a rootless "
            "container's");
    } else if (!is_privileged(access)) {
        set_finding(finding, FINDING_NOTE, NULL,
                    "no CAP_PERFMON or CAP_SYS_ADMIN, so other users' processes take sudo");
    } else if (access->refusal && !access_permits(access, ACCESS_USER)) {
        set_finding(finding, FINDING_LIMITED, NULL,
                    "CAP_PERFMON, but a paranoid level above 2 takes CAP_SYS_ADMIN");
    } else {
        set_finding(finding, FINDING_OK, NULL, "%s",
                    access->has_sys_admin ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
    }
}

static void check_seccomp(const struct setup *setup, struct finding *finding)
{
    const struct access *access = &setup->access;
    if (!access->has_seccomp) {
        set_finding(finding, FINDING_OK, NULL, "no filter");
    } else if (!access->refusal || is_due_to_level(access, ACCESS_USER, access->refusal)) {
        set_finding(finding, FINDING_OK, NULL, "a filter, which lets perf_event_open through");
    } else {
        set_finding(finding, FINDING_BLOCKED,
                    "allow that call: docker run --cap-add PERFMON, or in a systemd unit "
                    "SystemCallFilter=perf_event_open",
                    "a filter blocks perf_event_open (%s)", g_strerror(access->refusal));
    }
}

static void check_watchdog(const struct setup *setup, struct finding *finding)
{
    if (setup->host->has_watchdog) {
        set_finding(
            finding, FINDING_LIMITED, "sudo sysctl kernel.nmi_watchdog=0",
            "the NMI watchdog holds one counter, so a large selection is multiplexed sooner");
    } else {
        set_finding(finding, FINDING_OK, NULL, "holds no counter");
    }
}

static void check_descriptors(const struct setup *setup, struct finding *finding)
{
    const uint64_t threads = setup->descriptor_limit / USUAL_EVENT_COUNT;
    const bool is_ample = threads >= AMPLE_THREAD_COUNT;
    set_finding(finding, is_ample ? FINDING_OK : FINDING_LIMITED,
                is_ample ? NULL : "for larger targets: sudo prlimit --pid $$ --nofile=:524288",
                "at most %" PRIu64 ", enough for %d events on about %" PRIu64 " threads",
                setup->descriptor_limit, USUAL_EVENT_COUNT, threads);
}

static void check_bpf(const struct setup *setup, struct finding *finding)
{
    if (*setup->bpf_obstacle) {
        set_finding(finding, FINDING_NOTE, NULL, "no --backend bpf: %s", setup->bpf_obstacle);
    } else {
        set_finding(finding, FINDING_OK, NULL,
                    "loads, and counts a running target where that costs less than perf_event");
    }
}

static void check_tracefs(const struct setup *setup, struct finding *finding)
{
    static const char *const texts[] = {[TRACEFS_FOUND] = "tracepoints can be looked up",
                                        [TRACEFS_NOT_MOUNTED] = "not mounted, so no tracepoints",
                                        [TRACEFS_CLOSED] = "closed to this user, so no tracepoints",
                                        [TRACEFS_UNKNOWN] = "mounted, but it has no tracepoints"};
    static const char *const fixes[] = {
        [TRACEFS_NOT_MOUNTED] = "sudo mount -t tracefs nodev /sys/kernel/tracing",
        [TRACEFS_CLOSED] = "for tracepoints, run hwtop with sudo",
        [TRACEFS_UNKNOWN] = "use a kernel that is built with CONFIG_EVENT_TRACING"};
    const char *fix = fixes[setup->tracefs];
    set_finding(finding, fix ? FINDING_LIMITED : FINDING_OK, fix, "%s", texts[setup->tracefs]);
}

static void check_valgrind(const struct setup *setup, struct finding *finding)
{
    if (setup->has_valgrind) {
        set_finding(finding, FINDING_OK, NULL, "installed, so --simulate works");
    } else {
        set_finding(finding, setup->cycles_advance ? FINDING_NOTE : FINDING_LIMITED,
                    "sudo apt install valgrind", "not on the PATH, so no --simulate");
    }
}

static void check_libpfm(const struct setup *setup, struct finding *finding)
{
    if (setup->has_libpfm) {
        set_finding(finding, FINDING_OK, NULL, "installed, so its event names work");
    } else {
        set_finding(
            finding, FINDING_LIMITED, "sudo apt install libpfm4",
            "libpfm4 is missing, so only built-in, imported and the kernel's events have names");
    }
}

GPtrArray *doctor_examine(const struct setup *setup)
{
    static const struct {
        const char *name;
        void (*run)(const struct setup *setup, struct finding *finding);
    } checks[] = {
        {"counting", check_counting},
        {"kernel", check_kernel},
        {"pmu", check_pmu},
        {"vm", check_vm},
        {"paranoid", check_paranoid},
        {"capabilities", check_capabilities},
        {"seccomp", check_seccomp},
        {"watchdog", check_watchdog},
        {"descriptors", check_descriptors},
        {"bpf", check_bpf},
        {"tracefs", check_tracefs},
        {"valgrind", check_valgrind},
        {"libpfm", check_libpfm},
    };
    GPtrArray *findings = g_ptr_array_new_with_free_func(finding_free);
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        struct finding *finding = g_new0(struct finding, 1);
        finding->check = checks[i].name;
        checks[i].run(setup, finding);
        g_ptr_array_add(findings, finding);
    }
    return findings;
}
