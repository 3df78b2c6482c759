/* Empties rings into ordinary memory, in a thread of its own. A ring holds samples with stacks for
 * only some milliseconds, and reading a program's symbols or writing to a terminal takes longer. */
#pragma once

#include "backend/perf/cpu_rings.h"

struct backlog;

/* Borrows the rings, which nothing else may then read or wait for. Makes the epoll descriptor
 * `wake_fd` readable when `wake_size` bytes wait. `bytes_per_second` is the most that one ring
 * gets, or 0 if that is not known. */
struct backlog *backlog_new(struct cpu_rings *rings, uint64_t bytes_per_second, int wake_fd,
                            size_t wake_size, GError **error);
void backlog_free(struct backlog *backlog);
/* Whether it has made `wake_fd` readable. */
bool backlog_is_ready(struct backlog *backlog);

/* As cpu_rings_drain, but it visits nothing while *is_paused, which the visitor may set. The record
 * that was visited last is then on loan until a call that is not paused, and that call goes on with
 * the next. A paused call only makes `wake_fd` unreadable. */
void backlog_drain(struct backlog *backlog, perf_record_visitor *visit, void *context,
                   const bool *is_paused);
/* For a visitor: the addresses of a process's samples in user mode, among the next `count` records.
 * Returns how many it has stored. */
size_t backlog_list_addresses(const struct backlog *backlog, pid_t pid, uint64_t *addresses,
                              size_t count);
