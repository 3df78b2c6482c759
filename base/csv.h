/* The fields of one line of CSV or TSV, as spreadsheets and scripts write it. */
#pragma once

#include <stdbool.h>

struct csv_field {
    char *text;     /* within the line, without its quotes, and with "" read as " */
    bool is_quoted; /* quotes enclosed it; any other quote is ordinary text */
    char separator; /* the one that followed it, or NUL */
};

/* Takes the field at *at, which ends at any one of `separators`, and changes the line to do so.
 * *at moves to the next field, or becomes NULL after the last. */
struct csv_field csv_take_field(char **at, const char *separators);
