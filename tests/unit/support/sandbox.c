#include "tests/unit/support/sandbox.h"

#include "tests/unit/support/unit.h"

#include <ftw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static char *root;

static void point_at(const char *variable, const char *folder)
{
    g_autofree char *path = g_build_filename(root, folder, NULL);
    g_setenv(variable, path, true);
}

int sandbox_open(void **state G_GNUC_UNUSED)
{
    root = g_dir_make_tmp("hwtop-test-XXXXXX", NULL);
    point_at("XDG_CONFIG_HOME", "config");
    point_at("XDG_DATA_HOME", "data");
    point_at("XDG_DATA_DIRS", "system");
    point_at("XDG_CACHE_HOME", "cache");
    return root ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *file G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

int sandbox_close(void **state G_GNUC_UNUSED)
{
    const int result = nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_free(root);
    return result;
}

void sandbox_new_machine(const char *cpu_id)
{
    static unsigned count;
    g_autofree char *folder = g_strdup_printf("sys%u", count++);
    point_at("SYSFS_PATH", folder);
    g_setenv("HWTOP_CPUID", cpu_id ? cpu_id : "", true);
}

void sandbox_sys(const char *folder, ...)
{
    va_list pairs;
    va_start(pairs, folder);
    for (const char *pair; (pair = va_arg(pairs, const char *));) {
        g_auto(GStrv) parts = g_strsplit(pair, "=", 2);
        g_autofree char *path = g_build_filename(g_getenv("SYSFS_PATH"), folder, parts[0], NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        g_autofree char *line = g_strconcat(parts[1], "\n", NULL);
        assert_int_equal(g_mkdir_with_parents(parent, 0700), 0);
        assert_true(g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    }
    va_end(pairs);
}
