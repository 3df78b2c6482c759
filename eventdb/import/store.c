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

static bool write_draft(const struct draft *draft, GString *index, GError **error)
{
    g_string_prepend(draft->text, NOTICE);
    g_autofree char *prefix = file_prefix(draft);
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_MD5, draft->text->str, -1);
    draft->header->file = g_strdup_printf("%s%.8s.ini", prefix, sum);
    header_append(index, draft->header);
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

static void remove_unless_listed(const char *file, const char *index)
{
    g_autofree char *line = g_strconcat("\nfile = ", file, "\n", NULL);
    if (file && !strchr(file, '/') && !strstr(index, line)) {
        g_autofree char *path = imported_path(file);
        unlink(path);
    }
}

static bool store_locked(const GPtrArray *drafts, GError **error)
{
    g_autoptr(GPtrArray) old = g_ptr_array_new_with_free_func((GDestroyNotify)header_free);
    if (!imported_read_index(old, error)) {
        return false;
    }
    g_autoptr(GString) index = g_string_new(NOTICE);
    g_autoptr(GString) old_index = g_string_new(NULL);
    bool done = true;
    for (guint i = 0; done && i < drafts->len; i++) {
        done = write_draft(drafts->pdata[i], index, error);
    }
    for (guint i = 0; i < old->len; i++) {
        header_append(old_index, old->pdata[i]);
        if (!is_replaced(old->pdata[i], drafts)) {
            header_append(index, old->pdata[i]);
        }
    }
    g_autofree char *path = imported_path(IMPORTED_INDEX);
    done = done && file_replace(path, index->str, index->len, error);
    for (guint i = 0; done && i < old->len; i++) {
        remove_unless_listed(((const struct header *)old->pdata[i])->file, index->str);
    }
    for (guint i = 0; !done && i < drafts->len; i++) {
        remove_unless_listed(((const struct draft *)drafts->pdata[i])->header->file,
                             old_index->str);
    }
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
    const bool done = store_locked(drafts, error);
    close(fd);
    return done;
}
