/* The planner's known answers. */
#include "eventdb/planner/plan.h"
#include "tests/unit/support/unit.h"

static struct catalog *catalog;

/* Compares a plan, as in "a@0 b@1 | c@0 || left-out", with `expected`. */
static void expect_on(const struct machine *machine, const char *items,
                      const struct plan_limits *limits, const char *expected)
{
    struct selection *selection = selection_new(machine, (const char *[]){items, NULL}, NULL);
    assert_non_null(selection);
    struct plan *plan = plan_new(selection, limits);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < plan->placement_count; i++) {
        const struct placement *placement = &plan->placements[i];
        const bool has_group = placement->group < plan->group_count;
        if (i > 0 && placement->group != placement[-1].group) {
            g_string_append(text, has_group ? " |" : " ||");
        }
        g_string_append_printf(text, " %s", selection_event(selection, placement->event)->name);
        g_autofree char *counter =
            has_group
                ? plan_counter_name(selection, &plan->groups[placement->group], placement->counter)
                : NULL;
        g_string_append_printf(text, "%s%s", counter ? "@" : "", counter ? counter : "");
    }
    g_string_append(text, plan->warnings->len > 0 ? " !" : "");
    assert_string_equal(text->str + 1, expected);
    plan_free(plan);
    selection_free(selection);
}

static void expect(const char *core, const char *items, const struct plan_limits *limits,
                   const char *expected)
{
    struct machine *machine = machine_new_for_core(catalog, core, NULL);
    expect_on(machine, items, limits, expected);
    machine_free(machine);
}

static void braces_hold_or_warn(void **state G_GNUC_UNUSED)
{
    expect("p6", "r1,{r2,r9}", NULL, "r1@0 | r2@0 r9@1");
    expect("p6", "{r1,r2},{r1,r9}", NULL, "r1@0 r2@1 | r1@0 r9@1");
    expect("p6", "{cs,r1},faults", NULL, "r1@0 context-switches | page-faults");
    expect("p6", "{r1,r2,r8}", NULL, "r1@0 r2@1 | r8@0 !");
    expect("p6", "{r1,mem:0x10}", NULL, "r1@0 | mem:0x10@0 !");
}

static void pinned_events_take_a_counter_from_the_others(void **state G_GNUC_UNUSED)
{
    expect("p6", "r1,r2,r8:D", NULL, "r8:D@1 | r1@0 | r2@0");
    expect("p6", "{r1,r2:D}", NULL, "r2:D@0 r1@1");
    expect("p6", "r1:D,r2:D,r8", NULL, "r1:D@1 | r2:D@0 | r8 !");
    expect("p6", "faults,cs:D", NULL, "page-faults | context-switches:D");
    expect("icelake", "topdown-retiring:D,topdown-bad-spec:D", NULL,
           "TOPDOWN.SLOTS:D@fixed3 topdown-retiring:D@metric0 topdown-bad-spec:D@metric1");
}

static void limits_from_the_kernel_apply(void **state G_GNUC_UNUSED)
{
    const bool second[] = {false, true, false};
    expect("p6", "r1,r2", &(struct plan_limits){.held = {1}}, "r1@0 | r2@0");
    expect("p6", "r1,r2,r8", &(struct plan_limits){.alone = second}, "r1@0 r8@1 | r2@0");
    expect("p6", "r1,r2,r8", &(struct plan_limits){.left_out = second}, "r1@0 r8@1 || r2");
    expect("p6", "mem:1,mem:2,mem:3", &(struct plan_limits){.breakpoint_slots = 2},
           "mem:1@0 mem:2@1 | mem:3@0");
    expect("icelake", "topdown-retiring,cs", &(struct plan_limits){.left_out = second},
           "context-switches || topdown-retiring TOPDOWN.SLOTS");
}

static void cores_without_counters_are_planned(void **state G_GNUC_UNUSED)
{
    expect("callgrind", "Ir,Dr,Dw,D1mr,D1mw,Bc,Bi", NULL, "Ir Dr Dw D1mr D1mw Bc Bi");
    expect("generic", "cycles,instructions,r1,r2,r3,r4,r5", NULL,
           "cycles instructions r1 r2 r3 r4 | r5");
}

static void each_core_type_has_its_own_groups(void **state G_GNUC_UNUSED)
{
    const struct core *a53 = catalog_core(catalog, "a53", NULL);
    const struct machine machine = {
        .catalog = catalog,
        .type_count = 2,
        .types = {{.core = a53, .pmu = "little"}, {.core = a53, .pmu = "big"}}};
    expect_on(&machine, "{cycles,instructions}", NULL,
              "little/core_time/@cycle | little/CPU_CYCLES/@0 little/INST_RETIRED/@1 | "
              "big/core_time/@cycle | big/CPU_CYCLES/@0 big/INST_RETIRED/@1");
}

static void a_shared_event_is_repeated_only_where_needed(void **state G_GNUC_UNUSED)
{
    expect("generic", "a=r1/r2,b=r3/r4,c=r1/r5,d=r3/r6", NULL, "r1 r2 r5 | r3 r4 r6");
    expect("generic", "a=r1/r2+r3,b=r1/r4+r5", NULL, "r1 r2 r3 | r1 r4 r5");
}

static void a_large_metric_spreads_over_few_groups(void **state G_GNUC_UNUSED)
{
    expect("p6", "r1,r2,r8,r9,m=r1+r8+r9", NULL, "r1@0 r8@1 | r2@0 r9@1");
}

static void two_hundred_events_fill_their_groups(void **state G_GNUC_UNUSED)
{
    struct machine *machine = machine_new_for_core(catalog, "a57", NULL);
    g_autoptr(GString) items = g_string_new("cycles");
    for (int i = 0; i < 100; i++) {
        g_string_append_printf(items, ",r%x,m%d=r%x/cycles", 0x200 + i, i, 0x300 + i);
    }
    struct selection *selection = selection_new(machine, (const char *[]){items->str, NULL}, NULL);
    struct plan *plan = plan_new(selection, NULL);
    assert_int_equal(plan->group_count, (200 + 5) / 6);
    assert_int_equal(plan->pass_count, plan->group_count);
    plan_free(plan);
    selection_free(selection);
    machine_free(machine);
}

static void power5_groups_by_the_domains_that_are_counted(void **state G_GNUC_UNUSED)
{
    struct machine *machine = machine_new_for_core(catalog, "power5", NULL);
    struct selection *selection =
        selection_new(machine, (const char *[]){"cycles,instructions:u", NULL}, NULL);
    static const struct {
        unsigned domains[2];
        size_t groups;
    } cases[] = {{{DOMAIN_ALL, DOMAIN_USER}, 2}, {{DOMAIN_USER, DOMAIN_USER}, 1}};
    assert_int_equal(selection->events->len, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct plan *plan = plan_new(selection, &(struct plan_limits){.domains = cases[i].domains});
        assert_int_equal(plan->group_count, cases[i].groups);
        plan_free(plan);
    }
    selection_free(selection);
    machine_free(machine);
}

static void each_power_preset_fits_one_hardware_group(void **state G_GNUC_UNUSED)
{
    for (const char *const *name = (const char *[]){"power5", "ppc970", NULL}; *name; name++) {
        struct machine *machine = machine_new_for_core(catalog, *name, NULL);
        const GPtrArray *metrics = machine->types[0].core->metrics;
        size_t fitted = 0;
        for (size_t i = 0; i < metrics->len; i++) {
            const struct metric *metric = g_ptr_array_index(metrics, i);
            if (!metric->is_preset) {
                continue;
            }
            struct selection *selection =
                selection_new(machine, (const char *[]){metric->name, NULL}, NULL);
            struct plan *plan = plan_new(selection, NULL);
            if (plan->pass_count > 1) {
                fail_msg("%s on %s needs %zu groups", metric->name, *name, plan->pass_count);
            }
            fitted += plan->group_count > 0 && plan->groups[0].hardware_group;
            plan_free(plan);
            selection_free(selection);
        }
        assert_true(fitted >= 30);
        machine_free(machine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(power5_groups_by_the_domains_that_are_counted),
        cmocka_unit_test(each_power_preset_fits_one_hardware_group),
        cmocka_unit_test(braces_hold_or_warn),
        cmocka_unit_test(pinned_events_take_a_counter_from_the_others),
        cmocka_unit_test(limits_from_the_kernel_apply),
        cmocka_unit_test(cores_without_counters_are_planned),
        cmocka_unit_test(each_core_type_has_its_own_groups),
        cmocka_unit_test(a_shared_event_is_repeated_only_where_needed),
        cmocka_unit_test(a_large_metric_spreads_over_few_groups),
        cmocka_unit_test(two_hundred_events_fill_their_groups),
    };
    catalog = catalog_new();
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    catalog_free(catalog);
    return failures;
}
