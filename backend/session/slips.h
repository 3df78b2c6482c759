/* Works out reading.slip_us for marks whose writer went on before the counters were read.
 * A frame is late if a mark may have been written before it was read. What it counted may then
 * belong to the phases that follow, so it is not exact, and nor are their first frames. A counter
 * that counted nothing in the late frames stays exact on both sides. */
#pragma once

#include "backend/model/frame.h"

struct slips;

/* How a frame was read, with regard to marks. */
struct mark_timing {
    uint64_t delay_ns;    /* the longest that a mark may have waited; 0 unless the frame is late */
    bool has_marks_after; /* some are still unread, so the next frame is late for them too */
};

struct slips *slips_new(void);
void slips_free(struct slips *slips);

/* Call it for each frame of the source. Returns the frame's readings with their slips, on loan
 * until the next call. */
const struct reading *slips_apply(struct slips *slips, const struct frame *frame,
                                  struct mark_timing timing);
/* A frame of no length at the end of the last one, for a phase that had ended before its mark was
 * read. The caller names the phase. On loan likewise. */
struct frame slips_empty_frame(const struct slips *slips);
