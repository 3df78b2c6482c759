/* The functions of the running kernel. */
#pragma once

#include "backend/symbols/symbol_table.h"

struct kernel_symbols;

/* NULL when the kernel hides /proc/kallsyms or its addresses. */
struct kernel_symbols *kernel_symbols_new(void);
void kernel_symbols_free(struct kernel_symbols *symbols);
/* The name, or NULL. Where there is one, it also sets `code`. A module's function is named
 * "function\t[module]". Of several names for one address it gives the first, as the kernel's own
 * backtraces do. */
const char *kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address,
                                struct code_range *code);

/* All those names, from a file like /proc/kallsyms. NULL when it or its addresses are hidden. */
struct symbol_table *kernel_symbols_read(const char *path);
/* The address of one symbol, or 0. */
uint64_t kernel_symbols_find_address(const char *name);
bool kernel_symbols_have_build_id(GBytes *build_id);
