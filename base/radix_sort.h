/* Sorts many addresses or times several times faster than comparing them does. */
#pragma once

#include <glib.h>

/* Each element is a whole number of uint64_t, of which the first is its key. Elements with equal
 * keys keep their order. */
void radix_sort(GArray *array);
