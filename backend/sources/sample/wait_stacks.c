#include "backend/sources/sample/wait_stacks.h"

#include "backend/model/waits.h"
#include "base/hash.h"
#include "base/text.h"

#include <string.h>

enum {
    KNOWN_SITES = 4096
};

/* What a function's name says of the waits below it, as bits. */
enum name_hint {
    HINT_IS_KNOWN = 1,
    HINT_OF_CONDITION = 2,
    HINT_OF_LOCK = 4
};

/* The callers that a thread had whenever it stayed blocked at a site for long enough. */
struct known_site {
    pid_t tid;
    struct wait_site site;
    const struct stack *callers; /* NULL where they have differed */
    uint64_t seen, lent;         /* how often they were read, and given to a shorter wait */
};

struct wait_stacks {
    struct callers *callers;
    struct stacks *stacks;
    GRegex *condition, *lock;
    GByteArray *hints; /* by place */
    struct known_site sites[KNOWN_SITES];
};

struct wait_stacks *wait_stacks_new(struct callers *callers, struct stacks *stacks)
{
    struct wait_stacks *waits = g_new0(struct wait_stacks, 1);
    waits->callers = callers;
    waits->stacks = stacks;
    /* C's and C++'s, Rust's, and those on which Go's scheduler rests its threads. */
    waits->condition = g_regex_new("pthread_cond_(timed|clock)?wait|Condvar::wait|"
                                   "^runtime\\.(stopm|notesleep|notetsleep)",
                                   G_REGEX_RAW, 0, NULL);
    /* As in take_lock, LockAcquire and WaitOnLock, but not in block, clock or Locked. */
    waits->lock = g_regex_new("((?<![A-Za-z])lock|Lock)s?(?![a-z])", G_REGEX_RAW, 0, NULL);
    waits->hints = g_byte_array_new();
    return waits;
}

void wait_stacks_free(struct wait_stacks *waits)
{
    g_regex_unref(waits->condition);
    g_regex_unref(waits->lock);
    g_byte_array_unref(waits->hints);
    g_free(waits);
}

void wait_stacks_copy(struct wait_stacks *waits, struct stacks *renewed)
{
    waits->stacks = renewed;
    for (size_t i = 0; i < KNOWN_SITES; i++) {
        waits->sites[i].callers = stacks_copy(waits->stacks, waits->sites[i].callers);
    }
}

static unsigned hints_of(const struct wait_stacks *waits, const struct place *place)
{
    while (waits->hints->len <= place->index) {
        g_byte_array_append(waits->hints, &(guint8){0}, 1);
    }
    guint8 *hints = &waits->hints->data[place->index];
    if (!*hints) {
        *hints = HINT_IS_KNOWN |
                 (g_regex_match(waits->condition, place->symbol, 0, NULL) ? HINT_OF_CONDITION : 0) |
                 (g_regex_match(waits->lock, place->symbol, 0, NULL) ? HINT_OF_LOCK : 0);
    }
    return *hints;
}

/* A database waits for a row's lock in the very calls in which it waits for its client. */
static bool is_for_work(const struct wait_stacks *waits, const struct wait_sample *sample,
                        const struct stack *callers)
{
    unsigned hints = 0;
    for (; callers; callers = callers->caller) {
        hints |= hints_of(waits, callers->location->place->canonical);
    }
    return !(hints & HINT_OF_LOCK) &&
           (sample->kind == WAIT_POLL || hints & HINT_OF_CONDITION ||
            (*sample->cause &&
             text_list_has("accept accept4 pause rt_sigsuspend rt_sigtimedwait", sample->cause)));
}

static const struct stack *add_frame(const struct wait_stacks *waits, const struct stack *caller,
                                     const char *symbol, const char *object)
{
    return stacks_find_call(waits->stacks, caller,
                            places_find(waits->stacks->places, symbol, object));
}

static const struct stack *unwind(const struct wait_stacks *waits, const struct polled_wait *wait)
{
    const struct wait_sample *sample = &wait->sample;
    /* The threads of the kernel and of io_uring have no code in user mode. */
    if (!sample->site.address) {
        return sample->detail == WAIT_HIDES_CALL || sample->detail == WAIT_WAS_MISSED
                   ? add_frame(waits, NULL, CUT_STACK_NAME, "")
                   : NULL;
    }
    const struct perf_record record = {.kind = RECORD_OF_SAMPLE,
                                       .task = sample->task,
                                       .time = sample->time,
                                       .sample = {.address = sample->site.address,
                                                  .mode = PERF_RECORD_MISC_USER,
                                                  .abi = PERF_SAMPLE_REGS_ABI_64,
                                                  .stack_pointer = sample->site.stack_pointer,
                                                  .stack = wait->stack,
                                                  .stack_size = sample->stack_size}};
    return callers_find(waits->callers, &record);
}

/* A wait that ended while it was read keeps its weight, or long waits would get too much. */
static const struct stack *find_callers(struct wait_stacks *waits, const struct polled_wait *wait)
{
    const struct wait_sample *sample = &wait->sample;
    const struct wait_site *site = &sample->site;
    struct known_site *known =
        &waits->sites[hash_pair(site->stack_pointer + (uint64_t)sample->task.tid,
                                hash_pair(site->address, site->argument)) %
                      KNOWN_SITES];
    const bool is_known =
        known->tid == sample->task.tid && memcmp(&known->site, site, sizeof *site) == 0;
    /* A few stacks that agree may be chance, so they stand for only a few others. */
    if (sample->detail == WAIT_WAS_SHORT && is_known && known->callers &&
        known->lent < known->seen * known->seen) {
        known->lent++;
        return known->callers;
    }
    const struct stack *callers = unwind(waits, wait);
    if (sample->detail == WAIT_HAS_STACK && !callers_await_lines(waits->callers)) {
        if (!is_known) {
            *known = (struct known_site){sample->task.tid, *site, callers, 0, 0};
        }
        known->callers = known->callers == callers ? callers : NULL;
        known->seen++;
    }
    return callers;
}

const struct stack *wait_stacks_find(struct wait_stacks *waits, const struct polled_wait *wait)
{
    const struct wait_sample *sample = &wait->sample;
    g_assert(sample->detail != WAIT_GOES_ON);
    const struct stack *stack = find_callers(waits, wait);
    const struct place *last =
        waits_find_place(waits->stacks->places, (enum task_event)(TASK_WAIT_LOCK + sample->kind),
                         sample->cause, is_for_work(waits, sample, stack));
    if (*sample->function) {
        stack = add_frame(waits, stack, sample->function, "[kernel]");
    }
    return stacks_find_call(waits->stacks, stack, last);
}
