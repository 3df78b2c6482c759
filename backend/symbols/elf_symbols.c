#include "backend/symbols/elf_symbols.h"

#include "backend/symbols/target_file.h"
#include "base/file.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
    MAX_CODE_SEGMENTS = 64
};

/* What tells that a debug file belongs to a program. */
struct identity {
    const unsigned char *build_id;
    int build_id_size; /* where there is none, the checksum decides */
    GElf_Word checksum;
};

static bool has_identity(int fd, const struct identity *identity)
{
    Elf *elf = elf_begin(fd, identity->build_id_size > 0 ? ELF_C_READ : ELF_C_READ_MMAP, NULL);
    bool matches = false;
    if (elf && identity->build_id_size > 0) {
        const void *id = NULL;
        matches = dwelf_elf_gnu_build_id(elf, &id) == identity->build_id_size &&
                  memcmp(id, identity->build_id, (size_t)identity->build_id_size) == 0;
    } else if (elf) {
        size_t size = 0;
        const char *bytes = elf_rawfile(elf, &size);
        matches = bytes && crc32_z(0, (const Bytef *)bytes, size) == identity->checksum;
    }
    elf_end(elf);
    return matches;
}

bool elf_symbols_has_build_id(int fd, GBytes *build_id)
{
    elf_version(EV_CURRENT);
    return has_identity(fd, &(struct identity){.build_id = g_bytes_get_data(build_id, NULL),
                                               .build_id_size = (int)g_bytes_get_size(build_id)});
}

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
    *elf = elf_begin(file->fd, ELF_C_READ, NULL);
    if (!*elf) {
        return -1;
    }
    *path = strdup(file->path);
    const int fd = file->fd;
    file->fd = -1;
    return fd;
}

static GPtrArray *debug_paths(const struct identity *identity, const char *path, const char *link)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (identity->build_id_size > 0) {
        GString *by_id = g_string_new(DEBUG_FOLDER "/.build-id/");
        for (int i = 0; i < identity->build_id_size; i++) {
            g_string_append_printf(by_id, "%02x%s", identity->build_id[i], i == 0 ? "/" : "");
        }
        g_ptr_array_add(paths, g_string_free(g_string_append(by_id, ".debug"), false));
    }
    if (link) {
        g_autofree char *folder = g_path_get_dirname(path);
        g_ptr_array_add(paths, g_build_filename(folder, link, NULL));
        g_ptr_array_add(paths, g_build_filename(folder, ".debug", link, NULL));
        g_ptr_array_add(paths, g_build_filename(DEBUG_FOLDER, folder, link, NULL));
    }
    return paths;
}

/* In place of libdw's own search, which knows no containers and would ask debuginfod. */
static int find_debug_file(Dwfl_Module *module, void **context, const char *name G_GNUC_UNUSED,
                           Dwarf_Addr base G_GNUC_UNUSED, const char *path, const char *link,
                           GElf_Word checksum, char **found_path G_GNUC_UNUSED)
{
    struct identity identity = {.checksum = checksum};
    GElf_Addr address = 0;
    identity.build_id_size = dwfl_module_build_id(module, &identity.build_id, &address);
    g_autoptr(GPtrArray) paths = debug_paths(&identity, path, link);
    const pid_t roots[] = {((const struct module_file *)*context)->task, OWN_ROOT};
    for (size_t root = 0; root < G_N_ELEMENTS(roots); root++) {
        for (guint i = 0; i < paths->len; i++) {
            struct stat status;
            const char *candidate = paths->pdata[i];
            const int fd = g_str_equal(candidate, path)
                               ? -1
                               : target_file_open(roots[root], candidate, &status);
            if (fd >= 0 && has_identity(fd, &identity)) {
                return fd;
            }
            if (fd >= 0) {
                close(fd);
            }
        }
    }
    return -1;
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
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Phdr header;
    for (int i = 0; code->len < MAX_CODE_SEGMENTS && gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_LOAD && header.p_flags & PF_X) {
            const struct code_segment segment = {header.p_offset, header.p_vaddr, header.p_memsz};
            g_array_append_val(code, segment);
        }
    }
    elf_end(elf);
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
    return offset < program->strings_size && memchr(name, '\0', program->strings_size - offset);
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

/* The stubs through which calls reach other libraries have no symbols. */
static void add_stubs(struct program *program)
{
    size_t names = 0;
    elf_getshdrstrndx(program->elf, &names);
    for (Elf_Scn *next = NULL; (next = elf_nextscn(program->elf, next));) {
        GElf_Shdr section;
        const char *name =
            gelf_getshdr(next, &section) ? elf_strptr(program->elf, names, section.sh_name) : NULL;
        if (name && g_str_has_prefix(name, ".plt")) {
            add(program, section.sh_addr, section.sh_size, true, "[plt]");
        }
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
    if (program.elf) {
        add_stubs(&program);
        const int count = dwfl_module_getsymtab(module);
        for (int i = 1; i < count; i++) {
            add_symbol(&program, module, i);
        }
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
