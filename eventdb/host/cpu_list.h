/* Lists of CPUs, such as "0-3,8", as sorted arrays of int. */
#pragma once

#include "base/error.h"

enum {
    CPU_LIST_LIMIT = 16384 /* above the highest number that Linux gives a CPU */
};

/* NULL, with a usage error, for text that is no such list. */
GArray *cpu_list_parse(const char *text, GError **error);
bool cpu_list_has(const GArray *list, int cpu);

GArray *cpu_list_online(GError **error);
/* The CPUs that the user names, of which each must be online; all online ones for NULL. */
GArray *cpu_list_choose(const char *text, GError **error);
