#include "backend/sources/sample/sample_gaps.h"

#include "base/number.h"

struct cpu_gap {
    struct sample last; /* its stack is NULL before the first */
    bool last_is_second;
    uint64_t given; /* for a loss that the kernel has yet to tell of */
    uint64_t owed;  /* to `last` */
};

struct sample_gaps {
    uint64_t period, filled;
    struct sample last; /* of any CPU */
    bool second_alone;  /* since `switch_time`; until then it was the opposite */
    uint64_t switch_time;
    gap_taker *take;
    void *context;
    GArray *cpus; /* struct cpu_gap, by the CPU's number */
};

struct sample_gaps *sample_gaps_new(uint64_t second_period, gap_taker *take, void *context)
{
    struct sample_gaps *gaps = g_new(struct sample_gaps, 1);
    *gaps = (struct sample_gaps){.period = second_period,
                                 .take = take,
                                 .context = context,
                                 .cpus = g_array_new(false, true, sizeof(struct cpu_gap))};
    return gaps;
}

void sample_gaps_free(struct sample_gaps *gaps)
{
    g_array_unref(gaps->cpus);
    g_free(gaps);
}

static struct cpu_gap *gap_of(const struct sample_gaps *gaps, int cpu)
{
    g_array_set_size(gaps->cpus, MAX(gaps->cpus->len, (guint)cpu + 1));
    return &g_array_index(gaps->cpus, struct cpu_gap, cpu);
}

static void fill(struct sample_gaps *gaps, struct sample sample, uint64_t weight)
{
    gaps->filled += weight;
    gaps->take(sample, weight, gaps->context);
}

void sample_gaps_take_sample(struct sample_gaps *gaps, int cpu, bool is_second,
                             struct sample sample)
{
    struct cpu_gap *gap = gap_of(gaps, cpu);
    if (gap->owed > 0) {
        gap->last.time = sample.time; /* which keeps the order */
        fill(gaps, gap->last, gap->owed);
        gap->owed = 0;
    }
    const bool second_alone = gaps->second_alone == (sample.time >= gaps->switch_time);
    /* Each of the second's has a twin among the first's, so two in a row show a gap. */
    if (second_alone) {
        if (is_second) {
            gaps->take(sample, gaps->period, gaps->context);
        }
    } else if (!is_second) {
        gaps->take(sample, 1, gaps->context);
    } else if (gap->last_is_second) {
        gap->given += gaps->period;
        fill(gaps, sample, gaps->period);
    }
    gap->last = gaps->last = sample;
    gap->last_is_second = is_second && !second_alone;
}

void sample_gaps_switch(struct sample_gaps *gaps, bool second_alone, uint64_t time)
{
    g_assert(second_alone != gaps->second_alone);
    gaps->second_alone = second_alone;
    gaps->switch_time = time;
}

void sample_gaps_copy_stacks(struct sample_gaps *gaps, struct stacks *stacks)
{
    for (guint i = 0; i <= gaps->cpus->len; i++) {
        struct sample *sample =
            i < gaps->cpus->len ? &g_array_index(gaps->cpus, struct cpu_gap, i).last : &gaps->last;
        if (sample->stack) {
            sample->stack = stacks_copy(stacks, sample->stack);
            sample->thread = stacks_copy_thread(stacks, sample->thread);
        }
    }
}

/* Less than a period is left at each end of a gap, unless the second event lost some too. */
static uint64_t part_at_ends(const struct sample_gaps *gaps, const struct sample *last,
                             uint64_t rest)
{
    return last->stack ? MIN(rest, 2 * gaps->period) : 0;
}

uint64_t sample_gaps_take_loss(struct sample_gaps *gaps, int cpu, uint64_t lost)
{
    struct cpu_gap *gap = gap_of(gaps, cpu);
    const uint64_t rest = number_excess(lost, gap->given);
    gap->given = number_excess(gap->given, lost);
    return rest;
}

uint64_t sample_gaps_fill_ends(struct sample_gaps *gaps, int cpu, uint64_t rest)
{
    struct cpu_gap *gap = gap_of(gaps, cpu);
    const uint64_t owed = part_at_ends(gaps, &gap->last, rest);
    gap->owed += owed;
    return rest - owed;
}

uint64_t sample_gaps_finish(struct sample_gaps *gaps, uint64_t lost)
{
    const uint64_t owed = part_at_ends(gaps, &gaps->last, lost);
    if (owed > 0) {
        fill(gaps, gaps->last, owed);
    }
    return lost - owed;
}

uint64_t sample_gaps_filled(const struct sample_gaps *gaps)
{
    return gaps->filled;
}
