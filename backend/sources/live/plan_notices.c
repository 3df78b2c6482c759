#include "backend/sources/live/plan_notices.h"

#include "backend/sources/simulate/setup.h"
#include "eventdb/planner/split.h"

enum {
    MAX_NAMES = 6
};

/* The rows that have no number for one reason. */
struct missing_rows {
    const char *reason;
    bool lacks_pmu;
    GPtrArray *names;
    GPtrArray *items; /* of the rows that are named */
};

static void clear_missing(void *element)
{
    g_ptr_array_unref(((struct missing_rows *)element)->names);
    g_ptr_array_unref(((struct missing_rows *)element)->items);
}

/* The element of `all` for that reason, added if it is new. */
static struct missing_rows *find_missing(GArray *all, const char *reason)
{
    guint i = 0;
    while (i < all->len &&
           !g_str_equal(g_array_index(all, struct missing_rows, i).reason, reason)) {
        i++;
    }
    if (i == all->len) {
        const struct missing_rows added = {
            .reason = reason, .names = g_ptr_array_new(), .items = g_ptr_array_new()};
        g_array_append_val(all, added);
    }
    return &g_array_index(all, struct missing_rows, i);
}

/* Offers --simulate for those of the rows in the message that it can give. False for none. */
static bool offer_simulation(GString *line, const struct missing_rows *missing,
                             struct catalog *catalog)
{
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;
    for (guint i = 0; i < MIN(missing->items->len, MAX_NAMES); i++) {
        if (simulate_can_count(catalog, missing->items->pdata[i])) {
            g_string_append_printf(names, "%s%s", count++ ? ", " : "",
                                   (const char *)missing->names->pdata[i]);
        }
    }
    if (count > 0) {
        g_string_append_printf(line, "; --simulate estimates %s", names->str);
    }
    return count > 0;
}

/* `catalog` is NULL where nothing can be simulated. */
static void say_missing(struct source *source, const struct missing_rows *missing,
                        struct catalog *catalog)
{
    const guint count = missing->names->len;
    GString *line = g_string_new(NULL);
    for (guint i = 0; i < MIN(count, MAX_NAMES); i++) {
        g_string_append_printf(line, "%s%s", i ? ", " : "cannot count ",
                               (const char *)missing->names->pdata[i]);
    }
    if (count > MAX_NAMES) {
        g_string_append_printf(line, " and %u more", count - MAX_NAMES);
    }
    g_string_append_printf(line, "%s%s", count ? ": " : "", missing->reason);
    const bool has_advice =
        missing->lacks_pmu && (count == 0 || (catalog && offer_simulation(line, missing, catalog)));
    if (has_advice && count == 0) {
        /* Without names, it must fit on one line of 80 columns. */
        g_string_append(line, catalog ? "; --simulate estimates some" : ", only software events");
    }
    source_add_notice(source, notice_new(has_advice ? NOTICE_NO_PMU : NOTICE_UNCOUNTED,
                                         missing->reason, g_string_free(line, false)));
}

/* Whether `reason`, which schema_reason gave for the row, is that of an event without a PMU. */
static bool lacks_pmu(const struct probed_plan *probed, const struct schema *schema,
                      const struct row *row, const char *reason)
{
    for (size_t i = 0; i < row->operand_count; i++) {
        if (schema_counter(schema, row->operands[i])->reason == reason) {
            return probed_plan_probe(probed, row->operands[i])->lacks_pmu;
        }
    }
    return false;
}

static bool is_denied_for_clock(const struct probed_plan *probed, const struct row *row)
{
    for (size_t i = 0; i < row->operand_count; i++) {
        if (probed->plan->placements[row->operands[i]].event >= probed->first_for_clocks) {
            return true;
        }
    }
    return false;
}

/* An optional row is named only where the user can do something about it, and not where all that
 * lacks is the kernel's part, which the domains of the other rows show. */
static void list_missing(const struct probed_plan *probed, const struct live_options *options,
                         const struct schema *schema, GArray *all)
{
    for (size_t i = 0; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        const enum status status = schema_row_status(schema, row);
        const bool is_in_other_pass = options->one_pass && status == STATUS_STARVED;
        if (status_has_number(status) || is_in_other_pass) {
            continue;
        }
        const char *reason = schema_reason(schema, row, status);
        const bool no_pmu = lacks_pmu(probed, schema, row, reason);
        const bool is_named =
            !row->optional || (status != STATUS_UNSUPPORTED && !is_denied_for_clock(probed, row));
        if (is_named || no_pmu) {
            struct missing_rows *missing = find_missing(all, reason);
            missing->lacks_pmu = no_pmu;
            if (is_named) {
                g_ptr_array_add(missing->names, row->name);
                g_ptr_array_add(missing->items, row->item);
            }
        }
    }
}

void plan_notices_add(struct source *source, const struct probed_plan *probed,
                      const struct prober *prober, const struct live_options *options,
                      const struct schema *schema)
{
    const struct access *access = &prober->access;
    g_autofree char *closed =
        access->refusal ? access_explain(access, ACCESS_USER, access->refusal) : NULL;
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(struct missing_rows));
    g_array_set_clear_func(missing, clear_missing);
    if (closed) {
        find_missing(missing, closed);
    }
    list_missing(probed, options, schema, missing);
    for (size_t i = 0; i < schema->counters->len; i++) {
        const struct counter *counter = schema_counter(schema, i);
        if (counter->doubts_zero) {
            source_notify(source, NOTICE_METHOD, "a count of 0 is given as unsupported: %s",
                          counter->reason);
        }
    }
    if (closed && find_missing(missing, closed)->names->len == 0) {
        source_add_notice(source,
                          notice_new(NOTICE_METHOD, closed,
                                     g_strconcat("counting from /proc alone: ", closed, NULL)));
        g_array_remove_index(missing, 0);
    }
    for (guint i = 0; i < missing->len; i++) {
        say_missing(source, &g_array_index(missing, struct missing_rows, i),
                    prober->target->request->kind == TARGET_COMMAND && !options->lacks_simulate
                        ? probed->selection->machine->catalog
                        : NULL);
    }
    for (guint i = 0; i < probed->plan->warnings->len; i++) {
        source_notify(source, NOTICE_METHOD, "%s", (const char *)probed->plan->warnings->pdata[i]);
    }
    g_autofree char *split = split_summarize(probed->selection, probed->plan);
    if (split) {
        source_notify(source, NOTICE_METHOD, "%s", split);
    }
    if (probed->had_refused_pair) {
        source_notify(
            source, NOTICE_METHOD,
            "the processor cannot count some of these events together, so they take turns");
    }
    if (probed->was_split) {
        source_notify(source, NOTICE_METHOD,
                      "a group did not fit beside other users of the counters, so it was "
                      "split and the events take turns");
    }
}
