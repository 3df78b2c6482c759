#include "backend/sources/sample/wait_thread.h"

#include "backend/sources/sample/wait_calls.h"
#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PATH_SIZE = 64,
    LINE_SIZE = 256,
    LOOKS_PER_CHECK = 3
};

static const char *const FILE_NAMES[WAIT_FILE_COUNT] = {"syscall", "schedstat"};

static const char *path_of(char path[PATH_SIZE], struct task task, const char *name)
{
    snprintf(path, PATH_SIZE, "/proc/%d/task/%d/%s", task.pid, task.tid, name);
    return path;
}

/* Returns 0 or an errno value. */
static int read_line(const struct wait_thread *thread, enum wait_file file, char line[LINE_SIZE])
{
    const int kept = thread->fds[file];
    const int fd = kept >= 0 ? kept : task_open_file(thread->task, FILE_NAMES[file]);
    const ssize_t size = fd >= 0 ? pread(fd, line, LINE_SIZE - 1, 0) : -1;
    const int cause = size < 0 ? errno : 0;
    if (fd >= 0 && kept < 0) {
        close(fd);
    }
    line[MAX(size, 0)] = '\0';
    return cause;
}

static bool read_sums(const struct wait_thread *thread, struct task_schedstat *sums)
{
    char line[LINE_SIZE];
    const int cause = read_line(thread, WAIT_FILE_SCHEDSTAT, line);
    *sums = task_parse_schedstat(line);
    return cause == 0;
}

static bool has_run(struct task_schedstat before, struct task_schedstat after)
{
    return before.arrivals != after.arrivals || before.run_ns != after.run_ns;
}

static void count_from(struct wait_thread *thread, uint64_t time, struct task_schedstat sums)
{
    thread->since = time;
    thread->sums = sums;
    thread->missed = (struct missed_waits){.check_time = time};
}

/* How long the thread has been blocked from `since` to `time`, if the sums are as of then. They
 * leave out what a hypervisor takes from a running thread, which is no waiting either: so the time
 * in which the thread is known not to have blocked bounds it too. */
static uint64_t blocked_ns(const struct wait_thread *thread, uint64_t time,
                           struct task_schedstat sums)
{
    const uint64_t busy =
        number_excess(sums.run_ns + sums.queue_ns, thread->sums.run_ns + thread->sums.queue_ns);
    return MIN(number_excess(time - thread->since, busy),
               thread->missed.possible_ns + time - thread->missed.check_time);
}

struct wait_thread *wait_thread_new(struct task task, uint64_t since, bool keeps_files)
{
    struct wait_thread *thread = g_new(struct wait_thread, 1);
    *thread = (struct wait_thread){.task = task};
    count_from(thread, since, (struct task_schedstat){0});
    thread->missed.unborn_ns = number_excess(number_now_ns(), since);
    for (size_t i = 0; i < WAIT_FILE_COUNT; i++) {
        thread->fds[i] = keeps_files ? task_open_file(task, FILE_NAMES[i]) : -1;
    }
    return thread;
}

void wait_thread_free(struct wait_thread *thread)
{
    for (size_t i = 0; i < WAIT_FILE_COUNT; i++) {
        if (thread->fds[i] >= 0) {
            close(thread->fds[i]);
        }
    }
    g_free(thread);
}

void wait_thread_start_now(struct wait_thread *thread)
{
    struct task_schedstat sums;
    read_sums(thread, &sums);
    count_from(thread, number_now_ns(), sums);
}

/* The line has the number of the call, its arguments unless that is -1, and two registers. */
static struct wait_site parse_call(char *line, struct wait_call *call)
{
    *call = (struct wait_call){.number = strtol(line, &line, 10)};
    for (size_t i = 0; call->number >= 0 && i < WAIT_CALL_ARGUMENTS; i++) {
        call->arguments[i] = strtoull(line, &line, 16);
    }
    struct wait_site site = {.call = (uint64_t)call->number, .argument = call->arguments[0]};
    site.stack_pointer = strtoull(line, &line, 16);
    site.address = strtoull(line, &line, 16);
    return site;
}

/* The kernel stops at the first page that is not mapped, as the end of a stack usually is. */
static void copy_stack(struct wait_sample *sample, void *stack)
{
    const struct iovec here = {stack, WAIT_STACK_SIZE};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process */
    const struct iovec there = {(void *)(uintptr_t)sample->site.stack_pointer, WAIT_STACK_SIZE};
    const ssize_t size = process_vm_readv(sample->task.tid, &here, 1, &there, 1, 0);
    const bool is_refused = size < 0 && errno != EFAULT && errno != ESRCH;
    sample->refusal = is_refused ? errno : 0;
    sample->detail = is_refused ? WAIT_HIDES_STACK : WAIT_HAS_STACK;
    sample->stack_size = (size_t)MAX(size, 0);
}

/* `call` has the number -1 where it is not known. */
static void classify(struct wait_sample *sample, const struct wait_call *call)
{
    struct task_stat stat = {.state = 'R'};
    task_read_stat(sample->task, &stat);
    if (stat.state == 'T' || stat.state == 't') {
        sample->kind = WAIT_OTHER;
        g_strlcpy(sample->cause, "stopped", sizeof sample->cause);
        return;
    }
    const char *name = wait_call_name(call->number);
    if (name) {
        g_strlcpy(sample->cause, name, sizeof sample->cause);
    } else if (call->number >= 0) {
        snprintf(sample->cause, sizeof sample->cause, "call %ld", call->number);
    }
    sample->kind = wait_kind_of_call(sample->task, call);
    const bool call_tells = sample->kind != WAIT_UNKNOWN && sample->kind != WAIT_DISK;
    if (sample->kind == WAIT_UNKNOWN) {
        const enum wait_kind kind = wait_kind_of_thread(sample->task, stat.state);
        sample->kind = MIN(kind, WAIT_OTHER);
    }
    char path[PATH_SIZE];
    if (call_tells || sample->detail == WAIT_WAS_SHORT ||
        !file_read_small(path_of(path, sample->task, "wchan"), sample->function,
                         sizeof sample->function) ||
        g_str_equal(sample->function, "0")) {
        *sample->function = '\0';
    }
}

/* Whether the thread has not run since its `sums` were read, and is still in that call. */
static bool has_stayed(const struct wait_thread *thread, const char *call)
{
    char line[LINE_SIZE];
    struct task_schedstat now;
    return read_line(thread, WAIT_FILE_SYSCALL, line) == 0 && g_str_equal(line, call) &&
           read_sums(thread, &now) && !has_run(thread->sums, now);
}

static void describe_wait(const struct wait_thread *thread, char *line, struct wait_sample *sample,
                          uint8_t *stack)
{
    struct wait_call call;
    sample->site = parse_call(line, &call);
    /* A 32-bit program, known by its stack pointer, has other calls and other frames. */
    if (sizeof(long) > sizeof(uint32_t) && sample->site.stack_pointer <= UINT32_MAX) {
        sample->detail = WAIT_HAS_STACK;
        call.number = -1;
    } else {
        copy_stack(sample, stack);
    }
    if (sample->detail == WAIT_HAS_STACK && !has_stayed(thread, line)) {
        sample->detail = WAIT_WAS_SHORT;
        sample->stack_size = 0;
    }
    classify(sample, &call);
}

static enum wait_state read_state(struct task task)
{
    struct task_stat stat;
    return !task_read_stat(task, &stat) || task_is_dead(&stat) ? WAIT_THREAD_HAS_ENDED
           : stat.state == 'R'                                 ? WAIT_THREAD_RUNS
                                                               : WAIT_THREAD_IS_BLOCKED;
}

static enum wait_state look_at_running(struct wait_thread *thread, struct wait_sample *sample)
{
    struct missed_waits *missed = &thread->missed;
    struct task_switches switches;
    struct task_schedstat sums;
    if (++missed->looks % LOOKS_PER_CHECK != 0 || !task_read_switches(thread->task, &switches) ||
        !read_sums(thread, &sums)) {
        return WAIT_THREAD_RUNS;
    }
    const uint64_t now = number_now_ns();
    const bool has_blocked = missed->has_count && switches.voluntary != missed->voluntary;
    /* What the sums lack began after the thread last blocked. So they have all up to the last
     * check, and do not make this weight too large. */
    *sample = (struct wait_sample){
        .task = thread->task,
        .time = now,
        .weight = number_excess(blocked_ns(thread, missed->check_time, sums), missed->unborn_ns),
        .detail = WAIT_WAS_MISSED,
        .kind = WAIT_OTHER,
        .cause = "too short"};
    missed->possible_ns += has_blocked || !missed->has_count ? now - missed->check_time : 0;
    missed->check_time = now;
    missed->has_count = true;
    missed->voluntary = switches.voluntary;
    return has_blocked && sample->weight > 0 ? WAIT_THREAD_WAS_BLOCKED : WAIT_THREAD_RUNS;
}

enum wait_state wait_thread_look(struct wait_thread *thread, struct wait_sample *sample,
                                 uint8_t *stack)
{
    char line[LINE_SIZE];
    const int refusal = read_line(thread, WAIT_FILE_SYSCALL, line);
    /* A thread that has ended, and that nobody has waited for, shows as in no system call. */
    const enum wait_state state = refusal || *line == '-' ? read_state(thread->task)
                                  : *line == 'r'          ? WAIT_THREAD_RUNS
                                                          : WAIT_THREAD_IS_BLOCKED;
    struct task_schedstat sums;
    thread->is_resting = false;
    if (state != WAIT_THREAD_IS_BLOCKED) {
        return state == WAIT_THREAD_RUNS ? look_at_running(thread, sample) : state;
    }
    if (!read_sums(thread, &sums)) {
        return WAIT_THREAD_HAS_ENDED;
    }
    const uint64_t now = number_now_ns();
    *sample = (struct wait_sample){.task = thread->task,
                                   .time = now,
                                   .weight = blocked_ns(thread, now, sums),
                                   .detail = WAIT_GOES_ON};
    const bool goes_on = thread->has_sample && !has_run(thread->sums, sums);
    thread->is_resting = goes_on;
    count_from(thread, now, sums);
    if (!goes_on && refusal) {
        sample->detail = WAIT_HIDES_CALL;
        sample->refusal = refusal;
        classify(sample, &(struct wait_call){.number = -1});
    } else if (!goes_on) {
        describe_wait(thread, line, sample, stack);
    }
    thread->has_sample = sample->detail != WAIT_WAS_SHORT;
    return WAIT_THREAD_IS_BLOCKED;
}
