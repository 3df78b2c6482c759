/* A target's programs and libraries, taken through all that names their code. */
#include "tests/fuzz/fuzz.h"

#include "backend/symbols/demangle.h"
#include "backend/symbols/lines.h"
#include "backend/symbols/target_file.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    STEP = 5 /* between the offsets that are looked up */
};

/* Every offset gets a function that is not inlined, and then only frames that are. */
void fuzz_elf(const char *data, size_t size)
{
    const int fd = memfd_create("program", 0);
    struct stat file;
    g_assert_true(write(fd, data, size) == (ssize_t)size && fstat(fd, &file) == 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct objects *objects = objects_new();
    struct object *object =
        objects_find(objects, &(struct mapping){.name = "/nowhere/program", .inode = file.st_ino});
    g_assert_true(object_read(object, OWN_ROOT, path, OWN_ROOT));
    struct stacks *stacks = stacks_new();
    GQueue notices = G_QUEUE_INIT;
    /* Starting the reader of DWARF takes far longer than all the rest. */
    struct lines *lines =
        memmem(data, size, "debug_info", strlen("debug_info")) ? lines_new(stacks, &notices) : NULL;
    for (uint64_t offset = 0; offset < size; offset += STEP) {
        g_assert_nonnull(object_place(object, offset, stacks->places));
        for (const struct stack *frame = lines ? lines_find(lines, NULL, object, offset, NULL)
                                               : NULL;
             frame; frame = frame->caller) {
            g_assert_true(frame->location->is_inlined == (frame->caller != NULL));
        }
    }
    g_assert_true(notices.length <= 1);
    g_queue_clear_full(&notices, g_free);
    g_clear_pointer(&lines, lines_free);
    stacks_unref(stacks);
    objects_free(objects);
    close(fd);
}

void fuzz_symbol(const char *data, size_t size)
{
    g_autofree char *name = demangle(data);
    g_assert_true(strlen(name) <= MAX(size, MAX_SYMBOL_SIZE));
}
