/* The name of a frame of a call tree, in one piece of text. */
#pragma once

#include "backend/model/call_tree.h"

/* Outside text, not yet escaped, such as "parse", "parse (json.c:12)" or "worker/1234". Free it
 * with g_free. */
char *group_label(const struct code_group *group);
/* The same for a function. */
char *group_label_of_place(const struct place *place);
