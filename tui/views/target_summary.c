#include "tui/views/target_summary.h"

#include "tui/widgets/labels.h"
#include "tui/widgets/time_bar.h"

#include <math.h>

enum {
    LEAST_HEIGHT = 3, /* the time, its legend and the memory */
    LABEL_WIDTH = 9,
    NAME_WIDTH = 21,
    CPUS_WIDTH = 11,
    HINT_WIDTH = 12
};

/* The threads of one name. */
struct named_threads {
    const char *name;
    unsigned count;
    struct time_parts split;
};

bool target_summary_init(struct target_summary *summary, struct app *app)
{
    struct watch *watch = app->watch;
    const bool is_total =
        watch_has_stretch(watch) || watch_has_ended(watch) || watch_is_stored(watch);
    const bool is_asked_for = time_reader_init(&summary->reader, watch_values(watch), is_total);
    if (app->focus || !(is_asked_for || app->has_summary) ||
        !time_reader_init(&summary->reader, watch_times(watch), is_total)) {
        return false;
    }
    summary->activity = activity_read(&summary->reader);
    summary->bound = bound_find(&summary->activity);
    return true;
}

void target_summary_clear(struct target_summary *summary)
{
    activity_clear(&summary->activity);
}

/* The row that Hot spots samples as the evidence, or NULL where that is in Threads. */
static const char *evidence_row(enum bound_kind kind)
{
    switch (kind) {
    case BOUND_ONE_THREAD:
    case BOUND_USER:
    case BOUND_KERNEL:
        return "cpu-clock";
    case BOUND_LOCK:
        return "wait_lock";
    case BOUND_DISK:
        return "wait_disk";
    case BOUND_PAGING:
        return "major-faults";
    default:
        return NULL;
    }
}

void target_summary_open_evidence(struct app *app, enum bound_kind kind)
{
    const char *row = evidence_row(kind);
    if (row && watch_is_live(app->watch)) {
        app_visit_hot_spots(app, row);
    } else {
        app_visit(app, row && watch_has_samples(app->watch) ? VIEW_HOT : VIEW_THREADS);
    }
}

void target_summary_draw_sentence(const struct target_summary *summary, struct area line,
                                  bool is_chosen)
{
    const bool is_known = summary->bound.kind != BOUND_UNKNOWN;
    const char *sentence = is_known                            ? summary->bound.sentence
                           : summary->activity.duration_ns > 0 ? "No one cause stands out."
                                                               : "Waiting for the first reading.";
    line.backdrop = is_chosen ? ROLE_SELECTED : ROLE_TEXT;
    draw_fill(line, ROLE_TEXT, ' ');
    line = area_inset(line, 1);
    draw_put(&line, is_known ? ROLE_ACCENT : ROLE_DIM, sentence);
    if (is_chosen && line.width >= HINT_WIDTH) {
        draw_aligned(line, ALIGN_RIGHT, ROLE_DIM, is_known ? "Enter: why" : "Enter: more");
    }
}

static int compare_running(const void *left, const void *right)
{
    const double a = time_parts_running(&((const struct named_threads *)left)->split);
    const double b = time_parts_running(&((const struct named_threads *)right)->split);
    return (a < b) - (a > b);
}

/* The busiest come first. */
static GArray *group_by_name(const struct activity *activity)
{
    GArray *groups = g_array_new(false, true, sizeof(struct named_threads));
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < activity->threads->len; i++) {
        const struct thread_activity *thread = activity_thread(activity, i);
        size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, thread->name));
        if (!place) {
            place = g_array_set_size(groups, groups->len + 1)->len;
            g_hash_table_insert(places, (void *)thread->name, GSIZE_TO_POINTER(place));
        }
        struct named_threads *group = &g_array_index(groups, struct named_threads, place - 1);
        group->name = thread->name;
        group->count++;
        time_parts_add(&group->split, &thread->split);
    }
    g_array_sort(groups, compare_running);
    return groups;
}

int target_summary_height(const struct target_summary *summary, int most_threads)
{
    g_autoptr(GArray) groups = group_by_name(&summary->activity);
    return LEAST_HEIGHT + MIN((int)groups->len, most_threads);
}

static struct area take_labelled_line(struct area *area, const char *label)
{
    struct area line = area_take_top(area, 1);
    draw_text(area_take_left(&line, LABEL_WIDTH), ROLE_HEADING, label);
    return line;
}

/* Threads that never woke are left out, or an idle pool would fill the bar. */
static void draw_time(const struct activity *activity, struct area *area)
{
    struct time_parts awake = {0};
    unsigned asleep = 0;
    for (size_t i = 0; i < activity->threads->len; i++) {
        const struct time_parts *split = &activity_thread(activity, i)->split;
        if (time_parts_runnable(split) + split->ns[TIME_DISK] > 0) {
            time_parts_add(&awake, split);
        } else {
            asleep++;
        }
    }
    const bool has_awake = time_parts_whole(&awake) > 0;
    const struct time_parts *split = has_awake ? &awake : &activity->split;
    struct area bar = take_labelled_line(area, "Time");
    if (has_awake && asleep > 0) {
        char note[NUMBER_SIZE];
        g_snprintf(note, sizeof note, "  without %u that never woke", asleep);
        draw_text(area_take_right(&bar, bar.width > 2 * draw_width(note) ? draw_width(note) : 0),
                  ROLE_DIM, note);
    }
    time_bar_draw(bar, split);
    time_bar_draw_legend(take_labelled_line(area, ""), time_bar_parts(split), split);
}

static void put_value(const struct target_summary *summary, struct area *line, const char *before,
                      const char *name)
{
    const struct schema *schema = history_schema(summary->reader.history);
    const size_t row = schema_find_row(schema, name);
    const struct value value = time_reader_value(&summary->reader, name);
    char text[NUMBER_SIZE];
    if (row != SCHEMA_NO_ROW) {
        draw_put(line, ROLE_DIM, before);
        draw_put(line, label_role(&value),
                 label_cell(text, schema_row(schema, row), &value, !summary->reader.is_total));
    }
}

static void draw_memory(const struct target_summary *summary, struct area line)
{
    put_value(summary, &line, summary->reader.is_total ? "mean " : "", "rss");
    /* The one adds up over processes, and the other does not. */
    const bool is_sum = time_reader_value(&summary->reader, "rss").number >
                        time_reader_value(&summary->reader, "peak_rss").number;
    put_value(summary, &line, is_sum ? ", peak of one " : ", peak ", "peak_rss");
    draw_put(&line, ROLE_HEADING, "    Disk ");
    put_value(summary, &line, " read ", "read_bytes");
    put_value(summary, &line, ", written ", "write_bytes");
}

static void draw_threads(const struct activity *activity, struct area area)
{
    g_autoptr(GArray) groups = group_by_name(activity);
    for (guint i = 0; i < groups->len && area.height > 0; i++) {
        const struct named_threads *group = &g_array_index(groups, struct named_threads, i);
        struct area line = take_labelled_line(&area, i == 0 ? "Busiest" : "");
        struct area name = area_take_left(&line, MIN(NAME_WIDTH, line.width / 2));
        draw_put(&name, ROLE_TEXT, group->name);
        if (group->count > 1) {
            draw_format(&name, ROLE_DIM, " ×%u", group->count);
        }
        char text[NUMBER_SIZE];
        const double cpus = time_parts_running(&group->split) / activity->duration_ns;
        number_print_ratio(text, cpus, "CPUs");
        draw_aligned(area_take_left(&line, CPUS_WIDTH), ALIGN_RIGHT,
                     cpus > 0 ? ROLE_VALUE : ROLE_DIM, text);
        area_take_left(&line, 2);
        time_bar_draw(line, &group->split);
    }
}

void target_summary_draw(const struct target_summary *summary, struct area area)
{
    area = area_inset(area, 1);
    draw_time(&summary->activity, &area);
    /* The legend stands between the two kinds of bar, so the memory comes last. */
    struct area last = area_take_bottom(&area, 1);
    draw_threads(&summary->activity, area);
    draw_memory(summary, take_labelled_line(&last, "Memory"));
}
