#include "backend/annotate/assembly.h"

#include "backend/symbols/elf_file.h"
#include "backend/symbols/elf_symbols.h"
#include "backend/symbols/target_file.h"
#include "base/number.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LIMIT_SECONDS = 30,
    MAX_CODE_SIZE = 256 << 10,
    MAX_OUTPUT_SIZE = 32 << 20,
    BLOCK_SIZE = 64 << 10,
    MAX_INSTRUCTION_SIZE = 15 /* that of x86 */
};

#define PROGRAM_PATH "/proc/self/fd/0"

struct objdump {
    pid_t pid;
    int output;  /* both of its streams */
    int program; /* the file that it reads */
    struct stat status;
    struct code_range code;
    uint64_t deadline;
    GString *text;
};

static char *explain_lack_of_file(const struct place *place)
{
    if (g_str_equal(place->object, JIT_OBJECT) || g_str_equal(place->object, ANONYMOUS_OBJECT)) {
        return g_strdup("code that a JIT has compiled is in no file, so objdump cannot read it");
    }
    if (*place->object == '[' && !g_str_equal(place->object, UNKNOWN_NAME) &&
        !g_str_equal(place->object, "[vdso]")) {
        return g_strdup("the kernel's code is in no file that hwtop reads");
    }
    return g_strdup_printf("it is not known which build of %s was measured", place->object);
}

/* The file, or another copy of that build; or -1. */
static int open_program(const struct place *place)
{
    const struct code_file *file = place->file;
    if (!file->path) {
        return elf_symbols_open_vdso();
    }
    int fd = target_file_reopen(file->task, file->path, &file->status);
    struct stat status;
    if (fd < 0 && file->build_id &&
        (fd = target_file_open(OWN_ROOT, place->object, &status)) >= 0 &&
        !elf_file_has_build_id(fd, file->build_id)) {
        close(fd);
        return -1;
    }
    return fd;
}

G_GNUC_NORETURN static void run_objdump(const char *path, const struct objdump *objdump, int output)
{
    g_autofree char *start = g_strdup_printf("--start-address=%#" PRIx64, objdump->code.start);
    g_autofree char *stop = g_strdup_printf("--stop-address=%#" PRIx64, objdump->code.end);
    const char *const words[] = {"objdump",    "--disassemble",      "--disassemble-zeroes",
                                 "--demangle", "--no-show-raw-insn", start,
                                 stop,         PROGRAM_PATH,         NULL};
    /* Without the environment, it asks no debuginfod server. */
    const char *const environment[] = {"LC_ALL=C", NULL};
    /* hwtop's own standard streams may be closed, so either descriptor may have such a number. */
    output = fcntl(output, F_DUPFD, STDERR_FILENO + 1);
    dup2(fcntl(objdump->program, F_DUPFD, STDERR_FILENO + 1), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    /* It parses another user's file with no more than that user's rights. */
    if (objdump->status.st_uid == 0 || target_file_give_up_root(objdump->status.st_uid)) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execve(path, (char *const *)words, (char *const *)environment);
    }
    dprintf(STDOUT_FILENO, "objdump: %s\n", g_strerror(errno));
    _exit(1);
}

static void free_objdump(struct objdump *objdump)
{
    /* With SIGCHLD ignored, one that has ended is no longer ours to signal. */
    if (objdump->pid > 0 && waitpid(objdump->pid, NULL, WNOHANG) == 0) {
        kill(objdump->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(objdump->pid, NULL, 0));
    }
    if (objdump->output >= 0) {
        close(objdump->output);
    }
    close(objdump->program);
    g_string_free(objdump->text, true);
    g_free(objdump);
}

/* Returns the problem, or NULL. */
static char *start(struct assembly *assembly, const struct place *place, uint64_t address)
{
    if (!place->file) {
        return explain_lack_of_file(place);
    }
    if (place->file->has_other_builds) {
        return g_strdup_printf("several builds of %s were sampled", place->object);
    }
    struct code_range code;
    if (!code_file_find_function(place->file, address, &code)) {
        return g_strdup("its address is not known");
    }
    g_autofree char *path = g_find_program_in_path("objdump");
    if (!path) {
        return g_strdup("objdump is not installed; it comes with binutils");
    }
    const int program = open_program(place);
    if (program < 0) {
        return g_strdup_printf("%s is gone, or is no longer the build that was sampled",
                               place->object);
    }
    struct objdump *objdump = assembly->objdump = g_new(struct objdump, 1);
    *objdump = (struct objdump){.output = -1,
                                .program = program,
                                .code = {code.start, MIN(code.end, code.start + MAX_CODE_SIZE)},
                                .deadline = number_now_ns() + LIMIT_SECONDS * NS_PER_SECOND,
                                .text = g_string_new(NULL)};
    if (objdump->code.end < code.end) {
        assembly->problem =
            g_strdup_printf("only its first %d KiB of code are shown", MAX_CODE_SIZE >> 10);
    }
    int ends[2] = {-1, -1};
    if (fstat(program, &objdump->status) == 0 && pipe2(ends, O_CLOEXEC) == 0 &&
        (objdump->pid = fork()) == 0) {
        run_objdump(path, objdump, ends[1]);
    }
    const int cause = errno;
    objdump->output = ends[0];
    if (ends[1] >= 0) {
        close(ends[1]);
    }
    return objdump->pid > 0 ? NULL : g_strdup_printf("cannot run objdump: %s", g_strerror(cause));
}

/* Takes over the problem, which may be NULL. */
static void finish(struct assembly *assembly, char *problem)
{
    if (problem) {
        g_free(assembly->problem);
        assembly->problem = problem;
    }
    assembly->is_done = true;
    g_clear_pointer(&assembly->objdump, free_objdump);
}

static void clear_instruction(gpointer instruction)
{
    g_free(((struct instruction *)instruction)->text);
}

struct assembly *assembly_start(const struct place *place, uint64_t address)
{
    struct assembly *assembly = g_new(struct assembly, 1);
    *assembly =
        (struct assembly){.instructions = g_array_new(false, false, sizeof(struct instruction))};
    g_array_set_clear_func(assembly->instructions, clear_instruction);
    char *problem = start(assembly, place, address);
    if (problem) {
        finish(assembly, problem);
    }
    return assembly;
}

/* Such a line is "  401136:\tpush   %rbp". */
static void add_instruction(GArray *instructions, char *line, struct code_range code)
{
    char *rest = NULL;
    const uint64_t address = g_ascii_strtoull(line, &rest, 16);
    struct instruction *last =
        instructions->len > 0
            ? &g_array_index(instructions, struct instruction, instructions->len - 1)
            : NULL;
    if (!g_str_has_prefix(rest, ":\t") || address >= code.end ||
        address < (last ? last->start + 1 : code.start)) {
        return;
    }
    if (last) {
        last->end = address;
    }
    const struct instruction instruction = {
        address, MIN(code.end, address + MAX_INSTRUCTION_SIZE),
        text_escape(g_strstrip(g_strdelimit(rest + 1, "\t", ' ')))};
    g_array_append_val(instructions, instruction);
}

/* Returns the problem, or NULL. */
static char *take_output(struct assembly *assembly)
{
    const struct objdump *objdump = assembly->objdump;
    if (!target_file_is_still(objdump->program, &objdump->status)) {
        return g_strdup("the program was rewritten while objdump read it");
    }
    const char *complaint = NULL;
    char *rest = objdump->text->str;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (!complaint && g_str_has_prefix(line, "objdump: ")) {
            complaint = line;
        }
        add_instruction(assembly->instructions, line, objdump->code);
    }
    return assembly->instructions->len > 0
               ? NULL
               : g_strdup(complaint ? complaint : "objdump finds no instructions there");
}

bool assembly_continue(struct assembly *assembly, unsigned wait_ms)
{
    const uint64_t until = number_now_ns() + wait_ms * NS_PER_MS;
    while (!assembly->is_done) {
        struct objdump *objdump = assembly->objdump;
        const uint64_t now = number_now_ns(), end = MIN(until, objdump->deadline);
        struct pollfd output = {.fd = objdump->output, .events = POLLIN};
        if (poll(&output, 1, end > now ? (int)((end - now - 1) / NS_PER_MS) + 1 : 0) <= 0) {
            if (number_now_ns() >= objdump->deadline) {
                finish(assembly, g_strdup_printf("objdump takes more than %d s", LIMIT_SECONDS));
            }
            break;
        }
        char block[BLOCK_SIZE];
        const ssize_t size = TEMP_FAILURE_RETRY(read(objdump->output, block, sizeof block));
        if (size <= 0) {
            finish(assembly, take_output(assembly));
        } else if (g_string_append_len(objdump->text, block, size)->len > MAX_OUTPUT_SIZE) {
            finish(assembly,
                   g_strdup_printf("objdump writes more than %d MiB", MAX_OUTPUT_SIZE >> 20));
        }
    }
    return assembly->is_done;
}

void assembly_free(struct assembly *assembly)
{
    finish(assembly, NULL);
    g_array_unref(assembly->instructions);
    g_free(assembly->problem);
    g_free(assembly);
}
