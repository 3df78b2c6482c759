/* Finds the vendors' files, and gives each to the reader of its layout. */
#include "eventdb/import/import.h"

#include "base/file.h"
#include "base/input.h"
#include "base/text.h"
#include "eventdb/host/sysfs.h"
#include "eventdb/import/readers.h"
#include "eventdb/import/store.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAPFILE_LEVELS = 4, /* arch/arm64/arm/cmn/sys is the deepest */
};

struct folder_walk {
    struct import import;
    GPtrArray *files;
    size_t entries;
    struct mapfile map;
};

static bool is_json(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && text_equal_caseless(suffix, ".json");
}

/* Why a folder of Linux's tree holds no core, or NULL. */
static const char *why_no_core(const char *path)
{
    if (g_str_has_suffix(path, "/arch/test") || g_str_has_suffix(path, "/scripts")) {
        return "it is for the vendor's own tests and tools";
    }
    if (g_str_has_suffix(path, "/arch/nds32")) {
        return "Linux no longer runs on this architecture";
    }
    return g_str_has_suffix(path, "/sys") ? "it describes devices of a chip, not a core" : NULL;
}

static bool gather(struct folder_walk *walk, const char *folder, unsigned depth, GError **error)
{
    g_auto(GStrv) names = folder_list(folder);
    if (!names[0] && access(folder, R_OK | X_OK) != 0) {
        return error_system(error, errno, "cannot read %s", folder);
    }
    for (char **name = names; *name; name++) {
        if (++walk->entries > IMPORT_MAX_FILES) {
            return error_failed(error,
                                "%s: past the limit of %d files; name the folder that holds "
                                "the event data",
                                folder, IMPORT_MAX_FILES);
        }
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        walk->import.path = path;
        if (**name == '.') {
            continue;
        }
        if (is_json(*name) && g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            g_ptr_array_add(walk->files, g_steal_pointer(&path));
        } else if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
            continue;
        } else if (why_no_core(path)) {
            import_skip(&walk->import, NULL, "%s", why_no_core(path));
        } else if (depth == IMPORT_MAX_DEPTH) {
            import_skip(&walk->import, NULL, "it lies past the limit of %d folders deep",
                        IMPORT_MAX_DEPTH);
        } else if (!gather(walk, path, depth + 1, error)) {
            return false;
        }
    }
    return true;
}

/* Free the result with json_decref, and *text with g_free. */
static json_t *read_json(const char *path, char **text, GError **error)
{
    size_t size = 0;
    *text = file_read(path, IMPORT_MAX_FILE_SIZE, &size, error);
    if (!*text) {
        return NULL;
    }
    const char *start = input_after_byte_order_mark(*text);
    json_error_t fault;
    json_t *root = json_loadb(start, size - (size_t)(start - *text), 0, &fault);
    if (!root) {
        const bool is_foreign = !g_utf8_validate_len(*text, size, NULL);
        error_failed(error, "%s:%d:%d: %s", path, fault.line, fault.column,
                     is_foreign ? "this is not UTF-8 text; save the file as UTF-8" : fault.text);
    }
    return root;
}

static char *find_mapfile_folder(const char *file)
{
    g_autofree char *folder = g_canonicalize_filename(file, NULL);
    for (unsigned level = 0; level < MAPFILE_LEVELS; level++) {
        g_autofree char *below = g_steal_pointer(&folder);
        folder = g_path_get_dirname(below);
        g_autofree char *path = g_build_filename(folder, MAPFILE, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            return g_steal_pointer(&folder);
        }
    }
    return NULL;
}

static void release_json(void *json)
{
    json_decref(json);
}

static bool read_shared_events(struct mapfile *map, GError **error)
{
    g_auto(GStrv) names = folder_list(map->folder);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(map->folder, *name, NULL);
        g_autofree char *text = NULL;
        if (!is_json(*name) || !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            continue;
        }
        json_t *root = read_json(path, &text, error);
        if (!root) {
            return false;
        }
        for (size_t i = 0; i < json_array_size(root); i++) {
            json_t *item = json_array_get(root, i);
            const char *key =
                json_text(item, json_text(item, "EventName") ? "EventName" : "MetricName");
            if (key) {
                g_hash_table_replace(map->shared, (char *)key, json_incref(item));
            }
        }
        json_decref(root);
    }
    return true;
}

static bool load_mapfile(struct mapfile *map, const char *file, GError **error)
{
    g_autofree char *folder = find_mapfile_folder(file);
    if (g_strcmp0(folder, map->folder) == 0) {
        return true;
    }
    g_free(map->folder);
    map->folder = g_steal_pointer(&folder);
    map->is_perfmon = false;
    g_ptr_array_set_size(map->rows, 0);
    g_hash_table_remove_all(map->shared);
    return !map->folder ||
           (mapfile_read_rows(map, error) && (map->is_perfmon || read_shared_events(map, error)));
}

static void dispatch(struct folder_walk *walk, const json_t *root, bool alone)
{
    struct import *import = &walk->import;
    g_autofree char *whole = g_canonicalize_filename(import->path, NULL);
    g_autofree char *folder = g_path_get_dirname(whole);
    if (json_is_array(root) && walk->map.is_perfmon) {
        import_skip(import, NULL, "it repeats metrics in perf's layout");
    } else if (json_is_array(root)) {
        if (g_strcmp0(folder, walk->map.folder) != 0) {
            linux_events_read(import, root, &walk->map, alone);
        }
    } else if (json_object_get(root, "Events") || json_object_get(root, "Metrics")) {
        perfmon_read(import, root, &walk->map);
    } else if (json_object_get(root, "product_configuration")) {
        arm_telemetry_read(import, root);
    } else if (json_is_array(json_object_get(root, "events"))) {
        arm_data_read(import, root);
    } else if (!g_str_has_suffix(whole, "/metricgroups.json")) {
        import_skip(import, NULL, "it holds no events in a layout that hwtop knows");
    }
}

static bool read_files(struct folder_walk *walk, bool alone, GError **error)
{
    struct import *import = &walk->import;
    for (guint i = 0; i < walk->files->len; i++) {
        import->path = walk->files->pdata[i];
        import->listener->reading(import->path, i + 1, walk->files->len);
        g_autofree char *text = NULL;
        json_t *root = load_mapfile(&walk->map, import->path, error)
                           ? read_json(import->path, &text, error)
                           : NULL;
        if (!root) {
            return false;
        }
        import->text = text;
        dispatch(walk, root, alone);
        import->text = NULL;
        json_decref(root);
    }
    return true;
}

static void finish_drafts(struct import *import)
{
    g_autoptr(GHashTable) processors = text_table_new(NULL, NULL);
    for (guint i = import->drafts->len; i-- > 0;) {
        struct draft *draft = import->drafts->pdata[i];
        if (draft->text->len == 0) {
            g_ptr_array_remove_index(import->drafts, i);
            continue;
        }
        event_json_finish(import, draft);
        const struct header *header = draft->header;
        g_hash_table_add(processors, header->folders ? header->folders : header->name);
    }
    import->totals.cores = g_hash_table_size(processors);
}

static bool import_all(struct folder_walk *walk, const char *path, GError **error)
{
    struct stat file;
    if (stat(path, &file) != 0) {
        return error_system(error, errno, "cannot read %s", path);
    }
    g_autofree char *in_linux = g_build_filename(path, "tools/perf/pmu-events", NULL);
    const bool alone = !S_ISDIR(file.st_mode);
    if (alone) {
        g_ptr_array_add(walk->files, g_strdup(path));
    } else if (!gather(walk, g_file_test(in_linux, G_FILE_TEST_IS_DIR) ? in_linux : path, 0,
                       error)) {
        return false;
    }
    if (!read_files(walk, alone, error)) {
        return false;
    }
    finish_drafts(&walk->import);
    if (walk->import.drafts->len == 0) {
        return error_failed(error,
                            "%s holds no events or metrics; expected JSON from Linux's "
                            "pmu-events, intel/perfmon, ARM-software/data or Arm's telemetry",
                            path);
    }
    return store_drafts(walk->import.drafts, error);
}

bool import_path(const char *path, const struct import_listener *listener,
                 struct import_totals *totals, GError **error)
{
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func((GDestroyNotify)draft_free);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GHashTable) shared = text_table_new(NULL, release_json);
    g_autoptr(GArray) skips = g_array_new(false, false, sizeof(struct skip_kind));
    struct folder_walk walk = {.import = {.listener = listener, .drafts = drafts, .skips = skips},
                               .files = files,
                               .map = {.rows = rows, .shared = shared}};
    const bool done = import_all(&walk, path, error);
    import_report_skips(&walk.import);
    *totals = walk.import.totals;
    g_free(walk.map.folder);
    return done;
}
