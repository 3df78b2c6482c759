#include "backend/sources/sample/wait_thread.h"

#include "backend/sources/sample/wait_calls.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PATH_SIZE = 64,
    LINE_SIZE = 256
};

static const char *const FILE_NAMES[WAIT_FILE_COUNT] = {"syscall", "schedstat"};

static const char *path_of(char path[PATH_SIZE], struct task task, const char *name)
{
    snprintf(path, PATH_SIZE, "/proc/%d/task/%d/%s", task.pid, task.tid, name);
    return path;
}

static int open_file(struct task task, const char *name)
{
    char path[PATH_SIZE];
    return open(path_of(path, task, name), O_RDONLY | O_CLOEXEC);
}

/* Returns 0 or an errno value. */
static int read_line(const struct wait_thread *thread, enum wait_file file, char line[LINE_SIZE])
{
    const int kept = thread->fds[file];
    const int fd = kept >= 0 ? kept : open_file(thread->task, FILE_NAMES[file]);
    const ssize_t size = fd >= 0 ? pread(fd, line, LINE_SIZE - 1, 0) : -1;
    const int cause = size < 0 ? errno : 0;
    if (fd >= 0 && kept < 0) {
        close(fd);
    }
    line[MAX(size, 0)] = '\0';
    return cause;
}

static bool read_accounts(const struct wait_thread *thread, struct wait_accounts *accounts)
{
    char line[LINE_SIZE], *rest = line;
    const int cause = read_line(thread, WAIT_FILE_SCHEDSTAT, line);
    accounts->run_ns = strtoull(rest, &rest, 10);
    accounts->queue_ns = strtoull(rest, &rest, 10);
    accounts->turns = strtoull(rest, &rest, 10);
    return cause == 0;
}

static bool has_run(struct wait_accounts before, struct wait_accounts after)
{
    return before.turns != after.turns || before.run_ns != after.run_ns;
}

struct wait_thread *wait_thread_new(struct task task, uint64_t since, bool keeps_files)
{
    struct wait_thread *thread = g_new(struct wait_thread, 1);
    *thread = (struct wait_thread){.task = task, .since = since};
    for (size_t i = 0; i < WAIT_FILE_COUNT; i++) {
        thread->fds[i] = keeps_files ? open_file(task, FILE_NAMES[i]) : -1;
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
    read_accounts(thread, &thread->accounts);
    thread->since = number_now_ns();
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

/* Whether the thread has not run since its `accounts` were read, and is still in that call. */
static bool has_stayed(const struct wait_thread *thread, const char *call)
{
    char line[LINE_SIZE];
    struct wait_accounts now;
    return read_line(thread, WAIT_FILE_SYSCALL, line) == 0 && g_str_equal(line, call) &&
           read_accounts(thread, &now) && !has_run(thread->accounts, now);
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

enum wait_state wait_thread_look(struct wait_thread *thread, struct wait_sample *sample,
                                 uint8_t *stack)
{
    char line[LINE_SIZE];
    const int refusal = read_line(thread, WAIT_FILE_SYSCALL, line);
    /* A thread that has ended, and that nobody has waited for, shows as in no system call. */
    const enum wait_state state = refusal || *line == '-' ? read_state(thread->task)
                                  : *line == 'r'          ? WAIT_THREAD_RUNS
                                                          : WAIT_THREAD_IS_BLOCKED;
    struct wait_accounts accounts;
    if (state != WAIT_THREAD_IS_BLOCKED) {
        return state;
    }
    if (!read_accounts(thread, &accounts)) {
        return WAIT_THREAD_HAS_ENDED;
    }
    const uint64_t now = number_now_ns();
    const uint64_t busy = number_excess(accounts.run_ns + accounts.queue_ns,
                                        thread->accounts.run_ns + thread->accounts.queue_ns);
    *sample = (struct wait_sample){.task = thread->task,
                                   .time = now,
                                   .weight = number_excess(now - thread->since, busy),
                                   .detail = WAIT_GOES_ON};
    const bool goes_on = thread->has_sample && !has_run(thread->accounts, accounts);
    thread->since = now;
    thread->accounts = accounts;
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
