/* The search of every core, and where its index is kept. */
#include "eventdb/browser/search_index.h"

#include <inttypes.h>
#include <sys/stat.h>

/* mk/index.mk makes these files with the libpfm4 of the build. A cross build has none. */
#ifdef HWTOP_INDEX_FOLDER
#define FILE_BYTES(kind) ".incbin \"" HWTOP_INDEX_FOLDER "/" #kind ".index\"\n"
#else
#define FILE_BYTES(kind) ""
#endif
#define EMBED(kind)                                                                                \
    __asm__(".pushsection .rodata\n.balign 8\n" #kind "_index: " FILE_BYTES(kind) #kind            \
            "_index_end: .byte 0\n.popsection");                                                   \
    extern const char kind##_index[] __attribute__((visibility("hidden")));                        \
    extern const char kind##_index_end[] __attribute__((visibility("hidden")))

EMBED(events);
EMBED(metrics);

static GBytes *builtin_block(enum search_kind kind)
{
    const char *start = kind == SEARCH_EVENTS ? events_index : metrics_index;
    const char *end = kind == SEARCH_EVENTS ? events_index_end : metrics_index_end;
    return g_bytes_new_static(start, (uintptr_t)end - (uintptr_t)start);
}

/* A cached index is also of one program. */
static char *add_program(const char *stamp)
{
    struct stat file = {0};
    stat("/proc/self/exe", &file);
    return g_strdup_printf("%s %ju %jd.%ld", stamp, (uintmax_t)file.st_ino,
                           (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

static struct search *open_cached(struct catalog *catalog, enum search_kind kind, const char *stamp)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "hwtop", NULL);
    g_autofree char *path =
        g_build_filename(folder, kind == SEARCH_EVENTS ? "events.index" : "metrics.index", NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    struct search *search = file ? search_new_of_block(g_mapped_file_get_bytes(file), stamp) : NULL;
    if (search) {
        return search;
    }
    GBytes *block = search_index_build_all(catalog, kind, stamp);
    size_t size = 0;
    const char *data = g_bytes_get_data(block, &size);
    /* A failed write only costs time. With a broken core file nothing is cached, so that each run
     * reports it. */
    if (!catalog_has_met_problem(catalog) && g_mkdir_with_parents(folder, 0700) == 0) {
        g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
                                 NULL);
    }
    return search_new_of_block(block, stamp);
}

struct search *search_new_all(struct catalog *catalog, enum search_kind kind)
{
    g_autofree char *stamp = catalog_stamp(catalog);
    struct search *builtin = search_new_of_block(builtin_block(kind), stamp);
    g_autofree char *with_program = builtin ? NULL : add_program(stamp);
    return builtin ? builtin : open_cached(catalog, kind, with_program);
}
