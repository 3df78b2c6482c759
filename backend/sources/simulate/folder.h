/* The temporary folder that Callgrind dumps into.
 * Callgrind ends a program whose dump it cannot write, so the folder must last as long as any
 * simulated process, even if hwtop quits or is killed first. A child, the cleaner, removes it. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct simulate_folder {
    char *path;
    pid_t cleaner;
    int cleaner_fd; /* a pipe; when it closes, also at hwtop's death, the cleaner starts */
};

struct simulate_folder *simulate_folder_new(GError **error);
/* Removes the folder: at once, or through the cleaner when the last simulated process has ended. */
void simulate_folder_free(struct simulate_folder *folder);

/* Whether any process has the folder on its command line, as all that Valgrind runs do. */
bool simulate_folder_is_used(const struct simulate_folder *folder);
