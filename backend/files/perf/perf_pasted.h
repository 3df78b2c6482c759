/* perf's text as people keep it: copied from a terminal, a web page, a mail or a CI job's log. */
#pragma once

#define PERF_TITLE "Performance counter stats for "

/* Gives the line as perf printed it, without leading blanks; it changes `text`. What stands before
 * a title, such as a time or "> ", is kept in *prefix and taken off the later lines too. That
 * starts as NULL; free it with g_free. */
char *perf_pasted_restore(char *text, char **prefix);
