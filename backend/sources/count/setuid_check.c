#include "backend/sources/count/setuid_check.h"

#include "base/number.h"

/* The most by which a process's clock lags. */
#define CLOCK_LAG_NS (10 * NS_PER_MS)

bool cutoff_check(struct cutoff *cutoff, const struct subject *subject, uint64_t clock_ns,
                  uint64_t counted_ns)
{
    if (cutoff->pid || counted_ns == UINT64_MAX) {
        return false;
    }
    cutoff->has_counted |= counted_ns > 0;
    cutoff->counted_ns += counted_ns;
    if (clock_ns == UINT64_MAX) {
        return false;
    }
    cutoff->unseen_ns = clock_ns + (cutoff->counted_ns > 0 ? 0 : cutoff->unseen_ns);
    const uint64_t most = cutoff->has_counted ? 2 * cutoff->counted_ns + CLOCK_LAG_NS : 0;
    if (cutoff->unseen_ns > most) {
        cutoff->pid = subject_find_transformed(subject);
    }
    if (cutoff->counted_ns > 0 || cutoff->unseen_ns > most) {
        cutoff->unseen_ns = 0;
    }
    cutoff->counted_ns = 0;
    return cutoff->pid != 0;
}
