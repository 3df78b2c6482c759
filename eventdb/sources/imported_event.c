#include "eventdb/sources/imported_event.h"

#include "eventdb/core_edit.h"

const struct perf_metrics_name PERF_METRICS_NAMES[PERF_METRICS_FIELDS] = {
    {"PERF_METRICS.RETIRING", "topdown-retiring"},
    {"PERF_METRICS.BAD_SPECULATION", "topdown-bad-spec"},
    {"PERF_METRICS.FRONTEND_BOUND", "topdown-fe-bound"},
    {"PERF_METRICS.BACKEND_BOUND", "topdown-be-bound"},
    {"PERF_METRICS.HEAVY_OPERATIONS", "topdown-heavy-ops"},
    {"PERF_METRICS.BRANCH_MISPREDICTS", "topdown-br-mispredict"},
    {"PERF_METRICS.FETCH_LATENCY", "topdown-fetch-lat"},
    {"PERF_METRICS.MEMORY_BOUND", "topdown-mem-bound"}};

/* Intel gives the event of fixed counter N as event 0 with the unit mask N + 1. That is no event of
 * the hardware: where Linux does not know it for the model, it goes to a general counter and reads
 * 0. Linux knows those of reference cycles and slots wherever the counter exists. For each of the
 * others it has the real event below, which counts the same on a general counter too. */
static const struct {
    uint64_t code, umask;
} FIXED_EVENTS[] = {{0xc0, 0}, {0x3c, 0}, {0, 3}, {0, 4}, {0x73, 0}, {0x9c, 1}, {0xc2, 2}};

enum {
    MAX_FIXED_COUNTERS = 16
};

static void correct_fixed_event(const struct core *core, struct event *event)
{
    const size_t counter = event->umask - 1;
    if (counter >= G_N_ELEMENTS(FIXED_EVENTS)) {
        event->has_code = false;
        return;
    }
    event->code = FIXED_EVENTS[counter].code;
    event->umask = FIXED_EVENTS[counter].umask;
    event->counters |= event->code != 0 ? core_general_counters(core) : 0;
}

static void add_intel_names(struct core *core)
{
    for (size_t i = 0; i < PERF_METRICS_FIELDS; i++) {
        const struct perf_metrics_name *name = &PERF_METRICS_NAMES[i];
        struct event *event = core_own_event(core, name->kernel);
        if (event && !core_find_event(core, name->intel)) {
            g_autofree char *aliases = g_strconcat(event->aliases, " ", name->intel, NULL);
            event->aliases = core_keep(core, g_strchug(aliases));
        }
    }
}

void imported_events_correct(struct core *core, guint first)
{
    if (core->traits->code_layout != CODE_LAYOUT_INTEL) {
        return;
    }
    add_intel_names(core);
    for (guint i = first; i < core->events->len; i++) {
        struct event *event = core->events->pdata[i];
        if (!event->pmu && event->has_code && event->code == 0 && event->umask >= 1 &&
            event->umask <= MAX_FIXED_COUNTERS) {
            correct_fixed_event(core, event);
        }
    }
}
