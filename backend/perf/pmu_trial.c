#include "backend/perf/pmu_trial.h"

#include "backend/perf/open.h"
#include "base/number.h"
#include "eventdb/encoding/encode.h"

#include <errno.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#define LONGEST_WAIT_NS (200 * NS_PER_MS)
#define AMPLE_RUN_NS NS_PER_MS

/* Arm's limit, and more than any other architecture has. */
enum {
    MOST_COUNTERS = 32
};

enum cycles_trial pmu_trial_cycles(bool waits, int *refusal)
{
    struct perf_event_attr attr = perf_dummy();
    attr.type = PERF_TYPE_HARDWARE;
    attr.config = PERF_COUNT_HW_CPU_CYCLES;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    const int fd = perf_open(&attr, perf_site_of_task(0), -1);
    *refusal = fd < 0 ? errno : 0;
    if (fd < 0) {
        return CYCLES_NOT_COUNTED;
    }
    const uint64_t deadline = number_now_ns() + LONGEST_WAIT_NS;
    struct {
        uint64_t cycles, running;
    } count = {0};
    while (read(fd, &count, sizeof count) > 0 && count.cycles == 0 &&
           count.running < AMPLE_RUN_NS && (waits || count.running > 0) &&
           number_now_ns() < deadline) {
    }
    close(fd);
    return count.cycles > 0                ? CYCLES_ADVANCE
           : count.running >= AMPLE_RUN_NS ? CYCLES_STAND_STILL
                                           : CYCLES_NOT_COUNTED;
}

double pmu_trial_tsc_frequency(void)
{
    const struct perf_event_attr attr = perf_dummy();
    const int fd = perf_open(&attr, perf_site_of_task(0), -1);
    if (fd < 0) {
        return 0;
    }
    const size_t size = (size_t)sysconf(_SC_PAGESIZE);
    struct perf_event_mmap_page *page = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    if (page == MAP_FAILED) {
        return 0;
    }
    /* A tick lasts time_mult / 2^time_shift nanoseconds. */
    const double hertz = page->cap_user_time && page->time_mult
                             ? round(ldexp(NS_PER_SECOND, page->time_shift) / page->time_mult)
                             : 0;
    munmap(page, size);
    return hertz;
}

/* Opens a generic event in a group that never runs. Arm's driver checks a disabled leader for room
 * only if an exec would enable it. Returns a descriptor or -1. */
static int open_generic(const struct machine *host, size_t type, const char *name, int leader)
{
    const struct event *event = core_find_event(catalog_generic(host->catalog), name);
    g_autoptr(GArray) encodings = g_array_new(false, false, sizeof(struct encoding));
    if (event_encode(host, type, event, encodings, NULL) != ENCODE_DONE) {
        return -1;
    }
    struct perf_event_attr attr = g_array_index(encodings, struct encoding, 0).attr;
    attr.exclude_kernel = attr.exclude_hv = attr.exclude_guest = 1;
    attr.disabled = attr.enable_on_exec = leader < 0;
    return perf_open(&attr, perf_site_of_task(0), leader);
}

/* Fills a group with copies of one event until the driver refuses it. Cycles and instructions have
 * counters of their own if they can join even then. */
static struct found_counters fill_group(const struct machine *host, size_t type, const char *filler)
{
    int fds[MOST_COUNTERS + 2];
    unsigned count = 0;
    while (count < MOST_COUNTERS &&
           (fds[count] = open_generic(host, type, filler, count ? fds[0] : -1)) >= 0) {
        count++;
    }
    /* One is no answer: on POWER, an event may need one particular counter. */
    struct found_counters found = {0};
    if (count > 1 && count < MOST_COUNTERS && errno == EINVAL) {
        found.general = count;
        found.has_cycles = (fds[count] = open_generic(host, type, "cycles", fds[0])) >= 0;
        count += found.has_cycles;
        found.has_instructions =
            (fds[count] = open_generic(host, type, "instructions", fds[0])) >= 0;
        count += found.has_instructions;
    }
    while (count > 0) {
        close(fds[--count]);
    }
    return found;
}

void pmu_trial_find_counters(struct machine *host)
{
    for (size_t i = 0; i < host->type_count; i++) {
        struct core_type *type = &host->types[i];
        if (type->pmu && type->core->counters_assumed) {
            /* Every Arm core has instructions, and takes them on its general counters. */
            const bool is_arm = machine_traits(host, i)->has_common_events;
            type->found = fill_group(host, i, is_arm ? "instructions" : "branch-misses");
        }
    }
}
