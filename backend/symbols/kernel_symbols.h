/* The functions of the running kernel. */
#pragma once

#include "backend/symbols/symbol_table.h"

/* Reads a file like /proc/kallsyms. A module's function is named "function\t[module]". NULL when
 * the kernel hides the file or its addresses. */
struct symbol_table *kernel_symbols_read(const char *path);
/* The address of one symbol, or 0. */
uint64_t kernel_symbols_find_address(const char *name);
bool kernel_symbols_have_build_id(GBytes *build_id);
