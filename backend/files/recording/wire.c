#include "backend/files/recording/wire.h"

#include <string.h>
#include <zlib.h>

void wire_put_number(GString *out, uint64_t number)
{
    char bytes[WIRE_MAX_NUMBER_SIZE];
    g_string_append_len(out, bytes, wire_print_number(bytes, number) - bytes);
}

void wire_put_difference(GString *out, uint64_t difference)
{
    wire_put_number(out, difference << 1 ^ -(difference >> 63));
}

void wire_put_real(GString *out, double real)
{
    uint64_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    wire_put_number(out, bits);
}

void wire_put_text(GString *out, const char *text)
{
    wire_put_number(out, strlen(text));
    g_string_append(out, text);
}

void wire_close_block(GString *out, size_t start)
{
    char bytes[WIRE_MAX_NUMBER_SIZE];
    g_string_insert_len(out, (gssize)start, bytes,
                        wire_print_number(bytes, out->len - start) - bytes);
}

size_t record_open(GString *out, int type)
{
    g_string_append_c(out, (char)type);
    return out->len;
}

void record_close(GString *out, size_t start)
{
    wire_close_block(out, start);
    const Bytef *record = (const Bytef *)out->str + start - 1;
    const guint32 checksum = GUINT32_TO_LE((guint32)crc32_z(0, record, out->len - start + 1));
    g_string_append_len(out, (const char *)&checksum, sizeof checksum);
}

uint64_t wire_number_to(struct wire *wire, uint64_t most)
{
    const uint64_t number = wire_number(wire);
    wire->failed |= number > most;
    return number > most ? 0 : number;
}

double wire_real(struct wire *wire)
{
    const uint64_t bits = wire_number(wire);
    double real = 0;
    memcpy(&real, &bits, sizeof real);
    return real;
}

struct wire wire_block(struct wire *wire)
{
    const uint64_t size = wire_number(wire);
    wire->failed |= size > wire_left(wire);
    const unsigned char *start = wire->at;
    wire->at += wire->failed ? 0 : size;
    return (struct wire){start, wire->at, wire->failed};
}

char *wire_text(struct wire *wire)
{
    const struct wire block = wire_block(wire);
    return g_strndup((const char *)block.at, wire_left(&block));
}
