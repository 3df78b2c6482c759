/* Asks the kernel whether an event can be counted, and in which domains. */
#pragma once

#include "backend/perf/access.h"
#include "backend/perf/group.h"
#include "backend/perf/pmu_trial.h"
#include "backend/sources/proc/proc_counts.h"
#include "backend/target/open_target.h"
#include "eventdb/encoding/encode.h"
#include "eventdb/task_event.h"

/* As perf's --filter: only those hits of the tracepoints that match `pattern` count. */
struct event_filter {
    char *pattern, *expression;
};

/* What the probes for one target share. */
struct prober {
    const struct open_target *target;
    struct access access;
    /* These four are 0 unless set after prober_init. */
    bool is_for_samples;
    unsigned domains;      /* for the events that name none and can be split */
    const GArray *filters; /* struct event_filter */
    GArray *kept;          /* descriptors; see prober_release */
    enum cycles_trial cycles;
};

struct probe {
    enum status status;     /* STATUS_EXACT, or why there is no way */
    char *reason;           /* why perf_event does not count it, or NULL */
    bool lacks_pmu;         /* that reason is the lack of any hardware counters */
    const char *zero_doubt; /* or NULL: why it may read 0 whatever happens */
    unsigned domains;
    enum proc_count proc; /* the count of /proc that is used in its place, or PROC_NOTHING */
    enum task_event task; /* TASK_NO_EVENT unless it is such an event, and can be counted */
    const char *filter;   /* of a tracepoint, or NULL */
    GArray *encodings;    /* struct encoding, ready to open; empty unless perf_event counts it */
};

/* Fails when nothing at all can be counted for such a target. Call prober_clear in any case. */
bool prober_init(struct prober *prober, const struct open_target *target, GError **error);
/* Closes the software events and tracepoints that were opened as probes. Call it after the real
 * events are open: the kernel patches its own code for such an event's first and last user, which
 * takes milliseconds. */
void prober_release(struct prober *prober);
void prober_clear(struct prober *prober);

/* Fails only for want of descriptors or memory. Call probe_clear in any case. */
bool probe_event(struct prober *prober, const struct machine *machine,
                 const struct selected_event *selected, struct probe *probe, GError **error);
void probe_clear(struct probe *probe);

/* Why the PMU may not have the event although it opens, or NULL. */
static inline const char *probe_doubt(const struct probe *probe)
{
    return probe->encodings->len > 0 ? g_array_index(probe->encodings, struct encoding, 0).doubt
                                     : NULL;
}

/* Where to try an event: on one of the target's CPUs, or on hwtop itself for a target of threads.
 * False when `pmu_cpus`, as in struct encoding, has none of the target's CPUs. */
bool probe_find_site(const struct open_target *target, const char *pmu_cpus,
                     struct perf_site *site);

/* Whether a group of events that passed their probes fits, beside what others have pinned. */
bool probe_group(const struct prober *prober, const struct group *group);

/* The first member that the kernel refuses in a pair with an earlier one, or 0. */
size_t probe_refused_pair(const struct prober *prober, const struct group *group);

/* The status for an event that the kernel refused with errno `number`. Free *reason with g_free. */
enum status probe_explain(const struct prober *prober, const struct perf_event_attr *attr,
                          int number, char **reason);
