/* What the picker says before a pick, and the items that it leaves after one. */
#include "eventdb/picker/picks.h"
#include "eventdb/selection/group_item.h"
#include "tests/unit/support/unit.h"

#include <string.h>

static struct catalog *catalog;
static struct machine *machine;
static struct picks *picks;

static int forget(void **state G_GNUC_UNUSED)
{
    g_clear_pointer(&picks, picks_free);
    g_clear_pointer(&machine, machine_free);
    return 0;
}

/* `items` are separated by "|". */
static void start(const char *core, const char *items)
{
    forget(NULL);
    g_auto(GStrv) list = g_strsplit(items, "|", -1);
    machine = machine_new_for_core(catalog, core, NULL);
    picks = picks_new(machine, (const char *const *)list, NULL, NULL);
    assert_non_null(picks);
}

static void expect_verdict(const char *name, enum pick_verdict verdict, const char *part)
{
    g_autofree char *words = NULL;
    assert_int_equal(picks_verdict(picks, name, &words), verdict);
    assert_int_equal(picks_verdict(picks, name, NULL), verdict);
    if (!strstr(words, part)) {
        fail_msg("'%s' lacks '%s'", words, part);
    }
}

/* Takes the items. */
static void expect_items(char **items, const char *expected)
{
    g_autofree char *text = g_strjoinv("|", items);
    g_strfreev(items);
    assert_string_equal(text, expected);
}

static void verdicts_follow_the_counters(void **state G_GNUC_UNUSED)
{
    start("p6", "FLOPS");
    expect_verdict("flops", VERDICT_PICKED, "all the time");
    expect_verdict("MUL", VERDICT_FITS, "fits");
    expect_verdict("page-faults", VERDICT_FITS, "fits");
    expect_verdict("CYCLES_DIV_BUSY", VERDICT_MULTIPLEXES, "50% of the time: ");
    expect_verdict("ipc", VERDICT_MULTIPLEXES, "need 3 counters");
    expect_verdict("retiring", VERDICT_IMPOSSIBLE, "");
    expect_verdict("nonsense", VERDICT_IMPOSSIBLE, "unknown");

    start("p6", "FLOPS,CYCLES_DIV_BUSY");
    expect_verdict("MUL", VERDICT_PART_TIME, "counted 50% of the time");
    expect_verdict("page-faults", VERDICT_FITS, "all the time");
    expect_verdict("FLOPS", VERDICT_PICKED, "50% of the time");
    expect_verdict("FP_COMP_OPS_EXE", VERDICT_MULTIPLEXES, "3 groups");
}

static void what_cannot_be_counted_never_fits(void **state G_GNUC_UNUSED)
{
    start("a53", "");
    expect_verdict("CHAIN", VERDICT_IMPOSSIBLE, "joins two counters");
    expect_verdict("SW_INCR", VERDICT_IMPOSSIBLE, "no program may write");
    start("callgrind", "DLdmr");
    expect_verdict("SpLoss1", VERDICT_IMPOSSIBLE, "DLdmr (write-backs) and SpLoss1 (cache-use)");
    expect_verdict("allocCount", VERDICT_IMPOSSIBLE, "never fills");
    expect_verdict("Bcm", VERDICT_FITS, "fits");
    start("p6", "FLOPS:D,MUL:D");
    expect_verdict("INST_RETIRED", VERDICT_IMPOSSIBLE, "no counter is left");
}

static void a_split_metric_says_so_before_and_after_its_pick(void **state G_GNUC_UNUSED)
{
    start("power5", "");
    expect_verdict("l1d_miss_rate", VERDICT_MULTIPLEXES, "it is split over 2 groups");
    start("power5", "l1d_miss_rate");
    expect_verdict("l1d_miss_rate", VERDICT_PICKED, "it is split over 2 groups");
}

/* The planner is held to the data: a group's name gives its events, on that group's counters. */
static void each_hardware_group_is_picked_by_its_name(void **state G_GNUC_UNUSED)
{
    size_t count = 0;
    for (const char *const *name = (const char *[]){"power5", "ppc970", "ev67", NULL}; *name;
         name++) {
        const struct core *core = catalog_core(catalog, *name, NULL);
        for (guint i = 0; i < core->groups->len; i++, count++) {
            const struct hardware_group *group = core->groups->pdata[i];
            g_autofree char *item = group_item_name(core, group);
            start(*name, item);
            uint64_t used = 0;
            for (size_t k = 0; k < picks->selection->events->len; k++) {
                const struct event *event = selection_event(picks->selection, k)->event;
                assert_true(hardware_group_counters(group, event));
                used |= hardware_group_counters(group, event);
            }
            for (size_t k = 0; k < group->event_count; k++) {
                assert_int_equal(used >> k & 1, group->events[k] != NULL);
            }
            assert_int_equal(picks->plan->pass_count, group->refused_counters ? 2 : 1);
        }
    }
    assert_int_equal(count, 145 + 42 + 8);
    start("power5", "pm_hpmcount3|pm_hpmcount4");
    expect_items(picks_items_without(picks, "pm_hpmcount3"), "pm_hpmcount4");
    start("power5", "pm_hpmcount1");
    expect_items(picks_items_without(picks, "PM_CYC"),
                 "PM_MRK_FXU_FIN|PM_FPU_FIN|PM_INST_CMPL|PM_RUN_CYC");
}

static void a_pick_is_known_under_its_other_names(void **state G_GNUC_UNUSED)
{
    start("a53", "cycles,PAPI_L1_DCM,ipc");
    expect_verdict("CPU_CYCLES", VERDICT_PICKED, "");
    expect_verdict("l1d_misses", VERDICT_PICKED, "");
    expect_verdict("CPU_CYCLES:u", VERDICT_FITS, "");
    expect_verdict("INST_RETIRED", VERDICT_FITS, "");
    expect_items(picks_items_without(picks, "r11"), "PAPI_L1_DCM|ipc");
}

static void nothing_can_be_picked_from_and_back_to(void **state G_GNUC_UNUSED)
{
    start("a53", "");
    assert_int_equal(picks->selection->rows->len, 0);
    expect_items(picks_items_with(picks, "ipc"), "ipc");
    start("a53", "ipc");
    expect_items(picks_items_without(picks, "ipc"), "");
}

static void dropping_takes_apart_only_what_held_the_row(void **state G_GNUC_UNUSED)
{
    start("a53", "@branch|@overview");
    expect_items(
        picks_items_without(picks, "ipc"),
        "@branch|[Summary]|cpus_busy|?clock_rate|[Cache]|?l1d_miss_rate|?llc_mpki|"
        "[Branches]|?branch_miss_rate|[System]|page-faults|context-switches|cpu-migrations");
    expect_items(picks_items_with(picks, "r1"), "@branch|@overview|[Picked]|r1");

    start("a53", "{r1,r2,r3}:u,r2");
    expect_items(picks_items_without(picks, "r2:u"), "{r1:u,r3:u}:u|r2");
    start("icelake", "[Top, down]|topdown/*");
    expect_items(picks_items_without(picks, "retiring"),
                 "[Top, down]|bad_speculation|frontend_bound|backend_bound");
}

static void a_saved_set_never_includes_itself(void **state G_GNUC_UNUSED)
{
    start("a53", "@overview|@branch");
    struct set *set = picks_to_set(picks, "Overview");
    assert_string_equal(((struct set_item *)set->items->pdata[0])->text, "cpus_busy");
    assert_string_equal(((struct set_item *)set->items->pdata[set->items->len - 1])->text,
                        "@branch");
    set_free(set);
}

static void expect_core(const char *items, bool is_host, const char *core)
{
    start("a53", items);
    machine->is_host = is_host;
    struct set *set = picks_to_set(picks, "board");
    assert_string_equal(set->core, core);
    set_free(set);
}

static void a_set_names_its_core_unless_it_is_portable_and_for_here(void **state G_GNUC_UNUSED)
{
    expect_core("@overview,cycles,cs", true, "");
    expect_core("ipc,BUS_ACCESS", true, "cortex-a53");
    expect_core("x=r03/cycles", true, "cortex-a53");
    expect_core("ipc", false, "cortex-a53");
}

static void two_core_types_are_picked_for_together(void **state G_GNUC_UNUSED)
{
    forget(NULL);
    const struct machine hybrid = {
        .catalog = catalog,
        .type_count = 2,
        .types = {{.core = catalog_core(catalog, "alderlake", NULL), .pmu = "cpu_core"},
                  {.core = catalog_core(catalog, "alderlake-e", NULL), .pmu = "cpu_atom"}}};
    picks = picks_new(&hybrid, (const char *[]){"ipc", "retiring", NULL}, NULL, NULL);
    expect_verdict("ipc", VERDICT_PICKED, "all the time");
    expect_verdict("retiring", VERDICT_PICKED, "all the time");
    expect_verdict("branch-misses", VERDICT_FITS, "fits");
    expect_items(picks_items_with(picks, "cs"), "ipc|retiring|[Picked]|cs");
    expect_items(picks_items_without(picks, "retiring"), "ipc");
    expect_items(picks_items_without(picks, "cpu_atom/retiring/"), "ipc|cpu_core/retiring/");
    forget(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_follow_the_counters),
        cmocka_unit_test(what_cannot_be_counted_never_fits),
        cmocka_unit_test(a_split_metric_says_so_before_and_after_its_pick),
        cmocka_unit_test(each_hardware_group_is_picked_by_its_name),
        cmocka_unit_test(a_set_names_its_core_unless_it_is_portable_and_for_here),
        cmocka_unit_test(a_pick_is_known_under_its_other_names),
        cmocka_unit_test(nothing_can_be_picked_from_and_back_to),
        cmocka_unit_test(dropping_takes_apart_only_what_held_the_row),
        cmocka_unit_test(two_core_types_are_picked_for_together),
        cmocka_unit_test(a_saved_set_never_includes_itself),
    };
    catalog = catalog_new();
    const int failures = cmocka_run_group_tests(tests, NULL, forget);
    catalog_free(catalog);
    return failures;
}
