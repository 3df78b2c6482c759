/* Vectors of sums that are mostly 0, packed as the keys and values of the others. A vector is a
 * GBytes that never changes, or NULL if all of it is 0. Sums wrap around. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    SPARSE_DIGIT_BITS = 7,
    SPARSE_MORE = 1 << SPARSE_DIGIT_BITS, /* in a byte: another digit follows */
};

/* It starts as zeroes. */
struct sparse_writer {
    uint8_t *bytes;
    size_t length, room;
    uint64_t key;
};

/* Keys must rise. */
void sparse_write(struct sparse_writer *writer, uint64_t key, uint64_t value);
GBytes *sparse_finish(struct sparse_writer *writer);

struct sparse_reader {
    const uint8_t *next, *end;
    uint64_t key, value;
};

struct sparse_reader sparse_reader_of(GBytes *vector);

static inline uint64_t sparse_read_number(struct sparse_reader *reader)
{
    uint64_t number = 0;
    unsigned shift = 0;
    for (; *reader->next & SPARSE_MORE; shift += SPARSE_DIGIT_BITS) {
        number |= (uint64_t)(*reader->next++ - SPARSE_MORE) << shift;
    }
    return number | (uint64_t)*reader->next++ << shift;
}

/* Sets the reader's next key and value; false after the last. */
static inline bool sparse_read(struct sparse_reader *reader)
{
    if (reader->next == reader->end) {
        return false;
    }
    reader->key += sparse_read_number(reader);
    reader->value = sparse_read_number(reader);
    return true;
}

/* A vector for each bucket of a history. It starts as zeroes. */
struct sparse_list {
    GPtrArray *vectors; /* or NULL */
    size_t bytes;       /* that they take */
    /* Or 0. The last of every so many keys holds the highest value in place of the sum. */
    unsigned peak_period;
};

struct sparse_list sparse_list_copy(const struct sparse_list *list);
void sparse_list_clear(struct sparse_list *list);
/* Vectors past the end are NULL. */
GBytes *sparse_list_at(const struct sparse_list *list, size_t index);
/* The caller takes the vector over, and NULL is left. */
GBytes *sparse_list_take(struct sparse_list *list, size_t index);
/* Adds `more` to the vector there, and releases it. */
void sparse_list_add(struct sparse_list *list, size_t index, GBytes *more);

static inline void sparse_list_move(struct sparse_list *list, size_t from, size_t to)
{
    sparse_list_add(list, to, sparse_list_take(list, from));
}
