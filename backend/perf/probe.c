#include "backend/perf/probe.h"

#include "backend/perf/modifiers.h"
#include "eventdb/host/cpu_list.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TOPDOWN_CONFIG 0x8000ULL
#define TOPDOWN_CLASS_BITS 0x700ULL

enum {
    TRIAL_PERIOD = 1 << 20
};

bool probe_find_site(const struct open_target *target, const char *pmu_cpus, struct perf_site *site)
{
    *site = perf_site_of_task(0);
    if (!target->cpus) {
        return true;
    }
    g_autoptr(GArray) covered = pmu_cpus ? cpu_list_parse(pmu_cpus, NULL) : NULL;
    for (guint i = 0; i < target->cpus->len; i++) {
        const int cpu = g_array_index(target->cpus, int, i);
        if (!pmu_cpus || (covered && cpu_list_has(covered, cpu))) {
            *site = perf_site_of_cpu(cpu, target->cgroup);
            return true;
        }
    }
    return false;
}

bool prober_init(struct prober *prober, const struct open_target *target, GError **error)
{
    *prober = (struct prober){
        .target = target, .access = access_read(), .kept = g_array_new(false, false, sizeof(int))};
    int refusal = prober->access.refusal;
    struct perf_site site = {0};
    if (target->cpus && !refusal && probe_find_site(target, NULL, &site)) {
        const struct perf_event_attr dummy = perf_dummy();
        const int fd = perf_open(&dummy, site, -1);
        if (fd >= 0) {
            g_array_append_val(prober->kept, fd);
            return true;
        }
        refusal = errno;
    }
    if (access_is_shortage(refusal)) {
        return access_error_shortage(error, refusal, 0);
    }
    if (!target->cpus) {
        return true;
    }
    g_autofree char *reason =
        site.is_cgroup && !prober->access.refusal && refusal != EACCES && refusal != EPERM
            ? g_strdup("the kernel has no perf_event controller there")
            : access_explain(&prober->access, ACCESS_CPUS, refusal);
    return error_failed(error, "cannot count %s: %s", target->label, reason);
}

void prober_release(struct prober *prober)
{
    for (guint i = 0; i < prober->kept->len; i++) {
        close(g_array_index(prober->kept, int, i));
    }
    g_array_set_size(prober->kept, 0);
}

void prober_clear(struct prober *prober)
{
    if (prober->kept) {
        prober_release(prober);
        g_array_unref(prober->kept);
    }
}

/* Where an event is tried. */
struct trial {
    struct perf_site site;
    bool has_site; /* a type of core that none of the target's CPUs has needs no trial */
    int leader;    /* or -1 */
};

static const char *explain_invalid(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_BREAKPOINT) {
        return "the processor cannot watch that: check the address's alignment, the length and "
               "the kind of access (x86 cannot watch reads alone)";
    }
    if (attr->type == PERF_TYPE_RAW && (attr->config & ~TOPDOWN_CLASS_BITS) == TOPDOWN_CONFIG) {
        return "a topdown event needs slots to lead it, and the kernel gives no such counter here";
    }
    if (attr->precise_ip) {
        return "it cannot be sampled that precisely here; try fewer modifiers p";
    }
    return attr->exclude_user || attr->exclude_kernel || attr->exclude_guest ||
                   attr->exclude_host || attr->exclude_idle
               ? "the kernel rejects the event, or its PMU cannot apply the modifiers"
               : "the kernel rejects the event's encoding";
}

enum status probe_explain(const struct prober *prober, const struct perf_event_attr *attr,
                          int number, char **reason)
{
    if (prober->access.refusal || number == EACCES || number == EPERM) {
        const bool needs_kernel = !prober->access.refusal && !attr->exclude_kernel;
        *reason =
            access_explain(&prober->access, needs_kernel ? ACCESS_KERNEL : ACCESS_USER, number);
        return number == EACCES || number == EPERM || prober->access.has_seccomp
                   ? STATUS_DENIED
                   : STATUS_UNSUPPORTED;
    }
    switch (number) {
    case EBUSY:
    case EINTR:
        *reason = g_strdup("another program has exclusive use of it; stop that program");
        return STATUS_STARVED;
    case ENOSPC:
        *reason = g_strdup("no slot is free: a debugger or another monitor holds them");
        return STATUS_STARVED;
    case ENOENT:
    case ENODEV:
    case ENXIO:
        *reason = g_strdup("this processor or its kernel driver does not have the event");
        break;
    case EINVAL:
    case EOPNOTSUPP:
        *reason = g_strdup(explain_invalid(attr));
        break;
    case E2BIG:
        *reason = g_strdup("this kernel is too old for the event");
        break;
    default:
        *reason = g_strdup_printf("the kernel refuses the event (%s)", g_strerror(number));
    }
    return STATUS_UNSUPPORTED;
}

static void set_domains(struct probe *probe, unsigned domains)
{
    for (guint i = 0; i < probe->encodings->len; i++) {
        struct perf_event_attr *attr = &g_array_index(probe->encodings, struct encoding, i).attr;
        attr->exclude_user = !(domains & DOMAIN_USER);
        attr->exclude_kernel = !(domains & DOMAIN_KERNEL);
        attr->exclude_hv = !(domains & DOMAIN_HYPERVISOR);
    }
}

static void set_modifiers(struct probe *probe, const struct modifiers *modifiers)
{
    for (guint i = 0; i < probe->encodings->len; i++) {
        struct perf_event_attr *attr = &g_array_index(probe->encodings, struct encoding, i).attr;
        attr->precise_ip = MIN(modifiers->precise, 3U);
        attr->exclude_guest = modifiers->host && !modifiers->guest;
        attr->exclude_host = modifiers->guest && !modifiers->host;
        attr->exclude_idle = modifiers->not_idle;
    }
}

/* Returns 0 or an errno. */
static int try_event(struct prober *prober, const struct perf_event_attr *event, struct trial trial)
{
    if (prober->access.refusal) {
        return prober->access.refusal;
    }
    struct perf_event_attr attr = *event;
    attr.disabled = 1;
    attr.sample_period = attr.precise_ip ? TRIAL_PERIOD : 0;
    const int fd = perf_open(&attr, trial.site, trial.leader);
    if (fd < 0) {
        /* That all slots are taken says nothing of this event: hwtop itself may be holding them. */
        return attr.type == PERF_TYPE_BREAKPOINT && errno == ENOSPC ? 0 : errno;
    }
    if (attr.type == PERF_TYPE_TRACEPOINT || attr.type == PERF_TYPE_SOFTWARE) {
        g_array_append_val(prober->kept, fd);
    } else {
        close(fd);
    }
    return 0;
}

static int try_domains(struct prober *prober, const struct event_use *use,
                       struct modifiers modifiers, struct trial trial, struct probe *probe)
{
    const struct perf_event_attr *attr = use->attr;
    const enum event_domains kind = modifiers_domains(use);
    const bool is_everywhere = kind == DOMAINS_NOT_APART;
    /* Precision changes no count, and x86 refuses it to an event that takes no samples. */
    modifiers.precise = use->is_for_samples ? modifiers.precise : 0;
    /* A thread is never the idle task, and Arm refuses to leave that out. */
    modifiers.not_idle &= use->is_on_cpus;
    set_modifiers(probe, &modifiers);
    const bool is_narrowed = modifiers.domains && !is_everywhere && kind != DOMAINS_ALL_KERNEL;
    set_domains(probe, is_narrowed ? modifiers.domains : DOMAIN_ALL);
    probe->domains = modifiers.domains ? modifiers.domains : DOMAIN_ALL;
    const int refusal = trial.has_site ? try_event(prober, attr, trial) : 0;
    if ((refusal != EACCES && refusal != EPERM) || is_narrowed || kind == DOMAINS_ALL_KERNEL) {
        return refusal;
    }
    set_domains(probe, DOMAIN_USER);
    const int second = try_event(prober, attr, trial);
    if (second == 0) {
        probe->domains = is_everywhere ? probe->domains : DOMAIN_USER;
        return 0;
    }
    /* A PMU that cannot tell domains apart needs the permission that was lacking at first. */
    if ((second == EINVAL || second == EOPNOTSUPP) && attr->type >= PERF_TYPE_MAX) {
        set_domains(probe, DOMAIN_ALL);
        return refusal;
    }
    return second;
}

/* Intel's topdown events open only in a group that slots leads. Returns a descriptor or -1. */
static int open_leader(const struct machine *machine, const struct selected_event *selected,
                       struct perf_site site)
{
    const char *name = selected->event->leader;
    const struct event *leader =
        *name ? core_find_event(machine->types[selected->core_type].core, name) : NULL;
    g_autoptr(GArray) encodings = g_array_new(false, false, sizeof(struct encoding));
    if (!leader ||
        event_encode(machine, selected->core_type, leader, encodings, NULL) != ENCODE_DONE) {
        return -1;
    }
    struct perf_event_attr attr = g_array_index(encodings, struct encoding, 0).attr;
    attr.disabled = attr.exclude_kernel = attr.exclude_hv = attr.exclude_guest = 1;
    return perf_open(&attr, site, -1);
}

/* Returns 0 or an errno. */
static int try_selected(struct prober *prober, const struct machine *machine,
                        const struct event_use *use, struct trial trial, struct probe *probe)
{
    const struct selected_event *selected = use->selected;
    trial.leader = trial.has_site ? open_leader(machine, selected, trial.site) : -1;
    int refusal = try_domains(prober, use, selected->modifiers, trial, probe);
    for (struct modifiers less = selected->modifiers;
         refusal && less.is_most_precise && less.precise > 0;) {
        less.precise--;
        refusal = try_domains(prober, use, less, trial, probe);
    }
    /* Some PMUs, such as Apple's, refuse an event unless it excludes guests. */
    if (refusal == EOPNOTSUPP && !selected->modifiers.guest) {
        struct modifiers on_host = selected->modifiers;
        on_host.host = true;
        refusal = try_domains(prober, use, on_host, trial, probe);
    }
    if (trial.leader >= 0) {
        close(trial.leader);
    }
    return refusal;
}

static void give_up(struct probe *probe, enum status status, char *reason)
{
    probe->status = status;
    probe->reason = reason;
    probe->domains = 0;
    g_array_set_size(probe->encodings, 0);
}

static const char *doubt_zero(struct prober *prober, const struct event_use *use,
                              const struct encoding *encoding)
{
    if (encoding->doubt || modifiers_domains(use) != DOMAINS_OF_CORE) {
        return encoding->doubt;
    }
    if (prober->cycles == CYCLES_UNTRIED) {
        prober->cycles = pmu_trial_cycles(false, &(int){0});
    }
    if (prober->cycles == CYCLES_STAND_STILL) {
        return "this PMU accepts events, but not even cycles advance; see hwtop doctor";
    }
    return use->selected->modifiers.domains == DOMAIN_HYPERVISOR
               ? "Linux does not say whether it can count in a hypervisor here"
               : NULL;
}

static void probe_task_event(const struct prober *prober, const struct selected_event *selected,
                             struct probe *probe)
{
    const enum task_event task = task_event_of(selected->event);
    const char *refusal = NULL;
    if (prober->is_for_samples && task == TASK_WAIT_MUTEX) {
        refusal = "it is a part of wait_lock, and hot -g -e wait_lock gives those stacks";
    } else if (prober->is_for_samples) {
        refusal = "it comes from the kernel's accounts of tasks, which give no samples";
    } else if (prober->target->cpus &&
               (task != TASK_THROTTLED_TIME || prober->target->cgroup < 0)) {
        refusal =
            task == TASK_THROTTLED_TIME
                ? "the kernel keeps it by cgroup; count with -G, -p or -- COMMAND"
                : "the kernel keeps it by thread and process; count with -p, -t or -- COMMAND";
    } else {
        refusal = modifiers_refusal_for_task_event(&selected->modifiers);
    }
    if (refusal) {
        give_up(probe, STATUS_UNSUPPORTED, g_strdup(refusal));
        return;
    }
    probe->task = task;
    probe->proc = proc_count_of_task_event(task);
    probe->domains = DOMAIN_ALL;
}

static bool take_filter(struct prober *prober, const struct event *event, struct probe *probe,
                        GError **error)
{
    const GArray *filters = prober->filters;
    for (guint i = 0; filters && i < filters->len; i++) {
        const struct event_filter *filter = &g_array_index(filters, struct event_filter, i);
        if (fnmatch(filter->pattern, event->name, FNM_CASEFOLD) == 0) {
            probe->filter = filter->expression;
        }
    }
    if (!probe->filter) {
        return true;
    }
    if (g_strcmp0(event->pmu, "tracepoint") != 0) {
        return error_usage(error, "--filter applies to tracepoints, and %s is none", event->name);
    }
    g_assert(prober->kept->len > 0);
    const int trial = g_array_index(prober->kept, int, prober->kept->len - 1);
    return ioctl(trial, PERF_EVENT_IOC_SET_FILTER, probe->filter) == 0 || errno == EEXIST ||
           error_usage(error,
                       "the kernel refuses the filter '%s' for %s; the fields are in the "
                       "tracepoint's file 'format' in tracefs",
                       probe->filter, event->name);
}

bool probe_event(struct prober *prober, const struct machine *machine,
                 const struct selected_event *selected, struct probe *probe, GError **error)
{
    *probe = (struct probe){.proc = PROC_NOTHING,
                            .encodings = g_array_new(false, false, sizeof(struct encoding))};
    if (task_event_of(selected->event)) {
        probe_task_event(prober, selected, probe);
        return true;
    }
    const struct open_target *target = prober->target;
    g_autoptr(GError) cause = NULL;
    const enum encode_result result =
        event_encode(machine, selected->core_type, selected->event, probe->encodings, &cause);
    if (result != ENCODE_DONE) {
        probe->lacks_pmu = result == ENCODE_NO_PMU;
        give_up(probe, result == ENCODE_DENIED ? STATUS_DENIED : STATUS_UNSUPPORTED,
                g_strdup(cause->message));
        return true;
    }
    const struct encoding *first = &g_array_index(probe->encodings, struct encoding, 0);
    struct selected_event narrowed = *selected;
    const struct event_use use = {&narrowed, &first->attr,
                                  machine_traits(machine, selected->core_type),
                                  prober->is_for_samples, target->cpus != NULL};
    narrowed.modifiers.domains =
        selected->modifiers.domains ? selected->modifiers.domains : prober->domains;
    if (modifiers_refusal(&use)) {
        narrowed = *selected;
    }
    if (modifiers_refusal(&use)) {
        give_up(probe, STATUS_UNSUPPORTED, g_strdup(modifiers_refusal(&use)));
        return true;
    }
    struct trial trial = {0};
    trial.has_site = probe_find_site(target, first->cpus, &trial.site);
    if (first->system_only && (!target->cpus || target->cgroup >= 0 || !trial.has_site)) {
        give_up(probe, STATUS_UNSUPPORTED,
                g_strdup_printf("its PMU counts for a whole package, from CPU %s; use -a",
                                first->cpus));
        return true;
    }
    const int refusal = try_selected(prober, machine, &use, trial, probe);
    if (access_is_shortage(refusal)) {
        return access_error_shortage(error, refusal, 0);
    }
    if (!refusal && !take_filter(prober, selected->event, probe, error)) {
        return false;
    }
    if (refusal) {
        const bool is_kept_back = prober->access.refusal || refusal == EACCES || refusal == EPERM;
        if (is_kept_back && !prober->is_for_samples && !target->cpus && !first->attr.exclude_user) {
            probe->proc = proc_count_for(&first->attr);
        }
        char *reason = NULL;
        const enum status status = probe_explain(prober, &first->attr, refusal, &reason);
        give_up(probe, status, reason);
        if (probe->proc != PROC_NOTHING) {
            probe->status = STATUS_EXACT;
            probe->domains = selected->modifiers.domains ? selected->modifiers.domains : DOMAIN_ALL;
        }
    } else {
        probe->zero_doubt = doubt_zero(prober, &use, first);
    }
    return true;
}

void probe_clear(struct probe *probe)
{
    g_free(probe->reason);
    g_clear_pointer(&probe->encodings, g_array_unref);
}

/* The leader is enabled, since Arm's driver checks only enabled events for room. It is pinned, so
 * that it does not wait for a turn: either it runs at once, or it can no longer be read. */
static bool try_group(const struct group *group, struct perf_site site)
{
    int fds[GROUP_MAX_MEMBERS];
    size_t count = 0;
    for (; count < group->members->len; count++) {
        struct perf_event_attr attr = member_of(group, count)->attr;
        attr.pinned = count == 0;
        if ((fds[count] = perf_open(&attr, site, count ? fds[0] : -1)) < 0) {
            break;
        }
    }
    bool runs = access_is_shortage(errno); /* which the real opening will report */
    if (count > 0 && count == group->members->len) {
        uint64_t value = 0;
        /* If the user pinned this group, hwtop may have it open already, and that copy would take
         * the counters that the trial needs. */
        runs = member_of(group, 0)->attr.pinned || read(fds[0], &value, sizeof value) > 0;
    }
    while (count > 0) {
        close(fds[--count]);
    }
    return runs;
}

bool probe_group(const struct prober *prober, const struct group *group)
{
    struct perf_site site;
    /* A cgroup may be idle, and then nothing can be learnt from it. */
    return !probe_find_site(prober->target, group->cpus, &site) ||
           try_group(group, site.is_cgroup ? perf_site_of_cpu(site.cpu, -1) : site);
}

size_t probe_refused_pair(const struct prober *prober, const struct group *group)
{
    struct perf_site site;
    const bool has_site = probe_find_site(prober->target, group->cpus, &site);
    for (size_t later = 1; has_site && later < group->members->len; later++) {
        for (size_t earlier = 0; earlier < later; earlier++) {
            struct perf_event_attr attr = member_of(group, earlier)->attr;
            attr.disabled = 1;
            const int leader = perf_open(&attr, site, -1);
            if (leader < 0) {
                continue;
            }
            const int second = perf_open(&member_of(group, later)->attr, site, leader);
            const bool is_refused = second < 0 && errno == EINVAL;
            if (second >= 0) {
                close(second);
            }
            close(leader);
            if (is_refused) {
                return later;
            }
        }
    }
    return 0;
}
