#include "backend/sources/sample/target_filter.h"

#include "base/number.h"

/* Losses come in bursts, and /proc takes long to list. */
#define LISTING_PAUSE_NS (100 * NS_PER_MS)

struct target_filter {
    const struct open_target *target;
    GHashTable *ids; /* the PIDs of its processes, or the TIDs of a target of threads */
    /* Its TIDs that an event of their own would not count: after the exit record, and before a
     * command's exec. */
    GHashTable *uncounted;
    bool may_lack_forks;
    uint64_t next_listing;
};

static gpointer id_of(const struct target_filter *filter, struct task task)
{
    return GINT_TO_POINTER(filter->target->request->kind == TARGET_THREADS ? task.tid : task.pid);
}

void target_filter_list(struct target_filter *filter, const GArray *others)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    open_target_list(filter->target, others, tasks);
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        g_hash_table_add(filter->ids, id_of(filter, task));
        if (open_target_awaits_exec(filter->target)) {
            g_hash_table_add(filter->uncounted, GINT_TO_POINTER(task.tid));
        }
    }
}

struct target_filter *target_filter_new(const struct open_target *target, const GArray *others)
{
    struct target_filter *filter = g_new(struct target_filter, 1);
    *filter = (struct target_filter){.target = target,
                                     .ids = g_hash_table_new(NULL, NULL),
                                     .uncounted = g_hash_table_new(NULL, NULL)};
    target_filter_list(filter, others);
    return filter;
}

void target_filter_free(struct target_filter *filter)
{
    g_hash_table_unref(filter->ids);
    g_hash_table_unref(filter->uncounted);
    g_free(filter);
}

static void take_fork(struct target_filter *filter, const struct perf_record *record)
{
    gpointer child = id_of(filter, record->task), parent = id_of(filter, record->parent);
    g_hash_table_remove(filter->uncounted, GINT_TO_POINTER(record->task.tid));
    if (child == parent) {
        return;
    }
    if (open_target_has_descendants(filter->target) && g_hash_table_contains(filter->ids, parent)) {
        g_hash_table_add(filter->ids, child);
    } else {
        g_hash_table_remove(filter->ids, child); /* its id may have been the target's */
    }
}

/* A descendant whose fork record was lost is found in /proc. */
static void make_up_for_losses(struct target_filter *filter)
{
    if (filter->may_lack_forks && number_now_ns() >= filter->next_listing) {
        target_filter_list(filter, NULL);
        filter->may_lack_forks = false;
        filter->next_listing = number_now_ns() + LISTING_PAUSE_NS;
    }
}

bool target_filter_take_record(struct target_filter *filter, const struct perf_record *record)
{
    const enum perf_record_kind kind = record->kind;
    filter->may_lack_forks |= kind == RECORD_OF_LOSS && open_target_has_descendants(filter->target);
    make_up_for_losses(filter);
    if (kind == RECORD_OF_LOSS || kind == RECORD_OF_THROTTLE || kind == RECORD_OF_UNTHROTTLE) {
        return true;
    }
    if (kind == RECORD_OF_FORK) {
        take_fork(filter, record);
    }
    if (!g_hash_table_contains(filter->ids, id_of(filter, record->task))) {
        return false;
    }
    gpointer tid = GINT_TO_POINTER(record->task.tid);
    if (kind == RECORD_OF_EXIT) {
        g_hash_table_add(filter->uncounted, tid);
    } else if (kind == RECORD_OF_EXEC) {
        g_hash_table_remove(filter->uncounted, tid);
    }
    return kind != RECORD_OF_SAMPLE || !g_hash_table_contains(filter->uncounted, tid);
}
