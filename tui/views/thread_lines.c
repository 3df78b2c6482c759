#include "tui/views/thread_lines.h"

#include "base/number.h"
#include "tui/widgets/search.h"

#include <math.h>

enum {
    MANY_LINES = 16 /* as fit on a small screen */
};

void thread_lines_init(struct thread_lines *lines)
{
    *lines = (struct thread_lines){
        .each = g_array_new(false, false, sizeof(struct thread_line)),
        .shown = g_array_new(false, false, sizeof(struct thread_line)),
        .groups =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
        .open_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void thread_lines_clear(struct thread_lines *lines)
{
    g_array_unref(lines->each);
    g_array_unref(lines->shown);
    g_hash_table_unref(lines->groups);
    g_hash_table_unref(lines->open_names);
}

void thread_lines_toggle(struct thread_lines *lines, const char *name)
{
    if (!g_hash_table_remove(lines->open_names, name)) {
        g_hash_table_add(lines->open_names, g_strdup(name));
    }
}

const size_t *thread_line_scopes(const struct thread_line *line, size_t *count)
{
    *count = line->group ? line->group->len : 1;
    return line->group ? &g_array_index(line->group, size_t, 0) : &line->scope;
}

static int compare_lines(const void *left, const void *right, void *context)
{
    const struct thread_query *query = context;
    const struct thread_line *a = left;
    const struct thread_line *b = right;
    int order = (a->level > b->level) - (a->level < b->level);
    if (query->order == THREADS_BY_ROW && isnan(a->level) != isnan(b->level)) {
        return isnan(a->level) ? 1 : -1;
    }
    if (query->order != THREADS_BY_ROW) {
        const struct scope *first = history_scope(query->history, a->scope);
        const struct scope *second = history_scope(query->history, b->scope);
        order = query->order == THREADS_BY_NAME
                    ? g_ascii_strcasecmp(first->name, second->name)
                    : (first->id > second->id) - (first->id < second->id);
    }
    return query->descending ? -order : order;
}

static bool matches(const char *search, const struct scope *scope)
{
    char id[NUMBER_SIZE] = "";
    if (*search && scope->id != SCOPE_NO_ID) {
        number_print_count(id, (uint64_t)scope->id);
    }
    return search_matches(search, (const char *[]){scope->name, id, NULL});
}

static struct thread_line make_line(const struct thread_query *query, size_t scope,
                                    const GArray *group)
{
    struct thread_line line = {
        .scope = scope, .key = history_scope(query->history, scope)->key, .group = group};
    size_t count = 0;
    const size_t *scopes = thread_line_scopes(&line, &count);
    const struct value value =
        history_sum(query->history, scopes, count, query->row, query->of_totals);
    line.level = query->of_totals && status_has_number(value.status) ? (double)value.number
                                                                     : value_level(&value);
    return line;
}

static void collect(struct thread_lines *lines, const struct thread_query *query, bool ended)
{
    const struct history *history = query->history;
    const bool has_rows = history_schema(history)->rows->len > 0;
    for (size_t i = 1; has_rows && i < history_scope_count(history); i++) {
        const struct scope *scope = history_scope(history, i);
        if (scope->kind == query->kind && scope->ended == ended && history_has_scope(history, i) &&
            matches(query->search, scope)) {
            const struct thread_line line = make_line(query, i, NULL);
            g_array_append_val(lines->each, line);
            lines->ended_count += ended;
        }
    }
}

static void find_groups(struct thread_lines *lines, const struct history *history)
{
    g_hash_table_remove_all(lines->groups);
    for (guint i = 0; i < lines->each->len; i++) {
        const size_t scope = g_array_index(lines->each, struct thread_line, i).scope;
        const char *name = history_scope(history, scope)->name;
        GArray *group = g_hash_table_lookup(lines->groups, name);
        if (!group) {
            group = g_array_new(false, false, sizeof(size_t));
            g_hash_table_insert(lines->groups, g_strdup(name), group);
        }
        g_array_append_val(group, scope);
    }
}

static void show_groups(struct thread_lines *lines, const struct thread_query *query)
{
    g_autoptr(GArray) tops = g_array_new(false, false, sizeof(struct thread_line));
    for (guint i = 0; i < lines->each->len; i++) {
        struct thread_line line = g_array_index(lines->each, struct thread_line, i);
        const char *name = history_scope(query->history, line.scope)->name;
        const GArray *group = g_hash_table_lookup(lines->groups, name);
        if (g_array_index(group, size_t, 0) != line.scope) {
            continue;
        }
        if (group->len > 1) {
            line = make_line(query, line.scope, group);
            line.is_open = g_hash_table_contains(lines->open_names, name);
            line.key = ~(uint64_t)g_str_hash(name); /* far above those of scopes */
        }
        g_array_append_val(tops, line);
    }
    g_array_sort_with_data(tops, compare_lines, (void *)query);
    for (guint i = 0; i < tops->len; i++) {
        const struct thread_line top = g_array_index(tops, struct thread_line, i);
        g_array_append_val(lines->shown, top);
        for (guint k = 0; top.is_open && k < top.group->len; k++) {
            struct thread_line member = make_line(query, g_array_index(top.group, size_t, k), NULL);
            member.is_member = true;
            g_array_append_val(lines->shown, member);
        }
    }
}

void thread_lines_build(struct thread_lines *lines, const struct thread_query *query)
{
    g_array_set_size(lines->each, 0);
    g_array_set_size(lines->shown, 0);
    lines->ended_count = 0;
    /* The sort is stable, so among equals the ended come last. */
    collect(lines, query, false);
    collect(lines, query, true);
    g_array_sort_with_data(lines->each, compare_lines, (void *)query);
    find_groups(lines, query->history);
    /* One name, with or without "(short-lived)", would leave nothing to compare. */
    const guint names = g_hash_table_size(lines->groups);
    lines->is_grouped = query->kind != SCOPE_CPU && (query->grouping == GROUPING_IF_MANY
                                                         ? lines->each->len > MANY_LINES &&
                                                               names > 2 && names < lines->each->len
                                                         : query->grouping == GROUPING_ON);
    if (lines->is_grouped) {
        show_groups(lines, query);
    } else {
        g_array_append_vals(lines->shown, lines->each->data, lines->each->len);
    }
    lines->peak = 0;
    for (guint i = 0; i < lines->shown->len; i++) {
        lines->peak = fmax(lines->peak, g_array_index(lines->shown, struct thread_line, i).level);
    }
}
