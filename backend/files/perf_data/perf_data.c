/* Reads the samples of `perf record`, as a frame for each tenth of a second. A frame's counts are
 * the sums of its samples' periods. */
#include "backend/files/perf/perf_hybrid.h"
#include "backend/files/perf_data/data_stacks.h"
#include "backend/perf/modifiers.h"
#include "base/number.h"
#include "eventdb/selection/item.h"

#define FRAME_NS (100 * NS_PER_MS)
#define NO_COUNTER SIZE_MAX

enum {
    MAX_FRAME_SAMPLES = 1 << 16
};

struct perf_data {
    struct reader reader;
    struct data_header header;
    struct data_records *records; /* NULL before the first frame */
    size_t *counters; /* by event, or NO_COUNTER; those of several types of core share one */
    bool *is_exact;   /* by counter: each event was sampled */

    struct data_record *next; /* the next sample, or NULL after the last */
    bool has_ended, has_losses;
    uint64_t origin;

    /* Where a profile is wanted. */
    struct data_stacks *stacks;
    size_t sampled; /* the counter whose samples the frames have */
    struct sampling sampling;
    GArray *samples, *weights;
    struct sample_batch batch;
};

static const struct data_event *event_at(const struct perf_data *file, size_t event)
{
    return &g_array_index(file->header.events, struct data_event, event);
}

/* Without the terms of sampling, the precision, and the type of core. Free with g_free. */
static char *plain_name(const char *name)
{
    g_autofree char *base = perf_hybrid_base_name(name);
    struct modifiers modifiers = {0};
    g_autofree char *bare = item_strip_modifiers(base ? base : name, &modifiers);
    char *terms = strstr(bare, "/period=") ? strstr(bare, "/period=") : strstr(bare, "/freq=");
    if (terms) {
        *terms = '\0';
    }
    return item_with_modifiers(bare, &(struct modifiers){.domains = modifiers.domains});
}

static void add_event(struct perf_data *file, struct schema *schema, const struct core *core,
                      size_t event)
{
    const struct perf_event_attr *attr = &event_at(file, event)->attr;
    g_autofree char *name = plain_name(event_at(file, event)->name);
    g_autofree char *bare = item_strip_modifiers(name, &(struct modifiers){0});
    size_t *counter = &file->counters[event];
    *counter = schema_find_row(schema, name);
    if (attr->sample_period == 0 ||
        (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)) {
        *counter = NO_COUNTER;
        return;
    }
    /* An event that was recorded twice over must not be added up. */
    g_autofree char *base = perf_hybrid_base_name(event_at(file, event)->name);
    if (*counter == SCHEMA_NO_ROW || !base) {
        g_autofree char *unique =
            *counter == SCHEMA_NO_ROW ? g_strdup(name) : g_strdup_printf("%s#%zu", name, event + 1);
        *counter = schema->counters->len;
        reader_add_count(schema, unique, core_find_event(core, bare));
        file->is_exact[*counter] = true;
    }
    file->is_exact[*counter] &= !attr->freq && attr->sample_period == 1 && !attr_is_clock(attr);
    schema_counter(schema, *counter)->is_scaled = true;
    schema_counter(schema, *counter)->domains =
        (attr->exclude_user ? 0 : DOMAIN_USER) | (attr->exclude_kernel ? 0 : DOMAIN_KERNEL);
}

static bool make_schema(struct perf_data *file, GError **error)
{
    struct reader_setup *setup = file->reader.setup;
    const struct core *core = reader_core(setup, "generic", error);
    if (!core) {
        return false;
    }
    struct schema *schema = reader_new_schema(setup, core, file->header.command, AXIS_TIME);
    reader_set_schema(&file->reader, schema);
    file->counters = g_new0(size_t, file->header.events->len);
    file->is_exact = g_new0(bool, file->header.events->len);
    for (size_t event = 0; event < file->header.events->len; event++) {
        add_event(file, schema, core, event);
    }
    return schema->counters->len > 0 ||
           error_failed(error, "%s has no sampled event", setup->input->name);
}

static bool names_event(const struct core *generic, const char *item, const char *name)
{
    g_autofree char *bare = item_strip_modifiers(name, &(struct modifiers){0});
    const struct event *event = core_find_event(generic, item);
    return item_same_name(item, name) || item_same_name(item, bare) ||
           (event && event == core_find_event(generic, bare));
}

static bool choose_sampled(struct perf_data *file, GError **error)
{
    const struct reader_setup *setup = file->reader.setup;
    const struct schema *all = file->reader.schema;
    const char *item = setup->options.sampled_item;
    g_autoptr(GString) names = g_string_new(NULL);
    file->sampled = item ? NO_COUNTER : 0;
    for (size_t i = 0; i < all->counters->len; i++) {
        const char *name = schema_counter(all, i)->name;
        g_string_append_printf(names, "%s%s", i ? ", " : "", name);
        if (file->sampled == NO_COUNTER &&
            names_event(catalog_generic(setup->catalog), item, name)) {
            file->sampled = i;
        }
    }
    if (!item && all->counters->len > 1) {
        source_notify(setup->source, NOTICE_FILE,
                      "%s has samples of %s; the profile is of the first unless -e names another",
                      setup->input->name, names->str);
    }
    return file->sampled != NO_COUNTER || error_failed(error, "%s has no samples of %s, only of %s",
                                                       setup->input->name, item, names->str);
}

static void start_profile(struct perf_data *file)
{
    struct reader_setup *setup = file->reader.setup;
    const struct schema *all = file->reader.schema;
    struct schema *schema = schema_new(all->core, all->target);
    struct row *row = row_copy(schema_row(all, file->sampled));
    row->operands[0] = 0;
    g_ptr_array_add(schema->rows, row);
    size_t event = 0;
    while (event + 1 < file->header.events->len && file->counters[event] != file->sampled) {
        event++;
    }
    const struct perf_event_attr *attr = &event_at(file, event)->attr;
    file->sampling = (struct sampling){
        .event = schema_copy_counter(schema, schema_counter(all, file->sampled))->name,
        .schema = schema,
        .period = attr->freq ? 0 : attr->sample_period,
        .frequency = attr->freq ? attr->sample_freq : 0,
        .has_ended = true};
    setup->source->sampling = &file->sampling;
}

static bool find_next_sample(struct perf_data *file, GError **error)
{
    while (data_records_next(file->records, &file->next, error)) {
        struct data_record *next = file->next;
        if (!next ||
            (next->record.kind == RECORD_OF_SAMPLE && file->counters[next->event] != NO_COUNTER)) {
            return true;
        }
        file->batch.lost += next->record.kind == RECORD_OF_LOSS ? next->record.lost : 0;
        file->batch.throttled += next->record.kind == RECORD_OF_THROTTLE;
        if (file->stacks) {
            data_stacks_take_record(file->stacks, next);
        }
    }
    return false;
}

static uint64_t time_of_next(const struct perf_data *file)
{
    return MIN(number_excess(file->next->record.time, file->origin), INT64_MAX);
}

/* Takes the samples before `limit`, and gives the time of the last in *end. */
static bool take_samples(struct perf_data *file, uint64_t limit, uint64_t *end, GError **error)
{
    struct reading *readings = frame_builder_readings(&file->reader.setup->frames, 0);
    while (file->next && time_of_next(file) < limit && file->samples->len < MAX_FRAME_SAMPLES) {
        const size_t counter = file->counters[file->next->event];
        const uint64_t weight = file->next->record.sample.period;
        *end = MAX(*end, time_of_next(file));
        readings[counter].value += weight;
        if (file->stacks && counter == file->sampled) {
            struct sample sample = data_stacks_find(file->stacks, file->next);
            sample.time = *end;
            g_array_append_val(file->samples, sample);
            g_array_append_val(file->weights, weight);
        }
        if (!find_next_sample(file, error)) {
            return false;
        }
    }
    return true;
}

static bool begin(struct perf_data *file, GError **error)
{
    struct reader_setup *setup = file->reader.setup;
    const struct file_options *options = &setup->options;
    if (setup->input->offset > file->header.data_offset && !input_rewind(setup->input, error)) {
        return false;
    }
    file->records = data_records_new(setup->input, &file->header,
                                     options->with_profile && !options->only_functions);
    file->stacks = options->with_profile ? data_stacks_new(setup, &file->header) : NULL;
    const bool found = find_next_sample(file, error);
    file->origin = file->next ? file->next->record.time : 0;
    return found;
}

static bool read_perf_data(struct reader *reader, const struct frame **frame, GError **error)
{
    struct perf_data *file = (struct perf_data *)reader;
    struct frame_builder *frames = &reader->setup->frames;
    *frame = NULL;
    if (file->has_ended) {
        return true;
    }
    file->batch = (struct sample_batch){.event_count = 1, .stacks = reader->setup->stacks};
    if (!file->records && !begin(file, error)) {
        return false;
    }
    const uint64_t start = frames->frame.end;
    /* A stretch without samples is one frame, however long. */
    const uint64_t limit =
        MAX(start / FRAME_NS + 1, file->next ? time_of_next(file) / FRAME_NS : 0) * FRAME_NS;
    uint64_t end = start;
    frame_builder_start(frames, reader->schema);
    g_array_set_size(file->samples, 0);
    g_array_set_size(file->weights, 0);
    if (!take_samples(file, limit, &end, error)) {
        return false;
    }
    file->has_ended = !file->next;
    file->has_losses |= file->batch.lost || file->batch.throttled;
    end = file->next && time_of_next(file) >= limit ? limit : end + file->has_ended;
    for (size_t i = 0; i < frames->width; i++) {
        struct reading *reading = &frame_builder_readings(frames, 0)[i];
        reading->enabled = FRAME_NS;
        reading->running = FRAME_NS - (!file->is_exact[i] || file->has_losses);
    }
    if (file->stacks) {
        file->batch.samples = (const struct sample *)file->samples->data;
        file->batch.weights = (const uint64_t *)file->weights->data;
        file->batch.count = file->samples->len;
        frames->samples = &file->batch;
    }
    if (file->stacks && file->has_ended) {
        data_stacks_finish(file->stacks);
    }
    *frame = frame_builder_finish(frames, end);
    return true;
}

static void rewind_perf_data(struct reader *reader)
{
    struct perf_data *file = (struct perf_data *)reader;
    g_clear_pointer(&file->stacks, data_stacks_free);
    g_clear_pointer(&file->records, data_records_free);
    file->has_ended = file->has_losses = false;
}

static void clear_perf_data(struct reader *reader)
{
    struct perf_data *file = (struct perf_data *)reader;
    rewind_perf_data(reader);
    schema_unref(file->sampling.schema);
    data_header_clear(&file->header);
    g_array_unref(file->samples);
    g_array_unref(file->weights);
    g_free(file->counters);
    g_free(file->is_exact);
}

struct reader *perf_data_open(struct reader_setup *setup, GError **error)
{
    static const struct reader_ops ops = {
        .read = read_perf_data, .rewind = rewind_perf_data, .clear = clear_perf_data};
    const struct file_options *options = &setup->options;
    struct perf_data *file = g_new(struct perf_data, 1);
    *file = (struct perf_data){.reader = {.ops = &ops, .setup = setup},
                               .samples = g_array_sized_new(false, false, sizeof(struct sample), 1),
                               .weights = g_array_sized_new(false, false, sizeof(uint64_t), 1)};
    const bool opened = data_header_read(&file->header, setup->input, error) &&
                        make_schema(file, error) &&
                        (!options->with_profile || choose_sampled(file, error));
    if (opened && options->with_profile) {
        start_profile(file);
    }
    return reader_if(opened, &file->reader);
}
