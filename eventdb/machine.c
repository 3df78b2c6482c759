#include "eventdb/machine.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "eventdb/host/cpu_list.h"
#include "eventdb/host/pmu.h"
#include "eventdb/host/sysfs.h"

#include <string.h>

#define CPUS "devices/system/cpu"

static void find_core_type(struct machine *machine, size_t index, const char *pmu)
{
    struct core_type *type = &machine->types[index];
    char cpus[SYSFS_VALUE_SIZE] = "0";
    if (pmu && pmu_read(pmu, "cpus", cpus, sizeof cpus) && machine->type_count > 1) {
        type->cpus = g_intern_string(cpus);
    }
    type->pmu = g_intern_string(pmu);
    cpu_id_read(type->id, cpus, index);
    type->core = catalog_core_for_id(machine->catalog, type->id, pmu);
}

/* A kernel that does not know a hybrid processor calls its PMU "cpu". One that does takes every
 * virtual CPU for a P-core, wherever the hypervisor runs it. */
static bool hides_core_types(const struct machine *machine)
{
    const struct core_type *type = &machine->types[0];
    return machine->type_count == 1 && type->pmu &&
           arch_hybrid_type(type->core->pmu) == HYBRID_PERFORMANCE &&
           (cpu_id_is_virtual() ||
            (arch_hybrid_type(type->pmu) == HYBRID_NONE && cpu_id_may_be_hybrid()));
}

const struct core *machine_hidden_core(const struct machine *machine, size_t index)
{
    static const char *const PMUS[] = {"cpu_atom", "cpu_lowpower"};
    return machine->hides_core_types && index < G_N_ELEMENTS(PMUS)
               ? catalog_core_for_id(machine->catalog, machine->types[0].id, PMUS[index])
               : NULL;
}

struct machine *machine_new_host(struct catalog *catalog)
{
    g_auto(GStrv) pmus = pmu_core_names();
    struct machine *machine = g_new0(struct machine, 1);
    machine->catalog = catalog;
    machine->is_host = true;
    machine->type_count = CLAMP(g_strv_length(pmus), 1, MACHINE_MAX_CORE_TYPES);
    machine->omitted_types = pmus[0] ? g_strv_length(pmus) - machine->type_count : 0;
    find_core_type(machine, 0, pmus[0]);
    for (size_t i = 1; i < machine->type_count; i++) {
        find_core_type(machine, i, pmus[i]);
    }
    machine->hides_core_types = hides_core_types(machine);
    int64_t watchdog = 0;
    machine->has_watchdog = pmus[0] && !machine_traits(machine, 0)->watchdog_uses_timer &&
                            file_read_integer("/proc/sys/kernel/nmi_watchdog", &watchdog) &&
                            watchdog > 0;
    machine->breakpoint_slots = machine->types[0].core->traits->has_one_breakpoint ? 1 : 4;
    return machine;
}

struct machine *machine_new_for_core(struct catalog *catalog, const char *core, GError **error)
{
    const struct core *found = catalog_core(catalog, core, error);
    if (!found) {
        return NULL;
    }
    const struct machine machine = machine_of_core(catalog, found);
    return g_memdup2(&machine, sizeof machine);
}

struct machine machine_of_core(struct catalog *catalog, const struct core *core)
{
    return (struct machine){.catalog = catalog,
                            .type_count = 1,
                            .types = {{.core = core}},
                            .breakpoint_slots = core->traits->has_one_breakpoint ? 1 : 4};
}

size_t machine_find_type(const struct machine *machine, const char *core)
{
    size_t type = 0;
    while (type < machine->type_count && !g_str_equal(machine->types[type].core->name, core)) {
        type++;
    }
    return type;
}

void machine_free(struct machine *machine)
{
    g_free(machine);
}

/* How many different texts the CPUs have in a file; with NULL, how many CPUs there are. */
static double count_cpu_texts(const char *file)
{
    g_auto(GStrv) names = sysfs_list(CPUS);
    g_autoptr(GHashTable) texts = text_table_new(g_free, NULL);
    for (char **name = names; *name; name++) {
        char text[SYSFS_VALUE_SIZE];
        if (g_str_has_prefix(*name, "cpu") && g_ascii_isdigit((*name)[3]) &&
            (!file || sysfs_read(text, sizeof text, CPUS "/%s/%s", *name, file))) {
            g_hash_table_add(texts, g_strdup(file ? text : *name));
        }
    }
    return g_hash_table_size(texts);
}

/* A size of the host, or 0 for another name and where the kernel does not say. */
static double host_size(const struct core_type *type, const char *name)
{
    if (text_equal_caseless(name, "num_cpus")) {
        return count_cpu_texts(NULL);
    }
    if (text_equal_caseless(name, "num_cpus_online")) {
        g_autoptr(GArray) online = cpu_list_online(NULL);
        return online ? online->len : 0;
    }
    if (text_equal_caseless(name, "num_cores")) {
        return count_cpu_texts("topology/thread_siblings_list");
    }
    if (text_list_has("num_dies num_packages", name)) {
        const double dies =
            text_equal_caseless(name, "num_dies") ? count_cpu_texts("topology/die_cpus_list") : 0;
        return dies > 0 ? dies : count_cpu_texts("topology/core_siblings_list");
    }
    if (text_equal_caseless(name, "system_tsc_freq")) {
        return cpu_id_tsc_frequency();
    }
    char text[NUMBER_SIZE];
    uint64_t slots = 0;
    if (text_equal_caseless(name, "slots") && type->pmu &&
        pmu_read(type->pmu, "caps/slots", text, sizeof text)) {
        number_parse_count(text, &slots);
    }
    return (double)slots;
}

bool machine_literal(const struct machine *machine, size_t type, const char *name, double *value)
{
    if (core_find_literal(machine->types[type].core, name, value)) {
        return true;
    }
    if (text_equal_caseless(name, "user_reference_hz")) {
        *value = machine->user_reference_hz;
        return true;
    }
    char text[8] = "";
    if (text_list_has("smt_on core_wide", name)) {
        const bool smt = machine->is_host && sysfs_read(text, sizeof text, CPUS "/smt/active") &&
                         g_str_equal(text, "1");
        /* A count is sure to cover a whole core only where that has one thread. */
        *value = text_equal_caseless(name, "smt_on") ? smt : !smt;
        return true;
    }
    if (text_equal_caseless(name, "has_pmem")) {
        g_autofree char *path = g_strconcat(sysfs_root(), "/firmware/acpi/tables/NFIT", NULL);
        *value = machine->is_host && g_file_test(path, G_FILE_TEST_EXISTS);
        return true;
    }
    *value = machine->is_host ? host_size(&machine->types[type], name) : 0;
    return *value > 0;
}

bool machine_literal_needs_host(const char *name)
{
    return text_list_has("num_cpus num_cpus_online num_cores num_dies num_packages system_tsc_freq "
                         "slots",
                         name);
}

bool machine_matches_id(const struct machine *machine, size_t type, const char *id)
{
    const char *own = machine->types[type].id;
    uint64_t midr = 0;
    if (arch_by_id(own, NULL)->mapfile_key != MAPFILE_KEY_MIDR || !number_parse_count(id, &midr)) {
        return *own && !strpbrk(id, "{\\") && cpu_id_matches(own, id);
    }
    /* As in perf, a MIDR stands for that revision of the part and all later ones. */
    char wanted[CPU_ID_SIZE];
    cpu_id_from_midr(wanted, midr);
    return g_ascii_strncasecmp(own, wanted, strlen("arm-41-d03")) == 0 &&
           g_ascii_strcasecmp(own, wanted) >= 0;
}

unsigned machine_source_count(const struct machine *machine, const struct event *event)
{
    if (!machine->is_host || event_uses_core_counter(event)) {
        return 1;
    }
    g_auto(GStrv) instances = pmu_instances(event->pmu);
    return MAX(g_strv_length(instances), 1);
}
