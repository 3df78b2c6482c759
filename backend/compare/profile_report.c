#include "backend/compare/profile_report.h"

#include "backend/compare/pair.h"
#include "backend/export/group_label.h"
#include "backend/model/ranking.h"
#include "base/error.h"
#include "base/number.h"
#include "eventdb/selection/item.h"

#include <math.h>

/* --fail-above passes over a group that stays below this share. Any edit makes some small function
 * larger, and the check of the whole still covers it. */
#define LEAST_CHECKED_SHARE 0.01L

struct profile_report {
    struct compared_profile files[SIDES];
    struct call_tree *trees[SIDES];
    struct profile_change *change;
    const struct row *row;
    char *unit;
    bool as_rates, has_other_caches;
};

static const struct row *compared_row(const struct compared_profile *file)
{
    return schema_row(file->query.schema, 0);
}

static uint64_t duration_of(const struct compared_profile *file)
{
    const struct profile_totals *totals = profile_totals(file->profile);
    return totals ? totals->duration : 0;
}

static struct profile_side side_of(struct profile_report *report, size_t side)
{
    const struct compared_profile *file = &report->files[side];
    const struct profile_totals *totals = profile_totals(file->profile);
    report->trees[side] = call_tree_new(file->profile, &file->query);
    return (struct profile_side){
        .tree = report->trees[side],
        .has_losses = totals && (totals->lost || totals->throttled),
        .length = report->as_rates ? (double)duration_of(file) / NS_PER_SECOND : 0};
}

static bool check_files(const struct compared_profile *a, const struct compared_profile *b,
                        bool as_rates, GError **error)
{
    if (!item_same_name(compared_row(a)->name, compared_row(b)->name)) {
        return error_failed(error, "%s is a profile of %s, and %s one of %s", a->name,
                            compared_row(a)->name, b->name, compared_row(b)->name);
    }
    return !as_rates || (duration_of(a) && duration_of(b)) ||
           error_failed(error, "%s has no times, and so no rates",
                        duration_of(a) ? b->name : a->name);
}

struct profile_report *profile_report_new(struct compared_profile a, struct compared_profile b,
                                          bool as_rates, GError **error)
{
    if (!check_files(&a, &b, as_rates, error)) {
        return NULL;
    }
    const struct row *row = compared_row(&a);
    struct profile_report *report = g_new(struct profile_report, 1);
    *report = (struct profile_report){
        .files = {a, b},
        .row = row,
        .unit = g_strconcat(row->unit, as_rates ? "/s" : "", NULL),
        .as_rates = as_rates,
        .has_other_caches = !profile_keeps_samples(a.profile) &&
                            !profile_keeps_samples(b.profile) &&
                            !g_str_equal(schema_row_caches(a.query.schema, row),
                                         schema_row_caches(b.query.schema, compared_row(&b)))};
    report->change =
        profile_change_new(side_of(report, 0), side_of(report, 1), a.query.key, PROFILE_COUNTS);
    if (report->has_other_caches) {
        const struct change unknown = {NAN, NAN, VERDICT_OTHER_CACHES, false};
        report->change->whole.change = unknown;
        for (guint i = 0; i < report->change->groups->len; i++) {
            g_array_index(report->change->groups, struct group_change, i).change = unknown;
        }
    }
    return report;
}

void profile_report_free(struct profile_report *report)
{
    profile_change_free(report->change);
    call_tree_free(report->trees[0]);
    call_tree_free(report->trees[1]);
    g_free(report->unit);
    g_free(report);
}

size_t profile_report_row_count(const struct profile_report *report)
{
    return report->change->groups->len;
}

static const struct group_change *row_at(const struct profile_report *report, size_t index)
{
    return &g_array_index(report->change->groups, struct group_change, index);
}

static long double noise_percent(const struct group_change *row)
{
    return row->numbers[0] > 0 ? comparison_round(100 * row->change.noise / row->numbers[0], 3)
                               : NAN;
}

struct table *profile_report_table(const struct profile_report *report)
{
    g_autoptr(GStrvBuilder) header = g_strv_builder_new();
    enum ranking_column names[RANKING_COLUMN_COUNT];
    size_t name_count = 0;
    for (enum ranking_column column = RANKING_SYMBOL; column < RANKING_COLUMN_COUNT; column++) {
        if (ranking_key_has_column(report->trees[0]->key, column)) {
            names[name_count++] = column;
            g_strv_builder_add(header, ranking_column_name(column));
        }
    }
    g_strv_builder_add_many(header, "event", "a", "a_error", "b", "b_error", "unit",
                            "change_percent", "noise_percent", "verdict", NULL);
    g_auto(GStrv) columns = g_strv_builder_end(header);
    struct table *table = table_new((const char *const *)columns);
    for (size_t i = 0; i < profile_report_row_count(report); i++) {
        const struct group_change *row = row_at(report, i);
        for (size_t column = 0; column < name_count; column++) {
            table_add(table, ranking_name_cell(group_change_group(row), names[column]));
        }
        table_add(table, cell_text(report->row->name));
        for (size_t side = 0; side < SIDES; side++) {
            table_add(table, cell_number(comparison_round(row->numbers[side], 6)));
            table_add(table, cell_number(comparison_round(row->errors[side], 2)));
        }
        table_add(table, cell_text(report->unit));
        table_add(table, cell_number(comparison_round(row->change.percent, 4)));
        table_add(table, cell_number(noise_percent(row)));
        table_add(table, cell_text(change_verdict_name(row->change.verdict)));
    }
    return table;
}

static void add_percent(struct table *table, long double percent, const char *sign)
{
    char number[NUMBER_SIZE];
    number_print(number, comparison_round(percent, 3));
    g_autofree char *text = g_strconcat(percent > 0 ? sign : "", number, " %", NULL);
    g_autofree char *padded = g_strdup_printf("%9s", isinf(percent) ? "new" : text);
    table_add(table, cell_text(isnan(percent) ? NULL : padded));
}

struct table *profile_report_for_people(const struct profile_report *report, size_t row_count)
{
    struct table *table =
        table_new((const char *const[]){"        a", "        b", "   change", "    noise",
                                        "verdict", profile_key_name(report->trees[0]->key), NULL});
    for (size_t i = 0; i < row_count; i++) {
        const struct group_change *row = row_at(report, i);
        for (size_t side = 0; side < SIDES; side++) {
            char number[NUMBER_SIZE];
            number_print_short(number, row->numbers[side], report->unit);
            g_autofree char *padded = g_strdup_printf("%9s", number);
            table_add(table, cell_text(padded));
        }
        add_percent(table, row->change.percent, "+");
        add_percent(table, noise_percent(row), "");
        table_add(table, cell_text(change_verdict_name(row->change.verdict)));
        g_autofree char *label = group_label(group_change_group(row));
        table_add(table, cell_text(label));
    }
    return table;
}

char *profile_report_summary(const struct profile_report *report)
{
    const struct group_change *whole = &report->change->whole;
    char before[NUMBER_SIZE], after[NUMBER_SIZE];
    number_print_short(before, whole->numbers[0], report->unit);
    number_print_short(after, whole->numbers[1], report->unit);
    return g_strdup_printf("%s in all: %s, then %s", report->row->name, before, after);
}

/* Why the two may not mean the same, or NULL. */
static const char *find_mismatch(const struct profile_report *report)
{
    const struct compared_profile *a = &report->files[0], *b = &report->files[1];
    const unsigned domains[SIDES] = {schema_row_domains(a->query.schema, compared_row(a)),
                                     schema_row_domains(b->query.schema, compared_row(b))};
    return report->has_other_caches ? "was simulated with other caches in each file"
           : profile_keeps_samples(a->profile) != profile_keeps_samples(b->profile)
               ? "is simulated in one file and measured in the other"
           : domains[0] && domains[1] && domains[0] != domains[1]
               ? "was counted in other domains (user, kernel) in each file"
               : NULL;
}

char **profile_report_warnings(const struct profile_report *report)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    const char *mismatch = find_mismatch(report);
    if (mismatch) {
        comparison_add_line(lines, "%s %s", report->row->name, mismatch);
    }
    bool is_unsure = false, has_match = false;
    for (size_t i = 0; i < profile_report_row_count(report); i++) {
        is_unsure |= row_at(report, i)->change.verdict == VERDICT_UNSURE;
        has_match |= row_at(report, i)->groups[0] && row_at(report, i)->groups[1];
    }
    if (!has_match && report->trees[0]->key == KEY_OF_THREAD) {
        comparison_add_line(lines, "no thread is in both files; --by name matches threads by name");
    }
    if (!report->as_rates && duration_of(&report->files[0]) && duration_of(&report->files[1])) {
        comparison_mention_lengths(lines, duration_of(&report->files[0]),
                                   duration_of(&report->files[1]));
    }
    if (is_unsure) {
        comparison_add_line(lines, "where there is too little data, the count changed but not its "
                                   "share, as in a run that is longer or slower throughout");
    }
    return g_strv_builder_end(lines);
}

static void say_rise(const struct profile_report *report, const struct group_change *row,
                     const char *label, bool is_noise, GStrvBuilder *lines)
{
    comparison_add_rise(lines, label, row->numbers, report->unit,
                        is_noise                                ? GATE_WITHIN_NOISE
                        : row->change.verdict == VERDICT_HIGHER ? ""
                                                                : GATE_TOO_LITTLE_DATA);
}

static void check_groups(const struct profile_report *report, double percent,
                         GStrvBuilder *failures, GStrvBuilder *remarks)
{
    const struct group_change *whole = &report->change->whole;
    size_t small_count = 0;
    for (size_t i = 0; i < profile_report_row_count(report); i++) {
        const struct group_change *row = row_at(report, i);
        const bool is_noise = row->change.verdict == VERDICT_NOISE;
        if (row->change.percent > percent &&
            row->numbers[1] < LEAST_CHECKED_SHARE * whole->numbers[1]) {
            small_count += !is_noise;
        } else if (row->change.percent > percent) {
            g_autofree char *label = group_label(group_change_group(row));
            say_rise(report, row, label, is_noise, is_noise ? remarks : failures);
        }
    }
    if (small_count > 0) {
        comparison_add_line(remarks,
                            "rows with under 1 %% of the whole pass, though %zu rose by more",
                            small_count);
    }
    if (whole->change.percent > percent) {
        const bool is_noise = whole->change.verdict == VERDICT_NOISE &&
                              gate_excuses_as_noise(whole->change.percent, percent);
        g_autofree char *label = g_strconcat(report->row->name, " in all", NULL);
        say_rise(report, whole, label, is_noise, is_noise ? remarks : failures);
    }
}

char **profile_report_failures(const struct profile_report *report, double percent, char ***remarks)
{
    g_autoptr(GStrvBuilder) failures = g_strv_builder_new();
    g_autoptr(GStrvBuilder) passed = g_strv_builder_new();
    const char *mismatch = find_mismatch(report);
    if (mismatch) {
        comparison_add_line(failures, "%s cannot be checked: it %s", report->row->name, mismatch);
    } else {
        check_groups(report, percent, failures, passed);
    }
    for (size_t side = 0; side < SIDES; side++) {
        const struct compared_profile *file = &report->files[side];
        const struct profile_totals *totals = profile_totals(file->profile);
        if (file->is_cut) {
            comparison_add_line(failures, "%s is incomplete", file->name);
        } else if (totals && totals->samples == 0) {
            comparison_add_line(failures, "%s has no samples", file->name);
        } else if (totals &&
                   (double)totals->lost > (double)totals->samples * MIN(percent, 100) / 100) {
            comparison_add_line(failures, "%s lost too many samples to be checked", file->name);
        }
    }
    *remarks = g_strv_builder_end(passed);
    return g_strv_builder_end(failures);
}
