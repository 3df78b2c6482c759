#include "backend/files/recording/table_stream.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    RAW_WINDOW_BITS = -MAX_WBITS, /* zlib's way to ask for no header and no checksum */
    MEMORY_LEVEL = 8,
    STEP_SIZE = 16 << 10,
    /* From this size on, a column gains more by codes of its own than it takes to store them. */
    LONG_COLUMN_SIZE = 200
};

struct table_stream {
    z_stream zlib;
    GString *plain; /* NULL in a writer */
};

struct table_stream *table_stream_new_writer(void)
{
    struct table_stream *stream = g_new0(struct table_stream, 1);
    if (deflateInit2(&stream->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, RAW_WINDOW_BITS,
                     MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        g_error("no memory is left to compress a recording");
    }
    return stream;
}

struct table_stream *table_stream_new_reader(void)
{
    struct table_stream *stream = g_new0(struct table_stream, 1);
    stream->plain = g_string_new(NULL);
    if (inflateInit2(&stream->zlib, RAW_WINDOW_BITS) != Z_OK) {
        g_error("no memory is left to decompress a recording");
    }
    return stream;
}

void table_stream_free(struct table_stream *stream)
{
    (stream->plain ? inflateEnd : deflateEnd)(&stream->zlib);
    if (stream->plain) {
        g_string_free(stream->plain, true);
    }
    g_free(stream);
}

void table_stream_restart(struct table_stream *stream)
{
    (stream->plain ? inflateReset : deflateReset)(&stream->zlib);
}

/* Appends all that the bytes yield, but stops once `out` is longer than `most`. False then, and for
 * damaged bytes. */
static bool pass(struct table_stream *stream, struct wire bytes, int flush, GString *out,
                 size_t most)
{
    z_stream *zlib = &stream->zlib;
    zlib->next_in = bytes.at;
    zlib->avail_in = (uInt)wire_left(&bytes);
    int result = Z_OK;
    do {
        const size_t used = out->len;
        zlib->next_out = (Bytef *)g_string_set_size(out, used + STEP_SIZE)->str + used;
        zlib->avail_out = STEP_SIZE;
        result = (stream->plain ? inflate : deflate)(zlib, flush);
        g_string_truncate(out, out->len - zlib->avail_out);
    } while (result == Z_OK && zlib->avail_out == 0 && out->len <= most);
    /* Z_BUF_ERROR says only that the step before had filled its room exactly. */
    return (result == Z_OK || result == Z_BUF_ERROR) && out->len <= most;
}

static struct wire wire_of(const GString *text)
{
    const unsigned char *start = (const unsigned char *)text->str;
    return (struct wire){start, start + text->len, false};
}

void table_stream_put(struct table_stream *stream, GString *const *columns, size_t count,
                      GString *out)
{
    g_assert(!stream->plain);
    g_autoptr(GString) plain = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        wire_put_number(plain, columns[i]->len);
        g_string_append_len(plain, columns[i]->str, (gssize)columns[i]->len);
        if (i + 1 == count || columns[i]->len >= LONG_COLUMN_SIZE) {
            pass(stream, wire_of(plain), i + 1 == count ? Z_SYNC_FLUSH : Z_BLOCK, out, SIZE_MAX);
            g_string_truncate(plain, 0);
        }
        g_string_truncate(columns[i], 0);
    }
}

struct wire table_stream_get(struct table_stream *stream, struct wire piece, size_t most)
{
    const bool is_whole =
        pass(stream, piece, Z_SYNC_FLUSH, g_string_truncate(stream->plain, 0), most);
    struct wire plain = wire_of(is_whole ? stream->plain : g_string_truncate(stream->plain, 0));
    plain.failed = !is_whole;
    return plain;
}
