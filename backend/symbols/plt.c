#include "backend/symbols/plt.h"

#include <string.h>

enum {
    MAX_SECTIONS = 8, /* of each kind: linkers write fewer, and a damaged file may repeat one */
    MAX_NAME_SIZE = 4096,
    X86_JUMP_SIZE = 6,
    ARM_SIZE = 4,
    ARM_MAX_STUB_SIZE = 24
};

/* A stub jumps through a slot of the global offset table, and a relocation names that slot. */
struct stub {
    uint64_t slot; /* first, as it is the key */
    uint64_t start, size;
    char *name; /* or NULL */
};

struct stub_section {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
};

static void free_stub(gpointer data)
{
    struct stub *stub = data;
    g_free(stub->name);
    g_free(stub);
}

static void add_stub(GHashTable *stubs, struct stub stub)
{
    g_hash_table_add(stubs, g_memdup2(&stub, sizeof stub));
}

static uint32_t word_at(struct stub_section section, size_t offset)
{
    uint32_t word = 0;
    if (offset < section.size && section.size - offset >= sizeof word) {
        memcpy(&word, section.bytes + offset, sizeof word);
    }
    return GUINT32_FROM_LE(word);
}

/* Each has "jmp *SLOT(%rip)". It takes 8 bytes if a one-byte or two-byte nop fills that up, and
 * else
 * 16. Bytes that only look like such a jump lead to no slot with a relocation. */
static void find_x86_stubs(struct stub_section section, GHashTable *stubs)
{
    for (size_t at = 0; at + X86_JUMP_SIZE <= section.size; at++) {
        if (section.bytes[at] == 0xff && section.bytes[at + 1] == 0x25) {
            const int32_t distance = (int32_t)word_at(section, at + 2);
            const bool is_short = at % 8 <= 1 && word_at(section, at / 8 * 8 + 4) >> 24 == 0x90 &&
                                  word_at(section, at / 8 * 8 + 3) >> 24 != 0x68; /* push */
            const size_t size = is_short ? 8 : 16;
            add_stub(stubs, (struct stub){.slot = section.address + at + X86_JUMP_SIZE +
                                                  (uint64_t)distance,
                                          .start = section.address + at / size * size,
                                          .size = size});
        }
    }
}

/* Each has "adrp x16, PAGE; ldr x17, [x16, OFFSET]", perhaps after "bti c", and ends in "br x17".
 */
static void find_arm_stubs(struct stub_section section, GHashTable *stubs)
{
    const uint32_t bti_c = 0xd503245f, br_x17 = 0xd61f0220;
    for (size_t at = 0; at < section.size; at += ARM_SIZE) {
        const uint32_t adrp = word_at(section, at), ldr = word_at(section, at + ARM_SIZE);
        if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211) {
            continue;
        }
        const uint64_t field = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;
        const uint64_t page = ((section.address + at) >> 12) + (field ^ sign) - sign;
        const size_t start = word_at(section, at - ARM_SIZE) == bti_c ? at - ARM_SIZE : at;
        size_t size = ARM_SIZE;
        while (size < ARM_MAX_STUB_SIZE && word_at(section, start + size - ARM_SIZE) != br_x17) {
            size += ARM_SIZE;
        }
        add_stub(stubs, (struct stub){.slot = (page << 12) + (uint64_t)(ldr >> 10 & 0xfff) * 8,
                                      .start = section.address + start,
                                      .size = size});
    }
}

static void name_stubs(Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
                       const struct symbol_table *table, GHashTable *stubs)
{
    Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
    GElf_Shdr symbols_header;
    Elf_Data *relocations = elf_getdata(section, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        struct stub *stub = g_hash_table_lookup(stubs, &relocation.r_offset);
        if (!stub || stub->name) {
            continue;
        }
        const int index = (int)GELF_R_SYM(relocation.r_info);
        GElf_Sym symbol;
        /* Without a symbol, the addend is the address of an indirect function in this file. */
        const char *name = index == 0
                               ? symbol_table_find(table, (uint64_t)relocation.r_addend, NULL)
                           : gelf_getshdr(symbols, &symbols_header) &&
                                   gelf_getsym(elf_getdata(symbols, NULL), index, &symbol)
                               ? elf_strptr(elf, symbols_header.sh_link, symbol.st_name)
                               : NULL;
        if (name && *name && strnlen(name, MAX_NAME_SIZE) < MAX_NAME_SIZE) {
            stub->name = g_strdup_printf("%.*s" PLT_SUFFIX, (int)strcspn(name, "@"), name);
        }
    }
}

void plt_add_stubs(Elf *elf, struct symbol_table *table)
{
    GElf_Ehdr file = {0};
    gelf_getehdr(elf, &file);
    g_autoptr(GHashTable) stubs =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, free_stub, NULL);
    g_autoptr(GArray) sections = g_array_new(false, false, sizeof(GElf_Shdr));
    GElf_Shdr header;
    for (Elf_Scn *next = NULL; sections->len < MAX_SECTIONS && (next = elf_nextscn(elf, next));) {
        const char *name = gelf_getshdr(next, &header) ? elf_file_section_name(elf, &header) : "";
        if (g_str_has_prefix(name, ".plt") || g_str_equal(name, ".iplt")) {
            struct stub_section section = {.address = header.sh_addr};
            section.bytes = elf_file_read_section(next, &section.size);
            if (file.e_machine == EM_X86_64) {
                find_x86_stubs(section, stubs);
            } else if (file.e_machine == EM_AARCH64) {
                find_arm_stubs(section, stubs);
            }
            g_array_append_val(sections, header);
        }
    }
    unsigned count = 0;
    for (Elf_Scn *next = NULL;
         g_hash_table_size(stubs) > 0 && count < MAX_SECTIONS && (next = elf_nextscn(elf, next));) {
        if (gelf_getshdr(next, &header) && header.sh_type == SHT_RELA &&
            header.sh_flags & SHF_ALLOC) {
            name_stubs(elf, next, &header, table, stubs);
            count++;
        }
    }
    for (guint i = 0; i < sections->len; i++) {
        const GElf_Shdr *section = &g_array_index(sections, GElf_Shdr, i);
        symbol_table_add(table, section->sh_addr, section->sh_size, false, "[plt]");
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, stubs);
    for (gpointer key; g_hash_table_iter_next(&each, &key, NULL);) {
        const struct stub *stub = key;
        if (stub->name) {
            symbol_table_add(table, stub->start, stub->size, true, stub->name);
        }
    }
}
