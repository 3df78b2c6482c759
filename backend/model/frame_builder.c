#include "backend/model/frame_builder.h"

void sheet_init(struct sheet *sheet)
{
    *sheet = (struct sheet){.scopes = g_array_new(false, false, sizeof(struct scope)),
                            .readings = g_array_sized_new(false, true, sizeof(struct reading), 1)};
}

void sheet_clear(struct sheet *sheet)
{
    g_array_unref(sheet->scopes);
    g_array_unref(sheet->readings);
}

void sheet_start(struct sheet *sheet, size_t width)
{
    sheet->width = width;
    g_array_set_size(sheet->scopes, 0);
    g_array_set_size(sheet->readings, 0);
    sheet_add(sheet, &(struct scope){.kind = SCOPE_TOTAL, .id = SCOPE_NO_ID});
}

size_t sheet_add(struct sheet *sheet, const struct scope *scope)
{
    g_array_append_vals(sheet->scopes, scope, 1);
    g_array_set_size(sheet->readings, sheet->scopes->len * (guint)sheet->width);
    return sheet->scopes->len - 1;
}
