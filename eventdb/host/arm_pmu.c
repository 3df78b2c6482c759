#include "eventdb/host/arm_pmu.h"

#include "eventdb/encoding/terms.h"
#include "eventdb/host/pmu.h"
#include "eventdb/host/sysfs.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    L1D_CACHE = 0x04,
    CPU_CYCLES = 0x11,
    CHAIN = 0x1e,
    STALL = 0x3c,
    STALL_SLOT_BACKEND = 0x3d,
    STALL_SLOT = 0x3f,
    TRIAL_ROUNDS = 16,
    TRIAL_DIVISIONS = 64,
};

/* Whether Linux, from 5.9, lists the event wherever the PMU has it. */
static bool would_be_listed(uint64_t code)
{
    static const uint64_t RANGES[][2] = {{0x1, CHAIN - 1}, {CHAIN + 1, 0x3f}, {0x4000, 0x4006},
                                         {0x4009, 0x400b}, {0x4020, 0x4022},  {0x4024, 0x4026}};
    for (size_t i = 0; i < G_N_ELEMENTS(RANGES); i++) {
        if (code >= RANGES[i][0] && code <= RANGES[i][1]) {
            return true;
        }
    }
    return false;
}

static bool find_code(const char *pmu, const char *name, uint64_t *code)
{
    struct pmu_event event;
    struct config config = {0};
    const bool found = pmu_find_event(pmu, name, &event) &&
                       terms_apply(event.terms, (struct term_layout){.pmu = pmu}, &config, NULL);
    *code = config.words[0];
    return found;
}

/* The enum arm_support of each code that the PMU lists or that had a trial. Neither ever changes.
 */
static GHashTable *known_codes(const char *pmu)
{
    static GData *by_path;
    g_autofree char *path = g_strconcat(sysfs_root(), pmu, NULL);
    GHashTable *codes = g_datalist_get_data(&by_path, path);
    if (!codes) {
        codes = g_hash_table_new(NULL, NULL);
        g_auto(GStrv) names = pmu_event_names(pmu);
        uint64_t code = 0;
        for (char **name = names; *name; name++) {
            if (find_code(pmu, *name, &code)) {
                g_hash_table_insert(codes, GSIZE_TO_POINTER(code), GINT_TO_POINTER(ARM_MAY_COUNT));
            }
        }
        g_datalist_set_data(&by_path, path, codes);
    }
    return codes;
}

/* A return from the kernel stalls the front end, and a chain of divisions the back end. */
static void stall_both_ends(void)
{
    volatile uint64_t quotient = UINT64_MAX, divisor = 1;
    for (unsigned round = 0; round < TRIAL_ROUNDS; round++) {
        getppid();
        for (unsigned i = 0; i < TRIAL_DIVISIONS; i++) {
            quotient = quotient / divisor;
        }
    }
}

/* Counts a stall event on this thread for some microseconds. */
static enum arm_support try_stall_event(const char *pmu, uint64_t code)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .config = code, .exclude_kernel = 1, .exclude_hv = 1};
    if (!pmu_type(pmu, &attr.type)) {
        return ARM_SILENT;
    }
    const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0) {
        /* No opening needs fewer rights, so the real one will fail too, and give the reason. */
        return errno == EACCES || errno == EPERM ? ARM_MAY_COUNT : ARM_SILENT;
    }
    stall_both_ends();
    uint64_t count = 0;
    const bool counts = read(fd, &count, sizeof count) == sizeof count && count > 0;
    close(fd);
    return counts ? ARM_MAY_COUNT : ARM_SILENT;
}

enum arm_support arm_pmu_support(const char *pmu, uint64_t code)
{
    GHashTable *codes = known_codes(pmu);
    void *known = NULL;
    if (g_hash_table_lookup_extended(codes, GSIZE_TO_POINTER(code), NULL, &known)) {
        return (enum arm_support)GPOINTER_TO_INT(known);
    }
    if (!g_hash_table_contains(codes, GSIZE_TO_POINTER(CPU_CYCLES))) {
        return ARM_MAY_COUNT;
    }
    if (!g_hash_table_contains(codes, GSIZE_TO_POINTER(L1D_CACHE))) {
        return ARM_EMULATED;
    }
    /* KVM hides the three slot events from a guest, since it makes PMMIR, which has the number of
     * slots, read as 0. It still counts them, unless its event filter forbids them: that looks the
     * same in sysfs, and reads 0. Only a trial tells. STALL came with them, and is not hidden. */
    if (code >= STALL_SLOT_BACKEND && code <= STALL_SLOT &&
        g_hash_table_contains(codes, GSIZE_TO_POINTER(STALL))) {
        const enum arm_support support = try_stall_event(pmu, code);
        g_hash_table_insert(codes, GSIZE_TO_POINTER(code), GINT_TO_POINTER(support));
        return support;
    }
    return would_be_listed(code) ? ARM_LACKS : ARM_MAY_COUNT;
}

bool arm_pmu_generic_code(const char *pmu, const char *generic, uint64_t *code)
{
    /* As in Linux's drivers/perf/arm_pmuv3.c; the first that is listed counts. */
    static const char *const MEANINGS[][2] = {
        {"cycles", "cpu_cycles"},
        {"instructions", "inst_retired"},
        {"cache-references", "l1d_cache"},
        {"cache-misses", "l1d_cache_refill"},
        {"branches", "br_retired"},
        {"branches", "pc_write_retired"},
        {"branch-misses", "br_mis_pred"},
        {"bus-cycles", "bus_cycles"},
        {"stalled-cycles-frontend", "stall_frontend"},
        {"stalled-cycles-backend", "stall_backend"},
        {"L1-dcache-loads", "l1d_cache"},
        {"L1-dcache-load-misses", "l1d_cache_refill"},
        {"L1-icache-loads", "l1i_cache"},
        {"L1-icache-load-misses", "l1i_cache_refill"},
        {"dTLB-loads", "l1d_tlb"},
        {"dTLB-load-misses", "l1d_tlb_refill"},
        {"iTLB-loads", "l1i_tlb"},
        {"iTLB-load-misses", "l1i_tlb_refill"},
        {"LLC-loads", "ll_cache_rd"},
        {"LLC-load-misses", "ll_cache_miss_rd"},
        {"branch-loads", "br_pred"},
        {"branch-load-misses", "br_mis_pred"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(MEANINGS); i++) {
        if (g_str_equal(MEANINGS[i][0], generic) && find_code(pmu, MEANINGS[i][1], code)) {
            return true;
        }
    }
    return false;
}
