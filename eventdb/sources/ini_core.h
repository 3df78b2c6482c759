/* Reads the events, presets, metrics, groups and literals of core files into a core. */
#pragma once

#include "base/error.h"
#include "eventdb/core.h"

struct ini_core;

/* The core has its counters already. What is wrong but leaves the rest usable, such as a group
 * with an unknown event, is appended to `problems` as a new string. */
struct ini_core *ini_core_begin(struct core *core, GQueue *problems);

/* A later file changes what an earlier one gave; but one of ORIGIN_IMPORTED only adds. */
bool ini_core_read(struct ini_core *reader, const char *path, const char *text, size_t size,
                   enum origin origin, GError **error);
bool ini_core_read_file(struct ini_core *reader, const char *path, enum origin origin,
                        GError **error);

/* Fills the groups, finishes the core and frees the reader. */
void ini_core_end(struct ini_core *reader);
