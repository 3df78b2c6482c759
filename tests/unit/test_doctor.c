#include "backend/doctor/doctor.h"
#include "tests/unit/support/unit.h"

#include <errno.h>
#include <string.h>

static struct machine machine;

/* Root on a Cortex-A53, where nothing is amiss. */
static struct setup healthy(void)
{
    machine.types[0].pmu = "armv8_cortex_a53";
    machine.has_watchdog = false;
    return (struct setup){.host = &machine,
                          .access = {.has_paranoid = true, .paranoid = 3, .has_sys_admin = true},
                          .cycles_advance = true,
                          .descriptor_limit = 524288,
                          .tracefs = TRACEFS_FOUND,
                          .has_valgrind = true,
                          .has_libpfm = true};
}

static struct setup refused(int number)
{
    struct setup setup = healthy();
    setup.access.refusal = setup.kernel_refusal = setup.cpus_refusal = number;
    setup.cycles_refusal = number;
    setup.cycles_advance = false;
    return setup;
}

/* `blamed` lists the causes that limit or block; their findings and fixes have `words`. */
static void expect(const struct setup *setup, const char *blamed, const char *words)
{
    g_autoptr(GPtrArray) findings = doctor_examine(setup);
    g_autoptr(GString) checks = g_string_new(NULL);
    g_autoptr(GString) said = g_string_new(NULL);
    for (guint i = 1; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];
        if (finding->verdict >= FINDING_LIMITED) {
            g_string_append_printf(checks, "%s ", finding->check);
            g_string_append_printf(said, "%s; %s\n", finding->text,
                                   finding->fix ? finding->fix : "");
        }
    }
    assert_string_equal(g_strchomp(checks->str), blamed);
    if (!strstr(said->str, words)) {
        fail_msg("no '%s' in: %s", words, said->str);
    }
}

static void test_blames_nothing_on_a_healthy_machine(void **state G_GNUC_UNUSED)
{
    struct setup setup = healthy();
    expect(&setup, "", "");
    setup.access.has_seccomp = true;
    g_strlcpy(setup.hypervisor, "KVM", sizeof setup.hypervisor);
    expect(&setup, "", "");
}

static void test_tells_a_vm_from_a_missing_driver(void **state G_GNUC_UNUSED)
{
    struct setup setup = healthy();
    machine.types[0].pmu = NULL;
    setup.cycles_advance = false;
    expect(&setup, "pmu", "dmesg");
    g_strlcpy(setup.hypervisor, "KVM", sizeof setup.hypervisor);
    expect(&setup, "pmu", "virtual PMU");
    machine.types[0].pmu = "cpu";
    expect(&setup, "pmu", "open and do not count");
}

static void test_tells_the_refusals_apart(void **state G_GNUC_UNUSED)
{
    struct setup setup = refused(EACCES);
    expect(&setup, "kernel", "security module");
    setup.access.has_sys_admin = false;
    expect(&setup, "paranoid", "paranoid=2");
    setup.access.has_seccomp = true;
    expect(&setup, "paranoid", "paranoid=2");
    setup.access.has_perfmon = true;
    expect(&setup, "paranoid capabilities", "takes CAP_SYS_ADMIN");

    setup = refused(ENOSYS);
    setup.access.has_seccomp = true;
    expect(&setup, "seccomp", "--cap-add PERFMON");
    setup.access.has_paranoid = setup.access.has_seccomp = false;
    expect(&setup, "kernel", "CONFIG_PERF_EVENTS");
}

static void test_a_filter_does_not_hide_the_level_behind_it(void **state G_GNUC_UNUSED)
{
    struct setup setup = refused(EPERM);
    setup.access.has_seccomp = true;
    setup.access.has_sys_admin = false;
    expect(&setup, "paranoid seccomp", "paranoid=2");
}

static void test_level_3_acts_as_2_on_a_plain_kernel(void **state G_GNUC_UNUSED)
{
    struct setup setup = healthy();
    setup.access.has_sys_admin = false;
    setup.kernel_refusal = setup.cpus_refusal = EACCES;
    expect(&setup, "paranoid", "paranoid=1");
}

static void test_names_the_lesser_limits(void **state G_GNUC_UNUSED)
{
    struct setup setup = healthy();
    machine.has_watchdog = true;
    expect(&setup, "watchdog", "nmi_watchdog=0");
    setup = healthy();
    setup.descriptor_limit = 1024;
    setup.tracefs = TRACEFS_NOT_MOUNTED;
    expect(&setup, "descriptors tracefs", "128 threads");
    setup = healthy();
    setup.has_libpfm = false;
    expect(&setup, "libpfm", "install libpfm4");
}

static void test_counts_only_real_counters(void **state G_GNUC_UNUSED)
{
    struct setup setup = healthy();
    struct machine server = machine;
    server.types[0].core = catalog_core(machine.catalog, "sapphirerapids", NULL);
    setup.host = &server;
    setup.cycles_advance = false;
    expect(&setup, "pmu", ", 8 counters and 4 fixed;");
}

int main(void)
{
    machine = (struct machine){.catalog = catalog_new(), .is_host = true, .type_count = 1};
    machine.types[0].core = catalog_core(machine.catalog, "a53", NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_blames_nothing_on_a_healthy_machine),
        cmocka_unit_test(test_tells_a_vm_from_a_missing_driver),
        cmocka_unit_test(test_tells_the_refusals_apart),
        cmocka_unit_test(test_a_filter_does_not_hide_the_level_behind_it),
        cmocka_unit_test(test_level_3_acts_as_2_on_a_plain_kernel),
        cmocka_unit_test(test_names_the_lesser_limits),
        cmocka_unit_test(test_counts_only_real_counters),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    catalog_free(machine.catalog);
    return failures;
}
