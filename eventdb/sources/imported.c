#include "eventdb/sources/imported.h"

#include "base/file.h"
#include "base/ini.h"
#include "eventdb/host/cpu_id.h"
#include "eventdb/sources/ini_header.h"

#include <string.h>

#define FOLDER "hwtop/imported"

char *imported_path(const char *file)
{
    return g_build_filename(g_get_user_data_dir(), FOLDER, file, NULL);
}

char **imported_folders(void)
{
    GPtrArray *folders = g_ptr_array_new_null_terminated(2, NULL, true);
    g_ptr_array_add(folders, imported_path(""));
    for (const char *const *data = g_get_system_data_dirs(); *data; data++) {
        /* The XDG specification calls a relative path invalid. */
        if (g_path_is_absolute(*data)) {
            g_ptr_array_add(folders, g_build_filename(*data, FOLDER, NULL));
        }
    }
    return (char **)g_ptr_array_free(folders, false);
}

/* Arm's files do not tell a core without AArch64, but its part number does: ARM11 is 0xb.., Armv7
 * is 0xc.., and the others are the Cortex-A32, R52 and R52+. */
static void correct_arch(struct header *header)
{
    if (header->match && g_strcmp0(header->arch, "arm64") == 0 &&
        cpu_id_matches(header->match, "arm-41-([bc]..|d01|d13|d16)")) {
        g_free(header->arch);
        header->arch = g_strdup("arm");
    }
}

/* A file's name is CORE.SOURCE.CHECKSUM.ini, and the checksum has a fixed length. */
static bool has_same_source(const GPtrArray *headers, guint count, const char *file)
{
    const size_t length = strlen(file), ending = strlen("01234567.ini");
    for (guint i = 0; length > ending && i < count; i++) {
        const char *other = ((const struct header *)headers->pdata[i])->file;
        if (other && strlen(other) == length && strncmp(other, file, length - ending) == 0) {
            return true;
        }
    }
    return false;
}

bool imported_read_index(const char *folder, GPtrArray *headers, GError **error)
{
    g_autofree char *path = g_build_filename(folder, IMPORTED_INDEX, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        return true;
    }
    size_t size = 0;
    g_autofree char *text = file_read(path, INI_MAX_FILE_SIZE, &size, error);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    const bool done = text && header_read_index(found, path, text, size, error);
    const guint earlier = headers->len;
    for (guint i = 0; i < found->len; i++) {
        struct header *header = found->pdata[i];
        if (header->file && has_same_source(headers, earlier, header->file)) {
            header_free(header);
            continue;
        }
        if (header->file) {
            g_ptr_array_add(header->imported_paths, g_build_filename(folder, header->file, NULL));
        }
        correct_arch(header);
        g_ptr_array_add(headers, header);
    }
    return done;
}
