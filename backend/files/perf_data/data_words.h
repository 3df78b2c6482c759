/* Reads the fields of a perf.data file within bounds. Reading past the end gives zeroes and sets
 * `failed`, so that one check after many fields is enough. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct data_words {
    uint8_t *at, *end;
    bool failed;
};

/* Where `count` items of that size begin, or NULL. */
static inline uint8_t *data_words_take(struct data_words *words, uint64_t count, size_t size)
{
    words->failed |= count > (size_t)(words->end - words->at) / size;
    uint8_t *start = words->failed ? NULL : words->at;
    words->at += words->failed ? 0 : count * size;
    return start;
}

static inline uint64_t data_words_u64(struct data_words *words)
{
    uint64_t number = 0;
    const uint8_t *start = data_words_take(words, 1, sizeof number);
    return start ? *(uint64_t *)memcpy(&number, start, sizeof number) : 0;
}

static inline uint32_t data_words_u32(struct data_words *words)
{
    uint32_t number = 0;
    const uint8_t *start = data_words_take(words, 1, sizeof number);
    return start ? *(uint32_t *)memcpy(&number, start, sizeof number) : 0;
}
