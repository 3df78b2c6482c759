/* A log of the target's execs, which knows when it may have missed one.
 *
 * The log takes an event for each CPU on each thread, and so makes each new thread dearer. Beside
 * the cost of a new process that is bearable. But a target with many threads, or a process that
 * creates them without pause, gets markers in its place. They tell only that there has been an
 * exec. After one, all threads get the log. */
#pragma once

#include "backend/perf/cpu_rings.h"
#include "backend/target/open_target.h"

struct exec_log;

/* What the log reports to. */
struct exec_log_reader {
    perf_record_visitor *take_record;
    /* For a descendant that this user may not watch. It may be called again for the same one. */
    void (*take_denied)(pid_t pid, const struct task_stat *stat, void *context);
    void *context;
};

struct exec_log *exec_log_new(const struct open_target *target, struct exec_log_reader reader);
void exec_log_free(struct exec_log *log);

/* Passes on the new records. Call it whenever the source is woken. */
void exec_log_read(struct exec_log *log);
/* Whether an exec may have gone unlogged since the last call. Call it for each frame. `had_forks`
 * is false if no task can have been created lately. */
bool exec_log_check_missed(struct exec_log *log, bool had_forks, bool is_last);

/* Appends the pid_t of the live processes whose birth was logged, orphans among them. */
void exec_log_list_processes(const struct exec_log *log, GArray *pids);
/* Whether that lacks none of the descendants that were born since the start. */
bool exec_log_knows_all_processes(const struct exec_log *log);
/* How many processes' births were logged. */
uint64_t exec_log_births(const struct exec_log *log);
