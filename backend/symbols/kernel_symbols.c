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

uint64_t kernel_symbols_find_address(const char *name)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    uint64_t found = 0;
    for (char line[LINE_SIZE]; file && fgets(line, sizeof line, file);) {
        char *rest = NULL;
        const uint64_t address = strtoull(line, &rest, 16);
        if (strlen(g_strchomp(rest)) > strlen(" t ") && g_str_equal(rest + strlen(" t "), name)) {
            found = address;
            break;
        }
    }
    if (file) {
        fclose(file);
    }
    return found;
}

/* The file has the kernel's ELF notes, of which one is its build id. */
bool kernel_symbols_have_build_id(GBytes *build_id)
{
    g_autofree char *notes = NULL;
    size_t size = 0, id_size = 0;
    const void *id = g_bytes_get_data(build_id, &id_size);
    return id_size > 0 && g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL) &&
           memmem(notes, size, id, id_size);
}
