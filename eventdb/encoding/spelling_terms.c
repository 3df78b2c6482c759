/* perf's pmu/terms/. */
#include "eventdb/encoding/spelling.h"

#include "base/suggest.h"
#include "base/text.h"
#include "eventdb/core_edit.h"
#include "eventdb/encoding/raw_code.h"
#include "eventdb/host/pmu.h"

/* The terms of one spelling, with each event's name replaced by its own terms. */
struct expanded_terms {
    const struct spelling *spelling;
    const char *pmu;       /* in sysfs; NULL where this machine lacks it */
    const char *asked_pmu; /* NULL for the core's */
    GString *terms;
    size_t term_count;
    const struct event *named; /* the last event that the catalog gave */
    struct pmu_event listed;   /* the last that sysfs gave */
    struct term unknown;       /* the last name that neither knows */
};

static void append_terms(struct expanded_terms *expansion, const char *terms, size_t length)
{
    g_string_append(expansion->terms, expansion->terms->len > 0 && length > 0 ? "," : "");
    g_string_append_len(expansion->terms, terms, (gssize)length);
}

static const struct event *find_named(const struct expanded_terms *expansion, const char *name)
{
    const struct event *event = core_find_event(spelling_core(expansion->spelling), name);
    if (!event && !expansion->asked_pmu) {
        event = core_find_event(catalog_generic(expansion->spelling->machine->catalog), name);
    }
    return event && event_uses_core_counter(event) == !expansion->asked_pmu ? event : NULL;
}

/* The kernel's layout where this machine has the PMU, and else the core's. */
static struct term_layout layout_of(const struct expanded_terms *expansion)
{
    return expansion->pmu ? (struct term_layout){.pmu = expansion->pmu}
                          : raw_code_layout(spelling_core(expansion->spelling));
}

static bool expand_name(struct expanded_terms *expansion, const char *name)
{
    const struct core *core = spelling_core(expansion->spelling);
    uint64_t raw = 0;
    if (spelling_read_raw(name, &raw)) {
        g_autofree char *term = g_strdup_printf("config=%" G_GUINT64_FORMAT, raw);
        append_terms(expansion, term, strlen(term));
        return true;
    }
    const struct event *named = find_named(expansion, name);
    if ((!named || named->pmu) && expansion->pmu &&
        pmu_find_event(expansion->pmu, name, &expansion->listed)) {
        append_terms(expansion, expansion->listed.terms, strlen(expansion->listed.terms));
        return true;
    }
    if (!named && catalog_load_fully(expansion->spelling->machine->catalog, core)) {
        named = find_named(expansion, name);
    }
    if (named) {
        g_autofree char *terms = raw_code_terms(core, named);
        append_terms(expansion, terms, strlen(terms));
        expansion->named = named;
    }
    return named != NULL;
}

static void expand(struct expanded_terms *expansion, const char *terms)
{
    struct term term;
    for (const char *start = terms; term_next(&terms, &term); start = terms) {
        /* These only label perf's output, or tell it how to sample. */
        if (term.text && text_list_has("name metric-id period freq", term.name)) {
            continue;
        }
        expansion->term_count++;
        char place[64];
        const bool is_name =
            !term.text && !terms_locate(layout_of(expansion), term.name, place, sizeof place);
        if (!is_name || !expand_name(expansion, term.name)) {
            expansion->unknown = is_name ? term : expansion->unknown;
            start += strspn(start, ", \t");
            append_terms(expansion, start, (size_t)(terms - start));
        }
    }
}

/* Replaces the error with one that suggests names, where a name was misspelt. */
static void suggest(const struct expanded_terms *expansion, GError **error)
{
    if (!*expansion->unknown.name) {
        return;
    }
    struct suggestions near = {.wrong = expansion->unknown.name};
    g_auto(GStrv) listed = expansion->pmu ? pmu_event_names(expansion->pmu) : NULL;
    suggest_consider_all(&near, (const char *const *)listed);
    const GPtrArray *events = spelling_core(expansion->spelling)->events;
    for (guint i = 0; !expansion->asked_pmu && i < events->len; i++) {
        suggest_consider(&near, ((const struct event *)events->pdata[i])->name);
    }
    if (near.count > 0) {
        g_clear_error(error);
        suggest_refuse(&near, "event", "", error);
    }
}

static const struct event *on_core(const struct expanded_terms *expansion, GError **error)
{
    const struct spelling *spelling = expansion->spelling;
    const struct core *core = spelling_core(spelling);
    const struct event *named = expansion->named;
    if (named && (named->pmu || !named->has_code)) {
        error_usage(error, "%s has no raw code here, so it takes no terms", named->name);
        return NULL;
    }
    /* With neither a PMU nor a known core, the terms cannot be checked, and will not be counted. */
    if (!expansion->pmu && core->traits->layout_is_unknown) {
        struct event model = EVENT_BLANK;
        model.terms = expansion->terms->str;
        model.counters = core_general_counters(core);
        return core_add_spelled(core_edit(core), spelling->text, &model);
    }
    struct config config = {0};
    if (!terms_apply(expansion->terms->str, layout_of(expansion), &config, error)) {
        suggest(expansion, error);
        return NULL;
    }
    return spelling_raw(spelling, config, named);
}

static const struct event *on_other(const struct expanded_terms *expansion, GError **error)
{
    struct config config = {0};
    const bool has_fixed_type = text_list_has("software tracepoint", expansion->asked_pmu);
    const char *checker = has_fixed_type ? expansion->asked_pmu : expansion->pmu;
    if (checker &&
        !terms_apply(expansion->terms->str, (struct term_layout){.pmu = checker}, &config, error)) {
        suggest(expansion, error);
        return NULL;
    }
    struct event model = EVENT_BLANK;
    g_autofree char *pmu = g_ascii_strdown(expansion->asked_pmu, -1);
    model.pmu = pmu;
    model.unit = expansion->named ? expansion->named->unit : expansion->listed.unit;
    model.scale = expansion->named ? expansion->named->scale : expansion->listed.scale;
    if (has_fixed_type) {
        model.has_code = true;
        model.code = config.words[0];
    } else if (g_str_equal(pmu, "breakpoint")) {
        error_usage(error, "write a breakpoint as mem:ADDRESS[/LENGTH][:rwx]");
        return NULL;
    } else {
        model.terms = expansion->terms->str;
    }
    return spelling_keep(expansion->spelling, &model);
}

static bool is_pmu_of(const struct core_type *type, const char *pmu)
{
    return text_equal_caseless(type->pmu ? type->pmu : type->core->pmu, pmu);
}

const struct event *spelling_with_terms(const struct spelling *spelling, const char *pmu,
                                        const char *terms, GError **error)
{
    const struct machine *machine = spelling->machine;
    const struct core_type *type = &machine->types[spelling->type];
    const bool is_core = is_pmu_of(type, pmu) || text_equal_caseless(pmu, "cpu");
    for (size_t i = 0; !is_core && i < machine->type_count; i++) {
        if (is_pmu_of(&machine->types[i], pmu)) {
            return NULL;
        }
    }
    g_auto(GStrv) instances = !is_core && machine->is_host ? pmu_instances(pmu) : g_new0(char *, 1);
    g_autoptr(GString) expanded = g_string_new(NULL);
    struct expanded_terms expansion = {.spelling = spelling,
                                       .pmu = is_core ? type->pmu : instances[0],
                                       .asked_pmu = is_core ? NULL : pmu,
                                       .terms = expanded,
                                       .listed = {.scale = 1}};
    expand(&expansion, terms);
    if (expansion.term_count == 0) {
        error_usage(error, "no event between the slashes");
        return NULL;
    }
    if (is_core && expansion.named && expansion.term_count == 1) {
        return expansion.named;
    }
    return is_core ? on_core(&expansion, error) : on_other(&expansion, error);
}
