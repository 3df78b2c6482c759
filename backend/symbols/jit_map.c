#include "backend/symbols/jit_map.h"

#include "backend/live/tasks.h"
#include "backend/symbols/ranges.h"
#include "backend/symbols/target_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LINE_SIZE = 4096, /* a longer name is cut */
    MAX_FILE_SIZE = 1 << 30
};

struct jit_map {
    char path[sizeof "/tmp/perf-2147483647.map"];
    uid_t user;
    /* Held, so that the last lines can be read when the process and its container are gone. */
    FILE *file;
    ino_t inode;
    off_t done;
    GTree *code;
    GStringChunk *names;
};

struct jit_map *jit_map_new(pid_t pid)
{
    struct task_identity identity;
    if (!task_read_identity(pid, &identity)) {
        identity = (struct task_identity){.inner_pid = pid, .user = geteuid()};
    }
    struct jit_map *map = g_new(struct jit_map, 1);
    *map = (struct jit_map){
        .user = (uid_t)identity.user, .code = ranges_new(), .names = g_string_chunk_new(LINE_SIZE)};
    g_snprintf(map->path, sizeof map->path, "/tmp/perf-%d.map", identity.inner_pid);
    return map;
}

void jit_map_free(struct jit_map *map)
{
    g_clear_pointer(&map->file, fclose);
    g_tree_unref(map->code);
    g_string_chunk_free(map->names);
    g_free(map);
}

/* A JVM writes the whole file anew each time it is asked. */
static void reopen(struct jit_map *map, pid_t task)
{
    struct stat status;
    const int fd = target_file_open(task, map->path, &status);
    if (fd < 0) {
        return;
    }
    /* Anyone can write to /tmp, so a stranger's file is not believed. */
    const bool is_trusted = status.st_uid == map->user || status.st_uid == 0;
    const bool is_new = !map->file || status.st_ino != map->inode || status.st_size < map->done;
    FILE *file = is_trusted && is_new ? fdopen(fd, "r") : NULL;
    if (!file) {
        close(fd);
        return;
    }
    g_clear_pointer(&map->file, fclose);
    map->file = file;
    map->inode = status.st_ino;
    map->done = 0;
}

static void add_line(struct jit_map *map, char *line)
{
    char *size_text = NULL, *name = NULL;
    const uint64_t start = strtoull(line, &size_text, 16), size = strtoull(size_text, &name, 16);
    if (g_ascii_isspace(*name) && *g_strstrip(name)) {
        ranges_add(map->code, (struct range){.start = start,
                                             .end = start + size,
                                             .name = g_string_chunk_insert(map->names, name)});
    }
}

void jit_map_update(struct jit_map *map, pid_t task)
{
    reopen(map, task);
    if (!map->file || fseeko(map->file, map->done, SEEK_SET) != 0) {
        return;
    }
    char line[LINE_SIZE];
    size_t length = 0;
    /* A line without its end is still being written: it counts, and is read again. */
    off_t position = map->done;
    for (int byte = 0; byte != EOF && position < MAX_FILE_SIZE; position++) {
        byte = getc_unlocked(map->file);
        if (byte == '\n' || byte == EOF) {
            line[length] = '\0';
            add_line(map, line);
            length = 0;
            map->done = byte == EOF ? map->done : position + 1;
        } else if (length + 1 < sizeof line) {
            line[length++] = (char)byte;
        }
    }
    map->done = position < MAX_FILE_SIZE ? map->done : position;
}

const char *jit_map_find(const struct jit_map *map, uint64_t address)
{
    const struct range *range = ranges_find(map->code, address);
    return range ? range->name : NULL;
}
