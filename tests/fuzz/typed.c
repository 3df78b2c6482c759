/* What users type: event lists, formulas and queries; and the index that queries run over. */
#include "tests/fuzz/fuzz.h"

#include "backend/export/plan_table.h"
#include "backend/files/recording/recording.h"
#include "eventdb/browser/search_index.h"
#include "eventdb/planner/conflict.h"
#include "eventdb/planner/perf_command.h"
#include "tests/unit/support/sandbox.h"

/* Whatever can be counted can be recorded, and read again. */
static void record_schema(const struct selection *selection, const struct plan *plan)
{
    const struct schema *schema = schema_new_planned(selection, plan, "target");
    g_autoptr(GString) bytes = g_string_new(NULL);
    recording_put_schema(bytes, schema);
    const unsigned char *start = (const unsigned char *)bytes->str;
    const struct schema *again =
        recording_get_schema(&(struct wire){start, start + bytes->len, false});
    g_assert_true(again && again->rows->len == schema->rows->len);
    schema_unref(again);
    schema_unref(schema);
}

bool fuzz_plan(const struct machine *machine, const char *const *items)
{
    /* Most inputs have an unknown name, and suggesting others for each would take all the time. */
    GError *error = NULL;
    const bool asks_why = !items[0] || g_str_hash(items[0]) % 8 == 0;
    struct selection *selection = selection_new(machine, items, asks_why ? &error : NULL);
    if (asks_why ? !fuzz_check_result(selection, &error) : !selection) {
        return false;
    }
    struct plan *plan = plan_new(selection, NULL);
    g_assert_true(plan->placement_count >= selection->events->len);
    for (size_t i = 0; i < selection->rows->len; i++) {
        const struct row *row = selection_row(selection, i);
        for (size_t k = 0; k < row->operand_count; k++) {
            g_assert_true(plan->placements[plan->bindings[i][k]].event == row->operands[k]);
        }
    }
    struct table *table = plan_table_new(selection, plan);
    fuzz_print_table(table);
    table_free(table);
    g_free(perf_command_text(selection));
    conflict_free(conflict_find(selection));
    record_schema(selection, plan);
    plan_free(plan);
    selection_free(selection);
    return true;
}

static struct machine *new_hybrid_machine(void)
{
    sandbox_new_machine("GenuineIntel-6-97-2");
    sandbox_pmu("cpu_core", "type=4", "cpus=0-15", INTEL_FORMATS);
    sandbox_pmu("cpu_atom", "type=10", "cpus=16-23", INTEL_FORMATS);
    sandbox_pmu("msr", "type=11", "format/event=config:0-63", "events/tsc=event=0x00");
    sandbox_sys("kernel/tracing/events/sched/sched_switch", "id=300", NULL);
    return machine_new_host(fuzz_catalog());
}

/* The first byte chooses the machine, and the rest is the list. */
void fuzz_events(const char *data, size_t size)
{
    static const char *const CORES[] = {"cortex-a53", "skylake", "icelake",   "amdzen4",
                                        "power5",     "p6",      "alpha-ev67"};
    static struct machine *machines[G_N_ELEMENTS(CORES) + 1];
    if (!machines[0]) {
        machines[0] = new_hybrid_machine();
        for (size_t i = 0; i < G_N_ELEMENTS(CORES); i++) {
            machines[i + 1] = machine_new_for_core(fuzz_catalog(), CORES[i], NULL);
        }
    }
    if (size > 0) {
        fuzz_plan(machines[(unsigned char)*data % G_N_ELEMENTS(machines)],
                  (const char *[]){data + 1, NULL});
    }
}

static bool is_name(const char *word, void *context G_GNUC_UNUSED)
{
    return g_str_equal(word, "page-faults");
}

void fuzz_formula(const char *data, size_t size G_GNUC_UNUSED)
{
    static const long double OPERANDS[] = {0, 1, 7, 0.5L, UINT64_MAX};
    GError *error = NULL;
    struct formula *named = formula_parse(data, is_name, NULL, &error);
    fuzz_check_result(named, &error);
    formula_free(named);

    struct formula *flat = formula_parse_flat(data, G_N_ELEMENTS(OPERANDS), &error);
    if (!fuzz_check_result(flat, &error)) {
        return;
    }
    g_autofree char *text = formula_flat_text(flat);
    struct formula *again = formula_parse_flat(text, G_N_ELEMENTS(OPERANDS), &error);
    g_assert_no_error(error);
    g_assert_true(formula_equal(flat, again));
    g_assert_true(formula_is_count(flat) == formula_is_count(again));
    const long double first = formula_evaluate(flat, OPERANDS, 2);
    const long double second = formula_evaluate(again, OPERANDS, 2);
    g_assert_true(first == second || (__builtin_isnan(first) && __builtin_isnan(second)));
    formula_free(again);
    formula_free(flat);
}

static bool run_text(struct search *search, const char *text, GError **error)
{
    struct query *query = query_parse(text, error);
    if (query) {
        search_run(search, query);
        query_free(query);
    }
    return query != NULL;
}

/* In brackets, where no word is given up, a query divides the items with its negation. */
void fuzz_query(const char *data, size_t size G_GNUC_UNUSED)
{
    static struct search *search;
    static size_t item_count;
    if (!search) {
        const struct machine machine =
            machine_of_core(fuzz_catalog(), catalog_core(fuzz_catalog(), "cortex-a53", NULL));
        search = search_new(&machine, SEARCH_EVENTS);
        item_count = search_hit_count(search);
    }
    GError *error = NULL;
    g_autofree char *bracketed = g_strdup_printf("(%s)", data);
    if (fuzz_check_result(run_text(search, data, &error), &error) &&
        run_text(search, bracketed, NULL)) {
        const size_t hits = search_hit_count(search);
        g_autofree char *negation = g_strdup_printf("!(%s)", data);
        g_assert_true(!run_text(search, negation, NULL) ||
                      hits + search_hit_count(search) == item_count);
    }
}

void fuzz_index(const char *data, size_t size)
{
    struct search *search = search_new_of_block(g_bytes_new(data, size), "stamp");
    if (!search) {
        return;
    }
    for (size_t i = 0; i < search_hit_count(search); i++) {
        g_assert_true(strlen(search_hit(search, i).description) < size);
    }
    run_text(search, "a | cache miss | \"a\" | name:b | tag:c | code:1 | counter:0 | group:1",
             NULL);
    run_text(search, "data cache zebra", NULL);
    search_free(search);
}
