#include "backend/symbols/debug_file.h"

#include "backend/symbols/target_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
    BLOCK_SIZE = 64 << 10
};

/* What tells that a file is the one that is wanted. */
struct identity {
    GBytes *build_id; /* where there is none, the checksum decides */
    GElf_Word checksum;
};

static bool has_identity(int fd, struct identity identity)
{
    if (identity.build_id) {
        return elf_file_has_build_id(fd, identity.build_id);
    }
    g_autoptr(Elf) elf = elf_file_begin(fd);
    if (elf_kind(elf) != ELF_K_ELF) {
        return false;
    }
    Bytef block[BLOCK_SIZE];
    uLong checksum = 0;
    for (ssize_t size; (size = read(fd, block, sizeof block)) > 0;) {
        checksum = crc32_z(checksum, block, (size_t)size);
    }
    return checksum == identity.checksum;
}

static GPtrArray *paths_by_build_id(GBytes *build_id)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (build_id) {
        g_autofree char *id = elf_file_print_build_id(build_id);
        g_ptr_array_add(paths,
                        g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2));
    }
    return paths;
}

/* Sets `found`, unless that is NULL, to a copy of the path. */
static int open_first(const GPtrArray *paths, struct identity identity, pid_t task, char **found)
{
    for (guint i = 0; i < paths->len; i++) {
        struct stat status;
        const int fd = target_file_open(task, paths->pdata[i], &status);
        if (fd >= 0 && has_identity(fd, identity)) {
            if (found) {
                *found = g_strdup(paths->pdata[i]);
            }
            return fd;
        }
        if (fd >= 0) {
            close(fd);
        }
    }
    return task == OWN_ROOT ? -1 : open_first(paths, identity, OWN_ROOT, found);
}

static int open_separate(Elf *program, const char *path, pid_t task, char **found)
{
    g_autoptr(GBytes) build_id = elf_file_build_id(program);
    g_autoptr(GPtrArray) paths = paths_by_build_id(build_id);
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(program, &checksum);
    if (link) {
        g_autofree char *folder = g_path_get_dirname(path);
        g_autofree char *name = g_path_get_basename(path);
        if (!g_str_equal(link, name)) {
            g_ptr_array_add(paths, g_build_filename(folder, link, NULL));
        }
        g_ptr_array_add(paths, g_build_filename(folder, ".debug", link, NULL));
        g_ptr_array_add(paths, g_build_filename(DEBUG_FOLDER, folder, link, NULL));
    }
    return open_first(paths, (struct identity){build_id, checksum}, task, found);
}

int debug_file_open(Elf *program, const char *path, pid_t task)
{
    return open_separate(program, path, task, NULL);
}

/* The section holds a path, which may be relative to its own file, a NUL and a build id. */
static int open_shared(Elf *elf, const char *path, pid_t task)
{
    GElf_Shdr header;
    size_t size = 0;
    const char *link = (const char *)elf_file_read_section(
        elf_file_find_section(elf, ".gnu_debugaltlink", &header), &size);
    const size_t id_offset = link ? strnlen(link, size) + 1 : 0;
    if (!link || id_offset >= size) {
        return -1;
    }
    g_autoptr(GBytes) build_id = g_bytes_new(link + id_offset, size - id_offset);
    g_autoptr(GPtrArray) paths = paths_by_build_id(build_id);
    g_autofree char *folder = g_path_get_dirname(path);
    g_ptr_array_add(paths, g_build_filename(*link == '/' ? "/" : folder, link, NULL));
    return open_first(paths, (struct identity){.build_id = build_id}, task, NULL);
}

static bool has_dwarf(Elf *elf)
{
    GElf_Shdr header;
    return elf_file_find_section(elf, ".debug_info", &header) ||
           elf_file_find_section(elf, ".zdebug_info", &header);
}

struct dwarf_files debug_file_open_dwarf(int program, const char *path, pid_t task)
{
    g_autoptr(Elf) elf = elf_file_begin(program);
    if (has_dwarf(elf)) {
        const int copy = fcntl(program, F_DUPFD_CLOEXEC, 0);
        return (struct dwarf_files){copy, copy >= 0 ? open_shared(elf, path, task) : -1};
    }
    g_autofree char *debug_path = NULL;
    const int fd = elf_kind(elf) == ELF_K_ELF ? open_separate(elf, path, task, &debug_path) : -1;
    if (fd < 0) {
        return (struct dwarf_files){-1, -1};
    }
    g_autoptr(Elf) debug = elf_file_begin(fd);
    if (!has_dwarf(debug)) {
        close(fd);
        return (struct dwarf_files){-1, -1};
    }
    return (struct dwarf_files){fd, open_shared(debug, debug_path, task)};
}
