/* The screen. */
#pragma once

#include "backend/session/session.h"
#include "backend/sources/live/live.h"

enum tui_start {
    TUI_PROCESSES, /* `hwtop` alone */
    TUI_COUNTERS,  /* a source */
    TUI_HOT_SPOTS, /* a source, in that view */
    TUI_BROWSER,   /* `hwtop browse` */
};

/* The caller keeps ownership of everything here. */
struct tui_options {
    enum tui_start start;
    const struct machine *machine;  /* the host, or --core */
    struct source *source;          /* or NULL */
    const struct target *target;    /* that of a live source, or NULL */
    const char *const *files;       /* that a stored source reads, or NULL */
    const char *const *items;       /* from -e and -s; may be empty */
    unsigned scopes;                /* --per-thread and its like, as SCOPE_BITs */
    enum live_method method;        /* --backend */
    struct session_options session; /* an interval of 0 means the user's setting */
    bool all_cores;                 /* --core all */
    const char *query;              /* or NULL */
    const char *hot_row;            /* or NULL: what TUI_HOT_SPOTS ranks first */
    const char *theme;              /* or NULL */
};

/* Why the screen has ended. Neither field is set after -n or an error. */
struct tui_end {
    bool by_key;
    int signal; /* SIGINT for Ctrl-C; or 0 */
};

/* What Hot spots samples for `items`, which may be empty. With TUI_HOT_SPOTS and `hot_row` as the
 * item, a source that takes these samples from its start saves the view from starting them late. */
struct sample_request tui_sample_request(const struct tui_options *options,
                                         const char *const *items);

/* Runs until the user quits, and restores the terminal on every way out. A launched command must
 * have a terminal of its own, and the caller deals with it afterwards. */
bool tui_run(const struct tui_options *options, struct tui_end *end, GError **error);
