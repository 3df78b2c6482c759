#include "backend/symbols/elf_bounds.h"

#include <lzma.h>

enum {
    MAX_UNPACKED_SIZE = 128 << 20,
    BLOCK_SIZE = 64 << 10
};

static bool add_within(uint64_t *sum, uint64_t more, uint64_t limit)
{
    return g_uint64_checked_add(sum, *sum, more) && *sum <= limit;
}

/* Sections may overlap, and each is read into memory of its own. Those of a program's own data,
 * such as DWARF, are unpacked only where their size is checked. */
bool elf_bounds_hold(Elf *elf, uint64_t file_size)
{
    uint64_t stored = 0, unpacked = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Chdr packing;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
            header.sh_size > file_size) {
            continue;
        }
        if (!add_within(&stored, header.sh_size, 2 * file_size) ||
            (header.sh_type != SHT_PROGBITS && header.sh_flags & SHF_COMPRESSED &&
             gelf_getchdr(section, &packing) &&
             !add_within(&unpacked, packing.ch_size, MAX_UNPACKED_SIZE))) {
            return false;
        }
    }
    /* GNU's older way goes by the name, and names can be read only now. */
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_PROGBITS &&
            header.sh_type != SHT_NOBITS && header.sh_size <= file_size &&
            g_str_has_prefix(elf_file_section_name(elf, &header), ".z") &&
            !add_within(&unpacked, header.sh_size * MAX_ZLIB_RATIO, MAX_UNPACKED_SIZE)) {
            return false;
        }
    }
    return true;
}

/* As much as comes out before the end or a fault; NULL if that is too much. */
static GByteArray *unpack(const uint8_t *bytes, size_t size)
{
    g_autoptr(GByteArray) image = g_byte_array_new();
    lzma_stream stream = {.next_in = bytes, .avail_in = size};
    lzma_ret result = lzma_auto_decoder(&stream, MAX_UNPACKED_SIZE, 0);
    while (result == LZMA_OK && image->len <= MAX_UNPACKED_SIZE - BLOCK_SIZE) {
        g_byte_array_set_size(image, image->len + BLOCK_SIZE);
        stream.next_out = image->data + stream.total_out;
        stream.avail_out = image->len - stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
        g_byte_array_set_size(image, (guint)stream.total_out);
    }
    lzma_end(&stream);
    return result == LZMA_OK || result == LZMA_MEMLIMIT_ERROR ? NULL : g_steal_pointer(&image);
}

bool elf_bounds_hold_for_packed(Elf *elf)
{
    GElf_Shdr header;
    size_t size = 0;
    const uint8_t *bytes =
        elf_file_read_section(elf_file_find_section(elf, ".gnu_debugdata", &header), &size);
    if (!bytes) {
        return true;
    }
    g_autoptr(GByteArray) image = unpack(bytes, size);
    g_autoptr(Elf) inner = image ? elf_memory((char *)image->data, image->len) : NULL;
    return image && elf_bounds_hold(inner, image->len);
}
