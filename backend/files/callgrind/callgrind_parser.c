#include "backend/files/callgrind/callgrind_parser.h"

#include "backend/files/callgrind/callgrind_profile.h"
#include "backend/files/scan.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct callgrind_parser {
    struct input *input;
    struct callgrind_costs *costs;
    struct callgrind_profile *profile; /* or NULL */
    enum callgrind_writer writer;
    bool has_creator;
    bool is_xdebugs; /* its summary has the elapsed time and the peak of memory, not sums */
    GStringChunk *names;
    bool is_valgrinds; /* Valgrind wrote the file, so a part without totals is cut short */

    size_t position_count, column_count, event_count;
    size_t columns[CALLGRIND_MAX_EVENTS]; /* for each event that is kept, its column in a line */

    struct callgrind_part part;
    bool is_open, has_costs, has_summary, is_closed;
    uint64_t sums[CALLGRIND_MAX_EVENTS], summary[CALLGRIND_MAX_EVENTS]; /* by column */
    char *held_line; /* read already, and the first of the next part; or NULL */

    bool is_call; /* the next costs are those of a callee */
};

uint64_t callgrind_part_length(const struct callgrind_part *part, uint64_t *last_block)
{
    const bool is_repeat = part->last_block == *last_block;
    *last_block = part->last_block;
    return !part->has_blocks ? 1 : is_repeat ? 0 : part->last_block - part->first_block;
}

bool callgrind_event_depends_on_caches(const struct event *event)
{
    return text_list_has(event->tags, "cache") &&
           (text_list_has(event->tags, "miss") || text_list_has(event->tags, "locality"));
}

struct callgrind_parser *callgrind_parser_new(struct input *input, struct callgrind_costs *costs)
{
    struct callgrind_parser *parser = g_new(struct callgrind_parser, 1);
    *parser = (struct callgrind_parser){.input = input,
                                        .costs = costs,
                                        .names = g_string_chunk_new(4096),
                                        .position_count = 1,
                                        .part.command = ""};
    if (costs->with_profile) {
        parser->profile = callgrind_profile_new(input, costs->only_functions);
    }
    return parser;
}

void callgrind_parser_free(struct callgrind_parser *parser)
{
    g_clear_pointer(&parser->profile, callgrind_profile_free);
    g_string_chunk_free(parser->names);
    g_free(parser);
}

/* Counts that are left off at the end are 0. */
static bool scan_costs(const struct callgrind_parser *parser, char *at, uint64_t *costs,
                       size_t *count, GError **error)
{
    if (parser->column_count == 0) {
        return input_fail(parser->input, error, "costs come before the events: line");
    }
    const bool is_signed = parser->costs->is_signed;
    memset(costs, 0, is_signed ? 2 * parser->column_count * sizeof *costs : 0);
    for (*count = 0; *at; ++*count) {
        if (*count == parser->column_count) {
            return input_fail(parser->input, error, "more counts than the %zu events", *count);
        }
        const bool is_negative = is_signed && *at == '-';
        at += is_negative;
        if (!scan_count(&at, &costs[*count + (is_negative ? parser->column_count : 0)])) {
            const char *word = scan_word(&at);
            costs[*count] = 0;
            if (!g_str_equal(word, ".")) {
                return input_fail(parser->input, error, "'%.40s' is no count below 2^64", word);
            }
        }
    }
    *count = is_signed ? 2 * parser->column_count : *count;
    return true;
}

static void add_to_profile(const struct callgrind_parser *parser, const char *line,
                           const uint64_t *costs, size_t count)
{
    uint64_t by_event[CALLGRIND_MAX_EVENTS];
    for (size_t event = 0; event < parser->event_count; event++) {
        by_event[event] = parser->columns[event] < count ? costs[parser->columns[event]] : 0;
    }
    callgrind_profile_take_costs(parser->profile, line, by_event, parser->event_count,
                                 parser->is_call);
}

static bool take_costs(struct callgrind_parser *parser, char *line, GError **error)
{
    char *at = line;
    for (size_t i = 0; i < parser->position_count; i++) {
        at = scan_blanks(scan_word_end(at));
    }
    uint64_t costs[CALLGRIND_MAX_EVENTS];
    size_t count = 0;
    if (!scan_costs(parser, at, costs, &count, error)) {
        return false;
    }
    parser->is_open = parser->has_costs = true;
    if (parser->profile) {
        add_to_profile(parser, line, costs, count);
    }
    if (parser->is_call) {
        parser->is_call = false;
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        if (__builtin_add_overflow(parser->sums[i], costs[i], &parser->sums[i])) {
            return input_fail(parser->input, error, "the costs add up to more than 64 bits");
        }
    }
    return true;
}

static bool take_context(struct callgrind_parser *parser, const char *key, char *value,
                         GError **error)
{
    parser->is_open = true;
    parser->is_call |= g_str_equal(key, "calls");
    return !parser->profile ||
           callgrind_profile_take_name(parser->profile, key, value, parser->writer, error);
}

static bool take_events(struct callgrind_parser *parser, const char *value, GError **error)
{
    struct callgrind_costs *costs = parser->costs;
    g_auto(GStrv) names = text_split_list(value);
    parser->column_count = g_strv_length(names);
    if (parser->column_count == 0 || parser->column_count > CALLGRIND_MAX_EVENTS) {
        return input_fail(parser->input, error, "events: takes 1 to %d names",
                          CALLGRIND_MAX_EVENTS);
    }
    if (!costs->events) {
        costs->events = g_strdupv(names);
        costs->is_signed = parser->has_creator && parser->writer == WRITER_OTHER &&
                           2 * parser->column_count <= CALLGRIND_MAX_EVENTS;
    }
    if (costs->is_signed && 2 * parser->column_count > CALLGRIND_MAX_EVENTS) {
        return input_fail(parser->input, error, "events: takes 1 to %d names here",
                          CALLGRIND_MAX_EVENTS / 2);
    }
    parser->event_count = g_strv_length(costs->events);
    for (size_t event = 0; event < parser->event_count; event++) {
        size_t column = 0;
        while (names[column] && !g_str_equal(names[column], costs->events[event])) {
            column++;
        }
        if (!names[column]) {
            return input_fail(parser->input, error, "this part lacks the event %s",
                              costs->events[event]);
        }
        parser->columns[event] = column;
        if (costs->is_signed) {
            parser->columns[parser->event_count + event] = parser->column_count + column;
        }
    }
    parser->event_count *= costs->is_signed ? 2 : 1;
    if (costs->with_profile && !costs->profile) {
        costs->profile = profile_new(parser->event_count);
    }
    if (parser->profile) {
        callgrind_profile_start(parser->profile, costs->profile);
    }
    return true;
}

/* Callgrind's own `summary:` comes first, and includes a few instructions that ran after the dump
 * began; what it prints at exit is the sum of its `totals:`. Cachegrind's `summary:` comes last. */
static bool take_totals(struct callgrind_parser *parser, bool is_last, char *value, GError **error)
{
    size_t count = 0;
    memset(parser->summary, 0, sizeof parser->summary);
    if (!scan_costs(parser, value, parser->summary, &count, error)) {
        return false;
    }
    parser->has_summary = true;
    parser->is_closed = is_last && !parser->costs->is_signed;
    for (size_t i = 0; is_last && !parser->costs->is_signed && i < parser->column_count; i++) {
        if (parser->summary[i] != parser->sums[i]) {
            return input_fail(parser->input, error,
                              "total %zu is %" PRIu64 ", but the costs above add up to %" PRIu64,
                              i + 1, parser->summary[i], parser->sums[i]);
        }
    }
    return true;
}

/* "D1 cache: 32768 B, 64 B, 8-way associative", where the end may also be "direct-mapped". */
static void take_cache(struct callgrind_parser *parser, const char *value)
{
    char name[3], size[21], line[21], ways[21] = "1";
    const char *before = parser->part.caches;
    if (sscanf(value, "%2[IDL12] cache: %20[0-9] B, %20[0-9] B, %20[0-9]", name, size, line,
               ways) >= 3 &&
        !(before && strstr(before, name))) {
        g_autofree char *all = g_strdup_printf("%s%s%s=%s,%s,%s", before ? before : "",
                                               before ? " " : "", name, size, ways, line);
        parser->part.caches = g_string_chunk_insert_const(parser->names, all);
    }
}

static enum callgrind_trigger trigger_named(const char *name)
{
    if (g_str_has_prefix(name, "--dump-before=")) {
        return strstr(name, "exec") ? CALLGRIND_BEFORE_EXEC : CALLGRIND_BEFORE_FORK;
    }
    return g_str_equal(name, "Program termination") ? CALLGRIND_AT_EXIT : CALLGRIND_OTHER_TRIGGER;
}

static void take_description(struct callgrind_parser *parser, const char *value)
{
    static const char range[] = "Timerange: Basic block ",
                      trigger[] = "Trigger: ", request[] = "Trigger: Client Request: ";
    struct callgrind_part *part = &parser->part;
    if (g_str_has_prefix(value, "I1 cache:")) {
        parser->is_valgrinds = true;
        parser->writer = parser->has_creator ? parser->writer : WRITER_CACHEGRIND;
    }
    take_cache(parser, value);
    if (g_str_has_prefix(value, trigger)) {
        part->trigger = trigger_named(value + strlen(trigger));
    }
    if (g_str_has_prefix(value, request)) {
        part->request = g_string_chunk_insert_const(parser->names, value + strlen(request));
    }
    if (g_str_has_prefix(value, range)) {
        const char *at = scan_decimal(value + strlen(range), &part->first_block);
        part->has_blocks = at && g_str_has_prefix(at, " - ") &&
                           scan_decimal(at + 3, &part->last_block) &&
                           part->last_block >= part->first_block;
    }
}

static bool take_header(struct callgrind_parser *parser, const char *key, char *value,
                        GError **error)
{
    parser->is_open = true;
    if (g_str_equal(key, "events")) {
        return take_events(parser, value, error);
    }
    if (g_str_equal(key, "totals") || g_str_equal(key, "summary")) {
        return parser->is_xdebugs ||
               take_totals(parser, *key == 't' || parser->has_costs, value, error);
    }
    if (g_str_equal(key, "positions")) {
        g_auto(GStrv) names = text_split_list(value);
        parser->position_count = g_strv_length(names);
        if (parser->profile) {
            callgrind_profile_set_positions(parser->profile, names);
        }
    } else if (g_str_equal(key, "desc")) {
        take_description(parser, value);
    } else if (g_str_equal(key, "creator")) {
        parser->has_creator = true;
        parser->is_xdebugs = g_str_has_prefix(value, "xdebug");
        parser->writer = g_str_has_prefix(value, "callgrind") ? WRITER_CALLGRIND : WRITER_OTHER;
        parser->is_valgrinds |= parser->writer == WRITER_CALLGRIND;
    } else if (g_str_equal(key, "cmd")) {
        parser->part.command = g_string_chunk_insert_const(parser->names, value);
    } else if (g_str_equal(key, "pid") || g_str_equal(key, "thread")) {
        scan_decimal(value, *key == 'p' ? &parser->part.pid : &parser->part.thread);
    } else if (g_str_equal(key, "version") && *value != '0' && !g_str_equal(value, "1")) {
        return input_fail(parser->input, error, "version %.20s of the format is not known", value);
    }
    return true;
}

static bool take_line(struct callgrind_parser *parser, char *line, GError **error)
{
    line = scan_blanks(line);
    if (!*line || *line == '#') {
        return true;
    }
    /* An argument of the command may hold a line end, so any text may follow the `cmd:` line. */
    const bool is_free_text = parser->column_count == 0 && *parser->part.command;
    if (scan_is_digit(*line) || *line == '+' || *line == '-' || *line == '*') {
        return is_free_text || take_costs(parser, line, error);
    }
    char *end = line;
    while (g_ascii_isalnum(*end)) {
        end++;
    }
    const char mark = *end;
    if (mark != '=' && mark != ':') {
        return parser->column_count == 0 ||
               input_fail(parser->input, error, "'%.40s' is no cost, name or header", line);
    }
    if (parser->has_costs &&
        (g_str_has_prefix(line, "part:") || g_str_has_prefix(line, "events:"))) {
        parser->held_line = line;
        return true;
    }
    *end = '\0';
    char *value = scan_blanks(end + 1);
    return mark == ':' ? take_header(parser, line, value, error)
                       : is_free_text || take_context(parser, line, value, error);
}

static bool finish_part(struct callgrind_parser *parser, GError **error)
{
    if (parser->column_count == 0 || parser->is_call ||
        (parser->is_valgrinds && !parser->is_closed)) {
        return input_fail(parser->input, error, "the %s is missing; the file is incomplete",
                          parser->column_count == 0 ? "events: line"
                          : parser->is_call         ? "cost of a call"
                                                    : "closing totals: or summary: line");
    }
    if (parser->profile) {
        callgrind_profile_end_part(parser->profile);
    }
    /* The format lets a summary include costs that have no line. */
    for (size_t event = 0; event < parser->event_count; event++) {
        const size_t column = parser->columns[event];
        const bool is_net =
            parser->costs->is_signed &&
            (column >= parser->column_count || parser->sums[column + parser->column_count]);
        parser->part.totals[event] =
            MAX(parser->sums[column], parser->has_summary && !is_net ? parser->summary[column] : 0);
    }
    return true;
}

bool callgrind_parser_next(struct callgrind_parser *parser, const struct callgrind_part **part,
                           GError **error)
{
    parser->is_open = parser->has_costs = parser->has_summary = parser->is_closed = false;
    parser->part =
        (struct callgrind_part){.pid = parser->part.pid, .command = parser->part.command};
    memset(parser->sums, 0, sizeof parser->sums);
    char *line = g_steal_pointer(&parser->held_line);
    while (!parser->is_closed && !parser->held_line) {
        if (!line && !input_line(parser->input, &line, error)) {
            return false;
        }
        if (!line) {
            break;
        }
        if (!take_line(parser, g_steal_pointer(&line), error)) {
            return false;
        }
    }
    *part = parser->is_open ? &parser->part : NULL;
    return !*part || finish_part(parser, error);
}
