/* Which modifiers Linux applies to which events. It accepts the others too, and then counts all of
 * the event or none of it. */
#pragma once

#include "eventdb/selection/selection.h"

#include <linux/perf_event.h>

/* How the kernel tells an event's domains apart. */
enum event_domains {
    DOMAINS_OF_PMU,     /* its driver does, or refuses the event */
    DOMAINS_OF_CORE,    /* the same, but it ignores some modifiers */
    DOMAINS_BY_MODE,    /* faults, breakpoints and the samples of a clock: user mode or kernel */
    DOMAINS_NOT_APART,  /* a clock counts on in a domain that is excluded */
    DOMAINS_ALL_KERNEL, /* switches, migrations and tracepoints */
    DOMAINS_ALL_USER,   /* uprobes and system calls' tracepoints fire with the user's registers */
};

/* An event, and what it is opened for. */
struct event_use {
    const struct selected_event *selected;
    const struct perf_event_attr *attr;
    const struct arch_traits *traits;
    bool is_for_samples;
    bool is_on_cpus; /* and so it counts the idle task too */
};

enum event_domains modifiers_domains(const struct event_use *use);
/* Why the count would not be what the event's modifiers say, or NULL. */
const char *modifiers_refusal(const struct event_use *use);
/* The same for an event that comes from the kernel's accounts of tasks. */
const char *modifiers_refusal_for_task_event(const struct modifiers *modifiers);
/* The same for any operand of a row that is to be counted, whatever the target. */
const char *modifiers_refusal_for_row(const struct selection *selection, const struct row *row);

/* Whether it is cpu-clock or task-clock. */
static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}
