/* The instructions of an Alpha program, by address. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum alpha_class {
    ALPHA_OTHER,
    ALPHA_FLOP,
    ALPHA_MEMOP,
    ALPHA_INTOP,
    ALPHA_CLASS_COUNT
};

struct alpha_text;

/* From an ELF file, or from the bare instructions, which are `size` bytes at `start`. */
struct alpha_text *alpha_text_new(const char *path, uint64_t start, uint64_t size, GError **error);
void alpha_text_free(struct alpha_text *text);

/* False where the program has no instruction. */
bool alpha_text_class(const struct alpha_text *text, uint64_t address, enum alpha_class *class);
