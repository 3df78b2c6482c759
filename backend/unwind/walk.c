#include "backend/unwind/walk.h"

#include <string.h>

/* On both architectures a frame pointer leads to the caller's, and the return address follows. */
enum {
    FRAME_RECORD_SIZE = 2 * WORD_SIZE
};

static bool is_known(const struct stack_walk *walk, unsigned number)
{
    return walk->known >> number & 1;
}

static void set_register(struct stack_walk *walk, unsigned number, uint64_t value, bool is_valid)
{
    walk->registers[number] = value;
    walk->known |= (uint64_t)is_valid << number;
}

void walk_set_register(struct stack_walk *walk, unsigned number, uint64_t value)
{
    set_register(walk, number, value, true);
}

void walk_start_at(struct stack_walk *walk, const struct abi *abi, uint64_t address,
                   uint64_t stack_pointer, const uint8_t *stack, size_t stack_size)
{
    *walk = (struct stack_walk){.abi = abi,
                                .address_mask = abi_address_mask(),
                                .stack = stack,
                                .stack_start = stack_pointer,
                                .stack_size = stack_size,
                                .address = address,
                                .was_interrupted = true};
    set_register(walk, abi->stack_pointer, stack_pointer, true);
    set_register(walk, abi->program_counter, address, true);
}

void walk_start(struct stack_walk *walk, const struct abi *abi, const uint64_t *registers,
                const uint8_t *stack, size_t stack_size)
{
    walk_start_at(walk, abi, 0, 0, stack, stack_size);
    for (int i = 0, count = __builtin_popcountll(abi->sampled_mask); i < count; i++) {
        set_register(walk, abi->sampled_order[i], registers[i], true);
    }
    walk->stack_start = walk->registers[abi->stack_pointer];
    walk->address = walk->registers[abi->program_counter];
}

bool walk_lacks_frame_pointer(const struct stack_walk *walk, const struct unwind_rule *rule)
{
    const unsigned frame_pointer = walk->abi->frame_pointer;
    return rule->kind == RULE_CALL && rule->cfa.kind == OPERAND_SUM &&
           rule->cfa.base == frame_pointer && !is_known(walk, frame_pointer);
}

bool walk_load(const struct stack_walk *walk, uint64_t address, uint64_t *value)
{
    const uint64_t offset = address - walk->stack_start;
    if (offset >= walk->stack_size || walk->stack_size - offset < WORD_SIZE) {
        return false;
    }
    memcpy(value, walk->stack + offset, WORD_SIZE);
    return true;
}

static inline bool evaluate(const struct stack_walk *walk, struct rule_operand operand,
                            uint64_t *value)
{
    *value = walk->registers[operand.base] + (uint64_t)operand.offset;
    return is_known(walk, operand.base) &&
           (operand.kind == OPERAND_STORED ? walk_load(walk, *value, value)
                                           : operand.kind == OPERAND_SUM);
}

/* Compilers for x86 do not note that an epilogue has popped a register. Its slot is then below the
 * stack pointer, where the copy does not reach, and the register has the caller's value again. */
static inline bool restore(const struct stack_walk *walk, struct rule_operand operand,
                           unsigned number, uint64_t *value)
{
    if (evaluate(walk, operand, value)) {
        return true;
    }
    const bool is_popped =
        operand.kind == OPERAND_STORED && operand.base == BASE_CFA && *value < walk->stack_start;
    *value = walk->registers[number];
    return is_popped && is_known(walk, number);
}

static bool find_cfa(const struct stack_walk *walk, const struct unwind_rule *rule, uint64_t *cfa)
{
    if (evaluate(walk, rule->cfa, cfa)) {
        *cfa += (uint64_t)rule->cfa_addend;
        return true;
    }
    /* On arm64 a frame pointer does not tell the caller's stack pointer. But where the caller has a
     * frame record too, its own frame pointer leads there, and its rule tells where that lies. */
    const struct abi *abi = walk->abi;
    const struct rule_operand saved = rule->frame_pointer;
    *cfa = walk->registers[abi->frame_pointer] - (uint64_t)saved.offset;
    return !is_known(walk, abi->stack_pointer) && is_known(walk, abi->frame_pointer) &&
           saved.kind == OPERAND_STORED && saved.base == BASE_CFA &&
           rule->return_address.offset == (int64_t)saved.offset + WORD_SIZE;
}

static enum walk_step follow_operands(struct stack_walk *walk, const struct unwind_rule *rule)
{
    const struct abi *abi = walk->abi;
    const bool is_signal = rule->kind == RULE_SIGNAL;
    uint64_t cfa = 0, address = 0, frame = 0, extra = 0;
    /* Only a leaf may take no room, and only a signal handler may have a stack of its own. */
    if (!find_cfa(walk, rule, &cfa) ||
        (!is_signal && cfa < walk->registers[abi->stack_pointer] + !walk->was_interrupted)) {
        return WALK_CUT;
    }
    set_register(walk, BASE_CFA, cfa, true);
    if (!evaluate(walk, rule->return_address, &address)) {
        return WALK_CUT;
    }
    const bool has_frame = restore(walk, rule->frame_pointer, abi->frame_pointer, &frame);
    const bool has_extra = restore(walk, rule->extra_register, abi->extra_register, &extra);
    walk->known = 0;
    set_register(walk, abi->stack_pointer, cfa, true);
    set_register(walk, abi->frame_pointer, frame, has_frame);
    set_register(walk, abi->extra_register, extra, has_extra);
    walk->address = address & walk->address_mask;
    walk->was_interrupted = is_signal;
    walk->is_by_frame_pointer = false;
    /* Go and some libraries of coroutines end their stacks so. */
    return address == 0 && !is_signal ? WALK_AT_ROOT : WALK_AT_CALLER;
}

static enum walk_step follow_frame_pointer(struct stack_walk *walk, bool may_be_leaf)
{
    const struct abi *abi = walk->abi;
    const uint64_t frame = walk->registers[abi->frame_pointer];
    if (!is_known(walk, abi->frame_pointer)) {
        return WALK_CUT;
    }
    /* Code that keeps no frame pointer may have a zero in that register by chance. */
    if (frame == 0 && walk->is_by_frame_pointer) {
        return WALK_AT_ROOT;
    }
    uint64_t next = 0, address = 0;
    if (frame % WORD_SIZE != 0 || frame < walk->registers[abi->stack_pointer] ||
        !walk_load(walk, frame, &next) || !walk_load(walk, frame + WORD_SIZE, &address)) {
        return WALK_CUT;
    }
    /* A function that has made a frame record has saved the link register in it. */
    const uint64_t link = walk->registers[abi->return_address] & walk->address_mask;
    const bool is_leaf = may_be_leaf && is_known(walk, abi->return_address) &&
                         link != (address & walk->address_mask);
    walk->known = 0;
    set_register(walk, abi->frame_pointer, is_leaf ? frame : next, true);
    if (!is_leaf) {
        set_register(walk, abi->stack_pointer, frame + FRAME_RECORD_SIZE, !abi->has_link_register);
    }
    walk->address = is_leaf ? link : address & walk->address_mask;
    walk->was_interrupted = false;
    walk->is_by_frame_pointer = true;
    return WALK_AT_CALLER;
}

/* On x86-64 it pushes either the frame pointer or a word of padding. A call leaves the stack
 * pointer at an odd word, which tells whether the push has been made. */
static enum walk_step follow_trampoline(struct stack_walk *walk)
{
    const struct abi *abi = walk->abi;
    const uint64_t top = walk->registers[abi->stack_pointer];
    if (abi->has_link_register || walk->registers[abi->frame_pointer] == top) {
        return follow_frame_pointer(walk, false);
    }
    const int32_t size = top % FRAME_RECORD_SIZE ? WORD_SIZE : FRAME_RECORD_SIZE;
    return follow_operands(
        walk, &(struct unwind_rule){.kind = RULE_CALL,
                                    .cfa = {size, abi->stack_pointer, OPERAND_SUM},
                                    .return_address = {-WORD_SIZE, BASE_CFA, OPERAND_STORED},
                                    .frame_pointer = {0, abi->frame_pointer, OPERAND_SUM},
                                    .extra_register = {0, abi->extra_register, OPERAND_SUM}});
}

enum walk_step walk_to_caller(struct stack_walk *walk, const struct unwind_rule *rule)
{
    switch (rule->kind) {
    case RULE_CALL:
    case RULE_SIGNAL:
        return follow_operands(walk, rule);
    case RULE_FRAME_POINTER:
    case RULE_MAYBE_LEAF:
        return follow_frame_pointer(walk, rule->kind == RULE_MAYBE_LEAF);
    case RULE_TRAMPOLINE:
        return follow_trampoline(walk);
    case RULE_ROOT:
        return WALK_AT_ROOT;
    default:
        return WALK_CUT;
    }
}
