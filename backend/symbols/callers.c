#include "backend/symbols/callers.h"

#include "backend/symbols/frame_pointer.h"
#include "backend/symbols/object.h"
#include "backend/unwind/cfi.h"
#include "backend/unwind/walk.h"
#include "base/hash.h"

#include <stdalign.h>
#include <string.h>

enum {
    FIRST_CACHE_SETS = 1 << 8,
    MAX_CACHE_SETS = 1 << 15,
    CACHE_WAYS = 2,
    CACHE_LINE = 64,
    OFFSET_BITS = 40,
    PREFETCH_SIZE = 1024,
    RECENT_PROCESSES = 32,
    RECENT_MAPPINGS = 8,
    MAX_KERNEL_FRAMES = 256
};

/* An instruction, whichever process has mapped it and where. */
struct cached_code {
    /* The number of its object, above OFFSET_BITS of its offset there; or its address in the
     * kernel, which is higher than those. */
    alignas(CACHE_LINE) uint64_t key;
    /* Its frames, as it last had them: `stack` has them below `caller`. NULL until it is named. */
    const struct stack *caller, *stack;
    struct unwind_rule rule;
};

/* Each version of an object has two numbers. The second is for mappings that are not known. */
struct object_number {
    uint64_t version, number;
};

struct numbered_mapping {
    struct mapped_code code;
    uint64_t number; /* of its object; 0 for code that is not cached, as a JIT's */
};

struct recent_mappings {
    pid_t pid;
    uint64_t changes; /* as symbols_count_changes gave them */
    size_t count;     /* ever added; the oldest is replaced */
    struct numbered_mapping mappings[RECENT_MAPPINGS];
};

struct found_frame {
    uint64_t address, key;
    struct cached_code *code; /* or NULL; it may since hold another key */
    bool is_in_kernel;
    bool lacks_caller; /* the next frame, if there is one, is further up than its caller */
};

struct callers {
    struct symbols *symbols;
    struct stacks *stacks;
    const struct abi *abi;
    struct cached_code (*cache)[CACHE_WAYS];
    size_t set_count;    /* in use; the memory of the others is not touched */
    size_t misses;       /* since that count changed */
    char *memory;        /* in which the cache is aligned */
    GHashTable *numbers; /* struct object_number, by object */
    uint64_t last_number;
    bool is_full;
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
    const size_t set_size = sizeof *callers->cache;
    callers->memory = g_malloc0_n(MAX_CACHE_SETS + 1, set_size);
    callers->cache = (void *)(callers->memory + set_size - (uintptr_t)callers->memory % set_size);
    callers->set_count = FIRST_CACHE_SETS;
    callers->numbers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return callers;
}

void callers_free(struct callers *callers)
{
    g_hash_table_unref(callers->numbers);
    g_free(callers->memory);
    g_free(callers);
}

void callers_forget(struct callers *callers, struct stacks *renewed)
{
    callers->stacks = renewed;
    memset(callers->cache, 0, callers->set_count * sizeof *callers->cache);
    memset(callers->recent, 0, sizeof callers->recent);
    g_hash_table_remove_all(callers->numbers);
    callers->last_number = 0;
}

bool callers_await_lines(const struct callers *callers)
{
    return symbols_awaited(callers->symbols) != NULL;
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
    return !rules || !rules->is_read ? (struct unwind_rule){.kind = RULE_NONE}
           : rules->cfi              ? cfi_find_rule(rules->cfi, offset)
                                     : (struct unwind_rule){.kind = RULE_FRAME_POINTER};
}

/* Each entry stays in its set or moves to that set's twin, as one more bit of its hash says. */
static void double_cache(struct callers *callers)
{
    const size_t count = callers->set_count;
    for (size_t i = 0; i < count; i++) {
        struct cached_code halves[2][CACHE_WAYS] = {0};
        size_t used[2] = {0};
        for (size_t way = 0; way < CACHE_WAYS && callers->cache[i][way].key; way++) {
            const bool moves = hash_pair(0, callers->cache[i][way].key) & count;
            halves[moves][used[moves]++] = callers->cache[i][way];
        }
        memcpy(callers->cache[i], halves[false], sizeof *halves);
        memcpy(callers->cache[i + count], halves[true], sizeof *halves);
    }
    callers->set_count *= 2;
    callers->misses = 0;
}

/* `mapped` is NULL for the kernel. */
static inline struct cached_code *find_code(struct callers *callers, uint64_t key,
                                            const struct mapped_code *mapped, uint64_t address)
{
    struct cached_code *set = callers->cache[hash_pair(0, key) & (callers->set_count - 1)];
    for (size_t way = 0; way < CACHE_WAYS; way++) {
        if (set[way].key == key) {
            return &set[way];
        }
    }
    callers->misses++;
    memmove(set + 1, set, (CACHE_WAYS - 1) * sizeof *set);
    *set = (struct cached_code){.key = key};
    if (mapped) {
        set->rule = find_rule(mapped, address - mapped->file_base);
    }
    return set;
}

static uint64_t number_of(struct callers *callers, const struct mapped_code *code)
{
    if (code->is_jit || (code->end - code->file_base) >> OFFSET_BITS > 0) {
        return 0;
    }
    struct object_number *known = g_hash_table_lookup(callers->numbers, code->object);
    if (!known || known->version != code->version) {
        known = g_new(struct object_number, 1);
        *known = (struct object_number){code->version, callers->last_number += 2};
        g_hash_table_insert(callers->numbers, code->object, known);
    }
    return known->number + !code->is_known;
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

static bool holds(const struct numbered_mapping *mapping, uint64_t address)
{
    return address - mapping->code.start < mapping->code.end - mapping->code.start;
}

/* Or NULL. */
static const struct numbered_mapping *find_mapping(struct callers *callers,
                                                   struct recent_mappings *recent, uint64_t address,
                                                   bool is_sure)
{
    for (size_t i = 0; i < MIN(recent->count, RECENT_MAPPINGS); i++) {
        if (holds(&recent->mappings[i], address)) {
            return &recent->mappings[i];
        }
    }
    struct mapped_code code;
    if (!symbols_find_code(callers->symbols, callers->record->task, address, is_sure, &code)) {
        return NULL;
    }
    struct numbered_mapping *oldest = &recent->mappings[recent->count++ % RECENT_MAPPINGS];
    *oldest = (struct numbered_mapping){code, number_of(callers, &code)};
    return oldest;
}

/* Returns the rule for the frame. */
static const struct unwind_rule *
add_user_frame(struct callers *callers, const struct numbered_mapping *mapping, uint64_t address)
{
    static const struct unwind_rule BY_FRAME_POINTER = {.kind = RULE_FRAME_POINTER};
    static const struct unwind_rule OF_TRAMPOLINE = {.kind = RULE_TRAMPOLINE};
    const struct perf_record *record = callers->record;
    const uint64_t key = mapping->number << OFFSET_BITS | (address - mapping->code.file_base);
    struct cached_code *code =
        mapping->number ? find_code(callers, key, &mapping->code, address) : NULL;
    callers->frames[callers->frame_count++] =
        (struct found_frame){address, key, code, false, false};
    return code ? &code->rule
           : mapping->code.is_jit &&
                   symbols_is_trampoline(callers->symbols, record->task, address, record->time)
               ? &OF_TRAMPOLINE
               : &BY_FRAME_POINTER;
}

static void add_kernel_frame(struct callers *callers, uint64_t address)
{
    struct cached_code *code = address > INT64_MAX ? find_code(callers, address, NULL, 0) : NULL;
    callers->frames[callers->frame_count++] =
        (struct found_frame){address, address, code, true, false};
}

/* The chain begins where the interrupt came, which the sample's own address may know better. */
static void add_kernel_frames(struct callers *callers, const struct perf_sample *sample)
{
    add_kernel_frame(callers, sample->address);
    bool is_first = true;
    for (size_t i = 0;
         i < MIN(sample->chain_length, MAX_KERNEL_FRAMES) && sample->chain[i] != PERF_CONTEXT_USER;
         i++) {
        if (sample->chain[i] < PERF_CONTEXT_MAX) {
            if (!is_first && sample->chain[i] > 0) {
                add_kernel_frame(callers, sample->chain[i] - 1);
            }
            is_first = false;
        }
    }
}

/* Another CPU wrote the copy, and each step would wait for the next line of it. Takes and returns
 * how much of the copy has been asked for. */
static size_t prefetch_stack(const struct stack_walk *walk, size_t done)
{
    const size_t walked =
        MIN(walk->registers[walk->abi->stack_pointer] - walk->stack_start, walk->stack_size);
    const size_t end = MIN(walked + PREFETCH_SIZE, walk->stack_size);
    for (done = MAX(done, walked); done < end; done += CACHE_LINE) {
        __builtin_prefetch(walk->stack + done);
    }
    return done;
}

/* Those that the kernel found by frame pointers, as for perf record -g. It does not tell where it
 * passed over callers or stopped early, but .eh_frame does. Go's .debug_frame says nothing of frame
 * pointers. False if the sample has none. */
static bool add_chained_frames(struct callers *callers, const struct perf_sample *sample)
{
    size_t first = 0;
    while (first < sample->chain_length && sample->chain[first++] != PERF_CONTEXT_USER) {
    }
    struct recent_mappings *recent = recent_mappings_of(callers, callers->record->task.pid);
    bool has_caller = false;
    for (size_t i = first; i < MIN(sample->chain_length, first + CALLERS_MAX_FRAMES); i++) {
        const uint64_t address = sample->chain[i] - (i > first);
        const struct numbered_mapping *mapped = find_mapping(callers, recent, address, false);
        if (!mapped) {
            break;
        }
        const struct unwind_rule *rule = add_user_frame(callers, mapped, address);
        has_caller = rule->kind == RULE_CALL &&
                     cfi_lacks_debug_frame(object_rules(mapped->code.object)->cfi);
        callers->frames[callers->frame_count - 1].lacks_caller =
            has_caller &&
            (callers->abi->has_link_register ? rule->frame_pointer.kind != OPERAND_STORED
                                             : rule->cfa.base != callers->abi->frame_pointer);
    }
    if (has_caller) {
        callers->frames[callers->frame_count - 1].lacks_caller = true;
    }
    return first < sample->chain_length;
}

/* Returns whether they reach their root. */
static bool add_user_frames(struct callers *callers, const struct perf_sample *sample)
{
    const bool is_in_kernel = sample->mode == PERF_RECORD_MISC_KERNEL;
    if (!sample->stack && sample->chain_length > 0 && add_chained_frames(callers, sample)) {
        return true;
    }
    /* The kernel's own threads have no user stack, nor has one whose exit has freed its memory. */
    if (sample->abi == PERF_SAMPLE_REGS_ABI_NONE || (is_in_kernel && !sample->stack)) {
        return is_in_kernel;
    }
    if (sample->abi != PERF_SAMPLE_REGS_ABI_64 || !callers->abi) {
        return false;
    }
    struct recent_mappings *recent = recent_mappings_of(callers, callers->record->task.pid);
    struct stack_walk walk;
    if (sample->registers) {
        walk_start(&walk, callers->abi, sample->registers, sample->stack, sample->stack_size);
    } else {
        walk_start_at(&walk, callers->abi, sample->address, sample->stack_pointer, sample->stack,
                      sample->stack_size);
    }
    const struct numbered_mapping *mapped = NULL;
    size_t prefetched = 0;
    for (size_t depth = 0; depth < CALLERS_MAX_FRAMES; depth++) {
        prefetched = prefetch_stack(&walk, prefetched);
        const uint64_t address = walk_address(&walk);
        if (!mapped || !holds(mapped, address)) {
            mapped = find_mapping(callers, recent, address, depth == 0 && sample->stack_size > 0);
        }
        if (!mapped) {
            /* While exec loads a program, the registers are still those of the last one. */
            return is_in_kernel && depth == 0 && sample->stack_size == 0;
        }
        const struct unwind_rule *rule = add_user_frame(callers, mapped, address);
        /* A signal handler returns to the start of a function, and not to the end of a call. */
        if (rule->kind == RULE_SIGNAL) {
            callers->frames[callers->frame_count - 1].address = walk.address;
            /* The kernel is putting back the registers, so they may be half of each frame's. */
            if (is_in_kernel && depth == 0) {
                return false;
            }
        }
        if (!sample->registers && walk_lacks_frame_pointer(&walk, rule)) {
            frame_pointer_recover(&walk, callers->symbols, callers->record->task, &mapped->code);
        }
        const enum walk_step step = walk_to_caller(&walk, rule);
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
    if (!code || code->key != frame->key) {
        code = &uncached;
        code->stack = NULL;
    }
    if (!code->stack) {
        code->caller = may_add ? caller : NULL;
        code->stack = name_frame(callers, frame, code->caller);
        if (callers_await_lines(callers)) {
            return g_steal_pointer(&code->stack);
        }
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

static const struct stack *add_cut(const struct callers *callers, const struct stack *caller)
{
    return stacks_find_call(callers->stacks, caller,
                            places_find(callers->stacks->places, CUT_STACK_NAME, ""));
}

const struct stack *callers_find(struct callers *callers, const struct perf_record *record)
{
    const struct perf_sample *sample = &record->sample;
    callers->record = record;
    callers->frame_count = 0;
    if (callers->misses > callers->set_count / 2 && callers->set_count < MAX_CACHE_SETS) {
        double_cache(callers);
    }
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
    const struct stack *stack = is_whole ? NULL : add_cut(callers, NULL);
    for (size_t i = callers->frame_count; i-- > 0;) {
        stack = callers->frames[i].lacks_caller ? add_cut(callers, stack) : stack;
        if (!(stack = add_to_stack(callers, &callers->frames[i], stack, may_add))) {
            callers->is_full = true;
            return add_to_stack(callers, &callers->frames[0], add_cut(callers, NULL), true);
        }
    }
    return stack;
}
