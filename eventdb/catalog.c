#include "eventdb/catalog.h"

#include "base/suggest.h"
#include "base/text.h"
#include "eventdb/core_edit.h"
#include "eventdb/sources/core_index.h"
#include "eventdb/sources/imported_event.h"
#include "eventdb/sources/imported_preset.h"
#include "eventdb/sources/ini_core.h"
#include "eventdb/sources/kernel.h"
#include "eventdb/sources/kernel_topdown.h"
#include "eventdb/sources/libpfm.h"
#include "eventdb/sources/merge.h"

enum {
    MAX_GENERATIONS = 16
};

/* For a core whose counters no source gives. Nearly every PMU has at least four. */
#define ASSUMED_COUNTERS "0 1 2 3"
/* Its presets hold on any core that has their events, which the architecture defines. */
#define COMMON_EVENTS_FAMILY "armv8-sve"

struct catalog_entry {
    struct core *core;
    const struct header *header;
    bool is_fully_loaded;
};

struct catalog {
    struct core_index *index;
    GHashTable *entries; /* by the core's name */
    struct core *root;   /* or NULL: the built-in presets and metrics that every core starts with */
    GQueue problems;
    GHashTable *reported; /* problems already given out: the cores of a family may each meet one */
};

/* A core's header, then its family's, and so on to the root. */
struct family_chain {
    size_t count;
    const struct header *headers[MAX_GENERATIONS];
};

static void free_entry(void *data)
{
    struct catalog_entry *entry = data;
    core_free(entry->core);
    g_free(entry);
}

struct catalog *catalog_new(void)
{
    struct catalog *catalog = g_new0(struct catalog, 1);
    catalog->index = core_index_new(&catalog->problems);
    catalog->entries = text_table_new(NULL, free_entry);
    catalog->reported = text_table_new(g_free, NULL);
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    g_hash_table_unref(catalog->entries);
    g_clear_pointer(&catalog->root, core_free);
    g_hash_table_unref(catalog->reported);
    core_index_free(catalog->index);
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
    return catalog->problems.length > 0 || g_hash_table_size(catalog->reported) > 0;
}

char *catalog_take_problem(struct catalog *catalog)
{
    for (char *problem; (problem = g_queue_pop_head(&catalog->problems));) {
        if (g_hash_table_add(catalog->reported, problem)) {
            return g_strdup(problem);
        }
    }
    return NULL;
}

static bool chain_has(const struct family_chain *chain, const struct header *header)
{
    for (size_t i = 0; i < chain->count; i++) {
        if (chain->headers[i] == header) {
            return true;
        }
    }
    return false;
}

static struct family_chain trace_chain(struct catalog *catalog, const struct header *header)
{
    const struct header *root = core_index_find(catalog->index, "common");
    struct family_chain chain = {0};
    while (header != root) {
        chain.headers[chain.count++] = header;
        const struct header *family = core_index_family(catalog->index, header);
        const char *fault = !family                     ? "is unknown"
                            : chain_has(&chain, family) ? "inherits from this file"
                            : chain.count + 1 == MAX_GENERATIONS && family != root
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
    chain.headers[chain.count++] = root;
    return chain;
}

#define INHERIT(chain, field) inherit(chain, offsetof(struct header, field))

static const char *inherit(const struct family_chain *chain, size_t field)
{
    for (size_t i = 0; i < chain->count; i++) {
        const char *value = G_STRUCT_MEMBER(const char *, chain->headers[i], field);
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

static struct core *start_core(const struct family_chain *chain)
{
    const struct header *header = chain->headers[0];
    const struct family_chain own = {1, {header}};
    struct core *core = core_new(header->name);
    core->title = header->title && *header->title ? core_keep(core, header->title) : core->name;
    core->description = core_keep(core, INHERIT(&own, description));
    core->aliases = core_keep(core, INHERIT(&own, aliases));
    core->pmu = core_keep(core, INHERIT(&own, pmu));
    core->libpfm = core_keep(core, INHERIT(&own, libpfm));
    core->vendor = core_keep(core, INHERIT(chain, vendor));
    core->arch = core_keep(core, INHERIT(chain, arch));
    core->traits = arch_by_name(core->arch, core->vendor);
    core->registers = core_keep(core, INHERIT(chain, registers));
    core->simulated = text_list_has("yes true on 1", INHERIT(chain, simulated));
    core->origins = (header->builtin ? ORIGIN_BUILTIN : 0) | (header->user_path ? ORIGIN_USER : 0);
    add_counters(core, INHERIT(chain, counters));
    if (core->counter_count == 0) {
        core->counters_assumed = true;
        add_counters(core, ASSUMED_COUNTERS);
    }
    core->general_count = core->counter_count;
    add_counters(core, INHERIT(chain, fixed));
    return core;
}

/* The file 'common' is the largest, so it is read once. Cores borrow its strings. */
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

static void read_chain(struct catalog *catalog, struct core *core, const struct family_chain *chain)
{
    g_autoptr(GError) error = NULL;
    struct ini_core *reader = ini_core_begin(core, &catalog->problems);
    for (size_t i = chain->count; i-- > 0;) {
        const struct header *header = chain->headers[i];
        const struct embedded_file *file = header->builtin;
        if (header->implements) {
            core_keep_events(core, header->implements);
        }
        if (header->lacks) {
            core_drop_events(core, header->lacks);
        }
        if (file && i + 1 == chain->count) {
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

static void add_imported(struct catalog *catalog, struct catalog_entry *entry)
{
    core_index_read_imported(catalog->index);
    const GPtrArray *paths = entry->header->imported_paths;
    const guint first_new = entry->core->events->len;
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(GError) error = NULL;
        struct ini_core *reader = ini_core_begin(entry->core, &catalog->problems);
        ini_core_read_file(reader, paths->pdata[i], ORIGIN_IMPORTED, &error);
        ini_core_end(reader);
        note_problem(catalog, &error);
        entry->core->origins |= ORIGIN_IMPORTED;
    }
    if (paths->len > 0) {
        imported_events_correct(entry->core, first_new);
        core_finish(entry->core);
    }
}

static const struct core *load(struct catalog *catalog, const struct header *header);

/* The built-in core or family whose presets suit a core without a file best, or NULL. */
static const struct core *find_relative(struct catalog *catalog, const struct core *core)
{
    if (core->traits->has_common_events) {
        return load(catalog, core_index_find(catalog->index, COMMON_EVENTS_FAMILY));
    }
    const struct core *best = NULL;
    g_autoptr(GPtrArray) headers = core_index_list(catalog->index, true);
    for (guint i = 0; i < headers->len; i++) {
        const struct header *header = headers->pdata[i];
        const struct family_chain chain = trace_chain(catalog, header);
        if (header->builtin && text_equal_caseless(INHERIT(&chain, vendor), core->vendor) &&
            text_equal_caseless(INHERIT(&chain, arch), core->arch) &&
            imported_presets_prefer(core, load(catalog, header), best)) {
            best = load(catalog, header);
        }
    }
    return best;
}

static bool has_own_file(const struct header *header)
{
    return header->builtin || header->user_path;
}

/* What a preset means on such a core depends on its imported events, so they cannot wait. */
static void complete_core_without_file(struct catalog *catalog, struct catalog_entry *entry)
{
    add_imported(catalog, entry);
    const struct core *relative =
        entry->core->events->len > 0 ? find_relative(catalog, entry->core) : NULL;
    if (relative) {
        imported_presets_take(entry->core, relative, catalog_generic(catalog));
    }
}

static const struct core *load(struct catalog *catalog, const struct header *header)
{
    struct catalog_entry *entry = g_hash_table_lookup(catalog->entries, header->name);
    if (!entry) {
        const struct family_chain chain = trace_chain(catalog, header);
        entry = g_new0(struct catalog_entry, 1);
        entry->header = header;
        entry->core = start_core(&chain);
        read_chain(catalog, entry->core, &chain);
        g_hash_table_insert(catalog->entries, header->name, entry);
        if (!has_own_file(header)) {
            complete_core_without_file(catalog, entry);
        }
    }
    return entry->core;
}

/* People write "Cortex A53" for cortex-a53, and "Ice Lake" for icelake. */
static const struct header *find_ignoring_spaces(struct catalog *catalog, const char *name)
{
    g_auto(GStrv) words = text_split_list(name);
    g_autofree char *hyphenated = g_strjoinv("-", words);
    g_autofree char *joined = g_strjoinv("", words);
    const struct header *header = core_index_find(catalog->index, hyphenated);
    return header ? header : core_index_find(catalog->index, joined);
}

const struct core *catalog_core(struct catalog *catalog, const char *name, GError **error)
{
    const struct header *header = core_index_find(catalog->index, name);
    header = header ? header : find_ignoring_spaces(catalog, name);
    if (header && !header->is_abstract) {
        return load(catalog, header);
    }
    const char *fault = core_index_fault(catalog->index, name);
    if (fault) {
        error_usage(error, "cannot use the core '%s': %s", name, fault);
        return NULL;
    }
    g_auto(GStrv) names = catalog_core_names(catalog);
    struct suggestions near = {.wrong = name};
    suggest_consider_all(&near, (const char *const *)names);
    suggest_refuse(&near, "core", "; hwtop cores lists them", error);
    return NULL;
}

const struct core *catalog_core_for_id(struct catalog *catalog, const char *id, const char *pmu)
{
    /* "generic" serves every core type, so it cannot take the top-down events of one. */
    static const char *const UNKNOWN_INTEL[] = {[HYBRID_NONE] = "intel-unknown",
                                                [HYBRID_PERFORMANCE] = "intel-unknown-p",
                                                [HYBRID_EFFICIENCY] = "intel-unknown-e",
                                                [HYBRID_LOW_POWER] = "intel-unknown-lp"};
    const bool is_intel = pmu && arch_by_id(id, pmu)->code_layout == CODE_LAYOUT_INTEL;
    const struct header *header = core_index_match(catalog->index, id, pmu);
    if (!header && is_intel && kernel_lists_topdown(pmu)) {
        header = core_index_find(catalog->index, UNKNOWN_INTEL[arch_hybrid_type(pmu)]);
    }
    if (!header) {
        return catalog_generic(catalog);
    }
    const struct core *core = load(catalog, header);
    if (is_intel && core != catalog_generic(catalog)) {
        kernel_add_topdown(core_edit(core), pmu);
    }
    return core;
}

const struct core *catalog_generic(struct catalog *catalog)
{
    return load(catalog, core_index_find(catalog->index, "generic"));
}

bool catalog_load_fully(struct catalog *catalog, const struct core *core)
{
    struct catalog_entry *entry = g_hash_table_lookup(catalog->entries, core->name);
    g_assert(entry && entry->core == core);
    if (entry->is_fully_loaded) {
        return false;
    }
    entry->is_fully_loaded = true;
    if (has_own_file(entry->header)) {
        add_imported(catalog, entry);
    }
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
    const struct family_chain first = trace_chain(catalog, *(const struct header *const *)a);
    const struct family_chain second = trace_chain(catalog, *(const struct header *const *)b);
    const int order = g_ascii_strcasecmp(INHERIT(&first, vendor), INHERIT(&second, vendor));
    return order != 0 ? order : strverscmp(first.headers[0]->name, second.headers[0]->name);
}

static char **list_names(struct catalog *catalog, bool files_only)
{
    g_autoptr(GPtrArray) headers = core_index_list(catalog->index, files_only);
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
    return core_index_stamp(catalog->index);
}
