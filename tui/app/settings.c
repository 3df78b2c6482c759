#include "tui/app/settings.h"

#include "base/datafile.h"
#include "base/file.h"
#include "base/ini.h"
#include "base/number.h"

#include <errno.h>
#include <string.h>

#define FILE_NAME "config.ini"
#define SECTION "settings"

enum {
    MAX_FILE_SIZE = 1 << 20,
    DEFAULT_INTERVAL_MS = 1000
};

struct settings_reading {
    struct settings *settings;
    const char *wanted_key; /* or NULL */
    int section_line, key_line;
};

/* Unknown sections and keys are ignored, so that a later release's file can be read. */
static bool read_entry(const struct ini_entry *entry, void *context, GError **error)
{
    struct settings_reading *reading = context;
    struct settings *settings = reading->settings;
    if (!g_str_equal(entry->kind, SECTION)) {
        return true;
    }
    if (!entry->key) {
        reading->section_line = entry->line;
        return true;
    }
    if (strchr(entry->value, '\n')) {
        return error_failed(error, "%s runs on to the next line, which is indented", entry->key);
    }
    if (g_strcmp0(entry->key, reading->wanted_key) == 0) {
        reading->key_line = entry->line;
    }
    if (g_str_equal(entry->key, "theme")) {
        g_strlcpy(settings->theme, entry->value, sizeof settings->theme);
        settings->theme_line = entry->line;
    } else if (g_str_equal(entry->key, "recent_cores")) {
        g_strlcpy(settings->recent_cores, entry->value, sizeof settings->recent_cores);
    } else if (g_str_equal(entry->key, "interval")) {
        guint64 ms = 0;
        if (!g_ascii_string_to_unsigned(entry->value, 10, 1, SETTINGS_MAX_INTERVAL_MS, &ms, NULL)) {
            return error_failed(error, "interval is '%s'; expected milliseconds, from 1 to %d",
                                entry->value, SETTINGS_MAX_INTERVAL_MS);
        }
        settings->interval_ns = ms * NS_PER_MS;
    } else if (g_str_equal(entry->key, "mouse") || g_str_equal(entry->key, "ascii")) {
        bool flag = false;
        if (!ini_parse_flag(entry, &flag, error)) {
            return false;
        }
        *(g_str_equal(entry->key, "mouse") ? &settings->mouse : &settings->ascii) = flag;
    }
    return true;
}

/* Returns the file's text. */
static char *read_file(const char *path, struct settings_reading *reading, GError **error)
{
    size_t size = 0;
    g_autofree char *text = g_file_test(path, G_FILE_TEST_EXISTS)
                                ? file_read(path, MAX_FILE_SIZE, &size, error)
                                : g_strdup("");
    const bool is_sound = text && ini_visit_text(path, text, size, read_entry, reading, error);
    return is_sound ? g_steal_pointer(&text) : NULL;
}

bool settings_load(struct settings *settings, GError **error)
{
    *settings = (struct settings){"dark", DEFAULT_INTERVAL_MS * NS_PER_MS, true, false, 0, ""};
    g_autofree char *path = datafile_user_folder(FILE_NAME);
    g_autofree char *text =
        read_file(path, &(struct settings_reading){.settings = settings}, error);
    return text != NULL;
}

void settings_prefix_theme_error(const struct settings *settings, GError **error)
{
    g_autofree char *path = datafile_user_folder(FILE_NAME);
    g_prefix_error(error, "%s:%d: ", path, settings->theme_line);
}

static size_t line_start(const GString *text, int line)
{
    size_t start = 0;
    for (; line > 1 && start < text->len; line--) {
        start += strcspn(text->str + start, "\n") + 1;
    }
    return MIN(start, text->len);
}

static void put_line(GString *text, const struct settings_reading *reading, const char *value)
{
    const char *end = strstr(text->str, "\r\n") ? "\r\n" : "\n";
    if (text->len > 0 && text->str[text->len - 1] != '\n') {
        g_string_append(text, end);
    }
    size_t start = line_start(text, reading->section_line + 1);
    if (reading->key_line > 0) {
        start = line_start(text, reading->key_line);
        g_string_erase(text, (gssize)start,
                       (gssize)(line_start(text, reading->key_line + 1) - start));
    } else if (reading->section_line == 0) {
        g_string_append_printf(text, "[" SECTION "]%s", end);
        start = text->len;
    }
    g_autofree char *line = g_strconcat(reading->wanted_key, " = ", value, end, NULL);
    g_string_insert(text, (gssize)start, line);
}

bool settings_save(const char *key, const char *value, GError **error)
{
    struct settings unused;
    struct settings_reading reading = {.settings = &unused, .wanted_key = key};
    g_autofree char *path = datafile_user_folder(FILE_NAME);
    g_autofree char *old = read_file(path, &reading, error);
    if (!old) {
        return false;
    }
    g_autoptr(GString) text = g_string_new(old);
    put_line(text, &reading, value);
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0700) != 0) {
        return error_system(error, errno, "cannot create %s", folder);
    }
    return ini_visit_text(path, text->str, text->len, read_entry, &reading, error) &&
           file_replace(path, text->str, text->len, error);
}
