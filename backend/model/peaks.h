/* Where a row rises above its usual level. */
#pragma once

#include "backend/model/history.h"

enum {
    PEAKS_MOST = 20
};

struct peak {
    struct slot slot; /* the buckets that stand out together */
    size_t top;       /* the one of them that stands out most */
    double excess;    /* the area above the median level */
};

/* Fills `peaks`, the greatest excess first, and returns how many there are. */
size_t peaks_find(const struct history *history, size_t row, struct peak peaks[PEAKS_MOST]);
