/* Something that holds code: a file, the vdso, anonymous memory or the kernel. */
#pragma once

#include "backend/model/sample.h"
#include "backend/symbols/symbol_table.h"
#include "backend/target/tasks.h"

#include <sys/stat.h>

enum object_kind {
    OBJECT_FILE,
    OBJECT_VDSO,
    OBJECT_ANONYMOUS,
    OBJECT_KERNEL,
};

struct object {
    enum object_kind kind;
    char *name; /* a file's path */
    /* A file is known by one of these. The other is 0 or NULL. */
    uint64_t inode;
    GBytes *build_id;
    struct symbol_table *table; /* NULL until it has been read */
    struct stat file;           /* that `table` was read from */
    uint64_t version;           /* counts the tables, as a file may be rewritten in its inode */
    GHashTable *places;         /* struct place, by the address of a name in `table` */
};

/* A set of objects. Free with g_hash_table_unref. */
GHashTable *objects_new(void);
/* The object of a mapping, added if it is new. */
struct object *objects_find(GHashTable *objects, const struct mapping *mapping);

/* Reads the symbols from `path` as `task` sees it, unless they are current. False when that is not
 * the object's file. */
bool object_read(struct object *object, pid_t task, const char *path, pid_t debug_task);
/* The place of the function at an offset in the file, or at an address in the kernel. */
const struct place *object_place(struct object *object, uint64_t offset, struct places *places);
const struct place *object_unknown_place(struct object *object, struct places *places);
