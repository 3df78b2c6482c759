#include "backend/unwind/cfi.h"
#include "backend/unwind/walk.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    STARTS = 512,
    STEPS = 32,
    STACK_START = 0x10000
};

static void walk_from(const struct abi *abi, const struct cfi *cfi, uint64_t address,
                      const uint8_t *stack, size_t size)
{
    uint64_t registers[ABI_REGISTERS];
    for (size_t i = 0; i < ABI_REGISTERS; i++) {
        const uint8_t number = abi->sampled_order[i];
        registers[i] = number == abi->program_counter ? address
                       : number == abi->stack_pointer ? STACK_START
                                                      : STACK_START + address * WORD_SIZE;
    }
    struct stack_walk walk;
    walk_start(&walk, abi, registers, stack, size);
    for (int i = 0; i < STEPS; i++) {
        const struct unwind_rule rule = cfi_find_rule(cfi, walk_address(&walk) % STARTS);
        const uint64_t before = walk.registers[abi->stack_pointer];
        if (walk_to_caller(&walk, &rule) != WALK_AT_CALLER) {
            return;
        }
        g_assert_true(rule.kind == RULE_SIGNAL || walk.registers[abi->stack_pointer] >= before);
    }
}

/* The bytes are an ELF file with its code near the start, and a stack as well. */
void fuzz_unwind(const char *data, size_t size)
{
    const int fd = memfd_create("program", 0);
    g_assert_true(write(fd, data, size) == (ssize_t)size);
    const struct abi *abi = &ABI_X86_64;
    struct cfi *cfi = cfi_read(abi, fd, false);
    if (!cfi) {
        abi = &ABI_ARM64;
        cfi = cfi_read(abi, fd, size % 2);
    }
    g_assert_true(ftruncate(fd, 0) == 0);
    /* A copy of the exact size lets ASan see a read past its end. */
    g_autofree uint8_t *stack = g_memdup2(data, size);
    for (uint64_t address = 0; cfi && address < STARTS; address++) {
        walk_from(abi, cfi, address, stack, size);
    }
    g_clear_pointer(&cfi, cfi_free);
    close(fd);
}
