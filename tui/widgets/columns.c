#include "tui/widgets/columns.h"

static int used_width(const struct span *spans, size_t count)
{
    int used = 0;
    for (size_t i = 0; i < count; i++) {
        used += spans[i].width > 0 ? spans[i].width + COLUMN_GAP : 0;
    }
    return MAX(used - COLUMN_GAP, 0);
}

static bool drop_one(const struct column *columns, size_t count, struct span *spans)
{
    size_t worst = count;
    for (size_t i = 0; i < count; i++) {
        if (spans[i].width > 0 && columns[i].drop >= (worst < count ? columns[worst].drop : 1)) {
            worst = i;
        }
    }
    if (worst < count) {
        spans[worst].width = 0;
    }
    return worst < count;
}

static void narrow_widest(struct span *spans, size_t count)
{
    size_t widest = 0;
    for (size_t i = 1; i < count; i++) {
        widest = spans[i].width > spans[widest].width ? i : widest;
    }
    spans[widest].width--;
}

static void share_out(const struct column *columns, size_t count, int spare, struct span *spans)
{
    for (int before = 0; spare > 0 && spare != before;) {
        before = spare;
        for (size_t i = 0; i < count && spare > 0; i++) {
            if (spans[i].width > 0 && spans[i].width < columns[i].most) {
                spans[i].width++;
                spare--;
            }
        }
    }
}

void columns_fit(const struct column *columns, size_t count, int width, struct span *spans)
{
    for (size_t i = 0; i < count; i++) {
        spans[i].width = columns[i].width;
    }
    while (used_width(spans, count) > width) {
        if (!drop_one(columns, count, spans)) {
            narrow_widest(spans, count);
        }
    }
    share_out(columns, count, width - used_width(spans, count), spans);
    int x = 0;
    for (size_t i = 0; i < count; i++) {
        spans[i].x = MIN(x, width);
        x += spans[i].width > 0 ? spans[i].width + COLUMN_GAP : 0;
    }
}
