#include "backend/files/perf/perf_hybrid.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* Percentages have two decimals, and the types are not read at one instant. */
#define SHARE_TOLERANCE 0.01

char *perf_hybrid_base_name(const char *event)
{
    g_auto(GStrv) parts = g_strsplit(event, "/", 4);
    if (g_strv_length(parts) != 3 || strpbrk(parts[1], "=,") ||
        !(g_str_has_prefix(event, "cpu_") || g_str_has_prefix(event, "armv") ||
          g_str_has_prefix(event, "apple_"))) {
        return NULL;
    }
    const char *modifiers = parts[2] + (*parts[2] == ':');
    return g_strconcat(parts[1], *modifiers ? ":" : "", modifiers, NULL);
}

/* A task's event is enabled on every type but runs on one at a time, and perf scales each part as
 * if the task had been there throughout. So for a task, whose shares add up to one at most, each
 * part is weighed by its share. On whole CPUs the parts just add up. */
struct reading perf_hybrid_sum(const struct reading *parts, size_t count, bool may_be_task)
{
    struct reading sum = {0};
    long double shares = 0, seen = 0;
    for (size_t i = 0; i < count; i++) {
        const long double share =
            parts[i].running ? (long double)parts[i].running / parts[i].enabled : 0;
        shares += share;
        seen += share * parts[i].value;
        reading_add(&sum, &parts[i]);
    }
    if (may_be_task && shares > 0 && shares <= 1 + SHARE_TOLERANCE) {
        sum.value = (uint64_t)MIN(roundl(seen / shares), 0x1p63L);
        sum.enabled = (uint64_t)MIN(roundl(sum.running / MIN(shares, 1)), 0x1p63L);
        /* Shares are rounded, so the sum of several is an estimate. */
        sum.enabled +=
            sum.enabled == sum.running && fabsl(seen - sum.value) + fabsl(shares - 1) > 0;
    }
    return sum;
}
