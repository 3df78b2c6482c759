/* The PMUs that the running kernel lists in sysfs. Free each list with g_strfreev. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

char **pmu_names(void);
/* Those that count on the cores, in the order of their first CPUs. */
char **pmu_core_names(void);
/* The PMU of that name, or else its numbered instances. "uncore_" may be left out. */
char **pmu_instances(const char *name);
/* How much of the name is left without an instance number. */
size_t pmu_stem_length(const char *name);

/* Reads a file of the PMU, such as "cpumask" or "caps/slots". */
bool pmu_read(const char *pmu, const char *file, char *buffer, size_t size);
bool pmu_type(const char *pmu, uint32_t *type);
/* Reads the bits of a term from the PMU's "format" folder. */
bool pmu_locate_term(const char *pmu, const char *name, char *place, size_t size);

struct pmu_event {
    char terms[256];
    char unit[64];
    double scale;
};

char **pmu_event_names(const char *pmu);
/* An event that the kernel names, as spelled or in lower case. */
bool pmu_find_event(const char *pmu, const char *name, struct pmu_event *event);
