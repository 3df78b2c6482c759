/* What the groups of a call tree count with their callees. call_totals.c also has call_tree_sum and
 * call_tree_calls. */
#pragma once

#include "backend/model/call_tree.h"

/* Sets the totals of the nodes and the groups, once the tree has all of its entries and calls. */
void call_totals_sum(struct call_tree *tree);
