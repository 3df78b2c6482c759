/* A file, a pipe or text in memory, read through one buffer as lines or as bytes. This is the one
 * place that knows byte order marks and line ends: LF, CRLF, or CR where the text has no LF. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum {
    INPUT_MAX_LINE_SIZE = 1 << 20
};

struct input {
    char *name;      /* for messages */
    uint64_t line;   /* the number of the last line given, or the one that an error is to name */
    uint64_t offset; /* of `data` in the file */
    char *data;      /* what has been read and not yet taken; a NUL follows it */
    size_t size;
    bool at_end;         /* nothing follows `data` */
    bool lacks_line_end; /* the last line given ran into the end of the file */
    char line_end;       /* LF or CR; known once the first line has been given */
    struct {
        const char *text; /* NULL once the buffer has moved */
        size_t size;
        uint64_t number;
    } last; /* the last line given, which an error checks for rounded numbers */
    int fd;
    char *buffer;
    size_t capacity;
};

/* Takes over the descriptor. */
struct input *input_new(int fd, const char *name);
/* Reads a copy of the text. */
struct input *input_new_text(const char *text, size_t size, const char *name);
/* "-" is standard input. */
struct input *input_open(const char *path, GError **error);
void input_free(struct input *input);

/* Reads until `data` has `size` bytes, or the file ends. */
bool input_need(struct input *input, size_t size, GError **error);
void input_skip(struct input *input, size_t size);
/* Moves past a byte order mark at the very start. input_line does so by itself. */
bool input_skip_byte_order_mark(struct input *input, GError **error);
/* The same, for a whole text that goes to another parser. */
const char *input_after_byte_order_mark(const char *text);
/* The next line without the white space at its end, or NULL after the last. The caller may change
 * it, and has it until the next call. */
bool input_line(struct input *input, char **line, GError **error);
bool input_rewind(struct input *input, GError **error);

/* Whether the text has a number as a spreadsheet shortens it, such as 1.23457E+11. */
bool input_is_rounded(const char *text, size_t size);

/* Sets an error that starts with "NAME:LINE: ", and is false. If that line has a rounded number,
 * the error says so too. */
#define input_fail(input, error, ...) (input_set_error(input, error, __VA_ARGS__), error_false())
void input_set_error(const struct input *input, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
