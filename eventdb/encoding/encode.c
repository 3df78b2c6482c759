#include "eventdb/encoding/encode.h"

#include "base/text.h"
#include "eventdb/encoding/obstacle.h"
#include "eventdb/encoding/raw_code.h"
#include "eventdb/host/arm_pmu.h"
#include "eventdb/host/pmu.h"
#include "eventdb/host/sysfs.h"
#include "eventdb/host/tracefs.h"
#include "eventdb/task_event.h"

#include <linux/hw_breakpoint.h>
#include <string.h>

#define ARM_MAX_CODE 0xffff

static struct encoding *append(GArray *encodings, uint32_t type, struct config config)
{
    struct encoding encoding = {.attr = {.size = sizeof encoding.attr, .type = type}};
    encoding.attr.config = config.words[0];
    encoding.attr.config1 = config.words[1];
    encoding.attr.config2 = config.words[2];
    g_array_append_val(encodings, encoding);
    return &g_array_index(encodings, struct encoding, encodings->len - 1);
}

/* `event` is one of the kernel's generic hardware or cache events. */
static void encode_generic(const struct machine *machine, const struct core_type *type,
                           uint32_t pmu_number, const struct event *event, GArray *encodings)
{
    uint32_t number = g_str_equal(event->pmu, "hardware") ? PERF_TYPE_HARDWARE : PERF_TYPE_HW_CACHE;
    struct config config = {{event->code}};
    if (machine->type_count > 1) {
        /* Arm's driver takes a PMU in the upper half of config only from Linux 6.6. */
        uint64_t code = 0;
        const bool is_raw = arch_by_id(type->id, type->pmu)->has_common_events &&
                            arm_pmu_generic_code(type->pmu, event->name, &code);
        config.words[0] = is_raw ? code : event->code | (uint64_t)pmu_number << PERF_PMU_TYPE_SHIFT;
        number = is_raw ? pmu_number : number;
    }
    append(encodings, number, config)->cpus = type->cpus;
}

/* The generic event to open in place of the core's own, or NULL. That is for an event without a
 * code, and for cycles and instructions: only those mean the same in every driver, and the kernel
 * knows when a fixed counter has its own encoding. */
static const struct event *safe_generic(const struct machine *machine, const struct event *event)
{
    g_auto(GStrv) names = text_split_list(event->generic);
    for (char **name = names; *name; name++) {
        if (!event->has_code ||
            (machine->type_count == 1 && text_list_has("cycles instructions", *name))) {
            const struct event *generic = core_find_event(catalog_generic(machine->catalog), *name);
            return generic && generic->pmu && event_uses_core_counter(generic) ? generic : NULL;
        }
    }
    return NULL;
}

static bool check_arm_event(const struct core_type *type, uint64_t code, const char **doubt,
                            GError **error)
{
    if (code > ARM_MAX_CODE) {
        return error_failed(error, "Arm's event codes end at %#x", ARM_MAX_CODE);
    }
    const enum arm_support support = arm_pmu_support(type->pmu, code);
    if (support == ARM_EMULATED) {
        *doubt = "this PMU looks emulated, and does not list the event";
    }
    if (support == ARM_SILENT) {
        return error_failed(error, "the kernel does not list the event, and it counted nothing in "
                                   "a trial; a hypervisor may filter it");
    }
    return support != ARM_LACKS || error_failed(error, "this PMU does not implement the event");
}

/* Intel's architecture defines the kernel's generic hardware events, but not its cache events. */
static bool differs_on_hidden_type(const struct machine *machine, const struct event *event)
{
    const struct core *hidden = NULL;
    for (size_t i = 0; (hidden = machine_hidden_core(machine, i)); i++) {
        const struct event *other = core_find_event(hidden, event->name);
        if (event->pmu ? !g_str_equal(event->pmu, "hardware")
                       : !other || other->code != event->code || other->umask != event->umask ||
                             !g_str_equal(other->terms, event->terms)) {
            return true;
        }
    }
    return false;
}

static bool encode_on_core(const struct machine *machine, const struct core_type *type,
                           uint32_t number, const struct event *event, GArray *encodings,
                           GError **error)
{
    if (differs_on_hidden_type(machine, event)) {
        return error_failed(error, "the kernel or a hypervisor does not tell P-cores from E-cores "
                                   "here, and the event is not the same on both");
    }
    const struct event *generic = event->pmu ? event : safe_generic(machine, event);
    if (event->kind == EVENT_CORE_TIME) {
        generic = core_find_event(catalog_generic(machine->catalog), "cycles");
    }
    if (generic) {
        encode_generic(machine, type, number, generic, encodings);
        return true;
    }
    if (!event->has_code) {
        return error_failed(error, "no code is known for it");
    }
    /* Without the PERF_METRICS register, top-down events may still open, and count nothing. */
    if (*event->leader && event->code == 0 &&
        !pmu_find_event(type->pmu, "topdown-retiring", &(struct pmu_event){0})) {
        return error_failed(error, "the kernel offers no topdown events here; most hypervisors "
                                   "hide them, and Linux before 5.10 lacks them");
    }
    g_autofree char *terms = raw_code_terms(type->core, event);
    struct config config = {0};
    const char *doubt = NULL;
    if (!terms_apply(terms, (struct term_layout){.pmu = type->pmu}, &config, error) ||
        (arch_by_id(type->id, type->pmu)->has_common_events &&
         !check_arm_event(type, config.words[0], &doubt, error))) {
        return false;
    }
    struct encoding *encoding = append(encodings, number, config);
    encoding->cpus = type->cpus;
    encoding->doubt = doubt;
    return true;
}

static bool encode_on_instance(const char *pmu, const char *terms, GArray *encodings,
                               GError **error)
{
    uint32_t number = 0;
    struct config config = {0};
    if (!pmu_type(pmu, &number)) {
        return error_failed(error, "the type of the PMU %s cannot be read", pmu);
    }
    if (!terms_apply(terms, (struct term_layout){.pmu = pmu}, &config, error)) {
        return false;
    }
    struct encoding *encoding = append(encodings, number, config);
    char cpus[SYSFS_VALUE_SIZE];
    encoding->system_only = pmu_read(pmu, "cpumask", cpus, sizeof cpus);
    encoding->cpus = encoding->system_only ? g_intern_string(cpus) : NULL;
    return true;
}

static bool encode_on_other(const struct core *core, const struct event *event, GArray *encodings,
                            GError **error)
{
    g_auto(GStrv) instances = pmu_instances(event->pmu);
    g_autofree char *terms = raw_code_terms(core, event);
    const guint before = encodings->len;
    for (char **pmu = instances; *pmu; pmu++) {
        if (!encode_on_instance(*pmu, terms, encodings, error)) {
            g_array_set_size(encodings, before);
            return false;
        }
    }
    return instances[0] || error_failed(error, "this machine has no PMU named %s", event->pmu);
}

static void encode_breakpoint(const struct event *event, GArray *encodings)
{
    struct perf_event_attr *attr =
        &append(encodings, PERF_TYPE_BREAKPOINT, (struct config){0})->attr;
    attr->bp_addr = event->code;
    attr->bp_len = event->umask;
    attr->bp_type = (strchr(event->terms, 'r') ? HW_BREAKPOINT_R : 0) |
                    (strchr(event->terms, 'w') ? HW_BREAKPOINT_W : 0) |
                    (strchr(event->terms, 'x') ? HW_BREAKPOINT_X : 0);
}

static enum encode_result encode_tracepoint(const struct event *event, GArray *encodings,
                                            GError **error)
{
    uint64_t id = event->code;
    const enum tracefs_result result =
        event->has_code ? TRACEFS_FOUND : tracefs_id(event->name, &id, error);
    if (result == TRACEFS_FOUND) {
        append(encodings, PERF_TYPE_TRACEPOINT, (struct config){{id}});
        return ENCODE_DONE;
    }
    return result == TRACEFS_CLOSED ? ENCODE_DENIED : ENCODE_UNSUPPORTED;
}

enum encode_result event_encode(const struct machine *machine, size_t type,
                                const struct event *event, GArray *encodings, GError **error)
{
    g_assert(type < machine->type_count);
    const struct core_type *core_type = &machine->types[type];
    bool done = true;
    const char *obstacle = event_obstacle(core_type->core, event);
    if (obstacle) {
        done = error_failed(error, "%s", obstacle);
    } else if (event_uses_core_counter(event)) {
        uint32_t number = 0;
        if (!core_type->pmu || !pmu_type(core_type->pmu, &number)) {
            error_failed(error, "this machine has no hardware counters (no PMU)");
            return ENCODE_NO_PMU;
        }
        done = encode_on_core(machine, core_type, number, event, encodings, error);
    } else if (g_str_equal(event->pmu, "tracepoint")) {
        return encode_tracepoint(event, encodings, error);
    } else if (g_str_equal(event->pmu, "software")) {
        append(encodings, PERF_TYPE_SOFTWARE, (struct config){{event->code}});
    } else if (g_str_equal(event->pmu, "breakpoint")) {
        encode_breakpoint(event, encodings);
    } else if (!task_event_of(event)) {
        done = encode_on_other(core_type->core, event, encodings, error);
    }
    return done ? ENCODE_DONE : ENCODE_UNSUPPORTED;
}
