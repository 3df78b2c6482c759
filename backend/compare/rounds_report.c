#include "backend/compare/rounds_report.h"

#include "backend/compare/pair.h"
#include "backend/export/field.h"
#include "base/number.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>

enum {
    VALUE_WIDTH = 12,
    ERROR_WIDTH = 10,
    CHANGE_WIDTH = 10
};

static const char *command_name(const struct rounds *rounds, size_t command)
{
    return ((const struct summary *)rounds->summaries->pdata[command])->name;
}

/* The first command is the earlier side of every pair. */
static const struct pair *pair_of(const struct rounds *rounds, size_t command, size_t row)
{
    return comparison_pair(rounds->comparisons->pdata[MAX(command, 1) - 1], row);
}

static struct estimate estimate_of(const struct rounds *rounds, size_t command, size_t row)
{
    struct estimate estimate = pair_of(rounds, command, row)->estimates[command > 0];
    if (!status_has_number(estimate.status)) {
        estimate.number = estimate.error = NAN;
    }
    return estimate;
}

/* "" for the first command. Where a side lacks its number, why it does. */
static const char *verdict_of(const struct rounds *rounds, size_t command, size_t row)
{
    const struct pair *pair = pair_of(rounds, command, row);
    return command == 0 ? ""
           : pair->change.verdict == VERDICT_MISSING
               ? status_name(MAX(pair->estimates[0].status, pair->estimates[1].status))
               : change_verdict_name(pair->change.verdict);
}

struct table *rounds_report_table(const struct rounds *rounds)
{
    struct table *table = table_new((const char *const[]){"command", "event", "value", "error",
                                                          "change_percent", "verdict", "unit",
                                                          "noise_percent", "runs", "status", NULL});
    for (size_t command = 0; command < rounds->summaries->len; command++) {
        for (size_t row = 0; row < rounds->rows->len; row++) {
            const struct pair *pair = pair_of(rounds, command, row);
            const struct estimate estimate = estimate_of(rounds, command, row);
            table_add(table, cell_text(command_name(rounds, command)));
            table_add(table, cell_text(pair->named->name));
            table_add(table, cell_number(comparison_round(estimate.number, 6)));
            table_add(table, cell_number(comparison_round(estimate.error, 2)));
            table_add(table,
                      cell_number(command ? comparison_round(pair->change.percent, 4) : NAN));
            table_add(table, cell_text(verdict_of(rounds, command, row)));
            table_add(table, cell_text(pair->named->unit));
            table_add(table, cell_number(command ? pair_noise_percent(pair) : NAN));
            table_add(table, cell_number(rounds->count));
            table_add(table, cell_text(status_name(estimate.status)));
        }
    }
    return table;
}

static void append_row(GString *out, const struct rounds *rounds, size_t command, size_t row,
                       size_t name_width)
{
    const struct pair *pair = pair_of(rounds, command, row);
    const struct estimate estimate = estimate_of(rounds, command, row);
    char value[NUMBER_SIZE], error[NUMBER_SIZE] = "", change[NUMBER_SIZE] = "";
    g_strlcpy(value, status_name(estimate.status), sizeof value);
    const bool is_seconds = g_str_equal(pair->named->unit, "s");
    const char *unit = is_seconds ? "ns" : pair->named->unit;
    const long double scale = is_seconds ? NS_PER_SECOND : 1;
    if (status_has_number(estimate.status)) {
        number_print_short(value, estimate.number * scale, unit);
    }
    if (estimate.error > 0) {
        number_print_short(error, estimate.error * scale, unit);
    }
    if (command > 0 && isfinite(pair->change.percent)) {
        g_snprintf(change, sizeof change, "%+.1f %%", pair->change.percent);
    }
    field_append_padded(g_string_append(out, "  "), pair->named->name, name_width, false);
    field_append_padded(g_string_append_c(out, ' '), value, VALUE_WIDTH, true);
    field_append_padded(g_string_append(out, *error ? " ± " : "   "), error, ERROR_WIDTH, false);
    field_append_padded(out, change, CHANGE_WIDTH, true);
    if (status_has_number(estimate.status)) {
        g_string_append_printf(out, "  %s", verdict_of(rounds, command, row));
    }
    if (status_has_number(estimate.status) && estimate.status != STATUS_EXACT) {
        g_string_append_printf(out, " (%s)", status_name(estimate.status));
    }
    field_end_line(out);
}

void rounds_report_append(GString *out, const struct rounds *rounds)
{
    size_t name_width = 0;
    for (size_t row = 0; row < rounds->rows->len; row++) {
        name_width = MAX(name_width, text_width(pair_of(rounds, 0, row)->named->name));
    }
    for (size_t command = 0; command < rounds->summaries->len; command++) {
        text_append_escaped(out, command_name(rounds, command));
        g_string_append_printf(out, "  (%" PRIu64 " %s)\n", rounds->count,
                               rounds->count == 1 ? "run" : "runs");
        for (size_t row = 0; row < rounds->rows->len; row++) {
            append_row(out, rounds, command, row, name_width);
        }
        g_string_append_c(out, '\n');
    }
    g_auto(GStrv) sentences = rounds_report_sentences(rounds);
    for (char **sentence = sentences; *sentence; sentence++) {
        text_append_escaped(out, *sentence);
        g_string_append_c(out, '\n');
    }
}

static bool has_changed(const struct pair *pair)
{
    return pair->change.verdict == VERDICT_HIGHER || pair->change.verdict == VERDICT_LOWER;
}

static char *time_phrase(const struct pair *pair)
{
    if (pair->change.verdict == VERDICT_UNSURE) {
        return g_strdup("too few runs to tell their times apart");
    }
    if (!has_changed(pair)) {
        char noise[NUMBER_SIZE];
        number_print(noise, comparison_round(pair_noise_percent(pair), 2));
        return g_strdup_printf("no difference in time beyond the noise of %s%%", noise);
    }
    const struct estimate *a = &pair->estimates[0], *b = &pair->estimates[1];
    const double factor = (double)(MAX(a->number, b->number) / MIN(a->number, b->number));
    const double error = factor * hypot(a->error / (double)a->number, b->error / (double)b->number);
    const int decimals = error > 0 ? (int)CLAMP(-floor(log10(error)), 2, 4) : 2;
    return g_strdup_printf("%.*f ± %.*f times %s", decimals, factor, decimals, error,
                           pair->change.verdict == VERDICT_LOWER ? "faster" : "slower");
}

static char *change_phrase(const struct pair *pair, const struct row *row)
{
    const bool is_lower = pair->change.verdict == VERDICT_LOWER;
    const char *word = !row->is_count ? (is_lower ? "lower" : "higher")
                       : !is_lower    ? "more"
                       : *row->unit   ? "less"
                                      : "fewer";
    g_autofree char *title = g_strdup(row->title);
    if (title[0] && g_ascii_islower(title[1])) {
        title[0] = g_ascii_tolower(title[0]);
    }
    if (!isfinite(pair->change.percent)) {
        return g_strdup_printf("%s %s, where there was none", word, title);
    }
    /* So that a fall to almost nothing does not read as 100%. */
    const double percent = fabs(pair->change.percent);
    char number[NUMBER_SIZE];
    number_print(number, comparison_round(percent, percent > 99 && percent < 100 ? 5 : 2));
    return g_strdup_printf("%s%% %s %s", number, word, title);
}

static char *sentence_of(const struct rounds *rounds, size_t command)
{
    g_autoptr(GPtrArray) phrases = g_ptr_array_new_null_terminated(1, g_free, true);
    bool has_doubt = false;
    for (size_t row = 0; row < rounds->rows->len; row++) {
        const struct pair *pair = pair_of(rounds, command, row);
        const char *name = pair->named->name;
        const bool is_part_of_time =
            g_str_equal(name, "user_time") || g_str_equal(name, "system_time");
        if (g_str_equal(name, "duration_time") && pair->change.verdict != VERDICT_MISSING) {
            g_ptr_array_insert(phrases, 0, time_phrase(pair));
        } else if (has_changed(pair) && !(is_part_of_time && pair->named->is_only_shown)) {
            g_ptr_array_add(phrases, change_phrase(pair, rounds->rows->pdata[row]));
        }
        has_doubt |= pair->change.verdict > VERDICT_LOWER;
    }
    g_autofree char *changes = g_strjoinv("; ", (char **)phrases->pdata);
    return g_strdup_printf("'%s' against '%s': %s", command_name(rounds, command),
                           command_name(rounds, 0),
                           *changes    ? changes
                           : has_doubt ? "no difference in what could be compared"
                                       : "no difference");
}

char **rounds_report_sentences(const struct rounds *rounds)
{
    char **sentences = g_new0(char *, rounds->summaries->len);
    for (size_t command = 1; command < rounds->summaries->len; command++) {
        sentences[command - 1] = sentence_of(rounds, command);
    }
    return sentences;
}
