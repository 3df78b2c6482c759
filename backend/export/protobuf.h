/* The wire format of Protocol Buffers, as far as pprof needs it. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* An element of a packed list. */
static inline void protobuf_append_varint(GString *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7) {
        g_string_append_c(out, (char)(number | 0x80));
    }
    g_string_append_c(out, (char)number);
}

static inline void protobuf_append_number(GString *out, unsigned field, uint64_t number)
{
    protobuf_append_varint(out, field << 3);
    protobuf_append_varint(out, number);
}

/* A string, a message or a packed list. */
static inline void protobuf_append_bytes(GString *out, unsigned field, const GString *bytes)
{
    protobuf_append_varint(out, field << 3 | 2);
    protobuf_append_varint(out, bytes->len);
    g_string_append_len(out, bytes->str, (gssize)bytes->len);
}
