/* Every known core, merged from all sources and loaded on demand. */
#pragma once

#include "base/error.h"
#include "eventdb/core.h"

struct catalog;

/* Reads no core yet. */
struct catalog *catalog_new(void);
void catalog_free(struct catalog *catalog);

/* A core by name or alias, with only its built-in and user files read, which is all that most
 * counting needs. The catalog owns it. An unknown name is a usage error with suggestions. */
const struct core *catalog_core(struct catalog *catalog, const char *name, GError **error);

/* The core for a processor id (host/cpu_id.h) and its sysfs PMU, which may be NULL. An Intel core
 * without top-down metrics gets them from what that PMU lists. When none matches it is "generic",
 * or one named "intel-unknown..." that adds only those. */
const struct core *catalog_core_for_id(struct catalog *catalog, const char *id, const char *pmu);

/* The core "generic": the kernel's generic hardware, cache and software events. */
const struct core *catalog_generic(struct catalog *catalog);

/* Adds what libpfm4 and imported data know of the core; to "generic", what the running kernel
 * lists in sysfs and tracefs. Slow, so call it only when a name is missing, or to browse.
 * False when it had been done before. */
bool catalog_load_fully(struct catalog *catalog, const struct core *core);

/* The names of all cores but the abstract ones, by vendor. Free with g_strfreev. */
char **catalog_core_names(struct catalog *catalog);
/* Only those with a built-in or user's file: the ones that define presets. */
char **catalog_file_core_names(struct catalog *catalog);

/* A short text that changes with each source but the program and the kernel. Free with g_free. */
char *catalog_stamp(struct catalog *catalog);

bool catalog_has_met_problem(const struct catalog *catalog);
/* The next message about a broken file that was passed over, or NULL. Free with g_free. */
char *catalog_take_problem(struct catalog *catalog);
