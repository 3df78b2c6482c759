/* What is known of a sampled program or library, so that its code can be shown later. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct code_range {
    uint64_t start, end;
};

struct code_file {
    /* A path as a task sees it, or as hwtop does if that is 0. The vdso has none. */
    pid_t task;
    char *path;
    pid_t debug_task; /* in whose root its debug files and sources are */
    struct stat status;
    GBytes *build_id;      /* or NULL */
    bool has_other_builds; /* were sampled under the same name, so an address may be of any */
    uid_t author;          /* who owns its DWARF */
    GArray *functions;     /* struct code_range, of those with samples */
};

struct code_file *code_file_new(void);
void code_file_free(struct code_file *file);
/* False when no function with samples has the address. */
bool code_file_find_function(const struct code_file *file, uint64_t address,
                             struct code_range *function);
