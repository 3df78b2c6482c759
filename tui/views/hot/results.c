#include "base/number.h"
#include "tui/terminal/terminal.h"
#include "tui/views/hot/hot.h"

enum {
    MOST_RESULTS = 8,
    /* Making a result again takes no more than one part in this many of the time. */
    TIME_PARTS = 20,
    SLOW_MS = 5,
    /* A tree of more frames than this takes long enough to be announced. */
    MANY_STACKS = 32768,
    /* A slow one also waits for a pause of this length between keys, and gives way to the next. */
    QUIET_MS = 1500
};

static void clear_result(gpointer data)
{
    struct hot_result *result = data;
    g_clear_pointer(&result->changes, profile_change_free);
    hot_result_unref(result->baseline);
    ranking_free(result->ranking);
    g_free(result->title);
    g_ptr_array_unref(result->notices);
}

void hot_result_unref(struct hot_result *result)
{
    if (result) {
        g_rc_box_release_full(result, clear_result);
    }
}

void hot_results_forget(struct hot *hot)
{
    g_ptr_array_set_size(hot->results, 0);
}

struct profile_query hot_profile_query(const struct hot *hot, struct hot_query query,
                                       const struct profile *profile, const struct schema *schema)
{
    struct places *places = profile_stacks(profile)->places;
    const struct place *function = query.function;
    return (struct profile_query){
        .row = schema_row(schema, 0),
        .key = query.key,
        .pid = query.pid,
        .tid = query.tid,
        .name = query.name,
        .function = function ? places_find_in_source(places, function->symbol, function->object,
                                                     function->source)
                             : NULL,
        .schema = schema,
        .waits = hot_waits_choice(hot)};
}

static bool has_callers(const struct ranking *ranking)
{
    for (guint i = 0; i < ranking->tree->groups->len; i++) {
        const struct code_group *group = call_tree_group(ranking->tree, i);
        if (group->key == ranking->tree->key && group->total > group->own) {
            return true;
        }
    }
    return false;
}

static struct hot_result *find_result(struct hot *hot, struct hot_query query);

static struct profile_side side_of(const struct hot_result *result)
{
    return (struct profile_side){.tree = result->ranking->tree, .has_losses = result->has_losses};
}

static void compare_with_baseline(struct hot *hot, struct hot_result *result)
{
    struct hot_query query = result->query;
    query.is_of_baseline = true;
    result->baseline = g_rc_box_acquire(find_result(hot, query));
    result->changes =
        profile_change_new(side_of(result->baseline), side_of(result), query.key, PROFILE_SHARES);
    g_autoptr(GPtrArray) losses = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free);
    profile_add_notices(hot->baseline, losses);
    for (guint i = 0; i < losses->len; i++) {
        const struct notice *loss = losses->pdata[i];
        g_ptr_array_add(
            result->notices,
            notice_new(loss->code, NULL, g_strconcat("in the baseline, ", loss->text, NULL)));
    }
}

/* NULL if it gave way to a key. */
static struct hot_result *make_result(struct hot *hot, struct hot_query query, bool gives_way)
{
    struct watch *watch = hot->view.app->watch;
    const uint64_t start = number_own_cpu_ns();
    const struct profile *profile = query.is_of_baseline ? hot->baseline : watch_profile(watch);
    const struct schema *schema = hot_event_schema(hot, NULL);
    g_assert(profile && schema);
    struct profile_query wanted = hot_profile_query(hot, query, profile, schema);
    wanted.is_interrupted = gives_way ? terminal_has_input : NULL;
    struct ranking *ranking = ranking_new(profile, &wanted, true);
    if (!ranking) {
        schema_unref(schema);
        return NULL;
    }
    struct hot_result *result = g_rc_box_new(struct hot_result);
    *result =
        (struct hot_result){.query = query,
                            .ranking = ranking,
                            .has_callers = has_callers(ranking),
                            .title = hot_event_title(hot, query, profile, schema, ranking),
                            .notices = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free),
                            .revision = watch->profile_revision};
    profile_add_notices(profile, result->notices);
    result->has_losses = result->notices->len > 0;
    if (ranking->tree->idle > 0) {
        g_ptr_array_add(result->notices, waits_notice_of_idle(ranking->tree->idle, "W"));
    }
    ranking_add_notices(ranking, 1, result->notices);
    if (hot->baseline && !query.is_of_baseline && !query.function) {
        compare_with_baseline(hot, result);
    }
    schema_unref(schema);
    const uint64_t cost = number_own_cpu_ns() - start;
    result->is_slow = cost > SLOW_MS * NS_PER_MS;
    result->due_time = number_now_ns() + TIME_PARTS * cost;
    return result;
}

static void announce_if_large(const struct hot *hot)
{
    const struct watch *watch = hot->view.app->watch;
    const struct profile_history *samples = history_samples(watch_history(watch));
    const struct stacks *stacks = watch->source->profile ? profile_stacks(watch->source->profile)
                                  : samples              ? profile_history_stacks(samples)
                                                         : NULL;
    if (stacks && stacks->all->len > MANY_STACKS) {
        terminal_announce("Working…");
    }
}

/* Only while frames keep coming is the view sure to be drawn again. */
static bool can_wait(const struct hot *hot, const struct hot_result *result)
{
    const struct app *app = hot->view.app;
    const struct watch *watch = app->watch;
    return result->is_slow &&
           ((watch_is_live(watch) && !app->is_paused) || watch->is_reading || watch->is_playing);
}

static bool is_due(const struct hot *hot, const struct hot_result *result)
{
    if (result->revision == hot->view.app->watch->profile_revision ||
        result->query.is_of_baseline) {
        return false;
    }
    const uint64_t now = number_now_ns();
    return !can_wait(hot, result) ||
           (now >= result->due_time && now >= hot->last_key_time + QUIET_MS * NS_PER_MS);
}

/* Takes over the result, and returns it or a newer one. */
static struct hot_result *refresh(struct hot *hot, struct hot_result *result)
{
    if (!is_due(hot, result)) {
        return result;
    }
    struct hot_result *newer = make_result(hot, result->query, can_wait(hot, result));
    if (!newer) {
        hot->last_key_time = number_now_ns();
        return result;
    }
    hot_result_unref(result);
    return newer;
}

static bool same_query(struct hot_query a, struct hot_query b)
{
    return a.key == b.key && a.pid == b.pid && a.tid == b.tid && a.name == b.name &&
           a.function == b.function && a.is_of_baseline == b.is_of_baseline;
}

/* Each would keep all the stacks from before a renewal in memory. */
static void forget_results_of_old_stacks(struct hot *hot)
{
    const struct profile_history *samples = history_samples(watch_history(hot->view.app->watch));
    for (guint i = hot->results->len; samples && i-- > 0;) {
        const struct hot_result *result = hot->results->pdata[i];
        if (!result->query.is_of_baseline && i + 1 < hot->results->len &&
            result->ranking->tree->stacks != profile_history_stacks(samples)) {
            g_ptr_array_remove_index(hot->results, i);
        }
    }
}

static struct hot_result *find_result(struct hot *hot, struct hot_query query)
{
    char *stretch = watch_describe_profile_stretch(hot->view.app->watch);
    if (g_strcmp0(stretch, hot->stretch) != 0) {
        hot_results_forget(hot);
    }
    g_free(hot->stretch);
    hot->stretch = stretch;
    forget_results_of_old_stacks(hot);

    struct hot_result *result = NULL;
    for (guint i = 0; !result && i < hot->results->len; i++) {
        if (same_query(((struct hot_result *)hot->results->pdata[i])->query, query)) {
            result = g_ptr_array_steal_index(hot->results, i);
        }
    }
    if (!result) {
        announce_if_large(hot);
    }
    result = result ? refresh(hot, result) : make_result(hot, query, false);
    if (hot->results->len == MOST_RESULTS) {
        g_ptr_array_remove_index(hot->results, 0);
    }
    g_ptr_array_add(hot->results, result);
    return result;
}

bool hot_page_follow(struct hot_page *page, struct hot_query query, struct hot_result **old)
{
    struct hot_result *result = find_result(page->hot, query);
    if (result == page->result) {
        return false;
    }
    *old = page->result;
    page->result = g_rc_box_acquire(result);
    return true;
}

/* A function's group has a file only while the tree has a namesake, so places are compared. */
static bool stands_for(const struct code_group *a, const struct code_group *b)
{
    if (a->key != KEY_OF_FUNCTION || b->key != KEY_OF_FUNCTION) {
        return code_group_equal(a, b);
    }
    return g_str_equal(a->symbol, b->symbol) && g_str_equal(a->object, b->object) &&
           g_str_equal(a->place->source, b->place->source);
}

const struct code_group *hot_result_find(const struct hot_result *result,
                                         const struct code_group *group)
{
    const struct call_tree *tree = result->ranking->tree;
    for (guint i = 0; i < tree->groups->len; i++) {
        if (stands_for(call_tree_group(tree, i), group)) {
            return call_tree_group(tree, i);
        }
    }
    return NULL;
}

long double hot_function_total(struct hot *hot, const struct hot_result *result)
{
    const struct call_tree *tree = result->ranking->tree;
    long double total = 0;
    if (!tree->graph) {
        for (uint32_t at = call_tree_node(tree, CALL_ROOT)->first_child; at;
             at = call_tree_node(tree, at)->next_sibling) {
            total += call_tree_node(tree, at)->total;
        }
        return total;
    }
    /* Where totals come from calls, those of its lines overlap if it is recursive. */
    struct hot_query query = result->query;
    const struct place *place = g_steal_pointer(&query.function);
    query.key = KEY_OF_FUNCTION;
    const struct code_group *function =
        hot_result_find(find_result(hot, query), &(struct code_group){.key = KEY_OF_FUNCTION,
                                                                      .place = place,
                                                                      .symbol = place->symbol,
                                                                      .object = place->object});
    return function ? function->total : 0;
}
