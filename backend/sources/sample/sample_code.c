#include "backend/sources/sample/sample_code.h"

#include "backend/unwind/walk.h"

#define SKID_NAME "[entering the kernel]"

/* A thread and an object take the memory of so many stacks. */
enum {
    STACKS_PER_THREAD = 32,
    STACKS_PER_OBJECT = 4096
};

void sample_code_init(struct sample_code *code, const struct sample_request *request)
{
    struct stacks *stacks = stacks_new();
    struct symbols *symbols = symbols_new(stacks, request->with_lines);
    *code =
        (struct sample_code){.stacks = stacks,
                             .symbols = symbols,
                             .callers = request->with_stacks ? callers_new(symbols, stacks) : NULL,
                             .most_stacks = request->most_stacks};
    thread_names_init(&code->names, stacks);
}

void sample_code_clear(struct sample_code *code)
{
    g_clear_pointer(&code->callers, callers_free);
    symbols_free(code->symbols);
    thread_names_clear(&code->names);
    stacks_unref(code->stacks);
}

/* An event of user mode overflowed there, but its interrupt came only once the thread had entered
 * the kernel. Only the registers that come with a stack tell where it left off. */
static const struct stack *find_stack_of_skid(const struct sample_code *code,
                                              struct perf_record record)
{
    if (!record.sample.registers || record.sample.abi != PERF_SAMPLE_REGS_ABI_64) {
        return stacks_find_call(code->stacks, NULL,
                                places_find(code->stacks->places, SKID_NAME, "[kernel]"));
    }
    struct stack_walk walk;
    walk_start(&walk, abi_of_host(), record.sample.registers, NULL, 0);
    record.sample.mode = PERF_RECORD_MISC_USER;
    record.sample.address = walk.address;
    return callers_find(code->callers, &record);
}

const struct stack *sample_code_find(const struct sample_code *code,
                                     const struct perf_record *record, bool excludes_kernel)
{
    const unsigned mode = record->sample.mode;
    if (mode == PERF_RECORD_MISC_KERNEL && excludes_kernel) {
        return find_stack_of_skid(code, *record);
    }
    if (code->callers && (mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_KERNEL)) {
        return callers_find(code->callers, record);
    }
    if (mode == PERF_RECORD_MISC_USER) {
        return symbols_find(code->symbols, NULL, record->task, record->sample.address,
                            record->time);
    }
    if (mode == PERF_RECORD_MISC_KERNEL) {
        return symbols_find_in_kernel(code->symbols, NULL, record->sample.address);
    }
    const char *object = mode == PERF_RECORD_MISC_HYPERVISOR        ? "[hypervisor]"
                         : mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN ? UNKNOWN_NAME
                                                                    : "[guest]";
    return stacks_find_call(code->stacks, NULL,
                            places_find(code->stacks->places, UNKNOWN_NAME, object));
}

static struct code_size size_of(const struct sample_code *code)
{
    return (struct code_size){code->stacks->all->len,
                              STACKS_PER_THREAD * (size_t)g_hash_table_size(code->names.threads) +
                                  STACKS_PER_OBJECT * symbols_count_objects(code->symbols)};
}

bool sample_code_is_full(const struct sample_code *code)
{
    const struct code_size size = size_of(code);
    return code->most_stacks &&
           (size.stacks >= code->kept.stacks + code->most_stacks ||
            size.threads_and_objects >= code->kept.threads_and_objects + code->most_stacks);
}

struct stacks *sample_code_renew(struct sample_code *code)
{
    struct stacks *old = code->stacks;
    code->stacks = stacks_renew(old);
    symbols_forget(code->symbols, code->stacks);
    thread_names_forget(&code->names, code->stacks);
    if (code->callers) {
        callers_forget(code->callers, code->stacks);
    }
    return old;
}

void sample_code_end_renewal(struct sample_code *code, struct stacks *old)
{
    stacks_unref(old);
    code->kept = size_of(code);
}
