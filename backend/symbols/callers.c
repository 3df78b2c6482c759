#include "backend/symbols/callers.h"

#include "backend/symbols/object.h"
#include "backend/unwind/cfi.h"
#include "backend/unwind/walk.h"
#include "base/hash.h"

#include <string.h>

enum {
    CACHE_SETS = 1 << 14,
    CACHE_WAYS = 2,
    RECENT_PROCESSES = 32,
    RECENT_MAPPINGS = 8,
    MAX_KERNEL_FRAMES = 256
};

/* An instruction, whichever process has mapped it and where. The kernel's have no object. */
struct code_key {
    const struct object *object;
    uint64_t version, offset;
};

struct cached_code {
    struct code_key key;
    /* Its frames, as it last had them: `stack` has them below `caller`. NULL until it is named. */
    const struct stack *caller, *stack;
    struct unwind_rule rule;
};

struct recent_mappings {
    pid_t pid;
    uint64_t changes; /* as symbols_count_changes gave them */
    size_t count;     /* ever added; the oldest is replaced */
    struct mapped_code mappings[RECENT_MAPPINGS];
};

struct found_frame {
    uint64_t address;
    struct code_key key;
    struct cached_code *code; /* NULL for a JIT's; it may since hold another key */
    bool is_in_kernel;
};

struct callers {
    struct symbols *symbols;
    struct stacks *stacks;
    const struct abi *abi;
    bool is_full;
    struct cached_code cache[CACHE_SETS][CACHE_WAYS];
    struct recent_mappings recent[RECENT_PROCESSES];

    /* Of the sample at hand, the innermost first. */
    const struct perf_record *record;
    struct found_frame frames[MAX_KERNEL_FRAMES + CALLERS_MAX_FRAMES];
    size_t frame_count;
};

struct callers *callers_new(struct symbols *symbols, struct stacks *stacks)
{
    struct callers *callers = g_new0(struct callers, 1);
    callers->symbols = symbols;
    callers->stacks = stacks;
    callers->abi = abi_of_host();
    return callers;
}

void callers_free(struct callers *callers)
{
    g_free(callers);
}

bool callers_are_full(const struct callers *callers)
{
    return callers->is_full;
}

/* Frame pointers are no substitute for rules that cannot be read: they would skip callers. */
static struct unwind_rule find_rule(const struct mapped_code *mapped, uint64_t offset)
{
    const struct object_rules *rules =
        mapped->is_known && mapped->version == mapped->object->version
            ? object_rules(mapped->object)
            : NULL;
    return !rules || !rules->is_read ? (struct unwind_rule){RULE_NONE}
           : rules->cfi              ? cfi_find_rule(rules->cfi, offset)
                                     : (struct unwind_rule){.kind = RULE_FRAME_POINTER};
}

static bool is_same_key(struct code_key a, struct code_key b)
{
    return a.offset == b.offset && a.object == b.object && a.version == b.version;
}

/* `mapped` is NULL for the kernel. */
static struct cached_code *find_code(struct callers *callers, struct code_key key,
                                     const struct mapped_code *mapped)
{
    struct cached_code *set =
        callers->cache[hash_pair((uintptr_t)key.object, key.offset) % CACHE_SETS];
    for (size_t way = 0; way < CACHE_WAYS; way++) {
        if (is_same_key(set[way].key, key)) {
            return &set[way];
        }
    }
    memmove(set + 1, set, (CACHE_WAYS - 1) * sizeof *set);
    *set = (struct cached_code){.key = key};
    if (mapped) {
        set->rule = find_rule(mapped, key.offset);
    }
    return set;
}

static struct recent_mappings *recent_mappings_of(struct callers *callers, pid_t pid)
{
    struct recent_mappings *recent = &callers->recent[(unsigned)pid % RECENT_PROCESSES];
    const uint64_t changes = symbols_count_changes(callers->symbols);
    if (recent->pid != pid || recent->changes != changes) {
        recent->pid = pid;
        recent->changes = changes;
        recent->count = 0;
    }
    return recent;
}

/* Or NULL. */
static const struct mapped_code *find_mapping(const struct callers *callers,
                                              struct recent_mappings *recent, uint64_t address,
                                              bool is_sure)
{
    for (size_t i = 0; i < MIN(recent->count, RECENT_MAPPINGS); i++) {
        if (address >= recent->mappings[i].start && address < recent->mappings[i].end) {
            return &recent->mappings[i];
        }
    }
    struct mapped_code *oldest = &recent->mappings[recent->count % RECENT_MAPPINGS];
    if (!symbols_find_code(callers->symbols, callers->record->task, address, is_sure, oldest)) {
        return NULL;
    }
    recent->count++;
    return oldest;
}

/* Returns the rule for the frame. */
static const struct unwind_rule *add_user_frame(struct callers *callers,
                                                const struct mapped_code *mapped, uint64_t address)
{
    static const struct unwind_rule BY_FRAME_POINTER = {.kind = RULE_FRAME_POINTER};
    const struct code_key key = {mapped->object, mapped->is_known ? mapped->version : UINT64_MAX,
                                 address - mapped->file_base};
    struct cached_code *code = mapped->is_jit ? NULL : find_code(callers, key, mapped);
    callers->frames[callers->frame_count++] = (struct found_frame){address, key, code, false};
    return code ? &code->rule : &BY_FRAME_POINTER;
}

static void add_kernel_frame(struct callers *callers, uint64_t address)
{
    const struct code_key key = {.offset = address};
    callers->frames[callers->frame_count++] =
        (struct found_frame){address, key, find_code(callers, key, NULL), true};
}

/* The chain begins where the interrupt came, which the sample's own address may know better. */
static void add_kernel_frames(struct callers *callers, const struct perf_sample *sample)
{
    add_kernel_frame(callers, sample->address);
    bool is_first = true;
    for (size_t i = 0; i < MIN(sample->chain_length, MAX_KERNEL_FRAMES); i++) {
        if (sample->chain[i] < PERF_CONTEXT_MAX) {
            if (!is_first && sample->chain[i] > 0) {
                add_kernel_frame(callers, sample->chain[i] - 1);
            }
            is_first = false;
        }
    }
}

/* Returns whether they reach their root. */
static bool add_user_frames(struct callers *callers, const struct perf_sample *sample)
{
    const bool is_in_kernel = sample->mode == PERF_RECORD_MISC_KERNEL;
    /* The kernel's own threads have no user stack, nor has one whose exit has freed its memory. */
    if (sample->abi == PERF_SAMPLE_REGS_ABI_NONE || (is_in_kernel && !sample->stack)) {
        return is_in_kernel;
    }
    if (sample->abi != PERF_SAMPLE_REGS_ABI_64 || !callers->abi) {
        return false;
    }
    struct recent_mappings *recent = recent_mappings_of(callers, callers->record->task.pid);
    struct stack_walk walk;
    walk_start(&walk, callers->abi, sample->registers, sample->stack, sample->stack_size);
    const struct mapped_code *mapped = NULL;
    for (size_t depth = 0; depth < CALLERS_MAX_FRAMES; depth++) {
        const uint64_t address = walk_address(&walk);
        if (!mapped || address < mapped->start || address >= mapped->end) {
            mapped = find_mapping(callers, recent, address, depth == 0 && sample->stack_size > 0);
        }
        if (!mapped) {
            /* While exec loads a program, the registers are still those of the last one. */
            return is_in_kernel && depth == 0 && sample->stack_size == 0;
        }
        const enum walk_step step = walk_to_caller(&walk, add_user_frame(callers, mapped, address));
        if (step != WALK_AT_CALLER) {
            return step == WALK_AT_ROOT;
        }
    }
    return false;
}

/* Puts the frames that `stack` has below `old` below `caller`. NULL if that makes a new stack, and
 * none may be added. It recurs once for each inlined function. */
static const struct stack *move_frames(struct stacks *stacks, const struct stack *stack,
                                       const struct stack *old, const struct stack *caller,
                                       bool may_add)
{
    if (stack->caller != old &&
        !(caller = move_frames(stacks, stack->caller, old, caller, may_add))) {
        return NULL;
    }
    return may_add ? stacks_find(stacks, caller, stack->location)
                   : stacks_look_up(stacks, caller, stack->location);
}

static const struct stack *name_frame(const struct callers *callers,
                                      const struct found_frame *frame, const struct stack *caller)
{
    const struct perf_record *record = callers->record;
    return frame->is_in_kernel
               ? symbols_find_in_kernel(callers->symbols, caller, frame->address)
               : symbols_find(callers->symbols, caller, record->task, frame->address, record->time);
}

/* The stack with the frame below `caller`; or NULL, as with move_frames. */
static const struct stack *add_to_stack(const struct callers *callers,
                                        const struct found_frame *frame, const struct stack *caller,
                                        bool may_add)
{
    struct cached_code uncached;
    struct cached_code *code = frame->code;
    if (!code || !is_same_key(code->key, frame->key)) {
        code = &uncached;
        code->stack = NULL;
    }
    if (!code->stack) {
        code->caller = may_add ? caller : NULL;
        code->stack = name_frame(callers, frame, code->caller);
    }
    if (code->caller != caller) {
        const struct stack *moved =
            move_frames(callers->stacks, code->stack, code->caller, caller, may_add);
        if (!moved) {
            return NULL;
        }
        code->caller = caller;
        code->stack = moved;
    }
    return code->stack;
}

static const struct stack *cut_root(const struct callers *callers)
{
    return stacks_find_call(callers->stacks, NULL,
                            places_find(callers->stacks->places, CUT_STACK_NAME, ""));
}

const struct stack *callers_find(struct callers *callers, const struct perf_record *record)
{
    const struct perf_sample *sample = &record->sample;
    callers->record = record;
    callers->frame_count = 0;
    if (sample->mode == PERF_RECORD_MISC_KERNEL) {
        add_kernel_frames(callers, sample);
    }
    const bool is_whole = add_user_frames(callers, sample);
    /* A precise sample is of an instruction before the one that the registers are at. */
    if (callers->frame_count == 0 || callers->frames[0].address != sample->address) {
        callers->frames[0] = (struct found_frame){.address = sample->address};
        callers->frame_count = MAX(callers->frame_count, 1);
    }
    const bool may_add = callers->stacks->all->len < CALLERS_MAX_STACKS;
    const struct stack *stack = is_whole ? NULL : cut_root(callers);
    for (size_t i = callers->frame_count; i-- > 0;) {
        if (!(stack = add_to_stack(callers, &callers->frames[i], stack, may_add))) {
            callers->is_full = true;
            return add_to_stack(callers, &callers->frames[0], cut_root(callers), true);
        }
    }
    return stack;
}
