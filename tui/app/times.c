#include "tui/app/times.h"

#include "backend/sources/live/budget.h"
#include "base/number.h"

/* Shorter times would make the first screen's sentence flicker. */
#define LEAST_FRAME_NS (400 * NS_PER_MS)
#define BURST_NS (50 * NS_PER_MS)
#define LONGEST_PAUSE_NS (15 * NS_PER_SECOND)

enum {
    DETAIL_BUDGET = HISTORY_DETAIL_BUDGET / 4,
    MANY_THREADS = 100, /* reading more would hold up the selection's first frame */
    COST_FACTOR = 3     /* which makes the budget a third of a percent of a CPU */
};

struct times {
    struct source *source;
    struct history *history;
    struct history *frozen, *slice; /* or NULL */
    struct stretch sliced;
    struct budget budget;
    uint64_t end; /* of the last frame, or 0 */
};

struct times *times_new(struct source *source)
{
    struct times *times = g_new(struct times, 1);
    *times = (struct times){
        .source = source, .history = history_new(source->schema), .budget = {.burst_ns = BURST_NS}};
    history_keep_details(times->history, DETAIL_BUDGET);
    return times;
}

void times_free(struct times *times)
{
    if (times) {
        history_free(times->history);
        history_free(times->frozen);
        history_free(times->slice);
        g_free(times);
    }
}

bool times_follow(struct times *times, const struct frame *frame, bool is_last, GError **error)
{
    const bool is_due =
        times->end ? frame->end >= times->end + LEAST_FRAME_NS && budget_has_room(&times->budget)
                   : frame->threads <= MANY_THREADS || frame->start > 0;
    if (!is_due && !is_last) {
        return true;
    }
    const uint64_t cpu_ns = number_own_cpu_ns();
    const struct frame *own = NULL;
    if (!times->source->ops->read(times->source, &own, error)) {
        return false;
    }
    history_add(times->history, own);
    times->end = MAX(frame->end, 1);
    source_drop_notices(times->source);
    if (!times->frozen) {
        g_clear_pointer(&times->slice, history_free);
    }
    budget_charge(&times->budget, COST_FACTOR * (number_own_cpu_ns() - cpu_ns), LONGEST_PAUSE_NS);
    return true;
}

void times_set_frozen(struct times *times, bool frozen)
{
    g_clear_pointer(&times->slice, history_free);
    history_free(times->frozen);
    times->frozen = frozen ? history_copy(times->history) : NULL;
}

void times_reset(struct times *times)
{
    history_reset(times->history);
}

const struct history *times_history(struct times *times, struct stretch stretch)
{
    const struct history *history = times->frozen ? times->frozen : times->history;
    if (stretch.start >= stretch.end) {
        return history;
    }
    if (!times->slice || !stretch_equal(stretch, times->sliced)) {
        /* Each frame ends a moment after the selection's, which must not bring in the one before.
         */
        const uint64_t lag = MIN((stretch.end - stretch.start) / 2, LEAST_FRAME_NS / 2);
        history_free(times->slice);
        times->slice = history_slice(history, (struct stretch){stretch.start + lag, stretch.end});
        times->sliced = stretch;
    }
    return times->slice;
}
