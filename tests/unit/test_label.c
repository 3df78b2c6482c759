#include "tests/unit/support/unit.h"

#include "eventdb/core_edit.h"
#include "eventdb/label.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_label_is_the_start_of_the_description),
        cmocka_unit_test(a_given_label_wins_and_a_tracepoint_has_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
