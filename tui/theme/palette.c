#include "tui/theme/palette.h"

#include "tui/theme/color.h"

#include <curses.h>

#define FADE_STEP 0.075
#define SHADE_STEP 0.3

struct look {
    attr_t attributes;
    int pair;
    bool is_known;
};

static struct style styles[ROLE_END];
/* By backdrop and role. Pairs are made on first use, as a terminal may have only 64. */
static struct look looks[ROLE_COUNT][ROLE_END];

bool palette_has_colors(void)
{
    return has_colors() && COLORS >= 8;
}

static struct color first_given(struct color first, struct color second)
{
    return first.kind != COLOR_INHERITED ? first : second;
}

static struct look make_look(enum role role, enum role backdrop)
{
    struct style style = styles[role];
    if (backdrop != ROLE_TEXT) {
        const struct style *over = &styles[backdrop];
        style.foreground = first_given(over->foreground, style.foreground);
        style.background = first_given(over->background, style.background);
        style.attributes |= role < ROLE_TRACK ? over->attributes : 0;
    }
    struct look look = {.is_known = true};
    static const attr_t attributes[] = {A_BOLD, A_DIM, A_UNDERLINE, A_REVERSE};
    for (size_t i = 0; i < G_N_ELEMENTS(attributes); i++) {
        look.attributes |= style.attributes & 1U << i ? attributes[i] : 0;
    }
    if (palette_has_colors()) {
        const struct color foreground = first_given(style.foreground, styles[ROLE_TEXT].foreground);
        const struct color background = first_given(style.background, styles[ROLE_TEXT].background);
        const int pair = alloc_pair(color_for_terminal(foreground, COLORS),
                                    color_for_terminal(background, COLORS));
        look.pair = MAX(pair, 0);
    }
    return look;
}

static const struct look *find_look(enum role role, enum role backdrop)
{
    struct look *look = &looks[backdrop][role];
    if (!look->is_known) {
        *look = make_look(role, backdrop);
    }
    return look;
}

static struct style solid(struct style style)
{
    style.attributes ^= STYLE_REVERSE;
    return style;
}

static void derive_styles(size_t series)
{
    const struct style style = styles[role_series(series)];
    styles[role_solid(series)] = solid(style);
    /* Towards the colour of values, so that the text on a shade only gains contrast. */
    for (size_t shade = 0; shade < THEME_SHADE_COUNT; shade++) {
        styles[role_shade(series, shade)] = solid(style);
        styles[role_shade(series, shade)].foreground =
            color_mix(style.foreground, styles[ROLE_VALUE].foreground, (double)shade * SHADE_STEP);
    }
    /* Only direct colour fades: rounding the steps to 256 colours would change their hue. */
    const double step = COLORS >= COLOR_DIRECT_COUNT ? FADE_STEP : 0;
    for (int fade = 0; fade < THEME_FADE_COUNT; fade++) {
        struct style *faded = &styles[role_faded(series, fade)];
        *faded = style;
        faded->foreground = color_mix(style.foreground, styles[ROLE_TEXT].background, fade * step);
    }
}

void palette_apply(const struct theme *theme)
{
    for (size_t backdrop = 0; backdrop < ROLE_COUNT; backdrop++) {
        styles[backdrop] = COLORS >= 256 ? theme->full[backdrop] : theme->basic[backdrop];
        for (size_t role = 0; role < ROLE_END; role++) {
            looks[backdrop][role].is_known = false;
        }
    }
    for (size_t series = 0; series < THEME_SERIES_COUNT; series++) {
        derive_styles(series);
    }
    styles[ROLE_RISEN] = solid(styles[ROLE_HEAT + THEME_HEAT_COUNT - 1]);
    styles[ROLE_FALLEN] = solid(styles[ROLE_HEAT]);
    const bool has_hues =
        palette_has_colors() && styles[ROLE_SERIES].foreground.kind != COLOR_INHERITED;
    styles[ROLE_CURSOR] = has_hues ? solid(styles[ROLE_VALUE]) : styles[ROLE_VALUE];
    styles[ROLE_CURSOR].attributes |= STYLE_BOLD | STYLE_UNDERLINE;
    int pair = find_look(ROLE_TEXT, ROLE_TEXT)->pair;
    cchar_t blank;
    setcchar(&blank, L" ", A_NORMAL, 0, &pair);
    bkgrndset(&blank);
}

void palette_use(enum role role, enum role backdrop)
{
    const struct look *look = find_look(role, backdrop);
    int pair = look->pair;
    wattr_set(stdscr, look->attributes, 0, &pair);
}
