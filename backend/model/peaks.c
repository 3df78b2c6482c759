#include "backend/model/peaks.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* A peak reaches as far as buckets rise by one part in so many of what its top does. */
    FOOT_PARTS = 8,
    /* A peak has at least one part in so many of the greatest one's excess. */
    LEAST_PARTS = 100
};

/* Less than this above the median, as a share of it, is the jitter of reading times. */
#define LEAST_RISE 0.01

struct bucket_level {
    double level; /* NaN without a number */
    double length;
    bool is_taken;
};

static struct bucket_level level_of(const struct history *history, size_t bucket, size_t row)
{
    const struct value value = history_over(history, bucket, 1, row);
    const struct bucket when = history_bucket(history, bucket);
    const double length = (double)(when.end - when.start);
    const bool lacks_rate = isnan(value.rate) && schema_row(history_schema(history), row)->is_count;
    return (struct bucket_level){length > 0 ? value_level(&value) / (lacks_rate ? length : 1) : NAN,
                                 length, false};
}

static int compare_levels(const void *left, const void *right)
{
    const struct bucket_level *a = left, *b = right;
    return (a->level > b->level) - (a->level < b->level);
}

/* The level that half of the time is at or below. */
static double median_of(const struct bucket_level *levels, size_t count)
{
    g_autoptr(GArray) sorted = g_array_new(false, false, sizeof *levels);
    double left = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(levels[i].level)) {
            g_array_append_val(sorted, levels[i]);
            left += levels[i].length / 2;
        }
    }
    g_array_sort(sorted, compare_levels);
    double median = NAN;
    for (size_t i = 0; i < sorted->len && left > 0; i++) {
        median = g_array_index(sorted, struct bucket_level, i).level;
        left -= g_array_index(sorted, struct bucket_level, i).length;
    }
    return median;
}

static double excess_of(const struct bucket_level *bucket)
{
    return bucket->level * bucket->length;
}

/* Takes the buckets around `top`, whose levels are above the median. The excess is 0 if they are
 * only the slope of a peak that was taken before. */
static struct peak take_peak(struct bucket_level *rises, size_t count, size_t top)
{
    const double foot = rises[top].level / FOOT_PARTS;
    size_t first = top, end = top + 1;
    while (first > 0 && !rises[first - 1].is_taken && rises[first - 1].level > foot) {
        first--;
    }
    while (end < count && !rises[end].is_taken && rises[end].level > foot) {
        end++;
    }
    const bool is_slope =
        (first > 0 && rises[first - 1].is_taken) || (end < count && rises[end].is_taken);
    struct peak peak = {{first, end - first}, top, 0};
    for (size_t i = first; i < end; i++) {
        rises[i].is_taken = true;
        peak.excess += is_slope ? 0 : excess_of(&rises[i]);
    }
    return peak;
}

static int compare_peaks(const void *left, const void *right)
{
    const struct peak *a = left, *b = right;
    return a->excess != b->excess ? (a->excess < b->excess) - (a->excess > b->excess)
                                  : (a->top > b->top) - (a->top < b->top);
}

size_t peaks_find(const struct history *history, size_t row, struct peak peaks[PEAKS_MOST])
{
    const size_t count = history_bucket_count(history);
    g_autofree struct bucket_level *rises = g_new(struct bucket_level, count);
    for (size_t i = 0; i < count; i++) {
        rises[i] = level_of(history, i, row);
    }
    const double median = median_of(rises, count);
    g_autoptr(GArray) tops = g_array_new(false, false, sizeof(struct peak));
    for (size_t i = 0; i < count; i++) {
        rises[i].level -= median;
        if (rises[i].level > fabs(median) * LEAST_RISE) {
            g_array_append_val(tops, ((struct peak){.top = i, .excess = excess_of(&rises[i])}));
        }
    }
    g_array_sort(tops, compare_peaks);
    for (size_t i = 0; i < tops->len; i++) {
        struct peak *peak = &g_array_index(tops, struct peak, i);
        *peak = rises[peak->top].is_taken ? (struct peak){0} : take_peak(rises, count, peak->top);
    }
    g_array_sort(tops, compare_peaks);
    size_t found = 0;
    for (; found < MIN(tops->len, PEAKS_MOST); found++) {
        peaks[found] = g_array_index(tops, struct peak, found);
        if (peaks[found].excess <= peaks[0].excess / LEAST_PARTS) {
            break;
        }
    }
    return found;
}
