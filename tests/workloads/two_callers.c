/* Takes page faults in `fault`, 3 * PAGES for `heavy` and PAGES for `light`, and PAGES more in
 * `early`. With --wait, a second stage follows another line of input: PAGES for `light` again, and
 * 4 * PAGES in `late`. */
#include "workload.h"

#if __has_attribute(noipa)
#define APART __attribute__((noipa))
#else
#define APART __attribute__((noinline))
#endif

/* After a call, it keeps the caller on the stack. */
#define STAY() __asm__ volatile("")

static volatile char *next_page;
static size_t page_size;

APART static void fault(size_t pages)
{
    for (; pages > 0; pages--, next_page += page_size) {
        *next_page = 1; /* the store of fault */
    }
}

APART static void early(size_t pages)
{
    for (; pages > 0; pages--, next_page += page_size) {
        *next_page = 2;
    }
}

APART static void late(size_t pages)
{
    for (; pages > 0; pages--, next_page += page_size) {
        *next_page = 3;
    }
}

APART static void heavy(size_t pages)
{
    fault(2 * pages); /* the first call */
    fault(pages);     /* the second call */
    STAY();
}

APART static void light(size_t pages)
{
    fault(pages);
    STAY();
}

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "PAGES");
    const size_t pages = workload.numbers[0];
    page_size = (size_t)getpagesize();
    const size_t size = 10 * pages * page_size;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        err(1, "mmap");
    }
    madvise(memory, size, MADV_NOHUGEPAGE);
    next_page = memory;
    late(0); /* so that the code itself takes no fault later */
    workload_begin(&workload);
    heavy(pages);
    light(pages);
    early(pages);
    if (workload.waits) {
        workload_begin(&workload);
        light(pages);
        late(4 * pages);
        workload_begin(&workload);
    }
    return 0;
}
