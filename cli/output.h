/* Where a command's results and messages go. */
#pragma once

#include "backend/model/table.h"
#include "backend/session/source.h"
#include "cli/options.h"

struct output {
    int fd;     /* -1 for FORMAT_PROMETHEUS with -o, which replaces the file each time */
    char *name; /* the path, or words for a standard stream */
    enum format format;
    size_t width;       /* of a terminal, or 0 */
    bool has_old_text;  /* the file is emptied only at the first write, so a mistake spares it */
    bool is_of_command; /* the results are of a command that hwtop launches */
};

/* The descriptor that results go to: stdout, or stderr when a command is launched; or -1 when -o
 * names a file. */
int output_stream(const struct options *options);
const char *output_stream_name(int fd);
/* Whether a table is written for people to read, and not for a program. */
bool output_is_aligned(const struct options *options);

/* Opens where results go. Unless --format says otherwise, a terminal gets a table and anything else
 * TSV. */
bool output_open(struct output *output, const struct options *options, GError **error);
bool output_write(struct output *output, const GString *text, GError **error);
/* Call it whatever happened. Leaves an earlier error as it is; true when there is none. */
bool output_close(struct output *output, GError **error);

bool output_write_table(struct output *output, const struct table *table, GError **error);
/* Opens, writes and closes. A format that cannot hold a table is an error. */
bool output_table(const struct options *options, const struct table *table, GError **error);
bool output_and_free_table(const struct options *options, struct table *table, GError **error);
/* Prints on stdout. */
bool output_print(const GString *text, GError **error);

/* One line on stderr after "hwtop: ", with outside text escaped. */
void output_message(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Prints each of the source's waiting notices as a message. */
void output_notices(struct source *source);
void output_each_notice(const GPtrArray *notices);
/* Prints each as a message, and frees them. */
void output_lines(char **lines);
/* The same for the reasons why --fail-above fails; it is an error if there are any. */
bool output_check_limit(const struct options *options, char **failures, GError **error);
/* A line on stderr that the next one replaces; nothing unless that is a terminal. "" clears it. */
void output_progress(const char *format, ...) G_GNUC_PRINTF(1, 2);
