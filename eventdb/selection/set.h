/* Named lists of events, metrics and other sets: hwtop-set(5). */
#pragma once

#include "base/error.h"

#define SET_FOLDER "sets"

struct set_item {
    char *heading; /* "" for none */
    char *text;
};

struct set {
    char *name, *title, *description, *core;
    bool is_builtin;
    GPtrArray *items; /* struct set_item */
};

/* An empty set. */
struct set *set_new(const char *name);
void set_add(struct set *set, const char *heading, const char *text);
void set_free(struct set *set);
/* Whether set_load takes the name for a file's path, as it does "board.ini". */
bool set_is_path(const char *name);

/* The user's set of that name, or else the built-in one. An unknown name is a usage error.
 * datafile_names(SET_FOLDER) lists them. */
struct set *set_load(const char *name, GError **error);
/* The file that set_load would read; NULL for a built-in or unknown set. Free with g_free. */
char *set_find_file(const char *name);
/* Writes it among the user's sets, in one step. */
bool set_save(const struct set *set, GError **error);
/* Deletes the user's set of that name. */
bool set_remove(const char *name, GError **error);

/* The cores that the sets among `items` were prepared for, each once. A set without a core has
 * those of the sets that it includes. Free with g_strfreev. */
char **set_cores_of(const char *const *items);
