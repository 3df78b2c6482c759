/* The functions of the running kernel. */
#pragma once

#include "backend/symbols/symbol_table.h"

/* Reads a file like /proc/kallsyms. A module's function is named "function\t[module]". NULL when
 * the kernel hides the file or its addresses. */
struct symbol_table *kernel_symbols_read(const char *path);
