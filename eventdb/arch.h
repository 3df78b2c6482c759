/* What differs between processor architectures. Code asks for a trait, and never tests a name. */
#pragma once

#include <stdbool.h>

/* Where the terms of a raw event go in perf_event_attr's `config`. */
enum code_layout {
    CODE_LAYOUT_WHOLE, /* the event's code is all of it */
    CODE_LAYOUT_INTEL,
    CODE_LAYOUT_AMD,
};

/* What the first column of Linux's mapfile.csv holds. */
enum mapfile_key {
    MAPFILE_KEY_NONE,
    MAPFILE_KEY_ID,        /* a pattern for the processor id */
    MAPFILE_KEY_BARE_ID,   /* the same without `id_prefix` */
    MAPFILE_KEY_MIDR,      /* the value of Arm's register */
    MAPFILE_KEY_PVR,       /* a pattern for POWER's register */
    MAPFILE_KEY_S390_TYPE, /* a pattern that starts with the maker and the machine type */
};

struct arch_traits {
    const char *name;      /* as `arch` in a core's file */
    const char *vendor;    /* of a core whose source names none */
    const char *id_prefix; /* how its processor ids start: see host/cpu_id.h */
    enum mapfile_key mapfile_key;
    const char *only_vendors; /* whose cores the row is for, or NULL for all */
    bool has_vendor_folders; /* Linux's event data names the vendor, by a folder above the core's */
    enum code_layout code_layout;
    bool layout_is_unknown;      /* only a running kernel can check an event's terms */
    const char *extra_registers; /* as `registers` in a core's file, or NULL */
    /* The cores whose event codes name a counter in bits 16 to 19, or NULL. */
    const char *cores_with_counter_in_code;
    /* The cores that count all their events in the same domains at any one time, or NULL. */
    const char *cores_with_shared_domains;
    bool has_common_events;       /* all cores share Arm's event numbers and its cycle counter */
    bool has_event_synonyms;      /* the vendor gives one encoding several names on purpose */
    bool kernel_checks_pairs;     /* it refuses some pairs of events though counters are free */
    bool watchdog_uses_timer;     /* so the NMI watchdog holds no counter */
    bool exec_breakpoint_is_long; /* its length must be sizeof(long), not an instruction's 4 */
    bool has_hypervisor_mode;     /* which its cores can count apart from the kernel's */
    bool ignores_guest_mode;      /* its driver takes the modifiers G and H, to no effect */
    bool has_one_breakpoint;      /* the others have four */
};

/* By a core's `arch` and `vendor`. An unknown architecture has no special traits. */
const struct arch_traits *arch_by_name(const char *name, const char *vendor);
/* By the name of a sysfs PMU, which may be NULL, or else by a processor id. */
const struct arch_traits *arch_by_id(const char *id, const char *pmu);
/* By the name that libpfm4 or Linux's event data gives a core of that architecture. */
const struct arch_traits *arch_by_core_name(const char *name, const char *core);

/* The core types of Intel's hybrid processors. */
enum hybrid_type {
    HYBRID_NONE,
    HYBRID_EFFICIENCY,
    HYBRID_PERFORMANCE,
    HYBRID_LOW_POWER,
};

/* The first type whose PMU is in the list, which may be NULL. */
enum hybrid_type arch_hybrid_type(const char *pmus);
