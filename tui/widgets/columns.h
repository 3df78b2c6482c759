/* Fits columns into a width. Pure. */
#pragma once

#include "tui/terminal/draw.h"

enum {
    COLUMN_GAP = 2
};

struct column {
    const char *title;
    int width; /* the least that is of use; 0 hides it */
    int most;  /* spare room widens it up to this; 0 for a fixed width */
    enum align align;
    int drop;        /* if room is short, the rightmost with the highest is hidden; 0: never */
    bool descending; /* the order that sorting by it starts with */
};

/* A width of 0 means that the column was dropped. */
struct span {
    int x, width;
};

void columns_fit(const struct column *columns, size_t count, int width, struct span *spans);
