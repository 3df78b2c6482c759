#include "tui/widgets/time_bar.h"

#include "base/number.h"

#include <math.h>

#define LEAST_SHOWN_SHARE 0.005

enum {
    LEGEND_GAP = 2
};

/* Waits that are mostly for want of work are faint. */
static const struct {
    const char *word;
    gunichar symbol;
    enum role role;
} looks[TIME_PART_COUNT] = {
    [TIME_USER] = {"user", L'█', ROLE_SERIES},
    [TIME_KERNEL] = {"kernel", L'▓', ROLE_SERIES + 1},
    [TIME_QUEUED] = {"queued", L'▒', ROLE_SERIES + 3},
    [TIME_LOCK] = {"lock", L'×', ROLE_SERIES + 4},
    [TIME_CONDITION] = {"condition", L'━', ROLE_DIM},
    [TIME_DISK] = {"disk", L'●', ROLE_SERIES + 2},
    [TIME_IO] = {"net/pipe", L'≈', ROLE_SERIES + 5},
    [TIME_POLL] = {"poll", L'─', ROLE_DIM},
    [TIME_SLEEP] = {"sleep", L'·', ROLE_DIM},
    [TIME_CHILD] = {"child", L'○', ROLE_DIM},
    [TIME_OTHER] = {"blocked", L'░', ROLE_DIM},
};

unsigned time_bar_parts(const struct time_parts *split)
{
    const double whole = time_parts_whole(split);
    unsigned parts = 0;
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
        parts |= split->ns[part] > LEAST_SHOWN_SHARE * whole ? 1U << part : 0;
    }
    return parts;
}

void time_bar_draw(struct area area, const struct time_parts *split)
{
    const unsigned parts = time_bar_parts(split);
    double left = 0;
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
        left += parts & 1U << part ? split->ns[part] : 0;
    }
    for (enum time_part part = 0; part < TIME_PART_COUNT && left > 0; part++) {
        if (parts & 1U << part) {
            const int cells = (int)lround(fmin(split->ns[part] / left, 1) * area.width);
            draw_fill(area_take_left(&area, cells), looks[part].role, looks[part].symbol);
            left -= split->ns[part];
        }
    }
}

static const char *describe(char text[NUMBER_SIZE], enum time_part part,
                            const struct time_parts *shares)
{
    if (!shares) {
        return looks[part].word;
    }
    g_snprintf(text, NUMBER_SIZE, "%s %.0f%%", looks[part].word,
               100 * shares->ns[part] / time_parts_whole(shares));
    return text;
}

static unsigned fitting_parts(unsigned parts, const struct time_parts *shares, int room)
{
    char text[NUMBER_SIZE];
    for (;;) {
        int width = -LEGEND_GAP;
        enum time_part least = TIME_PART_COUNT;
        for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
            if (parts & 1U << part) {
                width += 2 + draw_width(describe(text, part, shares)) + LEGEND_GAP;
                least = least == TIME_PART_COUNT || !shares || shares->ns[part] <= shares->ns[least]
                            ? part
                            : least;
            }
        }
        if (width <= room || least == TIME_PART_COUNT) {
            return parts;
        }
        parts &= ~(1U << least);
    }
}

void time_bar_draw_legend(struct area line, unsigned parts, const struct time_parts *shares)
{
    char text[NUMBER_SIZE];
    parts = fitting_parts(parts, shares, line.width);
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
        if (parts & 1U << part) {
            draw_fill(area_take_left(&line, 1), looks[part].role, looks[part].symbol);
            area_take_left(&line, 1);
            draw_put(&line, shares ? ROLE_TEXT : ROLE_DIM, describe(text, part, shares));
            area_take_left(&line, LEGEND_GAP);
        }
    }
}
