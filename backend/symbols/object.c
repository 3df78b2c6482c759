#include "backend/symbols/object.h"

#include "backend/symbols/debug_file.h"
#include "backend/symbols/demangle.h"
#include "backend/symbols/elf_file.h"
#include "backend/symbols/elf_symbols.h"
#include "backend/symbols/kernel_symbols.h"
#include "backend/symbols/plt.h"
#include "backend/symbols/target_file.h"
#include "backend/unwind/cfi.h"
#include "base/number.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_OPEN_FILES = 32,
    /* Where no function is known, code is split into blocks. Each process has a JIT's at other
     * addresses, so their number is bounded. */
    BLOCK_SIZE = 4096,
    MAX_ANONYMOUS_BLOCKS = 16384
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

static void forget_contents(struct object *object)
{
    g_clear_pointer(&object->table, symbol_table_free);
    g_clear_pointer(&object->kernel, kernel_symbols_free);
    g_clear_pointer(&object->places, g_hash_table_unref);
    g_clear_pointer(&object->segments, g_array_unref);
    g_clear_pointer(&object->rules.cfi, cfi_free);
    g_clear_pointer(&object->own_build_id, g_bytes_unref);
    object->rules = (struct object_rules){0};
    object->code_file = NULL;
}

static void free_object(gpointer data)
{
    struct object *object = data;
    forget_contents(object);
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

static gboolean is_not_kept(gpointer object, gpointer value G_GNUC_UNUSED, gpointer kept)
{
    return !g_hash_table_contains(kept, object);
}

void objects_keep_only(struct objects *objects, GHashTable *kept)
{
    objects_close_files(objects);
    g_hash_table_foreach_remove(objects->all, is_not_kept, kept);
}

size_t objects_count(const struct objects *objects)
{
    return g_hash_table_size(objects->all);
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
                            .name = kind == OBJECT_ANONYMOUS ? ANONYMOUS_OBJECT : (char *)name,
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
    return object->build_id ? elf_file_has_build_id(fd, object->build_id)
                            : (uint32_t)file->st_ino == (uint32_t)object->inode;
}

static bool read_table(struct object *object, int fd, const struct stat *file, pid_t debug_task)
{
    struct symbol_table *table = elf_symbols_read(dup(fd), object->name, debug_task);
    g_autoptr(GArray) segments = elf_symbols_list_code(fd);
    g_autoptr(Elf) elf = elf_file_begin(fd);
    g_autoptr(GBytes) build_id = elf_file_build_id(elf);
    if (!target_file_is_still(fd, file)) {
        symbol_table_free(table);
        return false;
    }
    forget_contents(object);
    object->table = table;
    object->own_build_id = g_steal_pointer(&build_id);
    object->segments = g_steal_pointer(&segments);
    object->file = *file;
    object->version++;
    return true;
}

bool object_read(struct object *object, pid_t task, const char *path, pid_t debug_task)
{
    struct stat file;
    const uint64_t now = number_now_ns();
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
    object->debug_task = debug_task;
    object->found_time = now;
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

static struct cfi *read_rules(const struct object *object, int fd)
{
    struct cfi *cfi = cfi_read(abi_of_host(), fd, object->kind == OBJECT_VDSO);
    g_autoptr(Elf) elf = cfi && cfi_lacks_debug_frame(cfi) ? elf_file_begin(fd) : NULL;
    const int debug = elf ? debug_file_open(elf, object->name, object->debug_task) : -1;
    if (debug >= 0) {
        cfi_add_debug_file(cfi, debug);
        close(debug);
    }
    return cfi;
}

const struct object_rules *object_rules(struct object *object)
{
    struct object_rules *rules = &object->rules;
    if (!rules->is_tried) {
        const int fd = object_open(object);
        rules->is_tried = true;
        rules->cfi = fd < 0 ? NULL : read_rules(object, fd);
        rules->is_read = fd >= 0 && object_open(object) >= 0;
    }
    return rules;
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
    g_autofree char *plain = demangle(bare);
    g_autofree char *function =
        g_strconcat(plain, g_str_equal(name + length, PLT_SUFFIX) ? PLT_SUFFIX : "", NULL);
    return places_find(places, function, name[length] == '\t' ? name + length + 1 : object->name);
}

/* Notes for the places which build their code is of, and where that is. */
static void describe_file(struct object *object, struct places *places)
{
    if (object->code_file || !object->segments) {
        return;
    }
    struct code_file *file = object->code_file = places_find_file(places, object->name);
    const bool is_first = file->status.st_mode == 0;
    const bool has_same_id = file->build_id && object->own_build_id &&
                             g_bytes_equal(file->build_id, object->own_build_id);
    file->has_other_builds |=
        !is_first && !has_same_id && !target_file_is_unchanged(&object->file, &file->status);
    g_free(file->path);
    g_bytes_unref(file->build_id);
    file->path = g_strdup(object->path);
    file->build_id = object->own_build_id ? g_bytes_ref(object->own_build_id) : NULL;
    file->task = object->task;
    file->debug_task = object->debug_task;
    file->status = object->file;
}

/* The code around an address that has no symbol. True if that is a function. */
static bool find_unnamed(struct object *object, uint64_t address, struct code_range *code)
{
    const struct object_rules *rules = object->segments ? object_rules(object) : NULL;
    if (rules && rules->is_read && rules->cfi && cfi_find_function(rules->cfi, address, code)) {
        return true;
    }
    const uint64_t start = address / BLOCK_SIZE * BLOCK_SIZE;
    *code = (struct code_range){start, start + BLOCK_SIZE};
    return false;
}

const struct place *object_place(struct object *object, uint64_t offset, struct places *places)
{
    const uint64_t address = object_address(object, offset);
    struct code_range code = {0};
    const char *name = object->kernel ? kernel_symbols_find(object->kernel, address, &code)
                       : object->table && address ? symbol_table_find(object->table, address, &code)
                                                  : NULL;
    if (!name && (!address || object->kind == OBJECT_KERNEL)) {
        return object_unknown_place(object, places);
    }
    const bool is_function = name || find_unnamed(object, address, &code);
    /* A symbol, an unnamed function and a block may all start at one address. */
    void *key = GSIZE_TO_POINTER(code.start << 2 | (name ? 0U : is_function ? 1U : 2U));
    if (!object->places) {
        object->places = g_hash_table_new(NULL, NULL);
    }
    const struct place *place = g_hash_table_lookup(object->places, key);
    if (place) {
        return place;
    }
    if (object->kind == OBJECT_ANONYMOUS &&
        g_hash_table_size(object->places) >= MAX_ANONYMOUS_BLOCKS) {
        return object_unknown_place(object, places);
    }
    describe_file(object, places);
    if (object->code_file) {
        g_array_append_val(object->code_file->functions, code);
    }
    g_autofree char *unnamed =
        name ? NULL
        : is_function
            ? g_strdup_printf(UNKNOWN_NAME " %#" PRIx64, code.start)
            : g_strdup_printf(UNKNOWN_NAME " 0x%" PRIx64 "-%#" PRIx64, code.start, code.end - 1);
    place = name ? find_place(object, name, places) : places_find(places, unnamed, object->name);
    g_hash_table_insert(object->places, key, (void *)place);
    return place;
}

const struct place *object_unknown_place(struct object *object, struct places *places)
{
    if (!object->unknown) {
        object->unknown = places_find(places, UNKNOWN_NAME, object->name);
    }
    return object->unknown;
}
