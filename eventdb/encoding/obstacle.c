#include "eventdb/encoding/obstacle.h"

#include "base/text.h"

/* Two of Arm's common events, which Linux leaves out of sysfs for these reasons. */
enum {
    ARM_SW_INCR = 0x00,
    ARM_CHAIN = 0x1e
};

/* By code, so that it holds for raw codes and for imported cores too. */
static const char *find_arm_obstacle(uint64_t code)
{
    if (code == ARM_CHAIN) {
        return "it only joins two counters into one, which Linux does by itself";
    }
    return code == ARM_SW_INCR ? "it counts writes to a register that no program may write" : NULL;
}

static const char *find_simulated_obstacle(const struct event *event)
{
    if (text_list_has(event->tags, "time")) {
        return "a time taken under Valgrind says nothing of the program's own";
    }
    return text_list_has(event->tags, "allocation") ? "Valgrind never fills it in" : NULL;
}

static bool has_unit_masks(const struct core *core, const struct event *event)
{
    for (guint i = 0; i < core->events->len; i++) {
        if (((const struct event *)core->events->pdata[i])->base == event) {
            return true;
        }
    }
    return false;
}

const char *event_obstacle(const struct core *core, const struct event *event)
{
    if (event->kind == EVENT_ATTRIBUTE || event->kind == EVENT_TRAP) {
        return "it filters ProfileMe samples, and is no count";
    }
    if (event->pmu) {
        return NULL;
    }
    if (core->simulated) {
        return find_simulated_obstacle(event);
    }
    if (event->has_code) {
        return core->traits->has_common_events ? find_arm_obstacle(event->code) : NULL;
    }
    return !*event->generic && has_unit_masks(core, event) ? "it needs one of its unit masks"
                                                           : NULL;
}
