/* Reads a recording. */
#include "backend/files/recording/recording.h"

#include "backend/files/recording/sample_reader.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum {
    NO_RECORD = -1, /* the file ends before the next one is whole */
    MIN_RECORD_SIZE = 2 + RECORDING_CHECKSUM_SIZE,
    MIN_SCOPE_SIZE = 4,
    MAX_SUMS = 1 << 24,
};

struct recording {
    struct reader reader;
    struct input *input;
    uint64_t version, record_offset, frame_count;
    struct sample_reader *samples; /* a loan, or NULL if they are not wanted */
    struct frame_builder *frames;  /* its scopes are those of the last RECORD_SCOPES */
    char *phase;
    GArray *incomplete; /* uint64_t: the scopes of a RECORD_INCOMPLETE, for the next frame */
    GArray *spreads;    /* struct placed_spread: those of a RECORD_SPREADS, likewise */
};

struct placed_spread {
    uint64_t reading; /* its index among the frame's */
    struct spread spread;
};

static struct wire unread_bytes(const struct input *input)
{
    const unsigned char *data = (const unsigned char *)input->data;
    return (struct wire){data, data + input->size, false};
}

static bool refuse_record(const struct recording *recording, const char *cause, GError **error)
{
    return error_failed(error, "%s is damaged at byte %" PRIu64 ", after %" PRIu64 " intervals: %s",
                        recording->input->name, recording->record_offset, recording->frame_count,
                        cause);
}

/* *body points into the input's buffer, so it is valid until the input is read again. */
static bool next_record(struct recording *recording, int *type, struct wire *body, GError **error)
{
    struct input *input = recording->input;
    recording->record_offset = input->offset;
    *type = NO_RECORD;
    if (!input_need(input, MIN_RECORD_SIZE, error)) {
        return false;
    }
    if (input->size < MIN_RECORD_SIZE) {
        return true;
    }
    struct wire head = unread_bytes(input);
    head.at++;
    const size_t body_size = wire_number_to(&head, RECORDING_MAX_RECORD_SIZE);
    if (head.failed) {
        return refuse_record(recording, "a record is past the limit of 64 MiB", error);
    }
    const size_t size = input->size - wire_left(&head) + body_size;
    if (!input_need(input, size + RECORDING_CHECKSUM_SIZE, error)) {
        return false;
    }
    if (input->size < size + RECORDING_CHECKSUM_SIZE) {
        return true;
    }
    const unsigned char *record = unread_bytes(input).at;
    guint32 checksum = 0;
    memcpy(&checksum, record + size, RECORDING_CHECKSUM_SIZE);
    if (GUINT32_FROM_LE(checksum) != crc32_z(0, record, size)) {
        return refuse_record(recording, "wrong checksum", error);
    }
    *type = record[0];
    *body = (struct wire){record + size - body_size, record + size, false};
    input_skip(input, size + RECORDING_CHECKSUM_SIZE);
    return true;
}

static void get_origin(struct file_facts *facts, uint64_t version, struct wire *body)
{
    wire_block(body);
    g_free(facts->host);
    facts->host = wire_text(body);
    facts->rank = (int)wire_number_to(body, INT32_MAX) - 1;
    wire_number(body);
    /* The header has no checksum, so the version is repeated here. */
    body->failed |= wire_left(body) > 0 && wire_number(body) != version;
}

static void get_scopes(GArray *scopes, struct wire *body)
{
    g_array_set_size(scopes, (guint)wire_number_to(body, wire_left(body) / MIN_SCOPE_SIZE));
    for (size_t i = 0; i < scopes->len; i++) {
        struct scope *scope = &g_array_index(scopes, struct scope, i);
        const uint64_t kind = wire_number_to(body, SCOPE_REGION << 1 | 1);
        *scope = (struct scope){.kind = (enum scope_kind)(kind >> 1), .ended = kind & 1};
        scope->id = (int)(uint32_t)(wire_number_to(body, UINT32_MAX) - 1);
        scope->key = wire_number(body);
        const struct wire name = wire_block(body);
        memcpy(scope->name, name.at, MIN(wire_left(&name), sizeof scope->name - 1));
        body->failed |= (i == 0) != (scope->kind == SCOPE_TOTAL) || (i == 0) != (scope->key == 0);
    }
}

static void get_readings(struct reading *readings, size_t count, struct wire *body)
{
    struct reading reading = {0};
    for (size_t i = 0; i < count; i++) {
        const uint64_t flags = wire_number(body);
        reading.missing = recording_status(flags & READING_STATUS_MASK);
        body->failed |= reading.missing > STATUS_DENIED || flags >= 2 * READING_HAS_RUNNING;
        reading.value = flags & READING_HAS_VALUE ? wire_number(body) : 0;
        if (flags & READING_HAS_TIMES) {
            reading.enabled = wire_number(body);
            reading.running = flags & READING_HAS_RUNNING ? wire_number(body) : reading.enabled;
        }
        readings[i] = reading;
    }
    if (wire_left(body) > 0 && *body->at == FRAME_PART_SLIPS) {
        body->at++;
        struct wire slips = wire_block(body);
        for (size_t i = 0; i < count && !slips.failed && wire_left(&slips) > 0; i++) {
            readings[i].slip_us = (uint32_t)wire_number_to(&slips, UINT32_MAX);
        }
        body->failed |= slips.failed;
    }
}

static void get_incomplete_scopes(struct recording *recording, struct wire *body)
{
    g_array_set_size(recording->incomplete, 0);
    for (uint64_t left = wire_number_to(body, recording->frames->scopes->len); left > 0; left--) {
        const uint64_t scope = wire_number(body);
        g_array_append_val(recording->incomplete, scope);
    }
}

static void mark_incomplete_scopes(struct recording *recording, struct wire *body)
{
    for (guint i = 0; i < recording->incomplete->len && !body->failed; i++) {
        const uint64_t scope = g_array_index(recording->incomplete, uint64_t, i);
        body->failed = scope >= recording->frames->scopes->len;
        if (!body->failed) {
            frame_builder_mark_incomplete(recording->frames, scope);
        }
    }
    g_array_set_size(recording->incomplete, 0);
}

static void get_spreads(GArray *spreads, struct wire *body)
{
    g_array_set_size(spreads, 0);
    for (uint64_t next = 0; wire_left(body) > 0 && !body->failed;) {
        struct placed_spread placed = {.reading = next + wire_number_to(body, UINT32_MAX)};
        struct spread *spread = &placed.spread;
        spread->calls = wire_number(body);
        spread->least = wire_number(body);
        spread->most = wire_number(body);
        spread->mean = wire_real(body);
        spread->squares = wire_real(body);
        body->failed |= spread->calls == 0 || spread->least > spread->most ||
                        !isfinite(spread->mean) || !isfinite(spread->squares) ||
                        spread->squares < 0;
        g_array_append_val(spreads, placed);
        next = placed.reading + 1;
    }
}

static void place_spreads(struct recording *recording, struct wire *body)
{
    struct frame_builder *frames = recording->frames;
    for (guint i = 0; i < recording->spreads->len && !body->failed; i++) {
        const struct placed_spread *placed =
            &g_array_index(recording->spreads, struct placed_spread, i);
        body->failed =
            placed->reading >= (uint64_t)frames->scopes->len * frames->width ||
            g_array_index(frames->scopes, struct scope, placed->reading / frames->width).kind !=
                SCOPE_REGION;
        if (!body->failed) {
            frame_builder_spreads(frames, 0)[placed->reading] = placed->spread;
        }
    }
    g_array_set_size(recording->spreads, 0);
}

static void get_times(struct file_facts *facts, struct wire *body)
{
    facts->times.means[RUN_USER] = (double)wire_number(body);
    facts->times.means[RUN_SYSTEM] = (double)wire_number(body);
}

static void get_frame(struct recording *recording, struct wire *body)
{
    const struct schema *schema = recording->reader.schema;
    struct frame_builder *frames = recording->frames;
    const uint64_t start = frames->frame.end + wire_number(body);
    const uint64_t end = start + wire_number_to(body, UINT64_MAX - start);
    const unsigned threads = (unsigned)wire_number_to(body, UINT32_MAX);
    const uint64_t count = schema ? (uint64_t)frames->scopes->len * schema->counters->len : 0;
    if (!schema || frames->scopes->len == 0 || count > wire_left(body)) {
        body->failed = true;
        return;
    }
    get_readings(frame_builder_reuse_scopes(frames, schema), count, body);
    mark_incomplete_scopes(recording, body);
    place_spreads(recording, body);
    struct frame *frame = frame_builder_finish(frames, end);
    frame->start = start;
    frame->phase = recording->phase;
    frame->threads = threads;
    if (recording->samples && !body->failed) {
        frame->samples = sample_reader_finish(recording->samples, frame);
    }
}

/* History keeps a sum for each operand of each row in each scope. Many rows may share one counter,
 * so without a limit a small file could take any amount of memory. */
static bool has_too_many_sums(const struct recording *recording)
{
    const struct schema *schema = recording->reader.schema;
    uint64_t sums = 0;
    for (size_t i = 0; schema && i < schema->rows->len; i++) {
        sums += MAX(schema_row(schema, i)->operand_count, 1);
    }
    return sums * recording->frames->scopes->len > MAX_SUMS;
}

static bool take_record(struct recording *recording, int *type, GError **error)
{
    struct wire body = {0};
    if (!next_record(recording, type, &body, error)) {
        return false;
    }
    if (*type == RECORD_FRAME) {
        get_frame(recording, &body);
    } else if (*type == RECORD_SCOPES) {
        get_scopes(recording->frames->scopes, &body);
    } else if (*type == RECORD_INCOMPLETE) {
        get_incomplete_scopes(recording, &body);
    } else if (*type == RECORD_SPREADS) {
        get_spreads(recording->spreads, &body);
    } else if (*type == RECORD_REGION_NOTICE) {
        source_add_notice(recording->reader.setup->source,
                          notice_new(NOTICE_REGION, NULL, wire_text(&body)));
    } else if (*type == RECORD_END && wire_left(&body) > 0) {
        get_times(&recording->reader.setup->facts, &body);
    } else if (*type == RECORD_PHASE) {
        g_free(recording->phase);
        recording->phase = wire_text(&body);
    } else if (*type == RECORD_SCHEMA) {
        struct schema *schema = recording_get_schema(&body);
        if (schema) {
            reader_set_schema(&recording->reader, schema);
        }
    } else if (*type == RECORD_ORIGIN) {
        get_origin(&recording->reader.setup->facts, recording->version, &body);
    } else if (*type == RECORD_TIME) {
        const uint64_t time = wire_number(&body);
        body.failed |= time < recording->frames->frame.end;
        recording->frames->frame.end = time;
    } else if (*type != RECORD_END && *type != NO_RECORD && !g_ascii_islower(*type)) {
        return error_failed(error, "%s has a record of type 0x%02x, which needs a newer hwtop",
                            recording->input->name, (unsigned)*type);
    }
    const char *limit =
        recording->samples ? sample_reader_take(recording->samples, *type, &body) : NULL;
    if (limit) {
        return error_failed(error, "%s is past the limit of %s", recording->input->name, limit);
    }
    if (body.failed) {
        return refuse_record(recording,
                             *type == RECORD_SCHEMA ? "a record does not fit its type, or has more "
                                                      "than the limit of 65,536 counters or rows"
                                                    : "a record does not fit its type",
                             error);
    }
    return (*type != RECORD_SCOPES && *type != RECORD_SCHEMA) || !has_too_many_sums(recording) ||
           error_failed(error, "%s is past the limit of %d counts in one interval",
                        recording->input->name, MAX_SUMS);
}

static bool read_recording(struct reader *reader, const struct frame **frame, GError **error)
{
    struct recording *recording = (struct recording *)reader;
    struct input *input = recording->input;
    int type = NO_RECORD;
    do {
        if (!take_record(recording, &type, error)) {
            return false;
        }
    } while (type != RECORD_FRAME && type != RECORD_END && type != NO_RECORD);

    *frame = type == RECORD_FRAME ? &recording->frames->frame : NULL;
    recording->frame_count += type == RECORD_FRAME;
    if (type == NO_RECORD) {
        reader->setup->facts.is_cut = true;
        source_notify(reader->setup->source, NOTICE_INCOMPLETE,
                      "%s is cut short at byte %" PRIu64 ", or is still being written; "
                      "complete intervals read: %" PRIu64,
                      input->name, input->offset + input->size, recording->frame_count);
    }
    recording->record_offset = input->offset;
    return type != RECORD_END ||
           (input_need(input, 1, error) &&
            (input->size == 0 || refuse_record(recording, "more follows the end mark", error)));
}

static void clear_recording(struct reader *reader)
{
    g_array_unref(((struct recording *)reader)->incomplete);
    g_array_unref(((struct recording *)reader)->spreads);
    g_free(((struct recording *)reader)->phase);
}

static bool read_header(struct recording *recording, GError **error)
{
    struct input *input = recording->input;
    if (!input_need(input, RECORDING_MAGIC_SIZE + WIRE_MAX_NUMBER_SIZE, error)) {
        return false;
    }
    input_skip(input, MIN(input->size, RECORDING_MAGIC_SIZE));
    struct wire head = unread_bytes(input);
    const uint64_t version = wire_number(&head);
    if (!head.failed && (version == 0 || version > RECORDING_VERSION)) {
        return error_failed(error,
                            "%s is a recording of version %" PRIu64 ", and this hwtop reads "
                            "versions 1 to %d; use a newer hwtop",
                            input->name, version, RECORDING_VERSION);
    }
    input_skip(input, input->size - wire_left(&head));
    recording->version = version;
    struct reader_setup *setup = recording->reader.setup;
    if (setup->options.with_profile) {
        setup->samples = setup->samples ? setup->samples : sample_reader_new(setup);
        sample_reader_start(recording->samples = setup->samples, version);
    }
    for (int type = 0; !recording->reader.schema;) {
        if (!take_record(recording, &type, error)) {
            return false;
        }
        if (type == NO_RECORD || type == RECORD_END) {
            return error_failed(error, "%s is cut short within its header, and has no interval",
                                input->name);
        }
    }
    return true;
}

struct reader *recording_open(struct reader_setup *setup, GError **error)
{
    static const struct reader_ops ops = {.read = read_recording, .clear = clear_recording};
    struct recording *recording = g_new(struct recording, 1);
    *recording =
        (struct recording){.reader = {.ops = &ops, .setup = setup},
                           .input = setup->input,
                           .frames = &setup->frames,
                           .phase = g_strdup(""),
                           .incomplete = g_array_new(false, false, sizeof(uint64_t)),
                           .spreads = g_array_new(false, false, sizeof(struct placed_spread))};
    return reader_if(read_header(recording, error), &recording->reader);
}
