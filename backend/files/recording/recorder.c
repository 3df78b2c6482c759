#include "backend/files/recording/recorder.h"

#include "backend/files/recording/recording.h"
#include "base/file.h"
#include "base/job.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

struct recorder {
    int fd;
    char *path;
    bool failed;
    GString *out; /* the records of one write */
    /* The last of each that was written, so that only changes are written again. */
    const struct schema *schema;
    GArray *scopes;
    GString *phase;
    uint64_t end;
};

static size_t open_record(GString *out, enum record_type type)
{
    g_string_append_c(out, (char)type);
    return out->len;
}

static void close_record(GString *out, size_t start)
{
    wire_close_block(out, start);
    const Bytef *record = (const Bytef *)out->str + start - 1;
    const guint32 checksum = GUINT32_TO_LE((guint32)crc32_z(0, record, out->len - start + 1));
    g_string_append_len(out, (const char *)&checksum, RECORDING_CHECKSUM_SIZE);
}

static void put_header(GString *out)
{
    g_string_append(out, RECORDING_MAGIC);
    wire_put_number(out, RECORDING_VERSION);
    const size_t start = open_record(out, RECORD_ORIGIN);
    wire_put_text(out, "hwtop " HWTOP_VERSION);
    wire_put_text(out, g_get_host_name());
    wire_put_number(out, (uint64_t)job_rank() + 1);
    wire_put_number(out, (uint64_t)g_get_real_time());
    close_record(out, start);
}

static void put_schema(struct recorder *recorder, const struct schema *schema)
{
    schema_unref(recorder->schema);
    recorder->schema = schema_ref(schema);
    const size_t start = open_record(recorder->out, RECORD_SCHEMA);
    recording_put_schema(recorder->out, schema);
    close_record(recorder->out, start);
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

static void put_scopes(struct recorder *recorder, const struct frame *frame)
{
    GString *out = recorder->out;
    g_array_set_size(recorder->scopes, 0);
    g_array_append_vals(recorder->scopes, frame->scopes, (guint)frame->scope_count);
    const size_t start = open_record(out, RECORD_SCOPES);
    wire_put_number(out, frame->scope_count);
    for (size_t i = 0; i < frame->scope_count; i++) {
        const struct scope *scope = &frame->scopes[i];
        wire_put_number(out, (uint64_t)scope->kind << 1 | scope->ended);
        wire_put_number(out, (uint32_t)scope->id + 1U);
        wire_put_number(out, scope->key);
        wire_put_text(out, scope->name);
    }
    close_record(out, start);
}

static void put_phase(struct recorder *recorder, const char *phase)
{
    g_string_assign(recorder->phase, phase);
    const size_t start = open_record(recorder->out, RECORD_PHASE);
    wire_put_text(recorder->out, phase);
    close_record(recorder->out, start);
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
    const size_t start = open_record(out, RECORD_INCOMPLETE);
    wire_put_number(out, count);
    for (size_t i = 0; i < frame->scope_count; i++) {
        if (is_incomplete(frame, i)) {
            wire_put_number(out, i);
        }
    }
    close_record(out, start);
}

static void put_frame(struct recorder *recorder, const struct frame *frame)
{
    GString *out = recorder->out;
    const size_t start = open_record(out, RECORD_FRAME);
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
    close_record(out, start);
}

static bool flush(struct recorder *recorder, GError **error)
{
    GString *out = recorder->out;
    recorder->failed =
        out->len > RECORDING_MAX_RECORD_SIZE
            ? !error_failed(error, "%s: one interval is past the limit of 64 MiB", recorder->path)
            : !file_write_all(recorder->fd, recorder->path, out->str, out->len, error);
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

struct recorder *recorder_new(const char *path, const struct schema *schema, GError **error)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0) {
        error_system(error, errno, "cannot write to %s", path);
        return NULL;
    }
    struct recorder *recorder = g_new(struct recorder, 1);
    *recorder = (struct recorder){.fd = fd,
                                  .path = g_strdup(path),
                                  .out = g_string_new(NULL),
                                  .scopes = g_array_new(false, false, sizeof(struct scope)),
                                  .phase = g_string_new(NULL)};
    put_header(recorder->out);
    put_schema(recorder, schema);
    if (!flush(recorder, error)) {
        recorder_close(recorder, NULL);
        return NULL;
    }
    return recorder;
}

bool recorder_add(struct recorder *recorder, const struct frame *frame, GError **error)
{
    if (recorder->failed) {
        return error_failed(error, "the recording %s stopped at a failed write", recorder->path);
    }
    if (frame->schema != recorder->schema) {
        put_schema(recorder, frame->schema);
    }
    if (!has_same_scopes(recorder->scopes, frame)) {
        put_scopes(recorder, frame);
    }
    if (strcmp(frame->phase, recorder->phase->str) != 0) {
        put_phase(recorder, frame->phase);
    }
    put_incomplete_scopes(recorder->out, frame);
    put_frame(recorder, frame);
    return flush(recorder, error);
}

bool recorder_close(struct recorder *recorder, GError **error)
{
    bool closed = true;
    if (!recorder->failed) {
        close_record(recorder->out, open_record(recorder->out, RECORD_END));
        closed = flush(recorder, error);
    }
    if (close(recorder->fd) != 0 && !recorder->failed) {
        closed = error_system(error, errno, "cannot write to %s", recorder->path);
    }
    schema_unref(recorder->schema);
    g_array_unref(recorder->scopes);
    g_string_free(recorder->phase, true);
    g_string_free(recorder->out, true);
    g_free(recorder->path);
    g_free(recorder);
    return closed;
}
