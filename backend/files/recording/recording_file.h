/* The file of a recording that is being written. It is a row of segments, of which the oldest can
 * be dropped; whenever hwtop is killed, its path leads to a file that can be read. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct recording_file;

/* Creates or empties the file. Only one that `drops_segments` may be given any. */
struct recording_file *recording_file_new(const char *path, bool drops_segments, GError **error);
/* Frees it too. */
bool recording_file_close(struct recording_file *file, GError **error);

bool recording_file_append(struct recording_file *file, const GString *bytes, GError **error);
/* What is appended from now on is a new segment, which begins at `time`. `head` is to take the
 * place of all that comes before it, and is taken over. */
void recording_file_begin_segment(struct recording_file *file, uint64_t time, GString *head);
/* Drops the segments that ended by `time`. A failure leaves the file as it was. */
bool recording_file_drop(struct recording_file *file, uint64_t time, GError **error);
