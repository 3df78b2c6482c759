#include "tui/widgets/bar.h"

#include <math.h>

static int eighths_of(double share, int cells)
{
    if (!(share > 0)) {
        return 0;
    }
    const int eighths = (int)lround(fmin(share, 1) * cells * 8);
    return MAX(eighths, 1);
}

void bar_draw(struct area area, enum role role, double share)
{
    const int eighths = eighths_of(share, area.width);
    draw_fill(area_take_left(&area, eighths / 8), role, L'█');
    draw_fill(area_take_left(&area, eighths % 8 > 0), role, L'█' + 8 - eighths % 8);
    draw_fill(area, ROLE_TRACK, L'·');
}

void bar_draw_upright(struct area area, enum role role, double share)
{
    const int eighths = eighths_of(share, area.height);
    if (eighths > 0) {
        draw_fill(area_take_bottom(&area, eighths / 8), role, L'█');
        draw_fill(area_take_bottom(&area, eighths % 8 > 0), role, L'▁' - 1 + eighths % 8);
    } else if (!isnan(share)) {
        draw_fill(area_take_bottom(&area, 1), ROLE_TRACK, L'▁');
    }
}

void bar_draw_fading(struct area area, size_t series, double share)
{
    const int height = area.height;
    const int eighths = eighths_of(share, height);
    if (eighths == 0) {
        bar_draw_upright(area, ROLE_TRACK, share);
    }
    for (int line = 0; line * 8 < eighths && line < height; line++) {
        const int fade = (height - 1 - line) * THEME_FADE_COUNT / height;
        bar_draw_upright(area_take_bottom(&area, 1), role_faded(series, fade),
                         (eighths - line * 8) / 8.0);
    }
}

void bar_draw_sparkline(struct area area, enum role role, const double *levels, size_t count,
                        double scale)
{
    /* Short of the top, so that the lines of neighbouring rows stay apart. */
    const double headroom = 7.0 / 8;
    while (count > 0 && area.width > 0) {
        const double share = levels[--count] / scale;
        bar_draw_upright(area_take_right(&area, 1), role, (share > 1 ? 1 : share) * headroom);
    }
}

double bar_round_scale(double peak)
{
    static const double steps[] = {1, 1.5, 2, 3, 4, 5, 6, 8};
    if (!(peak > 0) || isinf(peak)) {
        return 1;
    }
    const double decade = pow(10, floor(log10(peak)));
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (steps[i] * decade * BAR_SLACK >= peak) {
            return steps[i] * decade;
        }
    }
    return 10 * decade;
}
