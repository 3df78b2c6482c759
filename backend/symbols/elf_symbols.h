/* Reads the functions of a program or library through libdw. It never asks a server. */
#pragma once

#include "backend/symbols/symbol_table.h"

#include <glib.h>
#include <sys/types.h>

/* A table by address, as objdump numbers them, which is empty if that is no ELF file. A separate
 * debug file is looked for by build id and by `path`, in the root of `task` and then in hwtop's.
 * Closes `fd`. */
struct symbol_table *elf_symbols_read(int fd, const char *path, pid_t task);

struct code_segment {
    uint64_t offset, address, size;
};

/* The file's executable segments, as struct code_segment. */
GArray *elf_symbols_list_code(int fd);

/* A file with a copy of the vdso, which is the same in every process of hwtop's word size; or -1.
 */
int elf_symbols_open_vdso(void);
