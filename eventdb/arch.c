#include "eventdb/arch.h"

#include "base/text.h"

#define X86_TRAITS MAPFILE_KEY_ID, .has_event_synonyms = true, .exec_breakpoint_is_long = true

static const struct arch_traits TRAITS[] = {
    {"x86", "AMD", "AuthenticAMD", X86_TRAITS, .code_layout = CODE_LAYOUT_AMD,
     .only_vendors = "AMD Hygon"},
    {"x86", "Intel", "GenuineIntel", X86_TRAITS, .code_layout = CODE_LAYOUT_INTEL,
     .extra_registers = "offcore_rsp=2 ldlat=1 frontend=1"},
    {"arm64", "Arm", "arm-", MAPFILE_KEY_MIDR, .has_vendor_folders = true,
     .has_common_events = true, .has_hypervisor_mode = true},
    {"arm", "Arm", .has_common_events = true}, /* 32 bits; only imports bring such cores */
    {"powerpc", "IBM", "power-", MAPFILE_KEY_PVR,
     .cores_with_counter_in_code = "power7 power8 power9 power10", .kernel_checks_pairs = true,
     .cores_with_shared_domains = "ppc970 ppc970mp power5 power5p power6 power7",
     .watchdog_uses_timer = true, .has_one_breakpoint = true, .has_hypervisor_mode = true,
     .ignores_guest_mode = true},
    {"s390", "IBM", "s390-", MAPFILE_KEY_S390_TYPE, .has_one_breakpoint = true,
     .ignores_guest_mode = true},
    {"riscv", "", "riscv-", MAPFILE_KEY_BARE_ID, .has_vendor_folders = true,
     .has_hypervisor_mode = true},
    {"any", "", .layout_is_unknown = true},
    {.name = "", .vendor = ""}, /* any other architecture; it ends the table */
};

const struct arch_traits *arch_by_name(const char *name, const char *vendor)
{
    const struct arch_traits *row = TRAITS;
    while (*row->name && !(text_equal_caseless(row->name, name) &&
                           (!row->only_vendors || text_list_has(row->only_vendors, vendor)))) {
        row++;
    }
    return row;
}

const struct arch_traits *arch_by_id(const char *id, const char *pmu)
{
    /* An Arm cluster whose CPUs are all offline has a PMU, but no id of its own to read. */
    if (pmu && (g_str_has_prefix(pmu, "armv8_") || g_str_has_prefix(pmu, "armv9_"))) {
        return arch_by_name("arm64", "");
    }
    const struct arch_traits *row = TRAITS;
    while (*row->name && !(row->id_prefix && g_str_has_prefix(id, row->id_prefix))) {
        row++;
    }
    return row;
}

const struct arch_traits *arch_by_core_name(const char *name, const char *core)
{
    return arch_by_name(name, g_str_has_prefix(core, "amd") ? "AMD" : "");
}

enum hybrid_type arch_hybrid_type(const char *pmus)
{
    return !pmus                                 ? HYBRID_NONE
           : text_list_has(pmus, "cpu_atom")     ? HYBRID_EFFICIENCY
           : text_list_has(pmus, "cpu_core")     ? HYBRID_PERFORMANCE
           : text_list_has(pmus, "cpu_lowpower") ? HYBRID_LOW_POWER
                                                 : HYBRID_NONE;
}
