/* What hwtop compare says. Each function needs rounds_compare to have been called. */
#pragma once

#include "backend/compare/rounds.h"

/* A row for each command and event. Free with table_free. */
struct table *rounds_report_table(const struct rounds *rounds);
/* The same for a terminal, in a paragraph for each command. */
void rounds_report_append(GString *out, const struct rounds *rounds);
/* A line for each later command, such as "'b' against 'a': 2.16 ± 0.04 times faster". The commands
 * in them are outside text. Free with g_strfreev. */
char **rounds_report_sentences(const struct rounds *rounds);
