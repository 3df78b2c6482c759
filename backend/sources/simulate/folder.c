#include "backend/sources/simulate/folder.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXEC_GAP_US = 2000, /* a process has no command line for a moment within exec */
    CLEANER_STEP_US = 250000,
    COMMAND_LINE_HEAD = 8192,
};

static bool names_path(const char *pid, const char *path)
{
    g_autofree char *file = g_build_filename("/proc", pid, "cmdline", NULL);
    char head[COMMAND_LINE_HEAD] = {0};
    return file_read_small(file, head, sizeof head) &&
           memmem(head, sizeof head, path, strlen(path));
}

static bool has_user(const char *path)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    g_autofree char *option = g_strconcat("=", path, NULL);
    for (const char *name = NULL; processes && (name = g_dir_read_name(processes));) {
        if (g_ascii_isdigit(*name) && names_path(name, option)) {
            return true;
        }
    }
    return false;
}

bool simulate_folder_is_used(const struct simulate_folder *folder)
{
    if (has_user(folder->path)) {
        return true;
    }
    g_usleep(EXEC_GAP_US);
    return has_user(folder->path);
}

static void remove_files(const char *path)
{
    g_autoptr(GDir) files = g_dir_open(path, 0, NULL);
    for (const char *name = NULL; files && (name = g_dir_read_name(files));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        unlink(file);
    }
}

static bool remove_if_unused(const struct simulate_folder *folder)
{
    const bool is_used = simulate_folder_is_used(folder);
    remove_files(folder->path);
    if (!is_used) {
        rmdir(folder->path);
    }
    return !is_used;
}

/* The cleaner process waits until hwtop closes its end of the pipe `fd`, and then until the folder
 * is unused. It closes hwtop's other descriptors, so that a reader of hwtop's output sees the end.
 */
static _Noreturn void run_cleaner(const struct simulate_folder *folder, int fd)
{
    setsid();
    dup2(fd, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    char byte = 0;
    TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1));
    while (access(folder->path, F_OK) == 0 && !remove_if_unused(folder)) {
        g_usleep(CLEANER_STEP_US);
    }
    _exit(0);
}

static bool start_cleaner(struct simulate_folder *folder, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return error_system(error, errno, "cannot make a pipe");
    }
    folder->cleaner_fd = ends[1];
    folder->cleaner = fork();
    if (folder->cleaner == 0) {
        close(ends[1]);
        run_cleaner(folder, ends[0]);
    }
    const int cause = errno;
    close(ends[0]);
    return folder->cleaner > 0 || error_system(error, cause, "cannot start a process");
}

struct simulate_folder *simulate_folder_new(GError **error)
{
    /* Valgrind expands a % in a file's name, and a command may change its directory. */
    const char *parent = g_get_tmp_dir();
    parent = strchr(parent, '%') || !g_path_is_absolute(parent) ? "/tmp" : parent;
    g_autofree char *path = g_build_filename(parent, "hwtop-XXXXXX", NULL);
    if (!mkdtemp(path)) {
        error_system(error, errno, "cannot make a folder for Valgrind in %s", parent);
        return NULL;
    }
    struct simulate_folder *folder = g_new(struct simulate_folder, 1);
    *folder = (struct simulate_folder){.path = g_steal_pointer(&path), .cleaner_fd = -1};
    if (!start_cleaner(folder, error)) {
        g_clear_pointer(&folder, simulate_folder_free);
    }
    return folder;
}

void simulate_folder_free(struct simulate_folder *folder)
{
    const bool is_gone = remove_if_unused(folder);
    if (folder->cleaner_fd >= 0) {
        close(folder->cleaner_fd);
    }
    if (is_gone && folder->cleaner > 0) {
        TEMP_FAILURE_RETRY(waitpid(folder->cleaner, NULL, 0));
    }
    g_free(folder->path);
    g_free(folder);
}
