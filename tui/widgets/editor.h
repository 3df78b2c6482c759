/* One line of typed text, with the usual editing keys. */
#pragma once

#include "tui/terminal/draw.h"

enum {
    EDITOR_SIZE = 4096
};

struct editor {
    char text[EDITOR_SIZE];
    size_t cursor; /* in bytes */
};

void editor_set(struct editor *editor, const char *text);
/* True when the text changed. */
bool editor_feed(struct editor *editor, gunichar key);
/* Fills the line: the label, the text with its cursor, and a hint if there is room. */
void editor_draw(const struct editor *editor, struct area line, const char *label,
                 const char *hint);
