/* Hash values for GHashTable's keys. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Multiplying by 2^64 over the golden ratio spreads each bit over the upper half. */
static inline guint hash_pair(uint64_t first, uint64_t second)
{
    const uint64_t factor = 0x9e3779b97f4a7c15U;
    return (guint)(((first * factor) ^ second) * factor >> 32);
}
