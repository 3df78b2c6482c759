/* Whole reads and writes. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Reads the start of a /proc or /sys file into `buffer`, without trailing white space, and
 * allocates nothing. False, with errno set, when it cannot. */
bool file_read_small(const char *path, char *buffer, size_t size);
/* Reads such a file that holds one integer. */
bool file_read_integer(const char *path, int64_t *number);

/* Reads a file of at most `limit` bytes, and ends it with NUL. NULL on error; free with g_free. */
char *file_read(const char *path, size_t limit, size_t *size, GError **error);

/* Whether two paths lead to one file, or would once it is created. */
bool file_is_same(const char *a, const char *b);
/* The descriptor through which hwtop already writes to `path`: standard output or error, or N for
 * /dev/fd/N; or -1. To open such a file afresh would write over what the descriptor has written. */
int file_find_stream(const char *path);

/* Writes all of `data`. `name` stands for the descriptor in the error. */
bool file_write_all(int fd, const char *name, const char *data, size_t size, GError **error);
/* Sends one message over a Unix socket, with copies of the descriptors. */
bool file_send_fds(int socket, const void *data, size_t size, const int *fds, size_t fd_count);
/* Replaces the file in one step, keeping its mode and a link to it. A failure leaves it whole. */
bool file_replace(const char *path, const char *data, size_t size, GError **error);
