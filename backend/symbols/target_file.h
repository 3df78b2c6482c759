/* Opens the files that a target names, which may be anything, and in another root. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* Stands for hwtop itself, in place of a task. */
#define OWN_ROOT 0
/* The user and group that own no file. */
#define NOBODY 65534

/* A descriptor for reading `path` as `task` sees it, or -1. Only a regular file is ever opened,
 * and none that is nearly all holes, which could ask for any amount of memory at no cost. */
int target_file_open(pid_t task, const char *path, struct stat *status);
/* The same, with only the rights of that user if hwtop is root. On failure, errno is EINVAL for a
 * file that is not regular. */
int target_file_open_as(uid_t user, pid_t task, const char *path, struct stat *status);
/* As target_file_open, but only if it is the file as it was `before`. hwtop's own root is tried
 * too, since the task may have ended. */
int target_file_reopen(pid_t task, const char *path, const struct stat *before);

/* For a child process that is about to parse such a file: root becomes that user. False if it
 * remains root, as in a user namespace that has no other user. */
bool target_file_give_up_root(uid_t user);

/* Whether it is the same file, and nothing has been written to it. */
bool target_file_is_unchanged(const struct stat *now, const struct stat *before);
bool target_file_is_still(int fd, const struct stat *before);

/* A file's timestamps are coarse, so each stands for a span, here as number_now_ns gives times. */
struct stamp_span {
    uint64_t earliest, latest;
};

/* Both are 0 for a stamp from before the machine started, and for one that lies in the future and
 * so is of another clock. */
struct stamp_span target_file_stamp_span(struct timespec stamp);
/* Whether the file is there, and its stamp leaves open that it changed at that time or later. */
bool target_file_may_have_changed(pid_t task, const char *path, uint64_t since);
/* Waits, for two scheduler ticks at most, until a program's stamp shows that it was written before
 * now. Call it before running one that may have just been built, so that its symbols are believed.
 */
void target_file_await_stamp(const char *program);
