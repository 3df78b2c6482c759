/* Drives a live source through failing system calls, and through very many refreshes. */
#include "tests/unit/support/unit.h"

#include "backend/export/writer.h"
#include "backend/sources/live/live.h"
#include "tests/unit/support/interpose.h"

#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    REFRESHES = 1000000,
    PAGES = 64,
    HEAP_SLACK = 4096
};

#define ITEMS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const int MAN_PAGE_ERRORS[] = {E2BIG,  EACCES, EBADF,      EBUSY,     EFAULT, EINTR,
                                      EINVAL, EMFILE, ENODEV,     ENOENT,    ENOSPC, ENOSYS,
                                      EPERM,  ESRCH,  EOPNOTSUPP, EOVERFLOW, ENOMEM};

static struct catalog *catalog;
static struct machine *host;
static pid_t own_pid;
static const struct target OURSELVES = {.kind = TARGET_PROCESSES, .ids = &own_pid, .id_count = 1};

static struct injection {
    unsigned calls, position;
    int number;
    bool lasts;
} injection;

static int inject(struct perf_event_attr *attr G_GNUC_UNUSED, int leader G_GNUC_UNUSED)
{
    const unsigned call = injection.calls++;
    const bool fails = injection.lasts ? call >= injection.position : call == injection.position;
    return fails ? injection.number : 0;
}

static unsigned count_descriptors(void)
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    unsigned count = 0;
    while (g_dir_read_name(folder)) {
        count++;
    }
    return count;
}

static void touch_pages(void)
{
    const size_t page = (size_t)getpagesize();
    char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < PAGES; i++) {
        ((volatile char *)memory)[i * page] = 1;
    }
    munmap(memory, PAGES * page);
}

/* The first row is of page faults. It has them all, or says that it has not. */
static void expect_no_false_count(struct source *source)
{
    const struct frame *frame = NULL;
    assert_true(source->ops->read(source, &frame, NULL));
    touch_pages();
    assert_true(source->ops->read(source, &frame, NULL));
    const struct report report = report_of_frame(frame);
    const struct value value = report.ops->value(&report, 0, 0);
    if (value.status == STATUS_EXACT && value.number < PAGES) {
        fail_msg("%s at call %u%s gives a false count", g_strerror(injection.number),
                 injection.position, injection.lasts ? " and after" : "");
    }
}

static void count_once(const struct target *target, unsigned scopes)
{
    g_autoptr(GError) error = NULL;
    const struct live_options options = {.items = ITEMS("faults,task-clock"), .scopes = scopes};
    struct source *source = live_source_new(host, target, &options, NULL, &error);
    assert_true(!source != !error);
    if (source) {
        expect_no_false_count(source);
        const bool changed = source->ops->select(source, ITEMS("faults,cs,major-faults"), &error);
        assert_true(changed != !!error);
        expect_no_false_count(source);
        source_free(source);
    }
}

static void inject_everywhere(const struct target *target, unsigned scopes)
{
    const unsigned descriptors = count_descriptors();
    interpose_perf_open(inject, NULL);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(MAN_PAGE_ERRORS); i++) {
        injection = (struct injection){.number = MAN_PAGE_ERRORS[i / 2], .lasts = i % 2};
        /* A thread that is gone, or a CPU that stays offline, has nothing to count. */
        const bool is_absence = target->kind == TARGET_CPUS
                                    ? injection.number == ENODEV && injection.lasts
                                    : injection.number == ESRCH;
        for (; !is_absence; injection.position++) {
            injection.calls = 0;
            count_once(target, scopes);
            assert_int_equal(count_descriptors(), descriptors);
            if (injection.calls <= injection.position) {
                break;
            }
        }
    }
    interpose_perf_open(NULL, NULL);
}

static void each_errno_at_each_call_on_a_process(void **state G_GNUC_UNUSED)
{
    inject_everywhere(&OURSELVES, SCOPE_BIT(SCOPE_THREAD));
}

static void each_errno_at_each_call_on_cpus(void **state G_GNUC_UNUSED)
{
    if (geteuid() != 0) {
        skip();
    }
    inject_everywhere(&(struct target){.kind = TARGET_CPUS}, SCOPE_BIT(SCOPE_CPU));
}

static size_t heap_size(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void a_million_refreshes_take_no_more_room(void **state G_GNUC_UNUSED)
{
    const struct live_options options = {.items = ITEMS("faults")};
    const struct target thread = {.kind = TARGET_THREADS, .ids = &own_pid, .id_count = 1};
    struct source *source = live_source_new(host, &thread, &options, NULL, NULL);
    assert_non_null(source);
    struct history *history = history_new(source->schema);
    struct writer *writer = writer_new(FORMAT_TSV, (struct writer_options){0});
    g_autoptr(GString) text = g_string_new(NULL);
    size_t heap = 0;
    unsigned descriptors = 0;
    long double sum = 0;
    for (int i = 0; i < REFRESHES; i++) {
        if (i == REFRESHES / 100) {
            descriptors = count_descriptors();
            heap = heap_size();
        }
        if (i % (REFRESHES / 100) == 0) {
            touch_pages();
        }
        const struct frame *frame = NULL;
        assert_true(source->ops->read(source, &frame, NULL));
        history_add(history, frame);
        const struct report report = report_of_frame(frame);
        writer_append(writer, &report, g_string_truncate(text, 0));
        sum += report.ops->value(&report, 0, 0).number;
    }
    assert_in_range(heap_size(), 0, heap + HEAP_SLACK);
    assert_int_equal(count_descriptors(), descriptors);
    assert_true(sum >= 100 * PAGES && sum == history_total(history, 0, 0).number);
    assert_true(sum == history_over(history, 0, history_bucket_count(history), 0).number);
    writer_free(writer);
    history_free(history);
    source_free(source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_errno_at_each_call_on_a_process),
        cmocka_unit_test(each_errno_at_each_call_on_cpus),
        cmocka_unit_test(a_million_refreshes_take_no_more_room),
    };
    own_pid = getpid();
    catalog = catalog_new();
    host = machine_new_host(catalog);
    /* The kernel patches its code for an event's first and last user, which takes long. */
    struct source *keeper = live_source_new(
        host, &OURSELVES, &(struct live_options){.items = ITEMS("faults,cs,major-faults")}, NULL,
        NULL);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    source_free(keeper);
    machine_free(host);
    catalog_free(catalog);
    return failures;
}
