#include "tui/theme/theme.h"

#include "base/datafile.h"
#include "base/ini.h"
#include "base/suggest.h"
#include "base/text.h"

#include <string.h>

#define FOLDER "themes"

static const char *const role_names[] = {
    "text",    "dim",        "value",  "heading",  "column",  "accent",  "good",
    "warning", "error",      "border", "selected", "brand",   "panel",   "panel_dim",
    "key",     "tab_active", "track",  "series1",  "series2", "series3", "series4",
    "series5", "series6",    "heat1",  "heat2",    "heat3",   "heat4",   "heat5",
    "phase1",  "phase2",     "phase3", "phase4",   NULL};
G_STATIC_ASSERT(G_N_ELEMENTS(role_names) == ROLE_COUNT + 1);

static const char *const color_names[] = {"black",   "red",  "green", "yellow", "blue",
                                          "magenta", "cyan", "white", NULL};
static const char *const attribute_names[] = {"bold", "dim", "underline", "reverse", NULL};

struct theme_reading {
    struct theme *theme;
    bool has_styles;
    bool has_basic[ROLE_COUNT];
};

static int find_name(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++) {
        if (text_equal_caseless(names[i], name)) {
            return i;
        }
    }
    return -1;
}

static bool parse_color(const char *word, struct color *color)
{
    const int named = find_name(color_names, word);
    guint64 number = 0;
    if (text_equal_caseless(word, "default")) {
        *color = (struct color){COLOR_DEFAULT, 0};
    } else if (named >= 0) {
        *color = (struct color){COLOR_INDEXED, (uint32_t)named};
    } else if (g_ascii_string_to_unsigned(word, 10, 0, 255, &number, NULL)) {
        *color = (struct color){COLOR_INDEXED, (uint32_t)number};
    } else if (word[0] == '#' && strlen(word) == 7 &&
               g_ascii_string_to_unsigned(word + 1, 16, 0, 0xffffff, &number, NULL)) {
        *color = (struct color){COLOR_RGB, (uint32_t)number};
    } else {
        return false;
    }
    return true;
}

static bool parse_style(const char *text, struct style *style, GError **error)
{
    *style = (struct style){0};
    struct color *next = &style->foreground;
    g_auto(GStrv) words = text_split_list(text);
    for (char **word = words; *word; word++) {
        const int attribute = find_name(attribute_names, *word);
        if (attribute >= 0) {
            style->attributes |= 1U << attribute;
        } else if (text_equal_caseless(*word, "on")) {
            next = &style->background;
        } else if (next->kind != COLOR_INHERITED) {
            return error_failed(error, "'%s' follows a colour; a background comes after 'on'",
                                *word);
        } else if (!parse_color(*word, next)) {
            return error_failed(error,
                                "'%s' is no colour or attribute; expected a name such as red, "
                                "0 to 255, #rrggbb, bold, dim, underline or reverse",
                                *word);
        }
    }
    return next == &style->foreground || next->kind != COLOR_INHERITED ||
           error_failed(error, "'on' needs a colour after it");
}

static bool read_heading(struct theme_reading *reading, const struct ini_entry *entry,
                         GError **error)
{
    if (g_str_equal(entry->key, "title")) {
        g_strlcpy(reading->theme->title, entry->value, sizeof reading->theme->title);
    } else if (g_str_equal(entry->key, "inherits")) {
        if (reading->has_styles) {
            return error_failed(error, "inherits must come before the colours");
        }
        struct theme parent = {0};
        if (!theme_load_builtin(&parent, entry->value, error)) {
            return false;
        }
        memcpy(reading->theme->full, parent.full, sizeof parent.full);
        memcpy(reading->theme->basic, parent.basic, sizeof parent.basic);
    } else {
        return error_failed(error, "unknown key '%s'; expected title or inherits", entry->key);
    }
    return true;
}

static bool read_entry(const struct ini_entry *entry, void *context, GError **error)
{
    struct theme_reading *reading = context;
    if (!entry->key) {
        return text_list_has("theme colors colours basic", entry->kind) ||
               error_failed(error, "unknown section [%s]; expected theme, colors or basic",
                            entry->kind);
    }
    if (g_str_equal(entry->kind, "theme")) {
        return read_heading(reading, entry, error);
    }
    const int role = find_name(role_names, entry->key);
    if (role < 0) {
        struct suggestions near = {.wrong = entry->key};
        suggest_consider_all(&near, role_names);
        g_autofree char *hint = suggest_phrase(&near);
        return error_failed(error, "unknown role '%s'%s", entry->key, hint);
    }
    struct style style;
    if (!parse_style(entry->value, &style, error)) {
        return false;
    }
    const bool is_basic = g_str_equal(entry->kind, "basic");
    reading->has_styles = true;
    if (!is_basic) {
        reading->theme->full[role] = style;
    }
    if (is_basic || !reading->has_basic[role]) {
        reading->theme->basic[role] = style;
    }
    reading->has_basic[role] |= is_basic;
    return true;
}

bool theme_load_builtin(struct theme *theme, const char *name, GError **error)
{
    const struct embedded_file *file = datafile_find_builtin(FOLDER, name);
    if (!file) {
        g_auto(GStrv) names = datafile_names(FOLDER);
        g_autofree char *all = g_strjoinv(", ", names);
        return error_usage(error, "no built-in theme is called '%s'; the themes are %s", name, all);
    }
    *theme = (struct theme){0};
    g_strlcpy(theme->name, name, sizeof theme->name);
    struct theme_reading reading = {.theme = theme};
    return ini_visit_text(file->name, file->text, file->size, read_entry, &reading, error);
}

static bool read_user(struct theme *theme, const char *path, GError **error)
{
    struct theme_reading reading = {.theme = theme};
    if (!theme_load_builtin(theme, "dark", error)) {
        return false;
    }
    theme->title[0] = '\0';
    g_autoptr(GError) cause = NULL;
    /* An unknown name after `inherits` is a fault in the file, and must not be a usage error. */
    return ini_visit_file(path, read_entry, &reading, &cause) ||
           error_failed(error, "%s", cause->message);
}

bool theme_load(struct theme *theme, const char *name, GError **error)
{
    struct theme loaded = {0};
    g_autofree char *path = datafile_find_user(FOLDER, name);
    if (!(path ? read_user(&loaded, path, error) : theme_load_builtin(&loaded, name, error))) {
        return false;
    }
    g_strlcpy(loaded.name, name, sizeof loaded.name);
    *theme = loaded;
    return true;
}
