/* An event's short label, for lists and headings. */
#pragma once

#include "eventdb/core.h"

enum {
    LABEL_MAX_DERIVED = 60 /* characters */
};

/* The label that a file gives; else the start of the description; else the name. Never empty.
 * Built-in labels differ within a core, but derived ones may not. Free with g_free. */
char *event_label(const struct event *event);
