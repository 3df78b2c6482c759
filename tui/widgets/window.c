#include "tui/widgets/window.h"

#include <math.h>

#define LONGEST_STEP UINT64_C(1000000000000000000)

uint64_t window_round_step(uint64_t length)
{
    uint64_t step = 1;
    for (unsigned i = 0; step < MIN(length, LONGEST_STEP); i++) {
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    }
    return step;
}

uint64_t window_fitting_step(const struct history *history, int width, uint64_t coarsest)
{
    const struct bucket span = history_span(history);
    /* One column is spare, as the start may lie anywhere in the first. */
    const uint64_t step = MIN(span.end - span.start, LONGEST_STEP) /
                              (uint64_t)CLAMP(width - 1, 1, WINDOW_MAX_COLUMNS - 1) +
                          1;
    if (!coarsest) {
        return step;
    }
    /* Only halves of `coarsest`, so the step seldom changes and a frame fills whole columns. */
    uint64_t steady = coarsest;
    for (int halvings = 0; halvings < 3 && steady / 2 >= step; halvings++) {
        steady /= 2;
    }
    return steady;
}

static uint64_t middle_of(const struct history *history, size_t index)
{
    return bucket_middle(history_bucket(history, index));
}

void window_place(struct window *window, const struct history *history, int width, uint64_t step,
                  uint64_t end)
{
    const struct bucket span = history_span(history);
    const size_t count = history_bucket_count(history);
    g_assert(step > 0);
    const uint64_t columns = (uint64_t)CLAMP(width, 0, WINDOW_MAX_COLUMNS);
    const uint64_t last = (MAX(end, 1) - 1) / step;
    window->start = MAX(last + 1 - MIN(last + 1, columns), span.start / step) * step;
    window->step = step;
    window->width = (int)columns;
    window->used = 0;
    size_t next = 0;
    while (next < count && middle_of(history, next) < window->start) {
        next++;
    }
    for (int column = 0; column < window->width; column++) {
        const uint64_t from = window->start + (uint64_t)column * step;
        struct slot slot = {next, 0};
        for (; next < count && middle_of(history, next) - from < step; next++) {
            slot.count++;
        }
        /* A long bucket also fills the columns on either side of its middle. */
        const uint64_t middle = MIN(from + step / 2, MAX(span.end, 1) - 1);
        for (size_t near = next - (next > 0); slot.count == 0 && near <= next && near < count;
             near++) {
            const struct bucket bucket = history_bucket(history, near);
            if (from < span.end && bucket.start <= middle && middle < bucket.end) {
                slot = (struct slot){near, 1};
            }
        }
        window->slots[column] = slot;
        window->used = slot.count > 0 ? column + 1 : window->used;
    }
}

double window_levels(const struct window *window, const struct history *history, size_t row,
                     double *levels)
{
    double peak = 0;
    for (int column = 0; column < window->width; column++) {
        const struct slot slot = window->slots[column];
        const struct value value = history_over(history, slot.first, slot.count, row);
        levels[column] = value_level(&value);
        /* A count without a rate is shown per bucket, however many a column holds. */
        if (isnan(value.rate) && schema_row(history_schema(history), row)->is_count) {
            levels[column] /= (double)MAX(slot.count, 1);
        }
        peak = fmax(peak, levels[column]);
    }
    return peak;
}
