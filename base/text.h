/* Text from outside, lists, and names in any letter case. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Appends `text` as valid UTF-8 on one line: \t, \n and \r, and \xNN for each byte of any other
 * control character, direction override or invalid sequence. */
void text_append_escaped(GString *out, const char *text);
char *text_escape(const char *text);

/* Appends it escaped to a line that has reached column `indent`, breaking at spaces to stay within
 * `width`, and indenting likewise. Where that is too narrow to be of use, or 0, it takes one line.
 */
void text_append_wrapped(GString *out, const char *text, size_t indent, size_t width);

/* The terminal columns that escaped text takes. */
size_t text_width(const char *text);

/* The words of a list that is separated by spaces or commas. Free with g_strfreev. */
char **text_split_list(const char *list);
/* Whether such a list has `word`, in any letter case. */
bool text_list_has(const char *list, const char *word);

bool text_equal_caseless(const char *a, const char *b);
/* A hash table whose string keys match in any letter case. */
GHashTable *text_table_new(GDestroyNotify free_key, GDestroyNotify free_value);

/* What goes before item `index` of `count` in a sentence, for "a, b and c". */
const char *text_list_joint(size_t index, size_t count);
