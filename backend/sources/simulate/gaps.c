#include "backend/sources/simulate/gaps.h"

enum process_stage {
    STAGE_UNKNOWN,
    STAGE_FORKED, /* and has not dumped yet */
    STAGE_RUNNING,
    STAGE_BEFORE_EXEC,
};

struct simulate_gaps {
    GHashTable *stages;      /* enum process_stage, by PID */
    GHashTable *fork_blocks; /* a set of the basic blocks at which a dump came before a fork */
};

static enum process_stage stage_of(const struct simulate_gaps *gaps, uint64_t pid)
{
    return (enum process_stage)GPOINTER_TO_INT(
        g_hash_table_lookup(gaps->stages, GSIZE_TO_POINTER(pid)));
}

static void set_stage(struct simulate_gaps *gaps, uint64_t pid, enum process_stage stage)
{
    g_hash_table_insert(gaps->stages, GSIZE_TO_POINTER(pid), GINT_TO_POINTER(stage));
}

struct simulate_gaps *simulate_gaps_new(uint64_t pid)
{
    struct simulate_gaps *gaps = g_new(struct simulate_gaps, 1);
    *gaps = (struct simulate_gaps){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    set_stage(gaps, pid, STAGE_BEFORE_EXEC);
    return gaps;
}

void simulate_gaps_free(struct simulate_gaps *gaps)
{
    g_hash_table_unref(gaps->stages);
    g_hash_table_unref(gaps->fork_blocks);
    g_free(gaps);
}

bool simulate_gaps_start(struct simulate_gaps *gaps, uint64_t pid)
{
    const enum process_stage stage = stage_of(gaps, pid);
    set_stage(gaps, pid, stage == STAGE_UNKNOWN ? STAGE_FORKED : STAGE_RUNNING);
    return stage == STAGE_UNKNOWN || stage == STAGE_BEFORE_EXEC;
}

bool simulate_gaps_add(struct simulate_gaps *gaps, const struct callgrind_part *part)
{
    const bool is_own =
        stage_of(gaps, part->pid) != STAGE_FORKED ||
        g_hash_table_contains(gaps->fork_blocks, GSIZE_TO_POINTER(part->first_block));
    if (part->trigger == CALLGRIND_AT_EXIT) {
        g_hash_table_remove(gaps->stages, GSIZE_TO_POINTER(part->pid));
    } else {
        set_stage(gaps, part->pid,
                  part->trigger == CALLGRIND_BEFORE_EXEC ? STAGE_BEFORE_EXEC : STAGE_RUNNING);
    }
    if (part->trigger == CALLGRIND_BEFORE_FORK) {
        g_hash_table_add(gaps->fork_blocks, GSIZE_TO_POINTER(part->last_block));
    }
    return is_own;
}

GList *simulate_gaps_unfinished(const struct simulate_gaps *gaps)
{
    return g_hash_table_get_keys(gaps->stages);
}
