#include "backend/files/recording/sample_writer.h"

#include "backend/files/recording/recording.h"
#include "backend/files/recording/table_stream.h"

#include <string.h>

enum {
    /* The tables start again at this size, well before a reader's limit. */
    RESTART_ENTRIES = RECORDING_MAX_ENTRIES / 4
};

/* A file has only the entries that its samples need, so it numbers them by itself. */
struct written_table {
    GArray *numbers; /* uint32_t, by the index in struct stacks: the entry's number, or 0 */
    uint32_t count;
    GString *fresh[TABLE_MAX_FIELDS]; /* by field, the entries that no record has had yet */
};

struct sample_writer {
    GString *description;  /* the body of the last RECORD_SAMPLING; empty before the first */
    struct stacks *stacks; /* a reference to those of the samples so far, or NULL */
    struct written_table tables[TABLE_COUNT];
    GPtrArray *table_columns, *sample_columns; /* GString; the first are those of `tables` */
    struct table_stream *stream;
    /* uint64_t: the address of the last location, and then that of each place's last. */
    GArray *addresses;
    uint32_t used_locations; /* the highest number in an entry of TABLE_STACKS */
    GHashTable *paths;       /* from the text of each entry of TABLE_PATHS to its number */
    GHashTable *unnamed;     /* from each written place that awaits its name to its key */
    size_t last_key;
    uint64_t serial, rename_count;
    GPtrArray *notices; /* char *: those of this sampling, and then those that wait for a frame */
    guint written_notices;
    GPtrArray *frames; /* scratch for put_stack */
};

static GString *add_column(GPtrArray *columns)
{
    GString *column = g_string_new(NULL);
    g_ptr_array_add(columns, column);
    return column;
}

static void free_column(gpointer column)
{
    g_string_free(column, true);
}

struct sample_writer *sample_writer_new(void)
{
    struct sample_writer *writer = g_new(struct sample_writer, 1);
    *writer = (struct sample_writer){
        .description = g_string_new(NULL),
        .table_columns = g_ptr_array_new_with_free_func(free_column),
        .sample_columns = g_ptr_array_new_with_free_func(free_column),
        .stream = table_stream_new_writer(),
        .addresses = g_array_set_size(g_array_new(false, true, sizeof(uint64_t)), 1),
        .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .unnamed = g_hash_table_new(NULL, NULL),
        .notices = g_ptr_array_new_with_free_func(g_free),
        .frames = g_ptr_array_new()};
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        writer->tables[i].numbers = g_array_new(false, true, sizeof(uint32_t));
        for (size_t field = 0; field < table_field_count(i); field++) {
            writer->tables[i].fresh[field] = add_column(writer->table_columns);
        }
    }
    return writer;
}

void sample_writer_free(struct sample_writer *writer)
{
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        g_array_unref(writer->tables[i].numbers);
    }
    g_ptr_array_unref(writer->table_columns);
    g_ptr_array_unref(writer->sample_columns);
    g_clear_pointer(&writer->stacks, stacks_unref);
    g_string_free(writer->description, true);
    table_stream_free(writer->stream);
    g_array_unref(writer->addresses);
    g_hash_table_unref(writer->paths);
    g_hash_table_unref(writer->unnamed);
    g_ptr_array_unref(writer->notices);
    g_ptr_array_unref(writer->frames);
    g_free(writer);
}

/* It is valid until the next call for that table. */
static uint32_t *number_of(struct written_table *table, size_t index)
{
    if (index >= table->numbers->len) {
        g_array_set_size(table->numbers, (guint)index + 1);
    }
    return &g_array_index(table->numbers, uint32_t, index);
}

/* Each of these gives the number of an entry, and adds it and what it refers to if they are new. */

static uint32_t put_path(struct sample_writer *writer, const char *path)
{
    struct written_table *table = &writer->tables[TABLE_PATHS];
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(writer->paths, path));
    if (!number && *path) {
        number = ++table->count;
        g_hash_table_insert(writer->paths, g_strdup(path), GUINT_TO_POINTER(number));
        const size_t size = strnlen(path, RECORDING_MAX_PATH_SIZE);
        wire_put_number(table->fresh[0], size);
        g_string_append_len(table->fresh[0], path, (gssize)size);
    }
    return number;
}

static size_t key_of(struct sample_writer *writer, const struct place *place)
{
    size_t key = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->unnamed, place));
    if (!key && place->awaits_name) {
        key = ++writer->last_key;
        g_hash_table_insert(writer->unnamed, (gpointer)place, GSIZE_TO_POINTER(key));
    }
    return key;
}

static uint32_t put_place(struct sample_writer *writer, const struct place *place)
{
    struct written_table *table = &writer->tables[TABLE_PLACES];
    uint32_t *number = number_of(table, place->index);
    if (!*number) {
        *number = ++table->count;
        wire_put_text(table->fresh[0], place->symbol);
        wire_put_number(table->fresh[1], put_path(writer, place->object));
        wire_put_number(table->fresh[2], key_of(writer, place));
        wire_put_number(table->fresh[3], put_path(writer, place->source));
    }
    return *number;
}

static uint32_t put_location(struct sample_writer *writer, const struct location *location)
{
    struct written_table *table = &writer->tables[TABLE_LOCATIONS];
    uint32_t *number = number_of(table, location->index);
    if (!*number) {
        *number = ++table->count;
        const uint32_t place = put_place(writer, location->place);
        const bool is_new = place == writer->addresses->len;
        uint64_t *addresses = &g_array_index(
            g_array_set_size(writer->addresses, writer->addresses->len + is_new), uint64_t, 0);
        wire_put_number(table->fresh[0], is_new ? 0 : place);
        wire_put_difference(table->fresh[1], location->address - addresses[is_new ? 0 : place]);
        addresses[0] = addresses[place] = location->address;
        wire_put_number(table->fresh[2], put_path(writer, location->file));
        wire_put_number(table->fresh[3], (uint64_t)location->line << 1 | location->is_inlined);
    }
    return *number;
}

static uint32_t put_stack(struct sample_writer *writer, const struct stack *stack)
{
    struct written_table *table = &writer->tables[TABLE_STACKS];
    uint32_t number = 0;
    for (; stack && !(number = *number_of(table, stack->index)); stack = stack->caller) {
        g_ptr_array_add(writer->frames, (gpointer)stack);
    }
    while (writer->frames->len > 0) {
        stack = g_ptr_array_steal_index_fast(writer->frames, writer->frames->len - 1);
        table->count++;
        wire_put_number(table->fresh[0], number ? table->count - number : 0);
        const uint32_t location = put_location(writer, stack->location);
        wire_put_number(table->fresh[1], location > writer->used_locations ? 0 : location);
        writer->used_locations = MAX(writer->used_locations, location);
        number = *number_of(table, stack->index) = table->count;
    }
    return number;
}

static uint32_t put_thread(struct sample_writer *writer, const struct sampled_thread *thread)
{
    struct written_table *table = &writer->tables[TABLE_THREADS];
    uint32_t *number = number_of(table, thread->index);
    if (!*number) {
        *number = ++table->count;
        wire_put_number(table->fresh[0], (uint32_t)thread->pid);
        wire_put_number(table->fresh[1], (uint32_t)thread->tid);
        wire_put_text(table->fresh[2], thread->name);
    }
    return *number;
}

static void put_columns(const struct sample_writer *writer, const GPtrArray *columns, GString *out)
{
    size_t size = 0;
    for (guint i = 0; i < columns->len; i++) {
        size += WIRE_MAX_NUMBER_SIZE + ((const GString *)columns->pdata[i])->len;
    }
    if (size <= RECORDING_MAX_RECORD_SIZE) {
        table_stream_put(writer->stream, (GString *const *)columns->pdata, columns->len, out);
    } else {
        /* No reader takes so much. At this size, the recorder refuses the interval. */
        const size_t used = out->len;
        memset(g_string_set_size(out, used + size)->str + used, 0, size);
    }
}

static void put_tables(struct sample_writer *writer, const struct sample_batch *batch, GString *out)
{
    for (size_t i = 0; i < batch->count; i++) {
        put_stack(writer, batch->samples[i].stack);
        put_thread(writer, batch->samples[i].thread);
    }
    if (writer->tables[TABLE_STACKS].fresh[0]->len + writer->tables[TABLE_THREADS].fresh[0]->len >
        0) {
        const size_t start = record_open(out, RECORD_TABLES);
        put_columns(writer, writer->table_columns, out);
        record_close(out, start);
    }
}

static void put_renames(struct sample_writer *writer, GString *out)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, writer->unnamed);
    for (gpointer unnamed = NULL, key = NULL; g_hash_table_iter_next(&each, &unnamed, &key);) {
        const struct place *place = unnamed;
        if (!place->awaits_name) {
            const size_t start = record_open(out, RECORD_RENAME);
            wire_put_number(out, GPOINTER_TO_SIZE(key));
            wire_put_text(out, place->symbol);
            wire_put_text(out, place->object);
            record_close(out, start);
            g_hash_table_iter_remove(&each);
        }
    }
}

static void put_samples(struct sample_writer *writer, const struct frame *frame, GString *out)
{
    const struct sample_batch *batch = frame->samples;
    const size_t start = record_open(out, RECORD_SAMPLES);
    wire_put_number(out, batch->lost);
    wire_put_number(out, batch->throttled);
    wire_put_number(out, batch->count);
    g_ptr_array_set_size(writer->sample_columns, (gint)MIN(writer->sample_columns->len,
                                                           SAMPLE_FIELDS + batch->event_count));
    while (writer->sample_columns->len < SAMPLE_FIELDS + batch->event_count) {
        add_column(writer->sample_columns);
    }
    GString *const *columns = (GString *const *)writer->sample_columns->pdata;
    uint64_t last_time = 0, last_step = 0, last_stack = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const struct sample *sample = &batch->samples[i];
        const uint64_t time = sample->time / SAMPLE_TIME_UNIT_NS, step = time - last_time;
        const uint64_t stack = put_stack(writer, sample->stack);
        wire_put_difference(columns[0], step - last_step);
        wire_put_number(columns[1], put_thread(writer, sample->thread));
        wire_put_difference(columns[2], stack - last_stack);
        for (size_t event = 0; event < batch->event_count; event++) {
            wire_put_difference(columns[SAMPLE_FIELDS + event],
                                sample_weights(batch, i)[event] -
                                    (i ? sample_weights(batch, i - 1)[event] : 0));
        }
        last_time = time;
        last_step = i ? step : 0;
        last_stack = stack;
    }
    if (batch->count > 0) {
        put_columns(writer, writer->sample_columns, out);
    }
    record_close(out, start);
}

static void put_notices(const struct sample_writer *writer, guint first, guint end, GString *out)
{
    for (guint i = first; i < end; i++) {
        const size_t start = record_open(out, RECORD_NOTICE);
        wire_put_text(out, writer->notices->pdata[i]);
        record_close(out, start);
    }
}

void sample_writer_restart(struct sample_writer *writer, GString *out)
{
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        writer->tables[i].count = 0;
        g_array_set_size(writer->tables[i].numbers, 0);
    }
    table_stream_restart(writer->stream);
    g_array_index(g_array_set_size(writer->addresses, 1), uint64_t, 0) = 0;
    writer->used_locations = 0;
    g_hash_table_remove_all(writer->paths);
    if (writer->description->len > 0) {
        const size_t start = record_open(out, RECORD_SAMPLING);
        g_string_append_len(out, writer->description->str, (gssize)writer->description->len);
        record_close(out, start);
    }
    put_notices(writer, 0, writer->written_notices, out);
}

void sample_writer_begin(struct sample_writer *writer, const struct sampling *sampling,
                         GString *out)
{
    recording_put_sampling(g_string_truncate(writer->description, 0), writer->serial++, sampling);
    g_clear_pointer(&writer->stacks, stacks_unref);
    g_hash_table_remove_all(writer->unnamed);
    writer->rename_count = 0;
    if (writer->written_notices > 0) {
        g_ptr_array_remove_range(writer->notices, 0, writer->written_notices);
        writer->written_notices = 0;
    }
    sample_writer_restart(writer, out);
}

void sample_writer_add_notice(struct sample_writer *writer, const char *text)
{
    g_ptr_array_add(writer->notices, g_strdup(text));
}

static void put_batch(struct sample_writer *writer, const struct frame *frame,
                      const struct sampling *sampling, GString *out)
{
    const struct sample_batch *batch = frame->samples;
    if (writer->description->len == 0 ||
        (writer->stacks && !stacks_are_related(writer->stacks, batch->stacks))) {
        sample_writer_begin(writer, sampling, out);
    }
    bool must_restart = writer->stacks && writer->stacks != batch->stacks;
    if (writer->stacks != batch->stacks) {
        g_clear_pointer(&writer->stacks, stacks_unref);
        writer->stacks = stacks_ref(batch->stacks);
    }
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        must_restart |= writer->tables[i].count >= RESTART_ENTRIES;
    }
    if (must_restart) {
        sample_writer_restart(writer, out);
    }
    if (writer->rename_count != batch->stacks->places->rename_count) {
        writer->rename_count = batch->stacks->places->rename_count;
        put_renames(writer, out);
    }
    put_tables(writer, batch, out);
    put_samples(writer, frame, out);
}

void sample_writer_add(struct sample_writer *writer, const struct frame *frame,
                       const struct sampling *sampling, GString *out)
{
    if (frame->samples) {
        put_batch(writer, frame, sampling, out);
    }
    put_notices(writer, writer->written_notices, writer->notices->len, out);
    writer->written_notices = writer->notices->len;
}
