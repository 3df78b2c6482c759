#include "tests/unit/support/unit.h"

#include "base/text.h"
#include "eventdb/catalog.h"
#include "eventdb/core_edit.h"
#include "eventdb/label.h"

#include <string.h>

enum {
    MOST_BUILT_IN_LENGTH = 40
};

static void expect_label(struct event event, const char *wanted)
{
    event.name = "NAME";
    g_autofree char *label = event_label(&event);
    assert_string_equal(label, wanted);
}

static void a_label_is_the_start_of_the_description(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][2] = {
        {"This event counts the number of loads that split. They are slow.", "Loads that split"},
        {"Counts iTLB walks, e.g. those of L2.5 pages.", "iTLB walks, e.g. those of L2.5 pages"},
        {"Number of x87 operations", "x87 operations"},
        {"Count the number of core cycles", "Core cycles"},
        {"Counts demand reads that another socket's memory supplied to them, whatever the snoop",
         "Demand reads that another socket's memory supplied to them…"},
        {"A ééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé",
         "A ééééééééééééééééééééééééééééééééééééééééééééééééééééééééé…"},
        {"Bad \xff byte", "Bad \xef\xbf\xbd byte"},
        {".", "NAME"},
        {"", "NAME"}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        struct event event = EVENT_BLANK;
        event.description = CASES[i][0];
        expect_label(event, CASES[i][1]);
    }
}

static void a_given_label_wins_and_a_tracepoint_has_its_name(void **state G_GNUC_UNUSED)
{
    struct event event = EVENT_BLANK;
    event.description = "Times that the kernel passed this tracepoint.";
    event.origins = ORIGIN_KERNEL;
    expect_label(event, "NAME");
    event.label = "Given";
    expect_label(event, "Given");
}

static unsigned count_bad_labels(const struct core *core)
{
    g_autoptr(GHashTable) seen = text_table_new(NULL, NULL);
    unsigned count = 0;
    for (guint i = 0; i < core->events->len; i++) {
        const struct event *event = core->events->pdata[i];
        if (!*event->label || strlen(event->label) > MOST_BUILT_IN_LENGTH ||
            !g_hash_table_add(seen, (char *)event->label)) {
            print_error("%s: the label of %s is missing, long or taken: '%s'\n", core->name,
                        event->name, event->label);
            count++;
        }
    }
    return count;
}

static void built_in_labels_are_short_and_differ_within_a_core(void **state G_GNUC_UNUSED)
{
    struct catalog *catalog = catalog_new();
    g_auto(GStrv) names = catalog_file_core_names(catalog);
    assert_true(g_strv_contains((const char *const *)names, "power5"));
    unsigned count = 0;
    for (char **name = names; *name; name++) {
        count += count_bad_labels(catalog_core(catalog, *name, NULL));
    }
    catalog_free(catalog);
    assert_int_equal(count, 0);
}

int main(void)
{
    g_setenv("XDG_CONFIG_HOME", "/nonexistent", true);
    g_setenv("XDG_DATA_HOME", "/nonexistent", true);
    g_setenv("XDG_DATA_DIRS", "/nonexistent", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_label_is_the_start_of_the_description),
        cmocka_unit_test(a_given_label_wins_and_a_tracepoint_has_its_name),
        cmocka_unit_test(built_in_labels_are_short_and_differ_within_a_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
