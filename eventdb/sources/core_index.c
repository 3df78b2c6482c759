#include "eventdb/sources/core_index.h"

#include "base/datafile.h"
#include "base/text.h"
#include "eventdb/core_edit.h"
#include "eventdb/host/cpu_id.h"
#include "eventdb/host/sysfs.h"
#include "eventdb/sources/imported.h"
#include "eventdb/sources/ini_core.h"
#include "eventdb/sources/libpfm.h"

#include <sys/stat.h>

enum stage {
    STAGE_FILES, /* built in, and the user's */
    STAGE_KNOWN, /* the built-in index of cores whose events come from elsewhere */
    STAGE_IMPORTED,
    STAGE_LIBPFM,
};

struct core_index {
    GPtrArray *headers;
    GQueue *problems;
    GHashTable *faults; /* by the name of a core: what is wrong with the user's file */
    enum stage next_stage;
};

struct core_index *core_index_new(GQueue *problems)
{
    struct core_index *index = g_new0(struct core_index, 1);
    index->headers = g_ptr_array_new_with_free_func((GDestroyNotify)header_free);
    index->problems = problems;
    index->faults = text_table_new(g_free, g_free);
    return index;
}

void core_index_free(struct core_index *index)
{
    g_ptr_array_unref(index->headers);
    g_hash_table_unref(index->faults);
    g_free(index);
}

static void pass_over(struct core_index *index, GError **error)
{
    if (*error) {
        g_queue_push_tail(index->problems,
                          g_strdup_printf("%s (the file is passed over)", (*error)->message));
        g_clear_error(error);
    }
}

/* A trial reading, so that a broken file changes nothing. */
static bool check_user_file(const char *path, GError **error)
{
    GQueue ignored = G_QUEUE_INIT;
    struct header *header = header_new("");
    struct core *core = core_new("");
    struct ini_core *reader = ini_core_begin(core, &ignored);
    const bool is_sound = header_read_file(header, path, error) &&
                          ini_core_read_file(reader, path, ORIGIN_USER, error);
    ini_core_end(reader);
    core_free(core);
    header_free(header);
    g_queue_clear_full(&ignored, g_free);
    return is_sound;
}

/* A built-in file's [core] section is read on first use, since a start needs only a few. */
static const struct header *with_keys(struct core_index *index, struct header *header)
{
    g_autoptr(GError) error = NULL;
    header_read_builtin(header, &error);
    pass_over(index, &error);
    return header;
}

static void read_all_keys(struct core_index *index)
{
    for (guint i = 0; i < index->headers->len; i++) {
        with_keys(index, index->headers->pdata[i]);
    }
}

static void read_files(struct core_index *index)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = datafile_user_folder("cores");
    const bool user_has_files = g_file_test(folder, G_FILE_TEST_IS_DIR);
    g_auto(GStrv) names = datafile_names("cores");
    for (char **name = names; *name; name++) {
        struct header *header = header_new(*name);
        header->builtin = datafile_find_builtin("cores", *name);
        g_autofree char *path = user_has_files ? datafile_find_user("cores", *name) : NULL;
        if (path) {
            with_keys(index, header);
        }
        if (path && check_user_file(path, &error) && header_read_file(header, path, &error)) {
            header->user_path = g_steal_pointer(&path);
        } else if (error) {
            g_hash_table_insert(index->faults, g_strdup(*name), g_strdup(error->message));
        }
        pass_over(index, &error);
        if (header->builtin || header->user_path) {
            g_ptr_array_add(index->headers, header);
        } else {
            header_free(header);
        }
    }
}

static bool lists(const char *list, const char *word)
{
    return list && word && text_list_has(list, word);
}

static bool is_same_core(const struct header *header, const struct header *other)
{
    if (text_equal_caseless(header->name, other->name)) {
        return true;
    }
    if (other->is_in_libpfm) {
        return lists(header->libpfm, other->name);
    }
    if (!other->folders) {
        /* Arm's own files may name a core otherwise than Linux does, so compare the ids. */
        return header->match && other->match &&
               arch_by_id(other->match, NULL)->mapfile_key == MAPFILE_KEY_MIDR &&
               cpu_id_matches(other->match, header->match);
    }
    return lists(header->folders, other->folders) &&
           (!other->pmu || g_strcmp0(header->pmu, other->pmu) == 0);
}

static void keep_longer(char **list, const char *other)
{
    if (other && (!*list || strlen(other) > strlen(*list))) {
        g_free(*list);
        *list = g_strdup(other);
    }
}

/* One source may know a core's general counters, and another those of its top-down metrics. */
static void fill_gaps(struct header *header, const struct header *other)
{
    if (header->file) {
        keep_longer(&header->counters, other->counters);
        keep_longer(&header->fixed, other->fixed);
    }
}

static void *copy_text(const void *text, void *context G_GNUC_UNUSED)
{
    return g_strdup(text);
}

/* Adds what an index says of a core to each header of that same core. If there is none, the core is
 * new, and gets the presets of "generic". Takes `found` over. */
static void merge(struct core_index *index, struct header *found)
{
    bool is_known = false;
    for (guint i = 0; i < index->headers->len; i++) {
        struct header *header = index->headers->pdata[i];
        if (is_same_core(header, found)) {
            is_known = true;
            fill_gaps(header, found);
            header->is_in_libpfm |= found->is_in_libpfm;
            g_ptr_array_extend(header->imported_paths, found->imported_paths, copy_text, NULL);
        }
    }
    if (is_known) {
        header_free(found);
        return;
    }
    g_free(found->family);
    g_free(found->implements);
    found->family = g_strdup("generic");
    found->implements = g_strdup("-");
    g_ptr_array_add(index->headers, found);
}

static void read_imported(struct core_index *index, GPtrArray *found)
{
    g_auto(GStrv) folders = imported_folders();
    for (char **folder = folders; *folder; folder++) {
        g_autoptr(GError) error = NULL;
        imported_read_index(*folder, found, &error);
        pass_over(index, &error);
    }
}

static bool read_next_stage(struct core_index *index)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    const struct embedded_file *known = datafile_find_builtin("index", "cores");
    switch (index->next_stage) {
    case STAGE_FILES:
        read_files(index);
        break;
    case STAGE_KNOWN:
        header_read_index(found, known->name, known->text, known->size, &error);
        break;
    case STAGE_IMPORTED:
        read_imported(index, found);
        break;
    case STAGE_LIBPFM:
        libpfm_list_cores(found);
        break;
    default:
        return false;
    }
    /* The built-in index names no core that has a built-in file. */
    if (index->next_stage > STAGE_KNOWN && found->len > 0) {
        read_all_keys(index);
    }
    index->next_stage++;
    pass_over(index, &error);
    for (guint i = 0; i < found->len; i++) {
        merge(index, found->pdata[i]);
    }
    return true;
}

static const struct header *find_so_far(struct core_index *index, const char *name)
{
    for (guint i = 0; i < index->headers->len; i++) {
        struct header *header = index->headers->pdata[i];
        if (text_equal_caseless(header->name, name)) {
            return with_keys(index, header);
        }
    }
    read_all_keys(index);
    const struct header *best = NULL;
    for (guint i = 0; i < index->headers->len; i++) {
        const struct header *header = index->headers->pdata[i];
        if (lists(header->aliases, name)) {
            return header;
        }
        /* A hybrid processor's folder means its performance core. */
        if ((lists(header->libpfm, name) || lists(header->folders, name)) &&
            (!best || arch_hybrid_type(best->pmu) == HYBRID_EFFICIENCY)) {
            best = header;
        }
    }
    return best;
}

const struct header *core_index_find(struct core_index *index, const char *name)
{
    const struct header *header = NULL;
    while (!(header = find_so_far(index, name)) && read_next_stage(index)) {
    }
    return header;
}

const char *core_index_fault(const struct core_index *index, const char *name)
{
    return g_hash_table_lookup(index->faults, name);
}

/* How well a core suits a sysfs PMU: higher is better, and 0 is for the other hybrid core type. */
static unsigned rate_type(const struct header *header, const char *pmu)
{
    if (lists(header->pmu, pmu)) {
        return 3;
    }
    const enum hybrid_type type = arch_hybrid_type(pmu);
    if (header->pmu && (type == HYBRID_PERFORMANCE || type == HYBRID_EFFICIENCY)) {
        return 0;
    }
    return arch_hybrid_type(header->pmu) == HYBRID_EFFICIENCY ? 1 : 2;
}

const struct header *core_index_match(struct core_index *index, const char *id, const char *pmu)
{
    const struct header *best = NULL;
    unsigned best_rating = 0;
    guint next = 0;
    do {
        for (; next < index->headers->len; next++) {
            struct header *header = index->headers->pdata[next];
            g_autofree char *pattern = header_match_pattern(header);
            if (!pattern || !cpu_id_matches(id, pattern)) {
                continue;
            }
            with_keys(index, header);
            const unsigned rating = rate_type(header, pmu) * (header->builtin ? 2 : 3);
            if (!header->is_abstract && rating > best_rating) {
                best = header;
                best_rating = rating;
            }
        }
    } while (!best && index->next_stage < STAGE_LIBPFM && read_next_stage(index));
    return best;
}

const struct header *core_index_family(struct core_index *index, const struct header *header)
{
    if (text_equal_caseless(header->name, "common")) {
        return NULL;
    }
    return core_index_find(index, header->family && *header->family ? header->family : "common");
}

void core_index_read_imported(struct core_index *index)
{
    while (index->next_stage <= STAGE_IMPORTED) {
        read_next_stage(index);
    }
}

GPtrArray *core_index_list(struct core_index *index, bool files_only)
{
    while ((!files_only || index->next_stage == STAGE_FILES) && read_next_stage(index)) {
    }
    read_all_keys(index);
    GPtrArray *list = g_ptr_array_new();
    for (guint i = 0; i < index->headers->len; i++) {
        struct header *header = index->headers->pdata[i];
        const bool has_other_source = header->imported_paths->len > 0 || header->is_in_libpfm;
        if (!header->is_abstract &&
            (header->builtin || header->user_path || (has_other_source && !files_only))) {
            g_ptr_array_add(list, header);
        }
    }
    return list;
}

static void stamp_file(GChecksum *sum, const char *path)
{
    struct stat file = {0};
    if (path && stat(path, &file) == 0) {
        const int64_t facts[] = {(int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec,
                                 file.st_ctim.tv_nsec};
        g_checksum_update(sum, (const guchar *)facts, sizeof facts);
    }
}

char *core_index_stamp(struct core_index *index)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    /* By what a package keeps from machine to machine, so that the built-in index holds on each. */
    struct stat library = {0};
    if (libpfm_path() && stat(libpfm_path(), &library) == 0) {
        const int64_t facts[] = {library.st_size, library.st_mtim.tv_sec};
        g_checksum_update(sum, (const guchar *)facts, sizeof facts);
    }
    g_auto(GStrv) folders = imported_folders();
    for (char **folder = folders; *folder; folder++) {
        g_auto(GStrv) files = folder_list(*folder);
        for (char **file = files; *file; file++) {
            g_autofree char *path = g_build_filename(*folder, *file, NULL);
            stamp_file(sum, path);
        }
    }
    core_index_find(index, "common");
    for (guint i = 0; i < index->headers->len; i++) {
        stamp_file(sum, ((const struct header *)index->headers->pdata[i])->user_path);
    }
    return g_strdup(g_checksum_get_string(sum));
}
