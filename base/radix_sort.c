#include "base/radix_sort.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    DIGIT_BITS = 9, /* three such digits cover 128 MiB of code */
    DIGITS = 1 << DIGIT_BITS,
    KEY_SIZE = sizeof(uint64_t)
};

static uint64_t key_at(const char *element)
{
    uint64_t key = 0;
    memcpy(&key, element, sizeof key);
    return key;
}

static void move_by_digit(char *to, const char *from, size_t count, size_t size, int shift)
{
    size_t starts[DIGITS + 1] = {0};
    const char *const end = from + count * size;
    for (const char *element = from; element < end; element += size) {
        starts[(key_at(element) >> shift) % DIGITS + 1] += size;
    }
    for (size_t digit = 1; digit < DIGITS; digit++) {
        starts[digit] += starts[digit - 1];
    }
    for (const char *element = from; element < end; element += size) {
        size_t *start = &starts[(key_at(element) >> shift) % DIGITS];
        char *place = to + *start;
        *start += size;
        /* A copy of a constant size needs no call. */
        for (size_t done = 0; done < size; done += KEY_SIZE) {
            memcpy(place + done, element + done, KEY_SIZE);
        }
    }
}

void radix_sort(GArray *array)
{
    const size_t size = g_array_get_element_size(array), count = array->len;
    g_assert(size % KEY_SIZE == 0);
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        const uint64_t last = key_at(array->data + (i - 1) * size);
        const uint64_t key = key_at(array->data + i * size);
        varying |= last ^ key;
        is_sorted &= last <= key;
    }
    if (is_sorted) {
        return;
    }
    g_autofree char *spare = g_malloc_n(count, size);
    char *from = array->data, *to = spare;
    while (varying) {
        const int shift = __builtin_ctzll(varying);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        move_by_digit(to, from, count, size, shift);
        char *const moved = to;
        to = from;
        from = moved;
    }
    if (from == spare) {
        memcpy(array->data, spare, count * size);
    }
}
