/* Follows the names of the sampled threads. What the records do not tell, it reads from /proc. */
#pragma once

#include "backend/model/stack.h"
#include "backend/perf/record.h"

struct thread_names {
    struct stacks *stacks; /* borrowed */
    bool is_stored;        /* the records are from a file, so /proc is not asked */
    GHashTable *threads;   /* struct named_thread, by TID */
};

void thread_names_init(struct thread_names *names, struct stacks *stacks);
void thread_names_clear(struct thread_names *names);
/* Call it after stacks_renew. It also drops the threads that had ended at the last call. */
void thread_names_forget(struct thread_names *names, struct stacks *renewed);

/* Give it every record, in the order of time. */
void thread_names_take_record(struct thread_names *names, const struct perf_record *record);
/* Reads a thread's name now, unless it is known, in case it ends before its samples are read. */
void thread_names_read(struct thread_names *names, struct task task);
const struct sampled_thread *thread_names_find(struct thread_names *names, struct task task);
