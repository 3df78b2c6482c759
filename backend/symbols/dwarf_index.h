/* The source lines and inlined calls at an address, from libdw. That trusts its input and maps its
 * files, so only dwarf_process.c calls this. A compilation unit is read when it is first needed. */
#pragma once

#include "backend/symbols/debug_file.h"

struct source_frame {
    const char *function; /* demangled; "" for the one that is not inlined, which has a symbol */
    const char *file;     /* "" when it is not known */
    unsigned line;        /* or 0 */
};

typedef void source_frame_taker(const struct source_frame *frame, void *context);

struct dwarf_index;

/* Borrows the descriptors for as long as the process lasts. NULL if libdw refuses the file. */
struct dwarf_index *dwarf_index_new(struct dwarf_files files);
/* Gives each frame at the address, the outermost first; none where no unit has the address. */
void dwarf_index_find(struct dwarf_index *index, uint64_t address, source_frame_taker *take,
                      void *context);
