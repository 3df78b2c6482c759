/* Colours by role, read from themes: hwtop-theme(5). */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum {
    THEME_SERIES_COUNT = 6,
    THEME_HEAT_COUNT = 5,
    THEME_PHASE_COUNT = 4,
    THEME_FADE_COUNT = 8,
    THEME_SHADE_COUNT = 2
};

enum role {
    ROLE_TEXT,
    ROLE_DIM,     /* units, explanations, what has ended */
    ROLE_VALUE,   /* the number that a row is about */
    ROLE_HEADING, /* of a section */
    ROLE_COLUMN,  /* a column's title */
    ROLE_ACCENT,  /* the sort column, a match, a mark */
    ROLE_GOOD,
    ROLE_WARNING,
    ROLE_ERROR,
    ROLE_BORDER,
    ROLE_SELECTED, /* laid over another role */
    ROLE_BRAND,
    ROLE_PANEL, /* the top and bottom lines */
    ROLE_PANEL_DIM,
    ROLE_KEY, /* a key's name in those lines */
    ROLE_TAB_ACTIVE,
    /* From here on, roles colour shapes, which reverse video would turn inside out. */
    ROLE_TRACK,                                   /* the empty part of a bar */
    ROLE_SERIES,                                  /* bars and charts: see role_series */
    ROLE_HEAT = ROLE_SERIES + THEME_SERIES_COUNT, /* from cold to hot */
    ROLE_PHASE = ROLE_HEAT + THEME_HEAT_COUNT,    /* backgrounds */
    ROLE_COUNT = ROLE_PHASE + THEME_PHASE_COUNT,
    /* Derived from the series, and in no theme. */
    ROLE_SOLID = ROLE_COUNT, /* text on the series' colour */
    ROLE_FADED = ROLE_SOLID + THEME_SERIES_COUNT,
    ROLE_SHADE = ROLE_FADED + THEME_SERIES_COUNT * THEME_FADE_COUNT,
    /* Text on the hottest and on the coldest colour. */
    ROLE_RISEN = ROLE_SHADE + THEME_SERIES_COUNT * THEME_SHADE_COUNT,
    ROLE_FALLEN,
    ROLE_CURSOR, /* stands out among all of those, also without colours */
    ROLE_END
};

enum color_kind {
    COLOR_INHERITED, /* that of ROLE_TEXT */
    COLOR_DEFAULT,   /* the terminal's own */
    COLOR_INDEXED,
    COLOR_RGB
};

struct color {
    enum color_kind kind;
    uint32_t value;
};

enum style_attribute {
    STYLE_BOLD = 1,
    STYLE_DIM = 2,
    STYLE_UNDERLINE = 4,
    STYLE_REVERSE = 8
};

struct style {
    struct color foreground, background;
    unsigned attributes;
};

struct theme {
    char name[64], title[96];
    struct style full[ROLE_COUNT];  /* for 256 colours or more */
    struct style basic[ROLE_COUNT]; /* for 8 or 16 */
};

/* The user's theme of that name, or else the built-in one. An unknown name is a usage error.
 * A failure leaves *theme as it was. */
bool theme_load(struct theme *theme, const char *name, GError **error);
bool theme_load_builtin(struct theme *theme, const char *name, GError **error);

static inline enum role role_series(size_t index)
{
    return ROLE_SERIES + index % THEME_SERIES_COUNT;
}

static inline enum role role_solid(size_t index)
{
    return ROLE_SOLID + index % THEME_SERIES_COUNT;
}

/* Text on one of the shades of a series' colour, where there are colours enough. */
static inline enum role role_shade(size_t index, size_t shade)
{
    return ROLE_SHADE + index % THEME_SERIES_COUNT * THEME_SHADE_COUNT + shade % THEME_SHADE_COUNT;
}

/* A series, `fade` steps towards the background; there are THEME_FADE_COUNT, from 0. */
static inline enum role role_faded(size_t index, int fade)
{
    return ROLE_FADED + index % THEME_SERIES_COUNT * THEME_FADE_COUNT + (size_t)fade;
}
