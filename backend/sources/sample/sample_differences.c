#include "backend/sources/sample/sample_differences.h"

#include "backend/sources/sample/sample_metrics.h"

/* A gap counts if it takes more than one part in this many of the time that was counted. */
enum {
    GAP_PARTS = 4
};

struct sampled_cpu {
    const struct group *group;
    uint64_t breaks; /* how often its samples were lost or throttled */
};

struct last_sample {
    const struct sampled_cpu *cpu;
    uint64_t breaks;
    const struct place *function;
    uint64_t enabled, running, values[];
};

struct sample_differences {
    GArray *cpus;        /* struct sampled_cpu, by number */
    GHashTable *threads; /* by tid: a GPtrArray with a struct last_sample for each CPU it was on */
};

struct sample_differences *sample_differences_new(const GPtrArray *groups)
{
    struct sample_differences *differences = g_new(struct sample_differences, 1);
    *differences = (struct sample_differences){
        g_array_new(false, true, sizeof(struct sampled_cpu)),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        g_array_set_size(differences->cpus,
                         MAX(differences->cpus->len, (guint)group->ring_cpu + 1));
        g_array_index(differences->cpus, struct sampled_cpu, group->ring_cpu).group = group;
    }
    return differences;
}

void sample_differences_free(struct sample_differences *differences)
{
    g_array_unref(differences->cpus);
    g_hash_table_unref(differences->threads);
    g_free(differences);
}

static struct sampled_cpu *cpu_at(const struct sample_differences *differences, int cpu)
{
    g_assert((guint)cpu < differences->cpus->len);
    return &g_array_index(differences->cpus, struct sampled_cpu, cpu);
}

void sample_differences_take_record(struct sample_differences *differences,
                                    const struct perf_record *record, int cpu)
{
    const enum perf_record_kind kind = record->kind;
    /* The kernel tells of throttling before the last sample that it takes, so the gap is before the
     * sample that follows its end. */
    if (kind == RECORD_OF_LOSS || kind == RECORD_OF_UNTHROTTLE) {
        cpu_at(differences, cpu)->breaks++;
    } else if (kind == RECORD_OF_FORK || kind == RECORD_OF_EXIT || kind == RECORD_OF_EXEC) {
        g_hash_table_remove(differences->threads, GINT_TO_POINTER(record->task.tid));
    }
}

/* Its `function` is NULL if it is new. */
static struct last_sample *find_last(struct sample_differences *differences, pid_t tid,
                                     const struct sampled_cpu *cpu)
{
    GPtrArray *by_cpu = g_hash_table_lookup(differences->threads, GINT_TO_POINTER(tid));
    if (!by_cpu) {
        by_cpu = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(differences->threads, GINT_TO_POINTER(tid), by_cpu);
    }
    for (guint i = 0; i < by_cpu->len; i++) {
        if (((const struct last_sample *)by_cpu->pdata[i])->cpu == cpu) {
            return by_cpu->pdata[i];
        }
    }
    struct last_sample *last =
        g_malloc0(sizeof *last + cpu->group->members->len * sizeof(uint64_t));
    last->cpu = cpu;
    g_ptr_array_add(by_cpu, last);
    return last;
}

static uint64_t value_of(const struct group *group, const struct group_counts *counts,
                         size_t member)
{
    return counts->values[group->ring->format.read_format & PERF_FORMAT_LOST ? 2 * member : member];
}

/* A thread's group is enabled without running while it is multiplexed out, and while the thread is
 * on another CPU. A whole CPU's runs on through other threads. */
static bool has_gap(const struct last_sample *last, const struct group_counts *counts)
{
    const struct group *group = last->cpu->group;
    const uint64_t running = counts->running - last->running;
    bool gap = !last->function || last->breaks != last->cpu->breaks ||
               counts->enabled - last->enabled > running + running / GAP_PARTS;
    for (size_t i = 0; !gap && i < group->members->len; i++) {
        const uint64_t value = value_of(group, counts, i);
        gap = value < last->values[i] ||
              (member_of(group, i)->counter == COUNTER_OF_SWITCHES && value > last->values[i]);
    }
    return gap;
}

static const struct place *function_of(const struct stack *stack)
{
    while (stack->location->is_inlined && stack->caller) {
        stack = stack->caller;
    }
    return stack->location->place->canonical;
}

void sample_differences_weigh(struct sample_differences *differences,
                              const struct perf_record *record, int cpu, const struct stack *stack,
                              uint64_t *weights)
{
    const struct sampled_cpu *sampled = cpu_at(differences, cpu);
    const struct group *group = sampled->group;
    const struct group_counts *counts = (const struct group_counts *)record->sample.counts;
    /* A thread that starts or ends has only some of the members for a moment. */
    if (counts->count != group->members->len) {
        g_hash_table_remove(differences->threads, GINT_TO_POINTER(record->task.tid));
        return;
    }
    struct last_sample *last = find_last(differences, record->task.tid, sampled);
    const bool is_known = !has_gap(last, counts);
    const struct place *function = function_of(stack);
    weights[COUNTER_OF_READS] = is_known;
    weights[COUNTER_OF_SAME_FUNCTION] = is_known && function == last->function;
    for (size_t i = 0; i < group->members->len; i++) {
        const size_t counter = member_of(group, i)->counter;
        const uint64_t value = value_of(group, counts, i);
        if (is_known && counter < COUNTER_OF_SWITCHES) {
            weights[counter] = value - last->values[i];
        }
        last->values[i] = value;
    }
    last->breaks = sampled->breaks;
    last->function = function;
    last->enabled = counts->enabled;
    last->running = counts->running;
}
