/* Values over several core types and domains, live and as a recording gives them back. */
#include "tests/unit/support/unit.h"

#include "backend/files/recording/recording.h"
#include "backend/model/value.h"

#include <math.h>

static const char *const COUNTERS[] = {"big/a/", "little/a/",      "big/b/",           "little/b/",
                                       "msr/c/", "big/core_time/", "little/core_time/"};

/* One row over all of COUNTERS. */
static struct schema *make_schema(const char *formula, size_t operand_count)
{
    struct schema *schema = schema_new("", "test");
    for (size_t i = 0; i < G_N_ELEMENTS(COUNTERS); i++) {
        schema_add_counter(schema, COUNTERS[i]);
    }
    struct row *row = row_new("row");
    row->formula = formula_parse_flat(formula, operand_count, NULL);
    row->operand_count = operand_count;
    row->operands = g_memdup2((size_t[]){0, 1, 2, 3, 4}, operand_count * sizeof(size_t));
    g_ptr_array_add(schema->rows, row);
    return schema;
}

/* Takes the schema. */
static struct value replayed_value(struct schema *schema, const struct reading *readings)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    recording_put_schema(bytes, schema);
    schema_unref(schema);
    const uint8_t *start = (const uint8_t *)bytes->str;
    schema = recording_get_schema(&(struct wire){.at = start, .end = start + bytes->len});
    const struct value value = value_of_operands(schema, schema_row(schema, 0), readings, 1);
    schema_unref(schema);
    return value;
}

/* value_in_frame has a short way for plain counts. Each bit of `kind` makes one less plain. */
static void a_frame_gives_the_value_of_its_operands(void **state G_GNUC_UNUSED)
{
    for (unsigned kind = 0; kind < 1 << 13; kind++) {
        struct schema *schema = schema_new("", "test");
        struct counter *counter = schema_add_counter(schema, "a");
        struct row *row = row_new_count(kind & 1 ? "duration_time" : "a", 0);
        g_ptr_array_add(schema->rows, row);
        row->scale = kind & 2 ? 2 : 1;
        row->is_count = !(kind & 4);
        schema->axis = kind & 8 ? AXIS_POSITION : AXIS_TIME;
        counter->status = kind & 16 ? STATUS_SIMULATED : STATUS_EXACT;
        counter->level = kind & 32 ? LEVEL_MEAN : counter->level;
        counter->decimals = kind & 64 ? 2 : 0;
        counter->doubts_zero = kind & 128;
        counter->domains = kind % 8;
        const struct reading reading = {kind & 256 ? 0 : 700, 1000, kind & 512 ? 500 : 1000,
                                        .missing = kind & 1024 ? STATUS_SCALED : STATUS_EXACT,
                                        .slip_us = kind & 2048};
        const struct frame frame = {
            .schema = schema, .end = kind & 4096 ? 0 : 3000, .readings = &reading};
        const struct value a = value_in_frame(&frame, 0, 0);
        const struct value b = value_of_operands(schema, row, &reading, frame.end);
        assert_true(a.number == b.number && a.status == b.status && a.domains == b.domains &&
                    a.coverage == b.coverage && a.raw.value == b.raw.value);
        assert_true(a.rate == b.rate || (isnan(a.rate) && isnan(b.rate)));
        schema_unref(schema);
    }
}

static void core_types_weigh_as_much_as_their_time(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *formula;
        size_t operand_count;
        uint64_t readings[5][3]; /* value, enabled, running */
        enum status status;
        double number, coverage;
    } cases[] = {
        {"e0 + e1", 2, {{999, 999, 333}, {0, 1, 0}}, STATUS_SCALED, 3000, 0.333},
        {"e0 + e1", 2, {{0, 1, 0}, {999, 999, 999}}, STATUS_SCALED, 1000, 0.999},
        {"e0 + e1", 2, {{900, 900, 450}, {1, 100, 10}}, STATUS_SCALED, 1810, 0.46},
        {"e0 + e1", 2, {{900, 900, 900}, {0, 100, 0}}, STATUS_SCALED, 1000, 0.9},
        {"e0 + e1", 2, {{899, 899, 899}, {0, 101, 0}}, STATUS_STARVED, 0, 0},
        {"e0 + e1", 2, {{0, 0, 0}, {0, 5, 0}}, STATUS_STARVED, 0, 0},
        {"e0 + e1", 2, {{7, 9, 9}, {0, 0, 0}}, STATUS_EXACT, 7, 1},
        {"(e0 + e1) / (e2 + e3)",
         4,
         {{1998, 999, 999}, {0, 1, 0}, {999, 999, 999}, {500, 1, 1}},
         STATUS_SCALED,
         2,
         0.999},
        {"e1 / (e0 + e1)", 2, {{999, 999, 999}, {0, 1, 0}}, STATUS_STARVED, 0, 0},
        {"e0 + e1 + e2 + e3 + e4",
         5,
         {{9, 9, 9}, {0, 0, 0}, {9, 9, 3}, {0, 0, 0}, {0, 1, 0}},
         STATUS_STARVED,
         0,
         0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct reading readings[5];
        for (size_t k = 0; k < G_N_ELEMENTS(readings); k++) {
            const uint64_t *numbers = cases[i].readings[k];
            readings[k] =
                (struct reading){numbers[0], numbers[1], numbers[2], .missing = STATUS_EXACT};
        }
        const struct value value =
            replayed_value(make_schema(cases[i].formula, cases[i].operand_count), readings);
        if (value.status != cases[i].status || value.number != cases[i].number ||
            fabs(value.coverage - cases[i].coverage) > 1e-9) {
            fail_msg("case %zu: %s %Lf at %f", i, status_name(value.status), value.number,
                     value.coverage);
        }
    }
}

static void a_formula_has_the_domains_that_its_operands_share(void **state G_GNUC_UNUSED)
{
    static const unsigned cases[][3] = {{DOMAIN_USER, DOMAIN_ALL, DOMAIN_USER},
                                        {DOMAIN_USER, DOMAIN_KERNEL, 0},
                                        {0, DOMAIN_KERNEL, DOMAIN_KERNEL},
                                        {0, 0, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct schema *schema = make_schema("e0 + e1", 2);
        schema_counter(schema, 0)->domains = cases[i][0];
        schema_counter(schema, 1)->domains = cases[i][1];
        assert_int_equal(replayed_value(schema, (struct reading[2]){0}).domains, cases[i][2]);
    }
}

static void a_doubtful_zero_is_no_number(void **state G_GNUC_UNUSED)
{
    static const struct {
        struct reading reading;
        enum status status;
    } cases[] = {{{0, 5, 5, .missing = STATUS_EXACT}, STATUS_UNSUPPORTED},
                 {{1, 5, 5, .missing = STATUS_EXACT}, STATUS_EXACT},
                 {{0, 0, 0, .missing = STATUS_EXACT}, STATUS_EXACT}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct schema *schema = make_schema("e0", 1);
        schema_counter(schema, 0)->doubts_zero = true;
        assert_int_equal(replayed_value(schema, &cases[i].reading).status, cases[i].status);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_gives_the_value_of_its_operands),
        cmocka_unit_test(core_types_weigh_as_much_as_their_time),
        cmocka_unit_test(a_formula_has_the_domains_that_its_operands_share),
        cmocka_unit_test(a_doubtful_zero_is_no_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
