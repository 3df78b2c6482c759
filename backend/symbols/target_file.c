#include "backend/symbols/target_file.h"

#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    PATH_SIZE = 48,
    LOCATE = O_PATH | O_CLOEXEC /* finds a file without opening it */
};

static int locate(pid_t task, const char *path)
{
    if (task == OWN_ROOT) {
        return open(path, LOCATE);
    }
    char root_path[PATH_SIZE];
    snprintf(root_path, sizeof root_path, "/proc/%d/root", task);
    const int root = open(root_path, LOCATE);
    if (root < 0) {
        return -1;
    }
    /* So that a link to an absolute path stays in the container. Linux 5.6 brought this call. */
    const struct open_how how = {.flags = LOCATE, .resolve = RESOLVE_IN_ROOT};
    int place = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    if (place < 0 && errno != ENOENT) {
        place = openat(root, path + strspn(path, "/"), LOCATE);
    }
    close(root);
    return place;
}

int target_file_open(pid_t task, const char *path, struct stat *status)
{
    const int place = locate(task, path);
    if (place < 0) {
        return -1;
    }
    int fd = -1;
    if (fstat(place, status) == 0 && S_ISREG(status->st_mode)) {
        char same_file[PATH_SIZE];
        snprintf(same_file, sizeof same_file, "/proc/self/fd/%d", place);
        fd = open(same_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    close(place);
    return fd;
}

static bool is_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* cp -p sets the time of modification, but nothing can set that of the last change. */
bool target_file_is_unchanged(const struct stat *now, const struct stat *before)
{
    return now->st_ino == before->st_ino && now->st_size == before->st_size &&
           is_same_time(now->st_mtim, before->st_mtim) &&
           (now->st_nlink == 0 || is_same_time(now->st_ctim, before->st_ctim));
}

bool target_file_is_still(int fd, const struct stat *before)
{
    struct stat now;
    return fstat(fd, &now) == 0 && target_file_is_unchanged(&now, before);
}

int target_file_reopen(pid_t task, const char *path, const struct stat *before)
{
    struct stat now;
    const int fd = target_file_open(task, path, &now);
    if (fd >= 0 && target_file_is_unchanged(&now, before)) {
        return fd;
    }
    if (fd >= 0) {
        close(fd);
    }
    return task == OWN_ROOT ? -1 : target_file_reopen(OWN_ROOT, path, before);
}

struct stamp_span target_file_stamp_span(struct timespec stamp)
{
    struct timespec today, tick;
    clock_gettime(CLOCK_REALTIME, &today);
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    const double now = (double)number_now_ns();
    const double age = difftime(today.tv_sec, stamp.tv_sec) * NS_PER_SECOND +
                       (double)(today.tv_nsec - stamp.tv_nsec);
    if (age < 0 || age > now) {
        return (struct stamp_span){0, 0};
    }
    /* A tick can come late, and some file systems keep only whole or even seconds. */
    const double width = 2 * (stamp.tv_nsec == 0 ? (double)NS_PER_SECOND : (double)tick.tv_nsec);
    return (struct stamp_span){(uint64_t)(now - age), (uint64_t)(now - age + width)};
}

bool target_file_may_have_changed(pid_t task, const char *path, uint64_t since)
{
    const int place = locate(task, path);
    if (place < 0) {
        return false;
    }
    struct stat file;
    const bool is_found = fstat(place, &file) == 0;
    close(place);
    return is_found && target_file_stamp_span(file.st_ctim).latest >= since;
}

void target_file_await_stamp(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    struct stat file;
    if (path && stat(path, &file) == 0 && file.st_ctim.tv_nsec != 0) {
        const uint64_t latest = target_file_stamp_span(file.st_ctim).latest, now = number_now_ns();
        if (latest > now) {
            g_usleep((latest - now) / 1000 + 1);
        }
    }
}
