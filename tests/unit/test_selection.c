#include "tests/unit/support/unit.h"

#include "backend/model/schema.h"
#include "eventdb/selection/item.h"

#include <string.h>

static int open_catalog(void **state)
{
    *state = catalog_new();
    return 0;
}

static int close_catalog(void **state)
{
    catalog_free(*state);
    return 0;
}

/* "name=flat formula(events)" for each row, or the error. */
static char *resolve(const struct machine *machine, const char *list)
{
    g_autoptr(GError) error = NULL;
    struct selection *selection = selection_new(machine, (const char *[]){list, NULL}, &error);
    GString *out = g_string_new(error ? error->message : "");
    for (size_t i = 0; selection && i < selection->rows->len; i++) {
        const struct row *row = selection_row(selection, i);
        g_autofree char *formula =
            row->formula ? formula_flat_text(row->formula) : g_strdup(row->unavailable);
        g_string_append_printf(out, "%s%s=%s", i ? "; " : "", row->name, formula);
        for (size_t o = 0; o < row->operand_count; o++) {
            g_string_append_printf(out, " %s", selection_event(selection, row->operands[o])->name);
        }
    }
    selection_free(selection);
    return g_string_free(out, false);
}

static void check_cases(const struct machine *machine, const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *resolved = resolve(machine, cases[i][0]);
        if (!g_str_has_prefix(resolved, cases[i][1])) {
            fail_msg("%s gave %s", cases[i][0], resolved);
        }
    }
}

static void splits_lists(void **state G_GNUC_UNUSED)
{
    g_auto(GStrv) items = item_split("a, cpu/event=1,umask=2/u,{b,x=c/d}:k,,mem:0x10/8:w\n"
                                     "y=min(a,b)/cpu@e=1,u=2@,topdown/*,z");
    g_autofree char *joined = g_strjoinv("|", items);
    assert_string_equal(joined, "a|cpu/event=1,umask=2/u|{b,x=c/d}:k|mem:0x10/8:w|"
                                "y=min(a,b)/cpu@e=1,u=2@|topdown/*|z");
}

static void resolves_for_one_core(void **state)
{
    static const char *const cases[][2] = {
        {"IPC", "IPC=e0 / e1 INST_RETIRED CPU_CYCLES"},
        {"ipc:u", "ipc:u=e0 / e1 INST_RETIRED:u CPU_CYCLES:u"},
        {"papi_l1_dcm,r03", "papi_l1_dcm=e0 L1D_CACHE_REFILL; r03=e0 L1D_CACHE_REFILL"},
        {"{cycles,cs}:k", "cycles:k=e0 CPU_CYCLES:k; cs:k=e0 context-switches:k"},
        {"x=page-faults/task-clock", "x=e0 / e1 page-faults task-clock"},
        {"x=cycles if has_event(cycles) else nonsense", "x=e0 CPU_CYCLES"},
        {"?nonsense,cs", "cs=e0"},
        {"cylces", "unknown event or metric 'cylces'; did you mean cycles"},
        {"x=cycles/", "formula 'cycles/', column 8: it ends too soon"},
        {"x=cs,x=faults", "the name 'x' is used twice"},
        {"{cs", "expected } and"},
        {"@nonsense", "unknown set 'nonsense'"},
    };
    struct machine *machine = machine_new_for_core(*state, "a53", NULL);
    check_cases(machine, cases, G_N_ELEMENTS(cases));
    machine_free(machine);
}

static void adds_up_core_types(void **state)
{
    static const char *const cases[][2] = {
        {"ipc", "ipc=(e0 + e1) / (e2 + e3) little/INST_RETIRED/ big/INST_RETIRED/ "
                "little/CPU_CYCLES/ big/CPU_CYCLES/; little/core_time/=e0 little/core_time/; "
                "big/core_time/=e0 big/core_time/"},
        {"big/cycles/u", "big/cycles/u=e0 big/CPU_CYCLES/u;"},
        {"L1D_CACHE_RD", "big/L1D_CACHE_RD/=e0"},
        {"cs", "cs=e0 context-switches"},
        {"big/clock_rate/", "big/clock_rate/=1000000000 * e0 / e1 big/CPU_CYCLES/ big/core_time/;"},
        {"big/cs/", "big/cs/=context-switches is not counted by type of core"},
    };
    const struct machine machine = {
        .catalog = *state,
        .type_count = 2,
        .types = {{.core = catalog_core(*state, "a53", NULL), .pmu = "little"},
                  {.core = catalog_core(*state, "a57", NULL), .pmu = "big"}}};
    check_cases(&machine, cases, G_N_ELEMENTS(cases));
}

static void finds_metrics_in_stored_counts(void **state)
{
    struct schema *stored = schema_new("cortex-a53", "file");
    schema_add_counter(stored, "r11:u");
    schema_add_counter(stored, "instructions:u");
    struct schema *schema =
        schema_new_reselected(stored, *state, (const char *[]){"ipc,l1d_misses", NULL}, NULL);
    assert_int_equal(schema_row(schema, 0)->operands[0], 1);
    assert_int_equal(schema_row(schema, 0)->operands[1], 0);
    assert_string_equal(schema_row(schema, 1)->unavailable,
                        "the file has no count of L1D_CACHE_REFILL");
    schema_unref(schema);
    schema_add_counter(stored, "task-clock:u");
    schema = schema_new_reselected(stored, *state, (const char *[]){"clock_rate", NULL}, NULL);
    assert_non_null(strstr(schema_row(schema, 0)->unavailable, "leave out the kernel"));
    schema_unref(schema);
    schema_unref(stored);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_lists),
        cmocka_unit_test(resolves_for_one_core),
        cmocka_unit_test(adds_up_core_types),
        cmocka_unit_test(finds_metrics_in_stored_counts),
    };
    return cmocka_run_group_tests(tests, open_catalog, close_catalog);
}
