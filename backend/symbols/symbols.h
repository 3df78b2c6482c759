/* Follows what each process has mapped, and finds the place in the code for an address. Tell it
 * what happened in the order of time; what it was not told, it reads from /proc. Times are
 * as number_now_ns gives them. */
#pragma once

#include "backend/model/stack.h"
#include "backend/target/tasks.h"

struct backlog;
struct symbols;

/* Borrows `stacks`, and adds to them. `with_lines` is as in struct sample_request. */
struct symbols *symbols_new(struct stacks *stacks, bool with_lines);
void symbols_free(struct symbols *symbols);

/* For the records of a file that was written at that time. /proc is then not asked. A program
 * must have its build id, here or in perf's cache; without one, it must be older than the file. */
void symbols_set_stored(struct symbols *symbols, struct timespec written);
/* Where the samples come from, or NULL. Lines are then read for several at once. It is borrowed
 * until symbols_finish. */
void symbols_set_backlog(struct symbols *symbols, const struct backlog *backlog);

/* Reads a process's mappings now, in case it ends before its samples are read. */
void symbols_read_process(struct symbols *symbols, struct task task);
void symbols_map(struct symbols *symbols, struct task task, const struct mapping *mapping,
                 uint64_t time);
void symbols_fork(struct symbols *symbols, struct task parent, pid_t child);
void symbols_exec(struct symbols *symbols, pid_t pid);
/* Call it a few times a second. In each round, JITs' lists of names are read, and the mappings of a
 * process once at most. Processes that have gone are
 * forgotten. */
void symbols_next_round(struct symbols *symbols);
/* Call it after stacks_renew. It also frees the objects that no process has mapped any more. */
void symbols_forget(struct symbols *symbols, struct stacks *renewed);
size_t symbols_count_objects(const struct symbols *symbols);
/* Call it after the last sample, to name what JITs have listed last. */
void symbols_finish(struct symbols *symbols);

/* Lines are waited for until that time at most; at first it is TIME_NEVER. This call itself waits
 * so for an answer that is awaited. */
void symbols_wait_until(struct symbols *symbols, uint64_t deadline);
/* The object whose lines did not come in time, or NULL. Until they do, the stacks that are found
 * lack lines and inlined functions, so drop those and find them again. */
const char *symbols_awaited(const struct symbols *symbols);
/* That object gets no more lines, and a notice says so. */
void symbols_give_up(struct symbols *symbols);

/* These give the stack that has the frames at an address below `caller`, which may be NULL. */
const struct stack *symbols_find(struct symbols *symbols, const struct stack *caller,
                                 struct task task, uint64_t address, uint64_t time);
const struct stack *symbols_find_in_kernel(struct symbols *symbols, const struct stack *caller,
                                           uint64_t address);

/* A mapping of code. */
struct mapped_code {
    uint64_t start, end, file_base; /* as in struct range */
    struct object *object;
    uint64_t version; /* the object's */
    bool is_known;    /* the object has the symbols of what is mapped */
    bool is_jit;      /* the name of an address may change with time */
};

/* False when no code is mapped at the address. Where it `is_sure` that some is, /proc may be asked.
 */
bool symbols_find_code(struct symbols *symbols, struct task task, uint64_t address, bool is_sure,
                       struct mapped_code *code);
/* For an address of a JIT's code; see jit_map_is_trampoline. */
bool symbols_is_trampoline(struct symbols *symbols, struct task task, uint64_t address,
                           uint64_t time);
/* What symbols_find_code gave holds as long as this stays the same. */
uint64_t symbols_count_changes(const struct symbols *symbols);

/* Call it for each sample, so that a notice can tell when many are in code that a JIT could name.
 */
void symbols_count_sample(struct symbols *symbols, pid_t pid, const struct stack *stack);
/* What the user should know of missing names or lines, each once; or NULL. Free with g_free. */
char *symbols_take_notice(struct symbols *symbols);
