/* Linux's tools/perf/pmu-events: a folder of JSON arrays for each processor. */
#include "eventdb/import/readers.h"

#include "base/number.h"
#include "base/text.h"
#include "eventdb/host/cpu_id.h"

#include <string.h>

struct folder {
    struct import *import;
    const struct mapfile *map;
    char *path, *name, *source;
    const struct arch_traits *arch;
    const char *vendor;
};

static const char *vendor_of(const struct folder *folder)
{
    static const char *const VENDORS[] = {"Arm",   "Ampere", "Cavium",   "Fujitsu", "HiSilicon",
                                          "Andes", "SiFive", "StarFive", "THead",   "NVIDIA"};
    g_autofree char *above = g_path_get_dirname(folder->path);
    g_autofree char *name = g_path_get_basename(above);
    for (size_t i = 0; i < G_N_ELEMENTS(VENDORS); i++) {
        if (text_equal_caseless(name, VENDORS[i])) {
            return VENDORS[i];
        }
    }
    return folder->arch->has_vendor_folders ? "" : folder->arch->vendor;
}

/* From the tree's layout; for a folder that was copied out of it, from its name and events. */
static const char *arch_of(const struct folder *folder, const json_t *root)
{
    g_autofree char *name = g_path_get_basename(folder->map->folder ? folder->map->folder : "");
    if (arch_by_name(name, "")->mapfile_key != MAPFILE_KEY_NONE) {
        return arch_by_name(name, "")->name;
    }
    for (size_t i = 0; i < json_array_size(root); i++) {
        if (json_object_get(json_array_get(root, i), "UMask")) {
            return "x86";
        }
    }
    return g_str_has_prefix(folder->name, "power") ? "powerpc" : "any";
}

/* The map's key as a pattern for our processor ids; NULL where hwtop reads none. */
static char *match_of(const struct arch_traits *arch, const char *key)
{
    uint64_t midr = 0;
    if (arch->mapfile_key == MAPFILE_KEY_MIDR && number_parse_count(key, &midr)) {
        char id[CPU_ID_SIZE];
        cpu_id_from_midr(id, midr);
        return g_strndup(id, strlen("arm-41-d03"));
    }
    const char *revision = strstr(key, "[[:xdigit:]]{4}");
    if (arch->mapfile_key == MAPFILE_KEY_PVR && g_str_has_prefix(key, "0x") && revision) {
        return g_strdup_printf("%s%.*s", arch->id_prefix, (int)(revision - key - 2), key + 2);
    }
    if (arch->mapfile_key == MAPFILE_KEY_BARE_ID) {
        return g_strconcat(arch->id_prefix, key, NULL);
    }
    if (arch->mapfile_key == MAPFILE_KEY_S390_TYPE && g_str_has_prefix(key, "^IBM.")) {
        const char *type = key + strlen("^IBM.");
        return g_strdup_printf("%s%.*s", arch->id_prefix, (int)strcspn(type, "."), type);
    }
    return arch->mapfile_key == MAPFILE_KEY_ID ? g_strdup(key) : NULL;
}

static struct draft *take_draft(const struct folder *folder, const char *unit)
{
    const char *pmu = arch_hybrid_type(unit) ? unit : NULL;
    struct draft *draft = draft_take_type(folder->import, folder->name, pmu, folder->source,
                                          folder->vendor, folder->arch->name);
    /* An earlier file of the folder may have had nothing to tell the architecture by. */
    if (arch_by_name(draft->header->arch, "")->layout_is_unknown &&
        !folder->arch->layout_is_unknown) {
        g_free(draft->header->arch);
        g_free(draft->header->vendor);
        draft->header->arch = g_strdup(folder->arch->name);
        draft->header->vendor = g_strdup(folder->vendor);
    }
    for (guint i = 0; draft->text->len == 0 && i < folder->map->rows->len; i++) {
        char **row = folder->map->rows->pdata[i];
        g_autofree char *name = g_path_get_basename(row[MAPFILE_PATH]);
        g_autofree char *match = match_of(folder->arch, row[MAPFILE_ID]);
        if (match && g_str_equal(name, folder->name)) {
            draft_add_match(draft, match);
        }
    }
    return draft;
}

/* A metric's groups name its parent as PARENT_group, or put it at the first level. */
static char *parent_of(const char *name, char **groups)
{
    bool is_top = false;
    for (char **group = groups; *group; group++) {
        is_top |= text_list_has("TopdownL1 PipelineL1", *group);
        const bool is_level = g_str_has_prefix(*group, "tma_L") && g_ascii_isdigit((*group)[5]);
        if (g_str_has_suffix(*group, "_group") && !is_level) {
            return g_strndup(*group, strlen(*group) - strlen("_group"));
        }
    }
    return is_top && !strstr(name, "_info_") ? g_strdup("topdown") : NULL;
}

static void add_metric(struct import *import, struct draft *draft, const json_t *item)
{
    const char *list = json_text(item, "MetricGroup");
    g_auto(GStrv) groups = g_strsplit(list ? list : "", ";", -1);
    struct draft_metric metric = {.name = json_text(item, "MetricName"),
                                  .formula = json_text(item, "MetricExpr")};
    g_autofree char *description = event_json_description(item);
    g_autofree char *tags = g_strjoinv(" ", groups);
    g_autofree char *parent = parent_of(metric.name, groups);
    metric.description = description;
    metric.tags = tags;
    metric.parent = parent;
    metric.unit = event_json_unit(item, &metric.scale);
    /* HiSilicon gives the first level's shares as bare fractions. */
    if (!json_text(item, "ScaleUnit") && g_strcmp0(parent, "topdown") == 0 &&
        text_list_has("retiring bad_speculation frontend_bound backend_bound", metric.name)) {
        metric.unit = "%";
        metric.scale = 100;
    }
    draft_add_metric(import, draft, &metric);
}

static void add_item(const struct folder *folder, json_t *own)
{
    struct import *import = folder->import;
    const char *shared_name = json_text(own, "ArchStdEvent");
    json_t *shared = shared_name ? g_hash_table_lookup(folder->map->shared, shared_name) : NULL;
    if (shared_name && !shared) {
        import_skip(import, shared_name,
                    "no file beside a mapfile.csv above defines this ArchStdEvent");
        return;
    }
    if (shared) {
        json_object_update_missing(own, shared);
    }
    const char *event = json_text(own, "EventName");
    const char *metric = json_text(own, "MetricName");
    const bool is_metric = metric && json_text(own, "MetricExpr");
    if (!event && !is_metric) {
        /* counter.json repeats what the events say. */
        if (!json_object_get(own, "CountersNumGeneric")) {
            import_skip(import, metric ? metric : "an entry",
                        "it has no EventName, and no MetricName with a MetricExpr");
        }
        return;
    }
    struct draft *draft = take_draft(folder, json_text(own, "Unit"));
    if (event) {
        event_json_add(import, draft, own);
    }
    if (is_metric) {
        add_metric(import, draft, own);
    }
}

void linux_events_read(struct import *import, const json_t *root, const struct mapfile *map,
                       bool alone)
{
    g_autofree char *whole = g_canonicalize_filename(import->path, NULL);
    g_autofree char *path = g_path_get_dirname(whole);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *file = g_path_get_basename(whole);
    g_autofree char *source = alone ? g_strconcat("linux-", file, NULL) : g_strdup("linux");
    struct folder folder = {import, map, path, name, source, NULL, NULL};
    folder.arch = arch_by_core_name(arch_of(&folder, root), name);
    folder.vendor = vendor_of(&folder);
    for (size_t i = 0; i < json_array_size(root); i++) {
        add_item(&folder, json_array_get(root, i));
    }
}
