#include "backend/symbols/kernel_symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_SIZE = 1024,
    /* No sizes are listed. This keeps code that is loaded later from the name before it. */
    MAX_FUNCTION_SIZE = 128 << 10
};

struct symbol_table *kernel_symbols_read(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        return NULL;
    }
    struct symbol_table *table = symbol_table_new();
    for (char line[LINE_SIZE]; table && fgets(line, sizeof line, file);) {
        char *rest = NULL;
        const uint64_t address = strtoull(line, &rest, 16);
        if (strlen(g_strchomp(rest)) <= strlen(" t ") || !strchr("tTwW", rest[1])) {
            continue;
        }
        const char *name = rest + strlen(" t ");
        if (address == 0) {
            g_clear_pointer(&table, symbol_table_free);
        } else if (!g_str_has_prefix(name, "__pfx_")) { /* padding before each function */
            symbol_table_add(table, address, MAX_FUNCTION_SIZE, false, name);
        }
    }
    fclose(file);
    if (table) {
        symbol_table_sort(table);
    }
    return table;
}
