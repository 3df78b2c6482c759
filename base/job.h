/* This process's place in a cluster job. */
#pragma once

#include "base/error.h"

/* The MPI or Slurm rank, from the environment; -1 outside a job. */
int job_rank(void);

/* Replaces %h with the host's name, %p with hwtop's PID, %r with the rank and %% with %. Fails for
 * %r outside a job, where files would collide. Free with g_free. */
char *job_expand_path(const char *pattern, GError **error);
