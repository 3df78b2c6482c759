#include "backend/files/perf/perf_counts.h"

#include "backend/files/perf/perf_hybrid.h"
#include "backend/files/scan.h"
#include "base/number.h"
#include "base/text.h"
#include "eventdb/selection/item.h"

#include <math.h>
#include <string.h>

enum {
    MILLION = 1000000,
    MAX_CELLS = 1 << 24,       /* of one interval: scopes times events */
    MAX_IDLE_PLACES = 1 << 16, /* threads that are remembered while no line names them */
};

/* A metric is no count. It is kept as the sum of its values, and the next counter has their number.
 */
enum event_role {
    ROLE_OF_COUNT,
    ROLE_OF_METRIC,
    ROLE_OF_METRIC_PART
};

struct event_name {
    char *name, *unit;
    enum event_role role;
    GArray *parts;   /* for a sum over the types of core: their events' indexes; else NULL */
    uint64_t factor; /* see unit_factor */
    size_t index;
    bool is_missing;          /* every line so far said "<not supported>" */
    bool is_clock;            /* such as duration_time, which has a value even if nothing ran */
    struct event_name *again; /* the same name, when one interval has it twice */
    struct event_name *next;  /* the event that followed it last time, to save a lookup */
};

struct given_reading {
    struct reading reading;
    bool is_given;
};

struct perf_scope {
    struct scope scope;
    char *id;
    GArray *slots; /* by event */
    bool is_active;
};

struct perf_counts {
    struct reader *reader;
    const struct core *core;
    GPtrArray *events;
    GHashTable *first_events; /* by name */
    GHashTable *places;       /* by id */
    uint64_t place_count;
    GPtrArray *active; /* the places of this interval */
    struct perf_scope *last_place;
    struct event_name *last_event;
    uint64_t duration;

    bool is_on_cpus, has_errors;

    GArray *errors; /* double, by event: see struct file_facts */
};

static struct event_name *event_at(const struct perf_counts *counts, size_t index)
{
    return g_ptr_array_index(counts->events, index);
}

static void free_event(void *element)
{
    struct event_name *event = element;
    g_free(event->name);
    g_free(event->unit);
    g_clear_pointer(&event->parts, g_array_unref);
    g_free(event);
}

static void free_place(void *element)
{
    struct perf_scope *place = element;
    g_array_unref(place->slots);
    g_free(place->id);
    g_free(place);
}

struct perf_counts *perf_counts_new(struct reader *reader, const struct core *core)
{
    struct perf_counts *counts = g_new(struct perf_counts, 1);
    *counts = (struct perf_counts){
        .reader = reader,
        .core = core,
        .events = g_ptr_array_new_with_free_func(free_event),
        .first_events = g_hash_table_new(g_str_hash, g_str_equal),
        .places = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_place),
        .active = g_ptr_array_new(),
        .errors = g_array_new(false, true, sizeof(double))};
    return counts;
}

void perf_counts_free(struct perf_counts *counts)
{
    counts->reader->setup->facts.errors = NULL;
    g_ptr_array_unref(counts->events);
    g_hash_table_unref(counts->first_events);
    g_hash_table_unref(counts->places);
    g_ptr_array_unref(counts->active);
    g_array_unref(counts->errors);
    g_free(counts);
}

static struct scope scope_of_line(const struct perf_line *line, uint64_t key)
{
    if (line->place == PERF_WHOLE) {
        return (struct scope){.kind = SCOPE_TOTAL};
    }
    struct scope scope = {.kind = line->place == PERF_THREAD   ? SCOPE_THREAD
                                  : line->place == PERF_CGROUP ? SCOPE_PROCESS
                                                               : SCOPE_CPU,
                          .key = key};
    const char *dash = line->place == PERF_THREAD ? strrchr(line->id, '-') : NULL;
    uint64_t id = 0;
    id = line->place != PERF_CGROUP && scan_decimal(dash ? dash + 1 : line->id, &id) ? id : key - 1;
    scope.id = (int)MIN(id, INT32_MAX);
    if (line->place != PERF_CPU) {
        const size_t length = dash ? (size_t)(dash - line->id) : strlen(line->id);
        memcpy(scope.name, line->id, MIN(length, sizeof scope.name - 1));
    }
    return scope;
}

static struct perf_scope *find_place(struct perf_counts *counts, const struct perf_line *line)
{
    struct perf_scope *place = counts->last_place;
    if (!place || strcmp(place->id, line->id) != 0) {
        place = g_hash_table_lookup(counts->places, line->id);
    }
    if (!place) {
        place = g_new(struct perf_scope, 1);
        *place =
            (struct perf_scope){.scope = scope_of_line(line, ++counts->place_count),
                                .id = g_strdup(line->id),
                                .slots = g_array_new(false, true, sizeof(struct given_reading))};
        g_hash_table_insert(counts->places, place->id, place);
    }
    if (!place->is_active) {
        place->is_active = true;
        g_ptr_array_add(counts->active, place);
    }
    return counts->last_place = place;
}

static struct given_reading *slot_of(struct perf_scope *place, size_t event)
{
    if (event >= place->slots->len) {
        g_array_set_size(place->slots, (guint)event + 1);
    }
    return &g_array_index(place->slots, struct given_reading, event);
}

/* The nanoseconds in a unit of time; 0 for any other unit. */
static uint64_t unit_nanoseconds(const char *unit)
{
    static const char *const names[] = {"ns nsec", "us usec", "ms msec", "s sec"};
    uint64_t nanoseconds = 1;
    for (size_t i = 0; *unit && i < G_N_ELEMENTS(names); i++, nanoseconds *= 1000) {
        if (text_list_has(names[i], unit)) {
            return nanoseconds;
        }
    }
    return 0;
}

/* What a value is multiplied by to make a reading. A time is kept in ns, and a value with another
 * unit in millionths, since it has decimals. */
static uint64_t unit_factor(const char *unit)
{
    const uint64_t nanoseconds = unit_nanoseconds(unit);
    return nanoseconds ? nanoseconds : *unit ? MILLION : 1;
}

static struct event_name *add_event(struct perf_counts *counts, const struct perf_line *line)
{
    static const char *const clocks[] = {"duration_time", "user_time", "system_time"};
    struct event_name *event = g_new(struct event_name, 1);
    *event = (struct event_name){.name = g_strdup(line->event),
                                 .unit = g_strdup(line->unit),
                                 .factor = unit_factor(line->unit),
                                 .index = counts->events->len,
                                 .is_missing = true};
    for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++) {
        event->is_clock |= g_str_has_prefix(line->event, clocks[i]);
    }
    g_ptr_array_add(counts->events, event);
    g_array_set_size(counts->errors, counts->events->len);
    return event;
}

static struct event_name *find_event(struct perf_counts *counts, struct perf_scope *place,
                                     const struct perf_line *line)
{
    struct event_name *last = counts->last_event;
    struct event_name *event = last ? last->next : NULL;
    if (!event || strcmp(event->name, line->event) != 0) {
        event = g_hash_table_lookup(counts->first_events, line->event);
    }
    if (!event) {
        event = add_event(counts, line);
        g_hash_table_insert(counts->first_events, event->name, event);
    }
    if (last) {
        last->next = event;
    }
    while (slot_of(place, event->index)->is_given) {
        event = event->again = event->again ? event->again : add_event(counts, line);
    }
    return counts->last_event = event;
}

static bool reading_of_line(const struct perf_line *line, const struct event_name *event,
                            struct reading *reading)
{
    const uint64_t factor = event->factor;
    const uint64_t step = NS_PER_SECOND / factor;
    *reading = (struct reading){.enabled = line->running, .running = line->running};
    if (line->missing == STATUS_UNSUPPORTED) {
        reading->missing = STATUS_UNSUPPORTED;
    } else if (line->missing == STATUS_STARVED) {
        /* "<not counted>" at 100 % means that it was never enabled; see fill_gaps. */
        *reading = (struct reading){.enabled = line->percent.whole < 100};
    } else if (line->percent.whole < 100) {
        const double share = MAX(decimal_real(line->percent), 0.005) / 100;
        reading->running = CLAMP(line->running, 1, INT64_MAX);
        const double enabled = MIN(round((double)reading->running / share), 0x1p63);
        reading->enabled = MAX((uint64_t)enabled, reading->running + 1);
    } else if (line->running == 0) {
        reading->enabled = reading->running = 1; /* it has a value at 100 %, so it did run */
    }
    return !__builtin_mul_overflow(line->value.whole, factor, &reading->value) &&
           !__builtin_add_overflow(reading->value, (line->value.billionths + step / 2) / step,
                                   &reading->value);
}

/* Formulas take the clocks for ns, and all values of an event are added up. */
static bool check_unit(const struct input *input, const struct perf_line *line,
                       const struct event_name *event, GError **error)
{
    if (strcmp(line->unit, event->unit) != 0 && line->missing == STATUS_EXACT &&
        !text_equal_caseless(line->unit, event->unit)) {
        return input_fail(input, error, "%.60s is in '%.20s' here, but was in '%.20s'", event->name,
                          line->unit, event->unit);
    }
    if (!event->is_missing || !*event->unit || unit_nanoseconds(event->unit)) {
        return true;
    }
    return !(event->is_clock || perf_is_clock(event->name)) ||
           input_fail(input, error, "'%.20s' is no unit of time for %.60s; write ns, us, msec or s",
                      event->unit, event->name);
}

void perf_counts_set_on_cpus(struct perf_counts *counts, bool is_on_cpus)
{
    counts->is_on_cpus = is_on_cpus;
}

static bool check_size(const struct perf_counts *counts, GError **error)
{
    return (counts->events->len <= READER_MAX_COUNTERS &&
            (uint64_t)counts->events->len * counts->active->len <= MAX_CELLS) ||
           input_fail(counts->reader->setup->input, error,
                      "more than the limit of %d events, or of %d counts at once",
                      READER_MAX_COUNTERS, MAX_CELLS);
}

static bool add_count(struct perf_counts *counts, struct perf_scope *place,
                      const struct perf_line *line, GError **error)
{
    const struct input *input = counts->reader->setup->input;
    struct event_name *event = find_event(counts, place, line);
    if (!check_size(counts, error)) {
        return false;
    }
    if (!check_unit(input, line, event, error)) {
        return false;
    }
    struct given_reading *slot = slot_of(place, event->index);
    slot->is_given = true;
    if (!reading_of_line(line, event, &slot->reading)) {
        return input_fail(input, error, "the value is too large");
    }
    event->is_missing &= line->missing == STATUS_UNSUPPORTED;
    if (event->is_clock && g_str_has_prefix(event->name, "duration_time")) {
        counts->duration = MAX(counts->duration, slot->reading.value);
    }
    counts->is_on_cpus |= event->index == 0 && g_str_has_prefix(event->name, "cpu-clock");
    if (line->has_variance && line->place == PERF_WHOLE) {
        g_array_index(counts->errors, double, event->index) = decimal_real(line->variance) / 100;
    }
    counts->has_errors |= line->has_variance && line->place == PERF_WHOLE;
    return true;
}

/* The mean over several intervals or places is not the metric of their counts, so it is an
 * estimate.
 */
static bool add_metric(struct perf_counts *counts, struct perf_scope *place,
                       const struct perf_metric *metric, bool is_part, GError **error)
{
    const struct perf_line line = {.event = metric->name, .unit = metric->unit};
    const guint before = counts->events->len;
    struct event_name *event = find_event(counts, place, &line);
    if (counts->events->len > before) {
        event->role = ROLE_OF_METRIC;
        add_event(counts, &line)->role = ROLE_OF_METRIC_PART;
        add_event(counts, &line)->role = ROLE_OF_METRIC_PART;
    }
    if (event->role == ROLE_OF_METRIC) {
        const double millionths = MIN(decimal_real(metric->value) * MILLION, 0x1p53);
        const struct given_reading none = {{0, MILLION + is_part, .running = MILLION}, true};
        *slot_of(place, event->index) = none;
        *slot_of(place, event->index + 2) = none;
        slot_of(place, event->index + (metric->is_negative ? 2 : 0))->reading.value =
            (uint64_t)llround(millionths);
        *slot_of(place, event->index + 1) = (struct given_reading){{1, 1, .running = 1}, true};
    }
    return check_size(counts, error);
}

/* A time at the end of the text is of the whole run, so among places only the elapsed one is used.
 */
static bool add_footer(struct perf_counts *counts, const struct perf_line *line, GError **error)
{
    struct perf_scope *place = counts->last_place;
    const struct event_name *event = g_hash_table_lookup(counts->first_events, line->event);
    if (place && place->is_active && place->scope.kind == SCOPE_TOTAL) {
        return (event && slot_of(place, event->index)->is_given) ||
               add_count(counts, place, line, error);
    }
    if (g_str_equal(line->event, "duration_time")) {
        counts->duration =
            (uint64_t)llround(MIN(decimal_real(line->value) * NS_PER_SECOND, 0x1p62));
    }
    return true;
}

bool perf_counts_add(struct perf_counts *counts, const struct perf_line *line, GError **error)
{
    if (line->is_footer) {
        return add_footer(counts, line, error);
    }
    const bool continues =
        !line->event && !*line->id && counts->last_place && counts->last_place->is_active;
    struct perf_scope *place = continues ? counts->last_place : find_place(counts, line);
    if (counts->active->len > 1 &&
        (place->scope.kind == SCOPE_TOTAL ||
         ((struct perf_scope *)counts->active->pdata[0])->scope.kind == SCOPE_TOTAL)) {
        return input_fail(counts->reader->setup->input, error,
                          "this line has other columns than the first");
    }
    bool done = !line->event || add_count(counts, place, line, error);
    for (guint i = 0; done && i < line->metrics->len; i++) {
        done = add_metric(counts, place, &g_array_index(line->metrics, struct perf_metric, i),
                          line->has_time || place->scope.kind != SCOPE_TOTAL, error);
    }
    return done;
}

uint64_t perf_counts_duration(const struct perf_counts *counts)
{
    return counts->duration;
}

static void add_metric_counters(struct schema *schema, const char *name,
                                const struct event_name *event)
{
    /* A reading has no sign, so the values below 0 have a sum of their own. */
    static const char *const parts[] = {"#sum", "#lines", "#negative"};
    struct row *row = row_new(name);
    row_set(&row->unit, event->unit);
    row_set(&row->description, "A metric as perf worked it out.");
    row->formula = formula_parse_flat("(e0 - e2) / e1 / 1000000", G_N_ELEMENTS(parts), NULL);
    row->operand_count = G_N_ELEMENTS(parts);
    row->operands = g_new(size_t, row->operand_count);
    g_ptr_array_add(schema->rows, row);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *part = g_strconcat(name, parts[i], NULL);
        row->operands[i] = event->index + i;
        schema_add_counter(schema, part)->is_scaled = true;
    }
}

static void add_counter(const struct perf_counts *counts, struct schema *schema,
                        const struct event_name *event)
{
    if (event->role == ROLE_OF_METRIC_PART) {
        return;
    }
    struct modifiers modifiers = {0};
    g_autofree char *bare = item_strip_modifiers(event->name, &modifiers);
    g_autofree char *name = g_hash_table_lookup(counts->first_events, event->name) == event
                                ? g_strdup(event->name)
                                : g_strdup_printf("%s#%zu", event->name, event->index + 1);
    if (event->role == ROLE_OF_METRIC) {
        add_metric_counters(schema, name, event);
        return;
    }
    struct row *row = reader_add_count(schema, name, core_find_event(counts->core, bare));
    const bool is_time = unit_nanoseconds(event->unit) > 0;
    row_set(&row->unit, is_time ? "ns" : event->unit);
    if (*event->unit && !is_time) {
        formula_free(row->formula);
        row->formula = formula_parse_flat("e0 / 1000000", 1, NULL);
    }
    schema_counter(schema, event->index)->is_scaled = true;
    schema_counter(schema, event->index)->domains = modifiers.domains;
    if (event->is_missing) {
        schema_set_missing(schema, event->index, STATUS_UNSUPPORTED,
                           "perf could not count it, or it is a fraction and so no count");
    }
    /* hwtop's own -x prints ratios as if they were events. */
    const struct metric *metric = core_find_metric(counts->core, bare);
    if (metric && !metric->is_preset && !core_find_event(counts->core, bare)) {
        schema_set_missing(schema, event->index, STATUS_UNSUPPORTED,
                           "a ratio cannot be added up from this layout; keep a recording or TSV");
    }
}

static void make_schema(const struct perf_counts *counts, enum axis axis)
{
    struct reader *reader = counts->reader;
    struct schema *schema = reader_new_schema(reader->setup, counts->core, NULL, axis);
    for (size_t i = 0; i < counts->events->len; i++) {
        add_counter(counts, schema, g_ptr_array_index(counts->events, i));
    }
    /* The counts come first. */
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    for (guint i = 0; i < schema->rows->len;) {
        if (schema_row(schema, i)->is_count) {
            i++;
        } else {
            g_ptr_array_add(metrics, g_ptr_array_steal_index(schema->rows, i));
        }
    }
    g_ptr_array_extend(schema->rows, metrics, NULL, NULL);
    reader_add_ratios(schema, reader->setup->catalog);
    reader_set_schema(reader, schema);
}

/* perf says "<not counted>" both of a target that slept and of an event that multiplexing left
 * out. The target slept if none of its events was ever enabled. */
static void fill_gaps(const struct perf_counts *counts, struct perf_scope *place)
{
    uint64_t ran = 0;
    for (size_t i = 0; i < counts->events->len; i++) {
        const struct event_name *event = g_ptr_array_index(counts->events, i);
        const struct given_reading *slot = slot_of(place, i);
        ran = MAX(ran, event->is_clock || event->role != ROLE_OF_COUNT ? 0 : slot->reading.enabled);
    }
    for (size_t i = 0; i < counts->events->len; i++) {
        struct given_reading *slot = slot_of(place, i);
        if (slot->is_given && slot->reading.running == 0) {
            slot->reading.enabled = ran;
        }
        /* perf leaves out a thread's zeroes, and the CPUs that a package's event is not on. */
        if (!slot->is_given && place->scope.kind != SCOPE_THREAD &&
            event_at(counts, i)->role == ROLE_OF_COUNT) {
            slot->reading.missing = STATUS_UNSUPPORTED;
        }
    }
}

/* Adds an event for each that the first frame has on several types of core, and not as a whole. */
static void add_hybrid_sums(struct perf_counts *counts)
{
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    for (size_t i = 0, count = counts->events->len; i < count; i++) {
        const struct event_name *event = event_at(counts, i);
        char *name = event->role == ROLE_OF_COUNT &&
                             g_hash_table_lookup(counts->first_events, event->name) == event
                         ? perf_hybrid_base_name(event->name)
                         : NULL;
        GArray *parts = name ? g_hash_table_lookup(by_name, name) : NULL;
        if (name && !parts) {
            g_hash_table_insert(by_name, name,
                                g_array_append_val(g_array_new(false, false, sizeof i), i));
            continue;
        }
        if (parts && g_array_append_val(parts, i)->len == 2 &&
            !g_hash_table_contains(counts->first_events, name)) {
            struct event_name *sum =
                add_event(counts, &(struct perf_line){.event = name, .unit = event->unit});
            sum->parts = g_array_ref(parts);
            sum->is_missing = event->is_missing;
            g_hash_table_insert(counts->first_events, sum->name, sum);
        }
        g_free(name);
    }
}

static void fill_hybrid_sums(const struct perf_counts *counts, struct perf_scope *place)
{
    for (size_t i = 0; i < counts->events->len; i++) {
        const GArray *parts = event_at(counts, i)->parts;
        g_autoptr(GArray) given = parts ? g_array_new(false, false, sizeof(struct reading)) : NULL;
        for (guint k = 0; parts && k < parts->len; k++) {
            const struct given_reading *part = slot_of(place, g_array_index(parts, size_t, k));
            g_array_append_vals(given, &part->reading, part->is_given);
        }
        if (parts && given->len > 0) {
            const bool may_be_task = !counts->is_on_cpus && (place->scope.kind == SCOPE_TOTAL ||
                                                             place->scope.kind == SCOPE_THREAD);
            *slot_of(place, i) = (struct given_reading){
                perf_hybrid_sum(&g_array_index(given, struct reading, 0), given->len, may_be_task),
                true};
        }
    }
}

/* A cgroup's counts are in those of the one around it too. */
static bool is_nested(const struct perf_counts *counts, const struct perf_scope *place)
{
    g_autofree char *path = place->scope.kind == SCOPE_PROCESS ? g_strdup(place->id) : NULL;
    while (path && *path) {
        char *slash = strrchr(path, '/');
        *(!slash || !path[1] ? path : slash + (slash == path)) = '\0';
        const struct perf_scope *outer =
            g_hash_table_lookup(counts->places, *path || g_str_equal(place->id, "/") ? path : "/");
        if (outer && outer->is_active) {
            return true;
        }
    }
    return false;
}

static gboolean is_idle(void *id G_GNUC_UNUSED, void *place, void *context G_GNUC_UNUSED)
{
    return !((const struct perf_scope *)place)->is_active;
}

const struct frame *perf_counts_finish(struct perf_counts *counts, enum axis axis, uint64_t end)
{
    if (!counts->reader->schema) {
        add_hybrid_sums(counts);
    }
    counts->reader->setup->facts.errors =
        counts->has_errors ? &g_array_index(counts->errors, double, 0) : NULL;
    const size_t width = counts->events->len;
    if (!counts->reader->schema || counts->reader->schema->counters->len != width) {
        make_schema(counts, axis);
    }
    if (g_hash_table_size(counts->places) > 2 * counts->active->len + MAX_IDLE_PLACES) {
        g_hash_table_foreach_remove(counts->places, is_idle, NULL);
    }
    struct frame_builder *frames = &counts->reader->setup->frames;
    frame_builder_start(frames, counts->reader->schema);
    for (size_t p = 0; p < counts->active->len; p++) {
        struct perf_scope *place = g_ptr_array_index(counts->active, p);
        const bool is_part = place->scope.kind != SCOPE_TOTAL;
        struct reading *own =
            frame_builder_readings(frames, is_part ? frame_builder_add(frames, &place->scope) : 0);
        struct reading *total = frame_builder_readings(frames, 0);
        g_assert(is_part || counts->active->len == 1);
        const bool adds_up = is_part && !is_nested(counts, place);
        fill_hybrid_sums(counts, place);
        fill_gaps(counts, place);
        for (size_t i = 0; i < width; i++) {
            struct given_reading *slot = slot_of(place, i);
            own[i] = slot->reading;
            if (adds_up && !slot->reading.missing) {
                reading_add(&total[i], &slot->reading);
            }
            *slot = (struct given_reading){0};
        }
    }
    for (size_t p = 0; p < counts->active->len; p++) {
        ((struct perf_scope *)counts->active->pdata[p])->is_active = false;
    }
    g_ptr_array_set_size(counts->active, 0);
    return frame_builder_finish(frames, end);
}
