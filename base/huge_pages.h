/* For large arrays that are filled at once, where page faults would take as long as the filling. */
#pragma once

#include <glib.h>

/* Asks the kernel for huge pages wherever one fits within that memory, and returns it. */
void *huge_pages_prefer(void *memory, size_t size);

/* As g_new0. */
#define huge_pages_new0(type, count)                                                               \
    ((type *)huge_pages_prefer(g_new0(type, count), sizeof(type) * (count)))
