/* The pure parts of the screen: columns, areas, chart windows, colours and labels. */
#include "tests/unit/support/unit.h"

#include "tui/theme/color.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/columns.h"
#include "tui/widgets/labels.h"
#include "tui/widgets/window.h"

#include <math.h>

enum {
    ROUNDS = 3000,
    MOST_COLUMNS = 9
};

static void columns_never_overlap_or_overflow(void **state)
{
    (void)state;
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        struct column columns[MOST_COLUMNS];
        struct span spans[MOST_COLUMNS];
        const size_t count = (size_t)g_rand_int_range(chance, 1, MOST_COLUMNS + 1);
        const int width = g_rand_int_range(chance, 0, 200);
        for (size_t i = 0; i < count; i++) {
            columns[i] = (struct column){.width = g_rand_int_range(chance, 0, 20),
                                         .most = g_rand_int_range(chance, 0, 40),
                                         .drop = g_rand_int_range(chance, 0, 4)};
        }
        columns_fit(columns, count, width, spans);
        int free_from = 0;
        for (size_t i = 0; i < count; i++) {
            if (spans[i].width > 0) {
                assert_true(spans[i].x >= free_from && spans[i].x + spans[i].width <= width);
                assert_true(spans[i].width <= MAX(columns[i].width, columns[i].most));
                assert_true(columns[i].drop == 0 || spans[i].width >= columns[i].width);
                free_from = spans[i].x + spans[i].width + COLUMN_GAP;
            }
        }
    }
}

static void parts_of_an_area_stay_inside_it(void **state)
{
    (void)state;
    for (int size = 0; size < 4; size++) {
        for (int taken = -2; taken < 6; taken++) {
            struct area rest = {.x = 5, .y = 7, .width = size, .height = size};
            const struct area right = area_take_right(&rest, taken);
            const struct area top = area_take_top(&rest, taken);
            assert_int_equal(right.width, CLAMP(taken, 0, size));
            assert_int_equal(right.x, rest.x + rest.width);
            assert_int_equal(top.height, CLAMP(taken, 0, size));
            assert_int_equal(rest.y + rest.height, 7 + size);
        }
    }
}

static struct history *steady_history_new(GRand *chance, int frames)
{
    struct schema *schema = schema_new("", "");
    schema_add_counter(schema, "ticks");
    g_ptr_array_add(schema->rows, row_new_count("ticks", 0));
    struct history *history = history_new(schema);
    const struct scope total = {.kind = SCOPE_TOTAL};
    uint64_t now = 0;
    for (int i = 0; i < frames; i++) {
        const uint64_t ms = (uint64_t)g_rand_int_range(chance, 1, 300);
        const struct reading reading = {.value = ms * 7};
        history_add(history, &(struct frame){.schema = schema,
                                             .start = now,
                                             .end = now + ms * NS_PER_MS,
                                             .phase = "",
                                             .scope_count = 1,
                                             .scopes = &total,
                                             .readings = &reading});
        now += ms * NS_PER_MS;
    }
    schema_unref(schema);
    return history;
}

static void a_steady_rate_is_flat_at_any_zoom_and_in_a_copy(void **state)
{
    (void)state;
    g_autoptr(GRand) chance = g_rand_new_with_seed(2);
    for (int round = 0; round < 100; round++) {
        struct history *original = steady_history_new(chance, g_rand_int_range(chance, 1, 3000));
        struct history *history = history_copy(original);
        history_free(original);
        const int width = g_rand_int_range(chance, 2, 300);
        const uint64_t whole = window_fitting_step(history, width, 0);
        struct window window;
        double levels[WINDOW_MAX_COLUMNS];
        window_place(&window, history, width, whole >> round % 8, history_span(history).end);
        window_levels(&window, history, 0, levels);
        assert_true(window.used > 0);
        for (int column = 0; column < window.used; column++) {
            assert_true(fabs(levels[column] - 7000) < 1e-6);
        }
        const struct slot last = window.slots[window.used - 1];
        assert_int_equal(last.first + last.count, history_bucket_count(history));
        assert_true(round % 8 > 0 || window.slots[0].first == 0);
        history_free(history);
    }
}

static void colours_suit_the_terminal(void **state)
{
    (void)state;
    assert_int_equal(color_for_terminal((struct color){COLOR_RGB, 0x5fafff}, 256), 75);
    assert_int_equal(color_for_terminal((struct color){COLOR_RGB, 0x131313}, 256), 233);
    assert_int_equal(color_for_terminal((struct color){COLOR_RGB, 0xff8787}, 8), 1);
    assert_int_equal(color_for_terminal((struct color){COLOR_INDEXED, 10}, 8), 2);
    assert_int_equal(color_for_terminal((struct color){COLOR_INDEXED, 75}, COLOR_DIRECT_COUNT),
                     0x5fafff);
    assert_int_equal(color_for_terminal((struct color){COLOR_RGB, 0x000001}, COLOR_DIRECT_COUNT),
                     0x000101);
    assert_int_equal(color_for_terminal((struct color){COLOR_DEFAULT, 0}, 256), -1);
}

static void labels_and_scales(void **state)
{
    (void)state;
    char text[NUMBER_SIZE];
    struct row *row = row_new_count("faults", 0);
    assert_string_equal(label_position(text, AXIS_TIME, 3723450 * NS_PER_MS, 2), "1:02:03.45");
    assert_string_equal(label_position(text, AXIS_POSITION, 2500000, 2), "2.50 M");
    assert_string_equal(label_scale(text, row, bar_round_scale(24e6), true), "30 M/s");
    assert_string_equal(label_scale(text, row, bar_round_scale(1010), false), "1.5 k");
    assert_string_equal(label_scale(text, row, bar_round_scale(100), false), "100");
    const struct value starved = {.status = STATUS_STARVED, .rate = NAN};
    const struct value simulated = {.number = 12, .status = STATUS_SIMULATED, .rate = NAN};
    assert_string_equal(label_cell(text, row, &starved, true), "starved");
    assert_string_equal(label_cell(text, row, &simulated, true), "~12");
    row_set(&row->unit, "CPUs");
    const struct value tiny = {.number = 3e-4, .rate = NAN};
    assert_string_equal(label_cell(text, row, &tiny, true), "<0.001");
    number_print_ratio(text, 3e-4, "%");
    assert_string_equal(text, "<0.001 %");
    row_free(row);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_never_overlap_or_overflow),
        cmocka_unit_test(parts_of_an_area_stay_inside_it),
        cmocka_unit_test(a_steady_rate_is_flat_at_any_zoom_and_in_a_copy),
        cmocka_unit_test(colours_suit_the_terminal),
        cmocka_unit_test(labels_and_scales),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
