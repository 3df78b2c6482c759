/* How a selection is to be counted here: its plan, once the kernel has had its say. */
#pragma once

#include "backend/perf/probe.h"
#include "backend/sources/live/live.h"

struct layout {
    struct selection *selection;
    struct probe *probes; /* by event */
    bool *alone, *left_out;
    struct plan_limits limits;
    struct plan *plan; /* its placements are the counters */
    bool was_split;    /* the kernel has overruled the first plan */
    bool had_clash;    /* the kernel refused two of the events together */
};

/* Probes the events. `held` is what is known of plan_limits.held. */
struct layout *layout_new(struct prober *prober, const struct machine *host,
                          const char *const *items, const unsigned *held, GError **error);
void layout_free(struct layout *layout);

/* Plans until the kernel takes every group, and returns them without taps. */
GPtrArray *layout_plan(struct layout *layout, const struct prober *prober,
                       const struct live_options *options);
/* Makes the next plan ask less of the core than `group` did. False if it cannot. */
bool layout_yield(struct layout *layout, const struct group *group);

static inline const struct probe *layout_probe(const struct layout *layout, size_t counter)
{
    return &layout->probes[layout->plan->placements[counter].event];
}

/* Whether /proc stands in for any event. */
bool layout_needs_tally(const struct layout *layout);

/* The schema, with each counter's status, once `groups` have been opened. */
struct schema *layout_schema(const struct layout *layout, const struct prober *prober,
                             const struct live_options *options, const GPtrArray *groups);
