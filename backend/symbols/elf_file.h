/* Sections of an ELF file that may be damaged, or be rewritten while it is read. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* Borrows the descriptor. The file is read and not mapped, which would raise SIGBUS if it were then
 * truncated. NULL on failure, or if it is beyond elf_bounds.h; libelf's functions accept that. */
Elf *elf_file_begin(int fd);
/* Or NULL. Free with g_bytes_unref. */
GBytes *elf_file_build_id(Elf *elf);
/* In hexadecimal. Free with g_free. */
char *elf_file_print_build_id(GBytes *build_id);
bool elf_file_has_build_id(int fd, GBytes *build_id);

/* The name, or "". */
const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header);
/* The first section of that name that has bytes in the file, or NULL. */
Elf_Scn *elf_file_find_section(Elf *elf, const char *name, GElf_Shdr *header);
/* Its bytes, which last as long as the Elf does; or NULL, and a size of 0. */
const uint8_t *elf_file_read_section(Elf_Scn *section, size_t *size);
