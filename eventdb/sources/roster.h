/* Which cores there are, and where each one's facts lie. The sources are asked in order of cost,
 * and only as far as a question needs. */
#pragma once

#include "eventdb/sources/ini_header.h"

struct roster;

/* A message about each broken file is appended to `problems` as a new string. */
struct roster *roster_new(GQueue *problems);
void roster_free(struct roster *roster);

/* By name, alias, libpfm4's name or Linux's folder; or NULL. */
const struct header *roster_find(struct roster *roster, const char *name);
/* By processor id and sysfs PMU, which may be NULL; or NULL. */
const struct header *roster_match(struct roster *roster, const char *id, const char *pmu);
/* The file that it inherits from; NULL for the root, and for a family that is missing. */
const struct header *roster_family(struct roster *roster, const struct header *header);

/* Fills in `imported_paths` of every header. */
void roster_read_imported(struct roster *roster);
/* Every struct header that has a source of events, the abstract ones left out. */
GPtrArray *roster_list(struct roster *roster, bool files_only);

/* See catalog_stamp. */
char *roster_stamp(struct roster *roster);
