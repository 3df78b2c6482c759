#include "tui/theme/color.h"

/* The layout of the 256 colours. Users change the first 16, so nothing is rounded to those. */
enum {
    CUBE_START = 16,
    GREY_START = 232,
    INDEX_COUNT = 256
};

static int channel(uint32_t rgb, int index)
{
    return (int)(rgb >> (16 - 8 * index)) & 0xff;
}

static uint32_t rgb_of_index(uint32_t index)
{
    static const uint32_t levels[] = {0, 95, 135, 175, 215, 255};
    if (index >= GREY_START) {
        return (8 + 10 * (index - GREY_START)) * 0x010101;
    }
    if (index >= CUBE_START) {
        index -= CUBE_START;
        return levels[index / 36] << 16 | levels[index / 6 % 6] << 8 | levels[index % 6];
    }
    const uint32_t lit = (index & 1) << 16 | (index & 2) << 7 | (index & 4) >> 2;
    return index == 8 ? 0x808080 : lit * (index > 8 ? 0xff : 0xcd);
}

static int nearest_indexed(uint32_t rgb)
{
    int best = CUBE_START;
    int least = G_MAXINT;
    for (int index = CUBE_START; index < INDEX_COUNT; index++) {
        const uint32_t candidate = rgb_of_index((uint32_t)index);
        int distance = 0;
        for (int i = 0; i < 3; i++) {
            const int gap = channel(rgb, i) - channel(candidate, i);
            distance += gap * gap;
        }
        if (distance < least) {
            least = distance;
            best = index;
        }
    }
    return best;
}

/* By hue, since the nearest by distance would turn every soft colour white. */
static int nearest_basic(uint32_t rgb)
{
    const int high = MAX(channel(rgb, 0), MAX(channel(rgb, 1), channel(rgb, 2)));
    const int low = MIN(channel(rgb, 0), MIN(channel(rgb, 1), channel(rgb, 2)));
    if (high - low < 48) {
        return high < 96 ? 0 : 7;
    }
    int index = 0;
    for (int i = 0; i < 3; i++) {
        index |= (2 * channel(rgb, i) > high + low) << i;
    }
    return index;
}

int color_for_terminal(struct color color, int count)
{
    if (color.kind != COLOR_INDEXED && color.kind != COLOR_RGB) {
        return -1;
    }
    const bool is_direct = count >= COLOR_DIRECT_COUNT;
    if (color.kind == COLOR_INDEXED && (int)color.value < (is_direct ? 8 : count)) {
        return (int)color.value;
    }
    const uint32_t rgb = color.kind == COLOR_RGB ? color.value : rgb_of_index(color.value);
    if (is_direct) {
        /* These terminals read low numbers as indexes, so pure blues get a trace of green. */
        return (int)(rgb < INDEX_COUNT ? rgb + INDEX_COUNT : rgb);
    }
    return count >= INDEX_COUNT ? nearest_indexed(rgb) : nearest_basic(rgb);
}

struct color color_mix(struct color from, struct color to, double share)
{
    if (from.kind != COLOR_RGB || to.kind != COLOR_RGB) {
        return from;
    }
    uint32_t rgb = 0;
    for (int i = 0; i < 3; i++) {
        rgb = rgb << 8 |
              (uint32_t)(channel(from.value, i) * (1 - share) + channel(to.value, i) * share);
    }
    return (struct color){COLOR_RGB, rgb};
}
