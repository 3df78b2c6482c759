/* Chrome's trace JSON, for Perfetto. Each row of each scope is a counter track, phases and regions
 * are slices, and samples are instants on their threads. It takes only reports of frames, on a time
 * axis. */
#include "backend/export/row_format.h"

#include "backend/export/field.h"
#include "base/number.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* The tracks of each kind of scope belong to a pretend process. Its id is this plus the kind,
     * which is above any that Linux gives. */
    FIRST_PRETEND_PID = 5000000,
    TOTAL_PID = FIRST_PRETEND_PID + SCOPE_TOTAL,
    FIRST_REGION_TID = 6000000,
};

struct traced_scope {
    uint64_t key;         /* first, as the key of a set */
    char *prefix;         /* of its tracks' names, which must last though a thread is renamed */
    GHashTable *statuses; /* from each row's name to its last status, if that was ever not exact */
    int track;            /* of a region: its pretend thread */
};

/* What has been written so far. */
struct trace {
    bool has_events;
    unsigned kinds; /* the SCOPE_BITs whose processes are named */
    int region_count;
    uint64_t end;
    char *phase;
    GHashTable *scopes;    /* the set of struct traced_scope that have not ended */
    struct stacks *stacks; /* a reference, or NULL */
    GHashTable *threads;   /* the set of its threads that are named */
};

/* Where and when an event is. */
struct trace_spot {
    int pid, tid;
    uint64_t time;
};

/* Leaves the event's object open. Of the two letters for an instant, DevTools knows only I. */
static void open_event(struct trace *trace, GString *out, char type, struct trace_spot spot,
                       const char *name)
{
    g_string_append_printf(
        out, "%s\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":%" PRIu64 ".%03u,\"name\":",
        trace->has_events ? "," : "", type, spot.pid, spot.tid, spot.time / 1000,
        (unsigned)(spot.time % 1000));
    field_append_json(out, name);
    trace->has_events = true;
}

static void add_event(struct trace *trace, GString *out, char type, uint64_t time, const char *name)
{
    open_event(trace, out, type, (struct trace_spot){TOTAL_PID, TOTAL_PID, time}, name);
    g_string_append_c(out, '}');
}

static void add_name(struct trace *trace, GString *out, struct trace_spot spot, const char *what,
                     const char *name)
{
    open_event(trace, out, 'M', spot, what);
    field_append_json(g_string_append(out, ",\"args\":{\"name\":"), name);
    g_string_append(out, "}}");
}

static void free_scope(gpointer data)
{
    struct traced_scope *traced = data;
    g_free(traced->prefix);
    g_hash_table_unref(traced->statuses);
    g_free(traced);
}

static void append_header(const struct writer *writer G_GNUC_UNUSED, GString *out)
{
    g_string_append(out, "{\"traceEvents\":[");
}

static struct trace *begin_trace(const struct frame *frame, GString *out)
{
    struct trace *trace = g_new(struct trace, 1);
    *trace = (struct trace){
        .phase = g_strdup(""),
        .scopes = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_scope, NULL),
        .threads = g_hash_table_new(NULL, NULL)};
    add_name(trace, out, (struct trace_spot){TOTAL_PID, TOTAL_PID, 0}, "thread_name", "phases");
    add_event(trace, out, 'B', frame->start, "counting");
    return trace;
}

static void set_phase(struct trace *trace, GString *out, uint64_t time, const char *phase)
{
    if (g_str_equal(phase, trace->phase)) {
        return;
    }
    if (*trace->phase) {
        add_event(trace, out, 'E', time, trace->phase);
    }
    if (*phase) {
        add_event(trace, out, 'B', time, phase);
    }
    g_free(trace->phase);
    trace->phase = g_strdup(phase);
}

static void add_point(struct trace *trace, GString *out, struct trace_spot spot, const char *track,
                      const struct row *row, long double level)
{
    g_autofree char *unit = row->is_count
                                ? g_strconcat(*row->unit ? row->unit : "events", "/s", NULL)
                                : g_strdup(*row->unit ? row->unit : "value");
    open_event(trace, out, 'C', spot, track);
    field_append_json(g_string_append(out, ",\"args\":{"), unit);
    field_append_number(g_string_append_c(out, ':'), level);
    g_string_append(out, "}}");
}

/* A track can have no gaps and no remarks, so an instant marks each change of status. */
static void add_status(struct trace *trace, GString *out, struct trace_spot spot, const char *track,
                       enum status status, const char *reason)
{
    g_autofree char *name = g_strdup_printf("%s: %s", track, status_name(status));
    open_event(trace, out, 'I', spot, name);
    g_string_append(out, ",\"cat\":\"status\",\"s\":\"p\"");
    if (reason) {
        field_append_json(g_string_append(out, ",\"args\":{\"reason\":"), reason);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, '}');
}

static struct traced_scope *find_scope(struct trace *trace, const struct scope *scope)
{
    struct traced_scope *traced = g_hash_table_lookup(trace->scopes, &scope->key);
    if (!traced) {
        const char *name = *scope->name ? scope->name : scope_kind_name(scope->kind);
        traced = g_new(struct traced_scope, 1);
        *traced = (struct traced_scope){
            .key = scope->key,
            .prefix = scope->kind == SCOPE_TOTAL ? g_strdup("")
                      : scope->id == SCOPE_NO_ID ? g_strdup_printf("%s: ", name)
                                                 : g_strdup_printf("%s/%d: ", name, scope->id),
            .statuses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
        g_hash_table_add(trace->scopes, traced);
    }
    return traced;
}

static bool has_counted(const struct frame *frame, size_t scope)
{
    for (size_t i = 0; i < frame->schema->counters->len; i++) {
        if (frame_readings(frame, scope)[i].value > 0) {
            return true;
        }
    }
    return false;
}

/* Only sums are known, so a slice stands for all that a region did within an interval. Each region
 * has a track, as a pretend thread. */
static void add_region_slice(struct trace *trace, GString *out, const struct frame *frame,
                             size_t index, int track)
{
    const struct scope *scope = &frame->scopes[index];
    const struct trace_spot spot = {FIRST_PRETEND_PID + SCOPE_REGION, track, frame->start};
    const uint64_t length = frame->end - frame->start;
    open_event(trace, out, 'X', spot, scope->name);
    g_string_append_printf(out, ",\"cat\":\"region\",\"dur\":%" PRIu64 ".%03u,\"args\":{",
                           length / 1000, (unsigned)(length % 1000));
    for (size_t i = 0; i < frame->schema->rows->len; i++) {
        const struct value value = value_in_frame(frame, index, i);
        field_append_json(g_string_append(out, i > 0 ? "," : ""),
                          schema_row(frame->schema, i)->name);
        g_string_append_c(out, ':');
        if (status_has_number(value.status)) {
            field_append_number(out, value.number);
        } else {
            field_append_json(out, status_name(value.status));
        }
    }
    g_string_append(out, "}}");
}

static void add_scope(struct trace *trace, GString *out, const struct frame *frame, size_t index)
{
    G_STATIC_ASSERT(STATUS_EXACT == 0); /* as a row that is not in the table has it */
    const struct scope *scope = &frame->scopes[index];
    const int pid = FIRST_PRETEND_PID + (int)scope->kind;
    const struct trace_spot start = {pid, pid, frame->start}, end = {pid, pid, frame->end};
    if (!(trace->kinds & SCOPE_BIT(scope->kind))) {
        trace->kinds |= SCOPE_BIT(scope->kind);
        g_autofree char *name =
            g_strdup_printf("%s%s%s", frame->schema->target, *frame->schema->target ? ", " : "",
                            scope_kind_name(scope->kind));
        add_name(trace, out, start, "process_name", name);
    }
    struct traced_scope *traced = find_scope(trace, scope);
    if (scope->kind == SCOPE_REGION && !traced->track) {
        traced->track = FIRST_REGION_TID + trace->region_count++;
        add_name(trace, out, (struct trace_spot){pid, traced->track, frame->start}, "thread_name",
                 scope->name);
    }
    if (scope->kind == SCOPE_REGION && has_counted(frame, index)) {
        add_region_slice(trace, out, frame, index, traced->track);
    }
    GHashTable *statuses = traced->statuses;
    for (size_t i = 0; i < frame->schema->rows->len; i++) {
        const struct row *row = schema_row(frame->schema, i);
        const struct value value = value_in_frame(frame, index, i);
        const bool has_number = status_has_number(value.status);
        g_autofree char *track = g_strconcat(traced->prefix, row->name, NULL);
        if (GPOINTER_TO_UINT(g_hash_table_lookup(statuses, row->name)) != value.status) {
            g_hash_table_insert(statuses, g_strdup(row->name), GUINT_TO_POINTER(value.status));
            add_status(trace, out, start, track, value.status,
                       has_number ? NULL : schema_reason(frame->schema, row, value.status));
        }
        const long double level = row->is_count ? value.rate : value.number;
        if (has_number && isfinite(level)) {
            add_point(trace, out, start, track, row, level);
        }
        const bool ends = has_number && scope->ended && scope->kind != SCOPE_TOTAL;
        if (ends && row->is_count) {
            add_point(trace, out, end, track, row, 0);
        } else if (ends) {
            add_status(trace, out, end, track, STATUS_UNDEFINED, "its thread or process has ended");
        }
    }
    if (scope->ended) {
        g_hash_table_remove(trace->scopes, &scope->key);
    }
}

static void add_sample(struct trace *trace, GString *out, const struct sample *sample,
                       uint64_t weight)
{
    const struct sampled_thread *thread = sample->thread;
    const struct trace_spot spot = {thread ? thread->pid : TOTAL_PID, thread ? thread->tid : 0,
                                    sample->time};
    if (thread && g_hash_table_add(trace->threads, (gpointer)thread)) {
        add_name(trace, out, spot, "thread_name", thread->name);
        if (thread->pid == thread->tid) {
            add_name(trace, out, spot, "process_name", thread->name);
        }
    }
    open_event(trace, out, 'I', spot, sample->stack->location->place->canonical->symbol);
    g_string_append_printf(
        out, ",\"cat\":\"sample\",\"s\":\"t\",\"args\":{\"weight\":%" PRIu64 ",\"stack\":[",
        weight);
    for (const struct stack *stack = sample->stack; stack; stack = stack->caller) {
        field_append_json(out, stack->location->place->canonical->symbol);
        g_string_append(out, stack->caller ? "," : "]}}");
    }
}

static void add_samples(struct trace *trace, GString *out, const struct sample_batch *batch)
{
    if (batch->stacks != trace->stacks) {
        g_clear_pointer(&trace->stacks, stacks_unref);
        trace->stacks = stacks_ref(batch->stacks);
        g_hash_table_remove_all(trace->threads);
    }
    for (size_t i = 0; i < batch->count; i++) {
        const size_t event = sample_is_of_first_event(batch, i) ? 0 : batch->event_count - 1;
        add_sample(trace, out, &batch->samples[i], sample_weights(batch, i)[event]);
    }
}

static void append_rows(struct writer *writer, const struct report *report, GString *out)
{
    g_assert(!report->is_total && report->schema->axis == AXIS_TIME);
    const struct frame *frame = report->frame;
    struct trace *trace = writer->trace ? writer->trace : (writer->trace = begin_trace(frame, out));
    set_phase(trace, out, frame->start, frame->phase);
    trace->end = frame->end;
    for (size_t scope = 0; scope < frame->scope_count; scope++) {
        add_scope(trace, out, frame, scope);
    }
    if (frame->samples) {
        add_samples(trace, out, frame->samples);
    }
}

static void append_end(struct writer *writer, GString *out)
{
    struct trace *trace = g_steal_pointer(&writer->trace);
    if (trace) {
        set_phase(trace, out, trace->end, "");
        add_event(trace, out, 'E', trace->end, "counting");
        g_free(trace->phase);
        g_hash_table_unref(trace->scopes);
        g_hash_table_unref(trace->threads);
        g_clear_pointer(&trace->stacks, stacks_unref);
        g_free(trace);
    }
    g_string_append(out, "\n]}\n");
}

const struct row_format row_format_trace = {
    .header = append_header, .rows = append_rows, .end = append_end};
