/* Finds the processes whose dumps do not add up to what they did. Callgrind dumps before libc's
 * fork and exec, and at exit. Any other way of forking, replacing or ending a process leaves a gap.
 */
#pragma once

#include "backend/files/callgrind/callgrind_parser.h"

struct simulate_gaps;

/* For a command that is about to become Valgrind. */
struct simulate_gaps *simulate_gaps_new(uint64_t pid);
void simulate_gaps_free(struct simulate_gaps *gaps);

/* Valgrind has started in a process, after a fork or an exec. False if that dropped costs. */
bool simulate_gaps_start(struct simulate_gaps *gaps, uint64_t pid);
/* False if the part repeats costs of its parent. */
bool simulate_gaps_add(struct simulate_gaps *gaps, const struct callgrind_part *part);
/* The PIDs, as pointers, that have started and made no last dump. Free with g_list_free. */
GList *simulate_gaps_unfinished(const struct simulate_gaps *gaps);
