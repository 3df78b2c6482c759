#include "backend/symbols/object.h"

#include "backend/symbols/demangle.h"
#include "backend/symbols/elf_symbols.h"
#include "backend/symbols/target_file.h"

#include <string.h>
#include <unistd.h>

enum {
    MAX_OPEN_FILES = 32
};

struct objects {
    GHashTable *all;
    GPtrArray *open; /* those that have a descriptor */
};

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
    g_clear_pointer(&object->segments, g_array_unref);
    g_bytes_unref(object->build_id);
    g_free(object->path);
    g_free(object->name);
    g_free(object);
}

static void close_file(gpointer data)
{
    struct object *object = data;
    close(object->fd);
    object->fd = -1;
}

struct objects *objects_new(void)
{
    struct objects *objects = g_new(struct objects, 1);
    *objects = (struct objects){g_hash_table_new_full(hash_object, same_object, free_object, NULL),
                                g_ptr_array_new_with_free_func(close_file)};
    return objects;
}

void objects_free(struct objects *objects)
{
    g_ptr_array_unref(objects->open);
    g_hash_table_unref(objects->all);
    g_free(objects);
}

void objects_close_files(struct objects *objects)
{
    g_ptr_array_set_size(objects->open, 0);
}

/* Takes over the descriptor. */
static void keep_open(struct object *object, int fd)
{
    GPtrArray *open = object->set->open;
    if (!g_ptr_array_remove(open, object) && open->len == MAX_OPEN_FILES) {
        g_ptr_array_remove_index(open, 0);
    }
    object->fd = fd;
    g_ptr_array_add(open, object);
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

struct object *objects_find(struct objects *objects, const struct mapping *mapping)
{
    const char *name = mapping->name;
    const enum object_kind kind = kind_of(name);
    g_autoptr(GBytes) build_id = kind == OBJECT_FILE && mapping->build_id_size > 0
                                     ? g_bytes_new(mapping->build_id, mapping->build_id_size)
                                     : NULL;
    struct object wanted = {.kind = kind,
                            .name = kind == OBJECT_ANONYMOUS ? "[anonymous]" : (char *)name,
                            .inode = kind == OBJECT_FILE ? mapping->inode : 0,
                            .build_id = build_id,
                            .fd = -1,
                            .set = objects};
    struct object *object = g_hash_table_lookup(objects->all, &wanted);
    if (!object) {
        wanted.name = g_strdup(wanted.name);
        wanted.build_id = g_steal_pointer(&build_id);
        object = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(objects->all, object);
    }
    return object;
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
    g_autoptr(GArray) segments = elf_symbols_list_code(fd);
    if (!target_file_is_still(fd, file)) {
        symbol_table_free(table);
        return false;
    }
    g_clear_pointer(&object->table, symbol_table_free);
    g_clear_pointer(&object->places, g_hash_table_unref);
    g_clear_pointer(&object->segments, g_array_unref);
    object->table = table;
    object->segments = g_steal_pointer(&segments);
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
        (object->table && target_file_is_unchanged(&file, &object->file)) ||
        (is_file_of(object, fd, &file) && read_table(object, fd, &file, debug_task));
    if (!is_read) {
        close(fd);
        return false;
    }
    g_free(object->path);
    object->path = g_strdup(path);
    object->task = task;
    keep_open(object, fd);
    return true;
}

void object_read_vdso(struct object *object)
{
    const int fd = object->table ? -1 : object_open(object);
    if (fd >= 0 && fstat(fd, &object->file) == 0) {
        read_table(object, fd, &object->file, OWN_ROOT);
    }
}

int object_open(struct object *object)
{
    if (object->fd < 0) {
        const int fd = object->kind == OBJECT_VDSO ? elf_symbols_open_vdso()
                       : object->path
                           ? target_file_reopen(object->task, object->path, &object->file)
                           : -1;
        if (fd < 0) {
            return -1;
        }
        keep_open(object, fd);
    }
    return object->kind == OBJECT_VDSO || target_file_is_still(object->fd, &object->file)
               ? object->fd
               : -1;
}

uint64_t object_address(const struct object *object, uint64_t offset)
{
    for (guint i = 0; object->segments && i < object->segments->len; i++) {
        const struct code_segment *code = &g_array_index(object->segments, struct code_segment, i);
        if (offset - code->offset < code->size) {
            return offset - code->offset + code->address;
        }
    }
    return object->kind == OBJECT_FILE || object->kind == OBJECT_VDSO ? 0 : offset;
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
    const uint64_t address = object_address(object, offset);
    return place_named(object,
                       object->table && address ? symbol_table_find(object->table, address) : NULL,
                       places);
}

const struct place *object_unknown_place(struct object *object, struct places *places)
{
    return place_named(object, NULL, places);
}
