#include "backend/sources/count/plan_notices.h"

enum {
    MAX_NAMES = 6
};

struct complaint {
    const char *reason;
    GPtrArray *names;
};

void notices_say(struct source *source, GHashTable *said, char *line)
{
    if (g_hash_table_add(said, line)) {
        source_notify(source, "%s", line);
    }
}

static void clear_complaint(void *element)
{
    g_ptr_array_unref(((struct complaint *)element)->names);
}

static GArray *new_complaints(void)
{
    GArray *complaints = g_array_new(false, false, sizeof(struct complaint));
    g_array_set_clear_func(complaints, clear_complaint);
    return complaints;
}

/* `name` may be NULL. */
static void complain(GArray *complaints, const char *reason, char *name)
{
    guint i = 0;
    while (i < complaints->len &&
           !g_str_equal(g_array_index(complaints, struct complaint, i).reason, reason)) {
        i++;
    }
    if (i == complaints->len) {
        const struct complaint complaint = {reason, g_ptr_array_new()};
        g_array_append_val(complaints, complaint);
    }
    if (name) {
        g_ptr_array_add(g_array_index(complaints, struct complaint, i).names, name);
    }
}

static void say_each(struct source *source, GHashTable *said, const GArray *complaints,
                     bool can_simulate)
{
    for (guint i = 0; i < complaints->len; i++) {
        const struct complaint *complaint = &g_array_index(complaints, struct complaint, i);
        const guint count = complaint->names->len;
        GString *line = g_string_new(NULL);
        for (guint k = 0; k < MIN(count, MAX_NAMES); k++) {
            g_string_append_printf(line, "%s%s", k ? ", " : "cannot count ",
                                   (const char *)complaint->names->pdata[k]);
        }
        if (count > MAX_NAMES) {
            g_string_append_printf(line, " and %u more", count - MAX_NAMES);
        }
        g_string_append_printf(line, "%s%s", count ? ": " : "", complaint->reason);
        if (g_str_equal(complaint->reason, ENCODE_NO_PMU)) {
            /* Without names, it must fit on one line of 80 columns. */
            g_string_append(line, can_simulate ? "; --simulate estimates them"
                                  : count      ? ""
                                               : ", only software events");
        }
        notices_say(source, said, g_string_free(line, false));
    }
}

static bool is_merely_in_other_pass(const struct live_options *options, enum status status)
{
    return options->one_pass && status == STATUS_STARVED;
}

void notices_explain(struct source *source, GHashTable *said, const struct probed_plan *probed,
                     const struct prober *prober, const struct live_options *options,
                     const struct schema *schema)
{
    const bool has_pmu = probed->selection->machine->types[0].pmu != NULL;
    const struct access *access = &prober->access;
    g_autofree char *closed =
        access->refusal ? access_explain(access, ACCESS_USER, access->refusal) : NULL;
    g_autoptr(GArray) missing = new_complaints();
    if (closed) {
        complain(missing, closed, NULL);
    }
    for (size_t i = 0; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        const enum status status = schema_row_status(schema, row);
        const char *reason = schema_reason(schema, row, status);
        if (status_has_number(status) || is_merely_in_other_pass(options, status)) {
            continue;
        }
        if (!row->optional || status == STATUS_STARVED) {
            complain(missing, reason, row->name);
        } else if (status == STATUS_DENIED || (!has_pmu && g_str_equal(reason, ENCODE_NO_PMU))) {
            complain(missing, reason, status == STATUS_DENIED ? row->name : NULL);
        }
    }
    for (size_t i = 0; i < schema->counters->len; i++) {
        const char *doubt = probe_doubt(probed_plan_probe(probed, i));
        if (doubt && status_has_number(schema_counter(schema, i)->status)) {
            notices_say(source, said,
                        g_strconcat("a raw code may read 0 whatever happens: ", doubt, NULL));
        }
    }
    if (closed && g_array_index(missing, struct complaint, 0).names->len == 0) {
        notices_say(source, said, g_strconcat("counting from /proc alone: ", closed, NULL));
        g_array_remove_index(missing, 0);
    }
    say_each(source, said, missing, prober->target->request->kind == TARGET_COMMAND);
    for (guint i = 0; i < probed->plan->warnings->len; i++) {
        notices_say(source, said, g_strdup(probed->plan->warnings->pdata[i]));
    }
    if (probed->had_clash) {
        notices_say(
            source, said,
            g_strdup(
                "the processor cannot count some of these events together, so they take turns"));
    }
    if (probed->was_split) {
        notices_say(source, said,
                    g_strdup("a group did not fit beside other users of the counters, so it was "
                             "split and the events take turns"));
    }
}
