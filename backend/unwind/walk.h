/* Walks from a frame to its callers, in a copy of the stack. Nothing in that copy is trusted. */
#pragma once

#include "backend/unwind/rule.h"

#include <stddef.h>

struct stack_walk {
    const struct abi *abi;
    uint64_t address_mask; /* see abi_address_mask */
    const uint8_t *stack;
    uint64_t stack_start, stack_size;

    /* Of the current frame. */
    uint64_t address;
    bool was_interrupted;     /* so `address` is of its next instruction, and no return address */
    bool is_by_frame_pointer; /* it was found by one */
    uint64_t registers[BASE_CFA + 1];
    uint64_t known; /* a bit for each of those; an unknown stack pointer is still a lower bound */
};

enum walk_step {
    WALK_AT_CALLER,
    WALK_AT_ROOT, /* the frame has no caller */
    WALK_CUT      /* its caller cannot be found */
};

/* Begins at the innermost frame. `registers` are as abi->sampled_mask gives them, and `stack` is
 * from the stack pointer up. */
void walk_start(struct stack_walk *walk, const struct abi *abi, const uint64_t *registers,
                const uint8_t *stack, size_t stack_size);

/* The same where only those two registers are known. */
void walk_start_at(struct stack_walk *walk, const struct abi *abi, uint64_t address,
                   uint64_t stack_pointer, const uint8_t *stack, size_t stack_size);
void walk_set_register(struct stack_walk *walk, unsigned number, uint64_t value);
/* Whether the rule finds the frame by a frame pointer that is not known. */
bool walk_lacks_frame_pointer(const struct stack_walk *walk, const struct unwind_rule *rule);
/* A word of the stack. False if the copy lacks it. */
bool walk_load(const struct stack_walk *walk, uint64_t address, uint64_t *value);

/* An address within the instruction that the frame is at. The one after a call may be of another
 * line, or even of another function. */
static inline uint64_t walk_address(const struct stack_walk *walk)
{
    return walk->address - !walk->was_interrupted;
}

/* Takes the rule for walk_address. Damaged rules may lead on without end, so limit the steps. */
enum walk_step walk_to_caller(struct stack_walk *walk, const struct unwind_rule *rule);
