/* libpfm4's tables of core events. The library is loaded on first use; without it there are none.
 */
#pragma once

#include "eventdb/core.h"

/* Appends a struct header for each core PMU that it knows. */
void libpfm_list_cores(GPtrArray *headers);

/* Adds the events of the core's `libpfm` PMUs that the core lacks. */
void libpfm_add_events(struct core *core);

bool libpfm_is_available(void);
/* The library's file, or NULL where it is missing or part of the program. */
const char *libpfm_path(void);
