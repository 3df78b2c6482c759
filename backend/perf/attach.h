/* Opens groups on a target, to count or to sample, so that all of it is covered exactly once: each
 * of its CPUs, or each of its threads, present or future. */
#pragma once

#include "backend/perf/group.h"
#include "backend/session/source.h"
#include "backend/target/open_target.h"

struct attach_request {
    const struct open_target *target;
    const GArray *others;    /* as for open_target_list */
    const GPtrArray *groups; /* not yet open anywhere */
    /* Gets a notice with that code for each part of the target that may be missing. */
    struct source *source;
    enum notice_code code;
    /* The groups are to replace others, and stay disabled until the caller enables them. Such an
     * attach is quick: it fails without an error where threads come too fast, and may miss one that
     * is being created just then. */
    bool is_replacement;
};

/* What inherits the events on a target of tasks. */
static inline enum inheritance attach_inheritance(const struct open_target *target)
{
    return target->request->kind == TARGET_THREADS ? INHERIT_NOTHING
           : target->request->no_children          ? INHERIT_THREADS
                                                   : INHERIT_ALL;
}

/* Gives each group its `fds`, or a `refusal`. They count from now, or from the exec of a command
 * that has not been started. A thread may be covered twice for a while before these return, so
 * discard what has been counted or sampled by then. */
bool attach_threads(const struct attach_request *request, GError **error);
/* It can be called again, and then opens the groups only on CPUs where they are not open. */
bool attach_cpus(const struct open_target *target, const GPtrArray *groups, GError **error);

static inline bool attach_groups(const struct attach_request *request, GError **error)
{
    return request->target->cpus ? attach_cpus(request->target, request->groups, error)
                                 : attach_threads(request, error);
}

/* Follows CPUs offline and back; call it once the groups have been read. Updates target->cpus,
 * closes what the kernel has ended, and opens what is missing. `online` keeps the kernel's list
 * between calls. */
bool attach_follow_cpus(struct open_target *target, const GPtrArray *groups, GString *online,
                        GError **error);
