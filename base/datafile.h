/* Cores, sets and themes: files that are built in, and the user's own beside them. */
#pragma once

#include "base/embedded.h"

#include <glib.h>

/* NULL when `folder` has no built-in file of that name, in any letter case. */
const struct embedded_file *datafile_find_builtin(const char *folder, const char *name);

/* $XDG_CONFIG_HOME/hwtop/FOLDER. Free with g_free. */
char *datafile_user_folder(const char *folder);
/* The path of the user's NAME.ini there, in any letter case, or NULL. Free with g_free. */
char *datafile_find_user(const char *folder, const char *name);

/* The sorted names of the built-in files and the user's, each once. Free with g_strfreev. */
char **datafile_names(const char *folder);
