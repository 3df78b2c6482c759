#include "backend/symbols/callers.h"
#include "backend/unwind/cfi.h"
#include "backend/unwind/walk.h"
#include "base/file.h"
#include "base/number.h"
#include "tests/unit/support/unit.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static char *workload_path(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program);
    return g_build_filename(folder, "../../workloads/callers", NULL);
}

/* Where libdw has the register at an offset from the CFA, the operand must say the same. */
static void assert_saved_as(Dwarf_Frame *frame, int number, struct rule_operand operand)
{
    Dwarf_Op room[3], *steps = NULL;
    size_t count = 0;
    assert_int_equal(dwarf_frame_register(frame, number, room, &steps, &count), 0);
    const bool is_saved =
        count == 2 && steps[0].atom == DW_OP_call_frame_cfa && steps[1].atom == DW_OP_plus_uconst;
    assert_int_equal(operand.kind == OPERAND_STORED && operand.base == BASE_CFA && operand.offset,
                     is_saved);
    assert_true(!is_saved || operand.offset == (int64_t)steps[1].number);
}

static void rules_agree_with_libdw_all_over_libc(void **state G_GNUC_UNUSED)
{
    const struct abi *abi = abi_of_host();
    Dl_info libc;
    if (!abi || !dladdr((void *)getpgid, &libc)) {
        skip();
        return;
    }
    const int fd = open(libc.dli_fname, O_RDONLY);
    struct cfi *ours = cfi_read(abi, fd, false);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    Dwarf_CFI *theirs = dwarf_getcfi_elf(elf);
    size_t compared = 0;
    /* In libc, the offsets of code are its addresses. */
    for (uint64_t address = 0; address < 2 << 20; address += 13) {
        Dwarf_Frame *frame = NULL;
        Dwarf_Op *cfa = NULL;
        size_t count = 0;
        if (dwarf_cfi_addrframe(theirs, address, &frame) == 0 &&
            dwarf_frame_cfa(frame, &cfa, &count) == 0 && count == 1 && cfa->atom == DW_OP_bregx) {
            const struct unwind_rule rule = cfi_find_rule(ours, address);
            assert_int_equal(rule.cfa.kind, OPERAND_SUM);
            assert_int_equal(rule.cfa.base, cfa->number);
            assert_int_equal(rule.cfa.offset, cfa->number2);
            assert_saved_as(frame, dwarf_frame_info(frame, NULL, NULL, NULL), rule.return_address);
            assert_saved_as(frame, abi->frame_pointer, rule.frame_pointer);
            compared++;
        }
        free(frame);
    }
    assert_true(compared > 50000);
    dwarf_cfi_end(theirs);
    elf_end(elf);
    cfi_free(ours);
    close(fd);
}

static void rules_outlast_the_truncation_of_their_file(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = workload_path(), *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    const int fd = memfd_create("program", 0);
    assert_true(file_write_all(fd, "program", bytes, size, NULL));
    struct cfi *whole = cfi_read(abi_of_host(), fd, false);
    if (!whole) {
        skip();
    }
    for (size_t left = size; left > 0;) {
        left -= MIN(left, 509);
        assert_int_equal(ftruncate(fd, (off_t)left), 0);
        struct cfi *part = cfi_read(abi_of_host(), fd, false);
        for (uint64_t offset = 0; part && offset < size; offset += 7) {
            const struct unwind_rule rule = cfi_find_rule(part, offset);
            assert_true(rule.kind != RULE_CALL ||
                        rule.cfa.offset == cfi_find_rule(whole, offset).cfa.offset);
        }
        g_clear_pointer(&part, cfi_free);
    }
    size_t found = 0;
    for (uint64_t offset = 0; offset < size; offset++) {
        found += cfi_find_rule(whole, offset).kind == RULE_CALL;
    }
    assert_true(found > 500);
    cfi_free(whole);
    close(fd);
}

/* The callers workload, stopped under ptrace. */
struct traced {
    pid_t pid;
    struct stacks *stacks;
    struct symbols *symbols;
    struct callers *callers;
    uint64_t registers[ABI_REGISTERS];
    uint64_t address, system_call;
    uint64_t stack[2048];
    size_t stack_size;
};

static void read_state(struct traced *traced)
{
#ifdef __x86_64__
    struct user_regs_struct r;
    assert_int_equal(ptrace(PTRACE_GETREGS, traced->pid, NULL, &r), 0);
    const uint64_t sampled[] = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip,
                                r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
    memcpy(traced->registers, sampled, sizeof sampled);
    traced->address = r.rip;
    traced->system_call = r.orig_rax;
    const ssize_t size =
        process_vm_readv(traced->pid, &(struct iovec){traced->stack, sizeof traced->stack}, 1,
                         &(struct iovec){(void *)r.rsp, sizeof traced->stack}, 1, 0);
    traced->stack_size = (size_t)MAX(size, 0);
#else
    (void)traced;
#endif
}

/* Returns the signal that stopped it, or 0 when it has ended. */
static int go_on(struct traced *traced, int request, int signal)
{
    int status = 0;
    assert_int_equal(ptrace(request, traced->pid, NULL, (void *)(intptr_t)signal), 0);
    assert_int_equal(waitpid(traced->pid, &status, 0), traced->pid);
    if (!WIFSTOPPED(status)) {
        traced->pid = 0;
        return 0;
    }
    read_state(traced);
    return WSTOPSIG(status);
}

/* Runs it up to the last system call before its work. The state stays NULL where that fails. */
static int start_traced(void **state)
{
    if (abi_of_host() != &ABI_X86_64) {
        return 0;
    }
    g_autofree char *path = workload_path();
    const pid_t pid = fork();
    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0) {
            execl(path, path, "1", NULL);
        }
        _exit(1);
    }
    int status = 0;
    if (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
        struct traced *traced = g_new0(struct traced, 1);
        traced->pid = pid;
        traced->stacks = stacks_new();
        traced->symbols = symbols_new(traced->stacks, false);
        traced->callers = callers_new(traced->symbols, traced->stacks);
        while (go_on(traced, PTRACE_SYSCALL, 0) && traced->system_call != SYS_rt_sigaction) {
        }
        *state = traced;
    }
    return 0;
}

static int end_traced(void **state)
{
    struct traced *traced = *state;
    if (traced) {
        if (traced->pid) {
            kill(traced->pid, SIGKILL);
            waitpid(traced->pid, NULL, 0);
        }
        callers_free(traced->callers);
        symbols_free(traced->symbols);
        stacks_unref(traced->stacks);
        g_free(traced);
    }
    return 0;
}

static const struct stack *stack_of(const struct traced *traced)
{
    const struct perf_record record = {.kind = RECORD_OF_SAMPLE,
                                       .task = {traced->pid, traced->pid},
                                       .time = number_now_ns(),
                                       .sample = {.address = traced->address,
                                                  .mode = PERF_RECORD_MISC_USER,
                                                  .abi = PERF_SAMPLE_REGS_ABI_64,
                                                  .registers = traced->registers,
                                                  .stack = (const uint8_t *)traced->stack,
                                                  .stack_size = traced->stack_size}};
    return callers_find(traced->callers, &record);
}

static const char *name_of(const struct stack *stack)
{
    return stack->location->place->symbol;
}

static const char *root_of(const struct stack *stack)
{
    return stack->caller ? root_of(stack->caller) : name_of(stack);
}

/* One instruction calls, returns, or leaves the callers as they are. This covers prologues,
 * epilogues, stubs, lazy binding, the vdso, a signal and the start of a thread. */
static void each_instruction_keeps_the_callers(void **state)
{
    struct traced *traced = *state;
    if (!traced) {
        skip();
        return;
    }
    const struct stack *last = stack_of(traced);
    size_t count = 0;
    bool was_in_handler = false;
    for (int signal = 0; !g_str_has_prefix(name_of(last), "pthread_join"); count++) {
        const bool enters_handler = signal == SIGUSR1;
        signal = go_on(traced, PTRACE_SINGLESTEP, enters_handler ? signal : 0);
        const struct stack *stack = stack_of(traced);
        const struct stack *before = enters_handler ? stack->caller->caller : stack->caller;
        if (!g_str_equal(root_of(stack), "_start") ||
            (before != last && stack->caller != last->caller && stack != last->caller)) {
            fail_msg("from %s to %s, below %s", name_of(last), name_of(stack), root_of(stack));
        }
        was_in_handler |= g_str_equal(name_of(stack), "handler");
        last = stack;
    }
    assert_true(was_in_handler && count > 1000);
}

static void a_damaged_stack_gives_only_mapped_code(void **state)
{
    struct traced *traced = *state;
    if (!traced) {
        skip();
        return;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree struct traced *damaged = g_new(struct traced, 1);
    size_t cut = 0;
    for (int round = 0; round < 2000; round++) {
        *damaged = *traced;
        damaged->stack_size = (size_t)g_rand_int_range(random, 0, (int)traced->stack_size);
        for (int i = 0; i < 20; i++) {
            damaged->stack[g_rand_int_range(random, 0, 200)] =
                i % 2 ? g_rand_int(random) : traced->stack[g_rand_int_range(random, 0, 200)];
        }
        const struct stack *stack = stack_of(damaged);
        assert_string_equal(name_of(stack), name_of(stack_of(traced)));
        cut += g_str_equal(root_of(stack), CUT_STACK_NAME);
        for (; stack->caller; stack = stack->caller) {
            assert_string_not_equal(stack->location->place->object, UNKNOWN_NAME);
        }
    }
    assert_true(cut > 0);
}

static void past_the_limit_only_new_stacks_are_cut(void **state)
{
    struct traced *traced = *state;
    if (!traced) {
        skip();
        return;
    }
    const struct stack *known = stack_of(traced), *stack = known;
    while (traced->stacks->all->len < CALLERS_MAX_STACKS) {
        stack = stacks_find(traced->stacks, stack, known->location);
    }
    assert_ptr_equal(stack_of(traced), known);
    assert_false(callers_are_full(traced->callers));
    while (!g_str_equal(name_of(stack), "work")) {
        go_on(traced, PTRACE_SINGLESTEP, 0);
        stack = stack_of(traced);
    }
    assert_string_equal(name_of(stack->caller), CUT_STACK_NAME);
    assert_true(callers_are_full(traced->callers));
    assert_true(traced->stacks->all->len < CALLERS_MAX_STACKS + 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_agree_with_libdw_all_over_libc),
        cmocka_unit_test(rules_outlast_the_truncation_of_their_file),
        cmocka_unit_test_setup_teardown(each_instruction_keeps_the_callers, start_traced,
                                        end_traced),
        cmocka_unit_test_setup_teardown(a_damaged_stack_gives_only_mapped_code, start_traced,
                                        end_traced),
        cmocka_unit_test_setup_teardown(past_the_limit_only_new_stacks_are_cut, start_traced,
                                        end_traced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
