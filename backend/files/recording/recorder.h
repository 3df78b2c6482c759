/* Writes a recording: hwtop-recording(5). */
#pragma once

#include "backend/model/frame.h"
#include "base/error.h"

struct recorder;

/* Whether `path` is a regular file that starts as a recording does. */
bool recorder_is_recording(const char *path);

/* Creates or empties the file, and writes its header and `schema`. Nothing in `path` is expanded.
 */
struct recorder *recorder_new(const char *path, const struct schema *schema, GError **error);
/* Appends the frame in one write, with its schema, scopes and phase where those are new. After a
 * failure, the file keeps every earlier frame and takes no more. */
bool recorder_add(struct recorder *recorder, const struct frame *frame, GError **error);
/* Writes the end mark, unless a write has failed, and frees the recorder. */
bool recorder_close(struct recorder *recorder, GError **error);
