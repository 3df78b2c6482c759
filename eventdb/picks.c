#include "eventdb/picks.h"

#include "base/text.h"
#include "eventdb/conflict.h"
#include "eventdb/describe.h"
#include "eventdb/item.h"

#include <string.h>

#define NO_HEADING "[]"
#define ADDED_HEADING "Picked"

static struct selection *select_items(const struct picks *picks, const char *const *items,
                                      GError **error)
{
    return selection_new_stored(picks->machine, *items ? items : (const char *[]){NO_HEADING, NULL},
                                picks->stored, error);
}

static struct selection *select_item(const struct picks *picks, const char *item, GError **error)
{
    return select_items(picks, (const char *[]){item, NULL}, error);
}

struct picks *picks_new(const struct machine *machine, const char *const *items,
                        const struct stored_counts *stored, GError **error)
{
    struct picks picks = {.machine = machine, .stored = stored};
    picks.selection = select_items(&picks, items, error);
    if (!picks.selection) {
        return NULL;
    }
    picks.items = g_strdupv((char **)items);
    g_autofree bool *left_out = g_new0(bool, picks.selection->events->len + 1);
    for (size_t i = 0; machine->is_host && !stored && i < picks.selection->events->len; i++) {
        const struct selected_event *selected = selection_event(picks.selection, i);
        left_out[i] =
            event_uses_core_counter(selected->event) && !machine->types[selected->core_type].pmu;
    }
    picks.plan = plan_new(picks.selection, &(struct plan_limits){.left_out = left_out});
    return g_memdup2(&picks, sizeof picks);
}

void picks_free(struct picks *picks)
{
    if (!picks) {
        return;
    }
    plan_free(picks->plan);
    selection_free(picks->selection);
    g_strfreev(picks->items);
    g_free(picks);
}

bool picks_row_is_implied(const struct selection *selection, const struct row *row)
{
    const struct event *event =
        row->operand_count == 1 ? selection_event(selection, row->operands[0])->event : NULL;
    return event && event->kind == EVENT_CORE_TIME;
}

static bool rows_are_same(const struct selection *own, const struct row *row,
                          const struct selection *theirs, const struct row *other)
{
    bool same = row->operand_count > 0 && row->operand_count == other->operand_count &&
                g_str_equal(row->definition, other->definition) &&
                (!*row->definition || g_str_equal(row->description, other->description));
    for (size_t i = 0; same && i < row->operand_count; i++) {
        same = g_str_equal(selection_event(own, row->operands[i])->name,
                           selection_event(theirs, other->operands[i])->name);
    }
    return same || g_str_equal(row->name, other->name);
}

static bool has_row(const struct selection *selection, const struct selection *theirs,
                    const struct row *row)
{
    for (size_t i = 0; !picks_row_is_implied(theirs, row) && i < selection->rows->len; i++) {
        if (rows_are_same(selection, selection_row(selection, i), theirs, row)) {
            return true;
        }
    }
    return false;
}

/* The first row of `selection` that `other` has too, or NULL. */
static const struct row *find_shared_row(const struct selection *selection,
                                         const struct selection *other)
{
    for (size_t i = 0; i < selection->rows->len; i++) {
        if (has_row(other, selection, selection_row(selection, i))) {
            return selection_row(selection, i);
        }
    }
    return NULL;
}

static const char *find_event_flaw(const struct selection *selection, size_t index)
{
    const struct selected_event *selected = selection_event(selection, index);
    const struct event *event = selected->event;
    if (event && (event->kind == EVENT_ATTRIBUTE || event->kind == EVENT_TRAP)) {
        return "no counter can count it by itself";
    }
    const GPtrArray *events = selection->machine->types[selected->core_type].core->events;
    for (size_t i = 0; event && !event->has_code && !*event->generic && i < events->len; i++) {
        if (((const struct event *)events->pdata[i])->base == event) {
            return "it needs one of its unit masks";
        }
    }
    return NULL;
}

/* On a hybrid machine, it is enough that one core type can give it. */
static const char *find_flaw(const struct selection *selection)
{
    const char *flaw = "it selects nothing";
    for (size_t i = 0; flaw && i < selection->rows->len; i++) {
        const struct row *row = selection_row(selection, i);
        if (picks_row_is_implied(selection, row)) {
            continue;
        }
        flaw = row->unavailable;
        for (size_t k = 0; !flaw && k < row->operand_count; k++) {
            flaw = find_event_flaw(selection, row->operands[k]);
        }
    }
    return flaw;
}

/* The groups that do not run all the time. */
static size_t count_partial_groups(const struct plan *plan)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->group_count; i++) {
        count += plan->groups[i].coverage < 1;
    }
    return count;
}

static char *explain_turns(const struct picks *before, const struct picks *after)
{
    g_autofree char *turns =
        g_strdup_printf("%zu groups would take turns, each counted %.0f%% of the time",
                        after->plan->pass_count, 100.0 / (double)after->plan->pass_count);
    struct conflict *conflict =
        count_partial_groups(before->plan) == 0 ? conflict_find(after->selection) : NULL;
    char *words = conflict ? g_strconcat(turns, ": ", conflict->reason, NULL) : g_strdup(turns);
    conflict_free(conflict);
    return words;
}

static enum verdict judge_room(const struct picks *picks, const char *name, char **words)
{
    g_auto(GStrv) items = picks_items_with(picks, name);
    g_autoptr(GError) error = NULL;
    struct picks *after = picks_new(picks->machine, (const char *const *)items, NULL, &error);
    enum verdict verdict = after ? VERDICT_FITS : VERDICT_IMPOSSIBLE;
    if (after && count_partial_groups(after->plan) > count_partial_groups(picks->plan)) {
        verdict = VERDICT_MULTIPLEXES;
    }
    if (words) {
        *words = verdict == VERDICT_MULTIPLEXES ? explain_turns(picks, after)
                 : after ? g_strdup("it fits beside what is picked, at no cost in coverage")
                         : g_strdup(error->message);
    }
    picks_free(after);
    return verdict;
}

static char *explain_coverage(const struct picks *picks, const struct row *row)
{
    const struct plan *plan = picks->plan;
    guint index = 0;
    g_ptr_array_find(picks->selection->rows, row, &index);
    double coverage = 1;
    for (size_t i = 0; i < row->operand_count; i++) {
        const size_t group = plan->placements[plan->bindings[index][i]].group;
        coverage = MIN(coverage, group < plan->group_count ? plan->groups[group].coverage : 0);
    }
    return coverage == 1
               ? g_strdup("it gets its counters all the time")
               : g_strdup_printf("it gets its counters %.0f%% of the time", 100 * coverage);
}

enum verdict picks_judge(const struct picks *picks, const char *name, char **words)
{
    g_autoptr(GError) error = NULL;
    struct selection *own = select_item(picks, name, &error);
    g_autofree char *reason = g_strdup(own ? find_flaw(own) : error->message);
    enum verdict verdict = reason ? VERDICT_IMPOSSIBLE : VERDICT_FITS;
    if (!reason && !picks->stored && picks->machine->is_host) {
        reason = describe_obstacle(picks->machine, name);
        verdict = reason ? VERDICT_NOT_HERE : verdict;
    }
    /* An optional row that cannot be counted is not shown, so it does not pass for picked. */
    const struct row *picked = own ? find_shared_row(picks->selection, own) : NULL;
    const bool is_picked = picked && !(reason && picked->optional);
    selection_free(own);
    if (!reason && !is_picked && !picks->stored) {
        return judge_room(picks, name, words);
    }
    if (words) {
        *words = reason          ? g_steal_pointer(&reason)
                 : picks->stored ? g_strdup("these counts have what it needs")
                                 : explain_coverage(picks, picked);
    }
    return is_picked ? VERDICT_PICKED : verdict;
}

bool picks_give_a_number(const struct picks *picks)
{
    const struct selection *selection = picks->selection;
    for (size_t i = 0; i < selection->rows->len; i++) {
        const struct row *row = selection_row(selection, i);
        if (row->unavailable || picks_row_is_implied(selection, row)) {
            continue;
        }
        g_autofree char *obstacle =
            picks->machine->is_host ? describe_obstacle(picks->machine, row->item) : NULL;
        if (!obstacle) {
            return true;
        }
    }
    return false;
}

/* Single items, each with its heading. */
static struct set *list_items(const struct picks *picks)
{
    struct set *list = set_new("");
    g_autoptr(GString) heading = g_string_new(NULL);
    for (char **item = picks->items; *item; item++) {
        g_auto(GStrv) parts = item_read_heading(*item, heading) ? NULL : item_split(*item);
        for (char **part = parts; part && *part; part++) {
            set_add(list, heading->str, *part);
        }
    }
    return list;
}

char **picks_items_of(struct set *list)
{
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    const char *heading = "";
    for (size_t i = 0; i < list->items->len; i++) {
        const struct set_item *item = g_ptr_array_index(list->items, i);
        if (!g_str_equal(item->heading, heading)) {
            heading = item->heading;
            g_autofree char *marker = g_strdup_printf("[%s]", heading);
            g_strv_builder_add(items, marker);
        }
        g_strv_builder_add(items, item->text);
    }
    set_free(list);
    return g_strv_builder_end(items);
}

char **picks_items_with(const struct picks *picks, const char *item)
{
    bool has_headings = false;
    for (size_t i = 0; i < picks->selection->rows->len; i++) {
        const struct row *row = selection_row(picks->selection, i);
        has_headings |= *row->heading && !picks_row_is_implied(picks->selection, row);
    }
    struct set *list = list_items(picks);
    set_add(list, has_headings ? ADDED_HEADING : "", item);
    return picks_items_of(list);
}

/* The items of the set that `item` names, or NULL. */
static struct set *open_set(const struct set_item *item)
{
    const bool is_optional = *item->text == '?';
    struct set *set =
        item->text[is_optional] == '@' ? set_load(item->text + is_optional + 1, NULL) : NULL;
    for (size_t i = 0; set && i < set->items->len; i++) {
        struct set_item *inner = g_ptr_array_index(set->items, i);
        g_autofree char *text =
            g_strconcat(is_optional && *inner->text != '?' ? "?" : "", inner->text, NULL);
        row_set(&inner->text, text);
        if (!*inner->heading) {
            row_set(&inner->heading, item->heading);
        }
    }
    return set;
}

/* What is left of braces, or of an item that stands for several rows. */
static void keep_other_rows(const struct set_item *item, const struct selection *own,
                            const struct selection *unwanted, struct set *kept)
{
    const char *brace_end = item->text[*item->text == '?'] == '{' ? strrchr(item->text, '}') : NULL;
    g_autoptr(GString) members = g_string_new(NULL);
    for (size_t i = 0; i < own->rows->len; i++) {
        const struct row *row = selection_row(own, i);
        if (picks_row_is_implied(own, row) || has_row(unwanted, own, row)) {
            continue;
        }
        g_autofree char *text = g_strconcat(row->optional ? "?" : "", row->item, NULL);
        if (brace_end) {
            g_string_append_printf(members, "%c%s", members->len > 0 ? ',' : '{', text);
        } else {
            set_add(kept, item->heading, text);
        }
    }
    if (members->len > 0) {
        set_add(kept, item->heading, g_string_append(members, brace_end)->str);
    }
}

static void keep_others(const struct picks *picks, const struct set *list,
                        const struct selection *unwanted, struct set *kept)
{
    for (size_t i = 0; i < list->items->len; i++) {
        const struct set_item *item = g_ptr_array_index(list->items, i);
        struct selection *own = select_item(picks, item->text, NULL);
        const bool is_touched = own && unwanted && find_shared_row(own, unwanted);
        struct set *inner = is_touched ? open_set(item) : NULL;
        if (inner) {
            keep_others(picks, inner, unwanted, kept);
        } else if (is_touched) {
            keep_other_rows(item, own, unwanted, kept);
        } else {
            set_add(kept, item->heading, item->text);
        }
        set_free(inner);
        selection_free(own);
    }
}

/* Whether any was there. */
static bool remove_item(struct set *list, const char *text)
{
    const guint before = list->items->len;
    for (guint i = before; i-- > 0;) {
        if (text_equal_caseless(((struct set_item *)list->items->pdata[i])->text, text)) {
            g_ptr_array_remove_index(list->items, i);
        }
    }
    return list->items->len < before;
}

bool picks_has_item(const struct picks *picks, const char *item)
{
    struct set *list = list_items(picks);
    const bool has = remove_item(list, item);
    set_free(list);
    return has;
}

char **picks_items_without(const struct picks *picks, const char *item)
{
    struct set *list = list_items(picks);
    /* Other sets keep the rows that they share with this one. */
    if (*item == '@' && remove_item(list, item)) {
        return picks_items_of(list);
    }
    struct selection *unwanted = select_item(picks, item, NULL);
    struct set *kept = set_new("");
    keep_others(picks, list, unwanted, kept);
    set_free(list);
    selection_free(unwanted);
    return picks_items_of(kept);
}

/* Appends the items. A set that is or includes `out` is replaced by its own items, since saving
 * would make it include itself. True if there was one. */
static bool unfold(const struct set *list, struct set *out, int levels)
{
    bool includes = false;
    for (size_t i = 0; i < list->items->len; i++) {
        const struct set_item *item = g_ptr_array_index(list->items, i);
        struct set *inner = levels > 0 ? open_set(item) : NULL;
        const guint before = out->items->len;
        if (inner &&
            (unfold(inner, out, levels - 1) || text_equal_caseless(inner->name, out->name))) {
            includes = true;
        } else {
            g_ptr_array_set_size(out->items, (int)before);
            set_add(out, item->heading, item->text);
        }
        set_free(inner);
    }
    return includes;
}

/* Whether the items name anything that another core would not know. */
static bool is_bound_to_core(const struct picks *picks)
{
    struct machine *generic = machine_new_for_core(picks->machine->catalog, "generic", NULL);
    struct picks *portable = picks_new(generic, (const char *const *)picks->items, NULL, NULL);
    const bool is_bound = !portable;
    picks_free(portable);
    machine_free(generic);
    return is_bound;
}

struct set *picks_to_set(const struct picks *picks, const char *name)
{
    struct set *set = set_new(name);
    struct set *old = set_load(name, NULL);
    if (old) {
        row_set(&set->title, old->title);
        row_set(&set->description, old->description);
    }
    set_free(old);
    if (is_bound_to_core(picks)) {
        row_set(&set->core, picks->machine->types[0].core->name);
    }
    struct set *list = list_items(picks);
    unfold(list, set, SELECTION_MAX_SET_LEVELS);
    set_free(list);
    return set;
}
