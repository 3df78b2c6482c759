/* The stubs through which calls reach other libraries. They have no symbols of their own. */
#pragma once

#include "backend/symbols/elf_file.h"
#include "backend/symbols/symbol_table.h"

#define PLT_SUFFIX "@plt"

/* Adds each stub under its function's name with PLT_SUFFIX, on x86-64 and arm64, and the rest of
 * their sections as "[plt]". The table must be sorted, and is to be sorted again. */
void plt_add_stubs(Elf *elf, struct symbol_table *table);
