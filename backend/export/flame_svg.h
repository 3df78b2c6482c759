/* A flame graph as one SVG file. It is a whole picture without its script, flame_svg.js, which adds
 * zoom and search. */
#pragma once

#include "backend/model/call_tree.h"

/* The tree's counts are of `row`; `target` is for the title. */
void flame_svg_append(GString *out, const struct call_tree *tree, const struct row *row,
                      const char *target);
