#include "backend/files/file_source.h"

#include "backend/files/perf/perf_line.h"
#include "backend/files/perf_data/data_header.h"
#include "backend/files/reader.h"
#include "backend/files/recording/sample_reader.h"

#include <string.h>
#include <unistd.h>

enum {
    HEAD_SIZE = 64 << 10 /* how much of a file is searched for a format's pattern */
};

/* In the order in which they are tried: the looser a pattern, the later. */
static const struct {
    const char *pattern;
    reader_opener *open;
} formats[] = {
    [FILE_RECORDING] = {NULL, recording_open},
    [FILE_CALLGRIND] = {"^(# callgrind format|creator: *(callgrind|xdebug)|desc: *I1 cache:|f[ln]=|"
                        "summary: *\\d)",
                        callgrind_open},
    [FILE_DCPI] = {"^\\h*(?i)(text_start\\h+0x|event\\h+\\d+\\h+\\S+:\\d+:\\d)", dcpi_open},
    [FILE_ROWS] = {FILE_ROWS_HEADER, NULL},
    [FILE_COUNTER_LOG] = {"^\\h*:\\h+\\S", counter_log_open},
    [FILE_EVOLVE] = {"^\\h*\\d+\\s*?[\\r\\n]\\h*\\d+\\s*?[\\r\\n]\\h*\\d+\\h*\\r?$", evolve_open},
    [FILE_PERF_STAT] = {"\"counter-value\"|" PERF_CSV_PATTERN "|" PERF_TEXT_PATTERN
                        "|" PERF_METRIC_TABLE_PATTERN,
                        perf_stat_open},
    [FILE_PERF_DATA] = {NULL, perf_data_open},
};

struct file_source {
    struct source source;
    struct reader_setup setup;
    struct reader *reader;
    char **items;                /* or NULL for the file's own rows */
    const struct schema *stored; /* the reader's schema that the source's was made from */
    struct frame frame;          /* the reader's, under the source's schema */
    struct window_filter filter;
    struct frame_builder regions; /* for only_regions */
    bool has_regions;
};

static bool match_head(const struct input *input, enum file_kind *kind)
{
    *kind = FILE_RECORDING;
    if (input->size > 0 &&
        memcmp(input->data, RECORDING_MAGIC, MIN(input->size, RECORDING_MAGIC_SIZE)) == 0) {
        return true;
    }
    if (g_str_has_prefix(input->data, PERF_DATA_MAGIC) ||
        g_str_has_prefix(input->data, PERF_DATA_SWAPPED_MAGIC)) {
        *kind = FILE_PERF_DATA;
        return true;
    }
    /* Any text may stand around perf's, and look like one of the looser formats. */
    if (g_regex_match_simple(PERF_TITLE_PATTERN, input->data, G_REGEX_RAW, 0)) {
        *kind = FILE_PERF_STAT;
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        *kind = (enum file_kind)i;
        if (formats[i].pattern && g_regex_match_simple(formats[i].pattern, input->data,
                                                       G_REGEX_MULTILINE | G_REGEX_RAW, 0)) {
            return true;
        }
    }
    return false;
}

static bool refuse_head(const struct input *input, GError **error)
{
    if (!input->data[strspn(input->data, " \t\r\n")] && strlen(input->data) == input->size) {
        return error_failed(error, "%s is empty", input->name);
    }
    if (strlen(input->data) < input->size) {
        return error_failed(
            error,
            "%s is no hwtop recording or perf.data, and not UTF-8 text; unpack it if it is "
            "compressed, or convert it if it is UTF-16",
            input->name);
    }
    if (g_regex_match_simple(PERF_GROUPED_PATTERN, input->data, G_REGEX_MULTILINE | G_REGEX_RAW,
                             0)) {
        return error_failed(error, "%s: " PERF_GROUPED_ADVICE, input->name);
    }
    return error_failed(error,
                        "%s:1: not a recording, a counter log, an EVolve trace, or the output of "
                        "Callgrind, Cachegrind, dcpicat or perf",
                        input->name);
}

bool file_identify(struct input *input, enum file_kind *kind, GError **error)
{
    if (input->fd >= 0 && faccessat(input->fd, "data", F_OK, 0) == 0) {
        return error_failed(error, "%s is a folder; if perf record made it, give its file 'data'",
                            input->name);
    }
    if (!input_skip_byte_order_mark(input, error)) {
        return false;
    }
    /* Read no more than is needed, since a pipe from a running tool fills slowly. */
    while (!match_head(input, kind)) {
        if (input->at_end || input->size >= HEAD_SIZE) {
            return refuse_head(input, error);
        }
        if (!input_need(input, input->size + 1, error)) {
            return false;
        }
    }
    return true;
}

/* Regions keep their calls, whatever the items. */
static struct schema *reselect(const struct file_source *file, const char *const *items,
                               GError **error)
{
    const struct schema *stored = file->reader->schema;
    struct schema *schema = schema_new_reselected(stored, file->setup.catalog, items, error);
    const size_t calls = schema_find_row(stored, REGION_CALLS);
    if (schema && file->setup.facts.kind == FILE_RECORDING && calls != SCHEMA_NO_ROW &&
        schema_find_row(schema, REGION_CALLS) == SCHEMA_NO_ROW) {
        g_ptr_array_add(schema->rows, row_copy(schema_row(stored, calls)));
    }
    return schema;
}

/* Makes the source's schema from the reader's. */
static bool follow_reader(struct file_source *file, const char *const *items, GError **error)
{
    const struct schema *stored = file->reader->schema;
    const struct schema *schema = items ? reselect(file, items, error) : schema_ref(stored);
    if (!schema) {
        return false;
    }
    source_set_schema(&file->source, schema);
    file->frame.schema = schema;
    schema_ref(stored);
    schema_unref(file->stored);
    file->stored = stored;
    return true;
}

static bool open_reader(struct file_source *file, GError **error)
{
    struct reader_setup *setup = &file->setup;
    if (!file_identify(setup->input, &setup->facts.kind, error)) {
        return false;
    }
    if (setup->facts.kind == FILE_ROWS) {
        return error_failed(error,
                            "%s holds hwtop's rows, which only diff reads; keep the readings "
                            "with --record",
                            setup->input->name);
    }
    file->reader = formats[setup->facts.kind].open(setup, error);
    file->source.profile = file->reader ? file->reader->profile : NULL;
    return file->reader && follow_reader(file, (const char *const *)file->items, error);
}

static void keep_regions(struct file_source *file)
{
    struct frame *frame = &file->frame;
    struct frame_builder *kept = &file->regions;
    frame_builder_start(kept, frame->schema);
    frame_builder_add_readings(kept, 0, frame->readings);
    for (size_t i = 1; i < frame->scope_count; i++) {
        if (frame->scopes[i].kind == SCOPE_REGION) {
            const size_t scope = frame_builder_add(kept, &frame->scopes[i]);
            frame_builder_add_readings(kept, scope, frame_readings(frame, i));
            if (frame->spreads) {
                memcpy(frame_builder_spreads(kept, scope), frame_spreads(frame, i),
                       kept->width * sizeof(struct spread));
            }
            file->has_regions = true;
        }
    }
    const struct frame *part = frame_builder_finish(kept, frame->end);
    frame->scope_count = part->scope_count;
    frame->scopes = part->scopes;
    frame->readings = part->readings;
    frame->spreads = part->spreads;
}

static bool read_next(struct source *source, const struct frame **frame, GError **error)
{
    struct file_source *file = (struct file_source *)source;
    const struct frame *stored = NULL;
    *frame = NULL;
    if (source->ended) {
        return true;
    }
    source->ended = true;
    if (!file->reader->ops->read(file->reader, &stored, error)) {
        return false;
    }
    if (stored) {
        if (stored->schema != file->stored &&
            !follow_reader(file, (const char *const *)file->items, error)) {
            return false;
        }
        file->frame = *stored;
        file->frame.schema = source->schema;
        if (file->setup.options.only_regions) {
            keep_regions(file);
        }
        *frame = &file->frame;
        source->ended = false;
    }
    return stored || !file->setup.options.only_regions || file->has_regions ||
           error_failed(error, FILE_NO_REGIONS, file->setup.facts.name);
}

/* It reads on past the window, as a JIT's code may get its names at the very end. */
static bool read_file(struct source *source, const struct frame **frame, GError **error)
{
    struct file_source *file = (struct file_source *)source;
    if (source->ended || !window_is_set(file->filter.window)) {
        return read_next(source, frame, error);
    }
    do {
        if (!read_next(source, frame, error)) {
            return false;
        }
    } while (*frame && !window_filter_take(&file->filter, &file->frame));
    if (*frame) {
        return true;
    }
    file->setup.facts.times = RUN_TIMES_UNKNOWN;
    g_autofree char *used = window_filter_describe(&file->filter, file->setup.facts.name);
    if (!file->filter.has_taken) {
        return error_failed(error, "%s", used);
    }
    source_notify(source, NOTICE_FILE, "%s", used);
    return true;
}

static bool select_rows(struct source *source, const char *const *items, GError **error)
{
    struct file_source *file = (struct file_source *)source;
    if (!file->reader) {
        return error_failed(error, "%s can no longer be read", file->setup.input->name);
    }
    struct reader *reader = file->reader;
    g_auto(GStrv) own = items && *items ? g_strdupv((char **)items) : NULL;
    if (own && reader->ops->prepare && !reader->ops->prepare(reader, own, error)) {
        return false;
    }
    source->profile = reader->profile;
    if (!follow_reader(file, (const char *const *)own, error)) {
        /* Go back to the old rows. `prepare` may have moved their counters, so bind them again. */
        follow_reader(file, (const char *const *)file->items, NULL);
        return false;
    }
    g_strfreev(file->items);
    file->items = g_steal_pointer(&own);
    return true;
}

static bool rewind_file(struct source *source, GError **error)
{
    struct file_source *file = (struct file_source *)source;
    window_filter_clear(&file->filter);
    if (file->reader && file->reader->ops->rewind) {
        file->setup.frames.frame.end = 0;
        file->reader->ops->rewind(file->reader);
        source->ended = false;
        return true;
    }
    if (!input_rewind(file->setup.input, error)) {
        return false;
    }
    g_clear_pointer(&file->reader, reader_free);
    frame_builder_clear(&file->setup.frames);
    frame_builder_init(&file->setup.frames);
    source->ended = !open_reader(file, error);
    return !source->ended;
}

static void free_file(struct source *source)
{
    struct file_source *file = (struct file_source *)source;
    g_clear_pointer(&file->reader, reader_free);
    g_clear_pointer(&file->setup.samples, sample_reader_free);
    stacks_unref(file->setup.stacks);
    window_filter_clear(&file->filter);
    schema_unref(file->stored);
    frame_builder_clear(&file->setup.frames);
    frame_builder_clear(&file->regions);
    input_free(file->setup.input);
    g_free(file->setup.facts.host);
    g_strfreev(file->items);
    g_free(file);
}

static bool check_window(const struct file_source *file, GError **error)
{
    const struct file_facts *facts = &file->setup.facts;
    return !window_is_set(file->filter.window) ||
           (file->source.schema->axis == AXIS_TIME && !file->source.profile &&
            facts->kind != FILE_COUNTER_LOG) ||
           error_usage(error, "%s has no times, which --from and --to need", facts->name);
}

struct source *file_source_new(struct input *input, struct catalog *catalog,
                               const struct file_options *options, GError **error)
{
    static const struct source_ops ops = {
        .read = read_file, .select = select_rows, .rewind = rewind_file, .free = free_file};
    struct file_source *file = g_new0(struct file_source, 1);
    source_init(&file->source, &ops, SOURCE_STORED);
    file->setup = (struct reader_setup){
        .input = input,
        .catalog = catalog,
        .options = *options,
        .facts = {.name = input->name, .rank = FILE_NO_RANK, .times = RUN_TIMES_UNKNOWN},
        .source = &file->source,
        .stacks = stacks_new()};
    frame_builder_init(&file->setup.frames);
    frame_builder_init(&file->regions);
    file->filter.window = options->window;
    if (!open_reader(file, error) || !check_window(file, error)) {
        source_free(&file->source);
        return NULL;
    }
    return &file->source;
}

const struct file_facts *file_source_facts(const struct source *source)
{
    return &((const struct file_source *)source)->setup.facts;
}

void file_source_skip_absent_rows(struct source *source)
{
    struct file_source *file = (struct file_source *)source;
    file->setup.skips_absent_rows = !file->items;
}

void file_source_share_stacks(struct source *source, struct stacks *stacks)
{
    struct reader_setup *setup = &((struct file_source *)source)->setup;
    g_assert(setup->stacks->places->all->len == 0 && setup->stacks->threads->len == 0);
    stacks_unref(setup->stacks);
    setup->stacks = stacks_ref(stacks);
}
