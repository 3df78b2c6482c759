/* What the Events and Sets views share: the core that is chosen, and what is picked for it. For the
 * app's own machine that is the running selection; any other core has a draft of its own. */
#pragma once

#include "eventdb/picker/picks.h"
#include "tui/app/app.h"

#define PICKER_ALL "all"
#define PICKER_HOST "host"

struct core_picks {
    struct machine machine;
    struct picks *picks;
    char *set_name;    /* or NULL: the set that was last switched to or saved */
    char **kept_items; /* NULL until the first edit; then as they were before it, or last saved */
};

struct picker {
    struct app *app;
    struct machine *own_host;       /* where the app's machine is not the host */
    GPtrArray *drafts;              /* struct core_picks */
    struct core_picks *own, *draft; /* for the app's machine, and for the chosen core */
    bool shows_all;                 /* every core is searched; the picks are then those of `own` */
    unsigned revision;

    /* What the picks in `own` were made from. */
    char **followed_items;
    const struct schema *schema; /* of a file or a simulation; else NULL */
    GPtrArray *stored_names, *stored_reasons;
    struct stored_counts stored;

    char *labelled_item, *label; /* or NULL: picker_label's last question and answer */
};

/* The app's picker, which is made on first use. */
struct picker *picker_of(struct app *app);
void picker_free(struct picker *picker);

const struct machine *picker_host(const struct picker *picker);

/* Whether the picks are those of a source that the app shows. */
bool picker_is_counting(const struct picker *picker);

/* Valid until the next call of a picker function. *revision changes whenever the picks do. */
const struct picks *picker_picks(struct picker *picker, unsigned *revision);

/* The same for the app's own machine, whichever core is chosen. */
const struct picks *picker_own_picks(struct picker *picker);

/* The short label of a row that is an event of the core itself; else NULL. Valid until the next
 * call. */
const char *picker_label(struct picker *picker, const struct row *row);

/* A core's name, "host" or "all". */
void picker_go_to(struct picker *picker, const char *core);
/* Draws the core's title, and what picking there means; see draw_put. */
void picker_describe(struct picker *picker, struct area *line);

/* Takes the items over. Tells the user of a failure, which changes nothing. */
bool picker_apply(struct picker *picker, char **items);
/* Picks or drops an event, a preset or a metric, and says what came of it. */
void picker_toggle(struct picker *picker, const char *name);
/* Picks just that item, which is a set with its "@", or a hardware group. */
bool picker_switch(struct picker *picker, const char *item);

/* Notes that the chosen core's picks, as they are now, can be had again. */
void picker_keep(struct picker *picker);
/* Picks that were made by hand and are in no set, the chosen core's before others; or NULL. */
struct core_picks *picker_find_unsaved(struct picker *picker);
/* If there are any, asks whether to quit without them, and is true. */
bool picker_ask_to_quit(struct picker *picker);

/* Deals with the keys that choose a core, add typed items and save a set. False for others. */
bool picker_act(struct picker *picker, const struct key_input *input);
