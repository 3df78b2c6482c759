/* Reads the groups of a target of CPUs, CPU by CPU. */
#pragma once

#include "backend/model/frame_builder.h"
#include "backend/sources/count/open_groups.h"
#include "eventdb/host/topology.h"

struct cpu_rows;

struct cpu_rows *cpu_rows_new(const struct open_target *target, enum topology_level level);
void cpu_rows_free(struct cpu_rows *rows);

/* Adds to the total of a frame that has no other scope, and with `per_cpu`, a scope for each. */
void cpu_rows_fill(struct cpu_rows *rows, const GPtrArray *open_groups, bool per_cpu,
                   struct frame_builder *builder);
