/* libpfm4's [pmu::]EVENT:MASK:c=1, and system:tracepoint, which looks the same. */
#include "eventdb/encoding/spelling.h"

#include "base/suggest.h"
#include "base/text.h"
#include "eventdb/core_edit.h"
#include "eventdb/encoding/raw_code.h"
#include "eventdb/host/tracefs.h"

#include <string.h>

/* The term for one of libpfm4's modifiers, such as "c=1" or "i"; NULL for a unit mask. */
static char *modifier_term(const char *part)
{
    static const char *const TERMS[][2] = {
        {"c", "cmask"},    {"i", "inv"},           {"e", "edge"},     {"t", "any"},
        {"intx", "in_tx"}, {"intxcp", "in_tx_cp"}, {"ldlat", "ldlat"}};
    const size_t length = strcspn(part, "=");
    for (size_t i = 0; i < G_N_ELEMENTS(TERMS); i++) {
        if (strlen(TERMS[i][0]) == length && g_ascii_strncasecmp(part, TERMS[i][0], length) == 0) {
            return g_strconcat(TERMS[i][1], part + length, ",", NULL);
        }
    }
    return NULL;
}

static const struct event *find_event(const struct spelling *spelling, const char *name)
{
    const struct core *core = spelling_core(spelling);
    const struct event *event = core_find_event(core, name);
    return event || !catalog_load_fully(spelling->machine->catalog, core)
               ? event
               : core_find_event(core, name);
}

static const struct event *refuse_name(const struct core *core, const char *name, GError **error)
{
    struct suggestions near = {.wrong = name};
    for (guint i = 0; i < core->events->len; i++) {
        suggest_consider(&near, ((const struct event *)core->events->pdata[i])->name);
    }
    g_autofree char *hint = suggest_phrase(&near);
    error_usage(error, "%s has no event %s%s", core->name, name, hint);
    return NULL;
}

/* Adds a further unit mask's bits. Values for an extra register cannot be combined that way. */
static bool add_mask(const struct core *core, const struct event *mask, struct config *config,
                     GError **error)
{
    struct config own;
    if (!raw_code_of(core, mask, &own) || own.words[1] || config->words[1] ||
        (config->words[0] & 0xff) != (own.words[0] & 0xff)) {
        return error_usage(error, "%s cannot be combined with other unit masks; give its terms",
                           mask->name);
    }
    config->words[0] |= own.words[0];
    return true;
}

/* `parts` is an event, then its unit masks and modifiers. */
static const struct event *combine(const struct spelling *spelling, char **parts, GError **error)
{
    const struct core *core = spelling_core(spelling);
    g_autoptr(GString) terms = g_string_new(NULL);
    g_autoptr(GPtrArray) masks = g_ptr_array_new();
    for (char **part = parts + 1; *part; part++) {
        g_autofree char *name = g_strconcat(parts[0], ".", *part, NULL);
        g_autofree char *term = core_find_event(core, name) ? NULL : modifier_term(*part);
        if (term) {
            g_string_append(terms, term);
        } else if (find_event(spelling, name)) {
            g_ptr_array_add(masks, (void *)find_event(spelling, name));
        } else {
            return refuse_name(core, name, error);
        }
    }
    const struct event *first = masks->len > 0 ? masks->pdata[0] : find_event(spelling, parts[0]);
    if (!first || (masks->len <= 1 && terms->len == 0)) {
        return first ? first : refuse_name(core, parts[0], error);
    }
    struct config config;
    if (!raw_code_of(core, first, &config)) {
        error_usage(error, "%s has no raw code here, so it takes no modifiers", first->name);
        return NULL;
    }
    for (guint i = 1; i < masks->len; i++) {
        if (!add_mask(core, masks->pdata[i], &config, error)) {
            return NULL;
        }
    }
    return terms_apply(terms->str, raw_code_layout(core), &config, error)
               ? spelling_raw(spelling, config, first)
               : NULL;
}

/* Checks an event of a core that this machine lacks, and gives it a PMU name that will not be
 * found, so that it is never counted here. */
static const struct event *on_absent_core(const struct spelling *spelling, const struct core *core,
                                          const char *prefix, char **parts, GError **error)
{
    const struct machine other = machine_of_core(spelling->machine->catalog, core);
    const struct event *event =
        combine(&(struct spelling){&other, 0, spelling->text}, parts, error);
    if (!event) {
        return NULL;
    }
    struct event model = *event;
    model.pmu = prefix;
    model.base = NULL;
    model.leader = model.generic = model.aliases = "";
    return spelling_keep(spelling, &model);
}

static const struct event *with_prefix(const struct spelling *spelling, const char *prefix,
                                       char **parts, GError **error)
{
    const struct machine *machine = spelling->machine;
    if (text_equal_caseless(prefix, "perf")) {
        const struct core *generic = catalog_generic(machine->catalog);
        const struct event *event = parts[1] ? NULL : core_find_event(generic, parts[0]);
        return event ? event : refuse_name(generic, parts[0], error);
    }
    const struct core *core = text_list_has(spelling_core(spelling)->libpfm, prefix)
                                  ? spelling_core(spelling)
                                  : catalog_core(machine->catalog, prefix, error);
    if (!core || core == spelling_core(spelling)) {
        return core ? combine(spelling, parts, error) : NULL;
    }
    return machine_find_type(machine, core->name) < machine->type_count
               ? NULL
               : on_absent_core(spelling, core, prefix, parts, error);
}

static const struct event *keep_tracepoint(const struct spelling *spelling)
{
    struct event model = EVENT_BLANK;
    model.pmu = model.tags = "tracepoint";
    model.origins = ORIGIN_KERNEL;
    return spelling_keep(spelling, &model);
}

static bool names_an_event(const struct core *core, const char *name)
{
    const size_t length = strlen(name);
    for (guint i = 0; i < core->events->len; i++) {
        const char *known = ((const struct event *)core->events->pdata[i])->name;
        if (g_ascii_strncasecmp(known, name, length) == 0 && strchr(".", known[length])) {
            return true;
        }
    }
    return core_find_event(core, name) != NULL;
}

static bool another_type_names(const struct machine *machine, const char *name)
{
    for (size_t i = 0; i < machine->type_count; i++) {
        catalog_load_fully(machine->catalog, machine->types[i].core);
        if (names_an_event(machine->types[i].core, name)) {
            return true;
        }
    }
    return false;
}

static const struct event *without_prefix(const struct spelling *spelling, char **parts,
                                          GError **error)
{
    const struct machine *machine = spelling->machine;
    const struct core *core = spelling_core(spelling);
    if (names_an_event(core, parts[0]) && !g_str_equal(core->name, "generic")) {
        return combine(spelling, parts, error);
    }
    const bool has_shape = !parts[2] && *parts[1] && !strpbrk(spelling->text, "./=* ");
    uint64_t id = 0;
    const enum tracefs_result result = !has_shape         ? TRACEFS_UNKNOWN
                                       : machine->is_host ? tracefs_id(spelling->text, &id, NULL)
                                                          : TRACEFS_NOT_MOUNTED;
    if (result == TRACEFS_FOUND) {
        return keep_tracepoint(spelling);
    }
    if (another_type_names(machine, parts[0])) {
        return names_an_event(core, parts[0]) ? combine(spelling, parts, error) : NULL;
    }
    if (core_find_event(catalog_generic(machine->catalog), parts[0]) ||
        core_find_metric(core, parts[0])) {
        error_usage(error, "'%s' is not a modifier of %s", parts[1], parts[0]);
        return NULL;
    }
    /* The kernel's tracepoint systems are in lower case, and vendors' events are not. */
    return result != TRACEFS_UNKNOWN && !g_ascii_isupper(*parts[0]) ? keep_tracepoint(spelling)
                                                                    : NULL;
}

const struct event *spelling_with_colons(const struct spelling *spelling, GError **error)
{
    const char *rest = strstr(spelling->text, "::");
    g_autofree char *prefix =
        rest ? g_strndup(spelling->text, (size_t)(rest - spelling->text)) : NULL;
    g_auto(GStrv) parts = g_strsplit(rest ? rest + 2 : spelling->text, ":", -1);
    if (!parts[0] || !*parts[0]) {
        return NULL;
    }
    return prefix ? with_prefix(spelling, prefix, parts, error)
                  : without_prefix(spelling, parts, error);
}
