/* Cuts a name that is too long where it is like its neighbours, so that it keeps what tells it from
 * each of them: "syscalls…_enter_fsync", and not "syscalls:sys_enter_f…". */
#pragma once

#include "tui/terminal/draw.h"

/* NULL, or the name of an element of a list. */
typedef const char *alike_name_getter(size_t index, const void *context);

/* The names that are shown together: elements `first` to before `end`. */
struct alike_names {
    alike_name_getter *get;
    const void *context;
    size_t first, end;
};

/* The name, with "…" for each part that it drops; or all of it, where cutting its end will do.
 * Free with g_free. */
char *alike_cut(const struct alike_names *names, const char *name, int width);
void alike_draw(const struct alike_names *names, struct area area, enum align align, enum role role,
                const char *name);
