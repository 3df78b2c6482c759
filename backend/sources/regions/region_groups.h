/* The groups that a thread reads at its markers. hwtop opens them on that thread alone, beside the
 * inherited ones that give the total, since a thread cannot read its own part of those.
 *
 * So a hardware event takes two counters. Where the plan fits the PMU, the thread's groups are
 * pinned: they keep their counters, and it is the inherited ones that may have to wait. What a
 * pinned group counts meanwhile can stand in for them. */
#pragma once

#include "backend/sources/live/probed_plan.h"
#include "backend/sources/regions/area.h"

struct region_groups {
    GPtrArray *groups; /* struct group, never opened as such; hardware events first */
    struct area_layout layout;
};

/* One thread's opening of them. */
struct region_fds {
    struct area_layout layout;
    int leaders[HWTOP_MAX_GROUPS];
    GArray *all, *passed;            /* int; the second are those that the thread gets, in order */
    uint64_t slots[HWTOP_MAX_SLOTS]; /* as of the last read */
};

void region_groups_init(struct region_groups *groups, const struct probed_plan *probed,
                        const struct live_options *options, const struct schema *schema);
void region_groups_clear(struct region_groups *groups);
/* Whether the group takes counters, and never gives them up. */
bool region_groups_is_pinned(const struct region_groups *groups, size_t group);

/* Without `groups`, or with errno set if it fails, the layout `lacks_groups`. Call
 * region_fds_clear in any case. */
void region_fds_open(struct region_fds *fds, const struct region_groups *groups, pid_t tid);
void region_fds_clear(struct region_fds *fds);
/* False if a group could not be read; it keeps its last values. */
bool region_fds_read(struct region_fds *fds);
/* Frees the counters, although the thread still has descriptors. */
void region_fds_disable(const struct region_fds *fds);
