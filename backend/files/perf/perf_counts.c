#include "backend/files/perf/perf_counts.h"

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

struct event_name {
    char *name, *unit;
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
    GArray *errors; /* double, by event: see struct file_facts */
};

static void free_event(void *element)
{
    struct event_name *event = element;
    g_free(event->name);
    g_free(event->unit);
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
    struct scope scope = {.kind = line->place == PERF_THREAD ? SCOPE_THREAD : SCOPE_CPU,
                          .key = key};
    const char *dash = line->place == PERF_THREAD ? strrchr(line->id, '-') : NULL;
    uint64_t id = 0;
    id = scan_decimal(dash ? dash + 1 : line->id, &id) ? id : key - 1;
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
    return !(event->is_clock ||
             g_regex_match_simple("^(task|cpu)-clock(:|$)", event->name, G_REGEX_RAW, 0)) ||
           input_fail(input, error, "'%.20s' is no unit of time for %.60s; write ns, us, msec or s",
                      event->unit, event->name);
}

bool perf_counts_add(struct perf_counts *counts, const struct perf_line *line, GError **error)
{
    const struct input *input = counts->reader->setup->input;
    struct perf_scope *place = find_place(counts, line);
    struct event_name *event = find_event(counts, place, line);
    if (counts->events->len > READER_MAX_COUNTERS ||
        (uint64_t)counts->events->len * counts->active->len > MAX_CELLS) {
        return input_fail(input, error, "more than the limit of %d events, or of %d counts at once",
                          READER_MAX_COUNTERS, MAX_CELLS);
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
    if (line->has_variance && line->place == PERF_WHOLE) {
        g_array_index(counts->errors, double, event->index) = decimal_real(line->variance) / 100;
    }
    counts->reader->setup->facts.errors = line->has_variance && line->place == PERF_WHOLE
                                              ? &g_array_index(counts->errors, double, 0)
                                              : NULL;
    return true;
}

uint64_t perf_counts_duration(const struct perf_counts *counts)
{
    return counts->duration;
}

static void add_counter(const struct perf_counts *counts, struct schema *schema,
                        const struct event_name *event)
{
    struct modifiers modifiers = {0};
    g_autofree char *bare = item_strip_modifiers(event->name, &modifiers);
    g_autofree char *name = g_hash_table_lookup(counts->first_events, event->name) == event
                                ? g_strdup(event->name)
                                : g_strdup_printf("%s#%zu", event->name, event->index + 1);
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
        ran = MAX(ran, event->is_clock ? 0 : slot->reading.enabled);
    }
    for (size_t i = 0; i < counts->events->len; i++) {
        struct given_reading *slot = slot_of(place, i);
        if (slot->is_given && slot->reading.running == 0) {
            slot->reading.enabled = ran;
        }
        /* perf leaves out a thread's zeroes, and the CPUs that a package's event is not on. */
        if (!slot->is_given && place->scope.kind != SCOPE_THREAD) {
            slot->reading.missing = STATUS_UNSUPPORTED;
        }
    }
}

static gboolean is_idle(void *id G_GNUC_UNUSED, void *place, void *context G_GNUC_UNUSED)
{
    return !((const struct perf_scope *)place)->is_active;
}

const struct frame *perf_counts_finish(struct perf_counts *counts, enum axis axis, uint64_t end)
{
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
        fill_gaps(counts, place);
        for (size_t i = 0; i < width; i++) {
            struct given_reading *slot = slot_of(place, i);
            own[i] = slot->reading;
            if (is_part && !slot->reading.missing) {
                reading_add(&total[i], &slot->reading);
            }
            *slot = (struct given_reading){0};
        }
        place->is_active = false;
    }
    g_ptr_array_set_size(counts->active, 0);
    return frame_builder_finish(frames, end);
}
