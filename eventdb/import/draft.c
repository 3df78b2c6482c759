#include "eventdb/import/draft.h"

#include "base/ini.h"
#include "base/number.h"
#include "base/text.h"
#include "eventdb/formula/formula.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_NAME_LENGTH = 200,
    MAX_TEXT_LENGTH = 8000, /* four times as much, after escaping, still fits a line */
    LINE_WIDTH = 1000,
};

const char *json_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

bool json_count(const json_t *object, const char *key, uint64_t *count)
{
    const json_t *member = json_object_get(object, key);
    *count = (uint64_t)json_integer_value(member);
    if (!json_is_string(member)) {
        return !member || json_is_null(member) ||
               (json_is_integer(member) && json_integer_value(member) >= 0);
    }
    const char *text = json_string_value(member);
    g_autofree char *first = g_strstrip(g_strndup(text, strcspn(text, ",")));
    return !*first || number_parse_count(first, count);
}

/* Jansson keeps no positions, so this is where the name first stands. 0 if it does not. */
static size_t find_line(const struct import *import, const char *name)
{
    g_autofree char *quoted = g_strconcat("\"", name, "\"", NULL);
    const char *found = import->text ? strstr(import->text, quoted) : NULL;
    size_t line = found ? 1 : 0;
    for (const char *at = import->text; found && at < found; at++) {
        line += *at == '\n';
    }
    return line;
}

bool import_skip(struct import *import, const char *name, const char *format, ...)
{
    import->totals.skipped++;
    for (guint i = 0; i < import->skips->len; i++) {
        struct skip_kind *kind = &g_array_index(import->skips, struct skip_kind, i);
        if (g_str_equal(kind->format, format)) {
            kind->count++;
            return false;
        }
    }
    GString *message = g_string_new(import->path);
    const size_t line = name ? find_line(import, name) : 0;
    if (line > 0) {
        g_string_append_printf(message, ":%zu", line);
    }
    g_string_append_printf(message, ": skipped%s%.200s: ", name ? " " : "", name ? name : "");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(message, format, arguments);
    va_end(arguments);
    const struct skip_kind kind = {format, g_string_free(message, false), 1};
    g_array_append_val(import->skips, kind);
    return false;
}

void import_report_skips(struct import *import)
{
    for (guint i = 0; i < import->skips->len; i++) {
        const struct skip_kind *kind = &g_array_index(import->skips, struct skip_kind, i);
        g_autofree char *message = kind->count == 1 ? g_strdup(kind->first)
                                                    : g_strdup_printf("%s (and %zu more like it)",
                                                                      kind->first, kind->count - 1);
        import->listener->skipped(message);
        g_free(kind->first);
    }
    g_array_set_size(import->skips, 0);
}

static char *file_word(const char *text)
{
    char *word = g_ascii_strdown(text, (gssize)MIN(strlen(text), 80));
    return g_strcanon(word, G_CSET_a_2_z G_CSET_DIGITS "_", '-');
}

struct draft *draft_take(struct import *import, const char *name, const char *source,
                         const char *vendor, const char *arch)
{
    g_autofree char *core = file_word(*name ? name : "unnamed");
    g_autofree char *origin = file_word(source);
    for (guint i = import->drafts->len; i-- > 0;) {
        struct draft *draft = import->drafts->pdata[i];
        if (g_str_equal(draft->header->name, core) && g_str_equal(draft->source, origin)) {
            return draft;
        }
    }
    struct draft *draft = g_new(struct draft, 1);
    *draft = (struct draft){.header = header_new(core),
                            .source = g_steal_pointer(&origin),
                            .text = g_string_new(NULL),
                            .events = text_table_new(g_free, NULL),
                            .metrics = text_table_new(g_free, NULL),
                            .patterns = text_table_new(g_free, NULL)};
    draft->header->vendor = g_strdup(vendor);
    draft->header->arch = g_strdup(arch);
    g_ptr_array_add(import->drafts, draft);
    return draft;
}

struct draft *draft_take_type(struct import *import, const char *folder, const char *pmu,
                              const char *source, const char *vendor, const char *arch)
{
    static const char *const SUFFIXES[] = {[HYBRID_EFFICIENCY] = "-e", [HYBRID_LOW_POWER] = "-lp"};
    g_autofree char *name = g_strconcat(folder, SUFFIXES[arch_hybrid_type(pmu)], NULL);
    struct draft *draft = draft_take(import, name, source, vendor, arch);
    struct header *header = draft->header;
    header->folders = header->folders ? header->folders : file_word(folder);
    header->pmu = header->pmu ? header->pmu : g_strdup(pmu);
    return draft;
}

void draft_free(struct draft *draft)
{
    header_free(draft->header);
    g_free(draft->source);
    g_string_free(draft->text, true);
    g_hash_table_unref(draft->events);
    g_hash_table_unref(draft->metrics);
    g_hash_table_unref(draft->patterns);
    g_free(draft);
}

void draft_add_match(struct draft *draft, const char *pattern)
{
    const char *old = draft->header->match;
    g_autofree char *match = old ? g_strconcat(old, "|", pattern, NULL) : g_strdup(pattern);
    if (g_hash_table_add(draft->patterns, g_strdup(pattern)) && header_check_match(match, NULL)) {
        g_free(draft->header->match);
        draft->header->match = g_steal_pointer(&match);
    }
}

/* Appends a key with runs of spaces made single, in lines short enough for the INI reader. */
static void append_value(GString *out, const char *key, const char *text, size_t limit)
{
    if (!text || !*text) {
        return;
    }
    g_autoptr(GString) value = g_string_sized_new(256);
    size_t line_start = 0;
    for (; *text && (value->len < limit || (*text & 0xc0) == 0x80); text++) {
        if (!g_ascii_isspace(*text)) {
            g_string_append_c(value, *text);
        } else if (!g_ascii_isspace(text[1])) {
            const bool breaks = value->len - line_start > LINE_WIDTH;
            line_start = breaks ? value->len : line_start;
            g_string_append_c(value, breaks ? '\n' : ' ');
        }
    }
    ini_append_value(out, key, value->str);
}

static void append_text(GString *out, const char *key, const char *text)
{
    append_value(out, key, text, MAX_TEXT_LENGTH);
}

static void append_unit(GString *out, const char *unit, double scale)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    append_text(out, "unit", unit);
    append_text(out, "scale",
                scale == 0 || scale == 1 ? NULL : g_ascii_dtostr(number, sizeof number, scale));
}

static bool start_section(struct import *import, struct draft *draft, GHashTable *names,
                          const char *name)
{
    g_auto(GStrv) words = g_strsplit(name, " ", -1);
    g_autofree char *tight = g_strjoinv("", words);
    g_autofree char *safe = text_escape(tight);
    if (!*tight || strlen(tight) > MAX_NAME_LENGTH || strpbrk(safe, ",[]\\")) {
        return import_skip(import, name, "this cannot be a name");
    }
    if (g_hash_table_size(names) >= IMPORT_MAX_ITEMS) {
        return import_skip(import, name, "a core may have %d of them", IMPORT_MAX_ITEMS);
    }
    if (!g_hash_table_add(names, g_steal_pointer(&tight))) {
        return import_skip(import, name, "%s has that name twice; the first is kept",
                           draft->header->name);
    }
    g_string_append_printf(draft->text, "\n[%s %s]\n", names == draft->events ? "event" : "metric",
                           safe);
    return true;
}

bool draft_add_event(struct import *import, struct draft *draft, const struct draft_event *event)
{
    if (!start_section(import, draft, draft->events, event->name)) {
        return false;
    }
    GString *out = draft->text;
    if (event->has_code) {
        g_string_append_printf(out, "code = 0x%" PRIx64 "\n", event->code);
    }
    if (event->umask) {
        g_string_append_printf(out, "umask = 0x%" PRIx64 "\n", event->umask);
    }
    append_text(out, "terms", event->terms);
    append_text(out, "pmu", event->pmu);
    append_text(out, "counters", event->counters);
    append_text(out, "leader", event->leader);
    append_text(out, "alone", event->alone ? "yes" : NULL);
    append_unit(out, event->unit, event->scale);
    append_text(out, "aliases", event->aliases);
    append_text(out, "tags", event->tags);
    append_text(out, "description", event->description);
    return true;
}

static void note_perf_metrics(struct draft *draft, const char *name)
{
    for (unsigned i = 0; name && i < PERF_METRICS_FIELDS; i++) {
        const bool by_register = strstr(name, PERF_METRICS_NAMES[i].intel);
        draft->uses_perf_metrics |= by_register;
        draft->uses_topdown_level2 |= i >= PERF_METRICS_FIELDS_IN_LEVEL &&
                                      (by_register || strstr(name, PERF_METRICS_NAMES[i].kernel));
    }
}

static bool append_formula(struct import *import, struct draft *draft,
                           const struct draft_metric *metric, GString *lines)
{
    g_autoptr(GError) error = NULL;
    struct formula *formula = formula_parse(metric->formula, NULL, NULL, &error);
    if (!formula) {
        return import_skip(import, metric->name, "its formula, %s", error->message);
    }
    for (size_t i = 0; i < formula->count; i++) {
        note_perf_metrics(draft, formula->nodes[i].name);
    }
    formula_free(formula);
    append_value(lines, "formula", metric->formula, SIZE_MAX);
    for (const char *line = lines->str; *line; line = strchr(line, '\n') + 1) {
        if (strcspn(line, "\n") + 2 >= INI_MAX_LINE_SIZE) {
            return import_skip(import, metric->name, "its formula has 64 KiB without a space");
        }
    }
    return true;
}

bool draft_add_metric(struct import *import, struct draft *draft, const struct draft_metric *metric)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    append_text(lines, "unavailable", metric->unavailable);
    if (!metric->unavailable && !append_formula(import, draft, metric, lines)) {
        return false;
    }
    if (!start_section(import, draft, draft->metrics, metric->name)) {
        return false;
    }
    GString *out = g_string_append(draft->text, lines->str);
    const bool is_share =
        metric->unit && (metric->unit[0] == '%' || g_str_has_prefix(metric->unit, "percent"));
    append_unit(out, is_share ? "%" : metric->unit, metric->scale);
    append_text(out, "parent", is_share ? metric->parent : NULL);
    append_text(out, "max", is_share && metric->parent ? "100" : NULL);
    append_text(out, "title", metric->title);
    append_text(out, "aliases", metric->aliases);
    append_text(out, "tags", metric->tags);
    append_text(out, "description", metric->description);
    import->totals.metrics++;
    return true;
}
