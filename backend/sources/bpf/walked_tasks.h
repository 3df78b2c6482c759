/* The table of the target's threads, from the BPF program's walk over all tasks. */
#pragma once

#include "backend/sources/bpf/program.h"
#include "backend/target/task_table.h"

/* An entry that has only the time and the sums. */
struct task_entry walked_tasks_make_entry(const struct slice_sums *sums, uint64_t time);

struct task_table *walked_tasks_new(const struct slice_program *program);
void walked_tasks_free(struct task_table *table);
