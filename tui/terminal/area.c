#include "tui/terminal/area.h"

struct area area_rows(struct area area, int first, int count)
{
    const int start = CLAMP(first, 0, area.height);
    area.y += start;
    area.height = CLAMP(first + count, start, area.height) - start;
    return area;
}

struct area area_columns(struct area area, int first, int count)
{
    const int start = CLAMP(first, 0, area.width);
    area.x += start;
    area.width = CLAMP(first + count, start, area.width) - start;
    return area;
}

struct area area_inset(struct area area, int margin)
{
    return area_columns(area, margin, area.width - 2 * margin);
}

struct area area_take_top(struct area *area, int rows)
{
    const struct area part = area_rows(*area, 0, rows);
    *area = area_rows(*area, part.height, area->height);
    return part;
}

struct area area_take_bottom(struct area *area, int rows)
{
    const struct area part = area_rows(*area, area->height - rows, rows);
    area->height -= part.height;
    return part;
}

struct area area_take_left(struct area *area, int columns)
{
    const struct area part = area_columns(*area, 0, columns);
    *area = area_columns(*area, part.width, area->width);
    return part;
}

struct area area_take_right(struct area *area, int columns)
{
    const struct area part = area_columns(*area, area->width - columns, columns);
    area->width -= part.width;
    return part;
}

bool area_is_empty(struct area area)
{
    return area.width == 0 || area.height == 0;
}

bool area_contains(struct area area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}
