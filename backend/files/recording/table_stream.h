/* The deflate stream that a recording's tables and samples are compressed in. Each record has a
 * piece of it that can be read without those that follow, and that may refer to those before it. */
#pragma once

#include "backend/files/recording/wire.h"

struct table_stream;

struct table_stream *table_stream_new_writer(void);
struct table_stream *table_stream_new_reader(void);
void table_stream_free(struct table_stream *stream);
/* The next piece refers to no earlier one. */
void table_stream_restart(struct table_stream *stream);

/* Appends a piece that holds a block for each column, and empties those. */
void table_stream_put(struct table_stream *stream, GString *const *columns, size_t count,
                      GString *out);
/* What a piece holds, which lasts until the next call. It has `failed` set if the piece is damaged,
 * or holds more than `most` bytes. */
struct wire table_stream_get(struct table_stream *stream, struct wire piece, size_t most);
