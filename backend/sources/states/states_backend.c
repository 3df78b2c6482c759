/* The back end for the time that threads are queued, blocked or throttled. For rows of threads it
 * gives the time in each mode too, so that all parts of a thread's life come from the same looks.
 */
#include "backend/sources/live/thread_tracker.h"
#include "backend/sources/states/thread_look.h"
#include "backend/sources/states/thread_states.h"
#include "backend/sources/states/throttle.h"

/* Threads are looked at between frames no more often than this, nor for over 1% of the time. */
#define LOOK_PERIOD_NS (100 * NS_PER_MS)
#define KINDS_PERIOD_NS (10 * NS_PER_MS)
#define LOOK_COST_FACTOR 100
/* Where no row has the throttled time, a batch reads it this often, for the notice alone. */
#define THROTTLE_NOTICE_PERIOD_NS (10 * NS_PER_SECOND)

#define TASK_BIT(event) (1U << (event))
#define MODE_BITS (TASK_BIT(TASK_USER_TIME) | TASK_BIT(TASK_SYSTEM_TIME))
#define KIND_BITS                                                                                  \
    ((TASK_BIT(TASK_WAIT_OTHER + 1) - TASK_BIT(TASK_WAIT_LOCK)) | TASK_BIT(TASK_WAIT_MUTEX))
#define STATE_BITS (TASK_BIT(TASK_QUEUE_TIME) | TASK_BIT(TASK_WAIT_TIME) | KIND_BITS)

G_STATIC_ASSERT(TASK_WAIT_OTHER - TASK_WAIT_LOCK == WAIT_OTHER);

struct states_backend {
    struct backend backend;
    unsigned wanted;              /* TASK_BITs */
    bool is_possible;             /* see thread_look_is_possible */
    struct thread_states *states; /* or NULL */
    struct throttle *throttle;    /* or NULL */
    uint64_t look_time;           /* of the next, unless that can await the frame */
    uint64_t follow_time;         /* for throttle_follow */
    uint64_t take_time;           /* for throttle_take */
    struct time_split total;      /* of the frame that is being made */
};

static enum task_event event_of(const struct live *live, size_t counter)
{
    return probed_plan_probe(live->probed, counter)->task;
}

static uint64_t period_of(const struct states_backend *self)
{
    if (live_works_only_for_frames(self->backend.live)) {
        return NS_PER_SECOND;
    }
    return self->wanted & KIND_BITS ? KINDS_PERIOD_NS : LOOK_PERIOD_NS;
}

/* Looks between frames find the kinds of waits, and what would go with a thread that ends: its
 * time in each mode, and in the queue after wakeups. So a batch does without them for threads whose
 * end the log will tell of, and that have lasted or will leave their sums. For other threads it has
 * fewer, the longer none has been born or woken. */
static uint64_t delay_of_looks(const struct states_backend *self)
{
    if (!self->backend.live->options.works_in_batches || self->wanted & KIND_BITS) {
        return 0;
    }
    if (!self->states || thread_states_are_steady(self->states, LIVE_BATCH_PERIOD_NS)) {
        return LIVE_BATCH_PERIOD_NS;
    }
    return self->wanted & MODE_BITS
               ? 0
               : MIN(thread_states_time_without_wakeups(self->states), LIVE_BATCH_PERIOD_NS);
}

static uint64_t time_of_next_look(const struct states_backend *self)
{
    return !self->states && !self->throttle ? TIME_NEVER : self->look_time + delay_of_looks(self);
}

static void set_wake_time(struct states_backend *self)
{
    self->backend.wake_time =
        MIN(time_of_next_look(self),
            self->states ? thread_states_drain_time(self->states) : TIME_NEVER);
}

static void follow_threads(struct backend *backend)
{
    struct states_backend *self = (struct states_backend *)backend;
    const bool with_kinds = self->wanted & KIND_BITS;
    if (!self->is_possible ||
        !(self->wanted & (STATE_BITS | (backend->live->tracker ? MODE_BITS : 0)))) {
        g_clear_pointer(&self->states, thread_states_free);
    } else if (self->states) {
        thread_states_ask_kinds(self->states, with_kinds);
    } else {
        self->states = thread_states_new(backend->live, with_kinds);
    }
    self->look_time = number_now_ns() + period_of(self);
    set_wake_time(self);
}

static void describe_counter(const struct states_backend *self, enum task_event event,
                             struct schema *schema, size_t index)
{
    struct counter *counter = schema_counter(schema, index);
    counter->is_scaled |= event != TASK_NO_EVENT;
    if (event == TASK_THROTTLED_TIME && !self->throttle) {
        schema_set_missing(schema, index, STATUS_UNSUPPORTED,
                           "no mounted cgroup with the cpu controller holds the target");
    } else if (event == TASK_THROTTLED_TIME) {
        row_set(&counter->reason, "it is kept for a cgroup as a whole");
    } else if (TASK_BIT(event) & STATE_BITS && !self->is_possible) {
        schema_set_missing(schema, index, STATUS_UNSUPPORTED,
                           "this kernel keeps no times in /proc/PID/schedstat");
    } else if (TASK_BIT(event) & KIND_BITS) {
        row_set(&counter->reason,
                "no look found the thread waiting, or this user may not trace it");
    } else if (TASK_BIT(event) & STATE_BITS) {
        row_set(&counter->reason, "its thread ended before it was looked at");
    }
}

static bool select_states(struct backend *backend, const struct probed_plan *probed,
                          struct schema *schema, GError **error G_GNUC_UNUSED)
{
    struct states_backend *self = (struct states_backend *)backend;
    self->wanted = 0;
    for (size_t i = 0; i < schema->counters->len; i++) {
        self->wanted |= TASK_BIT(probed_plan_probe(probed, i)->task);
    }
    self->is_possible = self->wanted & (STATE_BITS | MODE_BITS) && thread_look_is_possible();
    if (!(self->wanted & (TASK_BIT(TASK_THROTTLED_TIME) | TASK_BIT(TASK_QUEUE_TIME)))) {
        g_clear_pointer(&self->throttle, throttle_free);
    } else if (!self->throttle) {
        self->throttle = throttle_new(backend->live->target);
    }
    for (size_t i = 0; i < schema->counters->len; i++) {
        describe_counter(self, probed_plan_probe(probed, i)->task, schema, i);
    }
    follow_threads(backend);
    return true;
}

static bool wake_states(struct backend *backend)
{
    struct states_backend *self = (struct states_backend *)backend;
    const uint64_t now = number_now_ns();
    if (self->states) {
        thread_states_drain(self->states);
    }
    set_wake_time(self);
    if (now < time_of_next_look(self)) {
        return false;
    }
    const uint64_t start = number_own_cpu_ns();
    if (self->states && !live_works_only_for_frames(backend->live)) {
        thread_states_look(self->states);
    }
    /* An uneven period keeps the looks out of step with a target that has a steady beat. */
    const uint64_t period = live_slowdown(backend->live) *
                            MAX(period_of(self), (number_own_cpu_ns() - start) * LOOK_COST_FACTOR);
    self->look_time =
        number_now_ns() + (uint64_t)((double)period * g_random_double_range(0.75, 1.25));
    set_wake_time(self);
    if (self->throttle && now >= self->follow_time) {
        throttle_follow(self->throttle);
        self->follow_time =
            now + (backend->live->options.works_in_batches ? NS_PER_SECOND : LOOK_PERIOD_NS);
    }
    return false;
}

/* The kind of a wait is found by sampling, and so is never exact. */
static struct reading reading_of_kind(const struct time_split *split, enum wait_kind kind)
{
    const uint64_t wait = split->states[THREAD_BLOCKED];
    struct reading reading = {.value = split->kinds[kind],
                              .enabled = wait + split->unseen + (wait > 0)};
    for (size_t i = 0; i < WAIT_UNKNOWN; i++) {
        reading.running += split->kinds[i];
    }
    const uint64_t hidden = kind == WAIT_MUTEX ? split->kinds[WAIT_HIDDEN_LOCK] : 0;
    if (kind == WAIT_LOCK) {
        reading.value += split->kinds[WAIT_MUTEX] + split->kinds[WAIT_HIDDEN_LOCK];
    }
    /* Where most of the waits for locks are hidden, what is left says nothing of mutexes. */
    const bool is_denied = (split->is_denied && reading.running == 0) ||
                           hidden > split->kinds[WAIT_LOCK] + split->kinds[WAIT_MUTEX];
    reading.running -= hidden;
    reading.missing = is_denied ? STATUS_DENIED : STATUS_EXACT;
    return reading;
}

static struct reading reading_of_event(const struct time_split *split, enum task_event event)
{
    if (TASK_BIT(event) & KIND_BITS) {
        return reading_of_kind(split, event == TASK_WAIT_MUTEX
                                          ? WAIT_MUTEX
                                          : (enum wait_kind)(event - TASK_WAIT_LOCK));
    }
    const uint64_t run = split->states[THREAD_RUNNING];
    if (TASK_BIT(event) & MODE_BITS) { /* which /proc divides in whole clock ticks */
        return (struct reading){.value =
                                    event == TASK_USER_TIME ? run - split->system : split->system,
                                .enabled = run + split->unseen + (run > 0),
                                .running = run};
    }
    const uint64_t life = run + split->states[THREAD_QUEUED] + split->states[THREAD_BLOCKED];
    return (struct reading){
        .value = split->states[event == TASK_QUEUE_TIME ? THREAD_QUEUED : THREAD_BLOCKED],
        .enabled = life + split->unseen,
        .running = MAX(number_excess(life, split->unsure), life > 0)};
}

/* Threads without a row were seldom looked at, so the total tells better in which mode they ran. */
static struct time_split settle_modes(const struct states_backend *self, struct time_split rest)
{
    const struct live *live = self->backend.live;
    const uint64_t run = rest.states[THREAD_RUNNING];
    const uint64_t rows_user = self->total.states[THREAD_RUNNING] - self->total.system;
    for (size_t i = 0; i < live->builder.width; i++) {
        const uint64_t total = frame_builder_readings(&live->builder, 0)[i].value;
        if (event_of(live, i) == TASK_SYSTEM_TIME) {
            rest.system = MIN(number_excess(total, self->total.system), run);
        } else if (event_of(live, i) == TASK_USER_TIME) {
            rest.system = number_excess(run, number_excess(total, rows_user));
        }
    }
    return rest;
}

static void take_split(struct tracked_thread *row, const struct time_split *split, void *context)
{
    struct states_backend *self = context;
    const struct live *live = self->backend.live;
    const struct time_split settled = row ? *split : settle_modes(self, *split);
    time_split_add(&self->total, &settled);
    for (size_t i = 0; live->tracker && i < live->builder.width; i++) {
        if (TASK_BIT(event_of(live, i)) & (STATE_BITS | MODE_BITS)) {
            const struct reading reading = reading_of_event(&settled, event_of(live, i));
            reading_add(row ? &row->readings[i] : &live->tracker->rest[i], &reading);
        }
    }
}

static void deny_rows(const struct thread_tracker *tracker, size_t counter)
{
    for (guint i = 0; i < tracker->threads->len; i++) {
        thread_tracker_at(tracker, i)->readings[counter].missing = STATUS_UNSUPPORTED;
    }
    tracker->rest[counter].missing = STATUS_UNSUPPORTED;
}

static struct reading take_throttled(struct states_backend *self)
{
    struct live *live = self->backend.live;
    const uint64_t now = number_now_ns();
    const bool can_wait = live->options.works_in_batches && !live->source.ended &&
                          !(self->wanted & TASK_BIT(TASK_THROTTLED_TIME));
    if (!self->throttle || (can_wait && now < self->take_time)) {
        return (struct reading){0};
    }
    self->take_time = now + THROTTLE_NOTICE_PERIOD_NS;
    return throttle_take(self->throttle, &live->source);
}

/* It is all done once the tracker has caught up, so that a new thread's time goes to its row. */
static void finish_states(struct backend *backend)
{
    struct states_backend *self = (struct states_backend *)backend;
    struct live *live = backend->live;
    self->total = (struct time_split){0};
    if (self->states) {
        thread_states_take(self->states, take_split, self);
    }
    if (delay_of_looks(self) == LIVE_BATCH_PERIOD_NS) {
        self->look_time = number_now_ns();
    }
    set_wake_time(self);
    const struct reading throttled = take_throttled(self);
    for (size_t i = 0; self->wanted > TASK_BIT(TASK_NO_EVENT) && i < live->builder.width; i++) {
        const enum task_event event = event_of(live, i);
        struct reading *total = &frame_builder_readings(&live->builder, 0)[i];
        if (TASK_BIT(event) & STATE_BITS) {
            *total = reading_of_event(&self->total, event);
        } else if (event == TASK_THROTTLED_TIME) {
            *total = throttled;
        }
        for (size_t scope = 1; event == TASK_THROTTLED_TIME && scope < live->builder.scopes->len;
             scope++) {
            frame_builder_readings(&live->builder, scope)[i].missing = STATUS_UNSUPPORTED;
        }
        if (live->tracker &&
            (event == TASK_THROTTLED_TIME || (TASK_BIT(event) & MODE_BITS && !self->states))) {
            deny_rows(live->tracker, i);
        }
    }
}

static void free_states(struct backend *backend)
{
    thread_states_free(((struct states_backend *)backend)->states);
    throttle_free(((struct states_backend *)backend)->throttle);
    g_free(backend);
}

struct backend *states_backend_new(struct live *live)
{
    static const struct backend_ops ops = {.select = select_states,
                                           .wake = wake_states,
                                           .finish_read = finish_states,
                                           .follow_threads = follow_threads,
                                           .free = free_states};
    struct states_backend *self = g_new(struct states_backend, 1);
    *self = (struct states_backend){.backend = {&ops, live, TIME_NEVER}};
    return &self->backend;
}
