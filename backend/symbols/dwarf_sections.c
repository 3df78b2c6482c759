#include "backend/symbols/dwarf_sections.h"

#include "backend/symbols/elf_bounds.h"
#include "base/huge_pages.h"

#include <libdeflate.h>

static const char *const UNUSED[] = {".debug_loc", ".debug_loclists", ".debug_macro",
                                     ".debug_frame", ".debug_pubnames"};
static const char *const NEEDED[] = {".debug_info",        ".debug_abbrev",   ".debug_aranges",
                                     ".debug_line",        ".debug_line_str", ".debug_str",
                                     ".debug_str_offsets", ".debug_addr",     ".debug_ranges",
                                     ".debug_rnglists",    ".debug_types"};

static void hide(Elf *elf, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_find_section(elf, name, &header);
    if (section) {
        header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section, &header);
    }
}

static void replace_bytes(Elf_Data *data, void *bytes, size_t size)
{
    data->d_buf = bytes;
    data->d_size = size;
    data->d_type = ELF_T_BYTE;
}

static void unpack(Elf *elf, const char *name, struct libdeflate_decompressor *decompressor)
{
    GElf_Shdr header;
    GElf_Chdr packing;
    Elf_Scn *section = elf_file_find_section(elf, name, &header);
    if (!section || !gelf_getchdr(section, &packing) || packing.ch_type != ELFCOMPRESS_ZLIB) {
        return;
    }
    /* Which of the two libdw reads depends on its version. */
    Elf_Data *raw = elf_rawdata(section, NULL), *converted = elf_getdata(section, NULL);
    const size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!raw || !converted || raw->d_size <= skipped ||
        packing.ch_size / MAX_ZLIB_RATIO >= raw->d_size) {
        return;
    }
    void *bytes = g_try_malloc(packing.ch_size);
    if (!bytes ||
        libdeflate_zlib_decompress(decompressor, (const char *)raw->d_buf + skipped,
                                   raw->d_size - skipped, huge_pages_prefer(bytes, packing.ch_size),
                                   packing.ch_size, NULL) != LIBDEFLATE_SUCCESS) {
        g_free(bytes);
        return;
    }
    replace_bytes(raw, bytes, packing.ch_size);
    replace_bytes(converted, bytes, packing.ch_size);
    header.sh_size = packing.ch_size;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}

void dwarf_sections_prepare(Elf *elf)
{
    for (size_t i = 0; i < G_N_ELEMENTS(UNUSED); i++) {
        hide(elf, UNUSED[i]);
    }
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    for (size_t i = 0; decompressor && i < G_N_ELEMENTS(NEEDED); i++) {
        unpack(elf, NEEDED[i], decompressor);
    }
    libdeflate_free_decompressor(decompressor);
}
