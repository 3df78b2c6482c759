#include "backend/sources/sample/sample_code.h"

#include "backend/unwind/walk.h"

#define SKID_NAME "[entering the kernel]"

/* An event of user mode overflowed there, but its interrupt came only once the thread had entered
 * the kernel. Only the registers that come with a stack tell where it left off. */
static const struct stack *find_stack_of_skid(const struct code_finder *finder,
                                              struct perf_record record)
{
    if (!record.sample.registers || record.sample.abi != PERF_SAMPLE_REGS_ABI_64) {
        return stacks_find_call(finder->stacks, NULL,
                                places_find(finder->stacks->places, SKID_NAME, "[kernel]"));
    }
    struct stack_walk walk;
    walk_start(&walk, abi_of_host(), record.sample.registers, NULL, 0);
    record.sample.mode = PERF_RECORD_MISC_USER;
    record.sample.address = walk.address;
    return callers_find(finder->callers, &record);
}

const struct stack *sample_code_find(const struct code_finder *finder,
                                     const struct perf_record *record)
{
    const unsigned mode = record->sample.mode;
    if (mode == PERF_RECORD_MISC_KERNEL && finder->excludes_kernel) {
        return find_stack_of_skid(finder, *record);
    }
    if (finder->callers && (mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_KERNEL)) {
        return callers_find(finder->callers, record);
    }
    if (mode == PERF_RECORD_MISC_USER) {
        return symbols_find(finder->symbols, NULL, record->task, record->sample.address,
                            record->time);
    }
    if (mode == PERF_RECORD_MISC_KERNEL) {
        return symbols_find_in_kernel(finder->symbols, NULL, record->sample.address);
    }
    const char *object = mode == PERF_RECORD_MISC_HYPERVISOR        ? "[hypervisor]"
                         : mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN ? UNKNOWN_NAME
                                                                    : "[guest]";
    return stacks_find_call(finder->stacks, NULL,
                            places_find(finder->stacks->places, UNKNOWN_NAME, object));
}
