/* The call frame information of a program or library: its .eh_frame and .debug_frame. */
#pragma once

#include "backend/model/code_file.h"
#include "backend/unwind/rule.h"

struct cfi;

/* Copies what it needs, so the file may then change or go. NULL unless that is an ELF file of the
 * architecture, which may be NULL. */
struct cfi *cfi_read(const struct abi *abi, int fd, bool is_vdso);
/* Whether the file's debug file may have more rules. */
bool cfi_lacks_debug_frame(const struct cfi *cfi);
/* Adds those. Call it once at most. */
void cfi_add_debug_file(struct cfi *cfi, int fd);
void cfi_free(struct cfi *cfi);

/* The function with rules that has an address, as objdump numbers it. False if there is none. */
bool cfi_find_function(const struct cfi *cfi, uint64_t address, struct code_range *function);
/* The rule for the code at an offset in the file. */
struct unwind_rule cfi_find_rule(const struct cfi *cfi, uint64_t offset);
