#include "eventdb/import/store.h"

#include "base/file.h"
#include "eventdb/sources/imported.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define NOTICE "# Written by hwtop import. hwtop-core(5) describes the format.\n"

/* CORE.SOURCE.CHECKSUM.ini */
static char *file_prefix(const struct draft *draft)
{
    return g_strdup_printf("%s.%s.", draft->header->name, draft->source);
}

static bool write_draft(const struct draft *draft, GError **error)
{
    g_string_prepend(draft->text, NOTICE);
    g_autofree char *prefix = file_prefix(draft);
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_MD5, draft->text->str, -1);
    draft->header->file = g_strdup_printf("%s%.8s.ini", prefix, sum);
    g_autofree char *path = imported_path(draft->header->file);
    return file_replace(path, draft->text->str, draft->text->len, error);
}

static bool is_replaced(const struct header *old, const GPtrArray *drafts)
{
    for (guint i = 0; old->file && i < drafts->len; i++) {
        g_autofree char *prefix = file_prefix(drafts->pdata[i]);
        if (g_str_has_prefix(old->file, prefix)) {
            return true;
        }
    }
    return false;
}

/* Deletes the files of the headers in `unwanted`, but for those that `wanted` has too. */
static void remove_files(const GPtrArray *unwanted, const GPtrArray *wanted)
{
    for (guint i = 0; i < unwanted->len; i++) {
        const char *file = ((const struct header *)unwanted->pdata[i])->file;
        bool stays = !file || strchr(file, '/');
        for (guint k = 0; !stays && k < wanted->len; k++) {
            stays = g_strcmp0(((const struct header *)wanted->pdata[k])->file, file) == 0;
        }
        if (!stays) {
            g_autofree char *path = imported_path(file);
            unlink(path);
        }
    }
}

static bool store_locked(const char *folder, const GPtrArray *drafts, GError **error)
{
    g_autoptr(GPtrArray) old = g_ptr_array_new_with_free_func((GDestroyNotify)header_free);
    if (!imported_read_index(folder, old, error)) {
        return false;
    }
    g_autoptr(GPtrArray) headers = g_ptr_array_new();
    bool done = true;
    for (guint i = 0; done && i < drafts->len; i++) {
        done = write_draft(drafts->pdata[i], error);
        g_ptr_array_add(headers, ((const struct draft *)drafts->pdata[i])->header);
    }
    for (guint i = 0; i < old->len; i++) {
        if (!is_replaced(old->pdata[i], drafts)) {
            g_ptr_array_add(headers, old->pdata[i]);
        }
    }
    g_autoptr(GString) index = g_string_new(NOTICE);
    for (guint i = 0; i < headers->len; i++) {
        header_append(index, headers->pdata[i]);
    }
    g_autofree char *path = imported_path(IMPORTED_INDEX);
    done = done && file_replace(path, index->str, index->len, error);
    remove_files(done ? old : headers, done ? headers : old);
    return done;
}

bool store_drafts(const GPtrArray *drafts, GError **error)
{
    g_autofree char *folder = imported_path("");
    const int fd =
        g_mkdir_with_parents(folder, 0777) == 0 ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0) {
        return error_system(error, errno, "cannot create %s", folder);
    }
    /* Two imports at once take turns, where the file system has locks. */
    flock(fd, LOCK_EX);
    const bool done = store_locked(folder, drafts, error);
    close(fd);
    return done;
}
