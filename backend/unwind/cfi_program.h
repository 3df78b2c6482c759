/* Runs the instructions of DWARF's call frame information (DWARF 5, section 6.4).
 *
 * libdw can do so too, but it allocates a row for as many registers as an instruction names, and
 * copies that for each state to remember. So a few damaged bytes take gigabytes there. This follows
 * only the registers of a rule, and allocates nothing. */
#pragma once

#include "backend/unwind/rule.h"

#include <elfutils/libdw.h>

/* Reading past the end gives zeroes and sets `failed`, so one check after many values is enough. */
struct cfi_bytes {
    const uint8_t *next, *end;
    bool failed;
};

/* A number in the form that the low four bits of a DW_EH_PE_ encoding give. */
uint64_t cfi_bytes_read(struct cfi_bytes *bytes, unsigned encoding);
/* A length, and then so many bytes. */
struct cfi_bytes cfi_bytes_read_block(struct cfi_bytes *bytes);

/* The rule at `address` in the function at `start`, whose FDE has those instructions. Its kind is
 * RULE_CALL, RULE_ROOT or RULE_NONE. */
struct unwind_rule cfi_program_run(const struct abi *abi, const Dwarf_CIE *cie,
                                   struct cfi_bytes instructions, uint64_t start, uint64_t address);
