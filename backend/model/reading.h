/* Raw readings, and the statuses that say how far a number can be trusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From best to worst; a formula has the worst status of its operands. */
enum status {
    STATUS_EXACT,
    STATUS_SCALED,
    STATUS_SIMULATED,
    STATUS_INCOMPLETE, /* simulated, and a part of unknown size is missing or counted twice */
    /* No number: */
    STATUS_UNDEFINED,
    STATUS_STARVED,
    STATUS_UNSUPPORTED,
    STATUS_DENIED,
};

/* What one counter did over one span of time, in one scope. A count without times, as from /proc
 * or a file, has enabled == running. */
struct reading {
    uint64_t value;
    uint64_t enabled; /* nanoseconds that the target ran where this counter applies */
    uint64_t running; /* the part of those that was counted */
    /* STATUS_EXACT; STATUS_SCALED where counts may be missing or belong elsewhere;
     * STATUS_INCOMPLETE; or why this scope alone has no number. */
    enum status missing : 8;
    bool is_peak; /* of a LEVEL_PEAK counter: to add it keeps the higher value */
    /* The running time, in microseconds, whose counts may be on the wrong side of a mark; at least
     * 1 if any may. It says nothing against a sum over all phases, which should clear it. */
    uint32_t slip_us;
};

enum {
    READING_NS_PER_US = 1000,
    READING_NS_PER_MS = 1000000,
    READING_LEVEL_UNIT = 1024
};

static inline bool status_has_number(enum status status)
{
    return status < STATUS_UNDEFINED;
}

static inline void reading_add_slip(struct reading *sum, uint32_t slip_us)
{
    sum->slip_us = slip_us > UINT32_MAX - sum->slip_us ? UINT32_MAX : sum->slip_us + slip_us;
}

static inline bool status_is_simulated(enum status status)
{
    return status == STATUS_SIMULATED || status == STATUS_INCOMPLETE;
}

static inline void reading_add(struct reading *sum, const struct reading *more)
{
    if (more->is_peak) {
        sum->value = more->value > sum->value ? more->value : sum->value;
        sum->is_peak = true;
    } else {
        sum->value += more->value;
    }
    sum->enabled += more->enabled;
    sum->running += more->running;
    reading_add_slip(sum, more->slip_us);
    if (more->missing > sum->missing) {
        sum->missing = more->missing;
    }
}

/* The reading of a LEVEL_MEAN counter that stood at `level` for a time. Its value is the product of
 * the two, in READING_LEVEL_UNIT and milliseconds, so that a sum of such readings has their mean.
 */
static inline struct reading reading_of_level(uint64_t level, uint64_t duration_ns)
{
    const uint64_t milliseconds = duration_ns / READING_NS_PER_MS + 1;
    return (struct reading){.value = level / READING_LEVEL_UNIT * milliseconds,
                            .enabled = milliseconds * READING_NS_PER_MS,
                            .running = milliseconds * READING_NS_PER_MS};
}

static inline long double reading_mean_level(const struct reading *reading)
{
    return reading->running ? (long double)reading->value * READING_LEVEL_UNIT * READING_NS_PER_MS /
                                  reading->running
                            : 0;
}

/* The count over all of the time enabled, at the rate that was seen; 0 if nothing was. */
static inline long double reading_estimate(const struct reading *reading)
{
    return reading->running ? (long double)reading->value * reading->enabled / reading->running : 0;
}

/* "exact", "scaled" and so on. */
const char *status_name(enum status status);
/* "ukh", "u" and so on, for bits of enum domain. */
const char *domain_letters(unsigned domains);
