/* The format is pcHeader, functab and _func in Go's runtime/symtab.go and runtime2.go. */
#include "backend/symbols/go_symbols.h"

#include <string.h>

#define MAGIC_OF_1_16 0xfffffffaU
#define MAGIC_OF_1_18 0xfffffff0U
#define MAGIC_OF_1_20 0xfffffff1U

enum {
    /* The header has the magic, two zeroes, two sizes, and then fields as wide as a pointer. */
    POINTER_SIZE_OFFSET = 7,
    FIELDS_OFFSET = 8,
    MAX_PADDING = 64 /* after the last function */
};

struct go_table {
    const uint8_t *bytes;
    size_t size;
    /* Since Go 1.18, addresses and offsets have 4 bytes, and addresses count from `text`. */
    size_t width;
    uint64_t text;
    uint64_t count;
    uint64_t names, functions; /* offsets in `bytes` */
};

/* A number of 1, 4 or 8 bytes; 0 past the end. */
static uint64_t number_at(const struct go_table *go, uint64_t offset, size_t width)
{
    union {
        uint8_t byte;
        uint32_t word;
        uint64_t wide;
    } number = {.wide = 0};
    if (offset < go->size && go->size - offset >= width) {
        memcpy(&number, go->bytes + offset, width);
    }
    return width == 1 ? number.byte : width == 4 ? number.word : number.wide;
}

/* Each function has its address and the offset of its record. One more address ends the last. */
static uint64_t start_of(const struct go_table *go, uint64_t function)
{
    return go->text + number_at(go, go->functions + function * 2 * go->width, go->width);
}

/* Where the header leaves the address of the code to the loader, it is that of .text, provided that
 * no other code shares this section. */
static bool find_text(Elf *elf, struct go_table *go)
{
    GElf_Shdr text;
    if (!elf_file_find_section(elf, ".text", &text) ||
        text.sh_size - start_of(go, go->count) > MAX_PADDING) {
        return false;
    }
    go->text = text.sh_addr;
    return true;
}

static bool read_header(struct go_table *go)
{
    const uint64_t magic = number_at(go, 0, 4), pointer = number_at(go, POINTER_SIZE_OFFSET, 1);
    const bool has_text = magic == MAGIC_OF_1_18 || magic == MAGIC_OF_1_20;
    if ((!has_text && magic != MAGIC_OF_1_16) || (pointer != 4 && pointer != 8) ||
        go->bytes[4] != 0 || go->bytes[5] != 0) {
        return false;
    }
    const uint64_t offsets = FIELDS_OFFSET + (has_text ? 3 : 2) * pointer;
    go->width = has_text ? 4 : pointer;
    go->count = number_at(go, FIELDS_OFFSET, pointer);
    go->text = has_text ? number_at(go, offsets - pointer, pointer) : 0;
    go->names = number_at(go, offsets, pointer);
    go->functions = number_at(go, offsets + 4 * pointer, pointer);
    return go->count > 0 && go->names < go->functions && go->functions < go->size &&
           go->count < (go->size - go->functions) / (2 * go->width);
}

static void add_functions(const struct go_table *go, struct symbol_table *table)
{
    for (uint64_t i = 0; i < go->count; i++) {
        const uint64_t start = start_of(go, i), end = start_of(go, i + 1);
        const uint64_t record =
            go->functions + number_at(go, go->functions + (2 * i + 1) * go->width, go->width);
        /* A record has the address again, and then the offset of the name. */
        const uint64_t name = go->names + number_at(go, record + go->width, 4);
        if (start < end && go->text + number_at(go, record, go->width) == start &&
            name < go->functions && go->bytes[name] &&
            memchr(go->bytes + name, '\0', MIN(go->functions - name, MAX_SYMBOL_SIZE))) {
            symbol_table_add(table, start, end - start, true, (const char *)go->bytes + name);
        }
    }
}

void go_symbols_add(Elf *elf, struct symbol_table *table)
{
    /* The system's linker merges the second into the third, so the header is searched for. */
    static const char *const names[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    if (!elf_file_find_section(elf, ".go.buildinfo", &header)) {
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(names) && !section; i++) {
        section = elf_file_find_section(elf, names[i], &header);
    }
    size_t size = 0;
    const uint8_t *bytes = elf_file_read_section(section, &size);
    for (size_t at = 0; at < size; at += 4) {
        struct go_table go = {.bytes = bytes + at, .size = size - at};
        if (read_header(&go)) {
            if (go.text || start_of(&go, 0) > MAX_PADDING || find_text(elf, &go)) {
                add_functions(&go, table);
            }
            return;
        }
    }
}
