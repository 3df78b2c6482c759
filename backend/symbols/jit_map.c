#include "backend/symbols/jit_map.h"

#include "backend/symbols/ranges.h"
#include "backend/symbols/target_file.h"
#include "backend/target/tasks.h"
#include "base/number.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TRAMPOLINE_PREFIX "py::"

enum {
    BLOCK_SIZE = 16 << 10, /* a longer line is passed over */
    TAIL_SIZE = 64,
    MAX_FILE_SIZE = 256 << 20,
    /* Places that wait for a name: of one process, and of all. */
    MAX_WAITING = 1 << 16,
    MAX_ALL_WAITING = 1 << 18
};

struct waiting {
    uint64_t address; /* first, as it is the key */
    struct place *place;
};

struct jit_map {
    struct places *places;
    char path[sizeof "/tmp/perf-2147483647.map"];
    uid_t user;
    bool is_contained; /* its PID is of another namespace, so hwtop's /tmp is not its own */
    int fd; /* held, so that the last lines can be read when the container is gone; or -1 */
    off_t done;
    uint64_t read_time;  /* when the last update began */
    uint64_t write_time; /* by when the lines that are being read were written */
    bool is_in_long_line, has_trampolines;
    char tail[TAIL_SIZE]; /* what comes before `done` */
    GTree *code;
    GStringChunk *names;
    GHashTable *waiting; /* a set of struct waiting */
};

struct jit_map *jit_map_new(pid_t pid, struct places *places)
{
    struct task_identity identity;
    if (!task_read_identity(pid, &identity)) {
        identity = (struct task_identity){.inner_pid = pid, .user = geteuid()};
    }
    struct jit_map *map = g_new(struct jit_map, 1);
    *map = (struct jit_map){.places = places,
                            .user = (uid_t)identity.user,
                            .is_contained = identity.inner_pid != pid,
                            .fd = -1,
                            .code = ranges_new(),
                            .names = g_string_chunk_new(BLOCK_SIZE),
                            .waiting =
                                g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    g_snprintf(map->path, sizeof map->path, "/tmp/perf-%d.map", identity.inner_pid);
    return map;
}

static void hold(struct jit_map *map, int fd)
{
    if (map->fd >= 0) {
        close(map->fd);
    }
    map->fd = fd;
}

void jit_map_free(struct jit_map *map)
{
    hold(map, -1);
    g_tree_unref(map->code);
    g_string_chunk_free(map->names);
    g_hash_table_unref(map->waiting);
    g_free(map);
}

static void reopen(struct jit_map *map, pid_t task)
{
    struct stat status;
    int fd = target_file_open(task, map->path, &status);
    if (fd < 0 && !map->is_contained) {
        fd = target_file_open(OWN_ROOT, map->path, &status);
    }
    /* Anyone can write to /tmp, so a stranger's file is not believed. */
    if (fd >= 0 && (status.st_uid == map->user || status.st_uid == 0)) {
        hold(map, fd);
    } else if (fd >= 0) {
        close(fd);
    }
}

/* Reads the bytes before `done` again. False when they have changed, so the file is a new one. */
static bool read_tail(struct jit_map *map)
{
    char tail[TAIL_SIZE] = "";
    const off_t size = MIN(map->done, TAIL_SIZE);
    const bool is_same = pread(map->fd, tail, (size_t)size, map->done - size) == size &&
                         memcmp(tail, map->tail, sizeof tail) == 0;
    memcpy(map->tail, tail, sizeof tail);
    return is_same;
}

/* When the address held other code before, a sample from before the new line could be of either. */
static uint64_t find_since(const struct jit_map *map, const struct range *added)
{
    uint64_t since = 0;
    for (const struct range *old = ranges_next(map->code, added->start);
         old && old->start < added->end; old = ranges_next(map->code, old->end)) {
        since = MAX(since, old->name == added->name ? old->since : map->write_time);
    }
    return since;
}

static void add_line(struct jit_map *map, char *line)
{
    char *size_text = NULL, *name = NULL;
    const uint64_t start = strtoull(line, &size_text, 16), size = strtoull(size_text, &name, 16);
    if (!map->is_in_long_line && g_ascii_isspace(*name) && *g_strstrip(name)) {
        struct range added = {.start = start,
                              .end = start + size,
                              .name = g_string_chunk_insert_const(map->names, name)};
        map->has_trampolines |= g_str_has_prefix(name, TRAMPOLINE_PREFIX);
        added.since = find_since(map, &added);
        ranges_add(map->code, added);
    }
    map->is_in_long_line = false;
}

/* False when there was no further line. */
static bool read_block(struct jit_map *map, bool is_complete)
{
    char block[BLOCK_SIZE + 1];
    ssize_t size = map->done < MAX_FILE_SIZE ? pread(map->fd, block, BLOCK_SIZE, map->done) : 0;
    if (size <= 0) {
        return false;
    }
    if (size < BLOCK_SIZE && is_complete && block[size - 1] != '\n') {
        block[size++] = '\n';
    }
    struct stat file;
    const uint64_t written =
        fstat(map->fd, &file) == 0 ? target_file_stamp_span(file.st_ctim).latest : 0;
    const uint64_t now = number_now_ns();
    map->write_time = written > 0 ? MIN(written, now) : now;
    char *line = block;
    for (char *end; (end = memchr(line, '\n', (size_t)(block + size - line))); line = end + 1) {
        *end = '\0';
        add_line(map, line);
    }
    if (line == block && size == BLOCK_SIZE) {
        map->is_in_long_line = true;
        line += size;
    }
    map->done += line - block;
    return line > block;
}

static const struct place *place_of(const struct jit_map *map, const struct range *range)
{
    return places_find(map->places, range->name, JIT_OBJECT);
}

static gboolean rename_if_listed(gpointer key, gpointer value G_GNUC_UNUSED, gpointer context)
{
    const struct jit_map *map = context;
    const struct waiting *waiting = key;
    const struct range *range = ranges_find(map->code, waiting->address);
    if (range) {
        const struct place *unknown =
            places_find(map->places, waiting->place->symbol, waiting->place->object);
        places_rename(map->places, waiting->place,
                      range->since == 0 ? place_of(map, range) : unknown);
    }
    return range != NULL;
}

void jit_map_update(struct jit_map *map, pid_t task, bool is_complete)
{
    map->read_time = number_now_ns();
    reopen(map, task);
    if (map->fd < 0) {
        return;
    }
    /* A JVM writes the whole file anew each time it is asked. */
    if (!read_tail(map)) {
        map->done = 0;
        map->is_in_long_line = false;
    }
    const off_t before = map->done;
    while (read_block(map, is_complete)) {
    }
    read_tail(map);
    if (map->done > before) {
        g_hash_table_foreach_remove(map->waiting, rename_if_listed, map);
    }
}

bool jit_map_is_found(const struct jit_map *map)
{
    return map->fd >= 0;
}

bool jit_map_covers(const struct jit_map *map, uint64_t time)
{
    return time < map->read_time;
}

bool jit_map_is_trampoline(const struct jit_map *map, uint64_t address)
{
    const struct range *range = map->has_trampolines ? ranges_find(map->code, address) : NULL;
    return range && g_str_has_prefix(range->name, TRAMPOLINE_PREFIX);
}

const struct place *jit_map_find(struct jit_map *map, uint64_t address, uint64_t time,
                                 const struct place *unknown)
{
    const struct range *range = ranges_find(map->code, address);
    if (range) {
        return time >= range->since ? place_of(map, range) : unknown;
    }
    struct waiting *waiting = g_hash_table_lookup(map->waiting, &address);
    if (!waiting && g_hash_table_size(map->waiting) < MAX_WAITING &&
        map->places->unnamed_count < MAX_ALL_WAITING) {
        waiting = g_new(struct waiting, 1);
        *waiting = (struct waiting){address, places_add_unnamed(map->places, unknown)};
        g_hash_table_add(map->waiting, waiting);
    }
    /* Another object may have been mapped at the address since. */
    return waiting && waiting->place->object == unknown->object ? waiting->place : unknown;
}
