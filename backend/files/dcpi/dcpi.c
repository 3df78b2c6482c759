/* Reads a DCPI profile: one frame, in which each metric or filter is a counter of its own. */
#include "backend/files/dcpi/dcpi_parser.h"
#include "backend/files/reader.h"
#include "base/text.h"
#include "eventdb/selection/item.h"

#include <string.h>

struct dcpi {
    struct reader reader;
    const struct core *core;
    struct dcpi_file file;
    GHashTable *own_filters; /* the user's struct dcpi_filter, by name */
    GArray *sums;            /* struct column_sum, by counter */
    struct profile_derivation derivation;
    bool is_read;
};

/* The columns that make up a counter. */
struct column_sum {
    struct dcpi_filter filter;
    GArray *columns; /* size_t */
    struct reading reading;
};

static void clear_sum(void *element)
{
    g_array_unref(((struct column_sum *)element)->columns);
}

static bool takes_class(const struct column_sum *sum, uint64_t class)
{
    return !sum->filter.by_class || sum->filter.class == class;
}

static struct row *add_sum(struct dcpi *dcpi, const char *name, struct column_sum sum,
                           uint64_t duty)
{
    sum.reading = (struct reading){.enabled = DCPI_FULL_DUTY, .running = duty};
    for (size_t i = 0; i < sum.columns->len; i++) {
        const struct dcpi_column *column =
            dcpi_file_column(&dcpi->file, g_array_index(sum.columns, size_t, i));
        for (size_t kind = 0; kind < ALPHA_CLASS_COUNT; kind++) {
            sum.reading.value +=
                takes_class(&sum, kind) ? column->samples[kind] * column->period : 0;
        }
    }
    g_array_append_val(dcpi->sums, sum);
    return reader_add_count(dcpi->reader.schema, name, sum.filter.counter);
}

static struct row *add_filter(struct dcpi *dcpi, const char *name, const struct dcpi_filter *filter)
{
    const GArray *columns = dcpi->file.columns;
    const struct column_sum sum = {.filter = *filter,
                                   .columns = g_array_new(false, false, sizeof(size_t))};
    for (size_t i = 0; i < columns->len; i++) {
        if (dcpi_filter_takes(filter, dcpi_file_column(&dcpi->file, i))) {
            g_array_append_val(sum.columns, i);
        }
    }
    struct row *row = add_sum(dcpi, name, sum, dcpi_filter_duty(filter, columns));
    g_autofree char *obstacle = dcpi_filter_obstacle(dcpi->core, filter, columns);
    if (obstacle || (filter->by_class && !dcpi->reader.setup->options.image)) {
        schema_set_missing(dcpi->reader.schema, row->operands[0], STATUS_UNSUPPORTED,
                           obstacle ? obstacle : "it needs the program's text: give --image");
    }
    return row;
}

static void add_metrics(struct dcpi *dcpi)
{
    for (size_t i = 0; i < dcpi->core->metrics->len; i++) {
        const struct metric *metric = g_ptr_array_index(dcpi->core->metrics, i);
        struct dcpi_filter filter;
        if (dcpi_filter_of_metric(dcpi->core, metric, &filter)) {
            struct row *row = add_filter(dcpi, metric->name, &filter);
            row_set(&row->title, *metric->title ? metric->title : metric->name);
            row_set(&row->description, metric->description);
        }
    }
}

/* Each of the core's events gets a counter, for -e and formulas, but no row, since its metrics show
 * it. A column of an event that the core lacks has no metric, so it gets a row of its own. */
static void add_events(struct dcpi *dcpi)
{
    struct schema *schema = dcpi->reader.schema;
    for (size_t i = 0; i < dcpi->core->events->len; i++) {
        const struct event *event = g_ptr_array_index(dcpi->core->events, i);
        if (event->kind == EVENT_COUNTED) {
            const struct dcpi_filter filter = {.counter = event, .mode = DCPI_ANY_MODE};
            g_ptr_array_remove(schema->rows, add_filter(dcpi, event->name, &filter));
        }
    }
    for (size_t i = 0; i < dcpi->file.columns->len; i++) {
        const struct dcpi_column *column = dcpi_file_column(&dcpi->file, i);
        if (!column->filter.counter) {
            const struct column_sum sum = {.columns = g_array_new(false, false, sizeof i)};
            g_array_append_val(sum.columns, i);
            add_sum(dcpi, column->name, sum, column->duty);
        }
    }
}

static void add_own_filters(struct dcpi *dcpi)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, dcpi->own_filters);
    for (void *name = NULL, *filter = NULL; g_hash_table_iter_next(&each, &name, &filter);) {
        g_ptr_array_remove(dcpi->reader.schema->rows, add_filter(dcpi, name, filter));
    }
}

static const struct column_sum *sum_at(const struct dcpi *dcpi, size_t counter)
{
    return &g_array_index(dcpi->sums, struct column_sum, counter);
}

static uint64_t count_at_address(const struct profile_derivation *derivation, const uint64_t *slots,
                                 size_t counter, bool of_samples)
{
    const struct dcpi *dcpi =
        (const void *)((const char *)derivation - offsetof(struct dcpi, derivation));
    const struct column_sum *sum = sum_at(dcpi, counter);
    const uint64_t class =
        dcpi->reader.setup->options.image ? slots[dcpi->file.columns->len] : ALPHA_OTHER;
    uint64_t count = 0;
    for (size_t i = 0; takes_class(sum, class) && i < sum->columns->len; i++) {
        const size_t column = g_array_index(sum->columns, size_t, i);
        count += slots[column] * (of_samples ? 1 : dcpi_file_column(&dcpi->file, column)->period);
    }
    return count;
}

static void make_counters(struct dcpi *dcpi)
{
    struct reader *reader = &dcpi->reader;
    reader_set_schema(reader,
                      reader_new_schema(reader->setup, dcpi->core, dcpi->file.name, AXIS_POSITION));
    g_array_set_size(dcpi->sums, 0);
    add_metrics(dcpi);
    add_events(dcpi);
    add_own_filters(dcpi);
    dcpi->derivation.event_count = dcpi->sums->len;
}

/* Where the item is FILTER or NAME=FILTER, keeps the filter and leaves just its name. */
static bool take_filter(struct dcpi *dcpi, char *item, GError **error)
{
    const char *text = item_formula(item) ? item_formula(item) : item;
    struct dcpi_filter filter;
    const bool is_meant = strchr(text, '!') || (text == item && strchr(text, '^'));
    if (!dcpi_filter_parse(dcpi->core, text, &filter, is_meant ? error : NULL)) {
        return !is_meant;
    }
    item[strcspn(item, "=")] = '\0';
    if (text != item &&
        (core_find_metric(dcpi->core, g_strchomp(item)) || core_find_event(dcpi->core, item))) {
        return error_usage(error, "the name '%s' is taken", item);
    }
    g_hash_table_insert(dcpi->own_filters, g_strdup(item), g_memdup2(&filter, sizeof filter));
    return true;
}

static bool prepare_dcpi(struct reader *reader, char **items, GError **error)
{
    struct dcpi *dcpi = (struct dcpi *)reader;
    for (; *items; items++) {
        g_auto(GStrv) parts = item_split(*items);
        for (char **part = parts; *part; part++) {
            if (!take_filter(dcpi, *part, error)) {
                return false;
            }
        }
        g_free(*items);
        *items = g_strjoinv(",", parts);
    }
    if (g_hash_table_size(dcpi->own_filters) > 0) {
        make_counters(dcpi);
    }
    return true;
}

static bool read_dcpi(struct reader *reader, const struct frame **frame,
                      GError **error G_GNUC_UNUSED)
{
    struct dcpi *dcpi = (struct dcpi *)reader;
    struct frame_builder *frames = &reader->setup->frames;
    frame_builder_start(frames, reader->schema);
    g_assert(frames->width == dcpi->sums->len);
    for (size_t i = 0; i < frames->width; i++) {
        frame_builder_readings(frames, 0)[i] = sum_at(dcpi, i)->reading;
    }
    *frame = dcpi->is_read ? NULL : frame_builder_finish(frames, 1);
    dcpi->is_read = true;
    return true;
}

static void rewind_dcpi(struct reader *reader)
{
    ((struct dcpi *)reader)->is_read = false;
}

static void clear_dcpi(struct reader *reader)
{
    struct dcpi *dcpi = (struct dcpi *)reader;
    dcpi_file_clear(&dcpi->file);
    g_hash_table_unref(dcpi->own_filters);
    g_array_unref(dcpi->sums);
}

struct reader *dcpi_open(struct reader_setup *setup, GError **error)
{
    static const struct reader_ops ops = {
        .read = read_dcpi, .prepare = prepare_dcpi, .rewind = rewind_dcpi, .clear = clear_dcpi};
    const struct core *core = catalog_core(setup->catalog, "alpha-ev67", error);
    if (!core) {
        return NULL;
    }
    struct dcpi *dcpi = g_new(struct dcpi, 1);
    *dcpi = (struct dcpi){.reader = {.ops = &ops, .setup = setup},
                          .core = core,
                          .derivation.count = count_at_address,
                          .own_filters = text_table_new(g_free, g_free),
                          .sums = g_array_new(false, false, sizeof(struct column_sum))};
    g_array_set_clear_func(dcpi->sums, clear_sum);
    const bool opened =
        dcpi_file_read(&dcpi->file, setup->input, core, &setup->options, &dcpi->derivation, error);
    dcpi->reader.profile = dcpi->file.profile;
    if (opened) {
        make_counters(dcpi);
    }
    return reader_if(opened, &dcpi->reader);
}
