#include "tui/widgets/alike.h"

enum {
    /* The columns that the first characters which differ get, with the "…" after them. */
    DIFFERENCE_WIDTH = 4
};

/* The most bytes that the name's start has in common with another name. */
static size_t shared_length(const struct alike_names *names, const char *name)
{
    size_t most = 0;
    for (size_t i = names->first; i < names->end; i++) {
        const char *other = names->get(i, names->context);
        size_t length = 0;
        while (other && name[length] && name[length] == other[length]) {
            length++;
        }
        most = other && name[length] != other[length] ? MAX(most, length) : most;
    }
    return most;
}

static int width_between(const char *start, const char *end)
{
    g_autofree char *part = g_strndup(start, (size_t)(end - start));
    return draw_width(part);
}

char *alike_cut(const struct alike_names *names, const char *name, int width)
{
    if (draw_width(name) <= width || width <= DIFFERENCE_WIDTH) {
        return g_strdup(name);
    }
    const char *difference = name + shared_length(names, name);
    if (width_between(name, difference) + DIFFERENCE_WIDTH <= width) {
        return g_strdup(name);
    }
    /* Drops the start until the rest fits, or only so much of what is shared is left that the
     * reader can place the difference. */
    const char *start = name;
    while (start < difference && draw_width(start) >= width &&
           width_between(start, difference) > (width - DIFFERENCE_WIDTH) / 3) {
        start = g_utf8_find_next_char(start, NULL);
    }
    return g_strconcat(start > name ? "…" : "", start, NULL);
}

void alike_draw(const struct alike_names *names, struct area area, enum align align, enum role role,
                const char *name)
{
    g_autofree char *cut = alike_cut(names, name, area.width);
    draw_aligned(area, align, role, cut);
}
