#include "backend/files/recording/sample_reader.h"

#include "backend/files/recording/table_stream.h"
#include "backend/model/waits.h"
#include "base/number.h"
#include "eventdb/selection/item.h"

enum {
    MAX_SAMPLINGS = 4096,
};

/* Its RECORD_SAMPLING comes again wherever the tables start afresh. */
struct stored_sampling {
    struct sampling sampling;
    bool is_wanted, is_mentioned;
    GHashTable *said; /* the text of each of its notices */
    GQueue notices;   /* char *, of those: the ones that the source has not had */
};

struct sample_reader {
    struct reader_setup *setup;
    bool has_columns;      /* by the file's version */
    GArray *columns;       /* struct wire; see take_fields */
    GHashTable *samplings; /* from the GBytes of a record's body to its struct stored_sampling */
    struct stored_sampling *current, *chosen; /* or NULL */
    GPtrArray *tables[TABLE_COUNT];           /* the entry with the number n is at n - 1 */
    struct table_stream *stream;
    /* uint64_t: the address of the last location, and then that of each place's last. */
    GArray *addresses;
    guint used_locations; /* how many the entries of TABLE_STACKS have taken in turn */
    GArray *depths;       /* guint, for each of TABLE_STACKS */
    GHashTable *unnamed;  /* from a key to its struct place */

    bool has_samples; /* for the next frame */
    GArray *samples, *weights;
    struct sample_batch batch;
};

static void free_sampling(gpointer data)
{
    struct stored_sampling *stored = data;
    recording_clear_sampling(&stored->sampling);
    g_queue_clear(&stored->notices);
    g_hash_table_unref(stored->said);
    g_free(stored);
}

struct sample_reader *sample_reader_new(struct reader_setup *setup)
{
    struct sample_reader *reader = g_new(struct sample_reader, 1);
    *reader = (struct sample_reader){
        .setup = setup,
        .samplings = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                           (GDestroyNotify)g_bytes_unref, free_sampling),
        .columns = g_array_new(false, false, sizeof(struct wire)),
        .stream = table_stream_new_reader(),
        .addresses = g_array_new(false, true, sizeof(uint64_t)),
        .depths = g_array_new(false, false, sizeof(guint)),
        .unnamed = g_hash_table_new(NULL, NULL),
        .samples = g_array_sized_new(false, false, sizeof(struct sample), 1),
        .weights = g_array_sized_new(false, false, sizeof(uint64_t), 1)};
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        reader->tables[i] = g_ptr_array_new_with_free_func(i == TABLE_PATHS ? g_free : NULL);
    }
    return reader;
}

void sample_reader_free(struct sample_reader *reader)
{
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        g_ptr_array_unref(reader->tables[i]);
    }
    g_hash_table_unref(reader->samplings);
    g_hash_table_unref(reader->unnamed);
    table_stream_free(reader->stream);
    g_array_unref(reader->addresses);
    g_array_unref(reader->columns);
    g_array_unref(reader->depths);
    g_array_unref(reader->samples);
    g_array_unref(reader->weights);
    g_free(reader);
}

static void start_sampling(struct sample_reader *reader)
{
    reader->current = NULL;
    reader->has_samples = false;
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        g_ptr_array_set_size(reader->tables[i], 0);
    }
    g_array_set_size(reader->depths, 0);
    table_stream_restart(reader->stream);
    g_array_index(g_array_set_size(reader->addresses, 1), uint64_t, 0) = 0;
    reader->used_locations = 0;
}

void sample_reader_start(struct sample_reader *reader, uint64_t version)
{
    reader->has_columns = version >= RECORDING_FIRST_VERSION_WITH_COLUMNS;
    start_sampling(reader);
}

/* Whether the frames have, or may yet have, the samples of the current sampling. */
static bool keeps_current(const struct sample_reader *reader)
{
    return reader->chosen ? reader->current == reader->chosen : reader->current->is_wanted;
}

static struct stored_sampling *new_sampling(const struct sample_reader *reader, struct wire *body)
{
    struct stored_sampling *stored = g_new(struct stored_sampling, 1);
    *stored = (struct stored_sampling){
        .said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    if (!recording_get_sampling(body, &stored->sampling)) {
        free_sampling(stored);
        return NULL;
    }
    const char *item = reader->setup->options.sampled_item;
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    const bool wants_waits = wait_choice_parse((const char *const[]){item, NULL}, others).kinds;
    stored->is_wanted =
        wants_waits
            ? waits_are_sampled(stored->sampling.schema)
            : others->len == 0 || item_same_name(others->pdata[0], stored->sampling.event) ||
                  schema_find_row(stored->sampling.schema, others->pdata[0]) != SCHEMA_NO_ROW;
    return stored;
}

static const char *get_sampling(struct sample_reader *reader, struct wire *body)
{
    start_sampling(reader);
    g_autoptr(GBytes) bytes = g_bytes_new(body->at, wire_left(body));
    reader->current = g_hash_table_lookup(reader->samplings, bytes);
    if (!reader->current && g_hash_table_size(reader->samplings) == MAX_SAMPLINGS) {
        return "4,096 different samplings";
    }
    if (!reader->current && (reader->current = new_sampling(reader, body))) {
        g_hash_table_insert(reader->samplings, g_bytes_ref(bytes), reader->current);
    }
    if (reader->current && keeps_current(reader)) {
        reader->setup->source->sampling = &reader->current->sampling;
    }
    return NULL;
}

/* NULL, with wire->failed set, if no entry has that number. */
static gpointer find_entry(const struct sample_reader *reader, enum sample_table table,
                           uint64_t number, struct wire *wire)
{
    const uint64_t index = number - 1;
    wire->failed |= index >= reader->tables[table]->len;
    return wire->failed ? NULL : reader->tables[table]->pdata[index];
}

static const char *get_path(const struct sample_reader *reader, struct wire *wire)
{
    const uint64_t number = wire_number_to(wire, reader->tables[TABLE_PATHS]->len);
    return number ? reader->tables[TABLE_PATHS]->pdata[number - 1] : "";
}

/* Takes the blocks of entries with so many fields: a column for each field, or one for all. */
static void take_fields(const struct sample_reader *reader, struct wire *plain, size_t count)
{
    g_array_set_size(reader->columns, reader->has_columns ? (guint)count : 1);
    for (guint i = 0; i < reader->columns->len; i++) {
        g_array_index(reader->columns, struct wire, i) = wire_block(plain);
    }
}

/* Where that field of the next entry is. The fields must be read in their order. */
static struct wire *field(const struct sample_reader *reader, size_t index)
{
    return &g_array_index(reader->columns, struct wire, reader->has_columns ? index : 0);
}

static bool has_bad_field(const struct sample_reader *reader)
{
    bool failed = false;
    for (guint i = 0; i < reader->columns->len; i++) {
        failed |= field(reader, i)->failed;
    }
    return failed;
}

/* Each of these reads an entry. It gives NULL if that has a bad field, or is past a limit. */
typedef gconstpointer entry_reader(struct sample_reader *reader);

static gconstpointer new_path(struct sample_reader *reader)
{
    const struct wire text = wire_block(field(reader, 0));
    return has_bad_field(reader) || wire_left(&text) > RECORDING_MAX_PATH_SIZE
               ? NULL
               : g_strndup((const char *)text.at, wire_left(&text));
}

static gconstpointer new_place(struct sample_reader *reader)
{
    struct places *places = reader->setup->stacks->places;
    g_autofree char *symbol = wire_text(field(reader, 0));
    const char *object = get_path(reader, field(reader, 1));
    gpointer key = GUINT_TO_POINTER(wire_number_to(field(reader, 2), UINT32_MAX));
    const char *source = get_path(reader, field(reader, 3));
    if (has_bad_field(reader)) {
        return NULL;
    }
    const struct place *place = places_find_in_source(places, symbol, object, source);
    if (key && !g_hash_table_contains(reader->unnamed, key)) {
        g_hash_table_insert(reader->unnamed, key, places_add_unnamed(places, place));
    }
    return key ? g_hash_table_lookup(reader->unnamed, key) : place;
}

static gconstpointer new_location(struct sample_reader *reader)
{
    const guint used_places = reader->addresses->len - 1;
    const uint64_t given = wire_number_to(field(reader, 0), used_places),
                   place = given ? given : used_places + 1;
    uint64_t *addresses = &g_array_index(
        g_array_set_size(reader->addresses, reader->addresses->len + !given), uint64_t, 0);
    struct location location = {.place = find_entry(reader, TABLE_PLACES, place, field(reader, 0))};
    location.address = addresses[given] + wire_difference(field(reader, 1));
    addresses[0] = addresses[place] = location.address;
    location.file = get_path(reader, field(reader, 2));
    const uint64_t line = wire_number_to(field(reader, 3), (uint64_t)UINT32_MAX << 1 | 1);
    location.line = (unsigned)(line >> 1);
    location.is_inlined = line & 1;
    return has_bad_field(reader) ? NULL : stacks_find_location(reader->setup->stacks, location);
}

static gconstpointer new_stack(struct sample_reader *reader)
{
    const GPtrArray *all = reader->tables[TABLE_STACKS];
    const uint64_t distance = wire_number_to(field(reader, 0), all->len);
    const uint64_t given = wire_number_to(field(reader, 1), reader->used_locations);
    const struct location *location = find_entry(
        reader, TABLE_LOCATIONS, given ? given : ++reader->used_locations, field(reader, 1));
    const size_t caller = all->len - distance;
    const guint depth = 1 + (distance ? g_array_index(reader->depths, guint, caller) : 0);
    if (has_bad_field(reader) || depth > RECORDING_MAX_DEPTH) {
        return NULL;
    }
    g_array_append_val(reader->depths, depth);
    return stacks_find(reader->setup->stacks, distance ? all->pdata[caller] : NULL, location);
}

static gconstpointer new_thread(struct sample_reader *reader)
{
    const pid_t pid = (pid_t)(uint32_t)wire_number_to(field(reader, 0), UINT32_MAX);
    const pid_t tid = (pid_t)(uint32_t)wire_number_to(field(reader, 1), UINT32_MAX);
    g_autofree char *name = wire_text(field(reader, 2));
    return has_bad_field(reader) ? NULL : stacks_find_thread(reader->setup->stacks, pid, tid, name);
}

static const char *get_tables(struct sample_reader *reader, struct wire *body)
{
    static entry_reader *const entry_readers[TABLE_COUNT] = {[TABLE_PATHS] = new_path,
                                                             [TABLE_PLACES] = new_place,
                                                             [TABLE_LOCATIONS] = new_location,
                                                             [TABLE_STACKS] = new_stack,
                                                             [TABLE_THREADS] = new_thread};
    struct wire plain = table_stream_get(reader->stream, *body, RECORDING_MAX_RECORD_SIZE);
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        take_fields(reader, &plain, table_field_count(i));
        while (wire_left(field(reader, 0)) > 0) {
            if (reader->tables[i]->len == RECORDING_MAX_ENTRIES) {
                return "16,777,216 entries in a table";
            }
            gconstpointer entry = entry_readers[i](reader);
            if (!entry) {
                body->failed = has_bad_field(reader);
                return body->failed       ? NULL
                       : i == TABLE_PATHS ? "4,096 bytes in a path"
                                          : "65,536 frames in a stack";
            }
            g_ptr_array_add(reader->tables[i], (gpointer)entry);
        }
    }
    body->failed = plain.failed;
    return NULL;
}

static void get_rename(const struct sample_reader *reader, struct wire *body)
{
    struct places *places = reader->setup->stacks->places;
    struct place *place =
        g_hash_table_lookup(reader->unnamed, GUINT_TO_POINTER(wire_number_to(body, UINT32_MAX)));
    g_autofree char *symbol = wire_text(body);
    g_autofree char *object = wire_text(body);
    if (!body->failed && place && place->awaits_name) {
        places_rename(places, place, places_find(places, symbol, object));
    }
}

/* Takes the fields of the samples, and returns how many samples they can hold at most. */
static size_t take_sample_fields(const struct sample_reader *reader, struct wire *body,
                                 size_t field_count)
{
    if (!reader->has_columns) {
        g_array_index(g_array_set_size(reader->columns, 1), struct wire, 0) = *body;
        return wire_left(body) / field_count;
    }
    struct wire plain = table_stream_get(reader->stream, *body, RECORDING_MAX_RECORD_SIZE);
    const size_t size = wire_left(&plain);
    take_fields(reader, &plain, field_count);
    return plain.failed ? 0 : size / field_count;
}

static void get_samples(struct sample_reader *reader, struct wire *body)
{
    const size_t width = reader->current->sampling.schema->counters->len;
    struct sample_batch *batch = &reader->batch;
    batch->lost = wire_number(body);
    batch->throttled = wire_number(body);
    const uint64_t count = wire_number(body);
    body->failed |= count > 0 && count > take_sample_fields(reader, body, SAMPLE_FIELDS + width);
    batch->count = body->failed ? 0 : count;
    batch->event_count = width;
    batch->stacks = reader->setup->stacks;
    g_array_set_size(reader->samples, (guint)batch->count);
    g_array_set_size(reader->weights, (guint)(batch->count * width));
    struct sample *samples = &g_array_index(reader->samples, struct sample, 0);
    uint64_t *weights = &g_array_index(reader->weights, uint64_t, 0);
    uint64_t step = 0, stack = 0;
    for (size_t i = 0; i < batch->count; i++) {
        step = (reader->has_columns && i > 1 ? step : 0) + wire_difference(field(reader, 0));
        samples[i].time =
            (i ? samples[i - 1].time : 0) + step * (reader->has_columns ? SAMPLE_TIME_UNIT_NS : 1);
        samples[i].thread =
            find_entry(reader, TABLE_THREADS, wire_number(field(reader, 1)), field(reader, 1));
        stack = reader->has_columns ? stack + wire_difference(field(reader, 2))
                                    : wire_number(field(reader, 2));
        samples[i].stack = find_entry(reader, TABLE_STACKS, stack, field(reader, 2));
        for (size_t event = 0, at = i * width; event < width; event++, at++) {
            weights[at] = (i ? weights[at - width] : 0) +
                          wire_difference(field(reader, SAMPLE_FIELDS + event));
        }
    }
    body->failed |= batch->count > 0 && has_bad_field(reader);
    batch->samples = samples;
    batch->weights = weights;
}

static void get_notice(const struct sample_reader *reader, struct wire *body)
{
    struct stored_sampling *stored = reader->current;
    g_autofree char *text = wire_text(body);
    if (!stored && !body->failed) {
        source_notify(reader->setup->source, NOTICE_FILE, "%s", text);
    } else if (!body->failed && !g_hash_table_contains(stored->said, text)) {
        g_queue_push_tail(&stored->notices, text);
        g_hash_table_add(stored->said, g_steal_pointer(&text));
    }
}

const char *sample_reader_take(struct sample_reader *reader, int type, struct wire *body)
{
    if (type == RECORD_SAMPLING) {
        return get_sampling(reader, body);
    }
    if (type == RECORD_NOTICE) {
        get_notice(reader, body);
    } else if (type != RECORD_TABLES && type != RECORD_RENAME && type != RECORD_SAMPLES) {
        return NULL;
    } else if (!reader->current || !reader->setup->source->schema ||
               (type == RECORD_SAMPLES && reader->has_samples)) {
        body->failed = true;
    } else if (type == RECORD_SAMPLES) {
        reader->has_samples = true;
        if (keeps_current(reader)) {
            get_samples(reader, body);
        }
    } else if (type == RECORD_RENAME) {
        get_rename(reader, body);
    } else if (keeps_current(reader)) {
        return get_tables(reader, body);
    }
    return NULL;
}

static void mention_left_out(const struct sample_reader *reader, const struct frame *frame)
{
    const struct sampling *sampling = &reader->current->sampling;
    const bool has_own_event =
        !reader->chosen || !g_str_equal(sampling->event, reader->chosen->sampling.event);
    char start[NUMBER_SIZE];
    /* Rounded up, so that --from leaves out the frame before. */
    number_print_seconds(start, (frame->start + NS_PER_MS - 1) / NS_PER_MS * NS_PER_MS, 3);
    source_notify(reader->setup->source, NOTICE_FILE,
                  "%s has other samples, of %s from %s s on; %s %s reads those",
                  reader->setup->input->name, sampling->event, start,
                  has_own_event ? "-e" : "--from", has_own_event ? sampling->event : start);
}

const struct sample_batch *sample_reader_finish(struct sample_reader *reader,
                                                const struct frame *frame)
{
    struct stored_sampling *current = reader->current;
    const bool has_samples = reader->has_samples;
    const uint64_t from = reader->setup->options.window.from;
    reader->has_samples = false;
    if (!has_samples || (!reader->chosen && from > 0 && frame->end <= from)) {
        return NULL;
    }
    if (!keeps_current(reader)) {
        if (!current->is_mentioned) {
            mention_left_out(reader, frame);
        }
        current->is_mentioned = true;
        return NULL;
    }
    reader->chosen = current;
    for (const char *text; (text = g_queue_pop_head(&current->notices));) {
        source_notify(reader->setup->source, NOTICE_SAMPLING, "%s", text);
    }
    return &reader->batch;
}
