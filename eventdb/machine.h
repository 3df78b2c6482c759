/* What a selection is resolved and planned for: the host, or one core from the catalog. */
#pragma once

#include "eventdb/catalog.h"
#include "eventdb/host/cpu_id.h"

enum {
    MACHINE_MAX_CORE_TYPES = 4
};

/* What the kernel says of a core that has no data on its counters. */
struct found_counters {
    unsigned general;                  /* 0 when that is not known */
    bool has_cycles, has_instructions; /* on a further counter of their own */
};

struct core_type {
    const struct core *core;
    const char *pmu;      /* its sysfs PMU; NULL off the host, and where the kernel has no PMU */
    const char *cpus;     /* the list of its CPUs where there are several types; else NULL */
    char id[CPU_ID_SIZE]; /* "" off the host */
    struct found_counters found;
};

struct machine {
    struct catalog *catalog;
    bool is_host;
    size_t type_count; /* at least 1; more on big.LITTLE and Intel hybrid */
    struct core_type types[MACHINE_MAX_CORE_TYPES];
    size_t omitted_types; /* of the host, beyond those that fit */
    bool has_watchdog;    /* the NMI watchdog holds a counter */
    unsigned breakpoint_slots;
    /* Its one PMU may stand for an Intel hybrid's E-cores as well as for the P-cores of `types`. */
    bool hides_core_types;
    /* The rate of reference cycles, where only they can time what is counted in user mode; or 0. */
    double user_reference_hz;
};

/* Finds the cores from CPUID, MIDR or PVR; an unknown one is "generic". */
struct machine *machine_new_host(struct catalog *catalog);
struct machine *machine_new_for_core(struct catalog *catalog, const char *core, GError **error);
void machine_free(struct machine *machine);
/* The same as a value, which needs no freeing. */
struct machine machine_of_core(struct catalog *catalog, const struct core *core);

/* The first core type with the core of that name, or `type_count`. */
size_t machine_find_type(const struct machine *machine, const char *core);

/* The cores of the types that the machine hides, by an index from 0; NULL after the last. */
const struct core *machine_hidden_core(const struct machine *machine, size_t index);

/* A formula's #literal, without the "#", in any letter case: the core's own, or one of perf's
 * (smt_on, num_cpus_online, core_wide, system_tsc_freq, ...). */
bool machine_literal(const struct machine *machine, size_t type, const char *name, double *value);
/* Whether it is one of those that only a running machine has a value for. */
bool machine_literal_needs_host(const char *name);
/* The formula functions strcmp_cpuid_str and source_count. */
bool machine_matches_id(const struct machine *machine, size_t type, const char *id);
unsigned machine_source_count(const struct machine *machine, const struct event *event);

/* The traits of the processor itself, which hold even where its core is unknown. */
static inline const struct arch_traits *machine_traits(const struct machine *machine, size_t type)
{
    return arch_by_id(machine->types[type].id, machine->types[type].pmu);
}

static inline unsigned machine_general_counters(const struct machine *machine, size_t type)
{
    const struct core_type *own = &machine->types[type];
    return own->found.general ? own->found.general : own->core->general_count;
}

static inline bool machine_lacks_pmu(const struct machine *machine)
{
    return machine->is_host && !machine->types[0].pmu;
}
