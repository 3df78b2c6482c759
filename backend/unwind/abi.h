/* What an unwinder must know of an architecture. Registers have DWARF's numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    WORD_SIZE = 8,
    ABI_REGISTERS = 33 /* on arm64: x0 to x30, the stack pointer and the program counter */
};

struct abi {
    uint16_t elf_machine;
    uint8_t stack_pointer, frame_pointer, program_counter;
    uint8_t return_address; /* the link register, or else a column that is no register */
    bool has_link_register;
    /* One more register that is restored in each frame, since rules may depend on it: rbx, by which
     * glibc's lazy binding finds its frame; or the link register, which a signal frame holds. */
    uint8_t extra_register;

    uint64_t sampled_mask;                /* for perf_event_attr's sample_regs_user */
    uint8_t sampled_order[ABI_REGISTERS]; /* the registers as a sample has them */

    /* Where the vdso has no rules for the return from a signal handler: its two instructions, and
     * the offset from the stack pointer of the registers that were saved, in DWARF's order. */
    uint64_t sigreturn_code;
    int32_t signal_registers;
};

extern const struct abi ABI_X86_64, ABI_ARM64;

/* That of hwtop itself, or NULL where it cannot unwind. */
const struct abi *abi_of_host(void);
/* The bits of a return address that pointer authentication leaves alone. */
uint64_t abi_address_mask(void);
