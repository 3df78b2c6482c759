/* Keeps a kind of work within 1% of a CPU, after a burst. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct budget {
    uint64_t burst_ns;
    uint64_t paid_time; /* when the work so far will have been 1% of the time; it starts as 0 */
};

/* Takes in work that has just been done. However much that was, the next has to wait for
 * `longest_pause_ns` at most. */
void budget_charge(struct budget *budget, uint64_t cost_ns, uint64_t longest_pause_ns);
/* From when on there is room for more work, as number_now_ns gives it. */
uint64_t budget_next_time(const struct budget *budget);
bool budget_has_room(const struct budget *budget);
