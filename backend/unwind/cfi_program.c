#include "backend/unwind/cfi_program.h"

#include <dwarf.h>
#include <glib.h>
#include <string.h>

enum {
    MAX_REMEMBERED = 8,
    MAX_INSTRUCTIONS = 1 << 16,
    /* Three instructions have their operand in the low bits of the opcode. */
    OPERAND_BITS = 0x3f,
    /* pc-relative signing of return addresses, which elfutils 0.188 has no name for */
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c
};

struct cfi_program {
    const struct abi *abi;
    const Dwarf_CIE *cie;
    struct cfi_bytes bytes;
    uint64_t location, address; /* where the row begins, and where the rule is wanted */
    struct unwind_rule row, initial, remembered[MAX_REMEMBERED];
    size_t remembered_count;
};

static uint64_t read_fixed(struct cfi_bytes *bytes, size_t size)
{
    uint64_t value = 0;
    if ((size_t)(bytes->end - bytes->next) < size) {
        bytes->failed = true;
        return 0;
    }
    memcpy(&value, bytes->next, size);
    bytes->next += size;
    return GUINT64_FROM_LE(value);
}

static uint64_t read_leb128(struct cfi_bytes *bytes, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint64_t byte = read_fixed(bytes, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80)) {
            return is_signed && byte & 0x40 ? value | UINT64_MAX << shift << 7 : value;
        }
    }
    bytes->failed = true;
    return 0;
}

uint64_t cfi_bytes_read(struct cfi_bytes *bytes, unsigned encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return read_fixed(bytes, 8);
    case DW_EH_PE_udata4:
        return read_fixed(bytes, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)read_fixed(bytes, 4);
    case DW_EH_PE_udata2:
        return read_fixed(bytes, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)read_fixed(bytes, 2);
    case DW_EH_PE_uleb128:
    case DW_EH_PE_sleb128:
        return read_leb128(bytes, encoding & DW_EH_PE_signed);
    default:
        bytes->failed = true;
        return 0;
    }
}

struct cfi_bytes cfi_bytes_read_block(struct cfi_bytes *bytes)
{
    const uint64_t size = read_leb128(bytes, false);
    bytes->failed |= size > (size_t)(bytes->end - bytes->next);
    const uint8_t *start = bytes->next;
    bytes->next += bytes->failed ? 0 : size;
    return (struct cfi_bytes){start, bytes->next, bytes->failed};
}

/* Offsets wrap around, so a negative one is a large number. */
static bool fits_offset(uint64_t offset)
{
    return offset == (uint64_t)(int32_t)offset;
}

static struct rule_operand from_cfa(enum operand_kind kind, uint64_t offset)
{
    return fits_offset(offset) ? (struct rule_operand){(int32_t)offset, BASE_CFA, kind}
                               : (struct rule_operand){0};
}

static struct rule_operand from_register(uint64_t number, uint64_t offset)
{
    return number < ABI_REGISTERS && fits_offset(offset)
               ? (struct rule_operand){(int32_t)offset, (uint8_t)number, OPERAND_SUM}
               : (struct rule_operand){0};
}

static bool skip_opcode(struct cfi_bytes *bytes, uint8_t opcode)
{
    const bool is_next = bytes->next < bytes->end && *bytes->next == opcode;
    bytes->next += is_next;
    return is_next;
}

static bool is_all_read(const struct cfi_bytes *bytes)
{
    return !bytes->failed && bytes->next == bytes->end;
}

/* Expressions that unwinding needs all begin with a register and an offset. */
static struct rule_operand read_sum(struct cfi_bytes *expression)
{
    const uint64_t number = read_fixed(expression, 1) - DW_OP_breg0;
    const uint64_t offset = read_leb128(expression, true);
    return number <= DW_OP_breg31 - DW_OP_breg0 ? from_register(number, offset)
                                                : (struct rule_operand){0};
}

/* Makes an address stand for the word there. */
static void dereference(struct rule_operand *address)
{
    address->kind = address->kind == OPERAND_SUM ? OPERAND_STORED : OPERAND_UNKNOWN;
}

/* One expression covers all stubs of an x86 PLT. It adds a word where the address is so far into
 * its stub of 16 bytes that this has pushed one. */
static bool skip_plt_expression(struct cfi_bytes *expression, uint64_t address, uint64_t *addend)
{
    static const uint8_t BEFORE[] = {DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and};
    static const uint8_t AFTER[] = {DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus};
    const uint8_t *next = expression->next;
    if (expression->end - next != sizeof BEFORE + 1 + sizeof AFTER ||
        memcmp(next, BEFORE, sizeof BEFORE) != 0 ||
        memcmp(next + sizeof BEFORE + 1, AFTER, sizeof AFTER) != 0) {
        return false;
    }
    *addend = DW_OP_lit0 + address % 16 >= next[sizeof BEFORE] ? WORD_SIZE : 0;
    expression->next = expression->end;
    return true;
}

/* Beside PLTs, these are in signal frames and in functions that align their stack. */
static void define_cfa_by_expression(struct cfi_program *program)
{
    struct cfi_bytes expression = cfi_bytes_read_block(&program->bytes);
    struct rule_operand cfa = read_sum(&expression);
    uint64_t addend = 0;
    if (!skip_plt_expression(&expression, program->address, &addend)) {
        if (skip_opcode(&expression, DW_OP_deref)) {
            dereference(&cfa);
        }
        addend = skip_opcode(&expression, DW_OP_plus_uconst) ? read_leb128(&expression, false) : 0;
    }
    program->row.cfa =
        is_all_read(&expression) && fits_offset(addend) ? cfa : (struct rule_operand){0};
    program->row.cfa_addend = (int32_t)addend;
}

static void define_cfa(struct cfi_program *program, uint64_t number, uint64_t offset)
{
    program->row.cfa = from_register(number, offset);
    program->row.cfa_addend = 0;
}

/* NULL for a register that is not followed. */
static struct rule_operand *column_of(const struct cfi_program *program, struct unwind_rule *row,
                                      uint64_t number)
{
    return number == program->cie->return_address_register ? &row->return_address
           : number == program->abi->frame_pointer         ? &row->frame_pointer
           : number == program->abi->extra_register        ? &row->extra_register
                                                           : NULL;
}

static void set_column(struct cfi_program *program, uint64_t number, struct rule_operand value,
                       bool is_undefined)
{
    struct rule_operand *column = column_of(program, &program->row, number);
    if (column) {
        *column = value;
    }
    if (column == &program->row.return_address) {
        program->row.kind = is_undefined ? RULE_ROOT : RULE_CALL;
    }
}

static uint64_t read_factored(struct cfi_program *program, bool is_signed)
{
    return read_leb128(&program->bytes, is_signed) * (uint64_t)program->cie->data_alignment_factor;
}

/* Reads the rest of an instruction that tells where a register is. */
static struct rule_operand read_column(struct cfi_program *program, uint8_t opcode, uint64_t number)
{
    switch (opcode) {
    case DW_CFA_offset:
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return from_cfa(OPERAND_STORED,
                        read_factored(program, opcode == DW_CFA_offset_extended_sf));
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return from_cfa(OPERAND_SUM, read_factored(program, opcode == DW_CFA_val_offset_sf));
    case DW_CFA_same_value:
        return from_register(number, 0);
    case DW_CFA_register:
        return from_register(read_leb128(&program->bytes, false), 0);
    case DW_CFA_restore:
    case DW_CFA_restore_extended: {
        const struct rule_operand *initial = column_of(program, &program->initial, number);
        return initial ? *initial : (struct rule_operand){0};
    }
    case DW_CFA_expression:
    case DW_CFA_val_expression: {
        struct cfi_bytes expression = cfi_bytes_read_block(&program->bytes);
        struct rule_operand value = read_sum(&expression);
        if (opcode == DW_CFA_expression) {
            dereference(&value);
        }
        return is_all_read(&expression) ? value : (struct rule_operand){0};
    }
    default:
        program->bytes.failed |= opcode != DW_CFA_undefined;
        return (struct rule_operand){0};
    }
}

static void run_instruction(struct cfi_program *program)
{
    struct cfi_bytes *bytes = &program->bytes;
    struct unwind_rule *row = &program->row;
    const uint8_t byte = *bytes->next++;
    const bool has_operand = byte > OPERAND_BITS;
    const uint8_t opcode = has_operand ? byte & ~OPERAND_BITS : byte;
    const uint64_t step = program->cie->code_alignment_factor;
    uint64_t number = byte & OPERAND_BITS;
    switch (opcode) {
    case DW_CFA_advance_loc:
        program->location += number * step;
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        program->location += read_fixed(bytes, 1U << (opcode - DW_CFA_advance_loc1)) * step;
        break;
    case DW_CFA_def_cfa:
        number = read_leb128(bytes, false);
        define_cfa(program, number, read_leb128(bytes, false));
        break;
    case DW_CFA_def_cfa_sf:
        number = read_leb128(bytes, false);
        define_cfa(program, number, read_factored(program, true));
        break;
    case DW_CFA_def_cfa_register:
        number = read_leb128(bytes, false);
        define_cfa(program, row->cfa.kind == OPERAND_SUM ? number : BASE_CFA,
                   (uint64_t)row->cfa.offset);
        break;
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        define_cfa(program, row->cfa.kind == OPERAND_SUM ? row->cfa.base : BASE_CFA,
                   opcode == DW_CFA_def_cfa_offset ? read_leb128(bytes, false)
                                                   : read_factored(program, true));
        break;
    case DW_CFA_def_cfa_expression:
        define_cfa_by_expression(program);
        break;
    case DW_CFA_remember_state:
        if (!(bytes->failed |= program->remembered_count == MAX_REMEMBERED)) {
            program->remembered[program->remembered_count++] = *row;
        }
        break;
    case DW_CFA_restore_state:
        if (!(bytes->failed |= program->remembered_count == 0)) {
            *row = program->remembered[--program->remembered_count];
        }
        break;
    case DW_CFA_GNU_args_size:
        read_leb128(bytes, false);
        break;
    /* Whether a return address is signed does not matter, since each is stripped. */
    case DW_CFA_AARCH64_negate_ra_state:
    case CFA_NEGATE_RA_STATE_WITH_PC:
    case DW_CFA_nop:
        break;
    default:
        number = has_operand ? number : read_leb128(bytes, false);
        set_column(program, number, read_column(program, opcode, number),
                   opcode == DW_CFA_undefined);
    }
}

static bool run_to_address(struct cfi_program *program, struct cfi_bytes bytes)
{
    program->bytes = bytes;
    for (int count = 0; program->bytes.next < bytes.end && program->location <= program->address;
         count++) {
        run_instruction(program);
        if (program->bytes.failed || count == MAX_INSTRUCTIONS) {
            return false;
        }
    }
    return !bytes.failed;
}

struct unwind_rule cfi_program_run(const struct abi *abi, const Dwarf_CIE *cie,
                                   struct cfi_bytes instructions, uint64_t start, uint64_t address)
{
    struct cfi_program program = {.abi = abi, .cie = cie, .location = start, .address = address};
    /* A register that no instruction names keeps its value; but a call overwrites the link. */
    program.row = (struct unwind_rule){.kind = RULE_CALL,
                                       .frame_pointer = from_register(abi->frame_pointer, 0)};
    if (abi->has_link_register) {
        program.row.return_address = from_register(cie->return_address_register, 0);
    } else {
        program.row.extra_register = from_register(abi->extra_register, 0);
    }
    const struct cfi_bytes common = {cie->initial_instructions, cie->initial_instructions_end,
                                     false};
    const bool has_started = run_to_address(&program, common);
    program.initial = program.row;
    return has_started && run_to_address(&program, instructions)
               ? program.row
               : (struct unwind_rule){.kind = RULE_NONE};
}
