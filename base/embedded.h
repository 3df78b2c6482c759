/* The data files that the build puts in the program. */
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *folder; /* "cores", "export", "index", "sets" or "themes" */
    const char *name;   /* without ".ini" */
    const char *text;   /* ends in NUL */
    size_t size;
};

/* Sorted by path; ends with an entry whose folder is NULL. */
extern const struct embedded_file embedded_files[];
