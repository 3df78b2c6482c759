/* Turns a sample's registers, copy of the user stack and kernel chain into a stack of the model.
 * It keeps nothing of that copy but the return addresses. */
#pragma once

#include "backend/perf/record.h"
#include "backend/symbols/symbols.h"

enum {
    /* Once `stacks` holds so many, a stack that is new to it is cut above its innermost frame. */
    CALLERS_MAX_STACKS = 1 << 22,
    CALLERS_MAX_FRAMES = 1024 /* in user mode, not counting inlined functions */
};

struct callers;

/* Borrows both. */
struct callers *callers_new(struct symbols *symbols, struct stacks *stacks);
void callers_free(struct callers *callers);

/* For a sample in user or kernel mode, with the registers of abi_of_host's mask; or for one in
 * user mode that has only a `stack_pointer`. */
const struct stack *callers_find(struct callers *callers, const struct perf_record *record);
/* Whether that stack must be found again; see symbols_awaited. */
bool callers_await_lines(const struct callers *callers);
/* Call it along with symbols_forget. */
void callers_forget(struct callers *callers, struct stacks *renewed);
/* Whether a stack has been cut for CALLERS_MAX_STACKS. */
bool callers_are_full(const struct callers *callers);
