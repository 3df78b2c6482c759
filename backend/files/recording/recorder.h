/* Writes a recording: hwtop-recording(5). */
#pragma once

#include "backend/model/run_times.h"
#include "backend/session/source.h"
#include "base/error.h"

struct recorder;

/* What a recording begins with. */
struct recorder_options {
    const struct schema *schema;
    const struct sampling *sampling; /* that of the first frame, or NULL */
    /* Or 0. The file holds that much of the latest time, and a little more. */
    uint64_t keep_ns;
};

/* Whether `path` is a regular file that starts as a recording does. */
bool recorder_is_recording(const char *path);

/* Creates or empties the file, and writes its header. Nothing in `path` is expanded. */
struct recorder *recorder_new(const char *path, struct recorder_options options, GError **error);
/* Appends the frame in one write, with all that it refers to and is new. `sampling` describes its
 * samples, if it has any. After a failure, the file keeps every earlier frame and takes no more. */
bool recorder_add(struct recorder *recorder, const struct frame *frame,
                  const struct sampling *sampling, GError **error);
/* A NOTICE_REGION, or a NOTICE_SAMPLING, which is about the samples of the next frame. */
void recorder_add_notice(struct recorder *recorder, const struct notice *notice);
/* Has the end mark hold the CPU times, if they are known. */
void recorder_set_times(struct recorder *recorder, const struct run_times *times);
/* Writes the end mark, unless a write has failed, and frees the recorder. */
bool recorder_close(struct recorder *recorder, GError **error);
