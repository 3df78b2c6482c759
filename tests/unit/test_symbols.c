#include "backend/perf/access.h"
#include "backend/symbols/elf_symbols.h"
#include "backend/symbols/kernel_printer.h"
#include "backend/symbols/kernel_symbols.h"
#include "backend/symbols/plt.h"
#include "backend/symbols/ranges.h"
#include "backend/symbols/target_file.h"
#include "base/file.h"
#include "tests/unit/support/unit.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

static void new_ranges_cover_old_ones_as_paint_does(void **state G_GNUC_UNUSED)
{
    enum {
        SPACE = 200
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GTree) ranges = ranges_new();
    uint64_t painted[SPACE] = {0};
    for (uint64_t colour = 1; colour < 1000; colour++) {
        const int start = g_rand_int_range(random, 0, SPACE);
        const int length = g_rand_int_range(random, 0, 30), end = MIN(SPACE, start + length);
        ranges_add(ranges, (struct range){.start = start, .end = end, .file_base = colour});
        for (int address = 0; address < SPACE; address++) {
            const struct range *range = ranges_find(ranges, address);
            painted[address] = address >= start && address < end ? colour : painted[address];
            assert_int_equal(range ? range->file_base : 0, painted[address]);
        }
    }
}

static void aliases_labels_and_gaps(void **state G_GNUC_UNUSED)
{
    struct symbol_table *table = symbol_table_new();
    symbol_table_add(table, 300, 100, false, "assembly");
    symbol_table_add(table, 100, 50, true, "__libc_malloc");
    symbol_table_add(table, 100, 50, true, "malloc");
    symbol_table_add(table, 500, 10, true, "start_impl");
    symbol_table_add(table, 500, 10, true, "start@@VERSION_2");
    symbol_table_add(table, 120, 900, false, "label");
    symbol_table_add(table, 320, 10, true, "next");
    symbol_table_sort(table);
    assert_string_equal(symbol_table_find(table, 500, NULL), "start@@VERSION_2");
    assert_null(symbol_table_find(table, 99, NULL));
    assert_string_equal(symbol_table_find(table, 149, NULL), "malloc");
    assert_null(symbol_table_find(table, 150, NULL));
    assert_string_equal(symbol_table_find(table, 319, NULL), "assembly");
    assert_string_equal(symbol_table_find(table, 320, NULL), "next");
    assert_null(symbol_table_find(table, 330, NULL));
    symbol_table_free(table);
}

static int file_with(const char *bytes, size_t size)
{
    const int fd = memfd_create("test", 0);
    assert_true(file_write_all(fd, "test", bytes, size, NULL));
    return fd;
}

static struct symbol_table *kernel_with(const char *text)
{
    const int fd = file_with(text, strlen(text));
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct symbol_table *table = kernel_symbols_read(path);
    close(fd);
    return table;
}

static void the_kernels_list(void **state G_GNUC_UNUSED)
{
    struct symbol_table *table = kernel_with("0000000000000000 A per_cpu_start\n"
                                             "ffffffff81000000 T schedule\n"
                                             "ffffffff81000000 T text\n"
                                             "ffffffff810001f0 t __pfx___memcpy\n"
                                             "ffffffff810001f0 t __pfx_memcpy\n"
                                             "ffffffff81000200 T __pi_memcpy\n"
                                             "ffffffffc0000000 t send\t[card]\n");
    assert_string_equal(symbol_table_find(table, 0xffffffff810001ef, NULL), "schedule");
    assert_string_equal(symbol_table_find(table, 0xffffffff810001ff, NULL), "memcpy");
    assert_string_equal(symbol_table_find(table, 0xffffffff81000200, NULL), "memcpy");
    assert_string_equal(symbol_table_find(table, 0xffffffffc0000010, NULL), "send\t[card]");
    assert_null(symbol_table_find(table, 0xffffffffc1000000, NULL));
    symbol_table_free(table);
    assert_null(kernel_with("0000000000000000 T schedule\n"));
}

static void what_the_kernel_prints_for_an_address(void **state G_GNUC_UNUSED)
{
    struct code_range code;
    g_autofree char *own = kernel_printer_parse("schedule+0x0/0x20", 0x1000, &code);
    assert_string_equal(own, "schedule");
    g_autofree char *of_module = kernel_printer_parse("send.cold+0x1a/0x80 [card]", 0x101a, &code);
    assert_string_equal(of_module, "send.cold\t[card]");
    assert_int_equal(code.start, 0x1000);
    assert_int_equal(code.end, 0x1080);
    g_autofree char *of_bpf =
        kernel_printer_parse("bpf_prog_4416d45e53145a67_walk+0x1/0x9", 0x1001, &code);
    assert_string_equal(of_bpf, "bpf_prog_4416d45e53145a67_walk\t[bpf]");
    g_autofree char *about_bpf = kernel_printer_parse("bpf_prog_add+0x1/0x9", 0x1001, &code);
    assert_string_equal(about_bpf, "bpf_prog_add");
    assert_null(kernel_printer_parse("0xffffffffc0001000", 0xffffffffc0001000, &code));
}

/* Over the kernel's own code, which stays as it is while others load modules and programs. */
static void the_kernel_names_an_address_as_its_list_does(void **state G_GNUC_UNUSED)
{
    enum {
        STEP = 509
    };
    const uint64_t start = kernel_symbols_find_address("_stext");
    if (!start || !access_permits_bpf()) {
        skip();
    }
    struct kernel_printer *printer = kernel_printer_new();
    struct kernel_symbols *symbols = kernel_symbols_new();
    struct symbol_table *list = kernel_symbols_read("/proc/kallsyms");
    assert_non_null(printer);
    struct code_range code, listed;
    g_autofree char *name =
        kernel_printer_find(printer, kernel_symbols_find_address("schedule") + 1, &code);
    assert_string_equal(name, "schedule");
    const uint64_t end = kernel_symbols_find_address("_etext");
    assert_true(end > start);
    for (uint64_t address = start; address < end; address += STEP) {
        const char *wanted = symbol_table_find(list, address, &listed);
        if (wanted) {
            assert_string_equal(kernel_symbols_find(symbols, address, &code), wanted);
            assert_in_range(code.start, listed.start, address);
        }
    }
    assert_null(kernel_symbols_find(symbols, UINT64_MAX, &code));
    symbol_table_free(list);
    kernel_symbols_free(symbols);
    kernel_printer_free(printer);
}

static bool has_name(struct symbol_table *table, size_t size, const char *wanted)
{
    bool found = false;
    for (size_t offset = 0; offset < size && !found; offset += 4) {
        found = g_strcmp0(symbol_table_find(table, offset, NULL), wanted) == 0;
    }
    symbol_table_free(table);
    return found;
}

static void a_damaged_program_gives_fewer_names(void **state G_GNUC_UNUSED)
{
    size_t size = 0;
    g_autofree char *whole = file_read("/proc/self/exe", 1 << 28, &size, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    assert_true(has_name(elf_symbols_read(file_with(whole, size), "/test", 0), size, "main"));
    assert_false(has_name(elf_symbols_read(file_with(whole, 100), "/test", 0), size, "main"));
    /* The headers are at the two ends. */
    for (int round = 0; round < 200; round++) {
        const int fd = file_with(whole, size);
        for (int i = 0; i < 20; i++) {
            const int place = g_rand_int_range(random, -2500, 800);
            const char byte = (char)g_rand_int(random);
            assert_int_equal(pwrite(fd, &byte, 1, place < 0 ? (off_t)size + place : place), 1);
        }
        symbol_table_free(elf_symbols_read(fd, "/test", 0));
    }
}

static void a_name_that_runs_past_its_table_is_left_out(void **state G_GNUC_UNUSED)
{
    size_t size = 0;
    g_autofree char *whole = file_read("/proc/self/exe", 1 << 28, &size, NULL);
    const ElfW(Ehdr) *header = (const void *)whole;
    ElfW(Shdr) *sections = (void *)(whole + header->e_shoff);
    size_t cut = 0;
    for (size_t i = 0; i < header->e_shnum; i++) {
        ElfW(Shdr) *strings = &sections[sections[i].sh_link];
        const ElfW(Sym) *symbols = (const void *)(whole + sections[i].sh_offset);
        for (size_t k = 0;
             sections[i].sh_type == SHT_SYMTAB && k < sections[i].sh_size / sizeof *symbols; k++) {
            if (strcmp(whole + strings->sh_offset + symbols[k].st_name, "main") == 0) {
                strings->sh_size = symbols[k].st_name + strlen("main");
                cut++;
            }
        }
    }
    assert_int_equal(cut, 1);
    assert_false(has_name(elf_symbols_read(file_with(whole, size), "/test", 0), size, "main"));
    assert_true(has_name(elf_symbols_read(file_with(whole, size), "/test", 0), size, "[plt]"));
}

/* The code is what GNU ld writes with -z force-bti, for a slot below the stub. */
static void a_stub_of_arm64_has_its_name(void **state G_GNUC_UNUSED)
{
    struct image {
        Elf64_Ehdr header;
        Elf64_Shdr sections[5];
        uint32_t code[6];
        Elf64_Rela relocation;
        Elf64_Sym symbols[2];
        char names[16];
    } image = {.header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                          .e_machine = EM_AARCH64,
                          .e_shoff = offsetof(struct image, sections),
                          .e_shnum = 5,
                          .e_shstrndx = 4},
               .code = {0xd503245f, 0xf0fffff0, 0xf9400e11, 0x91006210, 0xd61f0220, 0xd503201f},
               .relocation = {0x4018, ELF64_R_INFO(1, R_AARCH64_JUMP_SLOT), 0},
               .symbols = {[1] = {.st_name = 6}},
               .names = "\0.plt\0memcpy"};
#define PART(name) .sh_offset = offsetof(struct image, name), .sh_size = sizeof image.name
    image.sections[1] = (Elf64_Shdr){1, SHT_PROGBITS, .sh_addr = 0x5020, PART(code)};
    image.sections[2] = (Elf64_Shdr){0, SHT_RELA, SHF_ALLOC, PART(relocation), .sh_link = 3};
    image.sections[3] = (Elf64_Shdr){0, SHT_DYNSYM, PART(symbols), .sh_link = 4};
    image.sections[4] = (Elf64_Shdr){0, SHT_STRTAB, PART(names)};
    const int fd = file_with((const char *)&image, sizeof image);
    g_autoptr(Elf) elf = elf_file_begin(fd);
    struct symbol_table *table = symbol_table_new();
    plt_add_stubs(elf, table);
    symbol_table_sort(table);
    struct code_range code = {0};
    assert_string_equal(symbol_table_find(table, 0x5028, &code), "memcpy@plt");
    assert_true(code.start == 0x5020 && code.end == 0x5034);
    symbol_table_free(table);
    close(fd);
}

static void a_file_that_is_nearly_all_holes_is_not_opened(void **state G_GNUC_UNUSED)
{
    const int fd = file_with("x", 1);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct stat status;
    assert_int_equal(close(target_file_open(OWN_ROOT, path, &status)), 0);
    assert_int_equal(ftruncate(fd, 1 << 30), 0);
    assert_int_equal(target_file_open(OWN_ROOT, path, &status), -1);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_ranges_cover_old_ones_as_paint_does),
        cmocka_unit_test(aliases_labels_and_gaps),
        cmocka_unit_test(the_kernels_list),
        cmocka_unit_test(what_the_kernel_prints_for_an_address),
        cmocka_unit_test(the_kernel_names_an_address_as_its_list_does),
        cmocka_unit_test(a_stub_of_arm64_has_its_name),
        cmocka_unit_test(a_file_that_is_nearly_all_holes_is_not_opened),
        cmocka_unit_test(a_damaged_program_gives_fewer_names),
        cmocka_unit_test(a_name_that_runs_past_its_table_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
