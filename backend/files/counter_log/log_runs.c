#include "backend/files/counter_log/log_runs.h"

#include "base/hash.h"

#include <stdlib.h>

enum {
    MAX_CELLS = 1 << 24 /* runs times counters */
};

/* The counters that some benchmark has begun with, in their order. */
struct beginning {
    const struct beginning *before; /* without the last counter */
    size_t counter;
    /* The first benchmark that went on from here, or NULL; and its next counter. */
    const struct log_benchmark *longer;
    size_t next_counter;
};

struct run_finder {
    const struct log_file *file;
    struct input *input;
    struct beginning empty;
    GHashTable *beginnings;
    size_t *tallies;  /* by counter, within one benchmark; zeroes between benchmarks */
    size_t *columns;  /* by counter: its place among those of that benchmark */
    GArray *counters; /* size_t: those of that benchmark */
};

static guint hash_beginning(gconstpointer key)
{
    const struct beginning *beginning = key;
    return hash_pair((uintptr_t)beginning->before, beginning->counter);
}

static gboolean same_beginning(gconstpointer first, gconstpointer second)
{
    const struct beginning *a = first, *b = second;
    return a->before == b->before && a->counter == b->counter;
}

static size_t counter_at(const struct run_finder *finder, size_t index)
{
    return g_array_index(finder->counters, size_t, index);
}

static const char *label_of(const struct run_finder *finder, size_t counter)
{
    return log_file_counter(finder->file, counter)->label;
}

static bool count_runs(struct run_finder *finder, struct log_benchmark *benchmark, GError **error)
{
    size_t *tallies = finder->tallies;
    g_array_set_size(finder->counters, 0);
    for (size_t i = 0; i < benchmark->counts->len; i++) {
        const size_t counter = log_benchmark_count(benchmark, i)->counter;
        if (tallies[counter]++ == 0) {
            g_array_append_val(finder->counters, counter);
        }
    }
    benchmark->width = finder->counters->len;
    if (benchmark->width == 0) {
        return input_fail(finder->input, error, "'%s' has no counts; the log is incomplete",
                          benchmark->name);
    }
    size_t fewest = counter_at(finder, 0), most = fewest;
    for (size_t i = 1; i < benchmark->width; i++) {
        const size_t counter = counter_at(finder, i);
        fewest = tallies[counter] < tallies[fewest] ? counter : fewest;
        most = tallies[counter] > tallies[most] ? counter : most;
    }
    benchmark->runs = tallies[most];
    return tallies[fewest] == tallies[most] ||
           input_fail(finder->input, error,
                      "unbalanced results for '%s': %zu of %s but %zu of %s; the log is incomplete",
                      benchmark->name, tallies[fewest], label_of(finder, fewest), tallies[most],
                      label_of(finder, most));
}

/* Benchmarks may have different counters. But one that has just the first few of an earlier one's
 * was cut off. */
static bool check_whole(struct run_finder *finder, const struct log_benchmark *benchmark,
                        GError **error)
{
    struct beginning *at = &finder->empty;
    for (size_t i = 0; i < benchmark->width; i++) {
        const struct beginning wanted = {.before = at, .counter = counter_at(finder, i)};
        if (!at->longer) {
            at->longer = benchmark;
            at->next_counter = wanted.counter;
        }
        at = g_hash_table_lookup(finder->beginnings, &wanted);
        if (!at) {
            at = g_memdup2(&wanted, sizeof wanted);
            g_hash_table_add(finder->beginnings, at);
        }
    }
    return !at->longer ||
           input_fail(finder->input, error,
                      "'%s' stops before %s, which '%s' has; the log is incomplete",
                      benchmark->name, label_of(finder, at->next_counter), at->longer->name);
}

static int compare_counters(gconstpointer first, gconstpointer second)
{
    const size_t a = *(const size_t *)first, b = *(const size_t *)second;
    return (a > b) - (a < b);
}

/* This takes the tallies back to zeroes. */
static void sort_by_run(struct run_finder *finder, struct log_benchmark *benchmark)
{
    g_array_sort(finder->counters, compare_counters);
    for (size_t i = 0; i < benchmark->width; i++) {
        finder->columns[counter_at(finder, i)] = i;
    }
    size_t count = 0;
    g_autofree struct log_count *logged = g_array_steal(benchmark->counts, &count);
    g_array_set_size(benchmark->counts, (guint)count);
    for (size_t i = count; i-- > 0;) {
        const size_t counter = logged[i].counter, run = --finder->tallies[counter];
        *log_benchmark_count(benchmark, run * benchmark->width + finder->columns[counter]) =
            logged[i];
    }
}

bool log_runs_check_size(const struct log_file *file, uint64_t runs, const struct input *input,
                         GError **error)
{
    return runs * file->counters->len <= MAX_CELLS ||
           input_fail(input, error, "the table is past the limit of %d cells", MAX_CELLS);
}

bool log_runs_find(const struct log_file *file, struct input *input, GError **error)
{
    g_autofree size_t *tallies = g_new0(size_t, file->counters->len + 1);
    g_autofree size_t *columns = g_new0(size_t, file->counters->len + 1);
    g_autoptr(GArray) counters = g_array_new(false, false, sizeof(size_t));
    g_autoptr(GHashTable) beginnings =
        g_hash_table_new_full(hash_beginning, same_beginning, g_free, NULL);
    struct run_finder finder = {file, input, {0}, beginnings, tallies, columns, counters};
    uint64_t runs = 0;
    for (size_t i = 0; i < file->benchmarks->len; i++) {
        struct log_benchmark *benchmark = file->benchmarks->pdata[i];
        input->line = benchmark->line;
        if (!count_runs(&finder, benchmark, error) || !check_whole(&finder, benchmark, error) ||
            !log_runs_check_size(file, runs += benchmark->runs, input, error)) {
            return false;
        }
        sort_by_run(&finder, benchmark);
    }
    return true;
}
