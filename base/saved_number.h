/* Numbers as a spreadsheet saves them: with a decimal point or comma, and with the other of the two
 * between groups of three digits. */
#pragma once

#include <stdbool.h>

/* Whether it looks like 13,345 or 13.345, which can be read in both ways. */
bool saved_number_is_ambiguous(const char *text);
/* '.' or ',' if the number shows which is the decimal mark; else 0. */
char saved_number_decimal_mark(const char *text);
/* A long double holds any count exactly. */
bool saved_number_parse(const char *text, char decimal_mark, long double *number);
