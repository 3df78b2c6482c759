/* libelf and libdw unpack whatever a file says, so a small one could take any amount of memory. */
#pragma once

#include "backend/symbols/elf_file.h"

enum {
    MAX_ZLIB_RATIO = 1032 /* of unpacked to packed bytes */
};

/* Whether the sections of a file of that size, with its tables of symbols and names unpacked, take
 * memory in step with the file. */
bool elf_bounds_hold(Elf *elf, uint64_t file_size);
/* The same for the symbols that some distributions pack into the section .gnu_debugdata. */
bool elf_bounds_hold_for_packed(Elf *elf);
