/* Runs commands for their time and memory alone, with as little work between runs as there can be.
 *
 * The kernel gives a program the peak memory of the process that it replaced, if that was larger.
 * So the commands are started by a process that hwtop forks while it is still small. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct timed_runs;

/* With the descendants that the command waited for. */
struct timed_run {
    int status; /* as a shell gives it */
    uint64_t elapsed_ns, user_ns, system_ns;
    uint64_t peak_rss; /* bytes; 0 if it was no more than that of the starting process */
    bool left_orphans; /* descendants that nothing in it waited for, which those numbers lack */
};

/* `commands` has the words of each, of which the first is a path. They write to `output`. */
struct timed_runs *timed_runs_new(const GPtrArray *commands, int output, GError **error);
void timed_runs_free(struct timed_runs *runs);

/* The command gets the standard input that hwtop has now. */
void timed_runs_start(struct timed_runs *runs, size_t command);
/* Waits for that run. False without an error when `wake_fd` became readable first. */
bool timed_runs_await(struct timed_runs *runs, int wake_fd, struct timed_run *run, GError **error);
/* As launch_signal. */
void timed_runs_signal(const struct timed_runs *runs, int signal);
