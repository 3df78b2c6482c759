#include "backend/unwind/abi.h"

#include <elf.h>
#include <stddef.h>

/* Samples have the registers in the order of each architecture's asm/perf_regs.h. */
const struct abi ABI_X86_64 = {
    .elf_machine = EM_X86_64,
    .stack_pointer = 7,
    .frame_pointer = 6,
    .program_counter = 16,
    .return_address = 16,
    .extra_register = 3,
    .sampled_mask = 0xff01ff, /* all but the flags and the segments */
    .sampled_order = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15}};

const struct abi ABI_ARM64 = {
    .elf_machine = EM_AARCH64,
    .stack_pointer = 31,
    .frame_pointer = 29,
    .program_counter = 32,
    .return_address = 30,
    .has_link_register = true,
    .extra_register = 30,
    .sampled_mask = 0x1e0000000, /* compilers find frames by no others */
    .sampled_order = {29, 30, 31, 32},
    .sigreturn_code = 0xd4000001d2801168, /* mov x8, #__NR_rt_sigreturn; svc #0 */
    /* After siginfo_t, the start of ucontext_t, and the address of the fault. */
    .signal_registers = 128 + 176 + 8};

const struct abi *abi_of_host(void)
{
#if defined(__x86_64__) && defined(__LP64__)
    return &ABI_X86_64;
#elif defined(__AARCH64EL__)
    return &ABI_ARM64;
#else
    return NULL;
#endif
}

uint64_t abi_address_mask(void)
{
#ifdef __aarch64__
    /* Which bits hold the signature depends on how the kernel was built. XPACLRI clears them in the
     * link register of a user address, and does nothing on a core without the feature. */
    register uint64_t mask __asm__("x30") = (UINT64_C(1) << 55) - 1;
    __asm__("hint #7" : "+r"(mask));
    return mask;
#else
    return UINT64_MAX;
#endif
}
