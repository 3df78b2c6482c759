#include "backend/sources/regions/marked_threads.h"

#include "backend/sources/live/thread_tracker.h"
#include "backend/sources/regions/region_groups.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* For a thread that was preempted within a marker. After that, its counts go in a later frame. */
#define SETTLE_NS (100 * NS_PER_MS)
/* By this much, two groups may disagree on when one took the other's counters. */
#define HANDOVER_NS (100 * READING_NS_PER_US)

enum {
    SETTLE_STEP_US = 50,
    MAX_THREADS = 8192,
    MAX_LOSSES = 16 /* a thread that keeps losing its counters is left with its calls */
};

struct marked_thread {
    struct task task;
    struct region_fds fds;
    struct region_area *area;
    unsigned losses;
};

/* What the threads' pinned groups have counted of one counter. */
struct stand_in {
    struct reading reading; /* since the last frame */
    bool is_needed;         /* the inherited group does not fit beside them */
    int64_t lead_ns;        /* they are read after the total, so they may be ahead of it */
};

struct thread_calls {
    struct task task;
    uint64_t calls;
};

struct marked_threads {
    struct live *live;
    GPtrArray *threads;
    GArray *calls; /* struct thread_calls, for the next frame: a thread may get its row only then */
    struct region_sums *sums;
    struct region_groups groups;
    size_t calls_counter; /* or GROUP_NO_COUNTER */
    /* By counter: */
    struct reading *common; /* says which regions lack */
    struct stand_in *stand_ins;
};

static void free_thread(void *element)
{
    struct marked_thread *thread = element;
    /* On Arm, to read a counter that has just been stopped may raise SIGILL. */
    area_close(thread->area);
    if (area_is_settled(thread->area)) {
        region_fds_disable(&thread->fds);
    }
    area_free(thread->area);
    region_fds_clear(&thread->fds);
    g_free(thread);
}

struct marked_threads *marked_threads_new(struct live *live)
{
    struct marked_threads *threads = g_new(struct marked_threads, 1);
    *threads =
        (struct marked_threads){.live = live,
                                .threads = g_ptr_array_new_with_free_func(free_thread),
                                .calls = g_array_new(false, false, sizeof(struct thread_calls)),
                                .sums = region_sums_new(&live->source, &live->next_key),
                                .calls_counter = GROUP_NO_COUNTER};
    return threads;
}

void marked_threads_free(struct marked_threads *threads)
{
    g_ptr_array_unref(threads->threads);
    g_array_unref(threads->calls);
    region_sums_free(threads->sums);
    region_groups_clear(&threads->groups);
    g_free(threads->common);
    g_free(threads->stand_ins);
    g_free(threads);
}

static struct marked_thread *thread_at(const struct marked_threads *threads, size_t index)
{
    return threads->threads->pdata[index];
}

static bool is_gone(const struct marked_thread *thread)
{
    return tgkill(thread->task.pid, thread->task.tid, 0) != 0 && errno == ESRCH;
}

/* Also true for one that nobody has waited for yet, but slower. */
static bool has_ended(const struct marked_thread *thread)
{
    struct task_stat stat;
    return is_gone(thread) || (task_read_stat(thread->task, &stat) && task_is_dead(&stat));
}

static bool await_settling(const struct marked_thread *thread, uint64_t deadline)
{
    while (!area_is_settled(thread->area) && number_now_ns() < deadline && !has_ended(thread)) {
        g_usleep(SETTLE_STEP_US);
    }
    return area_is_settled(thread->area);
}

/* With several groups, the inherited ones would take turns on the counters that are left. */
static bool may_stand_in(const struct marked_threads *threads, size_t index)
{
    const GPtrArray *groups = threads->groups.groups;
    const struct group *group = groups->pdata[index];
    for (guint i = 0; i < groups->len; i++) {
        const struct group *other = groups->pdata[i];
        if (i != index && other->resource == PLAN_CORE && other->core_type == group->core_type) {
            return false;
        }
    }
    return region_groups_is_pinned(&threads->groups, index);
}

/* Also of a thread that has exited, until its last frame. */
static struct reading *find_row(const struct marked_threads *threads, struct task task)
{
    const struct thread_tracker *tracker = threads->live->tracker;
    const struct tracked_thread *tracked =
        tracker ? g_hash_table_lookup(tracker->by_tid, GINT_TO_POINTER(task.tid)) : NULL;
    return tracked ? tracked->readings : NULL;
}

/* Reads the thread's counters. `row` is its readings if a frame is being made, or NULL. */
static bool read_counters(struct marked_threads *threads, struct marked_thread *thread,
                          struct reading *row)
{
    const struct area_layout *layout = &thread->fds.layout;
    const uint64_t *now = thread->fds.slots;
    uint64_t before[HWTOP_MAX_SLOTS];
    memcpy(before, now, sizeof before);
    const bool is_whole = region_fds_read(&thread->fds);
    for (uint32_t i = 0; i < layout->group_count; i++) {
        const uint32_t first = layout->groups[i].first_slot + HWTOP_GROUP_TIMES;
        const uint64_t running = now[first - 1] - before[first - 1];
        for (uint32_t slot = first;
             may_stand_in(threads, i) && slot < first + layout->groups[i].event_count; slot++) {
            const size_t counter = layout->counters[slot];
            const struct reading more = {.value = now[slot] - before[slot], .running = running};
            reading_add(&threads->stand_ins[counter].reading, &more);
            if (row && row[counter].running < row[counter].enabled) {
                row[counter].value += more.value;
                row[counter].running =
                    MIN(row[counter].enabled, row[counter].running + running + HANDOVER_NS);
            }
        }
    }
    return is_whole;
}

static void add_calls(const struct marked_threads *threads, struct task task, uint64_t calls)
{
    const struct thread_calls more = {task, calls};
    g_array_append_val(threads->calls, more);
}

static void give_calls_to_rows(const struct marked_threads *threads)
{
    for (guint i = 0; threads->live->tracker && i < threads->calls->len; i++) {
        const struct thread_calls *each = &g_array_index(threads->calls, struct thread_calls, i);
        struct reading *row = find_row(threads, each->task);
        (row ? row : threads->live->tracker->rest)[threads->calls_counter].value += each->calls;
    }
    g_array_set_size(threads->calls, 0);
}

static void report_losses(const struct marked_threads *threads, const struct marked_thread *thread)
{
    struct source *source = &threads->live->source;
    if (area_has_lost_counters(thread->area)) {
        source_notify(source, NOTICE_REGION,
                      "a thread lost the counters for its regions, as when the program closes "
                      "descriptors that are not its own; regions open then lack a part");
    }
    if (area_is_uncounted(thread->area) && !thread->fds.layout.lacks_groups) {
        source_notify(source, NOTICE_REGION,
                      "a thread had no descriptors to spare, so its regions have only their calls; "
                      "raise the program's ulimit -n");
    }
}

/* Takes all that the thread has counted, and lets it go. */
static void retire(struct marked_threads *threads, guint index, bool is_over, uint64_t deadline)
{
    struct marked_thread *thread = thread_at(threads, index);
    area_close(thread->area);
    if (!is_over) {
        await_settling(thread, deadline);
    }
    const uint64_t calls = area_take_all(thread->area, threads->sums, is_over);
    const bool is_open = area_look_at_open_region(thread->area);
    if (read_counters(threads, thread, is_over ? find_row(threads, thread->task) : NULL) &&
        is_open) {
        area_take_open_region(thread->area, thread->fds.slots);
    }
    add_calls(threads, thread->task, calls);
    report_losses(threads, thread);
    g_ptr_array_remove_index_fast(threads->threads, index);
}

static void describe_counters(struct marked_threads *threads, const struct schema *schema)
{
    const struct area_layout *layout = &threads->groups.layout;
    g_autoptr(GString) lacking = g_string_new(NULL);
    for (size_t i = 0; i < schema->counters->len; i++) {
        threads->common[i].missing =
            i == threads->calls_counter ? STATUS_EXACT : STATUS_UNSUPPORTED;
    }
    for (uint32_t i = 0; i < layout->group_count; i++) {
        const uint32_t first = layout->groups[i].first_slot + HWTOP_GROUP_TIMES;
        for (uint32_t slot = first; slot < first + layout->groups[i].event_count; slot++) {
            threads->common[layout->counters[slot]].missing = STATUS_EXACT;
        }
        threads->live->has_pinned_regions |= region_groups_is_pinned(&threads->groups, i);
    }
    for (size_t i = 0; i < schema->counters->len; i++) {
        const struct counter *counter = schema_counter(schema, i);
        if (threads->common[i].missing && status_has_number(counter->status)) {
            g_string_append_printf(lacking, "%s%s", lacking->len ? ", " : "", counter->name);
        }
    }
    if (lacking->len > 0) {
        static const char reason[] = "a thread cannot read it at its markers; see hwtop.h(3)";
        source_add_notice(&threads->live->source,
                          notice_new(NOTICE_REGION, reason,
                                     g_strdup_printf("regions lack %s: %s", lacking->str, reason)));
    }
}

bool marked_threads_select(struct marked_threads *threads, const struct probed_plan *probed,
                           const struct schema *schema)
{
    const size_t width = schema->counters->len;
    const uint64_t deadline = number_now_ns() + SETTLE_NS;
    while (threads->threads->len > 0) {
        retire(threads, 0, has_ended(thread_at(threads, 0)), deadline);
    }
    g_autofree size_t *matches = live_match_counters(threads->live, schema);
    region_sums_set_counters(threads->sums, width, matches);
    region_groups_clear(&threads->groups);
    g_free(threads->common);
    g_free(threads->stand_ins);
    threads->common = g_new0(struct reading, width + 1);
    threads->stand_ins = g_new0(struct stand_in, width + 1);
    threads->live->has_pinned_regions = false;
    threads->calls_counter = GROUP_NO_COUNTER;
    for (size_t i = 0; i < width; i++) {
        if (probed_plan_probe(probed, i)->task == TASK_CALLS) {
            threads->calls_counter = i;
        }
    }
    if (threads->calls_counter == GROUP_NO_COUNTER) {
        return false;
    }
    region_groups_init(&threads->groups, probed, &threads->live->options, schema);
    describe_counters(threads, schema);
    return true;
}

/* Makes room, and returns how often the thread has lost its counters. */
static unsigned retire_earlier(struct marked_threads *threads, struct task task)
{
    unsigned losses = 0;
    for (guint i = threads->threads->len; i-- > 0;) {
        const struct marked_thread *thread = thread_at(threads, i);
        if (thread->task.tid == task.tid) {
            /* Without a loss it has called exec, or its id has been used again. */
            const bool has_lost = area_has_lost_counters(thread->area);
            losses = has_lost ? thread->losses + 1 : 0;
            retire(threads, i, !has_lost, 0);
        } else if (is_gone(thread)) {
            retire(threads, i, true, 0);
        }
    }
    return losses;
}

void marked_threads_add(struct marked_threads *threads, const struct listener_request *request,
                        struct task task, bool saw_start)
{
    if (threads->calls_counter == GROUP_NO_COUNTER) {
        listener_answer(request, HWTOP_NOT_THIS_THREAD, NULL, 0);
        return;
    }
    struct marked_thread thread = {.task = task, .losses = retire_earlier(threads, task)};
    errno = EBUSY;
    region_fds_open(&thread.fds, thread.losses < MAX_LOSSES ? &threads->groups : NULL, task.tid);
    if (thread.fds.layout.lacks_groups) {
        source_notify(&threads->live->source, NOTICE_REGION,
                      "a thread's regions have only their calls, as its counters did not open: %s",
                      g_strerror(errno));
    }
    int fd = -1;
    thread.area =
        threads->threads->len < MAX_THREADS ? area_new(&thread.fds.layout, saw_start, &fd) : NULL;
    if (thread.area) {
        g_array_prepend_val(thread.fds.passed, fd);
        listener_answer(request, HWTOP_GRANTED, &g_array_index(thread.fds.passed, int, 0),
                        thread.fds.passed->len);
        g_ptr_array_add(threads->threads, g_memdup2(&thread, sizeof thread));
    } else {
        listener_answer(request, HWTOP_NO_ANSWER, NULL, 0);
        region_fds_clear(&thread.fds);
    }
    if (fd >= 0) {
        close(fd);
    }
}

/* A group that does not fit beside a pinned one never runs while that does. So the time that the
 * total lacks is just the time that the pinned groups have, and their counts make it whole. */
static void stand_in_for_total(const struct marked_threads *threads)
{
    struct reading *total = frame_builder_readings(&threads->live->builder, 0);
    for (size_t i = 0; i < threads->live->builder.width; i++) {
        struct stand_in *stand_in = &threads->stand_ins[i];
        const uint64_t lacking = total[i].enabled - MIN(total[i].enabled, total[i].running);
        stand_in->is_needed |=
            stand_in->reading.running > 0 && lacking > stand_in->reading.running / 2;
        if (stand_in->is_needed) {
            stand_in->lead_ns += (int64_t)stand_in->reading.running - (int64_t)lacking;
            const uint64_t gap = (uint64_t)MAX(-stand_in->lead_ns, 0);
            total[i].value += stand_in->reading.value;
            total[i].running = total[i].enabled - (gap > HANDOVER_NS ? MIN(gap, lacking) : 0);
            stand_in->lead_ns = MAX(stand_in->lead_ns, 0);
        }
        stand_in->reading = (struct reading){0};
    }
}

static void read_thread(struct marked_threads *threads, struct marked_thread *thread)
{
    add_calls(threads, thread->task, area_take_half(thread->area, threads->sums));
    const bool is_open = area_look_at_open_region(thread->area);
    if ((is_open || threads->live->has_pinned_regions) &&
        read_counters(threads, thread, find_row(threads, thread->task)) && is_open) {
        area_take_open_region(thread->area, thread->fds.slots);
    }
    report_losses(threads, thread);
}

void marked_threads_read(struct marked_threads *threads, bool has_missed)
{
    struct live *live = threads->live;
    if (threads->calls_counter == GROUP_NO_COUNTER) {
        return;
    }
    for (guint i = 0; i < threads->threads->len; i++) {
        area_switch_halves(thread_at(threads, i)->area);
    }
    const uint64_t deadline = number_now_ns() + SETTLE_NS;
    for (guint i = threads->threads->len; i-- > 0;) {
        struct marked_thread *thread = thread_at(threads, i);
        const bool is_settled = await_settling(thread, deadline);
        if (live->source.ended || !is_settled ? has_ended(thread) : is_gone(thread)) {
            retire(threads, i, true, 0);
        } else if (is_settled) {
            read_thread(threads, thread);
        } else {
            has_missed = true;
        }
    }
    give_calls_to_rows(threads);
    stand_in_for_total(threads);
    g_autofree struct reading *common =
        g_memdup2(threads->common, live->builder.width * sizeof *common);
    for (size_t i = 0; has_missed && i < live->builder.width; i++) {
        reading_add(&common[i], &(struct reading){.missing = STATUS_SCALED});
    }
    region_sums_take(threads->sums, &live->builder, threads->calls_counter, common,
                     live->options.scopes & SCOPE_BIT(SCOPE_REGION));
    if (live->source.ended && region_sums_are_empty(threads->sums) && !has_missed) {
        source_notify(&live->source, NOTICE_REGION,
                      "no region was entered; a program marks its regions with hwtop.h, which a "
                      "setuid program ignores");
    }
}
