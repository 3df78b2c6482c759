#include "backend/sources/bpf/bpf_backend.h"

#include "backend/sources/bpf/columns.h"
#include "backend/sources/bpf/walked_tasks.h"
#include "backend/sources/live/thread_tracker.h"
#include "base/file.h"
#include "base/number.h"

#include <string.h>

/* How often the slots of threads that have ended are freed between frames. */
#define COLLECT_PERIOD_NS (100 * NS_PER_MS)

enum {
    SPARE_SLOTS = 16384, /* beyond the threads at the start */
    SPARE_COLUMNS = 4,   /* for events that are picked later */
    /* In batches, slots are freed between frames only after so many births and deaths. */
    FEW_CHANGES = 100
};

struct bpf_backend {
    struct backend backend;
    struct slice_program *program;
    struct slice_columns *columns;
    /* By slot: */
    char *seen;                      /* a copy of each, as it was last read */
    struct tracked_thread **threads; /* NULL for one that has no row */

    struct slice_slot *copy; /* of the one that is being read */
    size_t width;            /* the number of counters */
    struct reading *gains;   /* by counter, of that slot */
    struct reading *pending; /* by counter, the total for the next frame */
    bool had_slotless;       /* a thread without a slot has run since the last frame */
    uint64_t serial;         /* of births and deaths, when the slots were last read */
    uint32_t misses;         /* of all CPUs, at the last frame */
};

static struct slice_slot *seen_slot(const struct bpf_backend *bpf, uint32_t index)
{
    return (struct slice_slot *)(bpf->seen + index * bpf->program->slot_size);
}

static uint32_t count_slots(const struct slice_program *program)
{
    return MIN(program->settings.cpus + program->control->used_slots, program->settings.slots);
}

static uint64_t load(const __u64 *shared)
{
    return __atomic_load_n(shared, __ATOMIC_ACQUIRE);
}

/* The program may be adding to the slot on another CPU. */
static void copy_slot(const struct bpf_backend *bpf, const struct slice_slot *slot)
{
    for (;;) {
        const uint64_t sequence = load(&slot->sequence);
        memcpy(bpf->copy, slot, bpf->program->slot_size);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (sequence % 2 == 0 && load(&slot->sequence) == sequence) {
            return;
        }
    }
}

static struct listed_thread identify(const struct slice_slot *slot)
{
    struct listed_thread thread = {.task = {slot->pid, slot->tid},
                                   .start = tasks_start_of(slot->start_ns)};
    memcpy(thread.name, slot->name, sizeof slot->name - 1);
    return thread;
}

static void read_slot(struct bpf_backend *bpf, uint32_t index)
{
    const struct slice_slot *slot = slice_program_slot(bpf->program, index);
    struct slice_slot *seen = seen_slot(bpf, index);
    struct tracked_thread *thread = bpf->threads[index];
    if (load(&slot->sequence) == seen->sequence &&
        memcmp(slot->name, seen->name, sizeof seen->name) == 0) {
        return;
    }
    copy_slot(bpf, slot);
    slice_columns_read(bpf->columns, seen, bpf->copy, bpf->gains);
    for (size_t i = 0; i < bpf->width; i++) {
        reading_add(&bpf->pending[i], &bpf->gains[i]);
        if (thread) {
            reading_add(&thread->readings[i], &bpf->gains[i]);
        }
    }
    if (thread && (bpf->copy->tid != seen->tid ||
                   memcmp(bpf->copy->name, seen->name, sizeof seen->name) != 0)) {
        thread_tracker_update_listed(bpf->backend.live->tracker, thread, identify(bpf->copy));
    }
    bpf->had_slotless |= !thread;
    memcpy(seen, bpf->copy, bpf->program->slot_size);
}

static int by_birth(const void *a, const void *b, void *program)
{
    const uint64_t first = slice_program_slot(program, *(const uint32_t *)a)->birth;
    const uint64_t second = slice_program_slot(program, *(const uint32_t *)b)->birth;
    return (first > second) - (first < second);
}

/* Threads that were there before the rows have no order of birth. Each process's main one leads. */
static int by_process(const void *a, const void *b, void *program)
{
    const struct slice_slot *first = slice_program_slot(program, *(const uint32_t *)a);
    const struct slice_slot *second = slice_program_slot(program, *(const uint32_t *)b);
    if (first->pid != second->pid) {
        return first->pid - second->pid;
    }
    return (first->tid == first->pid ? 0 : first->tid) -
           (second->tid == second->pid ? 0 : second->tid);
}

static bool is_by(const __u64 *birth_or_death, uint64_t serial)
{
    const uint64_t own = load(birth_or_death);
    return own != 0 && own <= serial;
}

static void add_rows(struct bpf_backend *bpf, uint64_t serial)
{
    struct slice_program *program = bpf->program;
    struct thread_tracker *tracker = bpf->backend.live->tracker;
    g_autoptr(GArray) born = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = program->settings.cpus, end = count_slots(program); i < end; i++) {
        if (!bpf->threads[i] && is_by(&slice_program_slot(program, i)->birth, serial)) {
            g_array_append_val(born, i);
        }
    }
    g_array_sort_with_data(born, tracker->is_new ? by_process : by_birth, program);
    for (guint i = 0; i < born->len; i++) {
        const uint32_t index = g_array_index(born, uint32_t, i);
        copy_slot(bpf, slice_program_slot(program, index));
        bpf->threads[index] = thread_tracker_add_listed(tracker, identify(bpf->copy));
        seen_slot(bpf, index)->tid = bpf->copy->tid;
        memcpy(seen_slot(bpf, index)->name, bpf->copy->name, sizeof bpf->copy->name);
    }
}

/* Takes what the slots have gained, and frees those whose threads have ended. Births and deaths
 * count only up to one moment, or a process could seem to end with a thread whose successor is in a
 * slot that had been passed. */
static void collect(struct bpf_backend *bpf)
{
    const struct slice_program *program = bpf->program;
    const uint64_t serial = load((const __u64 *)&program->control->serial);
    if (bpf->backend.live->tracker && program->control->by_thread) {
        add_rows(bpf, serial);
    }
    for (uint32_t i = 0; i < program->settings.cpus; i++) {
        read_slot(bpf, i);
    }
    for (uint32_t i = program->settings.cpus, end = count_slots(program); i < end; i++) {
        const struct slice_slot *slot = slice_program_slot(program, i);
        if (!is_by(&slot->birth, serial)) {
            continue;
        }
        const bool has_ended = is_by(&slot->death, serial);
        read_slot(bpf, i);
        if (bpf->threads[i]) {
            bpf->threads[i]->has_exited = has_ended;
        }
        if (bpf->threads[i] && has_ended) {
            const struct task_entry last = walked_tasks_make_entry(&slot->sums, slot->death_ns);
            bpf->threads[i]->at_death = g_memdup2(&last, sizeof last);
        }
        if (has_ended) {
            bpf->threads[i] = NULL;
            slice_program_free_slot(program, i);
        }
    }
    const bool can_await_frame =
        bpf->backend.live->options.works_in_batches && serial - bpf->serial < FEW_CHANGES;
    bpf->serial = serial;
    bpf->backend.wake_time =
        program->control->by_thread
            ? number_now_ns() + (can_await_frame ? LIVE_BATCH_PERIOD_NS : COLLECT_PERIOD_NS)
            : TIME_NEVER;
}

/* Collects up to now, and moves the total to `sum`, by counter. */
static void take_total(struct bpf_backend *bpf, struct reading *sum)
{
    slice_program_flush(bpf->program, false);
    collect(bpf);
    for (size_t i = 0; i < bpf->width; i++) {
        reading_add(&sum[i], &bpf->pending[i]);
    }
    memset(bpf->pending, 0, bpf->width * sizeof *bpf->pending);
}

/* Lets the slots' counts begin now in some columns, or in all of their counts. */
static void discard(const struct bpf_backend *bpf, uint32_t columns, bool with_time)
{
    for (uint32_t i = 0, end = count_slots(bpf->program); i < end; i++) {
        struct slice_slot *seen = seen_slot(bpf, i);
        copy_slot(bpf, slice_program_slot(bpf->program, i));
        for (size_t k = 0; k < bpf->program->settings.columns; k++) {
            seen->columns[k] = columns >> k & 1 ? bpf->copy->columns[k] : seen->columns[k];
        }
        if (with_time) {
            *seen = *bpf->copy;
        }
    }
}

static bool select_bpf(struct backend *backend, const struct probed_plan *probed,
                       struct schema *schema, GError **error)
{
    struct bpf_backend *bpf = (struct bpf_backend *)backend;
    struct live *live = backend->live;
    if (live->probed) {
        slice_program_flush(bpf->program, false);
        collect(bpf);
    }
    uint32_t added = 0;
    if (!slice_columns_change(bpf->columns, live, probed, schema, &added, error)) {
        return false;
    }
    discard(bpf, added, !live->probed);
    bpf->pending = live_rematch_readings(live, schema, bpf->pending);
    bpf->width = schema->counters->len;
    g_free(bpf->gains);
    bpf->gains = g_new0(struct reading, bpf->width + 1);
    return true;
}

static bool wake_bpf(struct backend *backend)
{
    if (number_now_ns() >= backend->wake_time) {
        collect((struct bpf_backend *)backend);
    }
    return false;
}

static void mark_inexact(const struct live *live, struct reading *readings)
{
    for (size_t i = 0; i < live->source.schema->counters->len; i++) {
        if (probed_plan_probe(live->probed, i)->encodings->len > 0) {
            reading_add(&readings[i], &(struct reading){.enabled = 1, .missing = STATUS_SCALED});
        }
    }
}

/* launch_start returns a moment before the exec renames the command. Its new memory gets
 * the arguments only after that. */
static bool has_left_exec(const struct live *live)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", launch_pid(live->target->launch));
    g_autofree char *arguments = NULL;
    size_t size = 0;
    return live->source.ended || (g_file_get_contents(path, &arguments, &size, NULL) && size > 0);
}

static void check_misses(struct bpf_backend *bpf)
{
    struct live *live = bpf->backend.live;
    uint32_t misses = 0;
    for (uint32_t cpu = 0; cpu < bpf->program->settings.cpus; cpu++) {
        misses += bpf->program->cpus[cpu].misses;
    }
    const volatile __u32 *awaits_exec = &bpf->program->control->awaits_exec;
    const bool has_missed_exec = *awaits_exec && has_left_exec(live) && *awaits_exec;
    if (has_missed_exec) {
        bpf->program->control->awaits_exec = false;
        mark_inexact(live, frame_builder_readings(&live->builder, 0));
        for (guint i = 0; live->tracker && i < live->tracker->threads->len; i++) {
            mark_inexact(live, thread_tracker_at(live->tracker, i)->readings);
        }
    }
    if (misses != bpf->misses || has_missed_exec) {
        source_notify(&live->source, NOTICE_INCOMPLETE,
                      "the kernel skipped a run of the BPF program, so some counts are not exact; "
                      "--backend perf has no such gaps");
    }
    bpf->misses = misses;
}

static void check_room(const struct bpf_backend *bpf)
{
    struct live *live = bpf->backend.live;
    if (!live->tracker || !bpf->program->control->slotless || !bpf->had_slotless) {
        return;
    }
    for (guint i = 0; i < live->tracker->processes->len; i++) {
        ((struct tracked_process *)live->tracker->processes->pdata[i])->had_unseen = true;
    }
    source_notify(&live->source, NOTICE_INCOMPLETE,
                  "the BPF map of %u threads was full; further ones are in the total, and in the "
                  "row (short-lived)",
                  bpf->program->settings.slots - bpf->program->settings.cpus);
}

static void read_bpf(struct backend *backend)
{
    struct bpf_backend *bpf = (struct bpf_backend *)backend;
    struct live *live = backend->live;
    take_total(bpf, frame_builder_readings(&live->builder, 0));
    for (guint i = 0; live->tracker && i < live->tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_at(live->tracker, i);
        thread->scope.ended = thread->has_exited;
    }
    check_misses(bpf);
    check_room(bpf);
    bpf->had_slotless = false;
}

static bool adapt_bpf(struct backend *backend, GError **error)
{
    const struct bpf_backend *bpf = (struct bpf_backend *)backend;
    struct live *live = backend->live;
    struct group *starved = NULL;
    if (!slice_columns_follow(bpf->columns, &starved, error)) {
        return false;
    }
    if (!starved || live->options.one_pass) {
        return true;
    }
    starved->waited_ns = 0;
    return !probed_plan_ask_less(live->probed, starved) || live_count(live, live->probed, error);
}

static void list_processes(const struct backend *backend, GArray *pids)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct slice_task));
    slice_program_walk(((const struct bpf_backend *)backend)->program, false, tasks);
    for (guint i = 0; i < tasks->len; i++) {
        g_array_append_val(pids, g_array_index(tasks, struct slice_task, i).pid);
    }
}

static uint64_t count_births(struct backend *backend)
{
    return ((const struct bpf_backend *)backend)->program->control->births;
}

static void follow_threads(struct backend *backend)
{
    const struct bpf_backend *bpf = (struct bpf_backend *)backend;
    if (!backend->live->tracker) {
        bpf->program->control->by_thread = false;
        memset(bpf->threads, 0, count_slots(bpf->program) * sizeof(struct tracked_thread *));
    }
}

static void list_threads(struct backend *backend)
{
    struct bpf_backend *bpf = (struct bpf_backend *)backend;
    struct live *live = backend->live;
    const struct slice_program *program = bpf->program;
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct slice_task));
    collect(bpf); /* so that threads that have ended get no row */
    program->control->by_thread = true;
    if (!slice_program_walk(program, false, tasks)) {
        program->control->slotless++;
    }
    slice_program_flush(program, true);
    /* What came before the slots is no thread's. Nor is it short-lived. */
    for (uint32_t i = 0; i < program->settings.cpus; i++) {
        read_slot(bpf, i);
    }
    for (size_t i = 0; i < bpf->width; i++) {
        if (live->origin) {
            reading_add(&live->unshared[i], &bpf->pending[i]);
        }
        bpf->pending[i] = (struct reading){0};
    }
    bpf->had_slotless = false;
    collect(bpf);
}

void bpf_backend_hand_over(struct backend *backend, uint64_t since)
{
    struct live *live = backend->live;
    take_total((struct bpf_backend *)backend, live->unshared);
    /* If the target has run meanwhile, both back ends may have counted a moment of it. */
    const struct slice_program *program = ((struct bpf_backend *)backend)->program;
    for (uint32_t cpu = 0; cpu < program->settings.cpus; cpu++) {
        if (program->cpus[cpu].start_ns >= since) {
            mark_inexact(live, live->unshared);
            break;
        }
    }
}

static void free_bpf(struct backend *backend)
{
    struct bpf_backend *bpf = (struct bpf_backend *)backend;
    g_clear_pointer(&backend->live->target->table, walked_tasks_free);
    slice_columns_free(bpf->columns);
    slice_program_free(bpf->program);
    g_free(bpf->seen);
    g_free(bpf->threads);
    g_free(bpf->copy);
    g_free(bpf->gains);
    g_free(bpf->pending);
    g_free(bpf);
}

char *bpf_backend_refusal(const struct live *live, const struct backend *backend,
                          const struct probed_plan *probed)
{
    const enum target_kind kind = live->target->request->kind;
    if (kind != TARGET_PROCESSES && kind != TARGET_COMMAND) {
        return g_strdup("BPF counts only whole processes");
    }
    for (size_t i = 0; live->options.has_all_processes && i < probed->probe_count; i++) {
        if (probed->probes[i].status == STATUS_EXACT && probed->probes[i].encodings->len == 0) {
            return g_strdup("/proc is read for one target at a time");
        }
    }
    const char *beyond = NULL;
    const size_t needed = slice_columns_needed(probed, &live->options, &beyond);
    const size_t room = backend ? ((const struct bpf_backend *)backend)->program->settings.columns
                                : SLICE_MAX_COLUMNS;
    return beyond          ? g_strdup_printf("BPF cannot count %s", beyond)
           : needed > room ? g_strdup_printf("BPF has room for %zu events", room)
                           : NULL;
}

/* An upper bound, since descendants would take long to list. */
static uint32_t count_all_threads(void)
{
    g_autofree char *load = NULL;
    const char *slash =
        g_file_get_contents("/proc/loadavg", &load, NULL, NULL) ? strchr(load, '/') : NULL;
    return slash ? (uint32_t)g_ascii_strtoull(slash + 1, NULL, 10) : 0;
}

static bool attach(struct bpf_backend *bpf, size_t columns, GError **error)
{
    const struct live *live = bpf->backend.live;
    const struct open_target *target = live->target;
    const struct slice_settings settings = {
        .slots = count_all_threads() + SPARE_SLOTS,
        .columns = (uint32_t)MIN(columns + SPARE_COLUMNS, SLICE_MAX_COLUMNS),
        .has_descendants = open_target_has_descendants(target),
        .has_all_processes = live->options.has_all_processes};
    if (!(bpf->program = slice_program_new(settings, target->named->len, error)) ||
        !(bpf->columns = slice_columns_new(bpf->program, error))) {
        return false;
    }
    bpf->seen = g_malloc0_n(bpf->program->settings.slots, bpf->program->slot_size);
    bpf->threads = g_new0(struct tracked_thread *, bpf->program->settings.slots);
    bpf->copy = g_malloc(bpf->program->slot_size);
    bpf->program->control->awaits_exec = open_target_awaits_exec(target);
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    for (size_t i = 0; i < target->named->len; i++) {
        const struct target_task *named = open_target_task(target, i);
        g_array_append_vals(pids, &named->task.pid, task_is_same(named->task, named->start));
    }
    return slice_program_attach(bpf->program, pids, error);
}

struct backend *bpf_backend_new(struct live *live, const struct probed_plan *probed, GError **error)
{
    static const struct backend_ops ops = {.select = select_bpf,
                                           .wake = wake_bpf,
                                           .read = read_bpf,
                                           .adapt = adapt_bpf,
                                           .list_processes = list_processes,
                                           .count_births = count_births,
                                           .list_threads = list_threads,
                                           .follow_threads = follow_threads,
                                           .free = free_bpf};
    struct bpf_backend *bpf = g_new(struct bpf_backend, 1);
    *bpf = (struct bpf_backend){.backend = {&ops, live, TIME_NEVER}};
    if (!attach(bpf, slice_columns_needed(probed, &live->options, NULL), error)) {
        free_bpf(&bpf->backend);
        return NULL;
    }
    live->target->table = live->options.has_all_processes ? NULL : walked_tasks_new(bpf->program);
    return &bpf->backend;
}

bool bpf_backend_try(GError **error)
{
    struct slice_program *program =
        slice_program_new((struct slice_settings){.columns = 1}, 0, error);
    slice_program_free(program);
    return program != NULL;
}
