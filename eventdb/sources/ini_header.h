/* The [core] section: enough to find a core and its sources without reading its events. */
#pragma once

#include "base/embedded.h"
#include "base/error.h"

/* It owns its strings, which are NULL where no file gives them. */
struct header {
    char *name;
    char *title, *description, *aliases, *family, *implements, *lacks, *match, *pmu, *libpfm;
    char *folders, *vendor, *arch, *counters, *fixed, *registers, *simulated;
    char *file; /* in an index: the name of the file that has the events */
    bool is_abstract, is_in_libpfm, is_builtin_read;
    const struct embedded_file *builtin;
    char *user_path;
    GPtrArray *imported_paths;
};

struct header *header_new(const char *name);
void header_free(struct header *header);

/* "0 1 2" for three. Free with g_free. */
char *header_number_counters(unsigned count);

bool header_check_match(const char *pattern, GError **error);

/* Each changes the keys that the file gives. The built-in file, if there is one, is read only once.
 * It starts with its [core] section. */
bool header_read_builtin(struct header *header, GError **error);
bool header_read_file(struct header *header, const char *path, GError **error);
/* The key `match`, or NULL, without reading the other keys. A built-in file has it on one line, as
 * "match = PATTERN". Free with g_free. */
char *header_match_pattern(const struct header *header);

/* An index has a [core NAME] section for each core. Appends a header for each to `headers`. */
bool header_read_index(GPtrArray *headers, const char *path, const char *text, size_t size,
                       GError **error);
/* Appends the header as such a section. */
void header_append(GString *out, const struct header *header);
