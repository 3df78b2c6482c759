/* How a selection is to be counted here: its plan, once the kernel has had its say. */
#pragma once

#include "backend/perf/probe.h"
#include "backend/sources/live/live.h"

struct probed_plan {
    struct selection *selection;
    struct probe *probes; /* by event */
    bool *alone, *left_out;
    struct plan_limits limits;
    struct plan *plan; /* its placements are the counters */
    bool was_split;    /* the kernel has overruled the first plan */
    bool had_clash;    /* the kernel refused two of the events together */
};

/* Probes the events. `held` is what is known of plan_limits.held. */
struct probed_plan *probed_plan_new(struct prober *prober, const struct machine *host,
                                    const char *const *items, const unsigned *held, GError **error);
void probed_plan_free(struct probed_plan *probed);

/* Plans until the kernel takes every group, and returns them without taps. */
GPtrArray *probed_plan_make_groups(struct probed_plan *probed, const struct prober *prober,
                                   const struct live_options *options);
/* Makes the next plan ask less of the core than `group` did. False if it cannot. */
bool probed_plan_ask_less(struct probed_plan *probed, const struct group *group);

static inline const struct probe *probed_plan_probe(const struct probed_plan *probed,
                                                    size_t counter)
{
    return &probed->probes[probed->plan->placements[counter].event];
}

/* Whether /proc stands in for any event. */
bool probed_plan_needs_proc(const struct probed_plan *probed);

/* The schema, with each counter's status, once `groups` have been opened. */
struct schema *probed_plan_schema(const struct probed_plan *probed, const struct prober *prober,
                                  const struct live_options *options, const GPtrArray *groups);
