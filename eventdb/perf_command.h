/* The `perf stat` command that counts what a plan does, in the same groups. */
#pragma once

#include "eventdb/plan.h"

/* Quoted for a shell, without a target. NULL if perf can count none of it. Free with g_free. */
char *perf_command_text(const struct selection *selection, const struct plan *plan);
