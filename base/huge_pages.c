#include "base/huge_pages.h"

#include <stdint.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_SIZE = 2 << 20 /* beside pages of 4 KiB; a multiple of any other page size */
};

void *huge_pages_prefer(void *memory, size_t size)
{
    const size_t before = -(uintptr_t)memory % HUGE_PAGE_SIZE;
    if (size >= before + HUGE_PAGE_SIZE) {
        madvise((char *)memory + before, (size - before) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE,
                MADV_HUGEPAGE);
    }
    return memory;
}
