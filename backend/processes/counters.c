#include "backend/processes/counters.h"

#include "base/number.h"

#include <math.h>
#include <unistd.h>

enum {
    OPENING_TIME_MS = 10,
    /* So that a process that is only sometimes among the busiest is not reopened all the time. */
    UPDATES_BEFORE_CLOSING = 4,
};

struct counted {
    uint64_t key;
    pid_t pid;
    struct target target;
    struct source *source; /* NULL after a refusal */
    char *refusal;
    uint64_t last_wanted;
    bool has_values;
    struct value values[]; /* for each row */
};

static void counted_free(void *pointer)
{
    struct counted *counted = pointer;
    g_clear_pointer(&counted->source, source_free);
    g_free(counted->refusal);
    g_free(counted);
}

static struct counted *counted_new(const struct process_counters *counters, pid_t pid,
                                   const struct live_options *options, GError **error)
{
    const size_t row_count = counters->schema ? counters->schema->rows->len : 0;
    struct counted *counted = g_malloc0(sizeof *counted + row_count * sizeof(struct value));
    counted->pid = pid;
    counted->target = (struct target){
        .kind = TARGET_PROCESSES, .ids = &counted->pid, .id_count = 1, .no_children = true};
    counted->source = live_source_new(counters->host, &counted->target, options, NULL, error);
    return counted;
}

struct process_counters *process_counters_new(const struct machine *host, const char *const *items,
                                              enum live_method method, GError **error)
{
    static const char *const usual[] = {
        "?ipc,?l1d_miss_rate,?llc_mpki,?branch_miss_rate,context-switches", NULL};
    struct process_counters *counters = g_new0(struct process_counters, 1);
    counters->host = host;
    counters->options.items = items && *items ? items : usual;
    counters->options.is_never_woken = true;
    counters->options.method = method == LIVE_PROC ? LIVE_PROC : LIVE_PERF;
    counters->may_count_all = method == LIVE_BPF || method == LIVE_USUAL;
    counters->wants_all = method == LIVE_BPF;
    counters->scopes = g_hash_table_new(NULL, NULL);
    counters->counted = g_hash_table_new_full(NULL, NULL, NULL, counted_free);
    counters->wanted = g_ptr_array_new();

    /* hwtop's own process gives the columns: it can count no more of any other process. */
    struct counted *self = counted_new(counters, getpid(), &counters->options, error);
    if (self->source) {
        counters->schema = schema_ref(self->source->schema);
        counters->notice = source_take_notice(self->source);
    } else {
        g_clear_pointer(&counters, process_counters_free);
    }
    counted_free(self);
    return counters;
}

void process_counters_free(struct process_counters *counters)
{
    process_counters_release(counters);
    g_hash_table_unref(counters->scopes);
    g_free(counters->values);
    g_clear_pointer(&counters->schema, schema_unref);
    notice_free(counters->notice);
    g_hash_table_unref(counters->counted);
    g_ptr_array_unref(counters->wanted);
    g_free(counters);
}

static struct counted *find_counted(const struct process_counters *counters,
                                    const struct process *process)
{
    struct counted *counted = g_hash_table_lookup(counters->counted, GINT_TO_POINTER(process->pid));
    return counted && counted->key == process->key ? counted : NULL;
}

static void refuse(struct counted *counted, const char *reason)
{
    g_clear_pointer(&counted->source, source_free);
    counted->refusal = g_strdup(reason);
    counted->has_values = false;
}

/* The source's rows are in the same order as ours, but may lack optional ones. */
static void take_values(const struct process_counters *counters, const struct frame *frame,
                        size_t scope, struct value *values)
{
    for (size_t row = 0, own = 0; row < counters->schema->rows->len; row++) {
        const bool has_row =
            own < frame->schema->rows->len && g_str_equal(schema_row(frame->schema, own)->name,
                                                          schema_row(counters->schema, row)->name);
        values[row] = has_row ? value_in_frame(frame, scope, own++)
                              : (struct value){.status = STATUS_DENIED, .rate = NAN};
    }
}

static void start_counting_all(struct process_counters *counters)
{
    struct live_options options = counters->options;
    options.method = LIVE_BPF;
    options.has_all_processes = true;
    options.scopes = SCOPE_BIT(SCOPE_PROCESS);
    struct counted *all = counted_new(counters, getpid(), &options, NULL);
    if (all->source) {
        process_counters_release(counters);
        counters->all = all;
    } else {
        counters->may_count_all = false;
        counted_free(all);
    }
}

static void read_all(struct process_counters *counters)
{
    struct source *source = counters->all->source;
    const struct frame *frame = NULL;
    g_hash_table_remove_all(counters->scopes);
    if (!source->ops->read(source, &frame, NULL)) {
        counters->may_count_all = false;
        process_counters_release(counters);
        return;
    }
    const size_t rows = counters->schema->rows->len;
    counters->values = g_renew(struct value, counters->values, frame->scope_count * rows);
    for (size_t i = 1; i < frame->scope_count; i++) {
        if (!frame->scopes[i].ended && frame->scopes[i].id != SCOPE_NO_ID) {
            take_values(counters, frame, i, &counters->values[i * rows]);
            g_hash_table_insert(counters->scopes, GINT_TO_POINTER(frame->scopes[i].id),
                                GSIZE_TO_POINTER(i));
        }
    }
    source_drop_notices(source);
}

static void read_values(const struct process_counters *counters, struct counted *counted)
{
    g_autoptr(GError) error = NULL;
    const struct frame *frame = NULL;
    counted->has_values = false;
    if (!counted->source || counted->source->ended) {
        return;
    }
    if (!counted->source->ops->read(counted->source, &frame, &error)) {
        refuse(counted, error->message);
        return;
    }
    if (frame) {
        take_values(counters, frame, 0, counted->values);
        counted->has_values = true;
    }
    source_drop_notices(counted->source);
}

static void list_wanted(struct process_counters *counters, const struct processes *processes,
                        const pid_t *shown, size_t shown_count)
{
    GPtrArray *wanted = counters->wanted;
    const GPtrArray *all = processes->all;
    g_ptr_array_set_size(wanted, 0);
    for (size_t i = 0; i < all->len; i++) {
        struct process *process = g_ptr_array_index(all, i);
        int place = (int)wanted->len;
        while (place > 0 &&
               process->cpus_busy > ((struct process *)wanted->pdata[place - 1])->cpus_busy) {
            place--;
        }
        if (process->cpus_busy > 0 && !process->stat.is_kernel &&
            place < PROCESS_COUNTERS_BUSIEST) {
            g_ptr_array_insert(wanted, place, process);
            g_ptr_array_set_size(wanted, MIN((int)wanted->len, PROCESS_COUNTERS_BUSIEST));
        }
    }
    for (size_t i = 0; i < shown_count; i++) {
        struct process *process = processes_find(processes, shown[i]);
        if (process) {
            g_ptr_array_add(wanted, process);
        }
    }
}

static bool has_room_for(const struct process_counters *counters, const struct process *process)
{
    return counters->threads + process->stat.threads <= PROCESS_COUNTERS_MAX_THREADS;
}

static void start_counting(struct process_counters *counters, const struct process *process)
{
    g_autoptr(GError) error = NULL;
    struct counted *counted = counted_new(counters, process->pid, &counters->options, &error);
    counted->key = process->key;
    counted->last_wanted = counters->update;
    if (!counted->source) {
        refuse(counted, error->message);
    } else if (!process_is_alive(process)) {
        refuse(counted, "it has ended");
    } else {
        counters->threads += process->stat.threads;
    }
    g_hash_table_insert(counters->counted, GINT_TO_POINTER(process->pid), counted);
}

void process_counters_read(struct process_counters *counters, const struct processes *processes)
{
    counters->update++;
    counters->threads = 0;
    if (counters->all) {
        read_all(counters);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, counters->counted);
    for (void *entry; g_hash_table_iter_next(&each, NULL, &entry);) {
        struct counted *counted = entry;
        const struct process *process = processes_find(processes, counted->pid);
        if (!process || process->key != counted->key ||
            counters->update - counted->last_wanted > UPDATES_BEFORE_CLOSING) {
            g_hash_table_iter_remove(&each);
        } else {
            read_values(counters, counted);
            counters->threads += counted->source ? process->stat.threads : 0;
        }
    }
}

void process_counters_choose(struct process_counters *counters, const struct processes *processes,
                             const pid_t *shown, size_t shown_count)
{
    if (counters->may_count_all && counters->wants_all && !counters->all) {
        start_counting_all(counters);
    }
    if (counters->all) {
        return;
    }
    list_wanted(counters, processes, shown, shown_count);
    const uint64_t deadline = number_now_ns() + OPENING_TIME_MS * NS_PER_MS;
    for (size_t i = 0; i < counters->wanted->len; i++) {
        const struct process *process = counters->wanted->pdata[i];
        struct counted *counted = find_counted(counters, process);
        if (counted) {
            counted->last_wanted = counters->update;
        } else if (!has_room_for(counters, process)) {
            counters->wants_all = true;
        } else if (number_now_ns() < deadline) {
            start_counting(counters, process);
        }
    }
}

void process_counters_release(struct process_counters *counters)
{
    g_hash_table_remove_all(counters->counted);
    g_hash_table_remove_all(counters->scopes);
    g_clear_pointer(&counters->all, counted_free);
    counters->threads = 0;
}

const struct value *process_counters_value(const struct process_counters *counters,
                                           const struct process *process, size_t row)
{
    const size_t scope =
        GPOINTER_TO_SIZE(g_hash_table_lookup(counters->scopes, GINT_TO_POINTER(process->pid)));
    if (scope) {
        return &counters->values[scope * counters->schema->rows->len + row];
    }
    const struct counted *counted = find_counted(counters, process);
    return counted && counted->has_values ? &counted->values[row] : NULL;
}

const char *process_counters_refusal(const struct process_counters *counters,
                                     const struct process *process)
{
    const struct counted *counted = find_counted(counters, process);
    if (!counted && !counters->all && !has_room_for(counters, process)) {
        return "it has more threads than the list has room to count";
    }
    return counted ? counted->refusal : NULL;
}
