/* The values of a schema's rows for each group of a call tree, such as each function's IPC. */
#pragma once

#include "backend/model/call_tree.h"

enum {
    GROUP_VALUE_MIN_SAMPLES = 10
};

struct group_value {
    long double number; /* NaN where there is a reason */
    const char *reason; /* why there is no number, or NULL; valid as long as the schema */
};

struct group_values;

/* The schema's counters are the profile's events. The result needs only the tree to last. */
struct group_values *group_values_new(const struct call_tree *tree, const struct profile *profile,
                                      const struct schema *schema);
void group_values_free(struct group_values *values);

/* The formula of one of the schema's rows over the group's sums: those of its own code, or
 * `with_callees`. */
struct group_value group_values_get(const struct group_values *values,
                                    const struct code_group *group, const struct row *row,
                                    bool with_callees);
