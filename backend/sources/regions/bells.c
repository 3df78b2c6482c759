#include "backend/sources/regions/bells.h"

#include "backend/sources/regions/listener.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATH_SIZE = 64,
    STATUS_SIZE = 8192
};

struct bell {
    uint64_t inode;
    int fd; /* its file, or the memory of a process that has it; -1 if hwtop is not to use it */
    off_t offset;
    pid_t pid;
    uint64_t earlier_watcher;
    bool is_seen, is_sandboxed; /* in the last scan */
};

struct bells {
    struct source *source;
    uint64_t watcher, ring, last_ring;
    GHashTable *by_inode;
    uint64_t own_filters;
    bool has_scanned, was_late, has_missed;
};

#define WRITE_MEMBER(bell, member, value)                                                          \
    write_word(bell, offsetof(struct hwtop_bell, member), value)

static bool write_word(const struct bell *bell, size_t place, uint64_t value)
{
    return pwrite(bell->fd, &value, sizeof value, bell->offset + (off_t)place) == sizeof value;
}

static bool read_bell(const struct bell *bell, struct hwtop_bell *contents)
{
    return pread(bell->fd, contents, sizeof *contents, bell->offset) == sizeof *contents &&
           contents->magic == HWTOP_BELL_MAGIC;
}

static void free_bell(void *element)
{
    const struct bell *bell = element;
    if (bell->fd >= 0) {
        close(bell->fd);
    }
    g_free(element);
}

/* How many seccomp filters a thread has. A container's own are hwtop's too. */
static uint64_t count_filters(struct task task)
{
    char path[PATH_SIZE], status[STATUS_SIZE] = "";
    g_snprintf(path, sizeof path, "/proc/%d/task/%d/status", task.pid, task.tid);
    file_read_small(path, status, sizeof status);
    const char *mode = strstr(status, "\nSeccomp:\t"),
               *count = strstr(status, "\nSeccomp_filters:");
    if (mode && mode[strlen("\nSeccomp:\t")] == '1') {
        return UINT64_MAX; /* the strict mode */
    }
    const char *line = count ? count : mode;
    return line ? g_ascii_strtoull(strchr(line, '\t'), NULL, 10) : 0;
}

struct bells *bells_new(struct source *source, uint64_t watcher)
{
    struct bells *bells = g_new(struct bells, 1);
    *bells = (struct bells){
        .source = source,
        .watcher = watcher,
        .last_ring = watcher >> 1, /* a program remembers the rings of earlier watchers */
        .by_inode = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_bell),
        .own_filters = count_filters((struct task){getpid(), getpid()})};
    return bells;
}

static void give_back(void *key G_GNUC_UNUSED, void *value, void *context)
{
    const struct bell *bell = value;
    struct hwtop_bell contents;
    if (read_bell(bell, &contents) && contents.watcher == ((struct bells *)context)->watcher) {
        WRITE_MEMBER(bell, ring, 0);
        WRITE_MEMBER(bell, watcher, bell->earlier_watcher);
    }
}

void bells_free(struct bells *bells)
{
    g_hash_table_foreach(bells->by_inode, give_back, bells);
    g_hash_table_unref(bells->by_inode);
    g_free(bells);
}

static void ring(void *key G_GNUC_UNUSED, void *value, void *context)
{
    const struct bells *bells = context;
    struct hwtop_bell contents;
    if (read_bell(value, &contents) && contents.watcher == bells->watcher) {
        WRITE_MEMBER(value, is_stalled, 0);
        WRITE_MEMBER(value, ring, bells->ring);
    }
}

void bells_ring(struct bells *bells, bool wants_regions)
{
    bells->was_late |= !bells_are_empty(bells);
    bells->ring = wants_regions ? ++bells->last_ring : 0;
    g_hash_table_foreach(bells->by_inode, ring, bells);
}

/* The file stays readable when the process has ended, and Yama does not guard it. */
static int open_file(pid_t pid, uint64_t inode)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    g_autofree char *ending = g_strdup_printf("/#%" PRIu64 " (deleted)", inode);
    for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        /* It is checked before it is opened, as the program can put anything in its place. */
        const int handle =
            target && g_str_has_suffix(target, ending) ? open(path, O_PATH | O_CLOEXEC) : -1;
        if (handle >= 0) {
            struct stat file;
            g_autofree char *own = g_strdup_printf("/proc/self/fd/%d", handle);
            const int fd = fstat(handle, &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink == 0
                               ? open(own, O_RDWR | O_CLOEXEC | O_NONBLOCK)
                               : -1;
            close(handle);
            return fd;
        }
    }
    return -1;
}

/* Until regions are wanted, only marks are lost. */
static enum notice_code notice_code_of(const struct bells *bells)
{
    return bells->ring ? NOTICE_REGION : NOTICE_INCOMPLETE;
}

static void take_on(struct bells *bells, struct bell *bell, uint64_t address, bool is_waiting)
{
    bell->fd = open_file(bell->pid, bell->inode);
    bell->offset = bell->fd >= 0 ? HWTOP_BELL_OFFSET : (off_t)address;
    g_autofree char *memory = g_strdup_printf("/proc/%d/mem", bell->pid);
    if (bell->fd < 0 && (bell->fd = open(memory, O_RDWR | O_CLOEXEC)) < 0) {
        source_notify(bells->source, notice_code_of(bells),
                      "the markers of process %d are out of reach: %s", bell->pid,
                      g_strerror(errno));
        return;
    }
    struct hwtop_bell contents;
    const char *obstacle = NULL;
    if (!read_bell(bell, &contents)) {
        obstacle = "cannot be read";
    } else if (contents.layout != HWTOP_LAYOUT) {
        obstacle = "are from another version of hwtop.h, which this hwtop does not know";
    } else if (contents.watcher == bells->watcher) {
        return; /* it was found through a process that has ended */
    } else if (contents.ring && listener_exists(contents.watcher)) {
        obstacle = "are in use by another hwtop";
    }
    if (obstacle) {
        source_notify(bells->source, notice_code_of(bells), "the markers of process %d %s",
                      bell->pid, obstacle);
        close(bell->fd);
        bell->fd = -1;
        return;
    }
    bell->earlier_watcher = contents.watcher;
    bells->was_late |= !is_waiting;
    if (!is_waiting && bells->has_scanned && bells->ring && listener_is_within_reach(bell->pid)) {
        bells->has_missed = true;
        source_notify(bells->source, notice_code_of(bells),
                      "a program has started without " HWTOP_VARIABLE
                      ", so its regions are counted only from when hwtop found it");
    }
    WRITE_MEMBER(bell, missed, 0);
    WRITE_MEMBER(bell, watcher, bells->watcher);
}

/* The bell that the process has mapped, or NULL. */
static struct bell *find_bell(struct bells *bells, pid_t pid, bool is_waiting)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *key = g_strdup_printf(" rw-s %08x ", HWTOP_BELL_OFFSET);
    g_autofree char *maps = NULL;
    const char *line = g_file_get_contents(path, &maps, NULL, NULL) ? strstr(maps, key) : NULL;
    const char *after_device = line ? strchr(line + strlen(key), ' ') : NULL;
    if (!after_device) {
        return NULL;
    }
    const uint64_t inode = g_ascii_strtoull(after_device, NULL, 10);
    while (line > maps && line[-1] != '\n') {
        line--;
    }
    struct bell *bell = g_hash_table_lookup(bells->by_inode, &inode);
    if (!bell || (bell->fd >= 0 && !read_bell(bell, &(struct hwtop_bell){0}))) {
        g_hash_table_remove(bells->by_inode, &inode);
        bell = g_new(struct bell, 1);
        *bell = (struct bell){.inode = inode, .pid = pid};
        g_hash_table_insert(bells->by_inode, &bell->inode, bell);
        take_on(bells, bell, g_ascii_strtoull(line, NULL, 16), is_waiting);
    }
    return bell;
}

static void check_missed(void *key G_GNUC_UNUSED, void *value, void *context)
{
    const struct bell *bell = value;
    struct bells *bells = context;
    struct hwtop_bell contents;
    bells->has_missed |= bell->fd < 0;
    if (!read_bell(bell, &contents) || contents.watcher != bells->watcher || !contents.missed) {
        return;
    }
    WRITE_MEMBER(bell, missed, 0);
    bells->has_missed = true;
    source_notify(bells->source, notice_code_of(bells), "markers of process %d were missed: %s",
                  bell->pid,
                  contents.is_sandboxed ? "its seccomp filter might end it for asking hwtop"
                  : contents.missed == HWTOP_MISSED_IN_HANDLER
                      ? "they were in a signal handler that had interrupted another marker"
                  : contents.is_stalled
                      ? "hwtop did not answer in time"
                      : "it was out of descriptors or memory, or had over 1,024 marked threads");
}

void bells_greet(struct bells *bells, pid_t pid)
{
    struct bell *bell = find_bell(bells, pid, true);
    if (bell) {
        bell->is_sandboxed = count_filters((struct task){pid, pid}) > bells->own_filters;
        WRITE_MEMBER(bell, is_sandboxed, bell->is_sandboxed);
        ring(NULL, bell, bells);
    } else if (task_read_stat((struct task){pid, pid}, &(struct task_stat){0})) {
        bells->has_missed = true;
        source_notify(bells->source, notice_code_of(bells),
                      "the markers of process %d are out of reach: it could make no file in "
                      "/dev/shm or /tmp, or is another user's",
                      pid);
    }
}

static gboolean finish_scan(void *key, void *value, void *context)
{
    struct bell *bell = value;
    const bool is_gone = !bell->is_seen;
    check_missed(key, bell, context);
    if (is_gone) {
        give_back(key, bell, context);
    } else {
        WRITE_MEMBER(bell, is_sandboxed, bell->is_sandboxed);
        ring(key, bell, context);
    }
    bell->is_seen = bell->is_sandboxed = false;
    return is_gone;
}

void bells_scan(struct bells *bells, const GArray *tasks)
{
    struct bell *bell = NULL;
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        if (i == 0 || task.pid != g_array_index(tasks, struct task, i - 1).pid) {
            bell = find_bell(bells, task.pid, false);
            if (bell && !listener_is_within_reach(task.pid)) {
                bells->has_missed = true;
                source_notify(bells->source, notice_code_of(bells),
                              "markers in another network namespace are out of reach; run hwtop in "
                              "that one, as with nsenter -n");
            }
        }
        if (bell) {
            bell->is_seen = true;
            bell->is_sandboxed = bell->is_sandboxed || count_filters(task) > bells->own_filters;
        }
    }
    g_hash_table_foreach_remove(bells->by_inode, finish_scan, bells);
    bells->has_scanned = true;
}

bool bells_are_empty(const struct bells *bells)
{
    return g_hash_table_size(bells->by_inode) == 0;
}

bool bells_saw_start(const struct bells *bells)
{
    return !bells->was_late;
}

bool bells_check_missed(struct bells *bells)
{
    g_hash_table_foreach(bells->by_inode, check_missed, bells);
    const bool has_missed = bells->has_missed;
    if (has_missed) {
        bells->has_missed = false;
        bells_ring(bells, bells->ring != 0);
    }
    return has_missed;
}
