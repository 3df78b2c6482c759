#include "eventdb/selection/set.h"

#include "base/datafile.h"
#include "base/file.h"
#include "base/ini.h"
#include "base/suggest.h"
#include "base/text.h"
#include "eventdb/selection/item.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static void free_item(void *element)
{
    struct set_item *item = element;
    g_free(item->heading);
    g_free(item->text);
    g_free(item);
}

struct set *set_new(const char *name)
{
    struct set *set = g_new(struct set, 1);
    *set = (struct set){.name = g_strdup(name),
                        .title = g_strdup(name),
                        .description = g_strdup(""),
                        .core = g_strdup(""),
                        .items = g_ptr_array_new_with_free_func(free_item)};
    return set;
}

void set_add(struct set *set, const char *heading, const char *text)
{
    struct set_item *item = g_new(struct set_item, 1);
    *item = (struct set_item){g_strdup(heading), g_strdup(text)};
    g_ptr_array_add(set->items, item);
}

void set_free(struct set *set)
{
    if (!set) {
        return;
    }
    g_free(set->name);
    g_free(set->title);
    g_free(set->description);
    g_free(set->core);
    g_ptr_array_unref(set->items);
    g_free(set);
}

static bool read_entry(const struct ini_entry *entry, void *context, GError **error)
{
    struct set *set = context;
    const bool is_heading = g_str_equal(entry->kind, "heading");
    if (!entry->key) {
        return is_heading || g_str_equal(entry->kind, "set") ||
               error_failed(error, "unknown section [%s]; expected [set] or [heading TEXT]",
                            entry->kind);
    }
    if (g_str_equal(entry->key, "items")) {
        g_auto(GStrv) items = item_split(entry->value);
        for (char **item = items; *item; item++) {
            if (!item_formula(*item) && *ini_comment_hint(*item)) {
                return error_failed(error, "'%s' is no item%s", *item, ini_comment_hint(*item));
            }
            set_add(set, is_heading ? entry->name : "", g_strdelimit(*item, "\n", ' '));
        }
        return true;
    }
    char **field = g_str_equal(entry->key, "title")         ? &set->title
                   : g_str_equal(entry->key, "description") ? &set->description
                   : g_str_equal(entry->key, "core")        ? &set->core
                                                            : NULL;
    if (!field || is_heading) {
        return error_failed(error, "unknown key '%s'; expected %sitems", entry->key,
                            is_heading ? "" : "title, description, core or ");
    }
    g_free(*field);
    *field = g_strdelimit(g_strdup(entry->value), "\n", ' ');
    return true;
}

static void refuse_name(const char *name, GError **error)
{
    g_auto(GStrv) names = datafile_names(SET_FOLDER);
    struct suggestions near = {.wrong = name};
    suggest_consider_all(&near, (const char *const *)names);
    suggest_refuse(&near, "set", "; see hwtop list --sets", error);
}

bool set_is_path(const char *name)
{
    g_autofree char *own = datafile_find_user(SET_FOLDER, name);
    return !own && (strchr(name, '/') || g_str_has_suffix(name, ".ini"));
}

char *set_find_file(const char *name)
{
    return set_is_path(name) ? g_strdup(name) : datafile_find_user(SET_FOLDER, name);
}

struct set *set_load(const char *name, GError **error)
{
    g_autofree char *path = set_find_file(name);
    const struct embedded_file *file = path ? NULL : datafile_find_builtin(SET_FOLDER, name);
    if (!path && !file) {
        refuse_name(name, error);
        return NULL;
    }
    struct set *set = set_new(file ? file->name : name);
    set->is_builtin = file != NULL;
    if (file ? !ini_visit_text(file->name, file->text, file->size, read_entry, set, error)
             : !ini_visit_file(path, read_entry, set, error)) {
        g_clear_pointer(&set, set_free);
    }
    return set;
}

static GString *set_text(const struct set *set)
{
    GString *text = g_string_new("[set]\n");
    ini_append_value(text, "title", set->title);
    if (*set->description) {
        ini_append_value(text, "description", set->description);
    }
    if (*set->core) {
        ini_append_value(text, "core", set->core);
    }
    const char *heading = "";
    for (size_t i = 0; i < set->items->len; i++) {
        const struct set_item *item = g_ptr_array_index(set->items, i);
        if (!g_str_equal(item->heading, heading)) {
            heading = item->heading;
            g_autofree char *label = g_strdelimit(g_strdup(heading), "]\n", ' ');
            g_string_append_printf(text, "\n[heading %s]\n", label);
        }
        ini_append_value(text, "items", item->text);
    }
    return text;
}

bool set_save(const struct set *set, GError **error)
{
    if (!g_ascii_isalnum(set->name[0]) ||
        set->name[strspn(set->name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")]) {
        return error_usage(error, "a set's name takes letters, digits, - _ and . only");
    }
    g_autofree char *folder = datafile_user_folder(SET_FOLDER);
    if (g_mkdir_with_parents(folder, 0700) != 0) {
        return error_system(error, errno, "cannot create %s", folder);
    }
    g_autofree char *path = datafile_find_user(SET_FOLDER, set->name);
    if (!path) {
        path = g_strdup_printf("%s/%s.ini", folder, set->name);
    }
    g_autoptr(GString) text = set_text(set);
    return file_replace(path, text->str, text->len, error);
}

bool set_remove(const char *name, GError **error)
{
    g_autofree char *path = datafile_find_user(SET_FOLDER, name);
    if (!path) {
        return error_failed(error, "you have no set '%s'", name);
    }
    return unlink(path) == 0 || error_system(error, errno, "cannot delete %s", path);
}

char **set_cores_of(const char *const *items)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func(g_free);
    for (; *items; items++) {
        g_ptr_array_add(lists, g_strdup(*items));
    }
    g_autoptr(GHashTable) names = text_table_new(g_free, NULL),
                          found = text_table_new(g_free, NULL);
    g_autoptr(GStrvBuilder) cores = g_strv_builder_new();
    for (guint i = 0; i < lists->len; i++) {
        g_auto(GStrv) parts = item_split(lists->pdata[i]);
        for (char **part = parts; *part; part++) {
            const char *item = *part + (**part == '?');
            const bool is_new_set = *item == '@' && g_hash_table_add(names, g_strdup(item + 1));
            struct set *set = is_new_set ? set_load(item + 1, NULL) : NULL;
            if (set && *set->core && g_hash_table_add(found, g_strdup(set->core))) {
                g_strv_builder_add(cores, set->core);
            }
            for (guint k = 0; set && !*set->core && k < set->items->len; k++) {
                g_ptr_array_add(lists, g_strdup(((struct set_item *)set->items->pdata[k])->text));
            }
            set_free(set);
        }
    }
    return g_strv_builder_end(cores);
}
