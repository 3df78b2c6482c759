/* Writes the search indexes that are built into hwtop: `make_index FOLDER`. */
#include "eventdb/browser/search_index.h"

#include <err.h>

static void write_index(struct catalog *catalog, enum search_kind kind, const char *folder,
                        const char *name)
{
    g_autofree char *stamp = catalog_stamp(catalog);
    g_autoptr(GBytes) block = search_index_build_all(catalog, kind, stamp);
    g_autofree char *problem = catalog_take_problem(catalog);
    if (problem) {
        errx(1, "%s", problem);
    }
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents_full(path, g_bytes_get_data(block, NULL),
                                  (gssize)g_bytes_get_size(block), G_FILE_SET_CONTENTS_CONSISTENT,
                                  0666, &error)) {
        errx(1, "%s", error->message);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        errx(2, "usage: make_index FOLDER");
    }
    /* Nothing of the user who builds, or of the kernel that runs, belongs in the program. */
    const char *const folders[] = {"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_DATA_DIRS",
                                   "SYSFS_PATH"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_setenv(folders[i], "/dev/null", true);
    }
    struct catalog *catalog = catalog_new();
    write_index(catalog, SEARCH_METRICS, argv[1], "metrics.index");
    write_index(catalog, SEARCH_EVENTS, argv[1], "events.index");
    catalog_free(catalog);
    return 0;
}
