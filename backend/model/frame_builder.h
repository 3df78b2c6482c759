/* The scopes and readings of the frame that is being made. Its memory is used again. */
#pragma once

#include "backend/model/frame.h"

struct sheet {
    size_t width; /* counters */
    GArray *scopes, *readings;
};

void sheet_init(struct sheet *sheet);
void sheet_clear(struct sheet *sheet);

/* Leaves only the total, with readings of 0. */
void sheet_start(struct sheet *sheet, size_t width);
/* Appends a scope with readings of 0, and returns its index. Earlier readings may move. */
size_t sheet_add(struct sheet *sheet, const struct scope *scope);

static inline struct reading *sheet_readings(const struct sheet *sheet, size_t scope)
{
    return &g_array_index(sheet->readings, struct reading, scope * sheet->width);
}

static inline void sheet_add_readings(const struct sheet *sheet, size_t scope,
                                      const struct reading *more)
{
    for (size_t i = 0; i < sheet->width; i++) {
        reading_add(&sheet_readings(sheet, scope)[i], &more[i]);
    }
}
