#include "backend/files/recording/recorder.h"

#include "backend/files/recording/recording.h"
#include "backend/files/recording/recording_file.h"
#include "backend/files/recording/sample_writer.h"
#include "base/file.h"
#include "base/job.h"
#include "base/number.h"

#include <string.h>

enum {
    /* Each segment repeats the stacks that it needs, and dropping one copies the others. */
    SEGMENTS_KEPT = 8
};

struct recorder {
    struct recording_file *file;
    char *path;
    bool failed;
    GString *out; /* the records of one write */
    uint64_t origin_us;
    uint64_t keep_ns, segment_start;
    struct sample_writer *samples;
    struct run_times times;
    /* The last of each that was written, so that only changes are written again. */
    const struct schema *schema;
    GArray *scopes;
    GString *phase;
    uint64_t end;
};

static void put_header(GString *out, uint64_t origin_us)
{
    g_string_append(out, RECORDING_MAGIC);
    wire_put_number(out, RECORDING_VERSION);
    const size_t start = record_open(out, RECORD_ORIGIN);
    wire_put_text(out, "hwtop " HWTOP_VERSION);
    wire_put_text(out, g_get_host_name());
    wire_put_number(out, (uint64_t)job_rank() + 1);
    wire_put_number(out, origin_us);
    wire_put_number(out, RECORDING_VERSION);
    record_close(out, start);
}

static void put_schema(GString *out, const struct schema *schema)
{
    const size_t start = record_open(out, RECORD_SCHEMA);
    recording_put_schema(out, schema);
    record_close(out, start);
}

static bool has_same_scopes(const GArray *scopes, const struct frame *frame)
{
    for (size_t i = 0; i < scopes->len && i < frame->scope_count; i++) {
        const struct scope *old = &g_array_index(scopes, struct scope, i);
        const struct scope *now = &frame->scopes[i];
        if (old->key != now->key || old->id != now->id || old->kind != now->kind ||
            old->ended != now->ended || strcmp(old->name, now->name) != 0) {
            return false;
        }
    }
    return scopes->len == frame->scope_count;
}

static void put_scopes(GString *out, const GArray *scopes)
{
    const size_t start = record_open(out, RECORD_SCOPES);
    wire_put_number(out, scopes->len);
    for (size_t i = 0; i < scopes->len; i++) {
        const struct scope *scope = &g_array_index(scopes, struct scope, i);
        wire_put_number(out, (uint64_t)scope->kind << 1 | scope->ended);
        wire_put_number(out, (uint32_t)scope->id + 1U);
        wire_put_number(out, scope->key);
        wire_put_text(out, scope->name);
    }
    record_close(out, start);
}

static void put_phase(GString *out, const char *phase)
{
    const size_t start = record_open(out, RECORD_PHASE);
    wire_put_text(out, phase);
    record_close(out, start);
}

static char *print_reading(char *out, const struct reading *reading, const struct reading *before)
{
    const bool has_times =
        reading->enabled != before->enabled || reading->running != before->running;
    const bool has_running = has_times && reading->running != reading->enabled;
    *out++ =
        (char)(recording_status_code(reading->missing) | (reading->value ? READING_HAS_VALUE : 0) |
               (has_times ? READING_HAS_TIMES : 0) | (has_running ? READING_HAS_RUNNING : 0));
    out = reading->value ? wire_print_number(out, reading->value) : out;
    out = has_times ? wire_print_number(out, reading->enabled) : out;
    return has_running ? wire_print_number(out, reading->running) : out;
}

static void put_slips(GString *out, const struct reading *readings, size_t count)
{
    while (count > 0 && readings[count - 1].slip_us == 0) {
        count--;
    }
    if (count > 0) {
        g_string_append_c(out, FRAME_PART_SLIPS);
        const size_t start = out->len;
        for (size_t i = 0; i < count; i++) {
            wire_put_number(out, readings[i].slip_us);
        }
        wire_close_block(out, start);
    }
}

static bool is_incomplete(const struct frame *frame, size_t scope)
{
    return frame->schema->counters->len > 0 &&
           frame_readings(frame, scope)->missing == STATUS_INCOMPLETE;
}

static void put_incomplete_scopes(GString *out, const struct frame *frame)
{
    /* The total is incomplete whenever a part of it is. */
    if (!is_incomplete(frame, 0)) {
        return;
    }
    size_t count = 0;
    for (size_t i = 0; i < frame->scope_count; i++) {
        count += is_incomplete(frame, i);
    }
    const size_t start = record_open(out, RECORD_INCOMPLETE);
    wire_put_number(out, count);
    for (size_t i = 0; i < frame->scope_count; i++) {
        if (is_incomplete(frame, i)) {
            wire_put_number(out, i);
        }
    }
    record_close(out, start);
}

static void put_spreads(GString *out, const struct frame *frame)
{
    if (!frame->spreads) {
        return;
    }
    const size_t start = record_open(out, RECORD_SPREADS);
    for (size_t i = 0, next = 0; i < frame->scope_count * frame->schema->counters->len; i++) {
        const struct spread *spread = &frame->spreads[i];
        if (spread->calls > 0) {
            wire_put_number(out, i - next);
            wire_put_number(out, spread->calls);
            wire_put_number(out, spread->least);
            wire_put_number(out, spread->most);
            wire_put_real(out, spread->mean);
            wire_put_real(out, spread->squares);
            next = i + 1;
        }
    }
    record_close(out, start);
}

static void put_frame(struct recorder *recorder, const struct frame *frame)
{
    GString *out = recorder->out;
    const size_t start = record_open(out, RECORD_FRAME);
    wire_put_number(out, frame->start - recorder->end);
    wire_put_number(out, frame->end - frame->start);
    wire_put_number(out, frame->threads);
    recorder->end = frame->end;

    const size_t count = frame->scope_count * frame->schema->counters->len;
    const size_t used = out->len;
    g_string_set_size(out, used + count * (1 + 3 * WIRE_MAX_NUMBER_SIZE));
    char *at = out->str + used;
    const struct reading none = {0};
    for (size_t i = 0; i < count; i++) {
        at = print_reading(at, &frame->readings[i], i ? &frame->readings[i - 1] : &none);
    }
    g_string_truncate(out, (size_t)(at - out->str));
    put_slips(out, frame->readings, count);
    record_close(out, start);
}

static bool flush(struct recorder *recorder, GError **error)
{
    GString *out = recorder->out;
    recorder->failed =
        out->len > RECORDING_MAX_RECORD_SIZE
            ? !error_failed(error, "%s: one interval is past the limit of 64 MiB", recorder->path)
            : !recording_file_append(recorder->file, out, error);
    g_string_truncate(out, 0);
    return !recorder->failed;
}

bool recorder_is_recording(const char *path)
{
    /* The byte after the magic is the version, which is no white space. */
    char head[RECORDING_MAGIC_SIZE + 2];
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) && file_read_small(path, head, sizeof head) &&
           g_str_has_prefix(head, RECORDING_MAGIC);
}

struct recorder *recorder_new(const char *path, struct recorder_options options, GError **error)
{
    struct recording_file *file = recording_file_new(path, options.keep_ns > 0, error);
    if (!file) {
        return NULL;
    }
    struct recorder *recorder = g_new(struct recorder, 1);
    *recorder = (struct recorder){.file = file,
                                  .path = g_strdup(path),
                                  .out = g_string_new(NULL),
                                  .origin_us = (uint64_t)g_get_real_time(),
                                  .keep_ns = options.keep_ns,
                                  .samples = sample_writer_new(),
                                  .times = RUN_TIMES_UNKNOWN,
                                  .schema = schema_ref(options.schema),
                                  .scopes = g_array_new(false, false, sizeof(struct scope)),
                                  .phase = g_string_new(NULL)};
    put_header(recorder->out, recorder->origin_us);
    if (options.sampling) {
        sample_writer_begin(recorder->samples, options.sampling, recorder->out);
    }
    put_schema(recorder->out, recorder->schema);
    if (!flush(recorder, error)) {
        recorder_close(recorder, NULL);
        return NULL;
    }
    return recorder;
}

/* The segment's head has all that its frames take over from the earlier ones. */
static bool begin_segment(struct recorder *recorder, GError **error)
{
    sample_writer_restart(recorder->samples, recorder->out);
    GString *head = g_string_new(NULL);
    put_header(head, recorder->origin_us);
    g_string_append_len(head, recorder->out->str, (gssize)recorder->out->len);
    put_schema(head, recorder->schema);
    put_scopes(head, recorder->scopes);
    put_phase(head, recorder->phase->str);
    const size_t start = record_open(head, RECORD_TIME);
    wire_put_number(head, recorder->end);
    record_close(head, start);

    const bool flushed = flush(recorder, error);
    recorder->segment_start = recorder->end;
    recording_file_begin_segment(recorder->file, recorder->end, head);
    return flushed;
}

static bool keep_latest(struct recorder *recorder, GError **error)
{
    const uint64_t keep = recorder->keep_ns;
    recorder->failed =
        !recording_file_drop(recorder->file, number_excess(recorder->end, keep), error);
    return !recorder->failed && (recorder->end - recorder->segment_start <= keep / SEGMENTS_KEPT ||
                                 begin_segment(recorder, error));
}

bool recorder_add(struct recorder *recorder, const struct frame *frame,
                  const struct sampling *sampling, GError **error)
{
    GString *out = recorder->out;
    if (recorder->failed) {
        return error_failed(error, "the recording %s stopped at a failed write", recorder->path);
    }
    if (frame->schema != recorder->schema) {
        schema_unref(recorder->schema);
        recorder->schema = schema_ref(frame->schema);
        put_schema(out, frame->schema);
    }
    if (!has_same_scopes(recorder->scopes, frame)) {
        g_array_set_size(recorder->scopes, 0);
        put_scopes(out,
                   g_array_append_vals(recorder->scopes, frame->scopes, (guint)frame->scope_count));
    }
    if (strcmp(frame->phase, recorder->phase->str) != 0) {
        put_phase(out, g_string_assign(recorder->phase, frame->phase)->str);
    }
    sample_writer_add(recorder->samples, frame, sampling, out);
    put_incomplete_scopes(out, frame);
    put_spreads(out, frame);
    put_frame(recorder, frame);
    return flush(recorder, error) && (!recorder->keep_ns || keep_latest(recorder, error));
}

void recorder_add_notice(struct recorder *recorder, const struct notice *notice)
{
    if (notice->code == NOTICE_SAMPLING) {
        sample_writer_add_notice(recorder->samples, notice->text);
        return;
    }
    const size_t start = record_open(recorder->out, RECORD_REGION_NOTICE);
    wire_put_text(recorder->out, notice->text);
    record_close(recorder->out, start);
}

void recorder_set_times(struct recorder *recorder, const struct run_times *times)
{
    recorder->times = *times;
}

static void put_end(GString *out, const struct run_times *times)
{
    const size_t start = record_open(out, RECORD_END);
    if (!isnan(times->means[RUN_USER])) {
        wire_put_number(out, (uint64_t)times->means[RUN_USER]);
        wire_put_number(out, (uint64_t)times->means[RUN_SYSTEM]);
    }
    record_close(out, start);
}

bool recorder_close(struct recorder *recorder, GError **error)
{
    bool closed = true;
    if (!recorder->failed) {
        put_end(recorder->out, &recorder->times);
        closed = flush(recorder, error);
    }
    if (!recording_file_close(recorder->file, recorder->failed ? NULL : error)) {
        closed = closed && recorder->failed;
    }
    sample_writer_free(recorder->samples);
    schema_unref(recorder->schema);
    g_array_unref(recorder->scopes);
    g_string_free(recorder->phase, true);
    g_string_free(recorder->out, true);
    g_free(recorder->path);
    g_free(recorder);
    return closed;
}
