/* `time_cursor THREADS SAMPLES SECONDS` gives a history made-up frames of a second, with eight
 * counts of each thread and that many samples. It prints the CPU seconds of a frame, and of the
 * slowest stretch's counts and of its ranking; then its peak memory in bytes. */
#include "backend/model/history.h"
#include "backend/model/ranking.h"
#include "backend/target/tasks.h"
#include "base/number.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    EVENTS = 8,
    FUNCTIONS = 2000,
    STACKS = 20000,
    STRETCHES = 16
};

static struct stacks *make_stacks(void)
{
    struct stacks *stacks = stacks_new();
    while (stacks->all->len < STACKS) {
        g_autofree char *name = g_strdup_printf("function%u", g_random_int() % FUNCTIONS);
        const struct stack *caller =
            stacks->all->len > 0 ? stacks->all->pdata[g_random_int() % stacks->all->len] : NULL;
        stacks_find_call(stacks, caller, places_find(stacks->places, name, "made up"));
    }
    return stacks;
}

/* Returns the CPU time that the history took. */
static uint64_t fill(struct history *history, size_t threads, size_t sample_count, uint64_t seconds)
{
    g_autofree struct scope *scopes = g_new0(struct scope, 1 + threads);
    g_autofree struct reading *readings = g_new0(struct reading, (1 + threads) * EVENTS);
    g_autofree struct sample *samples = g_new0(struct sample, sample_count);
    g_autofree uint64_t *weights = g_new0(uint64_t, sample_count);
    const struct sample_batch batch = {.samples = samples,
                                       .count = sample_count,
                                       .weights = weights,
                                       .event_count = 1,
                                       .stacks = make_stacks()};
    for (size_t i = 1; i <= threads; i++) {
        scopes[i] = (struct scope){.kind = SCOPE_THREAD, .id = (int)i, .key = i};
    }
    uint64_t spent = 0;
    for (uint64_t start = 0; start < seconds * NS_PER_SECOND; start += NS_PER_SECOND) {
        for (size_t i = 0; i < (1 + threads) * EVENTS; i++) {
            const uint64_t ran = g_random_int() % NS_PER_MS + 1;
            readings[i] = (struct reading){ran >> (i % EVENTS), ran, ran, .missing = STATUS_EXACT};
        }
        for (size_t i = 0; i < sample_count; i++) {
            samples[i] =
                (struct sample){start + i, batch.stacks->all->pdata[g_random_int() % STACKS], NULL};
            weights[i] = NS_PER_MS;
        }
        const uint64_t before = number_own_cpu_ns();
        history_add(history, &(struct frame){.schema = history_schema(history),
                                             .start = start,
                                             .end = start + NS_PER_SECOND,
                                             .phase = "",
                                             .scope_count = 1 + threads,
                                             .scopes = scopes,
                                             .readings = readings,
                                             .samples = &batch});
        spent += number_own_cpu_ns() - before;
    }
    stacks_unref(batch.stacks);
    return spent;
}

int main(int argc, char **argv)
{
    uint64_t threads = 0, samples = 0, seconds = 0;
    if (argc != 4 || !number_parse_count(argv[1], &threads) ||
        !number_parse_count(argv[2], &samples) || !number_parse_count(argv[3], &seconds) ||
        !seconds) {
        errx(2, "usage: time_cursor THREADS SAMPLES SECONDS");
    }
    struct schema *schema = schema_new("", "made up");
    for (size_t event = 0; event < EVENTS; event++) {
        schema_add_counter(schema, "event");
        g_ptr_array_add(schema->rows, row_new_count("event", event));
    }
    struct history *history = history_new(schema);
    history_keep_details(history, HISTORY_DETAIL_BUDGET);
    g_random_set_seed(1);
    const uint64_t frame_ns = fill(history, threads, samples, seconds) / seconds;
    uint64_t counts_ns = 0, ranking_ns = 0;
    for (size_t i = 1; i <= STRETCHES; i++) {
        const struct slot slot = {0, MAX(history_bucket_count(history) * i / STRETCHES, 1)};
        const uint64_t start = number_own_cpu_ns();
        history_free(history_slice(history, history_slot_stretch(history, slot)));
        const uint64_t between = number_own_cpu_ns();
        struct profile *profile = profile_history_sum(history_samples(history), slot);
        ranking_free(ranking_new(profile, &(struct profile_query){0}, true));
        profile_free(profile);
        counts_ns = MAX(counts_ns, between - start);
        ranking_ns = MAX(ranking_ns, number_own_cpu_ns() - between);
    }
    /* getrusage would give the parent's peak, where that is higher. */
    struct task_memory memory = {0};
    task_read_memory((struct task){getpid(), getpid()}, &memory);
    printf("%f %f %f %" PRIu64 "\n", (double)frame_ns / NS_PER_SECOND,
           (double)counts_ns / NS_PER_SECOND, (double)ranking_ns / NS_PER_SECOND, memory.peak);
    history_free(history);
    schema_unref(schema);
    return 0;
}
