#include "backend/target/scrollback.h"

#include <stdatomic.h>
#include <unistd.h>

ssize_t scrollback_fill(struct scrollback *scrollback, int fd)
{
    const size_t offset = scrollback->end % sizeof scrollback->bytes;
    const ssize_t length = read(fd, scrollback->bytes + offset,
                                MIN((size_t)SCROLLBACK_BLOCK, sizeof scrollback->bytes - offset));
    scrollback->end += (uint64_t)MAX(length, 0);
    return length;
}

static uint64_t oldest(uint64_t end)
{
    return end - MIN(end, (uint64_t)SCROLLBACK_SIZE);
}

uint64_t scrollback_copy(const struct scrollback *scrollback, uint64_t position, GString *text)
{
    const uint64_t end = scrollback->end;
    const uint64_t start = MAX(position, oldest(end));
    g_assert(start <= end);
    const size_t offset = start % sizeof scrollback->bytes;
    const size_t first = MIN(end - start, sizeof scrollback->bytes - offset);
    g_string_truncate(text, 0);
    g_string_append_len(text, scrollback->bytes + offset, (gssize)first);
    g_string_append_len(text, scrollback->bytes, (gssize)(end - start - first));

    /* The writer may have overwritten the start meanwhile. */
    atomic_thread_fence(memory_order_acquire);
    const uint64_t whole_from = CLAMP(oldest(scrollback->end), start, end);
    g_string_erase(text, 0, (gssize)(whole_from - start));
    return whole_from;
}
