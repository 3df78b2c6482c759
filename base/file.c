#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read_small(const char *path, char *buffer, size_t size)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    const ssize_t length = read(fd, buffer, size - 1);
    const int cause = errno;
    close(fd);
    if (length < 0) {
        errno = cause;
        return false;
    }
    buffer[length] = '\0';
    g_strchomp(buffer);
    return true;
}

bool file_read_integer(const char *path, int64_t *number)
{
    char text[32];
    gint64 parsed = 0;
    if (!file_read_small(path, text, sizeof text) ||
        !g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &parsed, NULL)) {
        return false;
    }
    *number = parsed;
    return true;
}

/* g_file_get_contents has no limit, so it would read /dev/zero until memory ran out. */
char *file_read(const char *path, size_t limit, size_t *size, GError **error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_system(error, errno, "cannot read %s", path);
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    char block[32768];
    ssize_t length = 0;
    while (text->len <= limit && (length = read(fd, block, sizeof block)) > 0) {
        g_string_append_len(text, block, length);
    }
    const int cause = errno;
    close(fd);
    if (length < 0) {
        error_system(error, cause, "cannot read %s", path);
        return NULL;
    }
    if (text->len > limit) {
        error_failed(error, "%s: larger than the limit of %zu KiB", path, limit / 1024);
        return NULL;
    }
    *size = text->len;
    return g_string_free(g_steal_pointer(&text), false);
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Where a file that does not exist would be created: past any links, in its real folder. */
static char *path_to_create(const char *path, int links_left)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *link = links_left > 0 ? g_file_read_link(path, NULL) : NULL;
    if (link) {
        g_autofree char *next = g_build_filename(*link == '/' ? "/" : folder, link, NULL);
        return path_to_create(next, links_left - 1);
    }
    g_autofree char *real_folder = realpath(folder, NULL);
    g_autofree char *name = g_path_get_basename(path);
    return g_build_filename(real_folder ? real_folder : folder, name, NULL);
}

bool file_is_same(const char *a, const char *b)
{
    enum {
        MOST_LINKS = 40 /* as in the kernel */
    };
    struct stat first, second;
    if (stat(a, &first) == 0) {
        return stat(b, &second) == 0 && is_same_inode(&first, &second);
    }
    g_autofree char *path_a = path_to_create(a, MOST_LINKS);
    g_autofree char *path_b = path_to_create(b, MOST_LINKS);
    return g_str_equal(path_a, path_b);
}

int file_find_stream(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    gint64 named = -1;
    g_ascii_string_to_signed(name, 10, 0, G_MAXINT, &named, NULL);
    const int fds[] = {(int)named, STDOUT_FILENO, STDERR_FILENO};
    struct stat file, open_file;
    const bool exists = stat(path, &file) == 0;
    for (size_t i = 0; exists && i < G_N_ELEMENTS(fds); i++) {
        if (fds[i] >= 0 && fstat(fds[i], &open_file) == 0 && is_same_inode(&file, &open_file) &&
            (fcntl(fds[i], F_GETFL) & O_ACCMODE) != O_RDONLY) {
            return fds[i];
        }
    }
    return -1;
}

bool file_write_all(int fd, const char *name, const char *data, size_t size, GError **error)
{
    while (size > 0) {
        const ssize_t written = write(fd, data, size);
        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            const int cause = errno;
            error_set_system(error, cause, "cannot write to %s", name);
            errno = cause;
            return false;
        }
    }
    return true;
}

static bool write_in_place(const char *path, const char *data, size_t size, GError **error)
{
    const int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        return error_system(error, errno, "cannot write to %s", path);
    }
    const bool written = file_write_all(fd, path, data, size, error);
    close(fd);
    return written;
}

/* GLib's message names its temporary file, which means nothing to the user. So this gives the words
 * for the errno value behind the error's code, wherever GLib has a code for it. */
static const char *reason_of(const GError *cause)
{
    for (int number = 1; cause->code != G_FILE_ERROR_FAILED && number <= EHWPOISON; number++) {
        if ((int)g_file_error_from_errno(number) == cause->code) {
            return g_strerror(number);
        }
    }
    return cause->message;
}

bool file_replace(const char *path, const char *data, size_t size, GError **error)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        return write_in_place(path, data, size, error);
    }
    g_autofree char *link_target = exists ? realpath(path, NULL) : NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_file_set_contents_full(link_target ? link_target : path, data, (gssize)size,
                                  G_FILE_SET_CONTENTS_CONSISTENT,
                                  exists ? (int)(old.st_mode & 0777) : 0666, &cause)) {
        return error_failed(error, "cannot write to %s: %s", path, reason_of(cause));
    }
    return true;
}

bool file_send_fds(int socket, const void *data, size_t size, const int *fds, size_t fd_count)
{
    const size_t fds_size = fd_count * sizeof *fds;
    g_autofree struct cmsghdr *control = g_malloc0(CMSG_SPACE(fds_size));
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)data, size}, .msg_iovlen = 1};
    if (fd_count > 0) {
        *control = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(fds_size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(control), fds, fds_size);
        message.msg_control = control;
        message.msg_controllen = CMSG_SPACE(fds_size);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) > 0;
}
