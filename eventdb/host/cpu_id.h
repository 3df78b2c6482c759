/* The processor id that a core's `match` is compared with:
 *   GenuineIntel-6-8F-4    vendor, decimal family, hexadecimal model and stepping
 *   arm-41-d03-04          MIDR implementer and part, then variant and revision
 *   power-003a             the upper half of the PVR
 *   riscv-0x5b7-0x0-0x0    mvendorid, marchid and mimpid
 *   s390-3931              the machine type */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CPU_ID_SIZE = 64
};

/* The id of the CPUs in a list such as "0-3,8", of core type `type`; "" if there is none to read.
 * $HWTOP_CPUID replaces it: one id, or one for each core type with commas between. */
void cpu_id_read(char id[CPU_ID_SIZE], const char *cpus, size_t type);
void cpu_id_from_midr(char id[CPU_ID_SIZE], uint64_t midr);
/* For RISC-V and s390, from the text of /proc/cpuinfo; "" for any other. */
void cpu_id_from_cpuinfo(char id[CPU_ID_SIZE], const char *text);

/* Whether an extended regular expression matches the whole id, with or without its stepping. */
bool cpu_id_matches(const char *id, const char *pattern);

/* The time stamp counter's frequency in hertz, or 0 where the processor does not say. */
double cpu_id_tsc_frequency(void);

/* Whether an x86 processor says that a hypervisor runs it. False under $HWTOP_CPUID. */
bool cpu_id_is_virtual(void);
/* False only if an x86 processor says that its cores are of one type. True under $HWTOP_CPUID. */
bool cpu_id_may_be_hybrid(void);
