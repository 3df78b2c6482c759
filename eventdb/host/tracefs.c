#include "eventdb/host/tracefs.h"

#include "base/file.h"
#include "eventdb/host/sysfs.h"

#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool holds_events(const char *root)
{
    g_autofree char *events = g_strconcat(root, "/events", NULL);
    return access(events, F_OK) == 0 || errno == EACCES;
}

static char *find_mounted(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts) {
        return NULL;
    }
    char *root = NULL;
    for (const struct mntent *mount; !root && (mount = getmntent(mounts));) {
        root = g_str_equal(mount->mnt_type, "tracefs") ? g_strdup(mount->mnt_dir) : NULL;
    }
    endmntent(mounts);
    return root;
}

/* NULL where it is not mounted. */
static char *find_root(void)
{
    g_autofree char *usual = g_strconcat(sysfs_root(), "/kernel/tracing", NULL);
    if (holds_events(usual)) {
        return g_steal_pointer(&usual);
    }
    char *mounted = g_str_equal(sysfs_root(), "/sys") ? find_mounted() : NULL;
    g_autofree char *old = g_strconcat(sysfs_root(), "/kernel/debug/tracing", NULL);
    return mounted ? mounted : holds_events(old) ? g_steal_pointer(&old) : NULL;
}

static bool read_id(const char *root, const char *name, uint64_t *id)
{
    g_autofree char *folders = g_strdelimit(g_strdup(name), ":", '/');
    g_autofree char *path = g_strdup_printf("%s/events/%s/id", root, folders);
    int64_t number = 0;
    errno = 0;
    const bool found = file_read_integer(path, &number);
    *id = (uint64_t)number;
    return found;
}

enum tracefs_result tracefs_id(const char *name, uint64_t *id, GError **error)
{
    g_autofree char *root = find_root();
    if (!root) {
        error_failed(error, "tracefs is not mounted; as root: mount -t tracefs nodev "
                            "/sys/kernel/tracing");
        return TRACEFS_NOT_MOUNTED;
    }
    g_autofree char *lower = g_ascii_strdown(name, -1);
    if (read_id(root, name, id) || read_id(root, lower, id)) {
        return TRACEFS_FOUND;
    }
    if (errno == EACCES || errno == EPERM) {
        error_failed(error, "tracepoints need read access to %s; run as root", root);
        return TRACEFS_CLOSED;
    }
    error_failed(error, "this kernel has no such tracepoint");
    return TRACEFS_UNKNOWN;
}

bool tracefs_is_uprobe(const char *name)
{
    g_autofree char *root = find_root();
    g_autofree char *path = root ? g_strconcat(root, "/uprobe_events", NULL) : NULL;
    g_autofree char *probes = NULL;
    /* A line is "p:system/event FILE:OFFSET", with "r" for a probe on return. */
    g_autofree char *folders = g_strdelimit(g_strdup(name), ":", '/');
    g_autofree char *wanted = g_strconcat(":", folders, " ", NULL);
    return path && g_file_get_contents(path, &probes, NULL, NULL) && strcasestr(probes, wanted);
}

char **tracefs_names(void)
{
    g_autofree char *root = find_root();
    g_autofree char *path = root ? g_strconcat(root, "/events", NULL) : g_strdup("");
    g_auto(GStrv) systems = folder_list(path);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (char **system = systems; *system; system++) {
        g_autofree char *folder = g_build_filename(path, *system, NULL);
        g_auto(GStrv) events = folder_list(folder);
        for (char **event = events; *event; event++) {
            if (!g_str_equal(*event, "enable") && !g_str_equal(*event, "filter")) {
                g_autofree char *name = g_strconcat(*system, ":", *event, NULL);
                g_strv_builder_add(names, name);
            }
        }
    }
    return g_strv_builder_end(names);
}
