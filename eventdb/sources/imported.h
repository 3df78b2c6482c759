/* The imported databases: the user's, and those of the system's data folders. Each has a file for
 * each core and source, and an index of them. */
#pragma once

#include "base/error.h"

#define IMPORTED_INDEX "index.ini"

/* The path of a file in the user's database. Free with g_free. */
char *imported_path(const char *file);
/* The folders of all, the user's first. They need not exist. Free with g_strfreev. */
char **imported_folders(void);

/* Appends a struct header for each file of the database, with that file as its one imported path.
 * With nothing imported, there is none and no error. A file is left out if one of the `headers`
 * from an earlier database is for the same core and source. */
bool imported_read_index(const char *folder, GPtrArray *headers, GError **error);
