/* intel/perfmon: a file of events or of metrics for each processor, core type and uncore. */
#include "eventdb/import/readers.h"

#include "base/number.h"
#include "base/text.h"

#include <string.h>

/* What a formula's constant stands for, or NULL. */
static const char *constant_formula(const char *name)
{
    static const char *const CONSTANTS[][2] = {
        {"HYPERTHREADING_ON", "#smt_on"},
        {"THREADS_PER_CORE", "(1 + #smt_on)"},
        {"DURATIONTIMEINSECONDS", "duration_time"},
        {"DURATIONTIMEINMILLISECONDS", "(duration_time * 1000)"},
        {"SYSTEM_TSC_FREQ", "#system_tsc_freq"},
        {"TSC", "msr@tsc@"},
        {"SOCKET_COUNT", "#num_packages"},
        {"CORES_PER_SOCKET", "(#num_cores / #num_packages)"},
        {"CHAS_PER_SOCKET", "source_count(UNC_CHA_CLOCKTICKS)"},
        {"system.sockets[0].cpus.count * system.socket_count", "#num_cpus_online"}};
    for (size_t i = 0; i < G_N_ELEMENTS(CONSTANTS); i++) {
        if (text_equal_caseless(name, CONSTANTS[i][0])) {
            return CONSTANTS[i][1];
        }
    }
    double number = 0;
    return number_parse_real(name, &number) ? name : NULL;
}

/* Appends the term for a suffix such as "c1". */
static bool append_suffix(GString *terms, const char *suffix)
{
    static const char *const TERMS[][2] = {{"eq", "eq"},   {"c", "cmask"},
                                           {"e", "edge"},  {"i", "inv"},
                                           {"u", "umask"}, {"ocr_msr_val=", "offcore_rsp"}};
    for (size_t i = 0; i < G_N_ELEMENTS(TERMS); i++) {
        uint64_t value = 0;
        if (g_str_has_prefix(suffix, TERMS[i][0]) &&
            number_parse_count(suffix + strlen(TERMS[i][0]), &value)) {
            g_string_append_printf(terms, "\\,%s\\=%s", TERMS[i][1], suffix + strlen(TERMS[i][0]));
            return true;
        }
    }
    return text_equal_caseless(suffix, "perf_metrics");
}

/* "EVENT:c1:SUP" in perf's spelling, or NULL. */
static char *event_formula(const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", -1);
    g_autoptr(GString) terms = g_string_new(NULL);
    const char *domain = "";
    if (!parts[0] || constant_formula(name)) {
        return g_strdup(constant_formula(name));
    }
    for (char **suffix = parts + 1; *suffix; suffix++) {
        if (text_list_has("SUP USER", *suffix)) {
            domain = text_equal_caseless(*suffix, "SUP") ? "k" : "u";
        } else if (!append_suffix(terms, *suffix)) {
            return NULL;
        }
    }
    if (terms->len == 0) {
        return g_strconcat(parts[0], *domain ? ":" : "", domain, NULL);
    }
    /* UNC_ARB_TRK_OCCUPANCY is on the PMU "arb". */
    g_auto(GStrv) words = g_strsplit(parts[0], "_", 3);
    const bool is_uncore = g_strv_length(words) == 3 && g_str_equal(words[0], "UNC");
    return g_strdup_printf("%s@%s%s@%s", is_uncore ? words[1] : "cpu", parts[0], terms->str,
                           domain);
}

static bool read_aliases(struct import *import, const json_t *item, const char *key,
                         GHashTable *meanings)
{
    const json_t *list = json_object_get(item, key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_text(json_array_get(list, i), "Name");
        const char *alias = json_text(json_array_get(list, i), "Alias");
        char *meaning = !name || !alias              ? NULL
                        : g_str_equal(key, "Events") ? event_formula(name)
                                                     : g_strdup(constant_formula(name));
        if (!meaning) {
            return import_skip(import, json_text(item, "MetricName"),
                               "perf_event has nothing for %.200s",
                               name ? name : "a nameless operand");
        }
        g_hash_table_insert(meanings, (char *)alias, meaning);
    }
    return true;
}

static void append_replaced(GString *out, const char *formula, GHashTable *meanings)
{
    while (*formula && out->len < IMPORT_MAX_FILE_SIZE) {
        const size_t length = strspn(formula, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.");
        g_autofree char *word = g_strndup(formula, MAX(length, 1));
        const char *meaning = g_hash_table_lookup(meanings, word);
        g_string_append(out, meaning ? meaning : word);
        formula += strlen(word);
    }
}

/* The name that Linux gives a top-down node, which the built-in nodes have as an alias. */
static char *node_name(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_strconcat("tma_", lower, NULL);
}

static void add_metric(struct import *import, struct draft *draft, const json_t *item)
{
    const char *name = json_text(item, "MetricName");
    const char *formula = json_text(item, "Formula");
    g_autoptr(GHashTable) meanings = text_table_new(NULL, g_free);
    if (!name || !formula) {
        import_skip(import, name ? name : "an entry", "it needs a MetricName and a Formula");
        return;
    }
    if (!read_aliases(import, item, "Events", meanings) ||
        !read_aliases(import, item, "Constants", meanings)) {
        return;
    }
    const char *unit = json_text(item, "UnitOfMeasure");
    const bool is_node = g_strcmp0(json_text(item, "Category"), "TMA") == 0;
    /* Linux's formulas take a node of the same name as a fraction. */
    const bool is_share = is_node && g_strcmp0(unit, "percent") == 0;
    g_autoptr(GString) text = g_string_new(is_share ? "(" : "");
    append_replaced(text, formula, meanings);
    g_string_append(text, is_share ? ") / 100" : "");

    const char *above = json_text(item, "ParentCategory");
    const bool is_top =
        text_list_has("Frontend_Bound Bad_Speculation Backend_Bound Retiring", name);
    const char *groups = json_text(item, "MetricGroup");
    g_autofree char *own_name = is_node ? node_name(name) : g_strdup(name);
    g_autofree char *parent = above ? node_name(above) : is_top ? g_strdup("topdown") : NULL;
    g_autofree char *tags = g_strdelimit(g_strdup(groups ? groups : ""), ";", ' ');
    draft_add_metric(import, draft,
                     &(struct draft_metric){.name = own_name,
                                            .aliases = is_node ? name : NULL,
                                            .description = json_text(item, "BriefDescription"),
                                            .tags = tags,
                                            .formula = text->str,
                                            .unit = unit,
                                            .scale = is_share ? 100 : 1,
                                            .parent = parent});
}

static bool is_row_of(char **row, const char *file)
{
    g_autofree char *name = g_path_get_basename(row[MAPFILE_PATH]);
    return g_str_equal(name, file);
}

/* A file of one core type is named PROCESSOR_[metrics_]TYPE_core.json. */
static const char *pmu_of(const struct mapfile *map, const char *file)
{
    for (guint i = 0; i < map->rows->len; i++) {
        char **row = map->rows->pdata[i];
        if (is_row_of(row, file) && g_strv_length(row) > MAPFILE_ROLE &&
            text_equal_caseless(row[MAPFILE_ROLE], "LowPower_Atom")) {
            return "cpu_lowpower";
        }
    }
    return strstr(file, "cove_core.")                                              ? "cpu_core"
           : strstr(file, "mont_core.") && strchr(file, '_') != strrchr(file, '_') ? "cpu_atom"
           : strstr(file, "wolf_core.")                                            ? "cpu_atom"
                                                                                   : NULL;
}

void perfmon_read(struct import *import, const json_t *root, const struct mapfile *map)
{
    g_autofree char *file = g_path_get_basename(import->path);
    const json_t *events = json_object_get(root, "Events");
    const json_t *metrics = json_object_get(root, "Metrics");
    if (json_array_size(events) > 0 && !json_object_get(json_array_get(events, 0), "EventName")) {
        import_skip(import, NULL, "it describes the bits of a register, not events");
        return;
    }
    /* Each file is a source of its own, so that they can be imported one by one. */
    const size_t stem = strcspn(file, "_.");
    g_autofree char *folder = g_strndup(file, stem);
    g_autofree char *source =
        g_strdup_printf("perfmon%.*s", (int)strcspn(file + stem, "."), file + stem);
    struct draft *draft =
        draft_take_type(import, folder, pmu_of(map, file), source, "Intel", "x86");
    for (guint i = 0; i < map->rows->len; i++) {
        char **row = map->rows->pdata[i];
        if (is_row_of(row, file)) {
            draft_add_match(draft, row[MAPFILE_ID]);
        }
    }
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *item = json_array_get(events, i);
        if (json_text(item, "EventName")) {
            event_json_add(import, draft, item);
        } else {
            import_skip(import, "an entry", "it has no EventName");
        }
    }
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        add_metric(import, draft, json_array_get(metrics, i));
    }
}
