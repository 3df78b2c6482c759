/* All threads of a target, read in one step by a back end that sees into the kernel. That costs
 * far less than the files that /proc has for each. */
#pragma once

#include "backend/target/tasks.h"

struct task_entry {
    struct task task;
    uint64_t time;         /* just before it was read */
    struct task_stat stat; /* only its name, state, start and time in each mode */
    struct task_schedstat sums;
    struct task_switches switches;
    struct wait_call call;  /* of a thread that is blocked; the number may be -1 */
    uint64_t stack_pointer; /* in user mode */
};

/* The first member of the back end's own struct. */
struct task_table {
    /* Appends a struct task_entry for each thread, in the order of tasks_list. */
    bool (*fill)(struct task_table *table, GArray *entries);
    GArray *entries;
    GHashTable *by_tid;
};

void task_table_init(struct task_table *table, bool (*fill)(struct task_table *, GArray *));
void task_table_clear(struct task_table *table);

/* Both take NULL for a target that has no table. A read that fails leaves it empty. */
bool task_table_read(struct task_table *table);
/* As of the last read; or NULL, and then /proc may still have the thread. */
const struct task_entry *task_table_find(const struct task_table *table, struct task thread);
