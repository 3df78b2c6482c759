#include "eventdb/encoding/event_syntax.h"

#include "base/number.h"
#include "base/text.h"
#include "eventdb/core_edit.h"
#include "eventdb/encoding/raw_code.h"
#include "eventdb/encoding/spelling.h"
#include "eventdb/host/pmu.h"
#include "eventdb/task_event.h"

#include <inttypes.h>
#include <string.h>

#define BREAKPOINT_PREFIX "mem:"

bool spelling_read_raw(const char *text, uint64_t *code)
{
    if (g_ascii_tolower(text[0]) != 'r') {
        return false;
    }
    const char *digits = text + (g_ascii_strncasecmp(text, "r0x", 3) == 0 ? 3 : 1);
    guint64 number = 0;
    const bool is_raw = g_ascii_string_to_unsigned(digits, 16, 0, UINT64_MAX, &number, NULL);
    *code = number;
    return is_raw;
}

const struct event *spelling_raw(const struct spelling *spelling, struct config config,
                                 const struct event *like)
{
    const struct core *core = spelling_core(spelling);
    const struct event *named = raw_code_find(core, config);
    if (named) {
        return named;
    }
    g_autoptr(GString) terms = g_string_new(NULL);
    struct event model = EVENT_BLANK;
    raw_code_split(core, config, &model, terms);
    /* A fixed counter takes no modifiers. */
    model.counters = like ? like->counters & core_general_counters(core) : 0;
    model.counters = model.counters ? model.counters : core_usual_counters(core, model.code);
    model.alone = like && like->alone;
    model.paired = like && like->paired;
    return core_add_spelled(core_edit(core), spelling->text, &model);
}

const struct event *spelling_keep(const struct spelling *spelling, const struct event *model)
{
    return core_add_spelled(core_edit(catalog_generic(spelling->machine->catalog)), spelling->text,
                            model);
}

static const struct event *parse_breakpoint(const struct spelling *spelling, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(spelling->text + strlen(BREAKPOINT_PREFIX), ":", 2);
    g_auto(GStrv) place = g_strsplit(parts[0] ? parts[0] : "", "/", 2);
    g_autofree char *access = g_ascii_strdown(parts[0] && parts[1] ? parts[1] : "rw", -1);
    struct event model = EVENT_BLANK;
    model.pmu = model.tags = "breakpoint";
    model.has_code = true;
    model.terms = access;
    const bool is_long = spelling_core(spelling)->traits->exec_breakpoint_is_long ||
                         machine_traits(spelling->machine, 0)->exec_breakpoint_is_long;
    model.umask = g_str_equal(access, "x") && is_long ? sizeof(long) : 4;
    if (!place[0] || !number_parse_count(place[0], &model.code)) {
        error_usage(error, "expected an address, as in mem:0x601040:w");
    } else if (place[1] && (!number_parse_count(place[1], &model.umask) || model.umask < 1 ||
                            model.umask > 8)) {
        error_usage(error, "the length of a breakpoint is 1 to 8 bytes, not '%s'", place[1]);
    } else if (!text_list_has("r w rw wr x", access)) {
        error_usage(error, "the access of a breakpoint is r, w, rw or x, not '%s'", access);
    } else {
        return spelling_keep(spelling, &model);
    }
    return NULL;
}

static const struct event *parse(const struct spelling *spelling, GError **error);

/* The event of EVENT/terms/; NULL where the word is no event, and so a PMU. */
static const struct event *find_before_terms(const struct spelling *spelling, const char *word)
{
    const struct event *event = core_find_event(spelling_core(spelling), word);
    event = event ? event : core_find_event(catalog_generic(spelling->machine->catalog), word);
    /* A PMU may share its name with one of its own events, which are known by that alone. */
    if (event) {
        return strchr(event->name, '/') ? NULL : event;
    }
    const struct spelling alone = {spelling->machine, spelling->type, word};
    return strchr(word, ':') || spelling_read_raw(word, &(uint64_t){0}) ? parse(&alone, NULL)
                                                                        : spelling_of_cache(&alone);
}

/* A name is for the row, and leaves the event as it is. */
static const struct event *add_terms(const struct spelling *spelling, const struct event *event,
                                     const char *terms, GError **error)
{
    const char *rest = terms;
    for (struct term term; term_next(&rest, &term);) {
        if (text_equal_caseless(term.name, "name")) {
            continue;
        }
        if (!event_uses_core_counter(event)) {
            error_usage(error, "%s takes no term '%s'", event->name, term.name);
            return NULL;
        }
        g_autofree char *all = g_strconcat(event->name, ",", terms, NULL);
        return spelling_with_terms(spelling, "cpu", all, error);
    }
    return event;
}

static const struct event *parse(const struct spelling *spelling, GError **error)
{
    const char *text = spelling->text;
    const char *slash = strchr(text, '/');
    const char *own_pmu = spelling->machine->types[spelling->type].pmu;
    struct config config = {0};
    struct pmu_event listed;
    if (g_ascii_strncasecmp(text, BREAKPOINT_PREFIX, strlen(BREAKPOINT_PREFIX)) == 0) {
        return parse_breakpoint(spelling, error);
    }
    if (slash && slash > text) {
        g_auto(GStrv) parts = g_strsplit(text, "/", -1);
        if (g_strv_length(parts) != 3) {
            error_usage(error, "expected pmu/terms/, with both slashes");
            return NULL;
        }
        if (*parts[2]) {
            error_usage(error, "hwtop has no modifier '%s'", parts[2]);
            return NULL;
        }
        const struct event *event = find_before_terms(spelling, parts[0]);
        return event ? add_terms(spelling, event, parts[1], error)
                     : spelling_with_terms(spelling, parts[0], parts[1], error);
    }
    /* Intel's formulas use it, wherever they are read. */
    if (text_equal_caseless(text, "TSC")) {
        return spelling_with_terms(spelling, "msr", "tsc", error);
    }
    if (strchr(text, ':')) {
        return spelling_with_colons(spelling, error);
    }
    if (spelling_read_raw(text, &config.words[0]) && !spelling_core(spelling)->simulated) {
        return spelling_raw(spelling, config, NULL);
    }
    return own_pmu && *text && pmu_find_event(own_pmu, text, &listed)
               ? spelling_with_terms(spelling, own_pmu, text, error)
               : spelling_of_cache(spelling);
}

const struct event *event_syntax_parse(const struct machine *machine, size_t type, const char *text,
                                       GError **error)
{
    const struct event *event = parse(&(struct spelling){machine, type, text}, error);
    g_prefix_error(error, "%s: ", text);
    return event;
}

char *event_syntax_for_perf(const struct core *core, const struct event *event)
{
    if (core->simulated || event->kind != EVENT_COUNTED) {
        return g_strdup("");
    }
    if (task_event_of(event)) {
        return g_strdup(text_list_has("user_time system_time", event->name) ? event->name : "");
    }
    if (event->pmu &&
        (strpbrk(event->name, "/:") || text_list_has("hardware hw_cache software", event->pmu))) {
        return g_strdup(event->name);
    }
    if (!event->pmu && !event->has_code) {
        return g_strndup(event->generic, strcspn(event->generic, " ,"));
    }
    struct config config;
    if (core->traits->code_layout == CODE_LAYOUT_WHOLE && raw_code_of(core, event, &config) &&
        !config.words[1] && !config.words[2]) {
        return g_strdup_printf("r%02" PRIx64, config.words[0]);
    }
    g_autofree char *terms = raw_code_terms(core, event);
    const char *own_pmu = *core->pmu ? core->pmu : "cpu";
    return g_strdup_printf("%s/%s/", event->pmu ? event->pmu : own_pmu, terms);
}

char *event_syntax_code(const struct core *core, const struct event *event)
{
    struct config config;
    if (raw_code_of(core, event, &config)) {
        return g_strdup_printf("0x%02" PRIx64, config.words[0]);
    }
    /* Only the kernel knows where an uncore PMU has a unit mask of more than 8 bits. */
    const bool is_plain = event->umask == 0 || (event->code <= 0xff && event->umask <= 0xff);
    if (!event->has_code || event->kind != EVENT_COUNTED) {
        return g_strdup("");
    }
    const bool has_mask = is_plain && g_strcmp0(event->pmu, "breakpoint") != 0;
    return g_strdup_printf("0x%02" PRIx64, event->code | (has_mask ? event->umask << 8 : 0));
}
