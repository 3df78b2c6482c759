#include "eventdb/catalog.h"

#include "base/suggest.h"
#include "base/text.h"
#include "eventdb/core_edit.h"
#include "eventdb/sources/ini_core.h"
#include "eventdb/sources/kernel.h"
#include "eventdb/sources/libpfm.h"
#include "eventdb/sources/merge.h"
#include "eventdb/sources/roster.h"

enum {
    MAX_GENERATIONS = 16
};

/* Nearly every PMU has at least these. */
#define ASSUMED_COUNTERS "0 1 2 3"

struct entry {
    struct core *core;
    const struct header *header;
    bool is_deep;
};

struct catalog {
    struct roster *roster;
    GHashTable *entries; /* by the core's name */
    struct core *root;   /* or NULL: the built-in presets and metrics that every core starts with */
    GQueue problems;
    GHashTable *told; /* the problems that were taken: each core of a family may meet the same */
};

/* A core's header, then its family's, and so on to the root. */
struct lineage {
    size_t count;
    const struct header *headers[MAX_GENERATIONS];
};

static void free_entry(void *data)
{
    struct entry *entry = data;
    core_free(entry->core);
    g_free(entry);
}

struct catalog *catalog_new(void)
{
    struct catalog *catalog = g_new0(struct catalog, 1);
    catalog->roster = roster_new(&catalog->problems);
    catalog->entries = text_table_new(NULL, free_entry);
    catalog->told = text_table_new(g_free, NULL);
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    g_hash_table_unref(catalog->entries);
    g_clear_pointer(&catalog->root, core_free);
    g_hash_table_unref(catalog->told);
    roster_free(catalog->roster);
    g_queue_clear_full(&catalog->problems, g_free);
    g_free(catalog);
}

static void note_problem(struct catalog *catalog, GError **error)
{
    if (*error) {
        g_queue_push_tail(&catalog->problems, g_strdup((*error)->message));
        g_clear_error(error);
    }
}

bool catalog_has_met_problem(const struct catalog *catalog)
{
    return catalog->problems.length > 0 || g_hash_table_size(catalog->told) > 0;
}

char *catalog_take_problem(struct catalog *catalog)
{
    for (char *problem; (problem = g_queue_pop_head(&catalog->problems));) {
        if (g_hash_table_add(catalog->told, problem)) {
            return g_strdup(problem);
        }
    }
    return NULL;
}

static bool lineage_has(const struct lineage *lineage, const struct header *header)
{
    for (size_t i = 0; i < lineage->count; i++) {
        if (lineage->headers[i] == header) {
            return true;
        }
    }
    return false;
}

static struct lineage trace_lineage(struct catalog *catalog, const struct header *header)
{
    const struct header *root = roster_find(catalog->roster, "common");
    struct lineage lineage = {0};
    while (header != root) {
        lineage.headers[lineage.count++] = header;
        const struct header *family = roster_family(catalog->roster, header);
        const char *fault = !family                         ? "is unknown"
                            : lineage_has(&lineage, family) ? "inherits from this file"
                            : lineage.count + 1 == MAX_GENERATIONS && family != root
                                ? "is past the limit of 15 files above a core"
                                : NULL;
        if (fault) {
            g_queue_push_tail(&catalog->problems,
                              g_strdup_printf("%s: the family '%s' %s, so 'common' is used",
                                              header->user_path ? header->user_path : header->name,
                                              header->family, fault));
        }
        header = fault ? root : family;
    }
    lineage.headers[lineage.count++] = root;
    return lineage;
}

#define INHERIT(lineage, field) inherit(lineage, offsetof(struct header, field))

static const char *inherit(const struct lineage *lineage, size_t field)
{
    for (size_t i = 0; i < lineage->count; i++) {
        const char *value = G_STRUCT_MEMBER(const char *, lineage->headers[i], field);
        if (value) {
            return value;
        }
    }
    return "";
}

static void add_counters(struct core *core, const char *list)
{
    g_auto(GStrv) names = text_split_list(list);
    for (char **name = names; *name && core->counter_count < CORE_MAX_COUNTERS; name++) {
        core->counter_names[core->counter_count++] = core_keep(core, *name);
    }
}

static struct core *start_core(const struct lineage *lineage)
{
    const struct header *header = lineage->headers[0];
    const struct lineage own = {1, {header}};
    struct core *core = core_new(header->name);
    core->title = header->title && *header->title ? core_keep(core, header->title) : core->name;
    core->description = core_keep(core, INHERIT(&own, description));
    core->aliases = core_keep(core, INHERIT(&own, aliases));
    core->pmu = core_keep(core, INHERIT(&own, pmu));
    core->libpfm = core_keep(core, INHERIT(&own, libpfm));
    core->vendor = core_keep(core, INHERIT(lineage, vendor));
    core->arch = core_keep(core, INHERIT(lineage, arch));
    core->registers = core_keep(core, INHERIT(lineage, registers));
    core->simulated = text_list_has("yes true on 1", INHERIT(lineage, simulated));
    core->origins = (header->builtin ? ORIGIN_BUILTIN : 0) | (header->user_path ? ORIGIN_USER : 0);
    add_counters(core, INHERIT(lineage, counters));
    if (core->counter_count == 0) {
        core->counters_assumed = true;
        add_counters(core, ASSUMED_COUNTERS);
    }
    core->general_count = core->counter_count;
    add_counters(core, INHERIT(lineage, fixed));
    return core;
}

/* The root's file is the largest, so it is read once. Cores borrow its strings. */
static void copy_root(struct catalog *catalog, struct core *core, const struct embedded_file *file)
{
    if (!catalog->root) {
        g_autoptr(GError) error = NULL;
        catalog->root = core_new(file->name);
        struct ini_core *reader = ini_core_begin(catalog->root, &catalog->problems);
        ini_core_read(reader, file->name, file->text, file->size, ORIGIN_BUILTIN, &error);
        ini_core_end(reader);
        note_problem(catalog, &error);
    }
    for (guint i = 0; i < catalog->root->metrics->len; i++) {
        const struct metric *metric = catalog->root->metrics->pdata[i];
        *core_take_metric(core, metric->name) = *metric;
    }
}

static void read_lineage(struct catalog *catalog, struct core *core, const struct lineage *lineage)
{
    g_autoptr(GError) error = NULL;
    struct ini_core *reader = ini_core_begin(core, &catalog->problems);
    for (size_t i = lineage->count; i-- > 0;) {
        const struct header *header = lineage->headers[i];
        const struct embedded_file *file = header->builtin;
        if (header->implements) {
            core_keep_events(core, header->implements);
        }
        if (file && i + 1 == lineage->count) {
            copy_root(catalog, core, file);
        } else if (file) {
            ini_core_read(reader, file->name, file->text, file->size, ORIGIN_BUILTIN, &error);
            note_problem(catalog, &error);
        }
        if (header->user_path) {
            ini_core_read_file(reader, header->user_path, ORIGIN_USER, &error);
            note_problem(catalog, &error);
        }
    }
    ini_core_end(reader);
}

static const struct core *load(struct catalog *catalog, const struct header *header)
{
    struct entry *entry = g_hash_table_lookup(catalog->entries, header->name);
    if (!entry) {
        const struct lineage lineage = trace_lineage(catalog, header);
        entry = g_new0(struct entry, 1);
        entry->header = header;
        entry->core = start_core(&lineage);
        read_lineage(catalog, entry->core, &lineage);
        g_hash_table_insert(catalog->entries, header->name, entry);
    }
    return entry->core;
}

/* People write "Cortex A53" for cortex-a53, and "Ice Lake" for icelake. */
static const struct header *find_as_spoken(struct catalog *catalog, const char *name)
{
    g_auto(GStrv) words = text_split_list(name);
    g_autofree char *hyphenated = g_strjoinv("-", words);
    g_autofree char *joined = g_strjoinv("", words);
    const struct header *header = roster_find(catalog->roster, hyphenated);
    return header ? header : roster_find(catalog->roster, joined);
}

const struct core *catalog_core(struct catalog *catalog, const char *name, GError **error)
{
    const struct header *header = roster_find(catalog->roster, name);
    header = header ? header : find_as_spoken(catalog, name);
    if (header && !header->is_abstract) {
        return load(catalog, header);
    }
    g_auto(GStrv) names = catalog_core_names(catalog);
    struct suggestions near = {.wrong = name};
    for (char **known = names; *known; known++) {
        suggest_consider(&near, *known);
    }
    g_autofree char *hint = suggest_phrase(&near);
    error_usage(error, "unknown core '%s'%s", name, *hint ? hint : "; hwtop cores lists them");
    return NULL;
}

const struct core *catalog_core_for_id(struct catalog *catalog, const char *id, const char *pmu)
{
    const struct header *header = roster_match(catalog->roster, id, pmu);
    return header ? load(catalog, header) : catalog_generic(catalog);
}

const struct core *catalog_generic(struct catalog *catalog)
{
    return load(catalog, roster_find(catalog->roster, "generic"));
}

static void add_imported(struct catalog *catalog, struct entry *entry)
{
    roster_read_imported(catalog->roster);
    const GPtrArray *paths = entry->header->imported_paths;
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(GError) error = NULL;
        struct ini_core *reader = ini_core_begin(entry->core, &catalog->problems);
        ini_core_read_file(reader, paths->pdata[i], ORIGIN_IMPORTED, &error);
        ini_core_end(reader);
        note_problem(catalog, &error);
        entry->core->origins |= ORIGIN_IMPORTED;
    }
}

bool catalog_deepen(struct catalog *catalog, const struct core *core)
{
    struct entry *entry = g_hash_table_lookup(catalog->entries, core->name);
    if (entry->is_deep) {
        return false;
    }
    entry->is_deep = true;
    add_imported(catalog, entry);
    const guint first_new = core->events->len;
    libpfm_add_events(entry->core);
    if (core == catalog_generic(catalog)) {
        kernel_add_events(entry->core);
    }
    merge_events(entry->core, first_new);
    core_finish(entry->core);
    return true;
}

static int compare_by_vendor(const void *a, const void *b, void *catalog)
{
    const struct lineage first = trace_lineage(catalog, *(const struct header *const *)a);
    const struct lineage second = trace_lineage(catalog, *(const struct header *const *)b);
    const int order = g_ascii_strcasecmp(INHERIT(&first, vendor), INHERIT(&second, vendor));
    return order != 0 ? order : strverscmp(first.headers[0]->name, second.headers[0]->name);
}

static char **list_names(struct catalog *catalog, bool files_only)
{
    g_autoptr(GPtrArray) headers = roster_list(catalog->roster, files_only);
    g_ptr_array_sort_with_data(headers, compare_by_vendor, catalog);
    char **names = g_new0(char *, headers->len + 1);
    for (guint i = 0; i < headers->len; i++) {
        names[i] = g_strdup(((const struct header *)headers->pdata[i])->name);
    }
    return names;
}

char **catalog_core_names(struct catalog *catalog)
{
    return list_names(catalog, false);
}

char **catalog_file_core_names(struct catalog *catalog)
{
    return list_names(catalog, true);
}

char *catalog_stamp(struct catalog *catalog)
{
    return roster_stamp(catalog->roster);
}
