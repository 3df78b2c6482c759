#include "backend/symbols/target_file.h"

#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <grp.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    PATH_SIZE = 48,
    MAX_HOLLOW_SIZE = 256 << 20,
    MAX_COMPRESSION = 16,
    LOCATE = O_PATH | O_CLOEXEC /* finds a file without opening it */
};

/* AT_FDCWD for hwtop's own, or -1. */
static int open_root(pid_t task)
{
    if (task == OWN_ROOT) {
        return AT_FDCWD;
    }
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/root", task);
    return open(path, LOCATE);
}

/* Closes `root`. */
static int locate(int root, const char *path)
{
    if (root < 0) {
        return root == AT_FDCWD ? open(path, LOCATE) : -1;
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

/* Some file systems count no blocks, so it must have a hole too. */
static bool is_hollow(int fd, const struct stat *status)
{
    return status->st_size > MAX_HOLLOW_SIZE &&
           status->st_size / MAX_COMPRESSION / S_BLKSIZE > status->st_blocks &&
           (lseek(fd, 0, SEEK_HOLE) < status->st_size || lseek(fd, 0, SEEK_SET) != 0);
}

/* Closes `root`. */
static int open_regular(int root, const char *path, struct stat *status)
{
    const int place = locate(root, path);
    if (place < 0) {
        return -1;
    }
    int fd = -1;
    errno = EINVAL;
    if (fstat(place, status) == 0 && S_ISREG(status->st_mode)) {
        char same_file[PATH_SIZE];
        snprintf(same_file, sizeof same_file, "/proc/self/fd/%d", place);
        fd = open(same_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    close(place);
    if (fd >= 0 && is_hollow(fd, status)) {
        close(fd);
        errno = EFBIG;
        return -1;
    }
    return fd;
}

int target_file_open(pid_t task, const char *path, struct stat *status)
{
    return open_regular(open_root(task), path, status);
}

/* A file-system user other than root has none of root's rights over files. Changing it clears
 * the flag that lets a debugger attach, so that is put back. */
int target_file_open_as(uid_t user, pid_t task, const char *path, struct stat *status)
{
    if (geteuid() != 0 || user == 0) {
        return target_file_open(task, path, status);
    }
    const int root = open_root(task), is_dumpable = prctl(PR_GET_DUMPABLE);
    const int count = MAX(getgroups(0, NULL), 0);
    g_autofree gid_t *groups = g_new(gid_t, count + 1);
    const bool has_no_groups = getgroups(count, groups) == count && setgroups(0, NULL) == 0;
    setfsgid(NOBODY);
    setfsuid(user);
    int fd = -1;
    /* These calls tell of a failure only by returning the id that still holds. */
    if (has_no_groups && setfsgid(NOBODY) == NOBODY && (uid_t)setfsuid(user) == user) {
        fd = open_regular(root, path, status);
    } else {
        if (root >= 0) {
            close(root);
        }
        errno = EACCES;
    }
    const int cause = errno;
    setfsuid(0);
    setfsgid(getegid());
    if (has_no_groups) {
        setgroups((size_t)count, groups);
    }
    prctl(PR_SET_DUMPABLE, is_dumpable);
    errno = cause;
    return fd;
}

bool target_file_give_up_root(uid_t user)
{
    return geteuid() != 0 || (setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(user) == 0);
}

static bool is_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* The time of the last change would not do: it moves with each link that comes or goes. */
bool target_file_is_unchanged(const struct stat *now, const struct stat *before)
{
    return now->st_ino == before->st_ino && now->st_size == before->st_size &&
           is_same_time(now->st_mtim, before->st_mtim);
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
    const int place = locate(open_root(task), path);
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
