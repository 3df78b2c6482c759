/* For the files behind picks.h: finds one row again under whatever name it has. */
#pragma once

#include "eventdb/picker/picks.h"

/* What one item selects where the picks are. */
struct selection *picks_select(const struct picks *picks, const char *item, GError **error);

/* Whether `selection` has that row of `theirs`. */
bool picks_has_row(const struct selection *selection, const struct selection *theirs,
                   const struct row *row);
/* The first row of `selection` that `other` has too, or NULL. */
const struct row *picks_find_shared_row(const struct selection *selection,
                                        const struct selection *other);
