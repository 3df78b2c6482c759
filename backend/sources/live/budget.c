#include "backend/sources/live/budget.h"

#include "base/number.h"

#include <glib.h>

enum {
    PARTS = 100
};

void budget_charge(struct budget *budget, uint64_t cost_ns, uint64_t longest_pause_ns)
{
    const uint64_t now = number_now_ns();
    budget->paid_time = MIN(MAX(budget->paid_time, now) + cost_ns * PARTS,
                            now + budget->burst_ns * PARTS + longest_pause_ns);
}

uint64_t budget_next_time(const struct budget *budget)
{
    return number_excess(budget->paid_time, budget->burst_ns * PARTS);
}

bool budget_has_room(const struct budget *budget)
{
    return budget_next_time(budget) < number_now_ns();
}
