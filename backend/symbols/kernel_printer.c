#include "backend/symbols/kernel_printer.h"

#include "backend/perf/access.h"

#include <inttypes.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TEXT_SIZE = 1024 /* a name has up to 512 bytes, and a module's 64 */
};

/* Descriptors, or -1. */
struct kernel_printer {
    int text; /* a map of one string */
    int program;
};

/* Not through libbpf, which a build may lack. The kernel wants every unused byte to be 0. */
static int call_bpf(enum bpf_cmd command, union bpf_attr *request)
{
    return (int)syscall(SYS_bpf, command, request, sizeof *request);
}

static int create_string(uint32_t flags)
{
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.map_type = BPF_MAP_TYPE_ARRAY;
    request.key_size = sizeof(uint32_t);
    request.value_size = TEXT_SIZE;
    request.max_entries = 1;
    request.map_flags = flags;
    return call_bpf(BPF_MAP_CREATE, &request);
}

/* Reads or writes the string of a map; or freezes the map, with NULL. */
static bool use_string(enum bpf_cmd command, int map, char (*text)[TEXT_SIZE])
{
    static const uint32_t key = 0;
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.map_fd = (uint32_t)map;
    request.key = text ? (uintptr_t)&key : 0;
    request.value = (uintptr_t)text;
    return call_bpf(command, &request) == 0;
}

/* The program is bpf_snprintf(text, TEXT_SIZE, format, &address, sizeof address). */
static int load_program(int text, int format)
{
    const uint8_t move = BPF_ALU64 | BPF_MOV, load_wide = BPF_LD | BPF_DW;
    const int16_t address_size = sizeof(uint64_t), on_stack = (int16_t)-address_size;
    const struct bpf_insn instructions[] = {
        {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1, 0, 0},
        {BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, on_stack, 0},
        {load_wide, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, text},
        {0},
        {move, BPF_REG_2, 0, 0, TEXT_SIZE},
        {load_wide, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, 0, format},
        {0},
        {move | BPF_X, BPF_REG_4, BPF_REG_10, 0, 0},
        {BPF_ALU64, BPF_REG_4, 0, 0, on_stack}, /* adds, as BPF_ADD is 0 */
        {move, BPF_REG_5, 0, 0, address_size},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_snprintf},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}};
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    request.insns = (uintptr_t)instructions;
    request.insn_cnt = G_N_ELEMENTS(instructions);
    request.license = (uintptr_t) "Dual MIT/GPL";
    g_strlcpy(request.prog_name, "hwtop_name", sizeof request.prog_name);
    return call_bpf(BPF_PROG_LOAD, &request);
}

struct kernel_printer *kernel_printer_new(void)
{
    char symbol_format[TEXT_SIZE] = "%pS";
    if (!access_permits_bpf()) {
        return NULL;
    }
    struct kernel_printer *printer = g_new(struct kernel_printer, 1);
    *printer = (struct kernel_printer){.text = create_string(0), .program = -1};
    /* The verifier takes only a format that nothing can change. */
    const int format = create_string(BPF_F_RDONLY_PROG);
    if (format >= 0) {
        if (use_string(BPF_MAP_UPDATE_ELEM, format, &symbol_format) &&
            use_string(BPF_MAP_FREEZE, format, NULL)) {
            printer->program = load_program(printer->text, format);
        }
        close(format);
    }
    if (printer->program < 0) {
        g_clear_pointer(&printer, kernel_printer_free);
    }
    return printer;
}

void kernel_printer_free(struct kernel_printer *printer)
{
    if (printer->program >= 0) {
        close(printer->program);
    }
    if (printer->text >= 0) {
        close(printer->text);
    }
    g_free(printer);
}

/* /proc/kallsyms lists compiled BPF as of a module, which the kernel does not print. Some of its
 * own functions begin with the same words. */
static bool is_compiled_bpf(const char *text)
{
    return g_str_has_prefix(text, "bpf_") &&
           g_regex_match_simple("^bpf_(prog_[0-9a-f]{16}|trampoline_[0-9]|dispatcher_xdp\\+)", text,
                                0, 0);
}

char *kernel_printer_parse(const char *text, uint64_t address, struct code_range *code)
{
    const size_t length = strcspn(text, "+");
    uint64_t offset = 0, size = 0;
    int end = 0;
    if (sscanf(text + length, "+%" SCNx64 "/%" SCNx64 " %n", &offset, &size, &end) != 2 ||
        offset >= size) {
        return NULL;
    }
    const char *module = is_compiled_bpf(text) ? "[bpf]" : text + length + end;
    *code = (struct code_range){address - offset, address - offset + size};
    return g_strdup_printf("%.*s%s%s", (int)length, text, *module ? "\t" : "", module);
}

char *kernel_printer_find(const struct kernel_printer *printer, uint64_t address,
                          struct code_range *code)
{
    char text[TEXT_SIZE] = "";
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.test.prog_fd = (uint32_t)printer->program;
    request.test.ctx_in = (uintptr_t)&address;
    request.test.ctx_size_in = sizeof address;
    /* The program returns the size of the text. After an error, the map has the last text still. */
    return call_bpf(BPF_PROG_TEST_RUN, &request) == 0 && request.test.retval > 0 &&
                   request.test.retval <= TEXT_SIZE &&
                   use_string(BPF_MAP_LOOKUP_ELEM, printer->text, &text)
               ? kernel_printer_parse(text, address, code)
               : NULL;
}
