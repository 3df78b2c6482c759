#include "backend/symbols/object.h"

#include "backend/symbols/demangle.h"
#include "backend/symbols/elf_symbols.h"
#include "backend/symbols/target_file.h"

#include <string.h>
#include <unistd.h>

static guint hash_object(gconstpointer key)
{
    const struct object *object = key;
    return g_str_hash(object->name) ^
           (object->build_id ? g_bytes_hash(object->build_id) : (guint)object->inode);
}

static gboolean same_object(gconstpointer first, gconstpointer second)
{
    const struct object *a = first, *b = second;
    return a->inode == b->inode && g_str_equal(a->name, b->name) &&
           (a->build_id && b->build_id ? g_bytes_equal(a->build_id, b->build_id)
                                       : a->build_id == b->build_id);
}

static void free_object(gpointer data)
{
    struct object *object = data;
    g_clear_pointer(&object->table, symbol_table_free);
    g_clear_pointer(&object->places, g_hash_table_unref);
    g_bytes_unref(object->build_id);
    g_free(object->name);
    g_free(object);
}

GHashTable *objects_new(void)
{
    return g_hash_table_new_full(hash_object, same_object, free_object, NULL);
}

static enum object_kind kind_of(const char *name)
{
    /* What the kernel calls private, shared and huge anonymous memory. */
    static const char *const anonymous[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV"};
    for (size_t i = 0; i < G_N_ELEMENTS(anonymous); i++) {
        if (g_str_has_prefix(name, anonymous[i])) {
            return OBJECT_ANONYMOUS;
        }
    }
    return *name == '/'                    ? OBJECT_FILE
           : g_str_equal(name, "[vdso]")   ? OBJECT_VDSO
           : g_str_equal(name, "[kernel]") ? OBJECT_KERNEL
                                           : OBJECT_ANONYMOUS;
}

struct object *objects_find(GHashTable *objects, const struct mapping *mapping)
{
    const char *name = mapping->name;
    const enum object_kind kind = kind_of(name);
    g_autoptr(GBytes) build_id = kind == OBJECT_FILE && mapping->build_id_size > 0
                                     ? g_bytes_new(mapping->build_id, mapping->build_id_size)
                                     : NULL;
    struct object wanted = {.kind = kind,
                            .name = kind == OBJECT_ANONYMOUS ? "[anonymous]" : (char *)name,
                            .inode = kind == OBJECT_FILE ? mapping->inode : 0,
                            .build_id = build_id};
    struct object *object = g_hash_table_lookup(objects, &wanted);
    if (!object) {
        wanted.name = g_strdup(wanted.name);
        wanted.build_id = g_steal_pointer(&build_id);
        object = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(objects, object);
    }
    return object;
}

static bool is_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* cp -p sets the time of modification, but nothing can set that of the last change. */
static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           is_same_time(a->st_mtim, b->st_mtim) &&
           (a->st_nlink == 0 || is_same_time(a->st_ctim, b->st_ctim));
}

static bool is_file_of(const struct object *object, int fd, const struct stat *file)
{
    /* Overlayfs and Btrfs give stat another device than the mapping has, and the former may put
     * its layer in the inode's upper bits. */
    return object->build_id ? elf_symbols_has_build_id(fd, object->build_id)
                            : (uint32_t)file->st_ino == (uint32_t)object->inode;
}

static bool read_table(struct object *object, int fd, const struct stat *file, pid_t debug_task)
{
    struct symbol_table *table = elf_symbols_read(dup(fd), object->name, debug_task);
    struct stat after;
    if (fstat(fd, &after) != 0 || !is_unchanged(&after, file)) {
        symbol_table_free(table);
        return false;
    }
    g_clear_pointer(&object->table, symbol_table_free);
    g_clear_pointer(&object->places, g_hash_table_unref);
    object->table = table;
    object->file = *file;
    object->version++;
    return true;
}

bool object_read(struct object *object, pid_t task, const char *path, pid_t debug_task)
{
    struct stat file;
    const int fd = target_file_open(task, path, &file);
    if (fd < 0) {
        return false;
    }
    const bool is_read =
        (object->table && is_unchanged(&file, &object->file)) ||
        (is_file_of(object, fd, &file) && read_table(object, fd, &file, debug_task));
    close(fd);
    return is_read;
}

static const struct place *find_place(const struct object *object, const char *name,
                                      struct places *places)
{
    /* A library's symbol may end in "@VERSION", and the kernel's in a tab and its module. */
    const size_t length = strcspn(name, object->kind == OBJECT_KERNEL ? "\t" : "@");
    g_autofree char *bare = g_strndup(name, length);
    g_autofree char *function = demangle(bare);
    return places_find(places, function, name[length] == '\t' ? name + length + 1 : object->name);
}

/* `name` is in the object's table, or NULL. */
static const struct place *place_named(struct object *object, const char *name,
                                       struct places *places)
{
    if (!object->places) {
        object->places = g_hash_table_new(NULL, NULL);
    }
    const struct place *place = g_hash_table_lookup(object->places, name);
    if (!place) {
        place = find_place(object, name ? name : UNKNOWN_NAME, places);
        g_hash_table_insert(object->places, (char *)name, (void *)place);
    }
    return place;
}

const struct place *object_place(struct object *object, uint64_t offset, struct places *places)
{
    return place_named(object, object->table ? symbol_table_find(object->table, offset) : NULL,
                       places);
}

const struct place *object_unknown_place(struct object *object, struct places *places)
{
    return place_named(object, NULL, places);
}
