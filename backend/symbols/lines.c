#include "backend/symbols/lines.h"

#include "backend/symbols/dwarf_process.h"
#include "backend/symbols/target_file.h"
#include "base/number.h"

enum {
    LATER_RECORDS = 128,    /* so many are searched for addresses to ask about */
    ANSWER_LIMIT_MS = 20000 /* the first answer includes decompressing all of a file's DWARF */
};

/* What is known of one version of an object. */
struct object_lines {
    uint64_t version;
    uint64_t number; /* of its files in the DWARF process, or 0 */
    bool lacks_dwarf;
    GHashTable *frames; /* by offset, an array of struct location pointers that ends in NULL */
};

/* Addresses whose frames are being found. The first is needed now, and the others soon. */
struct lookup {
    struct stacks *stacks;
    const struct object *object;
    struct object_lines *known;
    size_t count, done;
    uint64_t offsets[DWARF_MOST_ADDRESSES];
    struct location outermost[DWARF_MOST_ADDRESSES];
    GPtrArray *locations; /* so far, of the first that is not done */
};

struct lines {
    struct stacks *stacks;
    GQueue *notices;
    struct dwarf_process *process;
    GHashTable *objects; /* struct object_lines, by struct object */
    uint64_t deadline;   /* for answers, or TIME_NEVER */
    struct lookup open;  /* its `count` is 0 unless an answer is awaited */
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
    *lines = (struct lines){.stacks = stacks,
                            .notices = notices,
                            .process = dwarf_process_new(ANSWER_LIMIT_MS),
                            .objects = g_hash_table_new_full(NULL, NULL, NULL, free_object_lines),
                            .deadline = TIME_NEVER,
                            .open = {.locations = g_ptr_array_new()}};
    return lines;
}

void lines_free(struct lines *lines)
{
    dwarf_process_free(lines->process);
    g_hash_table_unref(lines->objects);
    g_ptr_array_unref(lines->open.locations);
    g_free(lines);
}

static gboolean forget_frames(gpointer object, gpointer known, gpointer kept)
{
    g_hash_table_remove_all(((struct object_lines *)known)->frames);
    return !g_hash_table_contains(kept, object);
}

void lines_forget(struct lines *lines, struct stacks *renewed, GHashTable *kept)
{
    g_assert(!lines_awaited(lines));
    lines->stacks = renewed;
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

static void add_frame(const struct lookup *lookup, const struct source_frame *frame)
{
    struct location location = lookup->outermost[lookup->done];
    location.file = frame->file;
    location.line = frame->line;
    location.is_inlined = lookup->locations->len > 0;
    if (location.is_inlined) {
        location.place =
            places_find(lookup->stacks->places, *frame->function ? frame->function : UNKNOWN_NAME,
                        location.place->object);
    }
    g_ptr_array_add(lookup->locations, (void *)stacks_find_location(lookup->stacks, location));
}

static void keep_frames(struct lookup *lookup)
{
    if (lookup->locations->len == 0) {
        add_frame(lookup, &(struct source_frame){.function = "", .file = ""});
    }
    g_ptr_array_add(lookup->locations, NULL);
    g_hash_table_insert(
        lookup->known->frames, GSIZE_TO_POINTER(lookup->offsets[lookup->done++]),
        g_memdup2(lookup->locations->pdata, lookup->locations->len * sizeof(gpointer)));
    g_ptr_array_set_size(lookup->locations, 0);
}

static void take_frame(const struct source_frame *frame, void *context)
{
    struct lookup *lookup = context;
    if (lookup->done < lookup->count && frame) {
        add_frame(lookup, frame);
    } else if (lookup->done < lookup->count) {
        keep_frames(lookup);
    }
}

/* The first address does without lines if it has got none. */
static void end_lookup(struct lookup *lookup)
{
    g_ptr_array_set_size(lookup->locations, 0);
    if (lookup->done == 0) {
        keep_frames(lookup);
    }
    lookup->count = lookup->done = 0;
}

static void take_answer(struct lines *lines)
{
    g_autoptr(GError) error = NULL;
    if (!dwarf_process_take(lines->process, take_frame, &lines->open, &error)) {
        lines->open.known->lacks_dwarf = true;
        g_queue_push_tail(lines->notices,
                          g_strdup_printf("lines are missing in %s: %s", lines->open.object->name,
                                          error->message));
    }
    end_lookup(&lines->open);
}

const char *lines_awaited(const struct lines *lines)
{
    return lines->open.count > 0 ? lines->open.object->name : NULL;
}

void lines_wait_until(struct lines *lines, uint64_t deadline)
{
    lines->deadline = deadline;
    if (lines_awaited(lines) && dwarf_process_await(lines->process, deadline)) {
        take_answer(lines);
    }
}

void lines_give_up(struct lines *lines)
{
    g_assert(lines_awaited(lines));
    take_answer(lines);
}

static struct location locate(const struct lines *lines, struct object *object, uint64_t offset)
{
    return (struct location){.place = object_place(object, offset, lines->stacks->places),
                             .address = object_address(object, offset),
                             .file = ""};
}

static void add_offset(struct lines *lines, struct object *object, uint64_t offset)
{
    struct lookup *lookup = &lines->open;
    lookup->offsets[lookup->count] = offset;
    lookup->outermost[lookup->count++] = locate(lines, object, offset);
}

static bool is_new_offset(const struct lookup *lookup, uint64_t offset)
{
    for (size_t i = 0; i < lookup->count; i++) {
        if (lookup->offsets[i] == offset) {
            return false;
        }
    }
    return !g_hash_table_contains(lookup->known->frames, GSIZE_TO_POINTER(offset));
}

/* The mapping may change before their turn. That costs only answers that nobody needs. */
static void add_later_offsets(struct lines *lines, struct object *object,
                              const struct later_samples *later)
{
    uint64_t addresses[LATER_RECORDS];
    const size_t count =
        backlog_list_addresses(later->backlog, later->pid, addresses, LATER_RECORDS);
    for (size_t i = 0; i < count && lines->open.count < DWARF_MOST_ADDRESSES; i++) {
        const uint64_t offset = addresses[i] - later->file_base;
        if (addresses[i] >= later->start && addresses[i] < later->end &&
            is_new_offset(&lines->open, offset) && object_address(object, offset)) {
            add_offset(lines, object, offset);
        }
    }
}

static void look_up(struct lines *lines, struct object *object, struct object_lines *known,
                    uint64_t offset, const struct later_samples *later)
{
    struct lookup *lookup = &lines->open;
    lookup->stacks = lines->stacks;
    lookup->object = object;
    lookup->known = known;
    add_offset(lines, object, offset);
    if (!lookup->outermost[0].address || !object->code_file || !hand_over(lines, object, known)) {
        end_lookup(lookup);
        return;
    }
    if (later) {
        add_later_offsets(lines, object, later);
    }
    uint64_t addresses[DWARF_MOST_ADDRESSES];
    for (size_t i = 0; i < lookup->count; i++) {
        addresses[i] = lookup->outermost[i].address;
    }
    dwarf_process_ask(lines->process, known->number, addresses, lookup->count);
    lines_wait_until(lines, lines->deadline);
}

static const struct stack *find_without_line(struct lines *lines, const struct stack *caller,
                                             struct object *object, uint64_t offset)
{
    return stacks_find_call(lines->stacks, caller,
                            object_place(object, offset, lines->stacks->places));
}

const struct stack *lines_find(struct lines *lines, const struct stack *caller,
                               struct object *object, uint64_t offset,
                               const struct later_samples *later)
{
    if (lines_awaited(lines)) {
        return find_without_line(lines, caller, object, offset);
    }
    struct object_lines *known = lines_of(lines, object);
    const struct location **frames = g_hash_table_lookup(known->frames, GSIZE_TO_POINTER(offset));
    if (!frames && (known->lacks_dwarf || object->kind == OBJECT_KERNEL)) {
        return stacks_find(lines->stacks, caller,
                           stacks_find_location(lines->stacks, locate(lines, object, offset)));
    }
    if (!frames) {
        look_up(lines, object, known, offset, later);
        frames = g_hash_table_lookup(known->frames, GSIZE_TO_POINTER(offset));
    }
    if (!frames) {
        return find_without_line(lines, caller, object, offset);
    }
    for (; *frames; frames++) {
        caller = stacks_find(lines->stacks, caller, *frames);
    }
    return caller;
}
