/* The inside of a picker, for picker.c and picker_dialogs.c. */
#pragma once

#include "tui/picker/picker.h"

#define PICKER_ALL "all"
#define PICKER_HOST "host"

struct core_picks {
    struct machine machine;
    struct picks *picks;
    char *set_name; /* or NULL: the set that was last switched to or saved */
};

struct picker {
    struct app *app;
    struct machine *own_host;       /* where the app's machine is not the host */
    GPtrArray *drafts;              /* struct core_picks */
    struct core_picks *own, *draft; /* for the app's machine, and for the chosen core */
    bool shows_all;
    unsigned revision;

    /* What the picks in `own` were made from. */
    char **followed_items;
    const struct schema *schema; /* of a file or a simulation; else NULL */
    GPtrArray *stored_names;
    struct stored_counts stored;
};
