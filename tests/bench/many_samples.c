/* `many_samples STACKS` shows the screen on a made-up target. Once it is sampled, that has a
 * million samples among so many stacks, and takes 2,000 more in each interval. */
#include "base/number.h"
#include "eventdb/machine.h"
#include "tui/app/tui.h"

#include <err.h>

enum {
    FIRST_SAMPLES = 1000000,
    LATER_SAMPLES = 2000,
    FUNCTION_COUNT = 5000,
    LINES_PER_FUNCTION = 8,
    THREAD_COUNT = 4,
    LEAST_DEPTH = 10,
    MOST_DEPTH = 40,
    MOST_NEW_FRAMES = 4
};

struct made_up_source {
    struct source source;
    struct sampling sampling;
    struct frame frame;
    struct sample_batch batch;
    size_t next_count;
};

/* Low numbers are much more likely, as a few functions and stacks are hot. */
static guint draw_skewed(guint count)
{
    const double chance = g_random_double();
    return (guint)(chance * chance * chance * count);
}

static const struct location *draw_location(struct stacks *stacks)
{
    const guint function = draw_skewed(FUNCTION_COUNT);
    const guint line = function * LINES_PER_FUNCTION + draw_skewed(LINES_PER_FUNCTION) + 1;
    g_autofree char *symbol = g_strdup_printf("made_up::function_%u", function);
    return stacks_find_location(
        stacks, (struct location){.place = places_find(stacks->places, symbol, "/made/up"),
                                  .address = line,
                                  .file = "made_up.cc",
                                  .line = line});
}

/* Each stack leaves an earlier one a few frames before its end. */
static GPtrArray *make_stacks(struct stacks *stacks, uint64_t count)
{
    GPtrArray *all = g_ptr_array_new();
    while (all->len < count) {
        const struct stack *stack = all->len ? all->pdata[draw_skewed(all->len)] : NULL;
        int depth = 0;
        for (const struct stack *at = stack; at; at = at->caller) {
            depth++;
        }
        for (int i = g_random_int_range(0, MOST_NEW_FRAMES); stack && i > 0; i--, depth--) {
            stack = stack->caller;
        }
        const int wanted = depth + g_random_int_range(1, MOST_NEW_FRAMES + 1);
        for (; depth < CLAMP(wanted, LEAST_DEPTH, MOST_DEPTH); depth++) {
            stack = stacks_find(stacks, stack, draw_location(stacks));
        }
        g_ptr_array_add(all, (gpointer)stack);
    }
    return all;
}

static struct sample_batch make_batch(uint64_t stack_count)
{
    struct stacks *stacks = stacks_new();
    g_autoptr(GPtrArray) all = make_stacks(stacks, stack_count);
    struct sample *samples = g_new(struct sample, FIRST_SAMPLES);
    uint64_t *weights = g_new(uint64_t, FIRST_SAMPLES);
    for (guint i = 0; i < FIRST_SAMPLES; i++) {
        const guint index = i < all->len ? i : draw_skewed(all->len);
        const pid_t tid = (pid_t)(index % THREAD_COUNT) + 1;
        samples[i] = (struct sample){.stack = all->pdata[index],
                                     .thread = stacks_find_thread(stacks, 1, tid, "worker")};
        weights[i] = 1;
    }
    return (struct sample_batch){
        .samples = samples, .weights = weights, .event_count = 1, .stacks = stacks};
}

static bool read_frame(struct source *source, const struct frame **frame,
                       GError **error G_GNUC_UNUSED)
{
    struct made_up_source *made_up = (struct made_up_source *)source;
    made_up->frame.start = made_up->frame.end;
    made_up->frame.end += NS_PER_SECOND;
    made_up->frame.samples = source->sampling ? &made_up->batch : NULL;
    made_up->batch.count = made_up->next_count;
    made_up->next_count = MIN(made_up->next_count, LATER_SAMPLES);
    *frame = &made_up->frame;
    return true;
}

static bool sample(struct source *source, const struct sample_request *request,
                   GError **error G_GNUC_UNUSED)
{
    struct made_up_source *made_up = (struct made_up_source *)source;
    source->sampling = request ? &made_up->sampling : source->sampling;
    made_up->next_count = request ? FIRST_SAMPLES : 0;
    return true;
}

int main(int argc, char **argv)
{
    uint64_t stack_count = 0;
    if (argc != 2 || !number_parse_count(argv[1], &stack_count) || stack_count == 0) {
        errx(2, "usage: many_samples STACKS");
    }
    g_random_set_seed(1);
    struct schema *schema = schema_new("", "made up");
    schema_add_counter(schema, "event");
    g_ptr_array_add(schema->rows, row_new_count("event", 0));
    static const struct source_ops ops = {.read = read_frame, .sample = sample};
    struct made_up_source made_up = {
        .sampling = {.event = "event", .schema = schema, .period = 1},
        .frame = {.schema = schema,
                  .phase = "",
                  .scope_count = 1,
                  .scopes = &(struct scope){.kind = SCOPE_TOTAL, .id = SCOPE_NO_ID},
                  .readings = &(struct reading){1, 1, 1, .missing = STATUS_EXACT}},
        .batch = make_batch(stack_count)};
    source_init(&made_up.source, &ops, SOURCE_POLLED);
    source_set_schema(&made_up.source, schema);
    const struct tui_options options = {.start = TUI_COUNTERS,
                                        .machine = machine_new_host(catalog_new()),
                                        .source = &made_up.source,
                                        .items = (const char *const[]){NULL},
                                        .session = {.interval_ns = NS_PER_SECOND / 10}};
    struct tui_end end;
    GError *error = NULL;
    if (!tui_run(&options, &end, &error)) {
        errx(1, "%s", error->message);
    }
    return 0;
}
