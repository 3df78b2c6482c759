/* What decides how much can be counted on this machine. Finding it out changes nothing. */
#pragma once

#include "backend/perf/access.h"
#include "eventdb/host/tracefs.h"
#include "eventdb/machine.h"

struct setup {
    const struct machine *host;
    struct access access;
    bool in_user_namespace; /* where capabilities count for nothing, and `access` shows none */
    /* Each is 0, or the errno with which the kernel refused to count it. */
    int kernel_refusal, cpus_refusal, cycles_refusal;
    bool cycles_advance;
    char hypervisor[64];    /* "" when none is seen */
    char bpf_obstacle[160]; /* "" when the BPF program loads */
    uint64_t descriptor_limit;
    enum tracefs_result tracefs;
    bool has_valgrind, has_libpfm;
};

struct setup setup_probe(const struct machine *host);
