#include "backend/target/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The perf_event controller is in the v2 hierarchy unless a v1 mount has taken it. */
static char *find_mount(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *found = NULL;
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        const bool has_taken =
            g_str_equal(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event") != NULL;
        if (has_taken || (!found && g_str_equal(mount->mnt_type, "cgroup2"))) {
            g_free(found);
            found = g_strdup(mount->mnt_dir);
        }
    }
    if (mounts) {
        endmntent(mounts);
    }
    return found;
}

static int open_folder(const char *path)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct statfs system;
    if (fd >= 0 && (fstatfs(fd, &system) != 0 || (system.f_type != CGROUP2_SUPER_MAGIC &&
                                                  system.f_type != CGROUP_SUPER_MAGIC))) {
        close(fd);
        errno = ENOENT;
        return -1;
    }
    return fd;
}

int cgroup_open(const char *name, GError **error)
{
    g_autofree char *mount = find_mount();
    if (!mount) {
        error_failed(error, "cgroup v2 is not mounted; mount it with: "
                            "sudo mount -t cgroup2 none /sys/fs/cgroup");
        return -1;
    }
    g_autofree char *path =
        g_str_has_prefix(name, mount) ? g_strdup(name) : g_build_filename(mount, name, NULL);
    const int fd = open_folder(path);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR)) {
        error_failed(error, "no cgroup %s under %s; /proc/PID/cgroup names that of a process", name,
                     mount);
    } else if (fd < 0) {
        error_system(error, errno, "cannot open %s", path);
    }
    return fd;
}
