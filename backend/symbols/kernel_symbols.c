#include "backend/symbols/kernel_symbols.h"

#include "backend/symbols/kernel_printer.h"
#include "backend/symbols/ranges.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIST_PATH "/proc/kallsyms"
/* Of the bytes before each function, which count as a part of it: they hold its thunks, and a frame
 * that was interrupted at its first instruction is looked up there. */
#define PADDING_PREFIX "__pfx_"

enum {
    LINE_SIZE = 1024,
    MAX_PADDING_SIZE = 64,
    FIRST_CODE_ADDRESS = 4096,
    BUFFER_SIZE = 64 << 10, /* /proc would have stdio ask for 1 KiB at a time */
    /* No sizes are listed. This keeps code that is loaded later from the name before it. */
    MAX_FUNCTION_SIZE = 128 << 10
};

struct kernel_symbols {
    struct kernel_printer *printer; /* or NULL */
    GTree *printed;                 /* ranges, with their names */
    GStringChunk *names;
    bool has_read_list;
    struct symbol_table *list; /* or NULL */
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

static bool read_function(FILE *file, struct listed_symbol *symbol)
{
    while (read_symbol(file, symbol)) {
        if (strchr("tTwW", symbol->type)) {
            return true;
        }
    }
    return false;
}

/* Functions that the code of the boot calls too have a second name for that, which may be first. */
static const char *plain_name(const char *name)
{
    return g_str_has_prefix(name, "__pi_") ? name + strlen("__pi_") : name;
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
    uint64_t last = 0, padding = 0;
    for (struct listed_symbol symbol; table && read_function(file, &symbol);
         last = symbol.address) {
        if (symbol.address == 0) {
            g_clear_pointer(&table, symbol_table_free);
        } else if (symbol.address == last) {
            continue;
        } else if (g_str_has_prefix(symbol.name, PADDING_PREFIX)) {
            padding = symbol.address;
        } else {
            /* The symbols of modules are not in order. */
            const bool is_padded = padding && symbol.address - padding <= MAX_PADDING_SIZE;
            symbol_table_add(table, is_padded ? padding : symbol.address, MAX_FUNCTION_SIZE, false,
                             plain_name(symbol.name));
            padding = 0;
        }
    }
    fclose(file);
    if (table) {
        symbol_table_sort(table);
    }
    return table;
}

/* BPF would name addresses whatever kernel.kptr_restrict says, so the list decides. */
static bool shows_addresses(void)
{
    FILE *file = fopen(LIST_PATH, "re");
    if (!file) {
        return false;
    }
    struct listed_symbol first;
    const bool is_shown = read_function(file, &first) && first.address != 0;
    fclose(file);
    return is_shown;
}

struct kernel_symbols *kernel_symbols_new(void)
{
    if (!shows_addresses()) {
        return NULL;
    }
    struct kernel_symbols *symbols = g_new(struct kernel_symbols, 1);
    *symbols = (struct kernel_symbols){.printer = kernel_printer_new(),
                                       .printed = ranges_new(),
                                       .names = g_string_chunk_new(LINE_SIZE)};
    return symbols;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    g_clear_pointer(&symbols->printer, kernel_printer_free);
    g_clear_pointer(&symbols->list, symbol_table_free);
    g_tree_unref(symbols->printed);
    g_string_chunk_free(symbols->names);
    g_free(symbols);
}

/* NULL where only the list can tell. */
static const struct range *find_printed(struct kernel_symbols *symbols, uint64_t address)
{
    const struct range *known = ranges_find(symbols->printed, address);
    if (known || !symbols->printer) {
        return known;
    }
    struct code_range code;
    g_autofree char *name = kernel_printer_find(symbols->printer, address, &code);
    if (name && g_str_has_prefix(name, PADDING_PREFIX)) {
        g_free(name);
        name = kernel_printer_find(symbols->printer, code.end, &(struct code_range){0});
    }
    if (!name) {
        return NULL;
    }
    ranges_add(symbols->printed,
               (struct range){.start = code.start,
                              .end = code.end,
                              .name = g_string_chunk_insert(symbols->names, plain_name(name))});
    return ranges_find(symbols->printed, address);
}

const char *kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address,
                                struct code_range *code)
{
    if (address < FIRST_CODE_ADDRESS) {
        return NULL;
    }
    const struct range *printed = find_printed(symbols, address);
    if (printed) {
        *code = (struct code_range){printed->start, printed->end};
        return printed->name;
    }
    if (!symbols->has_read_list) {
        symbols->has_read_list = true;
        symbols->list = kernel_symbols_read(LIST_PATH);
    }
    return symbols->list ? symbol_table_find(symbols->list, address, code) : NULL;
}

uint64_t kernel_symbols_find_address(const char *name)
{
    FILE *file = fopen(LIST_PATH, "re");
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
