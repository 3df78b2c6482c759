/* The source code that a location names. */
#pragma once

#include "backend/model/place.h"
#include "base/error.h"

struct source_text {
    /* Line N is at N - 1. Each is escaped already, and has spaces for its tabs. */
    GPtrArray *lines;
    const char *doubt; /* why these may not be the lines that were compiled, or NULL */
};

/* Reads `path`, which is the file of a location in `place`. The error says why there is nothing to
 * show, and has outside text. */
struct source_text *source_text_read(const struct place *place, const char *path, GError **error);
void source_text_free(struct source_text *text);
