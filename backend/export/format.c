#include "backend/export/format.h"

#include <glib.h>

enum format format_of_stacks_file(const char *name)
{
    static const struct {
        const char *ending;
        enum format format;
    } endings[] = {{".svg", FORMAT_SVG},
                   {".folded", FORMAT_FOLDED},
                   {".pprof", FORMAT_PPROF},
                   {".pb.gz", FORMAT_PPROF}};
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        if (g_str_has_suffix(lower, endings[i].ending)) {
            return endings[i].format;
        }
    }
    return FORMAT_TSV;
}
