/* What the running kernel lists: the events of its PMUs but the cores', and its tracepoints. */
#pragma once

#include "eventdb/core.h"

void kernel_add_events(struct core *generic);
