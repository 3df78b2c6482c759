/* A selection's plan, changed until this kernel accepts it. Each event is probed first, which
 * decides whether perf_event counts it, or /proc, or nothing. */
#pragma once

#include "backend/perf/probe.h"
#include "backend/sources/live/live.h"

struct probed_plan {
    struct machine machine; /* the host, with the core types that the target may yet get */
    struct selection *selection;
    size_t probe_count;
    size_t
        first_for_clocks;   /* the events from here on were added: see selection_row_needs_kernel */
    struct probe *probes;   /* by event */
    bool *alone, *left_out; /* by event, for `limits` */
    unsigned *domains;      /* likewise */
    struct plan_limits limits;
    struct plan *plan;     /* its placements are the schema's counters */
    bool was_split;        /* a group did not fit beside other users of the counters */
    bool had_refused_pair; /* the kernel refused two of the events together */
};

/* Probes the events. `held` is what is known of plan_limits.held, or NULL. */
struct probed_plan *probed_plan_new(struct prober *prober, const struct machine *host,
                                    const char *const *items, const unsigned *held, GError **error);
void probed_plan_free(struct probed_plan *probed);

/* Plans and tries the groups, again and again until the kernel takes all of them. */
void probed_plan_make(struct probed_plan *probed, const struct prober *prober);
/* Makes the next plan use fewer counters at once than `group` did. False if it cannot. */
bool probed_plan_ask_less(struct probed_plan *probed, const struct group *group);

/* The plan's struct group for perf_event, not yet open. */
GPtrArray *probed_plan_groups(const struct probed_plan *probed, const struct live_options *options);
/* The schema, with what the probes and the plan tell of each counter. */
struct schema *probed_plan_schema(const struct probed_plan *probed, const char *target,
                                  const struct live_options *options);

static inline const struct probe *probed_plan_probe(const struct probed_plan *probed,
                                                    size_t counter)
{
    return &probed->probes[probed->plan->placements[counter].event];
}
