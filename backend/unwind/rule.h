/* How to find the caller's registers at one address. The CFA (canonical frame address) is the
 * stack pointer as it was before the call. */
#pragma once

#include "backend/unwind/abi.h"

enum {
    BASE_CFA = ABI_REGISTERS /* as an operand's base, beside the registers */
};

enum operand_kind {
    OPERAND_UNKNOWN,
    OPERAND_SUM,   /* base + offset */
    OPERAND_STORED /* the word at base + offset */
};

struct rule_operand {
    int32_t offset;
    uint8_t base;
    uint8_t kind; /* enum operand_kind */
};

enum rule_kind {
    RULE_NONE,          /* the rules are damaged, or too rare to be followed */
    RULE_ROOT,          /* there is no caller */
    RULE_CALL,          /* by the operands */
    RULE_SIGNAL,        /* the same, but the caller was interrupted, and made no call */
    RULE_FRAME_POINTER, /* for code without rules */
    RULE_MAYBE_LEAF,    /* the same, but the return address may be only in the link register */
    RULE_TRAMPOLINE     /* for code that only aligns the stack for one call, and makes it */
};

struct unwind_rule {
    enum rule_kind kind;
    int32_t cfa_addend; /* for the value of `cfa` */
    struct rule_operand cfa, return_address, frame_pointer, extra_register;
};
