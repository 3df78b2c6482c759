#include "backend/sources/states/throttle.h"

#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    TEXT_SIZE = 4096,
    MOUNTS_LIMIT = 64 << 20
};

struct throttle {
    const struct open_target *target;
    bool is_v1;
    char *mount;        /* the folder of the hierarchy that has the cpu controller */
    char *root;         /* the cgroup that is mounted there, which in a container is not "/" */
    GHashTable *groups; /* by folder, its throttled time (uint64_t) at the last read */
    bool has_moved;     /* since the last reading, so that a part may be missing */
};

/* A line of mountinfo is "ID PARENT DEVICE ROOT FOLDER ... - TYPE SOURCE OPTIONS". */
static void find_mount(struct throttle *throttle)
{
    g_autofree char *text = file_read("/proc/self/mountinfo", MOUNTS_LIMIT, &(size_t){0}, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line && !throttle->is_v1; line++) {
        const char *type = strstr(*line, " - cgroup");
        throttle->is_v1 = type && g_str_has_prefix(type, " - cgroup ") &&
                          text_list_has(strrchr(type, ' ') + 1, "cpu");
        if (throttle->is_v1 ||
            (type && !throttle->mount && g_str_has_prefix(type, " - cgroup2 "))) {
            g_auto(GStrv) fields = g_strsplit(*line, " ", 6);
            g_free(throttle->root);
            g_free(throttle->mount);
            throttle->root = g_strcompress(fields[3]);
            throttle->mount = g_strcompress(fields[4]);
        }
    }
}

static bool read_throttled(const struct throttle *throttle, const char *folder,
                           uint64_t *nanoseconds)
{
    char text[TEXT_SIZE];
    g_autofree char *path = g_build_filename(folder, "cpu.stat", NULL);
    const char *key = throttle->is_v1 ? "\nthrottled_time " : "\nthrottled_usec ";
    const char *line = file_read_small(path, text, sizeof text) ? strstr(text, key) : NULL;
    if (line) {
        *nanoseconds =
            strtoull(line + strlen(key), NULL, 10) * (throttle->is_v1 ? 1 : READING_NS_PER_US);
    }
    return line != NULL;
}

static void add_with_ancestors(struct throttle *throttle, const char *path)
{
    g_autofree char *folder = g_canonicalize_filename(path, "/");
    while (g_str_has_prefix(folder, throttle->mount) && *folder &&
           !g_hash_table_contains(throttle->groups, folder)) {
        uint64_t *nanoseconds = g_new0(uint64_t, 1);
        read_throttled(throttle, folder, nanoseconds);
        throttle->has_moved |= *nanoseconds > 0;
        g_hash_table_insert(throttle->groups, g_strdup(folder), nanoseconds);
        *strrchr(folder, '/') = '\0';
    }
}

/* A line of /proc/PID/cgroup is "ID:CONTROLLERS:PATH". */
static void add_of_task(struct throttle *throttle, struct task task)
{
    char text[TEXT_SIZE];
    g_autofree char *path =
        g_strdup_printf("/proc/%d/task/%d/cgroup", task.pid, task.tid ? task.tid : task.pid);
    g_auto(GStrv) lines =
        g_strsplit(file_read_small(path, text, sizeof text) ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 &&
            (throttle->is_v1 ? text_list_has(fields[1], "cpu") : g_str_equal(fields[0], "0")) &&
            g_str_has_prefix(fields[2], throttle->root)) {
            g_autofree char *folder =
                g_build_filename(throttle->mount, fields[2] + strlen(throttle->root), NULL);
            add_with_ancestors(throttle, folder);
        }
    }
}

void throttle_follow(struct throttle *throttle)
{
    for (size_t i = 0; i < throttle->target->named->len; i++) {
        if (!open_target_task(throttle->target, i)->has_ended) {
            add_of_task(throttle, open_target_task(throttle->target, i)->task);
        }
    }
}

struct throttle *throttle_new(const struct open_target *target)
{
    struct throttle *throttle = g_new(struct throttle, 1);
    *throttle = (struct throttle){
        .target = target, .groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    find_mount(throttle);
    if (throttle->mount && target->cgroup >= 0) {
        g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", target->cgroup);
        g_autofree char *folder = g_file_read_link(link, NULL);
        add_with_ancestors(throttle, folder ? folder : "/");
    } else if (throttle->mount) {
        throttle_follow(throttle);
    }
    throttle->has_moved = false;
    if (g_hash_table_size(throttle->groups) == 0) {
        g_clear_pointer(&throttle, throttle_free);
    }
    return throttle;
}

void throttle_free(struct throttle *throttle)
{
    if (throttle) {
        g_hash_table_unref(throttle->groups);
        g_free(throttle->mount);
        g_free(throttle->root);
        g_free(throttle);
    }
}

struct reading throttle_take(struct throttle *throttle, struct source *source)
{
    throttle_follow(throttle);
    struct reading reading = {.missing = throttle->has_moved ? STATUS_SCALED : STATUS_EXACT};
    throttle->has_moved = false;
    GHashTableIter each;
    g_hash_table_iter_init(&each, throttle->groups);
    for (void *folder, *element; g_hash_table_iter_next(&each, &folder, &element);) {
        uint64_t *last = element, now = *last;
        if (read_throttled(throttle, folder, &now) && now > *last) {
            /* The times of two cgroups may overlap, so the longer one stands for both. */
            reading.missing = reading.value ? STATUS_SCALED : reading.missing;
            reading.value = MAX(reading.value, now - *last);
            source_notify(source, NOTICE_TARGET,
                          "the target is throttled by the CPU limit in %s/%s", (const char *)folder,
                          throttle->is_v1 ? "cpu.cfs_quota_us" : "cpu.max");
        }
        *last = now;
    }
    return reading;
}
