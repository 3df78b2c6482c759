/* What the parts of the Hot spots view share. The view is a stack of pages, of which the last is
 * shown: Enter adds one, and Esc goes back. */
#pragma once

#include "backend/compare/profile_change.h"
#include "base/number.h"
#include "tui/app/app.h"
#include "tui/views/hot/listing.h"

/* Which samples a page is about, and how they are grouped. The strings are from hot_keep. */
struct hot_query {
    enum profile_key key;
    pid_t pid, tid;               /* only that process or thread, unless 0 */
    const char *name;             /* only the threads of that name, unless NULL */
    const struct place *function; /* only its frames, unless NULL; that of a kept group */
    bool is_of_baseline;
};

/* The answer to a query, as of one moment. Release a reference with hot_result_unref. */
struct hot_result {
    struct hot_query query;
    struct ranking *ranking;
    bool has_callers;
    char *title;        /* what is ranked */
    GPtrArray *notices; /* struct notice: what skews it or is missing from it */
    bool has_losses;
    /* The same of the baseline, with a reference, and the change from that. Or NULL. */
    struct hot_result *baseline;
    struct profile_change *changes;

    uint64_t revision; /* the watch's profile_revision */
    uint64_t due_time; /* when it is worth making again */
    bool is_slow;      /* making it would hold a key up */
};

struct hot;
struct hot_page;

struct hot_page_ops {
    unsigned situation; /* bits of enum situation, for the keys */
    /* Takes in new results, with hot_page_follow. It comes before each of the next five. */
    void (*follow)(struct hot_page *page);
    void (*draw)(struct hot_page *page, struct area area);
    bool (*act)(struct hot_page *page, const struct key_input *input);
    void (*search)(struct hot_page *page);
    /* What the cursor is on, or NULL. */
    const struct code_group *(*chosen)(struct hot_page *page);
    struct table *(*table)(struct hot_page *page);
    void (*free)(struct hot_page *page);
};

/* The first member of each page's own struct. */
struct hot_page {
    const struct hot_page_ops *ops;
    struct hot *hot;
    struct hot_query query;    /* never of one function */
    const char *object;        /* or NULL: the only one whose code a table lists */
    struct list *list;         /* or NULL */
    char *search;              /* while another page covers it */
    struct hot_result *result; /* what it shows, with a reference; NULL at first */
};

struct hot {
    struct view view;
    GPtrArray *pages;
    /* What pages refer to outlasts any profile in these. */
    GStringChunk *names;
    struct places *places;

    /* Of event.c. */
    char *name;             /* of the row or event that was asked for; NULL for the default */
    char *problem;          /* why sampling did not start, or NULL */
    struct scope sampled;   /* the part of the target that is sampled; its key is 0 for all */
    struct hot_query focus; /* the part of those samples that app->focus means */
    uint64_t focus_key;

    /* Of waits.c. */
    bool with_idle;
    unsigned wait_kinds; /* as in struct wait_choice: those that were shown last, or 0 */

    /* Of results.c. */
    GPtrArray *results; /* the latest used is last */
    uint64_t last_key_time;
    char *stretch; /* of time, that the results cover; or NULL */

    /* Of baseline.c. */
    struct profile *baseline; /* or NULL */
};

/* view.c */

/* A copy that lasts as long as the view. Equal strings get the same pointer, and NULL stays. */
const char *hot_keep(struct hot *hot, const char *text);
/* A copy with such strings, and a place that has only names. */
struct code_group hot_keep_group(struct hot *hot, const struct code_group *group);
/* The same for the function of a group that has a symbol. */
struct code_group hot_function_of(struct hot *hot, const struct code_group *group);
void hot_page_free(struct hot_page *page);
/* Turns its query to the next key. */
void hot_page_regroup(struct hot_page *page);
/* Each takes the page over. The second puts it in place of the one that is shown. */
void hot_push(struct hot *hot, struct hot_page *page);
void hot_replace(struct hot *hot, struct hot_page *page);

/* event.c: what is sampled or ranked. */

/* Turns to the row or event `name`, or with NULL keeps to the present one, for app->focus. The
 * samples so far stay if they serve for that. */
void hot_event_choose(struct hot *hot, const char *name);
void hot_event_offer(struct hot *hot);
void hot_event_toggle_sampling(struct hot *hot);
/* The `schema` of a struct profile_query, with a reference. NULL if there is nothing to rank. */
const struct schema *hot_event_schema(const struct hot *hot, GError **error);
/* Free with g_free. */
char *hot_event_title(const struct hot *hot, struct hot_query query, const struct profile *profile,
                      const struct schema *schema, const struct ranking *ranking);

/* waits.c: whether running or waiting is shown. */

struct wait_choice hot_waits_choice(const struct hot *hot);
void hot_waits_turn(struct hot *hot);
void hot_waits_toggle_idle(struct hot *hot);

/* results.c: rankings, kept for as long as making them again is needless or too dear. */

/* Brings page->result up to date with `query`, and tells whether it changed. If so, *old has the
 * reference to the one before, or NULL. There must be something to rank; see hot_event_schema. */
bool hot_page_follow(struct hot_page *page, struct hot_query query, struct hot_result **old);
/* It may be NULL. */
void hot_result_unref(struct hot_result *result);
void hot_results_forget(struct hot *hot);
/* The same question for the model. It borrows the schema. */
struct profile_query hot_profile_query(const struct hot *hot, struct hot_query query,
                                       const struct profile *profile, const struct schema *schema);
/* The total of the function that a result is limited to. */
long double hot_function_total(struct hot *hot, const struct hot_result *result);
/* The result's group that equals `group`, or NULL. */
const struct code_group *hot_result_find(const struct hot_result *result,
                                         const struct code_group *group);

/* baseline.c: samples that were kept to compare with. */

void hot_baseline_toggle(struct hot *hot);
void hot_baseline_drop(struct hot *hot);
/* NULL without a baseline, and for a group that has no count of its own. */
const struct group_change *hot_change_of(const struct hot_result *result,
                                         const struct code_group *group);
/* In points of its share. `text` has NUMBER_SIZE bytes. */
const char *hot_label_change(char *text, const struct group_change *change);
const char *hot_label_verdict(const struct group_change *change);
/* 1 or -1 for a change that is more than noise; else 0, also for NULL. */
int hot_change_sign(const struct group_change *change);

/* cells.c: what several pages draw alike. `text` has NUMBER_SIZE bytes. */

enum {
    HOT_SHARE_WIDTH = 7,
    HOT_MOST_METRICS = 6
};

const char *hot_label_share(char *text, long double part, long double whole);
const char *hot_label_count(char *text, long double count);
/* A function's name within `width` columns, as far as leaving out first the arguments of templates
 * and then namespaces makes it fit. Free with g_free. */
char *hot_shorten(const char *name, int width);
void hot_draw_name(struct area area, enum role role, const char *name);
enum role hot_name_role(const struct code_group *group);
/* A bar that is solid for the own count, and shaded on to the total. */
void hot_draw_bar(struct area area, long double own, long double total, long double whole);
/* The whole name, with the object's path, and what a name in brackets means. Free with g_free. */
char *hot_describe(const struct code_group *group);
bool hot_matches(const char *search, const struct code_group *group);
/* Wraps text at the bottom of *area, on `most_lines` at most, and cuts that part off. */
void hot_draw_note(struct area *area, enum role role, const char *text, int most_lines);
/* In place of rows, for a ranking whose total is 0. */
void hot_draw_nothing(const struct hot *hot, struct area area);
/* Fills HOT_MOST_METRICS columns, of which those that the ranking has no metric for are hidden. */
void hot_metric_columns(struct hot *hot, const struct ranking *ranking, struct column *columns);
const char *hot_label_metric(char *text, const struct ranking *ranking,
                             const struct code_group *group, size_t metric);

/* The pages. A `function` is any group that has a symbol. */

struct hot_page *hot_table_new(struct hot *hot, struct hot_query query, const char *object);
/* The cursor starts on the widest frame of `first`, unless that is NULL. */
struct hot_page *hot_flame_new(struct hot *hot, struct hot_query query,
                               const struct code_group *first);
struct hot_page *hot_calls_new(struct hot *hot, struct hot_query query,
                               const struct code_group *function);

/* It opens at the function's line or address, if it has one, or else at the hottest. */
struct hot_page *hot_code_new(struct hot *hot, struct hot_query query,
                              const struct code_group *function, enum listing_kind kind);
