/* Which cores there are, and where each one's facts lie. The sources are asked in order of cost,
 * and only as far as a question needs. */
#pragma once

#include "eventdb/sources/ini_header.h"

struct core_index;

/* A message about each broken file is appended to `problems` as a new string. */
struct core_index *core_index_new(GQueue *problems);
void core_index_free(struct core_index *index);

/* By name, alias, libpfm4's name or Linux's folder; or NULL. */
const struct header *core_index_find(struct core_index *index, const char *name);
/* After core_index_find: why the user's file of that name was passed over, or NULL. */
const char *core_index_fault(const struct core_index *index, const char *name);
/* By processor id and sysfs PMU, which may be NULL; or NULL. */
const struct header *core_index_match(struct core_index *index, const char *id, const char *pmu);
/* The file that it inherits from; NULL for the root, and for a family that is missing. */
const struct header *core_index_family(struct core_index *index, const struct header *header);

/* Fills in `imported_paths` of every header. */
void core_index_read_imported(struct core_index *index);
/* Every struct header that has a source of events, the abstract ones left out. */
GPtrArray *core_index_list(struct core_index *index, bool files_only);

/* See catalog_stamp. */
char *core_index_stamp(struct core_index *index);
