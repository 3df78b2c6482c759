/* Opens the files that a target names, which may be anything, and in another root. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

/* Stands for hwtop itself, in place of a task. */
#define OWN_ROOT 0

/* A descriptor for reading `path` as `task` sees it, or -1. Only a regular file is ever opened. */
int target_file_open(pid_t task, const char *path, struct stat *status);
