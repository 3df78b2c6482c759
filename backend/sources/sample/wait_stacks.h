/* Gives the samples of waiting their stacks, and tells waits for work from the others. */
#pragma once

#include "backend/sources/sample/wait_poller.h"
#include "backend/symbols/callers.h"

struct wait_stacks;

/* Borrows both. */
struct wait_stacks *wait_stacks_new(struct callers *callers, struct stacks *stacks);
void wait_stacks_free(struct wait_stacks *waits);
/* After stacks_renew, copies the stacks that it remembers. */
void wait_stacks_copy(struct wait_stacks *waits, struct stacks *renewed);

/* Not for WAIT_GOES_ON. The symbols must know the mappings as they were at the sample's time. */
const struct stack *wait_stacks_find(struct wait_stacks *waits, const struct polled_wait *wait);
