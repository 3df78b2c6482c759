/* INI files through inih, with whole section names, joined lines and errors that give the line. */
#pragma once

#include "base/error.h"

enum {
    INI_MAX_FILE_SIZE = 64 << 20,
    INI_MAX_LINE_SIZE = 64 << 10
};

/* The strings are valid UTF-8, on loan for the call. */
struct ini_entry {
    const char *kind;  /* the section's first word, in lower case: "event" in [Event Cycles] */
    const char *name;  /* the rest of the section: "Cycles", or "" */
    const char *key;   /* in lower case; NULL in the call that starts each section */
    const char *value; /* without comments; continuation lines are joined with "\n" */
    int line;
};

/* To stop, sets *error to the bare cause and returns false. */
typedef bool ini_visitor(const struct ini_entry *entry, void *context, GError **error);

/* An error starts with "PATH:LINE: ". */
bool ini_visit_text(const char *path, const char *text, size_t size, ini_visitor *visit,
                    void *context, GError **error);
bool ini_visit_file(const char *path, ini_visitor *visit, void *context, GError **error);

/* What to add to the message about a refused value, which may hold what was meant as a comment. */
const char *ini_comment_hint(const char *value);

/* Reads yes, no, true, false, on, off, 1 or 0. */
bool ini_parse_flag(const struct ini_entry *entry, bool *flag, GError **error);

/* Appends "key = value" so that it reads back the same; a line end starts a continuation line. */
void ini_append_value(GString *out, const char *key, const char *value);
