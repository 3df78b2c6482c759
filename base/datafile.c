#include "base/datafile.h"

#include "base/text.h"

#include <string.h>

const struct embedded_file *datafile_find_builtin(const char *folder, const char *name)
{
    for (const struct embedded_file *file = embedded_files; file->folder; file++) {
        if (strcmp(file->folder, folder) == 0 && text_equal_caseless(file->name, name)) {
            return file;
        }
    }
    return NULL;
}

char *datafile_user_folder(const char *folder)
{
    return g_build_filename(g_get_user_config_dir(), "hwtop", folder, NULL);
}

/* Maps each name to its path. */
static GHashTable *list_user_files(const char *folder)
{
    GHashTable *paths = text_table_new(g_free, g_free);
    g_autofree char *path = datafile_user_folder(folder);
    /* On a failure, GLib loads character set converters for a message that nobody wants. */
    g_autoptr(GDir) directory = access(path, F_OK) == 0 ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *file; directory && (file = g_dir_read_name(directory));) {
        const char *suffix = strrchr(file, '.');
        if (file[0] != '.' && suffix && text_equal_caseless(suffix, ".ini")) {
            g_hash_table_insert(paths, g_strndup(file, (size_t)(suffix - file)),
                                g_build_filename(path, file, NULL));
        }
    }
    return paths;
}

char *datafile_find_user(const char *folder, const char *name)
{
    g_autoptr(GHashTable) paths = list_user_files(folder);
    return g_strdup(g_hash_table_lookup(paths, name));
}

static int compare_names(const void *a, const void *b)
{
    return g_ascii_strcasecmp(*(char *const *)a, *(char *const *)b);
}

char **datafile_names(const char *folder)
{
    g_autoptr(GHashTable) files = list_user_files(folder);
    for (const struct embedded_file *file = embedded_files; file->folder; file++) {
        if (strcmp(file->folder, folder) == 0) {
            g_hash_table_replace(files, g_strdup(file->name), NULL);
        }
    }
    guint count = 0;
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(files, &count);
    qsort(names, count, sizeof *names, compare_names);
    return g_strdupv(names);
}
