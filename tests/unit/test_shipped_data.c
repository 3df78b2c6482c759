/* Validates every built-in core and set. */
#include "tests/unit/support/unit.h"

#include "base/datafile.h"
#include "base/ini.h"
#include "base/text.h"
#include "eventdb/selection/lookup.h"
#include "eventdb/selection/selection.h"
#include "eventdb/selection/set.h"

#include <string.h>

enum {
    MOST_OVERVIEW_EVENTS = 7
};

/* A machine for each core that has a built-in file. */
struct shipped {
    struct catalog *catalog;
    GPtrArray *machines;
};

static unsigned faults;

/* Goes on after a fault, so that one run lists them all. */
G_GNUC_PRINTF(2, 3) static void expect(bool holds, const char *format, ...)
{
    if (holds) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    faults++;
}

static void assert_no_faults(void)
{
    const unsigned found = faults;
    faults = 0;
    assert_int_equal(found, 0);
}

static int load_cores(void **state)
{
    struct shipped *shipped = g_new(struct shipped, 1);
    shipped->catalog = catalog_new();
    shipped->machines = g_ptr_array_new_with_free_func((GDestroyNotify)machine_free);
    g_auto(GStrv) names = catalog_core_names(shipped->catalog);
    for (char **name = names; *name; name++) {
        if (datafile_find_builtin("cores", *name)) {
            struct machine *machine = machine_new_for_core(shipped->catalog, *name, NULL);
            assert_non_null(machine);
            g_ptr_array_add(shipped->machines, machine);
        }
    }
    *state = shipped;
    return 0;
}

static int free_cores(void **state)
{
    struct shipped *shipped = *state;
    g_ptr_array_unref(shipped->machines);
    catalog_free(shipped->catalog);
    g_free(shipped);
    return 0;
}

static void check_each_core(void **state, void (*check)(const struct machine *machine))
{
    const struct shipped *shipped = *state;
    for (size_t i = 0; i < shipped->machines->len; i++) {
        check(g_ptr_array_index(shipped->machines, i));
    }
    assert_no_faults();
}

static void visit_core_files(ini_visitor *visit, void (*start)(void *context, const char *name),
                             void *context)
{
    for (const struct embedded_file *file = embedded_files; file->folder; file++) {
        g_autoptr(GError) error = NULL;
        if (g_str_equal(file->folder, "cores")) {
            start(context, file->name);
            ini_visit_text(file->name, file->text, file->size, visit, context, &error);
        }
        expect(!error, "%s", error ? error->message : "");
    }
    assert_no_faults();
}

static void test_every_core_loads_cleanly(void **state)
{
    const struct shipped *shipped = *state;
    g_autofree char *problem = catalog_take_problem(shipped->catalog);
    assert_string_equal(problem ? problem : "", "");
    static const struct {
        const char *name;
        unsigned events;
    } whole[] = {{"a53", 59}, {"a57", 84}, {"a72", 84}, {"power5", 474}, {"ppc970", 215}};
    for (size_t i = 0; i < G_N_ELEMENTS(whole); i++) {
        const struct core *core = catalog_core(shipped->catalog, whole[i].name, NULL);
        assert_non_null(core);
        assert_int_equal(core->events->len, whole[i].events);
    }
}

static void forget_keys(void *seen, const char *name)
{
    (void)name;
    g_hash_table_remove_all(seen);
}

static bool refuse_repeat(const struct ini_entry *entry, void *seen, GError **error)
{
    char *key = g_strjoin(" ", entry->kind, entry->name, entry->key, NULL);
    return g_hash_table_add(seen, key) || error_usage(error, "%s is there twice", key);
}

/* The loader would merge them, and the first would be lost without a word. */
static void test_no_file_repeats_a_section_or_key(void **state)
{
    (void)state;
    g_autoptr(GHashTable) seen = text_table_new(g_free, NULL);
    visit_core_files(refuse_repeat, forget_keys, seen);
}

static void claim_names(GHashTable *taken, const char *owner, const char *list)
{
    g_auto(GStrv) names = text_split_list(list);
    for (char **name = names; *name; name++) {
        expect(g_hash_table_add(taken, g_strdup(*name)), "%s: %s is taken twice", owner, *name);
    }
}

static void check_names(const struct machine *machine)
{
    const struct core *core = machine->types[0].core;
    g_autoptr(GHashTable) events = text_table_new(g_free, NULL);
    g_autoptr(GHashTable) metrics = text_table_new(g_free, NULL);
    for (size_t i = 0; i < core->events->len; i++) {
        const struct event *event = g_ptr_array_index(core->events, i);
        claim_names(events, core->name, event->name);
        claim_names(events, core->name, event->aliases);
    }
    for (size_t i = 0; i < core->metrics->len; i++) {
        const struct metric *metric = g_ptr_array_index(core->metrics, i);
        claim_names(metrics, core->name, metric->name);
        claim_names(metrics, core->name, metric->aliases);
    }
}

static void test_names_are_unique(void **state)
{
    const struct shipped *shipped = *state;
    g_autoptr(GHashTable) cores = text_table_new(g_free, NULL);
    for (size_t i = 0; i < shipped->machines->len; i++) {
        const struct machine *machine = g_ptr_array_index(shipped->machines, i);
        claim_names(cores, "cores", machine->types[0].core->name);
        claim_names(cores, "cores", machine->types[0].core->aliases);
    }
    check_each_core(state, check_names);
}

static void check_events(const struct machine *machine)
{
    const struct core *core = machine->types[0].core;
    expect(*core->title && *core->description && *core->vendor && *core->arch,
           "%s lacks a title, description, vendor or arch", core->name);
    for (size_t i = 0; i < core->events->len; i++) {
        const struct event *event = g_ptr_array_index(core->events, i);
        expect(*event->tags && strlen(event->description) > strlen(event->name),
               "%s: %s lacks tags or a description", core->name, event->name);
        expect(!*event->leader || core_find_event(core, event->leader), "%s: %s has no leader %s",
               core->name, event->name, event->leader);
        g_auto(GStrv) generics = text_split_list(event->generic);
        for (char **name = generics; *name; name++) {
            expect(core_find_event(catalog_generic(machine->catalog), *name) &&
                       core_find_event(core, *name) == event,
                   "%s: %s is no generic name for %s alone", core->name, *name, event->name);
        }
    }
}

static void test_events_are_complete(void **state)
{
    check_each_core(state, check_events);
}

static void check_metrics(const struct machine *machine)
{
    const struct core *core = machine->types[0].core;
    for (size_t i = 0; i < core->metrics->len; i++) {
        const struct metric *metric = g_ptr_array_index(core->metrics, i);
        expect(*metric->title && *metric->tags && *metric->description,
               "%s: %s lacks a title, tags or a description", core->name, metric->name);
        if (*metric->parent) {
            const struct metric *parent = core_find_metric(core, metric->parent);
            expect(parent ? *parent->parent : g_str_equal(metric->parent, "topdown"),
                   "%s: %s is outside the tree", core->name, metric->name);
            expect(*metric->advice, "%s: %s has no advice", core->name, metric->name);
        }
    }
}

static void test_metrics_are_complete(void **state)
{
    check_each_core(state, check_metrics);
}

static bool knows_leaf(const struct machine *machine, const struct formula_node *node)
{
    struct meaning meaning = {0};
    double value = 0;
    if (node->op == FORMULA_LITERAL) {
        return machine_literal(machine, 0, node->name, &value);
    }
    if (node->op != FORMULA_NAME || g_str_equal(node->name, "duration_time")) {
        return true;
    }
    lookup_name(machine, 0, node->name, LOOKUP_LOADED, &meaning, NULL);
    return meaning.event || meaning.metric;
}

static bool knows_formula(const struct machine *machine, const struct formula *formula)
{
    bool known = true;
    for (size_t i = 0; known && i < formula->count; i++) {
        known = knows_leaf(machine, &formula->nodes[i]);
    }
    return known;
}

struct formula_check {
    const struct shipped *shipped;
    const struct machine *own; /* NULL in a family's file */
};

static void find_own_core(void *context, const char *name)
{
    struct formula_check *check = context;
    check->own = NULL;
    for (size_t i = 0; i < check->shipped->machines->len; i++) {
        const struct machine *machine = g_ptr_array_index(check->shipped->machines, i);
        if (g_str_equal(machine->types[0].core->name, name)) {
            check->own = machine;
        }
    }
}

/* A family's formula may need events that only some of its cores have. */
static bool check_formula(const struct ini_entry *entry, void *context, GError **error)
{
    const struct formula_check *check = context;
    if (g_strcmp0(entry->key, "formula") != 0) {
        return true;
    }
    struct formula *formula = formula_parse(entry->value, NULL, NULL, error);
    if (!formula) {
        return false;
    }
    g_autofree char *one_line = g_strdelimit(g_strdup(entry->value), "\n", ' ');
    bool known = false;
    for (size_t i = 0; !known && i < check->shipped->machines->len; i++) {
        const struct machine *machine = g_ptr_array_index(check->shipped->machines, i);
        const struct metric *metric = core_find_metric(machine->types[0].core, entry->name);
        known = (!check->own || check->own == machine) && metric &&
                g_str_equal(metric->formula, one_line) && knows_formula(machine, formula);
    }
    formula_free(formula);
    return known || error_usage(error, "no core uses this formula and knows all its names");
}

static void test_every_formula_parses_and_resolves(void **state)
{
    struct formula_check check = {.shipped = *state};
    visit_core_files(check_formula, find_own_core, &check);
}

/* `path` holds the metrics whose formulas led here. */
static bool leads_back(const struct machine *machine, const struct metric *metric, GHashTable *path)
{
    if (g_hash_table_contains(path, metric)) {
        return true;
    }
    struct formula *formula = formula_parse(metric->formula, NULL, NULL, NULL);
    bool found = false;
    g_hash_table_add(path, (gpointer)metric);
    for (size_t i = 0; formula && !found && i < formula->count; i++) {
        const struct formula_node *node = &formula->nodes[i];
        struct meaning meaning = {0};
        if (node->op == FORMULA_NAME) {
            lookup_name(machine, 0, node->name, LOOKUP_LOADED, &meaning, NULL);
        }
        found = meaning.metric && leads_back(machine, meaning.metric, path);
    }
    g_hash_table_remove(path, metric);
    formula_free(formula);
    return found;
}

static void check_cycles(const struct machine *machine)
{
    const struct core *core = machine->types[0].core;
    g_autoptr(GHashTable) path = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < core->metrics->len; i++) {
        const struct metric *metric = g_ptr_array_index(core->metrics, i);
        expect(!leads_back(machine, metric, path), "%s: %s leads into a cycle", core->name,
               metric->name);
    }
}

static void test_no_formula_cycle(void **state)
{
    check_each_core(state, check_cycles);
}

static void check_set(const struct machine *machine, const char *name)
{
    const char *core = machine->types[0].core->name;
    g_autofree char *item = g_strconcat("@", name, NULL);
    g_autoptr(GError) error = NULL;
    struct selection *selection = selection_new(machine, (const char *[]){item, NULL}, &error);
    if (!selection) {
        expect(false, "%s: %s", core, error->message);
        return;
    }
    expect(selection->rows->len > 0, "%s: set %s is empty", core, name);
    size_t hardware_events = 0;
    for (size_t i = 0; i < selection->events->len; i++) {
        hardware_events += event_uses_core_counter(selection_event(selection, i)->event);
    }
    /* POWER and Callgrind build most presets from several events. */
    const bool is_limited =
        g_str_equal(name, "overview") && text_list_has("x86 arm64", machine->types[0].core->arch);
    expect(!is_limited || hardware_events <= MOST_OVERVIEW_EVENTS,
           "%s: the overview needs %zu hardware events", core, hardware_events);
    selection_free(selection);
}

static void check_sets(const struct machine *machine)
{
    for (const struct embedded_file *file = embedded_files; file->folder; file++) {
        if (g_str_equal(file->folder, "sets")) {
            check_set(machine, file->name);
        }
    }
}

static void test_every_set_resolves_on_every_core(void **state)
{
    check_each_core(state, check_sets);
}

/* A selection drops an unknown name that is optional, so a misspelling would go unnoticed. */
static void test_optional_set_items_are_known(void **state)
{
    const struct shipped *shipped = *state;
    struct machine *machine = machine_new_for_core(shipped->catalog, "generic", NULL);
    for (const struct embedded_file *file = embedded_files; file->folder; file++) {
        struct set *set = g_str_equal(file->folder, "sets") ? set_load(file->name, NULL) : NULL;
        for (size_t i = 0; set && i < set->items->len; i++) {
            const struct set_item *item = g_ptr_array_index(set->items, i);
            const struct formula_node name = {.op = FORMULA_NAME, .name = item->text + 1};
            expect(*item->text != '?' || knows_leaf(machine, &name), "set %s: unknown %s",
                   file->name, item->text);
        }
        set_free(set);
    }
    machine_free(machine);
    assert_no_faults();
}

/* The share of empty slots on such a host, when STALL_SLOT reads 3 in each cycle. */
static double empty_slots_on(struct catalog *catalog, const char *processor)
{
    g_setenv("HWTOP_CPUID", processor, true);
    struct machine *machine = machine_new_host(catalog);
    g_unsetenv("HWTOP_CPUID");
    struct selection *selection =
        selection_new(machine, (const char *[]){"empty_slots", NULL}, NULL);
    assert_non_null(selection);
    const struct row *row = selection_row(selection, 0);
    long double counts[2] = {0};
    assert_int_equal(row->operand_count, G_N_ELEMENTS(counts));
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        const char *name = selection_event(selection, row->operands[i])->name;
        counts[i] = g_str_equal(name, "STALL_SLOT") ? 3000 : 1000;
    }
    const double share = (double)formula_evaluate(row->formula, counts, 1);
    selection_free(selection);
    machine_free(machine);
    return share;
}

static void test_n2_erratum_follows_the_revision(void **state)
{
    const struct shipped *shipped = *state;
    assert_float_equal(empty_slots_on(shipped->catalog, "arm-41-d49-02"), 0.4, 1e-6);
    assert_float_equal(empty_slots_on(shipped->catalog, "arm-6d-d49-00"), 0.4, 1e-6);
    assert_float_equal(empty_slots_on(shipped->catalog, "arm-41-d49-03"), 0.6, 1e-6);
    assert_float_equal(empty_slots_on(shipped->catalog, "arm-41-d4f-00"), 0.375, 1e-6);
}

int main(void)
{
    /* The user's files would change the cores and sets, and the host's PMUs its core types. */
    g_setenv("SYSFS_PATH", "/nonexistent", true);
    g_setenv("XDG_CONFIG_HOME", "/nonexistent", true);
    g_setenv("XDG_DATA_HOME", "/nonexistent", true);
    g_setenv("XDG_DATA_DIRS", "/nonexistent", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_core_loads_cleanly),
        cmocka_unit_test(test_no_file_repeats_a_section_or_key),
        cmocka_unit_test(test_names_are_unique),
        cmocka_unit_test(test_events_are_complete),
        cmocka_unit_test(test_metrics_are_complete),
        cmocka_unit_test(test_every_formula_parses_and_resolves),
        cmocka_unit_test(test_no_formula_cycle),
        cmocka_unit_test(test_every_set_resolves_on_every_core),
        cmocka_unit_test(test_optional_set_items_are_known),
        cmocka_unit_test(test_n2_erratum_follows_the_revision),
    };
    return cmocka_run_group_tests(tests, load_cores, free_cores);
}
