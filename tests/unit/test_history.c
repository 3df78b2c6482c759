#include "tests/unit/support/unit.h"

#include "backend/model/history.h"
#include "backend/model/topdown.h"
#include "base/number.h"

#include <math.h>

enum {
    COUNT_ROW,
    RATIO_ROW
};

static const struct scope total = {.kind = SCOPE_TOTAL, .id = SCOPE_NO_ID};

/* Counters a and b; the rows a and, if wanted, a / b. */
static const struct schema *make_schema(bool has_ratio)
{
    struct schema *schema = schema_new("", "test");
    schema_add_counter(schema, "a");
    schema_add_counter(schema, "b");
    g_ptr_array_add(schema->rows, row_new_count("a", 0));
    if (has_ratio) {
        struct row *ratio = row_new("ratio");
        ratio->formula = formula_parse_flat("e0 / e1", 2, NULL);
        ratio->operand_count = 2;
        ratio->operands = g_memdup2((size_t[]){0, 1}, 2 * sizeof(size_t));
        g_ptr_array_add(schema->rows, ratio);
    }
    return schema;
}

static void add_second(struct history *history, const struct schema *schema, const char *phase,
                       uint64_t a, uint64_t b)
{
    const uint64_t start = history_span(history).end;
    const struct reading readings[] = {{a, 10, 10, .missing = STATUS_EXACT},
                                       {b, 10, 10, .missing = STATUS_EXACT}};
    history_add(history, &(struct frame){.schema = schema,
                                         .start = start,
                                         .end = start + NS_PER_SECOND,
                                         .phase = phase,
                                         .threads = 1,
                                         .scope_count = 1,
                                         .scopes = &total,
                                         .readings = readings});
}

static void readings_become_values(void **state G_GNUC_UNUSED)
{
    static const struct {
        struct reading reading;
        enum status status;
        long double number;
    } cases[] = {
        {{0, 0, 0, .missing = STATUS_EXACT}, STATUS_EXACT, 0},
        {{UINT64_MAX, 5, 5, .missing = STATUS_EXACT}, STATUS_EXACT, UINT64_MAX},
        {{100, 40, 10, .missing = STATUS_EXACT}, STATUS_SCALED, 400},
        {{0, 40, 0, .missing = STATUS_EXACT}, STATUS_STARVED, 0},
        {{0, 0, 0, .missing = STATUS_DENIED}, STATUS_DENIED, 0},
    };
    const struct schema *schema = make_schema(true);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct value value = value_of_operands(schema, schema_row(schema, COUNT_ROW),
                                                     &cases[i].reading, 2 * NS_PER_SECOND);
        assert_int_equal(value.status, cases[i].status);
        assert_true(value.number == cases[i].number);
        assert_true(status_has_number(value.status) ? value.rate == (double)value.number / 2
                                                    : isnan(value.rate));
    }
    const struct reading asleep[2] = {0};
    assert_int_equal(value_of_operands(schema, schema_row(schema, RATIO_ROW), asleep, 1).status,
                     STATUS_UNDEFINED);
    schema_unref(schema);
}

static void a_ratios_total_is_the_ratio_of_sums(void **state G_GNUC_UNUSED)
{
    const struct schema *schema = make_schema(true);
    struct history *history = history_new(schema);
    add_second(history, schema, "gc", 10, 10);
    add_second(history, schema, "run", 80, 5);
    add_second(history, schema, "gc", 10, 10);
    assert_true(history_total(history, 0, RATIO_ROW).number == 4);
    assert_true(history_latest(history, 0, RATIO_ROW).number == 1);
    assert_int_equal(history_phase_count(history), 2);
    assert_true(history_in_phase(history, 0, COUNT_ROW).rate == 10);
    assert_true(history_in_phase(history, 1, RATIO_ROW).number == 16);

    history_reset(history);
    add_second(history, schema, "", 7, 1);
    assert_true(history_total(history, 0, COUNT_ROW).number == 7);
    history_free(history);
    schema_unref(schema);
}

static void rows_that_stay_keep_their_sums(void **state G_GNUC_UNUSED)
{
    const struct schema *before = make_schema(false);
    const struct schema *after = make_schema(true);
    struct history *history = history_new(before);
    add_second(history, before, "", 100, 1);
    add_second(history, after, "", 6, 3);
    assert_true(history_total(history, 0, COUNT_ROW).number == 106);
    assert_true(history_total(history, 0, RATIO_ROW).number == 2);
    assert_int_equal(history_over(history, 0, 1, RATIO_ROW).status, STATUS_UNDEFINED);
    history_free(history);
    schema_unref(before);
    schema_unref(after);
}

static void days_stay_bounded_and_exact(void **state G_GNUC_UNUSED)
{
    enum {
        SECONDS = 3 * 24 * 3600
    };
    const struct schema *schema = make_schema(false);
    struct history *history = history_new(schema);
    for (int second = 0; second < SECONDS; second++) {
        add_second(history, schema, "", 3, 0);
    }
    const size_t count = history_bucket_count(history);
    assert_in_range(count, HISTORY_RECENT_BUCKETS + HISTORY_OLD_BUCKETS / 3,
                    HISTORY_RECENT_BUCKETS + HISTORY_OLD_BUCKETS);
    assert_true(history_over(history, 0, count, COUNT_ROW).number == 3 * SECONDS);
    for (size_t i = 1; i < count; i++) {
        const struct bucket bucket = history_bucket(history, i);
        assert_int_equal(bucket.start, history_bucket(history, i - 1).end);
        assert_true(bucket.end - bucket.start < SECONDS * NS_PER_SECOND / 100);
        assert_true(history_over(history, i, 1, COUNT_ROW).rate == 3);
    }
    history_free(history);
    schema_unref(schema);
}

static void ended_threads_stay_bounded_and_add_up(void **state G_GNUC_UNUSED)
{
    enum {
        THREADS = 3 * HISTORY_MAX_ENDED_SCOPES
    };
    const struct schema *schema = make_schema(false);
    struct history *history = history_new(schema);
    for (uint64_t i = 0; i < THREADS; i++) {
        const struct scope scopes[] = {
            total,
            {.kind = SCOPE_THREAD, .id = 7, .key = i + 1, .ended = true, .name = "reused id"}};
        const struct reading readings[] = {{.value = 5}, {0}, {.value = 5}, {0}};
        history_add(history, &(struct frame){.schema = schema,
                                             .start = i,
                                             .end = i + 1,
                                             .phase = "",
                                             .threads = 1,
                                             .scope_count = 2,
                                             .scopes = scopes,
                                             .readings = readings});
    }
    assert_true(history_scope_count(history) <= HISTORY_MAX_ENDED_SCOPES + 2);
    long double sum = 0;
    double rate = 0;
    for (size_t scope = 1; scope < history_scope_count(history); scope++) {
        sum += history_total(history, scope, COUNT_ROW).number;
        rate += history_total(history, scope, COUNT_ROW).rate;
    }
    assert_true(sum == 5 * THREADS);
    assert_true(fabs(rate / history_total(history, 0, COUNT_ROW).rate - 1) < 1e-9);
    assert_true(history_total(history, 0, COUNT_ROW).number == sum);
    history_free(history);
    schema_unref(schema);
}

static void topdown_names_the_bottleneck(void **state G_GNUC_UNUSED)
{
    static const char *const nodes[][3] = {{"retiring", "topdown", ""},
                                           {"front", "topdown", "the code"},
                                           {"back", "topdown", "the stalls"},
                                           {"memory", "back", "the caches"},
                                           {"core", "back", "the ports"}};
    static const double shares[] = {50, 10, 40, 30, 10};
    struct schema *schema = schema_new("", "test");
    struct value values[G_N_ELEMENTS(nodes)];
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++) {
        struct row *row = row_new(nodes[i][0]);
        row_set(&row->parent, nodes[i][1]);
        row_set(&row->advice, nodes[i][2]);
        row_set(&row->unit, "%");
        g_ptr_array_add(schema->rows, row);
        values[i] = (struct value){.number = shares[i], .coverage = 1};
    }
    g_autofree char *verdict = topdown_verdict(schema, values, 0);
    assert_string_equal(verdict, "The main bottleneck is back (40%), led by memory (30%); next, "
                                 "look at the caches.");
    assert_null(topdown_verdict(schema, values, 1));
    values[1].coverage = 0.05;
    assert_null(topdown_verdict(schema, values, 0));
    schema_unref(schema);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readings_become_values),
        cmocka_unit_test(a_ratios_total_is_the_ratio_of_sums),
        cmocka_unit_test(rows_that_stay_keep_their_sums),
        cmocka_unit_test(days_stay_bounded_and_exact),
        cmocka_unit_test(ended_threads_stay_bounded_and_add_up),
        cmocka_unit_test(topdown_names_the_bottleneck),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
