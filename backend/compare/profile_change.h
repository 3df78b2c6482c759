/* How each function, line or other group changed from one profile to another, and whether that is
 * more than the error of sampling. docs/hot-spots.md has the method. */
#pragma once

#include "backend/compare/change.h"
#include "backend/model/call_tree.h"

enum profile_measure {
    /* Own counts, divided by each side's `length`. Where either side is sampled, a group is higher
     * or lower only if its share is too: a run that is longer or slower throughout changes none. */
    PROFILE_COUNTS,
    /* Own shares, from 0 to 1: for stretches of any length. */
    PROFILE_SHARES,
};

struct profile_side {
    const struct call_tree *tree;
    bool has_losses; /* samples were lost, so the counts are not exact even at a period of 1 */
    double length;   /* seconds, to compare counts per second; 0 for totals */
};

/* In the arrays, 0 is before and 1 is after. */
struct group_change {
    /* Groups match whatever the folders of their objects and files, and also where an object was
     * renamed. NULL where a profile lacks the group, whose number is then 0. */
    const struct code_group *groups[2];
    long double numbers[2];
    double errors[2]; /* standard errors; 0 for exact counts */
    /* VERDICT_UNSURE means that the count changed, but not the share. The noise holds for all
     * groups at once: with 95 % confidence, none exceeds it by chance. */
    struct change change;
};

struct profile_change {
    /* Each struct group_change that has a count on either side: first the higher and lower ones,
     * then the others, both with the largest difference first. */
    GArray *groups;
    struct group_change whole; /* of the counts of all groups together; it has no `groups` */
    GHashTable *by_group;
};

/* Both trees must have been made with `key`, and must outlive the result. */
struct profile_change *profile_change_new(struct profile_side before, struct profile_side after,
                                          enum profile_key key, enum profile_measure measure);
void profile_change_free(struct profile_change *change);

/* For a group of either tree; NULL if it has no count of its own. */
const struct group_change *profile_change_find(const struct profile_change *change,
                                               const struct code_group *group);

/* The group to name it by: the later one, if there is one. */
static inline const struct code_group *group_change_group(const struct group_change *change)
{
    return change->groups[1] ? change->groups[1] : change->groups[0];
}
