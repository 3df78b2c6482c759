#include "backend/sources/count/setuid_check.h"

#include "base/number.h"

/* The most by which a process's CPU clock lags behind its counters: one scheduler tick. */
#define CLOCK_LAG_NS (10 * NS_PER_MS)

bool setuid_check_update(struct setuid_check *setuid, const struct open_target *target,
                         uint64_t clock_ns, uint64_t counted_ns)
{
    if (setuid->pid || counted_ns == UINT64_MAX) {
        return false;
    }
    setuid->has_counted |= counted_ns > 0;
    setuid->counted_ns += counted_ns;
    if (clock_ns == UINT64_MAX) {
        return false;
    }
    setuid->unseen_ns = clock_ns + (setuid->counted_ns > 0 ? 0 : setuid->unseen_ns);
    const uint64_t most = setuid->has_counted ? 2 * setuid->counted_ns + CLOCK_LAG_NS : 0;
    if (setuid->unseen_ns > most) {
        setuid->pid = open_target_find_setuid(target);
    }
    if (setuid->counted_ns > 0 || setuid->unseen_ns > most) {
        setuid->unseen_ns = 0;
    }
    setuid->counted_ns = 0;
    return setuid->pid != 0;
}
