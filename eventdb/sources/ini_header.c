#include "eventdb/sources/ini_header.h"

#include "base/text.h"
#include "eventdb/core.h"
#include "eventdb/sources/ini_keys.h"

#include <string.h>

#define FIELD(name) offsetof(struct header, name)

static const struct ini_key KEYS[] = {
    {"title", INI_KEY_TEXT, FIELD(title)},
    {"description", INI_KEY_TEXT, FIELD(description)},
    {"aliases", INI_KEY_TEXT, FIELD(aliases)},
    {"family", INI_KEY_TEXT, FIELD(family)},
    {"abstract", INI_KEY_FLAG, FIELD(is_abstract)},
    {"implements", INI_KEY_TEXT, FIELD(implements)},
    {"lacks", INI_KEY_TEXT, FIELD(lacks)},
    {"match", INI_KEY_TEXT, FIELD(match)},
    {"pmu", INI_KEY_TEXT, FIELD(pmu)},
    {"libpfm", INI_KEY_TEXT, FIELD(libpfm)},
    {"linux", INI_KEY_TEXT, FIELD(folders)},
    {"vendor", INI_KEY_TEXT, FIELD(vendor)},
    {"arch", INI_KEY_TEXT, FIELD(arch)},
    {"counters", INI_KEY_TEXT, FIELD(counters)},
    {"fixed", INI_KEY_TEXT, FIELD(fixed)},
    {"registers", INI_KEY_TEXT, FIELD(registers)},
    {"simulated", INI_KEY_TEXT, FIELD(simulated)},
    {"file", INI_KEY_TEXT, FIELD(file)},
    {0},
};

enum {
    MAX_MATCH_LENGTH = 1000
};

struct header *header_new(const char *name)
{
    struct header *header = g_new0(struct header, 1);
    header->name = g_strdup(name);
    header->imported_paths = g_ptr_array_new_with_free_func(g_free);
    return header;
}

void header_free(struct header *header)
{
    for (const struct ini_key *key = KEYS; key->name; key++) {
        if (key->type == INI_KEY_TEXT) {
            g_free(G_STRUCT_MEMBER(char *, header, key->field));
        }
    }
    g_ptr_array_unref(header->imported_paths);
    g_free(header->user_path);
    g_free(header->name);
    g_free(header);
}

char *header_number_counters(unsigned count)
{
    GString *names = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(count, CORE_MAX_COUNTERS / 2); i++) {
        g_string_append_printf(names, "%s%u", i > 0 ? " " : "", i);
    }
    return g_string_free(names, false);
}

static bool set_key(struct header *header, const struct ini_entry *entry, GError **error)
{
    const struct ini_key *key = ini_key_find(KEYS, entry, error);
    if (key && key->type == INI_KEY_TEXT) {
        g_free(G_STRUCT_MEMBER(char *, header, key->field));
        G_STRUCT_MEMBER(char *, header, key->field) = g_strdup(entry->value);
    }
    return key && ini_key_store(key, entry, header, error);
}

bool header_check_match(const char *pattern, GError **error)
{
    /* Dialects of regular expressions differ in these, and an id needs neither. */
    if (strlen(pattern) > MAX_MATCH_LENGTH || strpbrk(pattern, "{\\")) {
        return error_failed(error, "match takes up to %d characters, without { or \\",
                            MAX_MATCH_LENGTH);
    }
    g_autoptr(GError) cause = NULL;
    g_autoptr(GRegex) compiled = g_regex_new(pattern, G_REGEX_RAW, 0, &cause);
    return compiled || error_failed(error, "match is not a regular expression: %s", cause->message);
}

static bool check_value(const struct ini_entry *entry, GError **error)
{
    if (g_str_equal(entry->key, "counters") || g_str_equal(entry->key, "fixed")) {
        g_auto(GStrv) names = text_split_list(entry->value);
        return g_strv_length(names) <= CORE_MAX_COUNTERS / 2 ||
               error_failed(error, "%s has more than %d names", entry->key, CORE_MAX_COUNTERS / 2);
    }
    bool flag = false;
    return g_str_equal(entry->key, "simulated")
               ? ini_parse_flag(entry, &flag, error)
               : !g_str_equal(entry->key, "match") || header_check_match(entry->value, error);
}

static bool visit_file(const struct ini_entry *entry, void *header, GError **error)
{
    return !entry->key || !g_str_equal(entry->kind, "core") ||
           (set_key(header, entry, error) && check_value(entry, error));
}

static bool visit_builtin(const struct ini_entry *entry, void *header, GError **error)
{
    return !entry->key || set_key(header, entry, error);
}

/* The length of a built-in file up to the end of its [core] section. */
static size_t header_length(const struct embedded_file *file)
{
    const char *start = strstr(file->text, "[core]");
    const char *end = start ? strstr(start, "\n[") : NULL;
    return end ? (size_t)(end - file->text) : file->size;
}

bool header_read_builtin(struct header *header, GError **error)
{
    const struct embedded_file *file = header->builtin;
    if (!file || header->is_builtin_read) {
        return true;
    }
    header->is_builtin_read = true;
    return ini_visit_text(file->name, file->text, header_length(file), visit_builtin, header,
                          error);
}

char *header_match_pattern(const struct header *header)
{
    static const char KEY[] = "\nmatch = ";
    const struct embedded_file *file = header->builtin;
    if (!file || header->is_builtin_read) {
        return g_strdup(header->match);
    }
    const char *line = memmem(file->text, header_length(file), KEY, strlen(KEY));
    return line ? g_strndup(line + strlen(KEY), strcspn(line + strlen(KEY), "\n")) : NULL;
}

bool header_read_file(struct header *header, const char *path, GError **error)
{
    return ini_visit_file(path, visit_file, header, error);
}

static bool visit_index(const struct ini_entry *entry, void *context, GError **error)
{
    GPtrArray *headers = context;
    if (entry->key) {
        return set_key(headers->pdata[headers->len - 1], entry, error);
    }
    if (!g_str_equal(entry->kind, "core") || !*entry->name) {
        return error_failed(error, "expected [core NAME]");
    }
    g_ptr_array_add(headers, header_new(entry->name));
    return true;
}

bool header_read_index(GPtrArray *headers, const char *path, const char *text, size_t size,
                       GError **error)
{
    return ini_visit_text(path, text, size, visit_index, headers, error);
}

void header_append(GString *out, const struct header *header)
{
    g_string_append_printf(out, "\n[core %s]\n", header->name);
    for (const struct ini_key *key = KEYS; key->name; key++) {
        if (key->type == INI_KEY_TEXT && G_STRUCT_MEMBER(char *, header, key->field)) {
            ini_append_value(out, key->name, G_STRUCT_MEMBER(char *, header, key->field));
        }
    }
}
