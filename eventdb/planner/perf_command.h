/* The `perf stat` command that counts a selection, in the planner's groups. */
#pragma once

#include "eventdb/selection/selection.h"

/* Quoted for a shell, without a target. NULL if perf can count none of it. Free with g_free. */
char *perf_command_text(const struct selection *selection);
