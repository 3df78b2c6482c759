/* Prepares a file's sections for libdw, which would unpack all that it knows, with zlib. That is
 * most of the time that the lines of a short profile take. */
#pragma once

#include "backend/symbols/elf_file.h"

/* Hides large sections that lines do not need, and unpacks those that they do. What cannot be
 * unpacked here is left to libdw. The memory is kept for as long as the process lasts. */
void dwarf_sections_prepare(Elf *elf);
