/* Follows what each process has mapped, and finds the function at an address. Tell it what
 * happened in the order of time; what it was not told, it reads from /proc. */
#pragma once

#include "backend/model/profile.h"
#include "backend/target/tasks.h"

struct symbols;

struct mapping {
    uint64_t start, size, offset, inode;
    const char *name;
};

/* Borrows the profile, and adds entries to it. */
struct symbols *symbols_new(struct profile *profile);
void symbols_free(struct symbols *symbols);

/* Reads a process's mappings now, in case it ends before its samples are read. */
void symbols_meet(struct symbols *symbols, struct task task);
void symbols_map(struct symbols *symbols, struct task task, const struct mapping *mapping);
void symbols_fork(struct symbols *symbols, struct task parent, pid_t child);
void symbols_exec(struct symbols *symbols, pid_t pid);
/* Call it a few times a second. In each round, what may have changed unseen is read once at most,
 * and processes that have gone are forgotten. */
void symbols_next_round(struct symbols *symbols);
/* Call it after the last sample. */
void symbols_finish(struct symbols *symbols);

/* Each adds a sample to the profile. */
void symbols_add_sample(struct symbols *symbols, struct task task, uint64_t address,
                        uint64_t events);
void symbols_add_kernel_sample(struct symbols *symbols, uint64_t address, uint64_t events);
/* Resets the profile. */
void symbols_reset(struct symbols *symbols);
/* Whether the kernel's functions were wanted, and are hidden from this user. */
bool symbols_lack_kernel(const struct symbols *symbols);
