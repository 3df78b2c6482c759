#include "backend/symbols/elf_file.h"

#include "backend/symbols/elf_bounds.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>

Elf *elf_file_begin(int fd)
{
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ, NULL);
    struct stat file;
    return fstat(fd, &file) == 0 && elf_bounds_hold(elf, (uint64_t)file.st_size)
               ? g_steal_pointer(&elf)
               : NULL;
}

GBytes *elf_file_build_id(Elf *elf)
{
    const void *id = NULL;
    const ssize_t size = elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    return size > 0 ? g_bytes_new(id, (gsize)size) : NULL;
}

char *elf_file_print_build_id(GBytes *build_id)
{
    gsize size = 0;
    const uint8_t *bytes = g_bytes_get_data(build_id, &size);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size; i++) {
        g_string_append_printf(text, "%02x", bytes[i]);
    }
    return g_string_free(text, false);
}

bool elf_file_has_build_id(int fd, GBytes *build_id)
{
    g_autoptr(Elf) elf = elf_file_begin(fd);
    g_autoptr(GBytes) own = elf_file_build_id(elf);
    return own && g_bytes_equal(own, build_id);
}

const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names = 0;
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
    return name ? name : "";
}

Elf_Scn *elf_file_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *next = NULL; (next = elf_nextscn(elf, next));) {
        if (gelf_getshdr(next, header) && header->sh_type != SHT_NOBITS &&
            g_str_equal(elf_file_section_name(elf, header), name)) {
            return next;
        }
    }
    return NULL;
}

const uint8_t *elf_file_read_section(Elf_Scn *section, size_t *size)
{
    const Elf_Data *data = elf_rawdata(section, NULL);
    *size = data && data->d_buf ? data->d_size : 0;
    return *size > 0 ? data->d_buf : NULL;
}
