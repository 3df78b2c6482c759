/* Changes what a live source counts while its target works, and checks that no count is lost. */
#include "tests/unit/support/unit.h"

#include "backend/model/value.h"
#include "backend/perf/access.h"
#include "backend/sources/bpf/bpf_backend.h"
#include "eventdb/host/cpu_list.h"
#include "tests/unit/support/interpose.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGES = 256,
    ROUNDS = 600,
    /* For the target's own stack and, under ASan, shadow memory. */
    OTHER_FAULTS = 400
};

#define ITEMS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct rig {
    struct catalog *catalog;
    struct machine *host;
    pid_t pid;
    int gate;
    struct target target;
    struct source *source;
    long double faults;
    bool is_inexact;
};

static void *touch_pages(void *unused)
{
    const size_t page = (size_t)getpagesize();
    char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < PAGES; i++) {
            ((volatile char *)memory)[i * page] = 1;
        }
        madvise(memory, PAGES * page, MADV_DONTNEED);
    }
    return unused;
}

static void run_target(int gate)
{
    char byte = 0;
    pthread_t later;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (read(gate, &byte, 1) == 0 && pthread_create(&later, NULL, touch_pages, NULL) == 0) {
        touch_pages(NULL);
        pthread_join(later, NULL);
    }
    _exit(0);
}

static enum live_method method; /* of the sources that `start` makes */

static struct rig *start(const char *const *items, unsigned scopes)
{
    if (access_read().refusal || (method == LIVE_BPF && !bpf_backend_try(NULL))) {
        skip();
    }
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    struct rig *rig = g_new0(struct rig, 1);
    rig->pid = fork();
    if (rig->pid == 0) {
        close(ends[1]);
        run_target(ends[0]);
    }
    close(ends[0]);
    rig->gate = ends[1];
    rig->catalog = catalog_new();
    rig->host = machine_new_host(rig->catalog);
    rig->target = (struct target){.kind = TARGET_PROCESSES, .ids = &rig->pid, .id_count = 1};
    rig->source = live_source_new(
        rig->host, &rig->target,
        &(struct live_options){.items = items, .scopes = scopes, .method = method}, NULL, NULL);
    assert_non_null(rig->source);
    close(rig->gate);
    return rig;
}

/* Waits a moment and adds a frame's faults. False after the last frame. */
static bool step(struct rig *rig)
{
    struct source *source = rig->source;
    if (poll(&(struct pollfd){.fd = source->wake_fd, .events = POLLIN}, 1, 2) > 0) {
        source->ops->wake(source);
    }
    const struct frame *frame = NULL;
    assert_true(source->ops->read(source, &frame, NULL));
    for (size_t row = 0; row < frame->schema->rows->len; row++) {
        if (g_str_equal(schema_row(frame->schema, row)->name, "faults")) {
            long double of_threads = 0;
            for (size_t scope = 1; scope < frame->scope_count; scope++) {
                of_threads += value_in_frame(frame, scope, row).number;
            }
            const struct value total = value_in_frame(frame, 0, row);
            /* With BPF, what came before a thread's row or a change of back end is in no row. */
            assert_true(frame->scope_count == 1 || of_threads == total.number ||
                        (method == LIVE_BPF && of_threads < total.number));
            rig->is_inexact |= method == LIVE_BPF && total.status != STATUS_EXACT;
            rig->faults += total.number;
        }
    }
    return !source->ended;
}

static void finish(struct rig *rig)
{
    const uint64_t faults = (uint64_t)rig->faults;
    const bool is_inexact = rig->is_inexact;
    source_free(rig->source);
    waitpid(rig->pid, NULL, 0);
    machine_free(rig->host);
    catalog_free(rig->catalog);
    g_free(rig);
    if (!is_inexact) {
        assert_in_range(faults, 2 * PAGES * ROUNDS, 2 * PAGES * ROUNDS + OTHER_FAULTS);
    }
}

static void select_in_turn(unsigned scopes)
{
    const char *const *const choices[] = {
        ITEMS("cs,faults"), ITEMS("faults,task-clock,minor-faults"), ITEMS("faults"),
        ITEMS("mem:0x1000:w,major-faults,faults,cycles"), ITEMS("mem:0x2000:w,faults,cpus_busy")};
    struct rig *rig = start(ITEMS("task-clock,faults"), scopes);
    for (size_t turn = 0; step(rig); turn++) {
        /* This fails once the target is gone. */
        rig->source->ops->select(rig->source, choices[turn % G_N_ELEMENTS(choices)], NULL);
    }
    finish(rig);
}

static void a_row_that_stays_loses_nothing(void **state G_GNUC_UNUSED)
{
    select_in_turn(0);
}

static void nor_does_it_with_rows_for_threads(void **state G_GNUC_UNUSED)
{
    select_in_turn(SCOPE_BIT(SCOPE_THREAD));
}

static void breaking_down_and_back_loses_nothing(void **state G_GNUC_UNUSED)
{
    const unsigned choices[] = {SCOPE_BIT(SCOPE_THREAD), SCOPE_BIT(SCOPE_PROCESS), 0};
    struct rig *rig = start(ITEMS("faults,cs"), 0);
    for (size_t turn = 0; step(rig); turn++) {
        assert_true(
            rig->source->ops->break_down(rig->source, choices[turn % G_N_ELEMENTS(choices)], NULL));
    }
    finish(rig);
}

static int use_bpf(void **state G_GNUC_UNUSED)
{
    method = LIVE_BPF;
    return 0;
}

static int use_perf(void **state G_GNUC_UNUSED)
{
    method = LIVE_USUAL;
    return 0;
}

static void bpf_keeps_a_row_that_stays(void **state G_GNUC_UNUSED)
{
    const char *const *const choices[] = {ITEMS("cs,faults"), ITEMS("minor-faults,faults"),
                                          ITEMS("faults,migrations,major-faults")};
    struct rig *rig = start(ITEMS("task-clock,faults"), SCOPE_BIT(SCOPE_THREAD));
    for (size_t turn = 0; step(rig); turn++) {
        assert_true(
            rig->source->ops->select(rig->source, choices[turn % G_N_ELEMENTS(choices)], NULL));
    }
    assert_string_equal(rig->source->method, "BPF");
    finish(rig);
}

static void bpf_hands_over_for_a_breakpoint(void **state G_GNUC_UNUSED)
{
    struct rig *rig = start(ITEMS("faults"), SCOPE_BIT(SCOPE_THREAD));
    step(rig);
    /* The target stands still, so that no moment is counted by both back ends. */
    siginfo_t info = {0};
    kill(rig->pid, SIGSTOP);
    waitid(P_PID, (id_t)rig->pid, &info, WSTOPPED | WEXITED | WNOWAIT);
    if (info.si_code == CLD_STOPPED) {
        assert_true(rig->source->ops->select(rig->source, ITEMS("mem:0x1000:w,faults"), NULL));
        assert_string_equal(rig->source->method, "perf_event");
    }
    kill(rig->pid, SIGCONT);
    while (step(rig)) {
    }
    finish(rig);
}

static void a_refused_change_changes_nothing(void **state G_GNUC_UNUSED)
{
    struct rig *rig = start(ITEMS("faults"), 0);
    const struct schema *schema = rig->source->schema;
    while (step(rig)) {
        assert_false(rig->source->ops->select(rig->source, ITEMS("cs,no-such-event"), NULL));
        assert_false(rig->source->ops->break_down(rig->source, SCOPE_BIT(SCOPE_CPU), NULL));
        assert_ptr_equal(rig->source->schema, schema);
    }
    finish(rig);
}

static int lack_room_for_faults(struct perf_event_attr *attr, int leader G_GNUC_UNUSED)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_PAGE_FAULTS &&
                   interpose_site().task == getpid() && attr->read_format & PERF_FORMAT_GROUP
               ? EMFILE
               : 0;
}

static void a_change_that_fails_leaves_breakpoints_counting(void **state G_GNUC_UNUSED)
{
    static volatile uint64_t word;
    if (access_read().refusal) {
        skip();
    }
    g_autofree char *item = g_strdup_printf("mem:%p:w", (void *)&word);
    struct catalog *catalog = catalog_new();
    struct machine *host = machine_new_host(catalog);
    pid_t pid = getpid();
    const struct target target = {.kind = TARGET_PROCESSES, .ids = &pid, .id_count = 1};
    const struct live_options options = {.items = ITEMS(item), .scopes = SCOPE_BIT(SCOPE_THREAD)};
    struct source *source = live_source_new(host, &target, &options, NULL, NULL);
    word = 1;
    interpose_perf_open(lack_room_for_faults, NULL);
    const bool has_changed = source->ops->select(source, ITEMS("faults"), NULL);
    interpose_perf_open(NULL, NULL);
    word = 2;
    const struct frame *frame = NULL;
    assert_true(!has_changed && source->ops->read(source, &frame, NULL));
    assert_int_equal(value_in_frame(frame, 0, 0).number, 2);
    assert_int_equal(value_in_frame(frame, 1, 0).number, 2);
    source_free(source);
    machine_free(host);
    catalog_free(catalog);
}

/* Each byte on `gate` starts a step, and one on `done` ends it: an orphan is left, and then works.
 */
static void run_parent_of_orphan(int gate, int done)
{
    char byte = 0;
    if (read(gate, &byte, 1) == 1 && fork() == 0) {
        if (fork() == 0 && read(gate, &byte, 1) == 1) {
            touch_pages(NULL);
            _exit(write(done, "", 1) != 1);
        }
        _exit(0);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    _exit(wait(NULL) < 0 || write(done, "", 1) != 1 || pause());
}

static void an_event_that_is_picked_later_covers_an_orphan(void **state G_GNUC_UNUSED)
{
    if (access_read().refusal) {
        skip();
    }
    int gate[2], done[2];
    assert_int_equal(pipe(gate), 0);
    assert_int_equal(pipe(done), 0);
    pid_t pid = fork();
    if (pid == 0) {
        close(gate[1]);
        run_parent_of_orphan(gate[0], done[1]);
    }
    struct catalog *catalog = catalog_new();
    struct machine *host = machine_new_host(catalog);
    const struct target target = {.kind = TARGET_PROCESSES, .ids = &pid, .id_count = 1};
    struct source *source = live_source_new(
        host, &target, &(struct live_options){.items = ITEMS("task-clock")}, NULL, NULL);
    const struct frame *frame = NULL;
    char byte = 0;
    assert_true(write(gate[1], "", 1) == 1 && read(done[0], &byte, 1) == 1);
    assert_true(source->ops->read(source, &frame, NULL));
    assert_true(source->ops->select(source, ITEMS("faults"), NULL));
    assert_true(write(gate[1], "", 1) == 1 && read(done[0], &byte, 1) == 1);
    assert_true(source->ops->read(source, &frame, NULL));
    const struct value faults = value_in_frame(frame, 0, 0);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    for (int i = 0; i < 2; i++) {
        close(gate[i]);
        close(done[i]);
    }
    source_free(source);
    machine_free(host);
    catalog_free(catalog);
    assert_int_equal(faults.status, STATUS_EXACT);
    assert_in_range((uint64_t)faults.number, PAGES * ROUNDS, PAGES * ROUNDS + OTHER_FAULTS);
}

static int refuse_thread_logs(struct perf_event_attr *attr, int leader G_GNUC_UNUSED)
{
    return attr->comm && attr->wakeup_watermark == 1 ? EPERM : 0;
}

/* Each line of input starts a step, and one of output ends it. */
static void *exec_shell(void *unused)
{
    char byte = 0;
    if (write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1) {
        execlp("sh", "sh", "-c", "env true; echo; read x; exec env env env env env env true", NULL);
    }
    return unused;
}

static void a_thread_that_takes_the_main_threads_id_is_counted_once(void **state G_GNUC_UNUSED)
{
    enum {
        SCAN_DUE_US = 100000
    };
    if (access_read().refusal) {
        skip();
    }
    int gate[2], done[2];
    char byte = 0;
    assert_int_equal(pipe(gate), 0);
    assert_int_equal(pipe(done), 0);
    pid_t pid = fork();
    if (pid == 0) {
        pthread_t thread;
        _exit(close(gate[1]) || dup2(gate[0], STDIN_FILENO) < 0 ||
              dup2(done[1], STDOUT_FILENO) < 0 || read(STDIN_FILENO, &byte, 1) != 1 ||
              pthread_create(&thread, NULL, exec_shell, NULL) || pthread_join(thread, NULL));
    }
    struct catalog *catalog = catalog_new();
    struct machine *host = machine_new_host(catalog);
    const struct target target = {.kind = TARGET_PROCESSES, .ids = &pid, .id_count = 1};
    const struct live_options options = {
        .items = ITEMS("faults"), .scopes = SCOPE_BIT(SCOPE_THREAD), .method = LIVE_PERF};
    struct source *source = live_source_new(host, &target, &options, NULL, NULL);
    const struct live_options whole = {.items = options.items, .method = LIVE_PERF};
    struct source *plain = live_source_new(host, &target, &whole, NULL, NULL);

    /* Without a log, nothing tells that the thread has a new id. */
    interpose_perf_open(refuse_thread_logs, NULL);
    for (int step = 0; step < 2; step++) {
        assert_true(write(gate[1], "\n", 1) == 1 && read(done[0], &byte, 1) == 1);
        g_usleep(SCAN_DUE_US);
        source->ops->wake(source);
    }
    interpose_perf_open(NULL, NULL);
    const struct frame *frame = NULL;
    assert_true(plain->ops->read(plain, &frame, NULL));
    long double faults = value_in_frame(frame, 0, 0).number;
    close(gate[1]);
    waitpid(pid, NULL, 0);
    assert_true(plain->ops->read(plain, &frame, NULL));
    const long double later = value_in_frame(frame, 0, 0).number;
    faults += later;
    assert_true(source->ops->read(source, &frame, NULL));
    assert_in_range((uint64_t)value_in_frame(frame, 0, 0).number, (uint64_t)faults,
                    (uint64_t)(faults + later / 2));
    close(gate[0]);
    close(done[0]);
    close(done[1]);
    source_free(plain);
    source_free(source);
    machine_free(host);
    catalog_free(catalog);
}

static void cpu_lists_are_sorted_sets(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) list = cpu_list_parse("8, 2-4,3", NULL);
    assert_int_equal(list->len, 4);
    assert_memory_equal(list->data, ((int[]){2, 3, 4, 8}), 4 * sizeof(int));
    assert_true(cpu_list_has(list, 8) && !cpu_list_has(list, 5));
    for (const char *const *text = ITEMS("", "-1", "1-", "3-2", "1-2-3", "a", "0-99999999999");
         *text; text++) {
        assert_null(cpu_list_parse(*text, NULL));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_that_stays_loses_nothing),
        cmocka_unit_test(nor_does_it_with_rows_for_threads),
        cmocka_unit_test(breaking_down_and_back_loses_nothing),
        cmocka_unit_test_setup_teardown(breaking_down_and_back_loses_nothing, use_bpf, use_perf),
        cmocka_unit_test_setup_teardown(bpf_keeps_a_row_that_stays, use_bpf, use_perf),
        cmocka_unit_test_setup_teardown(bpf_hands_over_for_a_breakpoint, use_bpf, use_perf),
        cmocka_unit_test(a_refused_change_changes_nothing),
        cmocka_unit_test(a_change_that_fails_leaves_breakpoints_counting),
        cmocka_unit_test(an_event_that_is_picked_later_covers_an_orphan),
        cmocka_unit_test(a_thread_that_takes_the_main_threads_id_is_counted_once),
        cmocka_unit_test(cpu_lists_are_sorted_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
