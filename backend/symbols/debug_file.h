/* Finds the files into which a program's symbols and DWARF were split off. libdw's own search knows
 * no containers, and would ask a server. Each is looked for in the root of `task`, then in hwtop's.
 */
#pragma once

#include "backend/symbols/elf_file.h"

#include <sys/types.h>

/* The debug file of the program at `path`, by build id or by its debug link; or -1. */
int debug_file_open(Elf *program, const char *path, pid_t task);

struct dwarf_files {
    int main;   /* the program or its debug file; -1 if neither has DWARF */
    int shared; /* what dwz has moved out of several such files, or -1 */
};

/* The caller closes them. */
struct dwarf_files debug_file_open_dwarf(int program, const char *path, pid_t task);
