/* A comparison for a terminal, in the units of stat. */
#include "backend/compare/pair.h"

#include "backend/export/field.h"
#include "base/number.h"
#include "base/text.h"

#include <math.h>

enum {
    NAME,
    BEFORE,
    AFTER,
    CHANGE,
    NOISE,
    VERDICT,
    COLUMN_COUNT,
    GAP = 2,
    USUAL_WIDTH = 80
};

struct pair_line {
    const char *group, *name;
    char cells[COLUMN_COUNT][NUMBER_SIZE]; /* that of NAME is unused */
};

static void print_side(char *out, const struct comparison *comparison, const struct pair *pair,
                       size_t side)
{
    const struct estimate *estimate = &pair->estimates[side];
    const bool is_seconds = g_str_equal(pair->named->unit, "s");
    const bool is_rate =
        comparison->as_rates && pair_is_count(pair) && pair->named->calls != pair->named;
    /* "/call" would take the room of the names, so the title says it. */
    const bool is_per_second = is_rate && !comparison->summaries[0]->by_region;
    g_autofree char *unit = g_strconcat(is_seconds && !is_per_second ? "ns" : pair->named->unit,
                                        is_per_second ? "/s" : "", NULL);
    const long double number =
        estimate->number * (is_seconds && !is_per_second ? NS_PER_SECOND : 1);
    if (!status_has_number(estimate->status)) {
        g_strlcpy(out, "-", NUMBER_SIZE);
    } else {
        field_print_amount(out, is_rate || fabsl(number) < 1000 ? number : roundl(number), unit,
                           pair_is_count(pair) && !is_rate);
    }
}

static void print_percent(char *out, const char *sign, double percent)
{
    if (isfinite(percent)) {
        const int decimals = fabs(percent) >= 100 || percent == 0 ? 0 : 1;
        const bool is_extreme = fabs(percent) >= 1e5 || (percent != 0 && fabs(percent) < 0.1);
        g_snprintf(out, NUMBER_SIZE, is_extreme ? "%s%.*g %%" : "%s%.*f %%", sign,
                   is_extreme ? 2 : decimals, percent);
    }
}

static struct pair_line line_of(const struct comparison *comparison, const struct pair *pair)
{
    struct pair_line line = {.group = pair->named->phase, .name = pair->named->name};
    print_side(line.cells[BEFORE], comparison, pair, 0);
    print_side(line.cells[AFTER], comparison, pair, 1);
    print_percent(line.cells[CHANGE], pair->change.percent > 0 ? "+" : "", pair->change.percent);
    print_percent(line.cells[NOISE], "", (double)pair_noise_percent(pair));
    g_autofree char *verdict = pair_verdict(pair);
    g_strlcpy(line.cells[VERDICT], verdict, NUMBER_SIZE);
    return line;
}

static size_t escaped_width(const char *text)
{
    g_autofree char *escaped = text_escape(text);
    return text_width(escaped);
}

/* A name that is too long for its column gets a line of its own. */
static void append_line(GString *out, const struct pair_line *line, const size_t *widths)
{
    const bool fits = escaped_width(line->name) <= widths[NAME];
    if (!fits) {
        text_append_escaped(g_string_append(out, "  "), line->name);
        g_string_append_c(out, '\n');
    }
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        const char *text = i != NAME ? line->cells[i] : fits ? line->name : "";
        field_append_padded(g_string_append(out, "  "), text, widths[i], i != NAME && i != VERDICT);
    }
    field_end_line(out);
}

static void fit_columns(const GArray *lines, size_t width, size_t *widths)
{
    size_t others = GAP;
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        for (guint i = 0; i < lines->len; i++) {
            const struct pair_line *line = &g_array_index(lines, struct pair_line, i);
            widths[column] = MAX(widths[column],
                                 escaped_width(column == NAME ? line->name : line->cells[column]));
        }
        others += column == NAME ? 0 : widths[column] + GAP;
    }
    widths[NAME] = MIN(widths[NAME], number_excess(width, others));
}

void comparison_append_for_people(GString *out, const struct comparison *comparison, size_t width)
{
    const struct pair_line titles = {"", "event", {"", "A", "B", "change", "noise", "verdict"}};
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct pair_line));
    g_array_append_val(lines, titles);
    for (size_t i = 0; i < comparison->pairs->len; i++) {
        const struct pair_line line = line_of(comparison, comparison_pair(comparison, i));
        g_array_append_val(lines, line);
    }
    size_t widths[COLUMN_COUNT] = {0};
    fit_columns(lines, width ? width : USUAL_WIDTH, widths);

    text_append_escaped(g_string_append(out, "\n  A: "), comparison->summaries[0]->name);
    text_append_escaped(g_string_append(out, "\n  B: "), comparison->summaries[1]->name);
    const bool by_region = comparison->summaries[0]->by_region;
    g_string_append(out,
                    by_region && comparison->as_rates ? "\n  Counts are per call.\n\n" : "\n\n");
    const char *group = "";
    for (guint i = 0; i < lines->len; i++) {
        const struct pair_line *line = &g_array_index(lines, struct pair_line, i);
        if (!g_str_equal(line->group, group)) {
            group = line->group;
            text_append_escaped(g_string_append(out, "\n"), *group ? group : "(unnamed)");
            g_string_append_c(out, '\n');
        }
        append_line(out, line, widths);
    }
    g_string_append_c(out, '\n');
}
