/* Turns a recording's records into the samples of its frames. A file may hold several samplings,
 * and the frames have those of one, which file_options chooses. */
#pragma once

#include "backend/files/reader.h"
#include "backend/files/recording/recording.h"

/* It outlives the file's readers, so that a place or stack is the same after a rewind. It sets the
 * `sampling` of setup->source, and gives that its notices. */
struct sample_reader *sample_reader_new(struct reader_setup *setup);
void sample_reader_free(struct sample_reader *reader);
/* Call it before the first record of each reading of the file. */
void sample_reader_start(struct sample_reader *reader, uint64_t version);

/* Takes any record, and passes over those that are not about samples. Sets body->failed for one
 * that does not fit its type, and returns the limit that the record is past, or NULL. */
const char *sample_reader_take(struct sample_reader *reader, int type, struct wire *body);
/* The samples of the frame that has just been read, or NULL. */
const struct sample_batch *sample_reader_finish(struct sample_reader *reader,
                                                const struct frame *frame);
