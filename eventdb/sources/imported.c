#include "eventdb/sources/imported.h"

#include "base/file.h"
#include "base/ini.h"
#include "eventdb/host/cpu_id.h"
#include "eventdb/sources/ini_header.h"

char *imported_path(const char *file)
{
    return g_build_filename(g_get_user_data_dir(), "hwtop", "imported", file, NULL);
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

bool imported_read_index(GPtrArray *headers, GError **error)
{
    g_autofree char *path = imported_path(IMPORTED_INDEX);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        return true;
    }
    size_t size = 0;
    g_autofree char *text = file_read(path, INI_MAX_FILE_SIZE, &size, error);
    const bool done = text && header_read_index(headers, path, text, size, error);
    for (guint i = 0; i < headers->len; i++) {
        correct_arch(headers->pdata[i]);
    }
    return done;
}
