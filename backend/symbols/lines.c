#include "backend/symbols/lines.h"

#include "backend/symbols/dwarf_process.h"
#include "backend/symbols/target_file.h"

enum {
    ANSWER_LIMIT_MS = 20000 /* the first answer includes decompressing all of a file's DWARF */
};

/* What is known of one version of an object. */
struct object_lines {
    uint64_t version;
    uint64_t number; /* of its files in the DWARF process, or 0 */
    bool lacks_dwarf;
    GHashTable *frames; /* by offset, an array of struct location pointers that ends in NULL */
};

struct lines {
    struct stacks *stacks;
    GQueue *notices;
    struct dwarf_process *process;
    GHashTable *objects; /* struct object_lines, by struct object */
};

static void free_object_lines(gpointer data)
{
    struct object_lines *known = data;
    g_hash_table_unref(known->frames);
    g_free(known);
}

struct lines *lines_new(struct stacks *stacks, GQueue *notices)
{
    struct lines *lines = g_new(struct lines, 1);
    *lines = (struct lines){stacks, notices, dwarf_process_new(ANSWER_LIMIT_MS),
                            g_hash_table_new_full(NULL, NULL, NULL, free_object_lines)};
    return lines;
}

void lines_free(struct lines *lines)
{
    dwarf_process_free(lines->process);
    g_hash_table_unref(lines->objects);
    g_free(lines);
}

static gboolean forget_frames(gpointer object, gpointer known, gpointer kept)
{
    g_hash_table_remove_all(((struct object_lines *)known)->frames);
    return !g_hash_table_contains(kept, object);
}

void lines_forget(struct lines *lines, GHashTable *kept)
{
    g_hash_table_foreach_remove(lines->objects, forget_frames, kept);
}

void lines_release(struct lines *lines)
{
    dwarf_process_stop(lines->process);
}

static struct object_lines *lines_of(struct lines *lines, struct object *object)
{
    struct object_lines *known = g_hash_table_lookup(lines->objects, object);
    if (!known || known->version != object->version) {
        known = g_new(struct object_lines, 1);
        *known = (struct object_lines){.version = object->version,
                                       .frames = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
        g_hash_table_insert(lines->objects, object, known);
    }
    return known;
}

static void note_author(struct code_file *file, int fd)
{
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid != 0) {
        file->author = file->author == 0 || file->author == status.st_uid ? status.st_uid : NOBODY;
    }
}

/* False when the object has no DWARF. */
static bool hand_over(struct lines *lines, struct object *object, struct object_lines *known)
{
    if (known->lacks_dwarf || dwarf_process_has(lines->process, known->number)) {
        return !known->lacks_dwarf;
    }
    const int fd = object_open(object);
    const struct dwarf_files files =
        fd >= 0 ? debug_file_open_dwarf(fd, object->name, object->debug_task)
                : (struct dwarf_files){-1, -1};
    known->lacks_dwarf = files.main < 0;
    if (files.main >= 0) {
        note_author(object->code_file, files.main);
        note_author(object->code_file, files.shared);
        known->number = dwarf_process_add(lines->process, files);
        /* The child sees any later change. */
        known->lacks_dwarf = object_open(object) < 0;
    }
    return !known->lacks_dwarf;
}

struct frame_list {
    struct stacks *stacks;
    struct location outermost;
    GPtrArray *locations;
};

static void add_frame(const struct source_frame *frame, void *context)
{
    struct frame_list *list = context;
    struct location location = list->outermost;
    location.file = frame->file;
    location.line = frame->line;
    location.is_inlined = list->locations->len > 0;
    if (location.is_inlined) {
        location.place =
            places_find(list->stacks->places, *frame->function ? frame->function : UNKNOWN_NAME,
                        location.place->object);
    }
    g_ptr_array_add(list->locations, (void *)stacks_find_location(list->stacks, location));
}

static const struct location **find_frames(struct lines *lines, struct object *object,
                                           struct object_lines *known, uint64_t offset)
{
    struct frame_list list = {lines->stacks,
                              {.place = object_place(object, offset, lines->stacks->places),
                               .address = object_address(object, offset)},
                              g_ptr_array_new()};
    g_autoptr(GError) error = NULL;
    if (list.outermost.address && object->code_file && hand_over(lines, object, known) &&
        !dwarf_process_find(lines->process, known->number, list.outermost.address, add_frame, &list,
                            &error)) {
        known->lacks_dwarf = true;
        g_queue_push_tail(lines->notices, g_strdup_printf("lines are missing in %s: %s",
                                                          object->name, error->message));
    }
    if (list.locations->len == 0) {
        add_frame(&(struct source_frame){.function = "", .file = ""}, &list);
    }
    g_ptr_array_add(list.locations, NULL);
    return (const struct location **)g_ptr_array_free(list.locations, false);
}

const struct stack *lines_find(struct lines *lines, const struct stack *caller,
                               struct object *object, uint64_t offset)
{
    struct object_lines *known = lines_of(lines, object);
    const struct location **frames = g_hash_table_lookup(known->frames, GSIZE_TO_POINTER(offset));
    if (!frames) {
        frames = find_frames(lines, object, known, offset);
        g_hash_table_insert(known->frames, GSIZE_TO_POINTER(offset), frames);
    }
    for (; *frames; frames++) {
        caller = stacks_find(lines->stacks, caller, *frames);
    }
    return caller;
}
