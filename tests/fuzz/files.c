/* Recordings and other tools' files, taken through all that convert, replay and diff do. */
#include "tests/fuzz/fuzz.h"

#include "backend/compare/comparison.h"
#include "backend/compare/profile_report.h"
#include "backend/export/profile_export.h"
#include "backend/export/writer.h"
#include "backend/files/counter_log/benchmark_table.h"
#include "backend/files/merge.h"
#include "backend/files/recording/recording.h"
#include "backend/model/ranking.h"
#include "backend/symbols/jit_map.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

static const enum format row_formats[] = {FORMAT_TSV,      FORMAT_WIDE,       FORMAT_TABLE,
                                          FORMAT_JSON,     FORMAT_PROMETHEUS, FORMAT_PERF,
                                          FORMAT_PERF_JSON};
enum {
    FORMAT_COUNT = G_N_ELEMENTS(row_formats)
};

static struct input *open_input(const char *data, size_t size)
{
    const int fd = memfd_create("input", 0);
    g_assert_true(pwrite(fd, data, size, 0) == (ssize_t)size);
    return input_new(fd, "input");
}

static struct source *open_source(const char *data, size_t size)
{
    const struct file_options options = {.core = "cortex-a53", .with_profile = true};
    GError *error = NULL;
    struct source *source =
        file_source_new(open_input(data, size), fuzz_catalog(), &options, &error);
    fuzz_check_result(source, &error);
    return source;
}

static void write_report(struct writer *const *writers, struct report report)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        writer_append(writers[i], &report, out);
    }
    fuzz_check_output(out);
}

static void write_frames(struct source *source)
{
    struct writer *writers[FORMAT_COUNT];
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        writers[i] = writer_new(row_formats[i], (struct writer_options){.separator = ","});
    }
    struct history *history = history_new(source->schema);
    GError *error = NULL;
    const struct frame *frame = NULL;
    while (fuzz_check_result(source->ops->read(source, &frame, &error), &error) && frame) {
        g_assert_true(frame->start <= frame->end);
        history_add(history, frame);
        write_report(writers, report_of_frame(frame));
    }
    write_report(writers, report_of_totals(history));
    for (size_t i = 0; i < history_phase_count(history); i++) {
        write_report(writers, report_of_phase(history, i));
    }
    history_free(history);
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        writer_free(writers[i]);
    }
}

static void compare_with_itself(struct summary *summary, GError **error)
{
    if (!fuzz_check_result(summary, error)) {
        return;
    }
    for (enum run_time time = 0; time < RUN_TIME_COUNT; time++) {
        summary_add_time(summary, time, true);
    }
    struct comparison *comparison = comparison_new(
        summary, summary, (struct comparison_options){summary->has_time, CHANGE_RISK}, error);
    if (fuzz_check_result(comparison, error)) {
        struct table *table = comparison_table(comparison);
        fuzz_print_table(table);
        table_free(table);
        g_autoptr(GString) text = g_string_new(NULL);
        comparison_append_for_people(text, comparison, 0);
        fuzz_check_output(text);
        g_strfreev(comparison_warnings(comparison));
        g_auto(GStrv) remarks = NULL;
        g_strfreev(comparison_failures(comparison, 0, true, &remarks));
        comparison_free(comparison);
    }
    summary_free(summary);
}

static void write_profile(const struct profile *profile, const struct schema *schema)
{
    const struct profile_query query = {
        .row = profile_totals(profile) ? NULL : schema_row(schema, 0), .schema = schema};
    const struct profile_export export = {.profile = profile, .query = query, .with_stacks = true};
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free);
    g_autoptr(GString) out = g_string_new(NULL);
    const enum format texts[] = {FORMAT_TSV, FORMAT_JSON, FORMAT_TABLE, FORMAT_FOLDED, FORMAT_SVG};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        profile_export_append(out, &export, texts[i], 80, notices);
    }
    fuzz_check_output(out);
    profile_export_append(out, &export, FORMAT_PPROF, 0, notices);

    const struct compared_profile file = {.name = "input", .profile = profile, .query = query};
    struct profile_report *report = profile_report_new(file, file, false, NULL);
    struct table *table = profile_report_table(report);
    fuzz_print_table(table);
    table_free(table);
    profile_report_free(report);
}

static void write_samples(struct source *source)
{
    struct profile *profile = profile_new_sampled();
    for (const struct frame *frame = NULL; source->ops->read(source, &frame, NULL) && frame;) {
        profile_add_frame(profile, frame);
    }
    write_profile(profile, source->sampling->schema);
    profile_free(profile);
}

static void print_tables(struct source *source)
{
    if (source->sampling && source->ops->rewind(source, NULL)) {
        write_samples(source);
    }
    const struct schema *ranked =
        source->profile ? ranking_schema_new(source->schema, false, NULL) : NULL;
    if (ranked) {
        write_profile(source->profile, ranked);
        schema_unref(ranked);
    }
    if (file_source_facts(source)->kind == FILE_COUNTER_LOG && source->ops->rewind(source, NULL)) {
        file_source_skip_absent_rows(source);
        struct table *table = benchmark_table_new(source, fuzz_catalog(), NULL);
        if (table) {
            fuzz_print_table(table);
            benchmark_table_free(table);
        }
    }
}

/* Takes over both. */
static void write_merged(struct source *first, struct source *second)
{
    GPtrArray *files = g_ptr_array_new_with_free_func((GDestroyNotify)source_free);
    g_ptr_array_add(files, first);
    g_ptr_array_add(files, second);
    GError *error = NULL;
    struct source *merged = merge_source_new(files, &error);
    if (fuzz_check_result(merged, &error)) {
        write_frames(merged);
        source_free(merged);
    }
}

static void read_file(const char *data, size_t size, const char *list)
{
    struct source *source = open_source(data, size);
    if (!source) {
        return;
    }
    GError *error = NULL;
    if (list) {
        fuzz_check_result(source->ops->select(source, (const char *[]){list, NULL}, &error),
                          &error);
    }
    write_frames(source);
    print_tables(source);
    g_assert_true(source->ops->rewind(source, NULL));
    const enum summary_kind kinds[] = {size % 2 ? SUMMARY_BY_PHASE : SUMMARY_WHOLE,
                                       SUMMARY_BY_REGION};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        compare_with_itself(summary_of_source(source, kinds[i], &error), &error);
        g_assert_true(source->ops->rewind(source, NULL));
    }
    source_free(source);
    write_merged(open_source(data, size), open_source(data, size));
}

/* What follows a form feed is a list for -e. */
void fuzz_file(const char *data, size_t size)
{
    const char *feed = strchr(data, '\f');
    read_file(data, feed ? (size_t)(feed - data) : size, feed ? feed + 1 : NULL);
}

/* Mends the checksums, which would keep nearly every change away from the records. */
void fuzz_recording(const char *data, size_t size)
{
    g_autofree unsigned char *file = g_memdup2(data, size + 1);
    for (size_t at = RECORDING_MAGIC_SIZE + 1; at < size;) {
        struct wire record = {file + at + 1, file + size, false};
        wire_block(&record);
        if (record.failed || wire_left(&record) < RECORDING_CHECKSUM_SIZE) {
            break;
        }
        const size_t end = (size_t)(record.at - file);
        const guint32 checksum = GUINT32_TO_LE(crc32_z(0, file + at, end - at));
        memcpy(file + end, &checksum, sizeof checksum);
        at = end + sizeof checksum;
    }
    read_file((const char *)file, size, size % 3 ? NULL : "?ipc,?cycles,twice=2*cycles");
}

void fuzz_rows(const char *data, size_t size)
{
    struct input *input = open_input(data, size);
    enum file_kind kind = FILE_RECORDING;
    GError *error = NULL;
    if (file_identify(input, &kind, NULL) && kind == FILE_ROWS) {
        compare_with_itself(summary_of_rows(input, NULL, (enum summary_kind)(size % 3), &error),
                            &error);
    }
    input_free(input);
}

/* Reads the map half written, then whole. Naming a sample later moves it, and never loses it. */
void fuzz_jit_map(const char *data, size_t size)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", getpid());
    unlink(path);
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    struct profile *profile = profile_new_sampled();
    struct stacks *stacks = stacks_new();
    struct places *places = stacks->places;
    struct jit_map *map = jit_map_new(getpid(), places);
    g_assert_true(write(fd, data, size / 2) >= 0);
    jit_map_update(map, getpid(), false);
    uint64_t samples = 0;
    for (const char *line = data; line && *line; line = strchr(line + 1, '\n'), samples++) {
        const struct place *place = jit_map_find(map, g_ascii_strtoull(line, NULL, 16), UINT64_MAX,
                                                 places_find(places, "", ""));
        const struct sample_batch batch = {
            .samples = &(struct sample){.stack = stacks_of_place(stacks, place)},
            .count = 1,
            .weights = &(uint64_t){1},
            .event_count = 1,
            .stacks = stacks};
        profile_add_frame(profile, &(struct frame){.samples = &batch});
    }
    g_assert_true(write(fd, data + size / 2, size - size / 2) >= 0);
    jit_map_update(map, getpid(), true);

    unlink(path);
    close(fd);
    struct ranking *ranking = ranking_new(profile, &(struct profile_query){0}, false);
    g_assert_true(ranking->total == samples);
    fuzz_print_table(&ranking->table);
    ranking_free(ranking);
    jit_map_free(map);
    stacks_unref(stacks);
    profile_free(profile);
}
