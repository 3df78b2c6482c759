#include "backend/symbols/elf_symbols.h"

#include "backend/symbols/debug_file.h"
#include "backend/symbols/elf_bounds.h"
#include "backend/symbols/go_symbols.h"
#include "backend/symbols/plt.h"
#include "base/file.h"

#include <elfutils/libdwfl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_CODE_SEGMENTS = 64
};

/* What libdw's callbacks need to know of a module. */
struct module_file {
    int fd; /* -1 once libdw has taken it */
    const char *path;
    pid_t task;
};

/* libdw would map the file, and hwtop would get SIGBUS if it were then overwritten. */
static int open_program(Dwfl_Module *module G_GNUC_UNUSED, void **context,
                        const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED, char **path,
                        Elf **elf)
{
    struct module_file *file = *context;
    *elf = elf_file_begin(file->fd);
    if (!*elf) {
        return -1;
    }
    *path = strdup(file->path);
    const int fd = file->fd;
    file->fd = -1;
    return fd;
}

static int find_debug_file(Dwfl_Module *module, void **context, const char *name G_GNUC_UNUSED,
                           Dwarf_Addr base G_GNUC_UNUSED, const char *path,
                           const char *link G_GNUC_UNUSED, GElf_Word checksum G_GNUC_UNUSED,
                           char **found_path G_GNUC_UNUSED)
{
    GElf_Addr bias = 0;
    return debug_file_open(dwfl_module_getelf(module, &bias), path,
                           ((const struct module_file *)*context)->task);
}

/* A file whose symbols are being copied. */
struct program {
    Elf *elf;
    GElf_Addr bias;
    GArray *code; /* struct code_segment */
    struct symbol_table *table;
    /* The string table of the last symbol. */
    const char *strings;
    size_t strings_size;
};

GArray *elf_symbols_list_code(int fd)
{
    GArray *code = g_array_new(false, false, sizeof(struct code_segment));
    g_autoptr(Elf) elf = elf_file_begin(fd);
    GElf_Phdr header;
    for (int i = 0; code->len < MAX_CODE_SEGMENTS && gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_LOAD && header.p_flags & PF_X) {
            const struct code_segment segment = {header.p_offset, header.p_vaddr, header.p_memsz};
            g_array_append_val(code, segment);
        }
    }
    return code;
}

static void add(struct program *program, GElf_Addr address, uint64_t size, bool is_sized,
                const char *name)
{
    for (guint i = 0; i < program->code->len; i++) {
        const struct code_segment *segment = &g_array_index(program->code, struct code_segment, i);
        if (address - segment->address < segment->size) {
            symbol_table_add(program->table, address, size, is_sized, name);
            return;
        }
    }
}

/* The least size that the dynamic segment gives its string table, or 0. */
static size_t dynamic_strings_size(Elf *elf)
{
    size_t size = SIZE_MAX;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        Elf_Data *data =
            segment.p_type == PT_DYNAMIC
                ? elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_DYN)
                : NULL;
        GElf_Dyn entry;
        for (int k = 0; data && gelf_getdyn(data, k, &entry) && entry.d_tag != DT_NULL; k++) {
            size = entry.d_tag == DT_STRSZ ? MIN(size, entry.d_un.d_val) : size;
        }
    }
    return size == SIZE_MAX ? 0 : size;
}

/* libdw takes a string table from a section or, where there is none, from the dynamic segment. */
static size_t strings_size(Elf *elf, const char *strings)
{
    for (Elf_Scn *next = NULL; (next = elf_nextscn(elf, next));) {
        GElf_Shdr section;
        const Elf_Data *data = gelf_getshdr(next, &section) && section.sh_type == SHT_STRTAB
                                   ? elf_getdata(next, NULL)
                                   : NULL;
        if (data && data->d_buf == strings) {
            return data->d_size;
        }
    }
    return dynamic_strings_size(elf);
}

/* libdw checks that a name begins within its string table, but not that it ends there. */
static bool name_has_end(struct program *program, Elf *elf, const char *name, size_t offset)
{
    if (program->strings != name - offset) {
        program->strings = name - offset;
        program->strings_size = strings_size(elf, program->strings);
    }
    return offset < program->strings_size &&
           memchr(name, '\0', MIN(program->strings_size - offset, MAX_SYMBOL_SIZE));
}

static void add_symbol(struct program *program, Dwfl_Module *module, int index)
{
    GElf_Sym symbol;
    GElf_Addr address = 0;
    GElf_Word section_index = 0;
    Elf *elf = NULL;
    const char *name =
        dwfl_module_getsym_info(module, index, &symbol, &address, &section_index, &elf, NULL);
    /* On Arm and RISC-V, "$x" and its kin only mark where code and data begin. */
    if (!name || !*name || *name == '$' || section_index == SHN_UNDEF ||
        !name_has_end(program, elf, name, symbol.st_name)) {
        return;
    }
    const int type = GELF_ST_TYPE(symbol.st_info);
    GElf_Shdr section;
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) {
        return;
    }
    if (symbol.st_size > 0) {
        add(program, address - program->bias, symbol.st_size, true, name);
    } else if (gelf_getshdr(elf_getscn(elf, section_index), &section) &&
               section.sh_flags & SHF_EXECINSTR &&
               symbol.st_value - section.sh_addr < section.sh_size) {
        add(program, address - program->bias, section.sh_addr + section.sh_size - symbol.st_value,
            false, name);
    }
}

struct symbol_table *elf_symbols_read(int fd, const char *path, pid_t task)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = open_program,
                                             .find_debuginfo = find_debug_file,
                                             .section_address = dwfl_offline_section_address};
    g_autoptr(GArray) code = elf_symbols_list_code(fd);
    struct program program = {.code = code, .table = symbol_table_new()};
    Dwfl *dwfl = dwfl_begin(&callbacks);
    struct module_file file = {fd, path, task};
    Dwfl_Module *module = dwfl ? dwfl_report_module(dwfl, path, 0, UINT64_MAX) : NULL;
    if (module) {
        void **context = NULL;
        dwfl_report_end(dwfl, NULL, NULL);
        dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
        *context = &file;
        program.elf = dwfl_module_getelf(module, &program.bias);
    }
    if (file.fd >= 0) {
        close(file.fd);
    }
    if (program.elf && elf_bounds_hold_for_packed(program.elf)) {
        const int count = dwfl_module_getsymtab(module);
        for (int i = 1; i < count; i++) {
            add_symbol(&program, module, i);
        }
        go_symbols_add(program.elf, program.table);
        symbol_table_sort(program.table);
        plt_add_stubs(program.elf, program.table);
    }
    /* The names are copies, so the file may now change or go. */
    dwfl_end(dwfl);
    symbol_table_sort(program.table);
    return program.table;
}

int elf_symbols_open_vdso(void)
{
    const ElfW(Ehdr) *image = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    const int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0) {
        /* The section headers come last. */
        file_write_all(fd, "vdso", (const char *)image,
                       image->e_shoff + (size_t)image->e_shnum * image->e_shentsize, NULL);
    }
    return fd;
}
