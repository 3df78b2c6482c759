#include "backend/symbols/frame_pointer.h"

#include "backend/symbols/object.h"
#include "backend/unwind/cfi.h"

#include <string.h>
#include <unistd.h>

enum {
    PROLOGUE_SIZE = 96,
    PROBE_SIZE = 4096,    /* -fstack-clash-protection takes room in steps of this */
    FRAME_ALIGNMENT = 16, /* of a frame record */
    /* Beside the local variables: saved registers, and the arguments of the call. */
    MAX_PUSHED_SIZE = 16 * WORD_SIZE
};

/* The function with rules that has the address. */
static bool find_function(const struct mapped_code *code, uint64_t address,
                          struct code_range *function)
{
    if (!code->is_known || code->version != code->object->version) {
        return false;
    }
    const struct cfi *cfi = object_rules(code->object)->cfi;
    const uint64_t own = object_address(code->object, address - code->file_base);
    if (!cfi || !cfi_find_function(cfi, own, function)) {
        return false;
    }
    function->start += address - own;
    function->end += address - own;
    return true;
}

/* What the instruction takes off the stack pointer, if it is "sub $N,%rsp" or "add $-128,%rsp". */
static uint32_t room_taken(const uint8_t *instruction)
{
    uint32_t room = 0;
    if (memcmp(instruction, "\x48\x81\xec", 3) == 0) {
        memcpy(&room, instruction + 3, sizeof room);
    } else if (memcmp(instruction, "\x48\x83\xec", 3) == 0 ||
               memcmp(instruction, "\x48\x83\xc4\x80", 4) == 0) {
        room = instruction[3];
    }
    return room;
}

/* The room of the local variables. Those may still hold the frame records of earlier calls. */
static bool measure_locals(const struct mapped_code *code, uint64_t address, uint64_t *size)
{
    struct code_range function;
    uint8_t bytes[PROLOGUE_SIZE + WORD_SIZE] = {0};
    if (!find_function(code, address, &function) ||
        pread(object_open(code->object), bytes, MIN(address - function.start, PROLOGUE_SIZE),
              (off_t)(function.start - code->file_base)) <= 0 ||
        !memmem(bytes, sizeof bytes, "\x48\x89\xe5", 3)) { /* mov %rsp,%rbp */
        return false;
    }
    *size = 0;
    for (size_t at = 0; at < PROLOGUE_SIZE && *size % PROBE_SIZE == 0; at++) {
        *size += room_taken(bytes + at);
    }
    return true;
}

/* A saved register may point to the start of a function, but hardly into one. */
static bool is_return_address(struct symbols *symbols, struct task task, uint64_t address)
{
    struct mapped_code code;
    struct code_range function;
    return symbols_find_code(symbols, task, address, false, &code) &&
           find_function(&code, address - 1, &function) && address < function.end;
}

void frame_pointer_recover(struct stack_walk *walk, struct symbols *symbols, struct task task,
                           const struct mapped_code *code)
{
    const struct abi *abi = walk->abi;
    uint64_t locals = 0;
    if (abi != &ABI_X86_64 || !measure_locals(code, walk_address(walk), &locals)) {
        return;
    }
    /* Rounded down, since the last word of that room may only have aligned pushed arguments. */
    const uint64_t lowest =
        (walk->registers[abi->stack_pointer] + locals) / FRAME_ALIGNMENT * FRAME_ALIGNMENT;
    for (uint64_t frame = lowest, address = 0;
         frame < lowest + MAX_PUSHED_SIZE && walk_load(walk, frame + WORD_SIZE, &address);
         frame += FRAME_ALIGNMENT) {
        if (is_return_address(symbols, task, address)) {
            walk_set_register(walk, abi->frame_pointer, frame);
            return;
        }
    }
}
