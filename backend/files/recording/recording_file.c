#include "backend/files/recording/recording_file.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

struct file_segment {
    uint64_t time;
    uint64_t tail; /* how many bytes had been appended before it */
    GString *head;
};

struct recording_file {
    int fd;
    char *name;
    char *path;        /* with its links followed; NULL unless segments are dropped */
    uint64_t appended; /* bytes, since the start */
    GQueue
        segments; /* struct file_segment, oldest first; all but the one that the file starts with */
};

static void free_segment(gpointer data)
{
    struct file_segment *segment = data;
    g_string_free(segment->head, true);
    g_free(segment);
}

/* A new file beside the recording, with the same owner and mode. Sets *path, whatever the result.
 */
static int open_twin(const struct recording_file *file, char **path, GError **error)
{
    struct stat old;
    *path = g_strconcat(file->path, ".XXXXXX", NULL);
    const int fd = g_mkstemp_full(*path, O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0 && fstat(file->fd, &old) == 0 &&
        (fchown(fd, old.st_uid, old.st_gid) == 0 || errno == EPERM) &&
        fchmod(fd, old.st_mode & 0777) == 0) {
        return fd;
    }
    error_system(error, errno, "cannot write a file beside %s, which --keep needs", file->name);
    if (fd >= 0) {
        close(fd);
        unlink(*path);
    }
    return -1;
}

/* So that a long run does not fail once its first segment is due to go. */
static bool prepare_to_drop(struct recording_file *file, GError **error)
{
    if (!g_file_test(file->name, G_FILE_TEST_IS_REGULAR) ||
        !(file->path = realpath(file->name, NULL))) {
        return error_failed(error, "%s is no regular file, which --keep needs", file->name);
    }
    g_autofree char *path = NULL;
    const int fd = open_twin(file, &path, error);
    if (fd >= 0) {
        close(fd);
        unlink(path);
    }
    return fd >= 0;
}

struct recording_file *recording_file_new(const char *path, bool drops_segments, GError **error)
{
    const int fd =
        open(path, (drops_segments ? O_RDWR : O_WRONLY) | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0) {
        error_system(error, errno, "cannot write to %s", path);
        return NULL;
    }
    struct recording_file *file = g_new(struct recording_file, 1);
    *file = (struct recording_file){.fd = fd, .name = g_strdup(path)};
    if (drops_segments && !prepare_to_drop(file, error)) {
        recording_file_close(file, NULL);
        return NULL;
    }
    return file;
}

bool recording_file_close(struct recording_file *file, GError **error)
{
    const bool closed =
        close(file->fd) == 0 || error_system(error, errno, "cannot write to %s", file->name);
    g_queue_clear_full(&file->segments, free_segment);
    free(file->path);
    g_free(file->name);
    g_free(file);
    return closed;
}

bool recording_file_append(struct recording_file *file, const GString *bytes, GError **error)
{
    file->appended += bytes->len;
    return file_write_all(file->fd, file->name, bytes->str, bytes->len, error);
}

void recording_file_begin_segment(struct recording_file *file, uint64_t time, GString *head)
{
    g_assert(file->path);
    struct file_segment *segment = g_new(struct file_segment, 1);
    *segment = (struct file_segment){time, file->appended, head};
    g_queue_push_tail(&file->segments, segment);
}

/* Writes the recording from that segment on. */
static bool copy_from(const struct recording_file *file, const struct file_segment *first, int fd,
                      GError **error)
{
    if (!file_write_all(fd, file->name, first->head->str, first->head->len, error)) {
        return false;
    }
    const off_t end = lseek(file->fd, 0, SEEK_CUR);
    for (off_t at = end - (off_t)(file->appended - first->tail); at < end;) {
        const ssize_t size = sendfile(fd, file->fd, &at, (size_t)(end - at));
        if (size == 0 || (size < 0 && errno != EINTR)) {
            return error_system(error, size ? errno : EIO, "cannot write to %s", file->name);
        }
    }
    return true;
}

bool recording_file_drop(struct recording_file *file, uint64_t time, GError **error)
{
    struct file_segment *first = NULL;
    while (file->segments.head &&
           ((struct file_segment *)file->segments.head->data)->time <= time) {
        g_clear_pointer(&first, free_segment);
        first = g_queue_pop_head(&file->segments);
    }
    if (!first) {
        return true;
    }
    g_autofree char *path = NULL;
    const int fd = open_twin(file, &path, error);
    const bool dropped = fd >= 0 && copy_from(file, first, fd, error) &&
                         (rename(path, file->path) == 0 ||
                          error_system(error, errno, "cannot write to %s", file->name));
    free_segment(first);
    if (dropped) {
        close(file->fd);
        file->fd = fd;
    } else if (fd >= 0) {
        close(fd);
        unlink(path);
    }
    return dropped;
}
