/* Recordings give back what was recorded, however they are cut or damaged. */
#include "tests/unit/support/unit.h"

#include "backend/files/file_source.h"
#include "backend/files/recording/recorder.h"
#include "base/file.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    FRAMES = 12,
    SCOPES = 3,
    COUNTERS = 2
};

struct fixture {
    struct catalog *catalog;
    struct schema *schemas[2];
    struct scope scopes[FRAMES][SCOPES];
    struct reading readings[FRAMES][SCOPES * COUNTERS];
    struct frame frames[FRAMES];
    size_t ends[FRAMES]; /* of each frame in the file */
    char *bytes;
    size_t size;
};

static uint64_t any_count(GRand *random)
{
    const uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return g_rand_boolean(random) ? 0 : bits >> g_rand_int_range(random, 0, 64);
}

static void make_frame(struct fixture *fixture, size_t index, GRand *random)
{
    for (size_t i = 0; i < SCOPES; i++) {
        const uint64_t key = i ? i + index / 4 * SCOPES : 0;
        fixture->scopes[index][i] = (struct scope){.kind = i ? SCOPE_THREAD : SCOPE_TOTAL,
                                                   .id = (int)key - 1,
                                                   .key = key,
                                                   .ended = i && index % 4 == 3,
                                                   .name = "\xff\t"};
    }
    for (size_t i = 0; i < SCOPES * COUNTERS; i++) {
        struct reading *reading = &fixture->readings[index][i];
        reading->value = any_count(random);
        reading->enabled = any_count(random);
        reading->running = any_count(random);
        reading->missing = i == index ? STATUS_DENIED : STATUS_EXACT;
    }
    fixture->frames[index] = (struct frame){.schema = fixture->schemas[index >= FRAMES / 2],
                                            .start = 1000 * index + index % 2,
                                            .end = 1000 * (index + 1),
                                            .phase = index % 3 ? "" : "gc",
                                            .threads = (unsigned)index,
                                            .scope_count = index == 5 ? 1 : SCOPES,
                                            .scopes = fixture->scopes[index],
                                            .readings = fixture->readings[index]};
}

static int record(void **state)
{
    struct fixture *fixture = *state = g_new0(struct fixture, 1);
    fixture->catalog = catalog_new();
    for (size_t i = 0; i < G_N_ELEMENTS(fixture->schemas); i++) {
        fixture->schemas[i] = schema_new("generic", i ? "second" : "first");
        schema_add_counter(fixture->schemas[i], "a");
        schema_add_counter(fixture->schemas[i], "b");
        g_ptr_array_add(fixture->schemas[i]->rows, row_new_count("row", i));
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const int fd = memfd_create("recording", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct recorder *recorder =
        recorder_new(path, (struct recorder_options){.schema = fixture->schemas[0]}, NULL);
    for (size_t i = 0; i < FRAMES; i++) {
        make_frame(fixture, i, random);
        assert_true(recorder_add(recorder, &fixture->frames[i], NULL, NULL));
        fixture->ends[i] = (size_t)lseek(fd, 0, SEEK_END);
    }
    assert_true(recorder_close(recorder, NULL));
    fixture->bytes = file_read(path, SIZE_MAX, &fixture->size, NULL);
    return close(fd);
}

static int forget(void **state)
{
    struct fixture *fixture = *state;
    catalog_free(fixture->catalog);
    schema_unref(fixture->schemas[0]);
    schema_unref(fixture->schemas[1]);
    g_free(fixture->bytes);
    g_free(fixture);
    return 0;
}

static void assert_same_frame(const struct frame *got, const struct frame *made)
{
    assert_string_equal(got->schema->target, made->schema->target);
    assert_int_equal(got->start, made->start);
    assert_int_equal(got->end, made->end);
    assert_string_equal(got->phase, made->phase);
    assert_int_equal(got->threads, made->threads);
    assert_int_equal(got->scope_count, made->scope_count);
    for (size_t i = 0; i < made->scope_count; i++) {
        const struct scope *a = &got->scopes[i], *b = &made->scopes[i];
        assert_true(a->kind == b->kind && a->id == b->id && a->key == b->key &&
                    a->ended == b->ended);
        assert_string_equal(a->name, b->name);
    }
    for (size_t i = 0; i < made->scope_count * COUNTERS; i++) {
        const struct reading *a = &got->readings[i], *b = &made->readings[i];
        assert_true(a->value == b->value && a->enabled == b->enabled && a->running == b->running &&
                    a->missing == b->missing);
    }
}

static struct source *open_start(const struct fixture *fixture, size_t size)
{
    const int fd = memfd_create("start", 0);
    assert_int_equal(pwrite(fd, fixture->bytes, size, 0), size);
    return file_source_new(input_new(fd, "test"), fixture->catalog, &(struct file_options){0},
                           NULL);
}

/* Returns how many frames there were, all of which must be right. */
static size_t read_all(const struct fixture *fixture, struct source *source, bool *is_whole)
{
    size_t count = 0;
    const struct frame *frame = NULL;
    while ((*is_whole = source && source->ops->read(source, &frame, NULL)) && frame) {
        assert_same_frame(frame, &fixture->frames[count++]);
    }
    *is_whole = *is_whole && g_queue_is_empty(&source->notices);
    return count;
}

static size_t frames_within(const struct fixture *fixture, size_t size)
{
    size_t count = 0;
    while (count < FRAMES && fixture->ends[count] <= size) {
        count++;
    }
    return count;
}

static void test_a_cut_at_any_byte_keeps_each_complete_frame(void **state)
{
    const struct fixture *fixture = *state;
    for (size_t size = 0; size <= fixture->size; size++) {
        struct source *source = open_start(fixture, size);
        bool is_whole = false;
        assert_int_equal(read_all(fixture, source, &is_whole), frames_within(fixture, size));
        assert_int_equal(is_whole, size == fixture->size);
        source_free(source);
    }
}

static void test_a_changed_bit_is_never_read_as_a_count(void **state)
{
    const struct fixture *fixture = *state;
    for (size_t at = 0; at < fixture->size; at++) {
        unsigned char *byte = (unsigned char *)&fixture->bytes[at];
        *byte ^= 1U << at % 8;
        struct source *source = open_start(fixture, fixture->size);
        *byte ^= 1U << at % 8;
        bool is_whole = false;
        assert_int_equal(read_all(fixture, source, &is_whole), frames_within(fixture, at));
        assert_false(is_whole);
        source_free(source);
    }
}

static void test_a_selection_lasts_through_schemas_and_rewinding(void **state)
{
    const struct fixture *fixture = *state;
    struct source *source = open_start(fixture, fixture->size);
    assert_true(source->ops->select(source, (const char *[]){"sum=a+b", NULL}, NULL));
    assert_false(source->ops->select(source, (const char *[]){"nonsense", NULL}, NULL));
    for (int round = 0; round < 2; round++) {
        bool is_whole = false;
        assert_int_equal(read_all(fixture, source, &is_whole), FRAMES);
        assert_string_equal(schema_row(source->schema, 0)->name, "sum");
        assert_true(is_whole && source->ended && source->ops->rewind(source, NULL));
    }
    source_free(source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_cut_at_any_byte_keeps_each_complete_frame),
        cmocka_unit_test(test_a_changed_bit_is_never_read_as_a_count),
        cmocka_unit_test(test_a_selection_lasts_through_schemas_and_rewinding),
    };
    return cmocka_run_group_tests(tests, record, forget);
}
