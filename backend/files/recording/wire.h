/* The values within a recording's records, as bytes that mean the same on every machine. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    WIRE_MAX_NUMBER_SIZE = 10
};

/* Seven bits a byte, lowest first. Returns the end of what it wrote. */
static inline char *wire_print_number(char *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7) {
        *out++ = (char)(number | 0x80);
    }
    *out++ = (char)number;
    return out;
}

void wire_put_number(GString *out, uint64_t number);
/* A difference that may have wrapped around: small either way takes few bytes. */
void wire_put_difference(GString *out, uint64_t difference);
void wire_put_real(GString *out, double real);
void wire_put_text(GString *out, const char *text);
/* Puts a length in front of all that has been appended since `start`. */
void wire_close_block(GString *out, size_t start);

/* Begins a record, and gives the `start` that ends it once its contents have been appended. */
size_t record_open(GString *out, int type);
void record_close(GString *out, size_t start);

/* Bytes being read. Reading past the end gives zeroes and sets `failed`, so that one check after
 * many values is enough. */
struct wire {
    const unsigned char *at, *end;
    bool failed;
};

static inline size_t wire_left(const struct wire *wire)
{
    return (size_t)(wire->end - wire->at);
}

static inline uint64_t wire_number(struct wire *wire)
{
    uint64_t number = 0;
    for (unsigned shift = 0; wire->at < wire->end && shift < 64; shift += 7) {
        const unsigned byte = *wire->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return number;
        }
    }
    wire->failed = true;
    return 0;
}

static inline uint64_t wire_difference(struct wire *wire)
{
    const uint64_t number = wire_number(wire);
    return number >> 1 ^ -(number & 1);
}

/* Reads a number. One above `most` gives 0 and sets `failed`. */
uint64_t wire_number_to(struct wire *wire, uint64_t most);
double wire_real(struct wire *wire);
struct wire wire_block(struct wire *wire);
/* Free with g_free. */
char *wire_text(struct wire *wire);
