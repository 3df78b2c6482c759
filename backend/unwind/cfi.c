#include "backend/unwind/cfi.h"

#include "backend/symbols/elf_file.h"
#include "backend/unwind/cfi_program.h"
#include "base/radix_sort.h"

#include <dwarf.h>
#include <gelf.h>
#include <glib.h>
#include <string.h>

enum {
    MAX_SECTION_SIZE = 256 << 20, /* a compressed one could be of any size */
    MAX_SEGMENTS = 64,
    MAX_STUB_SECTIONS = 8,
    MAX_ENTRY_CODE = 256,
    MAX_CLONE_GAP = 15,
    ENCODING_BASE = 0x70 /* the bits of a DW_EH_PE_ encoding that tell what a value is added to */
};

/* A CIE: what the rules of many functions share. */
struct common_entry {
    Dwarf_CIE cie;
    uint64_t offset;  /* in its section */
    uint8_t encoding; /* of its functions' addresses */
    bool is_signal_frame;
};

/* An FDE: the rules of one function. */
struct function_entry {
    uint64_t start; /* first, for radix_sort */
    uint32_t size, instructions_size;
    const uint8_t *instructions;
    const struct common_entry *common;
};

struct code_span {
    uint64_t start, size;
};

struct cfi {
    const struct abi *abi;
    Elf *elf, *debug;   /* hold the sections' bytes; the second may be NULL */
    GArray *segments;   /* GElf_Phdr, of those with code */
    GPtrArray *commons; /* struct common_entry */
    GArray *functions;  /* struct function_entry, by their start */

    /* For code without rules. */
    GArray *stubs; /* struct code_span */
    uint64_t entry_point;
    uint64_t sigreturn; /* or 0 */
    bool is_vdso, has_debug_frame;
};

/* The Linux Standard Base describes the augmentation, in "Exception Frames". */
static bool read_augmentation(struct common_entry *common)
{
    const Dwarf_CIE *cie = &common->cie;
    if (*cie->augmentation != 'z') {
        return !*cie->augmentation;
    }
    struct cfi_bytes data = {cie->augmentation_data, cie->initial_instructions, false};
    if (!data.next || data.next > data.end) {
        return false;
    }
    for (const char *letter = cie->augmentation + 1; *letter; letter++) {
        const bool has_encoding = strchr("RPL", *letter);
        if (has_encoding && data.next == data.end) {
            return false;
        }
        const uint8_t encoding = has_encoding ? *data.next++ : 0;
        if (*letter == 'R') {
            common->encoding = encoding;
        } else if (*letter == 'P') {
            cfi_bytes_read(&data, encoding);
        }
        common->is_signal_frame |= *letter == 'S';
    }
    return !data.failed;
}

static void add_function(struct cfi *cfi, const struct common_entry *common, const Dwarf_FDE *fde,
                         uint64_t own_address)
{
    struct cfi_bytes bytes = {fde->start, fde->end, false};
    const unsigned base = common->encoding & ENCODING_BASE;
    const uint64_t start =
        cfi_bytes_read(&bytes, common->encoding) + (base == DW_EH_PE_pcrel ? own_address : 0);
    const uint64_t size = cfi_bytes_read(&bytes, common->encoding);
    if (*common->cie.augmentation) {
        cfi_bytes_read_block(&bytes);
    }
    /* The linker leaves a start of 0 for a function that it has dropped. */
    if (!bytes.failed && (base == DW_EH_PE_pcrel || base == DW_EH_PE_absptr) && start > 0 &&
        size > 0 && size <= UINT32_MAX) {
        const struct function_entry function = {
            start, (uint32_t)size, (uint32_t)(bytes.end - bytes.next), bytes.next, common};
        g_array_append_val(cfi->functions, function);
    }
}

/* `address` is where the section is loaded. */
static void add_entries(struct cfi *cfi, Elf_Data *data, uint64_t address, bool is_eh_frame)
{
    if (!data || !data->d_buf) {
        return;
    }
    const unsigned char *identity = (const unsigned char *)elf_getident(cfi->elf, NULL);
    g_autoptr(GHashTable) commons = g_hash_table_new(g_int64_hash, g_int64_equal);
    const struct common_entry *common = NULL;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0; offset < data->d_size; offset = next) {
        const int status = dwarf_next_cfi(identity, data, is_eh_frame, offset, &next, &entry);
        if (next <= offset) {
            break;
        }
        if (status == 0 && dwarf_cfi_cie_p(&entry)) {
            struct common_entry added = {.cie = entry.cie, .offset = offset};
            if (read_augmentation(&added)) {
                struct common_entry *kept = g_memdup2(&added, sizeof added);
                g_ptr_array_add(cfi->commons, kept);
                g_hash_table_insert(commons, &kept->offset, kept);
            }
        } else if (status == 0 && entry.fde.start <= entry.fde.end) {
            if (!common || common->offset != entry.fde.CIE_pointer) {
                common = g_hash_table_lookup(commons, &entry.fde.CIE_pointer);
            }
            if (common) {
                add_function(cfi, common, &entry.fde,
                             address + (uint64_t)(entry.fde.start - (uint8_t *)data->d_buf));
            }
        }
    }
}

static Elf_Data *read_section(Elf_Scn *section, const GElf_Shdr *header)
{
    GElf_Chdr compressed;
    if (header->sh_size > MAX_SECTION_SIZE ||
        (header->sh_flags & SHF_COMPRESSED &&
         (!gelf_getchdr(section, &compressed) || compressed.ch_size > MAX_SECTION_SIZE ||
          elf_compress(section, 0, 0) < 0))) {
        return NULL;
    }
    return elf_getdata(section, NULL);
}

static void find_sigreturn(struct cfi *cfi, const Elf_Data *code, uint64_t address)
{
    const uint64_t wanted = GUINT64_TO_LE(cfi->abi->sigreturn_code);
    const char *found =
        code && code->d_buf ? memmem(code->d_buf, code->d_size, &wanted, sizeof wanted) : NULL;
    if (found) {
        cfi->sigreturn = address + (uint64_t)(found - (const char *)code->d_buf);
    }
}

/* False when there is no .eh_frame among them. */
static bool read_sections(struct cfi *cfi)
{
    bool has_eh_frame = false;
    size_t names = 0;
    elf_getshdrstrndx(cfi->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(cfi->elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(cfi->elf, names, header.sh_name) : NULL;
        if (!name) {
            continue;
        }
        if (!has_eh_frame && g_str_equal(name, ".eh_frame")) {
            has_eh_frame = true;
            add_entries(cfi, read_section(section, &header), header.sh_addr, true);
        } else if (!cfi->has_debug_frame && g_str_equal(name, ".debug_frame")) {
            cfi->has_debug_frame = true;
            add_entries(cfi, read_section(section, &header), 0, false);
        } else if (cfi->is_vdso && cfi->abi->sigreturn_code && g_str_equal(name, ".text")) {
            find_sigreturn(cfi, read_section(section, &header), header.sh_addr);
        } else if (cfi->stubs->len < MAX_STUB_SECTIONS) {
            /* Of .init and .fini, only the first instruction is known to have pushed nothing. */
            const bool is_plt = g_str_has_prefix(name, ".plt") || g_str_equal(name, ".iplt");
            const struct code_span stubs = {header.sh_addr, is_plt ? header.sh_size : 1};
            if (is_plt || g_str_equal(name, ".init") || g_str_equal(name, ".fini")) {
                g_array_append_val(cfi->stubs, stubs);
            }
        }
    }
    return has_eh_frame;
}

/* A file needs no section headers to run. Its .eh_frame_hdr then tells where .eh_frame begins: a
 * version, the encoding of that address, two more encodings, and the address. */
static void read_without_sections(struct cfi *cfi, const GElf_Phdr *index)
{
    enum {
        ADDRESS_OFFSET = 4,
        HEAD_SIZE = 8
    };
    const Elf_Data *data =
        elf_getdata_rawchunk(cfi->elf, (int64_t)index->p_offset, HEAD_SIZE, ELF_T_BYTE);
    const uint8_t *head = data ? data->d_buf : NULL;
    if (!head || head[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4)) {
        return;
    }
    struct cfi_bytes bytes = {head + ADDRESS_OFFSET, head + HEAD_SIZE, false};
    const uint64_t start = index->p_vaddr + ADDRESS_OFFSET + cfi_bytes_read(&bytes, head[1]);
    GElf_Phdr segment;
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(cfi->elf, i, &segment); i++) {
        const uint64_t skipped = start - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && skipped < segment.p_filesz) {
            const size_t size = MIN(segment.p_filesz - skipped, MAX_SECTION_SIZE);
            const int64_t offset = (int64_t)(segment.p_offset + skipped);
            add_entries(cfi, elf_getdata_rawchunk(cfi->elf, offset, size, ELF_T_BYTE), start, true);
            return;
        }
    }
}

struct cfi *cfi_read(const struct abi *abi, int fd, bool is_vdso)
{
    Elf *elf = abi ? elf_file_begin(fd) : NULL;
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header) || header.e_machine != abi->elf_machine ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
        elf_end(elf);
        return NULL;
    }
    struct cfi *cfi = g_new(struct cfi, 1);
    *cfi = (struct cfi){.abi = abi,
                        .elf = elf,
                        .segments = g_array_new(false, false, sizeof(GElf_Phdr)),
                        .commons = g_ptr_array_new_with_free_func(g_free),
                        .functions = g_array_new(false, false, sizeof(struct function_entry)),
                        .stubs = g_array_new(false, false, sizeof(struct code_span)),
                        .entry_point = header.e_entry,
                        .is_vdso = is_vdso};
    bool has_eh_frame = read_sections(cfi);
    GElf_Phdr segment;
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
            g_array_append_val(cfi->segments, segment);
        } else if (segment.p_type == PT_GNU_EH_FRAME && !has_eh_frame) {
            has_eh_frame = true;
            read_without_sections(cfi, &segment);
        }
    }
    elf_cntl(elf, ELF_C_FDDONE);
    radix_sort(cfi->functions);
    return cfi;
}

bool cfi_lacks_debug_frame(const struct cfi *cfi)
{
    return !cfi->has_debug_frame && !cfi->is_vdso;
}

void cfi_add_debug_file(struct cfi *cfi, int fd)
{
    g_assert(!cfi->debug);
    g_autoptr(Elf) debug = elf_file_begin(fd);
    GElf_Shdr header;
    Elf_Scn *section = elf_file_find_section(debug, ".debug_frame", &header);
    if (section) {
        add_entries(cfi, read_section(section, &header), 0, false);
        radix_sort(cfi->functions);
        elf_cntl(debug, ELF_C_FDDONE);
        cfi->debug = g_steal_pointer(&debug);
    }
}

void cfi_free(struct cfi *cfi)
{
    elf_end(cfi->debug);
    elf_end(cfi->elf);
    g_array_unref(cfi->segments);
    g_ptr_array_unref(cfi->commons);
    g_array_unref(cfi->functions);
    g_array_unref(cfi->stubs);
    g_free(cfi);
}

static struct rule_operand saved_by_signal(const struct abi *abi, uint8_t number)
{
    return (struct rule_operand){abi->signal_registers + number * WORD_SIZE, abi->stack_pointer,
                                 OPERAND_STORED};
}

static struct unwind_rule rule_of_sigreturn(const struct abi *abi)
{
    return (struct unwind_rule){.kind = RULE_SIGNAL,
                                .cfa = saved_by_signal(abi, abi->stack_pointer),
                                .return_address = saved_by_signal(abi, abi->program_counter),
                                .frame_pointer = saved_by_signal(abi, abi->frame_pointer),
                                .extra_register = saved_by_signal(abi, abi->extra_register)};
}

/* What holds right after a call. */
static struct unwind_rule rule_of_stub(const struct abi *abi)
{
    struct unwind_rule rule = {.kind = RULE_CALL,
                               .cfa = {0, abi->stack_pointer, OPERAND_SUM},
                               .frame_pointer = {0, abi->frame_pointer, OPERAND_SUM}};
    if (abi->has_link_register) {
        rule.return_address = (struct rule_operand){0, abi->return_address, OPERAND_SUM};
    } else {
        rule.cfa.offset = WORD_SIZE;
        rule.return_address = (struct rule_operand){-WORD_SIZE, BASE_CFA, OPERAND_STORED};
        rule.extra_register = (struct rule_operand){0, abi->extra_register, OPERAND_SUM};
    }
    return rule;
}

/* `gap` is the code around the address that has no rules. */
static struct unwind_rule rule_in_gap(const struct cfi *cfi, uint64_t address, struct code_span gap)
{
    /* The handler's return address is looked up just before it, and its system call just after. */
    if (cfi->sigreturn && address + 1 >= cfi->sigreturn &&
        address <= cfi->sigreturn + sizeof cfi->abi->sigreturn_code) {
        return rule_of_sigreturn(cfi->abi);
    }
    for (guint i = 0; i < cfi->stubs->len; i++) {
        const struct code_span *stubs = &g_array_index(cfi->stubs, struct code_span, i);
        if (address - stubs->start < stubs->size) {
            return rule_of_stub(cfi->abi);
        }
    }
    if (cfi->is_vdso) {
        return (struct unwind_rule){.kind = cfi->abi->has_link_register ? RULE_MAYBE_LEAF
                                                                        : RULE_FRAME_POINTER};
    }
    /* The dynamic loader starts in a few instructions that have no rules. */
    const bool is_entry = cfi->entry_point >= gap.start && address >= cfi->entry_point &&
                          gap.start + gap.size - cfi->entry_point <= MAX_ENTRY_CODE;
    return (struct unwind_rule){.kind = is_entry ? RULE_ROOT : RULE_FRAME_POINTER};
}

/* The index of the first function that starts after the address. */
static size_t find_next_function(const struct cfi *cfi, uint64_t address)
{
    const struct function_entry *functions = (const void *)cfi->functions->data;
    size_t after = 0;
    for (size_t end = cfi->functions->len; after < end;) {
        const size_t middle = (after + end) / 2;
        if (functions[middle].start <= address) {
            after = middle + 1;
        } else {
            end = middle;
        }
    }
    return after;
}

bool cfi_find_function(const struct cfi *cfi, uint64_t address, struct code_range *function)
{
    const size_t after = find_next_function(cfi, address);
    if (after == 0) {
        return false;
    }
    const struct function_entry *entry =
        &g_array_index(cfi->functions, struct function_entry, after - 1);
    *function = (struct code_range){entry->start, entry->start + entry->size};
    return address < function->end;
}

static struct unwind_rule rule_in_function(const struct cfi *cfi,
                                           const struct function_entry *function, uint64_t address)
{
    const struct cfi_bytes instructions = {
        function->instructions, function->instructions + function->instructions_size, false};
    struct unwind_rule rule =
        cfi_program_run(cfi->abi, &function->common->cie, instructions, function->start, address);
    if (rule.kind == RULE_CALL && function->common->is_signal_frame) {
        rule.kind = RULE_SIGNAL;
    }
    return rule;
}

static struct unwind_rule rule_at(const struct cfi *cfi, uint64_t address, uint64_t code_end)
{
    const struct function_entry *functions = (const void *)cfi->functions->data;
    const size_t after = find_next_function(cfi, address);
    const struct function_entry *last = after > 0 ? &functions[after - 1] : NULL;
    const struct function_entry *next = after < cfi->functions->len ? &functions[after] : NULL;
    /* A signal frame's code ends in a system call, so a thread in the kernel is just past it. */
    if (last && address - last->start < (uint64_t)last->size + last->common->is_signal_frame) {
        return rule_in_function(cfi, last, address);
    }
    const uint64_t start = last ? last->start + last->size : 0;
    const struct code_span gap = {start, (next ? next->start : code_end) - start};
    /* glibc's clone has no rules from its system call up to the code where the child starts. */
    if (last && next && gap.size <= MAX_CLONE_GAP &&
        rule_in_function(cfi, next, next->start).kind == RULE_ROOT) {
        return rule_of_stub(cfi->abi);
    }
    return rule_in_gap(cfi, address, gap);
}

struct unwind_rule cfi_find_rule(const struct cfi *cfi, uint64_t offset)
{
    for (guint i = 0; i < cfi->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(cfi->segments, GElf_Phdr, i);
        if (offset - segment->p_offset < segment->p_filesz) {
            return rule_at(cfi, offset - segment->p_offset + segment->p_vaddr,
                           segment->p_vaddr + segment->p_filesz);
        }
    }
    return (struct unwind_rule){.kind = RULE_NONE};
}
