#include "backend/annotate/assembly.h"
#include "backend/annotate/source_text.h"
#include "backend/symbols/symbols.h"
#include "base/number.h"
#include "tests/unit/support/unit.h"

#include <glib/gstdio.h>
#include <unistd.h>
#include <utime.h>

enum {
    STRANGER = 12345
};

/* What a test has of this very program, as if it had been sampled. */
struct sampled_self {
    struct stacks *stacks;
    const struct location *location;
    struct code_file *file;
    char *folder, *source;
};

static int sample_self(void **state)
{
    struct sampled_self *self = *state = g_new(struct sampled_self, 1);
    self->stacks = stacks_new();
    struct symbols *symbols = symbols_new(self->stacks, true);
    self->location = symbols_find(symbols, NULL, (struct task){getpid(), getpid()},
                                  (uintptr_t)assembly_start, number_now_ns())
                         ->location;
    symbols_free(symbols);
    self->file = places_find_file(self->stacks->places, self->location->place->object);
    self->file->author = 0;
    self->folder = g_mkdtemp_full(g_strdup("/tmp/hwtop-test-XXXXXX"), 0700);
    self->source = g_build_filename(self->folder, "source.c", NULL);
    return chmod(self->folder, 0755);
}

static int forget_self(void **state)
{
    struct sampled_self *self = *state;
    g_remove(self->source);
    g_rmdir(self->folder);
    g_free(self->source);
    g_free(self->folder);
    stacks_unref(self->stacks);
    g_free(self);
    return 0;
}

static void write_source(const struct sampled_self *self, const char *text, mode_t mode)
{
    assert_true(g_file_set_contents(self->source, text, -1, NULL));
    assert_int_equal(chmod(self->source, mode), 0);
}

static void assert_no_source(const struct sampled_self *self, const char *path, const char *reason)
{
    g_autoptr(GError) error = NULL;
    assert_null(source_text_read(self->location->place, path, &error));
    assert_non_null(strstr(error->message, reason));
}

static void source_is_text_however_it_was_saved(void **state)
{
    const struct sampled_self *self = *state;
    static const char *const saved[] = {"int\ta;\n\n\t\033[2J\xff\n",
                                        "\357\273\277int\ta;\r\n\r\n\t\033[2J\xff",
                                        "int\ta; \r\r\t\033[2J\xff\r"};
    for (size_t i = 0; i < G_N_ELEMENTS(saved); i++) {
        write_source(self, saved[i], 0644);
        const time_t written = self->file->status.st_mtime + (i == 0 ? 1 : -1);
        assert_int_equal(utime(self->source, &(struct utimbuf){written, written}), 0);
        struct source_text *text = source_text_read(self->location->place, self->source, NULL);
        assert_int_equal(text->lines->len, 3);
        assert_string_equal(text->lines->pdata[0], "int     a;");
        assert_string_equal(text->lines->pdata[2], "        \\x1b[2J\\xff");
        assert_true(i == 0 ? strstr(text->doubt, "newer than the program") != NULL : !text->doubt);
        source_text_free(text);
    }
}

static void missing_source_says_why(void **state)
{
    const struct sampled_self *self = *state;
    assert_no_source(self, "", "compile it with -g");
    assert_no_source(self, "no/such.c", "the folder where it was compiled");
    assert_no_source(self, self->source, "No such file");
    assert_int_equal(mkfifo(self->source, 0644), 0);
    assert_no_source(self, self->source, "not a regular file");
    write_source(self, "x", 0644);
    assert_int_equal(truncate(self->source, 2), 0);
    assert_no_source(self, self->source, "is not text");
    assert_int_equal(truncate(self->source, 17 << 20), 0);
    assert_no_source(self, self->source, "larger than 16 MiB");
}

static void root_reads_with_the_rights_of_the_author(void **state)
{
    const struct sampled_self *self = *state;
    write_source(self, "secret\n", 0640);
    if (geteuid() != 0 || chown(self->folder, STRANGER, STRANGER) != 0) {
        skip();
    }
    assert_no_source(self, self->source, "not everyone may read it");
    self->file->author = STRANGER;
    assert_no_source(self, self->source, "owner may not read it");
    assert_int_equal(chown(self->source, STRANGER, STRANGER), 0);
    struct source_text *text = source_text_read(self->location->place, self->source, NULL);
    assert_string_equal(text->lines->pdata[0], "secret");
    source_text_free(text);
    write_source(self, "root has its rights again\n", 0600);
    struct stat status;
    assert_true(stat(self->source, &status) == 0 && status.st_uid == 0 && status.st_gid == 0);
}

static void instructions_cover_the_function(void **state)
{
    const struct location *location = ((const struct sampled_self *)*state)->location;
    struct code_range code = {0};
    assert_true(code_file_find_function(location->place->file, location->address, &code));
    struct assembly *assembly = assembly_start(location->place, location->address + 1);
    while (!assembly_continue(assembly, 10)) {
    }
    assert_null(assembly->problem);
    uint64_t next = location->address;
    bool has_call = false;
    for (guint i = 0; i < assembly->instructions->len; i++) {
        const struct instruction *one =
            &g_array_index(assembly->instructions, struct instruction, i);
        assert_int_equal(one->start, next);
        next = one->end;
        has_call |= strstr(one->text, "g_array_set_clear_func") != NULL;
    }
    assert_true(next == code.end && has_call);
    assembly_free(assembly);
    assembly_free(assembly_start(location->place, location->address));
}

static void assert_no_assembly(const struct place *place, uint64_t address, const char *reason)
{
    struct assembly *assembly = assembly_start(place, address);
    assert_true(assembly->is_done && assembly->instructions->len == 0);
    assert_non_null(strstr(assembly->problem, reason));
    assembly_free(assembly);
}

static void missing_instructions_say_why(void **state)
{
    const struct sampled_self *self = *state;
    const struct place *place = self->location->place;
    const uint64_t address = self->location->address;
    assert_no_assembly(places_find(self->stacks->places, "f", "[kernel]"), 1, "kernel");
    assert_no_assembly(places_find(self->stacks->places, "f", JIT_OBJECT), 1, "JIT");
    assert_no_assembly(places_find(self->stacks->places, "f", "/recorded"), 1, "which build");
    assert_no_assembly(place, 0, "address is not known");

    g_autofree char *path = g_strdup(g_getenv("PATH"));
    g_setenv("PATH", self->folder, true);
    assert_no_assembly(place, address, "binutils");
    g_setenv("PATH", path, true);

    self->file->status.st_size++;
    g_bytes_unref(self->file->build_id);
    self->file->build_id = g_bytes_new_static("other", 5);
    assert_no_assembly(place, address, "no longer the build");
    self->file->has_other_builds = true;
    assert_no_assembly(place, address, "several builds");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, sample_self, forget_self)
    const struct CMUnitTest tests[] = {
        TEST(source_is_text_however_it_was_saved),
        TEST(missing_source_says_why),
        TEST(root_reads_with_the_rights_of_the_author),
        TEST(instructions_cover_the_function),
        TEST(missing_instructions_say_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
