/* Something that holds code: a file, the vdso, anonymous memory or the kernel. */
#pragma once

#include "backend/model/place.h"
#include "backend/symbols/symbol_table.h"
#include "backend/target/tasks.h"

#include <sys/stat.h>

enum object_kind {
    OBJECT_FILE,
    OBJECT_VDSO,
    OBJECT_ANONYMOUS,
    OBJECT_KERNEL,
};

/* The call frame information of an object's file. */
struct object_rules {
    bool is_tried, is_read;
    struct cfi *cfi; /* NULL where the object is no ELF file for this machine */
};

struct object {
    enum object_kind kind;
    char *name; /* a file's path */
    /* A file is known by one of these. The other is 0 or NULL. */
    uint64_t inode;
    GBytes *build_id;
    struct symbol_table *table;    /* NULL until it has been read */
    struct kernel_symbols *kernel; /* the kernel has these in its place, unless they are hidden */
    struct stat file;              /* that `table` was read from */
    uint64_t version;              /* counts the tables, as a file may be rewritten in its inode */
    GHashTable *places;            /* struct place, by the address at which its code starts */
    struct code_file *code_file;   /* of those places, which own it; NULL before the first */
    const struct place *unknown;   /* or NULL */
    struct object_rules rules;
    GBytes *own_build_id; /* that the file has, whatever the mapping told; or NULL */
    GArray *segments;     /* struct code_segment, read along with `table`; or NULL */
    /* The way to the file: a path as a task sees it, and a descriptor that may be -1. */
    pid_t task, debug_task;
    char *path;
    int fd;
    uint64_t found_time; /* just before that last led to the file, or 0 */
    struct objects *set;
};

struct objects *objects_new(void);
void objects_free(struct objects *objects);
/* Closes what object_open gave, so that no file system is kept from being unmounted. */
void objects_close_files(struct objects *objects);
/* Frees those that are not in the set `kept`. */
void objects_keep_only(struct objects *objects, GHashTable *kept);
size_t objects_count(const struct objects *objects);
/* The object of a mapping, added if it is new. */
struct object *objects_find(struct objects *objects, const struct mapping *mapping);

/* Reads the symbols from `path` as `task` sees it, unless they are current. False when that is not
 * the object's file. */
bool object_read(struct object *object, pid_t task, const char *path, pid_t debug_task);
/* Reads the symbols of the vdso, unless that is done. */
void object_read_vdso(struct object *object);

/* A descriptor of the ELF file that `table` was read from, or -1 if that has changed or gone. It is
 * borrowed until another object is read or opened, or the files are closed; few are open at once.
 * The file may be rewritten at any time. So do not map it: copy what is needed, as libelf does with
 * ELF_C_READ, and believe the copy only if this succeeds again afterwards. */
int object_open(struct object *object);
/* They are read when they are first asked for, and last as long as `table`. */
const struct object_rules *object_rules(struct object *object);
/* The address, as objdump numbers it, of an offset in the file; 0 if no code is there. An object
 * that is no ELF file has its addresses for offsets. */
uint64_t object_address(const struct object *object, uint64_t offset);

/* The place of the function at an offset in the file, or at an address in the kernel. Code without
 * a symbol is named by its address. */
const struct place *object_place(struct object *object, uint64_t offset, struct places *places);
const struct place *object_unknown_place(struct object *object, struct places *places);
