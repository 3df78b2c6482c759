#include "backend/export/pprof.h"

#include "backend/export/group_label.h"
#include "backend/export/protobuf.h"
#include "backend/symbols/elf_file.h"
#include "base/text.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

/* The numbers of the fields of profile.proto's messages. */
enum {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE = 2,
    PPROF_MAPPING = 3,
    PPROF_LOCATION = 4,
    PPROF_FUNCTION = 5,
    PPROF_STRING = 6,
    PPROF_DURATION = 10,
    PPROF_PERIOD_TYPE = 11,
    PPROF_PERIOD = 12,
    PPROF_COMMENT = 13,
    PPROF_DEFAULT_SAMPLE_TYPE = 14,

    ID = 1, /* of a mapping, a location or a function */
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    LABEL_NUMBER = 3,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7, /* then whether it has files, lines and inlined frames */
    MAPPING_HAS_INLINED_FRAMES = 10,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

/* What one of the profile's stacks starts with: a frame, after those that are inlined into it. */
struct pprof_frame {
    uint64_t location; /* its id, or 0 until it is written */
    const struct stack *caller;
};

struct pprof {
    GString *out;
    const struct places *places;
    GHashTable *strings;                 /* from each to its index */
    GHashTable *ids[PPROF_FUNCTION + 1]; /* by field: from a message without its id to that */
    struct pprof_frame *frames;          /* by stack */
    GArray *events;                      /* size_t: the counters beside the ranked row */
};

static uint64_t find_string(struct pprof *pprof, const char *text)
{
    gpointer index = NULL;
    if (!g_hash_table_lookup_extended(pprof->strings, text, NULL, &index)) {
        index = GUINT_TO_POINTER(g_hash_table_size(pprof->strings));
        g_hash_table_insert(pprof->strings, g_strdup(text), index);
        /* Strings must be UTF-8, and pprof prints them as they are. */
        g_autoptr(GString) escaped = g_string_new(NULL);
        text_append_escaped(escaped, text);
        protobuf_append_bytes(pprof->out, PPROF_STRING, escaped);
    }
    return GPOINTER_TO_UINT(index);
}

/* The id of a message, which is written if it is new. */
static uint64_t find_message(struct pprof *pprof, unsigned field, GString *message)
{
    g_autoptr(GBytes) key = g_bytes_new(message->str, message->len);
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(pprof->ids[field], key));
    if (!id) {
        id = g_hash_table_size(pprof->ids[field]) + 1;
        g_hash_table_insert(pprof->ids[field], g_bytes_ref(key), GUINT_TO_POINTER(id));
        protobuf_append_number(message, ID, id);
        protobuf_append_bytes(pprof->out, field, message);
    }
    return id;
}

/* Addresses are the object's own, which pprof takes a mapping of all memory to mean. */
static uint64_t find_mapping(struct pprof *pprof, const char *object)
{
    g_autoptr(GString) mapping = g_string_new(NULL);
    protobuf_append_number(mapping, MAPPING_LIMIT, UINT64_MAX);
    protobuf_append_number(mapping, MAPPING_FILE, find_string(pprof, object));
    const struct code_file *file = g_hash_table_lookup(pprof->places->files, object);
    if (file && file->build_id && !file->has_other_builds) {
        g_autofree char *id = elf_file_print_build_id(file->build_id);
        protobuf_append_number(mapping, MAPPING_BUILD_ID, find_string(pprof, id));
    }
    /* Else pprof would name the code anew, from whatever file has that path now. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED_FRAMES; field++) {
        protobuf_append_number(mapping, field, true);
    }
    return find_message(pprof, PPROF_MAPPING, mapping);
}

/* pprof takes the first mapping for the program's. */
static void add_program(struct pprof *pprof)
{
    const struct places *places = pprof->places;
    for (guint i = 0; i < places->all->len; i++) {
        const char *object = ((const struct place *)places->all->pdata[i])->canonical->object;
        if (*object == '/' && !strstr(place_short_name(object), ".so")) {
            find_mapping(pprof, object);
            return;
        }
    }
}

static void append_line(struct pprof *pprof, GString *message, const struct location *location)
{
    g_autofree char *name = group_label_of_place(location->place);
    g_autoptr(GString) function = g_string_new(NULL);
    protobuf_append_number(function, FUNCTION_NAME, find_string(pprof, name));
    protobuf_append_number(function, FUNCTION_FILE, find_string(pprof, location->file));
    g_autoptr(GString) line = g_string_new(NULL);
    protobuf_append_number(line, LINE_FUNCTION, find_message(pprof, PPROF_FUNCTION, function));
    protobuf_append_number(line, LINE_NUMBER, location->line);
    protobuf_append_bytes(message, LOCATION_LINE, line);
}

static const struct pprof_frame *find_frame(struct pprof *pprof, const struct stack *stack)
{
    struct pprof_frame *frame = &pprof->frames[stack->index];
    if (!frame->location) {
        const struct location *first = stack->location;
        g_autoptr(GString) location = g_string_new(NULL);
        protobuf_append_number(location, LOCATION_MAPPING,
                               find_mapping(pprof, first->place->canonical->object));
        protobuf_append_number(location, LOCATION_ADDRESS, first->address);
        for (bool is_inlined = true; stack && is_inlined; stack = stack->caller) {
            append_line(pprof, location, stack->location);
            is_inlined = stack->location->is_inlined;
        }
        *frame = (struct pprof_frame){find_message(pprof, PPROF_LOCATION, location), stack};
    }
    return frame;
}

static void append_label(struct pprof *pprof, GString *sample, const char *key, unsigned field,
                         uint64_t value)
{
    g_autoptr(GString) label = g_string_new(NULL);
    protobuf_append_number(label, LABEL_KEY, find_string(pprof, key));
    protobuf_append_number(label, field, value);
    protobuf_append_bytes(sample, SAMPLE_LABEL, label);
}

/* pprof's values are signed and whole. */
static void append_value(GString *values, long double count)
{
    protobuf_append_varint(values, count > 0 ? (uint64_t)MIN(roundl(count), INT64_MAX) : 0);
}

static void add_sample(struct pprof *pprof, const struct profile_export *export,
                       const struct profile_entry *entry)
{
    const struct profile *profile = export->profile;
    g_autoptr(GString) sample = g_string_new(NULL);
    g_autoptr(GString) list = g_string_new(NULL);
    for (const struct stack *stack = entry->stack; stack;) {
        const struct pprof_frame *frame = find_frame(pprof, stack);
        protobuf_append_varint(list, frame->location);
        stack = frame->caller;
    }
    protobuf_append_bytes(sample, SAMPLE_LOCATIONS, list);
    g_string_truncate(list, 0);
    if (export->sampling) {
        append_value(list, profile_samples(profile, entry, 0));
    }
    append_value(list, profile_row_count(profile, entry, export->query.row));
    for (guint i = 0; i < pprof->events->len; i++) {
        append_value(list, profile_count(profile, entry, g_array_index(pprof->events, size_t, i)));
    }
    protobuf_append_bytes(sample, SAMPLE_VALUES, list);
    if (entry->thread) {
        append_label(pprof, sample, "thread", LABEL_TEXT, find_string(pprof, entry->thread->name));
        append_label(pprof, sample, "pid", LABEL_NUMBER, (uint64_t)entry->thread->pid);
        append_label(pprof, sample, "tid", LABEL_NUMBER, (uint64_t)entry->thread->tid);
    }
    protobuf_append_bytes(pprof->out, PPROF_SAMPLE, sample);
}

static void add_type(struct pprof *pprof, unsigned field, const char *name, const char *unit)
{
    const char *word = g_str_equal(unit, "ns")  ? "nanoseconds"
                       : g_str_equal(unit, "B") ? "bytes"
                       : *unit                  ? unit
                                                : "count";
    g_autoptr(GString) type = g_string_new(NULL);
    protobuf_append_number(type, TYPE_NAME, find_string(pprof, name));
    protobuf_append_number(type, TYPE_UNIT, find_string(pprof, word));
    protobuf_append_bytes(pprof->out, field, type);
}

/* A counter has no unit of its own, but a row that is just its count has. */
static const char *counter_unit(const struct schema *schema, const char *name)
{
    const size_t row = schema_find_row(schema, name);
    if (g_str_equal(name, WAITS_COUNTER)) {
        return "ns";
    }
    return row != SCHEMA_NO_ROW && schema_row(schema, row)->scale == 1
               ? schema_row(schema, row)->unit
           : g_str_has_prefix(name, "cpu-clock") || g_str_has_prefix(name, "task-clock") ? "ns"
                                                                                         : "";
}

/* The samples of running or of waiting that a query leaves out would show as zeroes. */
static bool takes_counter(const struct profile_query *query, const struct counter *counter)
{
    return !waits_are_sampled(query->schema) || (query->waits.kinds && query->waits.with_running) ||
           (!query->waits.kinds && !g_str_equal(counter->name, WAITS_COUNTER));
}

static void add_types(struct pprof *pprof, const struct profile_export *export)
{
    const struct schema *schema = export->query.schema;
    const struct row *ranked = profile_export_row(export);
    if (export->sampling) {
        add_type(pprof, PPROF_SAMPLE_TYPE, "samples", "");
        add_type(pprof, PPROF_PERIOD_TYPE, ranked->name, ranked->unit);
        protobuf_append_number(pprof->out, PPROF_PERIOD, export->sampling->period);
        protobuf_append_number(pprof->out, PPROF_DURATION,
                               profile_totals(export->profile)->duration);
    }
    add_type(pprof, PPROF_SAMPLE_TYPE, ranked->name, ranked->unit);
    protobuf_append_number(pprof->out, PPROF_DEFAULT_SAMPLE_TYPE, find_string(pprof, ranked->name));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(names, ranked->name);
    for (size_t i = 0; i < MIN(schema->counters->len, profile_event_count(export->profile)); i++) {
        const struct counter *counter = schema_counter(schema, i);
        if (status_has_number(counter->status) && takes_counter(&export->query, counter) &&
            g_hash_table_add(names, counter->name)) {
            add_type(pprof, PPROF_SAMPLE_TYPE, counter->name, counter_unit(schema, counter->name));
            g_array_append_val(pprof->events, i);
        }
    }
}

static void append_gzipped(GString *out, const GString *bytes)
{
    enum {
        GZIP_WINDOW = 16 + MAX_WBITS,
        MEMORY_LEVEL = 8
    };
    z_stream stream = {.next_in = (Bytef *)bytes->str, .avail_in = (uInt)bytes->len};
    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                 Z_DEFAULT_STRATEGY);
    const size_t start = out->len;
    stream.avail_out = (uInt)deflateBound(&stream, bytes->len);
    stream.next_out = (Bytef *)g_string_set_size(out, start + stream.avail_out)->str + start;
    const int result = deflate(&stream, Z_FINISH);
    g_assert(result == Z_STREAM_END && stream.total_in == bytes->len);
    g_string_truncate(out, start + stream.total_out);
    deflateEnd(&stream);
}

void pprof_append(GString *out, const struct profile_export *export, const struct call_tree *tree)
{
    g_autoptr(GString) message = g_string_new(NULL);
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(size_t));
    g_autofree struct pprof_frame *frames = g_new0(struct pprof_frame, tree->stacks->all->len + 1);
    struct pprof pprof = {.out = message,
                          .places = tree->stacks->places,
                          .strings = strings,
                          .frames = frames,
                          .events = events};
    for (unsigned field = PPROF_MAPPING; field <= PPROF_FUNCTION; field++) {
        pprof.ids[field] =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    }
    find_string(&pprof, "");
    add_types(&pprof, export);
    add_program(&pprof);
    if (*export->query.schema->target) {
        protobuf_append_number(message, PPROF_COMMENT,
                               find_string(&pprof, export->query.schema->target));
    }
    for (guint i = 0; i < tree->entry_nodes->len; i++) {
        if (g_array_index(tree->entry_nodes, uint32_t, i) != CALL_NO_NODE) {
            add_sample(&pprof, export, profile_entry(export->profile, i));
        }
    }
    append_gzipped(out, message);
    for (unsigned field = PPROF_MAPPING; field <= PPROF_FUNCTION; field++) {
        g_hash_table_unref(pprof.ids[field]);
    }
}
