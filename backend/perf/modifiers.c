#include "backend/perf/modifiers.h"

#include "eventdb/encoding/encode.h"
#include "eventdb/host/tracefs.h"
#include "eventdb/task_event.h"

#include <string.h>

enum event_domains modifiers_domains(const struct event_use *use)
{
    const struct event *event = use->selected->event;
    const struct perf_event_attr *attr = use->attr;
    if (event_is_clock(event) || attr_is_clock(attr)) {
        return use->is_for_samples ? DOMAINS_BY_MODE : DOMAINS_NOT_APART;
    }
    switch (attr->type) {
    case PERF_TYPE_TRACEPOINT:
        return g_ascii_strncasecmp(event->name, "syscalls:", strlen("syscalls:")) == 0 ||
                       tracefs_is_uprobe(event->name)
                   ? DOMAINS_ALL_USER
                   : DOMAINS_ALL_KERNEL;
    case PERF_TYPE_SOFTWARE:
        return attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                       attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                       attr->config == PERF_COUNT_SW_CGROUP_SWITCHES
                   ? DOMAINS_ALL_KERNEL
                   : DOMAINS_BY_MODE;
    case PERF_TYPE_BREAKPOINT:
        return DOMAINS_BY_MODE;
    default:
        return event_uses_core_counter(event) ? DOMAINS_OF_CORE : DOMAINS_OF_PMU;
    }
}

static const char *refuse_domains(const struct event_use *use, enum event_domains kind)
{
    const unsigned asked = use->selected->modifiers.domains;
    const bool lacks_user = asked && !(asked & DOMAIN_USER);
    const bool lacks_kernel = asked && !(asked & DOMAIN_KERNEL);
    if (kind == DOMAINS_NOT_APART && (lacks_user || lacks_kernel)) {
        return "a clock runs in user mode and in the kernel alike; leave out the modifier";
    }
    if (kind == DOMAINS_ALL_KERNEL && lacks_kernel) {
        return "Linux counts all of it as the kernel's; leave out the modifier";
    }
    if (kind == DOMAINS_ALL_USER && lacks_user) {
        return "Linux counts all of it as user mode's; leave out the modifier";
    }
    const bool has_hypervisor =
        kind == DOMAINS_OF_PMU || (kind == DOMAINS_OF_CORE && use->traits->has_hypervisor_mode);
    return asked == DOMAIN_HYPERVISOR && !has_hypervisor
               ? "it is not counted in a hypervisor, so the modifier h alone leaves nothing"
               : NULL;
}

/* Software events happen in the host alone, but a clock runs on while a thread runs a guest. */
static bool honours_guest_or_host(const struct event_use *use, enum event_domains kind)
{
    if (kind == DOMAINS_OF_PMU || kind == DOMAINS_OF_CORE) {
        return kind == DOMAINS_OF_PMU || !use->traits->ignores_guest_mode;
    }
    return use->selected->modifiers.host && kind != DOMAINS_NOT_APART;
}

const char *modifiers_refusal(const struct event_use *use)
{
    const struct modifiers *modifiers = &use->selected->modifiers;
    const enum event_domains kind = modifiers_domains(use);
    if (modifiers->guest != modifiers->host && !honours_guest_or_host(use, kind)) {
        return "Linux does not tell a guest's part of it from the host's; leave out G and H";
    }
    /* Linux leaves the idle task out of a clock's samples, and hwtop out of task-clock's count. */
    const bool can_leave_idle =
        attr_is_clock(use->attr) &&
        (use->is_for_samples || use->attr->config == PERF_COUNT_SW_TASK_CLOCK);
    if (modifiers->not_idle && use->is_on_cpus && !can_leave_idle) {
        return "Linux cannot leave idle time out of it; leave out the modifier I";
    }
    return refuse_domains(use, kind);
}

const char *modifiers_refusal_for_task_event(const struct modifiers *modifiers)
{
    const bool lacks_mode =
        modifiers->domains && (~modifiers->domains & (DOMAIN_USER | DOMAIN_KERNEL));
    return lacks_mode || modifiers->guest != modifiers->host
               ? "it is not kept by mode; leave out the modifier"
               : NULL;
}

static const char *refuse_selected(const struct machine *machine,
                                   const struct selected_event *selected)
{
    const struct modifiers *modifiers = &selected->modifiers;
    if (!selected->event || (!modifiers->domains && modifiers->guest == modifiers->host)) {
        return NULL;
    }
    if (task_event_of(selected->event)) {
        return modifiers_refusal_for_task_event(modifiers);
    }
    g_autoptr(GArray) encodings = g_array_new(false, false, sizeof(struct encoding));
    if (event_encode(machine, selected->core_type, selected->event, encodings, NULL) !=
        ENCODE_DONE) {
        return NULL;
    }
    return modifiers_refusal(
        &(struct event_use){.selected = selected,
                            .attr = &g_array_index(encodings, struct encoding, 0).attr,
                            .traits = machine_traits(machine, selected->core_type)});
}

const char *modifiers_refusal_for_row(const struct selection *selection, const struct row *row)
{
    const char *refusal = NULL;
    for (size_t i = 0; !refusal && i < row->operand_count; i++) {
        refusal = refuse_selected(selection->machine, selection_event(selection, row->operands[i]));
    }
    return refusal;
}
