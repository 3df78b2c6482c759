/* Loads the BPF program, and talks to it. Nothing is pinned, so the kernel removes all of it when
 * hwtop ends, however that happens. This is the one file that calls libbpf. */
#pragma once

#include "backend/sources/bpf/maps.h"
#include "base/error.h"

#include <stdint.h>

struct slice_program {
    struct slice_settings settings;
    /* Memory that is shared with the kernel. */
    volatile struct slice_control *control;
    volatile struct slice_cpu *cpus;
    char *slots;
    size_t slot_size;
};

/* Why it cannot be loaded, as far as can be told at no cost; or NULL. */
const char *slice_program_obstacle(void);
/* Loads it, with no target yet. It sets `cpus` itself, and adds that to `slots`. `named` is the
 * most processes that slice_program_attach will get. */
struct slice_program *slice_program_new(struct slice_settings settings, size_t named,
                                        GError **error);
void slice_program_free(struct slice_program *program);

/* Makes the processes (pid_t) the target, with their descendants if the settings say so. */
bool slice_program_attach(const struct slice_program *program, const GArray *pids, GError **error);
/* Appends a struct slice_task for each of the target's main threads, or for all. With `by_thread`,
 * each thread gets a slot. */
bool slice_program_walk(const struct slice_program *program, bool with_threads, GArray *tasks);
/* Adds the slices that are running to their slots. After a change to what the program reads, ask
 * for `every_cpu`: on return, all CPUs have seen the change. */
void slice_program_flush(const struct slice_program *program, bool every_cpu);
/* Sets a column's event on one CPU. An `fd` of -1 removes it. */
void slice_program_set_event(const struct slice_program *program, uint32_t column, uint32_t cpu,
                             int fd);
/* Offers a slot whose thread has ended to later ones. */
void slice_program_free_slot(const struct slice_program *program, uint32_t index);

static inline struct slice_slot *slice_program_slot(const struct slice_program *program,
                                                    uint32_t index)
{
    return (struct slice_slot *)(program->slots + index * program->slot_size);
}
