#include "backend/doctor/setup.h"

#include "backend/perf/open.h"
#include "backend/perf/pmu_trial.h"
#include "backend/sources/bpf/bpf_backend.h"
#include "base/file.h"
#include "eventdb/host/sysfs.h"
#include "eventdb/sources/libpfm.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

static void name_hypervisor(char *name, size_t size)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __cpuid(1, eax, ebx, ecx, edx);
    if (ecx >> 31) {
        unsigned signature[4] = {0};
        __cpuid(0x40000000, eax, signature[0], signature[1], signature[2]);
        const char *text = (const char *)signature;
        g_strlcpy(name, g_str_has_prefix(text, "KVM") ? "KVM" : *text ? text : "unnamed", size);
    }
}
#else
static void name_hypervisor(char *name, size_t size)
{
    static const struct {
        const char *file, *sign, *name;
    } signs[] = {
        {"hypervisor/type", "xen", "Xen"},
        {"firmware/devicetree/base/compatible", "dummy-virt", "QEMU or KVM"},
        {"firmware/devicetree/base/compatible", "qemu", "QEMU or KVM"},
        {"class/dmi/id/product_name", "metal", ""},
        {"class/dmi/id/sys_vendor", "Amazon EC2", "Amazon EC2"},
        {"class/dmi/id/sys_vendor", "QEMU", "QEMU or KVM"},
        {"class/dmi/id/sys_vendor", "VMware", "VMware"},
        {"class/dmi/id/product_name", "Compute Engine", "Google Compute Engine"},
        {"class/dmi/id/product_name", "Virtual", "unnamed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        char text[SYSFS_VALUE_SIZE];
        if (sysfs_read(text, sizeof text, "%s", signs[i].file) && strstr(text, signs[i].sign)) {
            g_strlcpy(name, signs[i].name, size);
            return;
        }
    }
}
#endif

static bool is_in_user_namespace(void)
{
    char map[256];
    return file_read_small("/proc/self/uid_map", map, sizeof map) && !strstr(map, " 4294967295");
}

static int refusal_of(const struct perf_event_attr *attr, struct perf_site site)
{
    const int fd = perf_open(attr, site, -1);
    const int refusal = fd < 0 ? errno : 0;
    if (fd >= 0) {
        close(fd);
    }
    return refusal;
}

struct setup setup_probe(const struct machine *host)
{
    uint64_t id = 0;
    g_autofree char *valgrind = g_find_program_in_path("valgrind");
    struct setup setup = {.host = host,
                          .descriptor_limit = access_raise_descriptor_limit(),
                          .access = access_read(),
                          .in_user_namespace = is_in_user_namespace(),
                          .tracefs = tracefs_id("sched:sched_switch", &id, NULL),
                          .has_valgrind = valgrind != NULL,
                          .has_libpfm = libpfm_is_available()};
    if (setup.in_user_namespace) {
        setup.access.has_perfmon = setup.access.has_sys_admin = false;
    }
    struct perf_event_attr attr = perf_dummy();
    setup.cpus_refusal = refusal_of(&attr, perf_site_of_cpu(sched_getcpu(), -1));
    attr.exclude_kernel = 0;
    setup.kernel_refusal = refusal_of(&attr, perf_site_of_task(0));
    /* With two core types, the event is of one, and hwtop may be running on the other. */
    const bool is_hybrid = host->type_count > 1;
    const enum cycles_trial cycles = pmu_trial_cycles(!is_hybrid, &setup.cycles_refusal);
    setup.cycles_advance = cycles == CYCLES_ADVANCE ||
                           (is_hybrid && cycles == CYCLES_NOT_COUNTED && !setup.cycles_refusal);
    name_hypervisor(setup.hypervisor, sizeof setup.hypervisor);
    g_autoptr(GError) obstacle = NULL;
    if (!bpf_backend_try(&obstacle)) {
        g_strlcpy(setup.bpf_obstacle, obstacle->message, sizeof setup.bpf_obstacle);
    }
    return setup;
}
