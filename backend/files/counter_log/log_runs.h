/* Parts a counter log's counts into runs. The nth count of a counter is of the nth run. */
#pragma once

#include "backend/files/counter_log/log_parser.h"

/* Sets each benchmark's `runs` and `width`, and orders its counts. It fails if the log is
 * incomplete or too large. */
bool log_runs_find(const struct log_file *file, struct input *input, GError **error);
/* For a table of that many runs. */
bool log_runs_check_size(const struct log_file *file, uint64_t runs, const struct input *input,
                         GError **error);
