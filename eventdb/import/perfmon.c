/* intel/perfmon: a file of events or of metrics for each processor, core type and uncore. */
#include "eventdb/import/readers.h"

#include "base/number.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

#define FIRST_UNIT "[0]"

enum {
    MAX_OPERANDS = 500 /* of one metric; each may cost a pass over its formula */
};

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
    static const struct {
        const char *prefix, *term;
        unsigned shift;
    } TERMS[] = {
        {"eq", "eq", 0},           {"c", "cmask", 0},         {"e", "edge", 0},
        {"i", "inv", 0},           {"u", "umask", 0},         {"ocr_msr_val=", "offcore_rsp", 0},
        {"opc=", "filter_opc", 0}, {"tid=", "filter_tid", 0}, {"filter1=", "config1", 32}};
    for (size_t i = 0; i < G_N_ELEMENTS(TERMS); i++) {
        uint64_t value = 0;
        if (g_str_has_prefix(suffix, TERMS[i].prefix) &&
            number_parse_count(suffix + strlen(TERMS[i].prefix), &value) &&
            value <= UINT64_MAX >> TERMS[i].shift) {
            value <<= TERMS[i].shift;
            g_string_append_printf(terms, value < 10 ? "\\,%s\\=%" PRIu64 : "\\,%s\\=%#" PRIx64,
                                   TERMS[i].term, value);
            return true;
        }
    }
    return text_equal_caseless(suffix, "perf_metrics");
}

/* The PMU of an event, by its name: UNC_ARB_TRK_OCCUPANCY is on "arb". Free with g_free. */
static char *event_pmu(const char *name)
{
    static const char *const SHORT_NAMES[][2] = {{"C", "cbox"}, {"M", "imc"}, {"P", "pcu"}};
    g_auto(GStrv) words = g_strsplit(name, "_", 3);
    if (g_strv_length(words) < 3 || !g_str_equal(words[0], "UNC")) {
        return g_strdup("cpu");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(SHORT_NAMES); i++) {
        if (g_str_equal(words[1], SHORT_NAMES[i][0])) {
            return g_strdup(SHORT_NAMES[i][1]);
        }
    }
    return g_strdup(words[1]);
}

/* Intel takes the first unit's count only of clocks, which tick alike in all units. */
static char *one_unit_formula(const char *event)
{
    return g_strdup_printf("(%s / source_count(%s))", event, event);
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
    if (parts[1] && !parts[2] && text_equal_caseless(parts[1], "one_unit")) {
        return one_unit_formula(parts[0]);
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
    g_autofree char *pmu = event_pmu(parts[0]);
    if (text_list_has("cbox cha", pmu)) {
        g_string_replace(terms, "cmask", "thresh", 0);
    }
    return g_strdup_printf("%s@%s%s@%s", pmu, parts[0], terms->str, domain);
}

/* One metric on its way into perf's language. */
struct translation {
    char *formula;        /* still with Intel's aliases */
    GHashTable *meanings; /* by alias */
    char *unavailable;    /* why it cannot be computed, or NULL */
    bool estimates_latency;
};

/* A retire latency comes from samples, not from a counter. Many formulas have a fixed cost for when
 * there is none: "a * b if (b >= 0) else a * 7". This chooses that, if every use has such a test.
 */
static bool choose_fixed_latency(struct translation *translation, const char *alias)
{
    g_autofree char *word = g_regex_escape_string(alias, -1);
    g_autofree char *use = g_strdup_printf("\\b%s\\b", word);
    g_autofree char *test = g_strdup_printf("\\( *%s *> *= *0 *\\)", word);
    g_auto(GStrv) between_uses = g_regex_split_simple(use, translation->formula, 0, 0);
    g_auto(GStrv) between_tests = g_regex_split_simple(test, translation->formula, 0, 0);
    if (!between_uses || !between_tests || g_strv_length(between_tests) < 2 ||
        g_strv_length(between_uses) - 1 != 2 * (g_strv_length(between_tests) - 1)) {
        return false;
    }
    g_free(translation->formula);
    translation->formula = g_strjoinv("0", between_tests);
    translation->estimates_latency = true;
    return true;
}

/* What an operand stands for, or else NULL with the reason in the translation. */
static char *translate_operand(struct translation *translation, const char *name, const char *alias,
                               bool is_event)
{
    if (g_str_has_suffix(name, ":retire_latency")) {
        if (choose_fixed_latency(translation, alias)) {
            return g_strdup("0");
        }
        translation->unavailable = g_strdup_printf(
            "it needs %.200s, which comes from timed samples and not from a counter", name);
        return NULL;
    }
    char *meaning = is_event ? event_formula(name) : g_strdup(constant_formula(name));
    if (!meaning) {
        translation->unavailable = g_strdup_printf("perf_event has nothing for %.200s", name);
    }
    return meaning;
}

static void read_operands(struct translation *translation, const json_t *item, const char *key)
{
    const json_t *list = json_object_get(item, key);
    for (size_t i = 0; !translation->unavailable && i < json_array_size(list); i++) {
        const char *name = json_text(json_array_get(list, i), "Name");
        const char *alias = json_text(json_array_get(list, i), "Alias");
        if (!name || !alias || i == MAX_OPERANDS) {
            translation->unavailable = g_strdup_printf(
                "each of its operands needs a Name and an Alias, and it may have %d", MAX_OPERANDS);
            return;
        }
        g_hash_table_insert(
            translation->meanings, (char *)alias,
            translate_operand(translation, name, alias, g_str_equal(key, "Events")));
    }
}

/* A formula may use a constant by its name, and "a[0]" for the count of an event's first unit. */
static void append_replaced(GString *out, const char *formula, GHashTable *meanings)
{
    while (*formula && out->len < IMPORT_MAX_FILE_SIZE) {
        const size_t length = strspn(formula, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.");
        g_autofree char *word = g_strndup(formula, MAX(length, 1));
        const char *meaning = g_hash_table_lookup(meanings, word);
        formula += strlen(word);
        if (meaning && g_str_has_prefix(formula, FIRST_UNIT)) {
            g_autofree char *one_unit = one_unit_formula(meaning);
            g_string_append(out, one_unit);
            formula += strlen(FIRST_UNIT);
        } else {
            meaning = meaning || length == 0 ? meaning : constant_formula(word);
            g_string_append(out, meaning ? meaning : word);
        }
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
    struct translation translation = {.formula = g_strdup(formula), .meanings = meanings};
    read_operands(&translation, item, "Events");
    read_operands(&translation, item, "Constants");
    const char *unit = json_text(item, "UnitOfMeasure");
    const bool is_node = g_strcmp0(json_text(item, "Category"), "TMA") == 0;
    /* Linux's formulas take a node of the same name as a fraction. */
    const bool is_share = is_node && g_strcmp0(unit, "percent") == 0;
    g_autoptr(GString) text = g_string_new(is_share ? "(" : "");
    append_replaced(text, translation.formula, meanings);
    g_string_append(text, is_share ? ") / 100" : "");

    const char *above = json_text(item, "ParentCategory");
    const bool is_top =
        text_list_has("Frontend_Bound Bad_Speculation Backend_Bound Retiring", name);
    const char *groups = json_text(item, "MetricGroup");
    g_autofree char *own_name = is_node ? node_name(name) : g_strdup(name);
    g_autofree char *parent = above ? node_name(above) : is_top ? g_strdup("topdown") : NULL;
    g_autofree char *tags = g_strdelimit(g_strdup(groups ? groups : ""), ";", ' ');
    const char *brief = json_text(item, "BriefDescription");
    g_autofree char *description = g_strconcat(
        brief ? brief : "",
        translation.estimates_latency
            ? " (Computed with Intel's fixed costs in place of measured retire latencies.)"
            : "",
        NULL);
    draft_add_metric(import, draft,
                     &(struct draft_metric){.name = own_name,
                                            .aliases = is_node ? name : NULL,
                                            .description = description,
                                            .tags = tags,
                                            .formula = text->str,
                                            .unit = unit,
                                            .scale = is_share ? 100 : 1,
                                            .parent = parent,
                                            .unavailable = translation.unavailable});
    g_free(translation.formula);
    g_free(translation.unavailable);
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
        if (is_row_of(row, file) && text_equal_caseless(row[MAPFILE_ROLE], "LowPower_Atom")) {
            return "cpu_lowpower";
        }
    }
    return strstr(file, "cove_core.")                                              ? "cpu_core"
           : strstr(file, "mont_core.") && strchr(file, '_') != strrchr(file, '_') ? "cpu_atom"
           : strstr(file, "wolf_core.")                                            ? "cpu_atom"
                                                                                   : NULL;
}

/* Whether the mapfile or this import has another file of the processor. */
static bool knows_processor(const struct import *import, const struct mapfile *map,
                            const char *processor)
{
    for (guint i = 0; i < import->drafts->len; i++) {
        const char *folders = ((const struct draft *)import->drafts->pdata[i])->header->folders;
        if (folders && text_equal_caseless(folders, processor)) {
            return true;
        }
    }
    for (guint i = 0; i < map->rows->len; i++) {
        char **row = map->rows->pdata[i];
        g_autofree char *name = g_path_get_basename(row[MAPFILE_PATH]);
        name[strcspn(name, "_.")] = '\0';
        if (text_equal_caseless(name, processor)) {
            return true;
        }
    }
    return false;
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
    const size_t stem = strcspn(file, "_.");
    g_autofree char *folder = g_strndup(file, stem);
    /* Such are the metrics of Xeon Max, whose id is that of any other Sapphire Rapids. */
    if (!events && map->is_perfmon && !knows_processor(import, map, folder)) {
        import_skip(import, NULL, MAPFILE " gives its metrics neither a processor nor events");
        return;
    }
    /* Each file is a source of its own, so that they can be imported one by one. */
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
