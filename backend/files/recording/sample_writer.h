/* Turns samples, and the stacks that they need, into a recording's records. */
#pragma once

#include "backend/session/source.h"

struct sample_writer;

struct sample_writer *sample_writer_new(void);
void sample_writer_free(struct sample_writer *writer);

/* Appends the record that announces the samples to come, which begin with empty tables. */
void sample_writer_begin(struct sample_writer *writer, const struct sampling *sampling,
                         GString *out);
/* Appends the records of a frame's samples, which `sampling` describes. */
void sample_writer_add(struct sample_writer *writer, const struct frame *frame,
                       const struct sampling *sampling, GString *out);
/* The notice is written with the next frame, and is about that frame's sampling. */
void sample_writer_add_notice(struct sample_writer *writer, const char *text);

/* Appends what makes all later records independent of the earlier ones. */
void sample_writer_restart(struct sample_writer *writer, GString *out);
