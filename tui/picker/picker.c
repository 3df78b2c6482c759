#include "tui/picker/picker.h"

#include "eventdb/label.h"

static const char *const no_items[] = {NULL};

static void free_draft(void *data)
{
    struct core_picks *draft = data;
    picks_free(draft->picks);
    g_free(draft->set_name);
    g_strfreev(draft->kept_items);
    g_free(draft);
}

static struct core_picks *add_draft(struct picker *picker, struct machine machine)
{
    struct core_picks *draft = g_new0(struct core_picks, 1);
    draft->machine = machine;
    draft->picks = picks_new(&draft->machine, no_items, NULL, NULL);
    g_ptr_array_add(picker->drafts, draft);
    return draft;
}

/* The schema of a file or a simulation, whose counters cannot be changed; else NULL. */
static const struct schema *fixed_schema(const struct app *app)
{
    return app->watch && app->watch->source->pace != SOURCE_POLLED ? app->watch->source->schema
                                                                   : NULL;
}

struct picker *picker_of(struct app *app)
{
    if (app->picker) {
        return app->picker;
    }
    const struct machine *machine = app->options->machine;
    struct picker *picker = app->picker = g_new0(struct picker, 1);
    picker->app = app;
    picker->own_host = machine->is_host ? NULL : machine_new_host(machine->catalog);
    picker->drafts = g_ptr_array_new_with_free_func(free_draft);
    picker->stored_names = g_ptr_array_new_null_terminated(1, NULL, true);
    picker->stored_reasons = g_ptr_array_new();
    const struct schema *schema = fixed_schema(app);
    const struct core *core = schema ? catalog_core(machine->catalog, schema->core, NULL) : NULL;
    picker->draft = picker->own =
        add_draft(picker, schema ? machine_of_core(machine->catalog,
                                                   core ? core : catalog_generic(machine->catalog))
                                 : *machine);
    picker->shows_all = app->options->all_cores;
    return picker;
}

void picker_free(struct picker *picker)
{
    g_ptr_array_unref(picker->drafts);
    g_ptr_array_unref(picker->stored_names);
    g_ptr_array_unref(picker->stored_reasons);
    g_clear_pointer(&picker->schema, schema_unref);
    g_strfreev(picker->followed_items);
    g_free(picker->labelled_item);
    g_free(picker->label);
    machine_free(picker->own_host);
    g_free(picker);
}

const struct machine *picker_host(const struct picker *picker)
{
    return picker->own_host ? picker->own_host : picker->app->options->machine;
}

bool picker_is_counting(const struct picker *picker)
{
    return picker->draft == picker->own && picker->app->watch;
}

static char **items_of_rows(const struct schema *schema)
{
    struct set *list = set_new("");
    for (size_t i = 0; i < schema->rows->len; i++) {
        set_add(list, schema_row(schema, i)->heading, schema_row(schema, i)->item);
    }
    return picks_items_of(list);
}

/* What the app counts when it is given no items. */
static char **usual_items(const struct picker *picker)
{
    const struct app *app = picker->app;
    if (picker->schema) {
        return items_of_rows(picker->schema);
    }
    return g_strdupv((char *[]){app->options->start == TUI_BROWSER ? NULL : "@overview", NULL});
}

static void follow_schema(struct picker *picker, const struct schema *schema)
{
    g_clear_pointer(&picker->schema, schema_unref);
    picker->schema = schema_ref(schema);
    g_ptr_array_set_size(picker->stored_names, 0);
    g_ptr_array_set_size(picker->stored_reasons, 0);
    for (size_t i = 0; i < schema->counters->len; i++) {
        const struct counter *counter = schema_counter(schema, i);
        g_ptr_array_add(picker->stored_names, counter->name);
        g_ptr_array_add(picker->stored_reasons, status_has_number(counter->status) ? NULL
                                                : counter->reason
                                                    ? counter->reason
                                                    : "the file has no number for it");
    }
    picker->stored =
        (struct stored_counts){.names = (const char *const *)picker->stored_names->pdata,
                               .rows = schema->rows,
                               .reasons = (const char *const *)picker->stored_reasons->pdata};
}

/* Makes the picks anew if app->items or the schema has changed, as other views can do that. */
static void follow_app(struct picker *picker)
{
    struct app *app = picker->app;
    const struct schema *schema = fixed_schema(app);
    if (picker->followed_items && schema == picker->schema &&
        g_strv_equal((const char *const *)picker->followed_items,
                     (const char *const *)app->items)) {
        return;
    }
    g_strfreev(picker->followed_items);
    picker->followed_items = g_strdupv(app->items);
    if (schema) {
        follow_schema(picker, schema);
    }
    struct core_picks *own = picker->own;
    const struct stored_counts *stored = schema ? &picker->stored : NULL;
    g_auto(GStrv) items = *app->items ? g_strdupv(app->items) : usual_items(picker);
    g_autoptr(GError) error = NULL;
    picks_free(own->picks);
    own->picks = picks_new(&own->machine, (const char *const *)items, stored, &error);
    if (!own->picks) {
        app_complain(app, error);
        own->picks = picks_new(&own->machine, no_items, stored, NULL);
    }
    picker->revision++;
}

const struct picks *picker_picks(struct picker *picker, unsigned *revision)
{
    follow_app(picker);
    if (revision) {
        *revision = picker->revision;
    }
    return picker->draft->picks;
}

const struct picks *picker_own_picks(struct picker *picker)
{
    follow_app(picker);
    return picker->own->picks;
}

static char *find_label(const struct machine *machine, const char *item)
{
    struct selection *selection = selection_new(machine, (const char *[]){item, NULL}, NULL);
    const struct event *event = NULL;
    for (size_t i = 0; selection && !event && i < selection->rows->len; i++) {
        const struct row *row = selection_row(selection, i);
        if (!row_is_implied(row) && !*row->definition && row->operand_count > 0) {
            event = selection_event(selection, row->operands[0])->event;
        }
    }
    /* An event that is just a code has only a description that says so. */
    char *label = event && !event->pmu && event->origins ? event_label(event) : NULL;
    if (label && g_str_equal(label, event->name)) {
        g_clear_pointer(&label, g_free);
    }
    selection_free(selection);
    return label;
}

const char *picker_label(struct picker *picker, const struct row *row)
{
    if (*row->definition) {
        return NULL;
    }
    if (g_strcmp0(picker->labelled_item, row->item) != 0) {
        row_set(&picker->labelled_item, row->item);
        g_free(picker->label);
        picker->label = find_label(&picker->own->machine, row->item);
    }
    return picker->label;
}

static struct core_picks *find_draft(struct picker *picker, const struct machine *machine)
{
    for (size_t i = 0; i < picker->drafts->len; i++) {
        struct core_picks *draft = g_ptr_array_index(picker->drafts, i);
        if (draft->machine.is_host == machine->is_host &&
            draft->machine.types[0].core == machine->types[0].core) {
            return draft;
        }
    }
    return add_draft(picker, *machine);
}

void picker_go_to(struct picker *picker, const char *core)
{
    const struct machine *host = picker_host(picker);
    const struct core *found = catalog_core(host->catalog, core, NULL);
    picker->shows_all = g_str_equal(core, PICKER_ALL);
    if (picker->shows_all) {
        picker->draft = picker->own;
    } else if (g_str_equal(core, PICKER_HOST) || !found) {
        picker->draft = find_draft(picker, host);
    } else {
        const struct machine machine = machine_of_core(host->catalog, found);
        picker->draft = find_draft(picker, &machine);
    }
    picker->revision++;
}

void picker_describe(struct picker *picker, struct area *line)
{
    const struct machine *machine = &picker->draft->machine;
    for (size_t i = 0; i < machine->type_count; i++) {
        draw_format(line, ROLE_HEADING, "%s%s", i > 0 ? " + " : "", machine->types[i].core->title);
    }
    const char *meaning = machine->is_host ? " · this machine" : " · for another machine";
    if (picker_is_counting(picker)) {
        meaning = picker->schema ? " · from these counts" : " · picks count at once";
    }
    if (draw_width(meaning) <= line->width) {
        draw_put(line, ROLE_DIM, meaning);
    }
}

bool picker_apply(struct picker *picker, char **items)
{
    g_auto(GStrv) own = items;
    const char *const *list =
        *own ? (const char *const *)own : (const char *[]){PICKS_NOTHING, NULL};
    struct core_picks *draft = picker->draft;
    if (!draft->kept_items) {
        draft->kept_items = g_strdupv(picker_picks(picker, NULL)->items);
    }
    g_autoptr(GError) error = NULL;
    if (draft == picker->own) {
        app_select(picker->app, list, &error);
    } else {
        struct picks *picks = picks_new(&draft->machine, list, NULL, &error);
        picks_free(picks ? draft->picks : NULL);
        draft->picks = picks ? picks : draft->picks;
    }
    if (error) {
        app_complain(picker->app, error);
    }
    picker->revision++;
    return !error;
}

void picker_toggle(struct picker *picker, const char *name)
{
    const struct picks *picks = picker_picks(picker, NULL);
    g_autofree char *words = NULL;
    const enum pick_verdict verdict = picks_verdict(picks, name, &words);
    if (verdict == VERDICT_IMPOSSIBLE) {
        app_say(picker->app, "%s cannot be picked: %s", name, words);
    } else if (picker_apply(picker, verdict == VERDICT_PICKED ? picks_items_without(picks, name)
                                                              : picks_items_with(picks, name)) &&
               verdict == VERDICT_NOT_HERE) {
        app_say(picker->app, "%s is picked, but has no number here: %s", name, words);
    }
}

bool picker_switch(struct picker *picker, const char *item)
{
    const bool done = picker_apply(picker, g_strdupv((char *[]){(char *)item, NULL}));
    if (done) {
        row_set(&picker->draft->set_name, *item == '@' ? item + 1 : NULL);
        picker_keep(picker);
    }
    return done;
}

void picker_keep(struct picker *picker)
{
    char **items = g_strdupv(picker_picks(picker, NULL)->items);
    g_strfreev(picker->draft->kept_items);
    picker->draft->kept_items = items;
}

static bool is_unsaved(const struct core_picks *draft)
{
    const char *const *items = (const char *const *)draft->picks->items;
    return draft->kept_items && draft->picks->selection->rows->len > 0 &&
           !g_strv_equal((const char *const *)draft->kept_items, items) &&
           !picks_are_one_list(draft->picks);
}

struct core_picks *picker_find_unsaved(struct picker *picker)
{
    follow_app(picker);
    struct core_picks *found = is_unsaved(picker->draft) ? picker->draft : NULL;
    for (size_t i = 0; !found && i < picker->drafts->len; i++) {
        found = is_unsaved(picker->drafts->pdata[i]) ? picker->drafts->pdata[i] : NULL;
    }
    return found;
}
