#include "backend/files/dcpi/alpha_text.h"

#include "base/file.h"

#include <elf.h>
#include <string.h>

enum {
    MAX_IMAGE_SIZE = 256 << 20,
    INSTRUCTION_SIZE = 4,
};

struct segment {
    uint64_t address, offset, size;
};

struct alpha_text {
    char *bytes;
    size_t size;
    GArray *segments;
};

static bool add_segment(struct alpha_text *text, struct segment segment)
{
    g_array_append_val(text->segments, segment);
    return segment.offset <= text->size && segment.size <= text->size - segment.offset;
}

static bool add_elf_segments(struct alpha_text *text)
{
    Elf64_Ehdr file;
    if (text->size < sizeof file) {
        return false;
    }
    memcpy(&file, text->bytes, sizeof file);
    const unsigned machine = GUINT16_FROM_LE(file.e_machine);
    const uint64_t offset = GUINT64_FROM_LE(file.e_phoff);
    const size_t count = GUINT16_FROM_LE(file.e_phnum);
    Elf64_Phdr header;
    bool is_whole = (machine == EM_ALPHA || machine == EM_FAKE_ALPHA) && offset <= text->size &&
                    count * sizeof header <= text->size - offset;
    for (size_t i = 0; is_whole && i < count; i++) {
        memcpy(&header, text->bytes + offset + i * sizeof header, sizeof header);
        is_whole = GUINT32_FROM_LE(header.p_type) != PT_LOAD ||
                   add_segment(text, (struct segment){GUINT64_FROM_LE(header.p_vaddr),
                                                      GUINT64_FROM_LE(header.p_offset),
                                                      GUINT64_FROM_LE(header.p_filesz)});
    }
    return is_whole;
}

struct alpha_text *alpha_text_new(const char *path, uint64_t start, uint64_t size, GError **error)
{
    struct alpha_text *text = g_new0(struct alpha_text, 1);
    text->segments = g_array_new(false, false, sizeof(struct segment));
    text->bytes = file_read(path, MAX_IMAGE_SIZE, &text->size, error);
    if (text->bytes &&
        (g_str_has_prefix(text->bytes, ELFMAG)
             ? add_elf_segments(text)
             : text->size <= size && add_segment(text, (struct segment){start, 0, text->size}))) {
        return text;
    }
    if (text->bytes) {
        error_failed(error,
                     "%s is neither a whole Alpha ELF program nor the profile's bare text; "
                     "objcopy -O binary -j .text extracts that",
                     path);
    }
    alpha_text_free(text);
    return NULL;
}

void alpha_text_free(struct alpha_text *text)
{
    g_array_unref(text->segments);
    g_free(text->bytes);
    g_free(text);
}

static enum alpha_class class_of_opcode(unsigned opcode)
{
    if ((opcode >= 0x0a && opcode <= 0x0f) || (opcode >= 0x20 && opcode <= 0x2f)) {
        return ALPHA_MEMOP;
    }
    if (opcode >= 0x14 && opcode <= 0x17) {
        return ALPHA_FLOP;
    }
    /* LDA and LDAH have the format of a load, but only add. */
    const bool is_integer =
        opcode == 0x08 || opcode == 0x09 || (opcode >= 0x10 && opcode <= 0x13) || opcode == 0x1c;
    return is_integer ? ALPHA_INTOP : ALPHA_OTHER;
}

bool alpha_text_class(const struct alpha_text *text, uint64_t address, enum alpha_class *class)
{
    for (size_t i = 0; address % INSTRUCTION_SIZE == 0 && i < text->segments->len; i++) {
        const struct segment *segment = &g_array_index(text->segments, struct segment, i);
        const uint64_t within = address - segment->address;
        if (address >= segment->address && within < segment->size &&
            segment->size - within >= INSTRUCTION_SIZE) {
            const guint8 top = (guint8)text->bytes[segment->offset + within + INSTRUCTION_SIZE - 1];
            *class = class_of_opcode(top >> 2);
            return true;
        }
    }
    return false;
}
