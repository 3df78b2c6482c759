/* The user's imported database: a file for each core and source, and an index of them. */
#pragma once

#include "base/error.h"

#define IMPORTED_INDEX "index.ini"

/* The path of a file in it. Free with g_free. */
char *imported_path(const char *file);

/* Appends a struct header for each file. With nothing imported, there is none and no error. */
bool imported_read_index(GPtrArray *headers, GError **error);
