/* Go's runtime keeps a table of its functions, which stripping leaves in place. */
#pragma once

#include "backend/symbols/elf_file.h"
#include "backend/symbols/symbol_table.h"

/* Adds them, if it is a program of Go 1.16 or later in hwtop's byte order. */
void go_symbols_add(Elf *elf, struct symbol_table *table);
