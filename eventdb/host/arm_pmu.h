/* Arm's PMU counts 0 for an event that it lacks, but sysfs lists the common ones that it has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum arm_support {
    ARM_MAY_COUNT, /* listed, seen to count, or not an event that sysfs would list */
    ARM_LACKS,
    ARM_SILENT,   /* a hypervisor may have hidden it, but it counted nothing in a trial */
    ARM_EMULATED, /* not listed, but nor are events that every real core has */
};

enum arm_support arm_pmu_support(const char *pmu, uint64_t code);

/* The common event that Linux counts for a generic one on every Arm core, if the PMU lists it. */
bool arm_pmu_generic_code(const char *pmu, const char *generic, uint64_t *code);
