/* The terms of an event, as in "event=0xc0,inv", and where a PMU puts each one. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* config, config1 and config2 of perf_event_attr. */
struct config {
    uint64_t words[3];
};

struct term {
    char name[128];
    const char *text; /* after "=", up to the next comma; NULL for a bare name */
    bool has_number;
    uint64_t number; /* 1 for a bare name */
};

/* Reads the next term and moves *terms past it. False at the end. */
bool term_next(const char **terms, struct term *term);

/* A term's place in sysfs notation, such as "config:0-7,32-35". */
struct term_bits {
    const char *term, *bits;
};

/* Where a PMU puts its terms. */
struct term_layout {
    const char *pmu;
    const struct term_bits *places; /* up to a NULL term; NULL to read the PMU's format in sysfs */
};

/* Copies a term's place to `place`. False for an unknown term. */
bool terms_locate(struct term_layout layout, const char *name, char *place, size_t size);

/* Sets each term's bits, a later one in place of an earlier. "config", "config1" and "config2" are
 * known to every PMU, and add their bits. A usage error names the term that is wrong. */
bool terms_apply(const char *terms, struct term_layout layout, struct config *config,
                 GError **error);

/* Puts `value` in a place; false if it does not fit. */
bool terms_deposit(const char *place, uint64_t value, struct config *config);
/* Takes the bits of a place out of `config`. */
uint64_t terms_extract(const char *place, struct config *config);

/* Appends "name=value" to a list of terms. */
void terms_append(GString *terms, const char *name, uint64_t value);
