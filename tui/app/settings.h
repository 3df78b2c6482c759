/* The user's settings, in $XDG_CONFIG_HOME/hwtop/config.ini: hwtop-theme(5). */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum {
    SETTINGS_MAX_INTERVAL_MS = 24 * 3600 * 1000
};

struct settings {
    char theme[64];
    uint64_t interval_ns;
    bool mouse, ascii;
    int theme_line;         /* or 0 */
    char recent_cores[256]; /* a list, with the latest first */
};

/* Without a file, and from a broken file's bad line on, the defaults hold. */
bool settings_load(struct settings *settings, GError **error);
/* Starts an error with the file and the line that chose the theme. */
void settings_prefix_theme_error(const struct settings *settings, GError **error);
/* Changes one key's line and nothing else. A file that cannot be read is left as it is. */
bool settings_save(const char *key, const char *value, GError **error);
