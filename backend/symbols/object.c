#include "backend/symbols/object.h"

#include "backend/symbols/demangle.h"
#include "backend/symbols/elf_symbols.h"
#include "backend/symbols/target_file.h"

#include <string.h>
#include <unistd.h>

static guint hash_object(gconstpointer key)
{
    const struct object *object = key;
    return g_str_hash(object->name) ^ (guint)object->inode;
}

static gboolean same_object(gconstpointer first, gconstpointer second)
{
    const struct object *a = first, *b = second;
    return a->inode == b->inode && g_str_equal(a->name, b->name);
}

static void free_object(gpointer data)
{
    struct object *object = data;
    g_clear_pointer(&object->table, symbol_table_free);
    g_clear_pointer(&object->places, g_hash_table_unref);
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

struct object *objects_find(GHashTable *objects, const char *name, uint64_t inode)
{
    const enum object_kind kind = kind_of(name);
    struct object wanted = {.kind = kind,
                            .name = kind == OBJECT_ANONYMOUS ? "[anonymous]" : (char *)name,
                            .inode = kind == OBJECT_FILE ? inode : 0};
    struct object *object = g_hash_table_lookup(objects, &wanted);
    if (!object) {
        wanted.name = g_strdup(wanted.name);
        object = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(objects, object);
    }
    return object;
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool object_read(struct object *object, pid_t task, const char *path, pid_t debug_task)
{
    struct stat file;
    const int fd = target_file_open(task, path, &file);
    if (fd < 0) {
        return false;
    }
    /* Overlayfs and Btrfs give stat another device than the mapping has, and the former may put
     * its layer in the inode's upper bits. */
    const bool is_same = (uint32_t)file.st_ino == (uint32_t)object->inode;
    if (!is_same || (object->table && is_unchanged(&file, &object->file))) {
        close(fd);
        return is_same;
    }
    g_clear_pointer(&object->table, symbol_table_free);
    g_clear_pointer(&object->places, g_hash_table_unref);
    object->table = elf_symbols_read(fd, object->name, debug_task);
    object->file = file;
    return true;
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

const struct place *object_place(struct object *object, uint64_t offset, struct places *places)
{
    const char *name = object->table ? symbol_table_find(object->table, offset) : NULL;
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
