/* The exact perf_event_attr of each spelling, on made-up machines whose sysfs formats are those of
 * Linux's arch/x86/events and drivers/perf. */
#include "tests/unit/support/unit.h"

#include "eventdb/encoding/encode.h"
#include "eventdb/encoding/event_syntax.h"
#include "eventdb/selection/lookup.h"
#include "tests/unit/support/interpose.h"
#include "tests/unit/support/sandbox.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define ARM_FILES                                                                                  \
    "format/event=config:0-15", "format/long=config1:0", "events/cpu_cycles=event=0x0011",         \
        "events/inst_retired=event=0x0008"
#define ARM_CACHE_EVENTS "events/l1d_cache=event=0x0004", "events/l1d_cache_refill=event=0x0003"

static struct catalog *catalog;
static struct machine *host;

static int shut_down(void **state G_GNUC_UNUSED)
{
    g_clear_pointer(&host, machine_free);
    g_clear_pointer(&catalog, catalog_free);
    return 0;
}

static void boot(void)
{
    shut_down(NULL);
    catalog = catalog_new();
    host = machine_new_host(catalog);
}

static const struct event *find(size_t type, const char *name, GError **error)
{
    struct meaning meaning = {0};
    lookup_name(host, type, name, LOOKUP_EVERYWHERE, &meaning, error);
    return meaning.event;
}

/* "type config [config1] [on CPUS] [system] [doubted]" for each encoding; or the failure. */
static char *outcome(size_t type, const char *name)
{
    g_autoptr(GError) error = NULL;
    const struct event *event = find(type, name, &error);
    if (!event) {
        return error ? g_strconcat("wrong: ", error->message, NULL) : g_strdup("unknown");
    }
    g_autoptr(GArray) encodings = g_array_new(false, false, sizeof(struct encoding));
    if (event_encode(host, type, event, encodings, &error) != ENCODE_DONE) {
        return g_strconcat("unsupported: ", error->message, NULL);
    }
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < encodings->len; i++) {
        const struct encoding *encoding = &g_array_index(encodings, struct encoding, i);
        const struct perf_event_attr *attr = &encoding->attr;
        assert_int_equal(attr->size, sizeof *attr);
        g_string_append_printf(text, "%s%u %#llx", i ? ", " : "", attr->type, attr->config);
        if (attr->config1) {
            g_string_append_printf(text, " %#llx", attr->config1);
        }
        if (attr->type == PERF_TYPE_BREAKPOINT) {
            g_string_append_printf(text, " length %llu access %u", attr->bp_len, attr->bp_type);
        }
        g_string_append_printf(
            text, "%s%s%s%s", encoding->cpus ? " on " : "", encoding->cpus ? encoding->cpus : "",
            encoding->system_only ? " system" : "", encoding->doubt ? " doubted" : "");
    }
    return g_string_free(text, false);
}

/* A * in `expected` stands for any text. */
static void expect_on(size_t type, const char *name, const char *expected)
{
    g_autofree char *actual = outcome(type, name);
    if (!g_pattern_match_simple(expected, actual)) {
        fail_msg("%s gives \"%s\", not \"%s\"", name, actual, expected);
    }
}

#define expect(name, expected) expect_on(0, name, expected)

static void boot_skylake(void)
{
    sandbox_new_machine("GenuineIntel-6-5E-3");
    sandbox_pmu("cpu", "type=4", INTEL_FORMATS, "format/any=config:21",
                "format/frontend=config1:0-23", "events/mem-loads=event=0xcd,umask=0x1,ldlat=3");
    boot();
}

static void encodes_for_intel(void **state G_GNUC_UNUSED)
{
    boot_skylake();
    assert_string_equal(host->types[0].core->name, "skylake");
    expect("cycles", "0 0");
    expect("INST_RETIRED.ANY", "0 0x1");
    expect("ref-cycles", "4 0x300");
    expect("cache-misses", "4 0x412e");
    expect("LLC-loads", "3 0x2");
    expect("cycle_activity.stalls_mem_any", "4 0x140014a3");
    expect("r1a8", "4 0x1a8");
    expect("r5301a8", "4 0x1a8");
    expect("cpu/event=0xa8,umask=1,cmask=2,inv,edge=1,name=mine/", "4 0x28401a8");
    expect("cpu/event=0x3c,any=1/", "4 0x20003c");
    expect("cpu/UOPS_ISSUED.ANY,cmask=1,inv/", "4 0x180010e");
    expect("cpu/event=0xb7,umask=1,offcore_rsp=0x3fbc000001/", "4 0x1b7 0x3fbc000001");
    expect("cpu/config=0x1cd,config1=8/", "4 0x1cd 0x8");
    expect("cpu/r1a8/", "4 0x1a8");
    expect("mem-loads", "4 0x1cd 0x3");
    expect("cpu/mem-loads,ldlat=30/", "4 0x1cd 0x1e");
    expect("UOPS_ISSUED:ANY:c=2:i", "4 0x280010e");
}

static void takes_libpfm_names(void **state G_GNUC_UNUSED)
{
#ifndef __x86_64__
    skip();
#endif
    boot_skylake();
    expect("skl::INST_RETIRED:ANY_P", "4 0xc0");
    expect("ITLB_MISSES:STLB_HIT:MISS_CAUSES_A_WALK", "4 0x2185");
    expect("FRONTEND_RETIRED.DSB_MISS", "4 0x1c6 0x11");
    expect("hsw::INST_RETIRED:ANY_P", "unsupported: *hsw*");
    expect("skl::INST_RETIRED:ANY_Q", "wrong: *did you mean INST_RETIRED.ANY*");
    assert_null(g_getenv("LIBPFM_ENCODE_INACTIVE"));
}

static void refuses_wrong_spellings(void **state G_GNUC_UNUSED)
{
    boot_skylake();
    expect("cpu/event=0x1c0/", "wrong: *event=0x1c0 does not fit*");
    expect("cpu/event=0xc0,cmsk=1/", "wrong: *no term or event 'cmsk'*");
    expect("cpu/mem-lods/", "wrong: *did you mean mem-loads*");
    expect("cpu/event=zz/", "wrong: *needs a whole number*");
    expect("cpu/event=1", "wrong: *both slashes*");
    expect("cpu//", "wrong: *no event*");
    expect("cs:z", "wrong: *not a modifier*");
    expect("mem:here", "wrong: *expected an address*");
    expect("mem:0x10/9", "wrong: *1 to 8 bytes*");
    expect("mem:0x10:wx", "wrong: *r, w, rw or x*");
    expect("rxyz", "unknown");
    expect("r10000000000000000", "unknown");
}

static void gives_one_event_for_one_encoding(void **state G_GNUC_UNUSED)
{
    boot_skylake();
    const struct event *named = find(0, "LONGEST_LAT_CACHE.MISS", NULL);
    assert_ptr_equal(find(0, "r412e", NULL), named);
    assert_ptr_equal(find(0, "cpu/umask=0x41,event=0x2e/", NULL), named);
    assert_ptr_equal(find(0, "r77f1", NULL), find(0, "r77f1", NULL));
    assert_string_equal(find(0, "cpu/config=0x1b7,config1=0x77/", NULL)->terms, "offcore_rsp=0x77");
}

/* What describe offers for perf must read back as the same values. */
static void reads_back_the_perf_string_of_every_event(void **state G_GNUC_UNUSED)
{
    boot_skylake();
    const struct core *core = host->types[0].core;
    catalog_load_fully(catalog, core);
    for (guint i = 0; i < core->events->len; i++) {
        const struct event *event = core->events->pdata[i];
        g_autofree char *spelling = event_syntax_for_perf(core, event);
        g_autofree char *direct = outcome(0, event->name);
        g_autofree char *spelled = event->has_code ? outcome(0, spelling) : NULL;
        if (g_str_has_prefix(direct, "4 ") && !g_str_has_prefix(spelled, "0 ")) {
            assert_string_equal(spelled, direct);
        }
    }
}

static void answers_any_spelling(void **state G_GNUC_UNUSED)
{
    static const char *const PIECES[] = {
        "cpu",   "msr",     "/",   "/",           ":",   ":", "::", ",",    "=",
        "event", "config1", "r",   "1",           "0xf", "c", "i",  "mem:", "cycles",
        "skl",   "perf",    "ANY", "UOPS_ISSUED", " ",   ".", "é",  "a53"};
    boot_skylake();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned encoded = 0;
    for (int i = 0; i < 3000; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int left = g_rand_int_range(random, 0, 7); left > 0; left--) {
            g_string_append(text, PIECES[g_rand_int_range(random, 0, G_N_ELEMENTS(PIECES))]);
        }
        g_autofree char *first = outcome(0, text->str);
        encoded += g_ascii_isdigit(*first);
        assert_true(g_ascii_isdigit(*first) || g_str_has_prefix(first, "un") ||
                    strstr(first, text->str));
    }
    assert_true(encoded > 0);
}

static void opens_on_each_type_of_hybrid_intel(void **state G_GNUC_UNUSED)
{
    sandbox_new_machine("GenuineIntel-6-97-2");
    sandbox_pmu("cpu_core", "type=4", "cpus=0-15", INTEL_FORMATS, "format/frontend=config1:0-23",
                "events/topdown-retiring=event=0x00,umask=0x80");
    sandbox_pmu("cpu_atom", "type=10", "cpus=16-23", INTEL_FORMATS);
    boot();
    assert_int_equal(host->type_count, 2);
    assert_string_equal(host->types[0].core->name, "alderlake");
    assert_string_equal(host->types[1].core->name, "alderlake-e");
    expect_on(0, "cycles", "4 0x3c on 0-15");
    expect_on(1, "instructions", "10 0xc0 on 16-23");
    expect_on(0, "LLC-loads", "3 0x400000002 on 0-15");
    expect_on(1, "LLC-loads", "3 0xa00000002 on 16-23");
    expect_on(1, LOOKUP_CORE_TIME, "0 0xa00000000 on 16-23");
    expect_on(0, "topdown-retiring", "4 0x8000 on 0-15");
    expect_on(0, "cpu_atom/event=0x71/", "unknown");
    expect_on(1, "cpu_atom/event=0x71/", "10 0x71 on 16-23");
    expect_on(1, "cpu/event=0xc6,frontend=1/", "wrong: *cpu_atom has no term*");
}

static void encodes_for_amd(void **state G_GNUC_UNUSED)
{
    sandbox_new_machine("AuthenticAMD-25-11-1");
    sandbox_pmu("cpu", "type=4", X86_FORMATS, "format/event=config:0-7,32-35");
    boot();
    assert_string_equal(host->types[0].core->name, "amdzen4");
    expect("instructions", "0 0x1");
    expect("branch-misses", "4 0xc3");
    expect("de_no_dispatch_per_slot.backend_stalls", "4 0x100001ea0");
    expect("cpu/event=0x28f,umask=7/", "4 0x20000078f");
    expect("r20000078f", "4 0x20000078f");
    expect("cpu/event=0x1000/", "wrong: *does not fit*");
    expect("cpu/event=1,any=1/", "wrong: *no term*");
}

static void encodes_for_other_pmus(void **state G_GNUC_UNUSED)
{
    sandbox_new_machine("GenuineIntel-6-8F-8");
    sandbox_pmu("msr", "type=9", "format/event=config:0-63", "events/tsc=event=0x00");
    sandbox_pmu("power", "type=11", "cpumask=0,28", "format/event=config:0-7",
                "events/energy-pkg=event=0x02", "events/energy-pkg.unit=Joules",
                "events/energy-pkg.scale=2.3283064365386962890625e-10");
#define IMC "cpumask=0", "format/event=config:0-7", "format/umask=config:8-15,32-55"
    sandbox_pmu("uncore_imc_0", "type=20", IMC);
    sandbox_pmu("uncore_imc_1", "type=21", IMC);
    sandbox_pmu("uncore_imc_free_running_0", "type=22", IMC);
    sandbox_sys("kernel/tracing/events", "sched/sched_switch/id=317", "sched/enable=0", NULL);
    boot();
    expect("cycles", "unsupported: this machine has no hardware counters (no PMU)");
    expect("cpu/event=0xc4,cmask=1/",
           "unsupported: this machine has no hardware counters (no PMU)");
    expect("cs", "1 0x3");
    expect("software/config=2/", "1 0x2");
    expect("msr/tsc/", "9 0");
    expect("TSC", "9 0");
    expect("power/energy-pkg/", "11 0x2 on 0,28 system");
    assert_string_equal(find(0, "power/energy-pkg/", NULL)->unit, "Joules");
    assert_true(find(0, "power/energy-pkg/", NULL)->scale == 0x1p-32);
    expect("imc/event=5,umask=0x1cf/", "20 0x10000cf05 on 0 system, 21 0x10000cf05 on 0 system");
    assert_int_equal(machine_source_count(host, find(0, "uncore_imc/event=5/", NULL)), 2);
    expect("uncore_imc_1/event=5/", "21 0x5 on 0 system");
    expect("amd_l3/event=1/", "unsupported: *no PMU named amd_l3");
    expect("sched:sched_switch", "2 0x13d");
    expect("SCHED:Sched_Switch", "2 0x13d");
    expect("sched:sched_swatch", "unknown");
    expect("mem:0x601040:w", "5 0 0x601040 length 4 access 2");
    expect("mem:4096/8", "5 0 0x1000 length 8 access 3");
    expect("mem:0x1000:x", "5 0 0x1000 length 8 access 4");
}

static void reads_ids_from_cpuinfo(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][2] = {
        {"hart\t\t: 1\nmvendorid\t: 0x489\nmarchid\t\t: 0x8000000000000007\nmimpid\t\t: 0x42\n",
         "riscv-0x489-0x8000000000000007-0x42"},
        {"vendor_id       : IBM/S390\nprocessor 0: version = FF,  machine = 3931\n", "s390-3931"},
        {"system type\t: MIPS\nmachine\t\t: Acme\n", ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        char id[CPU_ID_SIZE];
        cpu_id_from_cpuinfo(id, CASES[i][0]);
        assert_string_equal(id, CASES[i][1]);
    }
}

static void says_when_tracefs_is_not_mounted(void **state G_GNUC_UNUSED)
{
    sandbox_new_machine("Unknown-1-2-3");
    boot();
    assert_string_equal(host->types[0].core->name, "generic");
    expect("sched:sched_switch", "unsupported: tracefs is not mounted*");
}

static void never_opens_what_an_arm_core_lacks(void **state G_GNUC_UNUSED)
{
    sandbox_new_machine(NULL);
    sandbox_sys("devices/system/cpu/cpu0/regs/identification", "midr_el1=0x00000000410fd493", NULL);
    sandbox_pmu("armv8_pmuv3_0", "type=8", "cpus=0-63", ARM_FILES, ARM_CACHE_EVENTS);
    boot();
    assert_string_equal(host->types[0].core->name, "neoverse-n2");
    assert_true(machine_matches_id(host, 0, "0x410fd490") &&
                machine_matches_id(host, 0, "0x410fd493"));
    assert_false(machine_matches_id(host, 0, "0x411fd490") ||
                 machine_matches_id(host, 0, "0x410fd400"));
    expect("cycles", "0 0");
    expect("L1D_CACHE_REFILL", "8 0x3");
    expect("L2D_CACHE_REFILL", "unsupported: *does not implement*");
    expect("r17", "unsupported: *does not implement*");
    expect("r400b", "unsupported: *does not implement*");
    expect("r4024", "unsupported: *does not implement*");
    expect("r4008", "8 0x4008");
    expect("r74", "8 0x74");
    expect("r10003", "unsupported: *end at 0xffff");
    expect("armv8_pmuv3_0/l1d_cache,long/", "8 0x4 0x1");
}

/* STALL_SLOT counts, STALL_SLOT_FRONTEND reads 0, and STALL_SLOT_BACKEND does not open. */
static int filter_as_a_hypervisor(struct perf_event_attr *attr, int leader G_GNUC_UNUSED)
{
    const uint64_t code = attr->config;
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = code == 0x3f ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_DUMMY;
    return code == 0x3d ? EINVAL : 0;
}

static void tries_the_slot_events_that_kvm_hides(void **state G_GNUC_UNUSED)
{
    const struct perf_event_attr dummy = perf_dummy();
    const int fd = perf_open(&dummy, (struct perf_site){.cpu = -1}, -1);
    if (fd < 0) {
        skip();
    }
    close(fd);
    interpose_perf_open(filter_as_a_hypervisor, NULL);
    sandbox_new_machine("arm-41-d4f-00");
    sandbox_pmu("armv8_pmuv3_0", "type=8", "cpus=0-1", ARM_FILES, ARM_CACHE_EVENTS,
                "events/stall=event=0x003c", "caps/slots=0x00000000");
    boot();
    expect("STALL_SLOT", "8 0x3f");
    expect("STALL_SLOT_FRONTEND", "unsupported: *counted nothing in a trial*");
    expect("STALL_SLOT_BACKEND", "unsupported: *counted nothing in a trial*");
    expect("OP_SPEC", "unsupported: *does not implement*");
    double slots = 0;
    assert_true(machine_literal(host, 0, "slots", &slots) && slots == 8);

    /* A core without STALL has no slot events to hide, and PMMIR's 0 is no number of slots. */
    sandbox_new_machine("arm-41-d81-00");
    sandbox_pmu("armv8_pmuv3_0", "type=8", "cpus=0-1", ARM_FILES, ARM_CACHE_EVENTS,
                "caps/slots=0x00000000");
    boot();
    expect("STALL_SLOT", "unsupported: *does not implement*");
    assert_false(machine_literal(host, 0, "slots", &slots));
    interpose_perf_open(NULL, NULL);
}

static void opens_raw_codes_on_big_little(void **state G_GNUC_UNUSED)
{
    sandbox_new_machine(NULL);
    sandbox_sys("devices/system/cpu", "cpu0/regs/identification/midr_el1=0x00000000410fd034",
                "cpu4/regs/identification/midr_el1=0x00000000410fd082", NULL);
    sandbox_pmu("armv8_cortex_a72", "type=8", "cpus=4-5", ARM_FILES, ARM_CACHE_EVENTS);
    sandbox_pmu("armv8_cortex_a53", "type=9", "cpus=0-3", ARM_FILES);
    boot();
    assert_string_equal(host->types[0].core->name, "cortex-a53");
    assert_string_equal(host->types[1].core->name, "cortex-a72");
    expect_on(0, "instructions", "9 0x8 on 0-3");
    expect_on(1, LOOKUP_CORE_TIME, "8 0x11 on 4-5");
    expect_on(1, "L1-dcache-load-misses", "8 0x3 on 4-5");
    expect_on(1, "node-loads", "3 0x800000006 on 4-5");
    /* A PMU without the events that the architecture demands is an emulator's. */
    expect_on(0, "L1D_CACHE_REFILL", "9 0x3 on 0-3 doubted");
}

static void knows_a_cluster_with_cpus_offline(void **state G_GNUC_UNUSED)
{
    sandbox_new_machine(NULL);
    sandbox_sys("devices/system/cpu", "cpu0/regs/identification/midr_el1=0x00000000410fd050",
                "cpu6/regs/identification/midr_el1=0x00000000410fd0b0", NULL);
    sandbox_pmu("armv8_pmuv3_0", "type=8", "cpus=0-1", ARM_FILES, ARM_CACHE_EVENTS);
    sandbox_pmu("armv8_pmuv3_1", "type=9", "cpus=2-3,5-6", ARM_FILES, ARM_CACHE_EVENTS);
    sandbox_pmu("armv9_cortex_x2", "type=10", "cpus=7", ARM_FILES, ARM_CACHE_EVENTS);
    boot();
    assert_string_equal(host->types[1].core->name, "cortex-a76");
    expect_on(1, "instructions", "9 0x8 on 2-3,5-6");
    expect_on(2, LOOKUP_CORE_TIME, "10 0x11 on 7");
    expect_on(2, "r17", "unsupported: *does not implement*");
}

static void recognises_processors(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][2] = {{"GenuineIntel-6-55-4", "skylakex"},
                                           {"GenuineIntel-6-55-7", "cascadelakex"},
                                           {"GenuineIntel-6-8F", "sapphirerapids"},
                                           {"GenuineIntel-6-8-3", "p6"},
                                           {"GenuineIntel-6-B7-1", "alderlake"},
                                           {"GenuineIntel-6-BE-0", "alderlaken"},
                                           {"GenuineIntel-6-3C-3", "haswell"},
                                           {"GenuineIntel-6-46-1", "haswell"},
                                           {"genuineintel-6-b5-0", "meteorlake"},
                                           {"GenuineIntel-6-C5-2", "arrowlake"},
                                           {"GenuineIntel-6-3A-9", "ivybridge"},
                                           {"GenuineIntel-6-1E-5", "nehalemep"},
                                           {"AuthenticAMD-23-1-1", "amdzen1"},
                                           {"AuthenticAMD-23-31-0", "amdzen2"},
                                           {"AuthenticAMD-26-2-1", "amdzen5"},
                                           {"arm-41-d07", "cortex-a57"},
                                           {"power-003a", "power5"},
                                           {"GenuineIntel-6-FF-0", "generic"}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        sandbox_new_machine(CASES[i][0]);
        boot();
        assert_string_equal(host->types[0].core->name, CASES[i][1]);
    }
}

static void expect_literal(const char *name, double expected)
{
    double value = -1;
    assert_true(machine_literal(host, 0, name, &value));
    assert_float_equal(value, expected, 0);
}

static void reads_literals_from_the_topology(void **state G_GNUC_UNUSED)
{
    boot_skylake();
    sandbox_sys("devices/system/cpu", "online=0-1,3", "smt/active=1", "cpu2/online=0",
                "cpufreq/boost=1", "cpu0/topology/thread_siblings_list=0-1",
                "cpu1/topology/thread_siblings_list=0-1", "cpu3/topology/thread_siblings_list=3",
                "cpu0/topology/core_siblings_list=0-1,3", "cpu3/topology/core_siblings_list=0-1,3",
                NULL);
    expect_literal("SMT_on", 1);
    expect_literal("core_wide", 0);
    expect_literal("num_cpus", 4);
    expect_literal("num_cpus_online", 3);
    expect_literal("num_cores", 2);
    expect_literal("num_packages", 1);
    expect_literal("num_dies", 1);
    expect_literal("has_pmem", 0);
    assert_false(machine_literal(host, 0, "nonsense", &(double){0}));
}

#define TEST(name) cmocka_unit_test_teardown(name, shut_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(encodes_for_intel),
        TEST(takes_libpfm_names),
        TEST(refuses_wrong_spellings),
        TEST(gives_one_event_for_one_encoding),
        TEST(reads_back_the_perf_string_of_every_event),
        TEST(answers_any_spelling),
        TEST(opens_on_each_type_of_hybrid_intel),
        TEST(encodes_for_amd),
        TEST(encodes_for_other_pmus),
        TEST(reads_ids_from_cpuinfo),
        TEST(says_when_tracefs_is_not_mounted),
        TEST(never_opens_what_an_arm_core_lacks),
        TEST(tries_the_slot_events_that_kvm_hides),
        TEST(opens_raw_codes_on_big_little),
        TEST(knows_a_cluster_with_cpus_offline),
        TEST(recognises_processors),
        TEST(reads_literals_from_the_topology),
    };
    return cmocka_run_group_tests(tests, sandbox_open, sandbox_close);
}
