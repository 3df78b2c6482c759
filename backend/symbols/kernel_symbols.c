#include "backend/symbols/kernel_symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_SIZE = 1024,
    BUFFER_SIZE = 64 << 10, /* /proc would have stdio ask for 1 KiB at a time */
    /* No sizes are listed. This keeps code that is loaded later from the name before it. */
    MAX_FUNCTION_SIZE = 128 << 10
};

struct listed_symbol {
    uint64_t address;
    char type;
    const char *name; /* a module's name may follow, after a tab */
    char line[LINE_SIZE];
};

static bool read_symbol(FILE *file, struct listed_symbol *symbol)
{
    while (fgets_unlocked(symbol->line, sizeof symbol->line, file)) {
        char *rest = NULL;
        symbol->address = strtoull(symbol->line, &rest, 16);
        char *end = strchrnul(rest, '\n');
        *end = '\0';
        if ((size_t)(end - rest) > strlen(" t ")) {
            symbol->type = rest[1];
            symbol->name = rest + strlen(" t ");
            return true;
        }
    }
    return false;
}

struct symbol_table *kernel_symbols_read(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        return NULL;
    }
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    setvbuf(file, buffer, _IOFBF, BUFFER_SIZE);
    struct symbol_table *table = symbol_table_new();
    for (struct listed_symbol symbol; table && read_symbol(file, &symbol);) {
        if (!strchr("tTwW", symbol.type)) {
            continue;
        }
        if (symbol.address == 0) {
            g_clear_pointer(&table, symbol_table_free);
        } else if (!g_str_has_prefix(symbol.name, "__pfx_")) { /* padding before each function */
            symbol_table_add(table, symbol.address, MAX_FUNCTION_SIZE, false, symbol.name);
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
    for (struct listed_symbol symbol; file && read_symbol(file, &symbol);) {
        if (g_str_equal(symbol.name, name)) {
            found = symbol.address;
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
