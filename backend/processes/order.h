/* Puts processes in the order of a sorted list or a tree. */
#pragma once

#include "backend/processes/processes.h"

enum {
    PROCESS_BRANCH_LEVELS = 64
};

struct process_line {
    struct process *process;
    bool matches; /* false for an ancestor that is there only to hold the tree together */
    /* What it is sorted by: the text unless that is NULL. NaN goes last in either direction. */
    double number;
    const char *text;
    /* In a tree: its depth, and for each of the first levels, whether a later line of that
     * depth continues the branch. Bit 0 is depth 1. */
    unsigned depth;
    uint64_t branches;
};

/* Each takes an array of struct process_line. Ties go by PID. */
void processes_sort(GArray *lines, bool descending);
/* Moves each line under its parent, keeping the order among siblings, and drops the lines that
 * neither match nor have a descendant that does. */
void processes_make_tree(GArray *lines);
