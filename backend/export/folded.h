/* Folded stacks, as flamegraph.pl and its kin read them. */
#pragma once

#include "backend/model/call_tree.h"

/* Appends a line for each distinct stack, in sorted order: its frames from the root on with
 * semicolons between them, a space, and its count. */
void folded_append(GString *out, const struct call_tree *tree);
