#include "eventdb/sources/imported.h"

#include "base/file.h"
#include "base/ini.h"
#include "eventdb/sources/ini_header.h"

char *imported_path(const char *file)
{
    return g_build_filename(g_get_user_data_dir(), "hwtop", "imported", file, NULL);
}

bool imported_read_index(GPtrArray *headers, GError **error)
{
    g_autofree char *path = imported_path(IMPORTED_INDEX);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        return true;
    }
    size_t size = 0;
    g_autofree char *text = file_read(path, INI_MAX_FILE_SIZE, &size, error);
    return text && header_read_index(headers, path, text, size, error);
}
