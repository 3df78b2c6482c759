/* Stretches of a history, against sums over the frames themselves. */
#include "tests/unit/support/unit.h"

#include "backend/model/peaks.h"
#include "base/number.h"

enum {
    THREADS = 12,
    FUNCTIONS = 7,
    SAMPLES_A_FRAME = 5,
    ROOMY = 1 << 30
};

static const struct scope total = {.kind = SCOPE_TOTAL, .id = SCOPE_NO_ID};

struct fixture {
    struct schema *schema; /* one counter, and its row */
    struct history *history;
    struct stacks *stacks;
};

static struct fixture fixture_new(size_t budget)
{
    struct schema *schema = schema_new("", "test");
    schema_add_counter(schema, "a");
    g_ptr_array_add(schema->rows, row_new_count("a", 0));
    struct history *history = history_new(schema);
    history_keep_details(history, budget);
    return (struct fixture){schema, history, stacks_new()};
}

static void fixture_clear(struct fixture *fixture)
{
    history_free(fixture->history);
    schema_unref(fixture->schema);
    stacks_unref(fixture->stacks);
}

static void add_second(const struct fixture *fixture, size_t scope_count,
                       const struct scope *scopes, const struct reading *readings,
                       const struct sample_batch *batch)
{
    const uint64_t start = history_span(fixture->history).end;
    history_add(fixture->history, &(struct frame){.schema = fixture->schema,
                                                  .start = start,
                                                  .end = start + NS_PER_SECOND,
                                                  .phase = "",
                                                  .threads = 1,
                                                  .scope_count = scope_count,
                                                  .scopes = scopes,
                                                  .readings = readings,
                                                  .samples = batch});
}

static void add_count(const struct fixture *fixture, uint64_t count)
{
    add_second(fixture, 1, &total, &(struct reading){.value = count}, NULL);
}

static struct stretch seconds(uint64_t start, uint64_t end)
{
    return (struct stretch){start * NS_PER_SECOND, end * NS_PER_SECOND};
}

static struct slot random_slot(const struct history *history, GRand *random)
{
    const int count = (int)history_bucket_count(history);
    const int first = g_rand_int_range(random, 0, count);
    const int most = g_rand_boolean(random) ? count - first : MIN(count - first, 3);
    return (struct slot){(size_t)first, (size_t)g_rand_int_range(random, 1, most + 1)};
}

/* Thread i lives from second 100 (i + 1) for 700 seconds. Some frames lack it, in some it is
 * multiplexed or denied, and in most it sleeps. */
static bool reading_of(size_t thread, uint64_t second, struct reading *reading)
{
    const uint64_t birth = 100 * (thread + 1), mix = second * 31 + thread * 17;
    *reading = mix % 3 ? (struct reading){0}
                       : (struct reading){mix << thread, 1000, mix % 33 ? 1000 : mix % 2 * 250,
                                          .missing = mix % 999 ? STATUS_EXACT : STATUS_DENIED};
    return second >= birth && second < birth + 700 && (mix % 50 != 0 || second == birth + 699);
}

static uint64_t time_with_threads(struct stretch stretch)
{
    uint64_t sum = 0;
    for (uint64_t time = stretch.start; time < stretch.end; time += NS_PER_SECOND) {
        bool has_one = false;
        for (size_t thread = 0; thread < THREADS; thread++) {
            has_one |= reading_of(thread, time / NS_PER_SECOND, &(struct reading){0});
        }
        sum += has_one ? NS_PER_SECOND : 0;
    }
    return sum;
}

static void check_slice(const struct fixture *fixture, struct stretch stretch)
{
    struct history *slice = history_slice(fixture->history, stretch);
    const uint64_t counted = time_with_threads(stretch);
    for (size_t scope = 1; scope <= THREADS; scope++) {
        struct reading sum = {0}, reading;
        bool was_there = false;
        for (uint64_t time = stretch.start; time < stretch.end; time += NS_PER_SECOND) {
            if (reading_of(history_scope(slice, scope)->key - 1, time / NS_PER_SECOND, &reading)) {
                reading_add(&sum, &reading);
                was_there = true;
            }
        }
        const struct value value = history_latest(slice, scope, 0);
        const struct value wanted =
            value_of_operands(fixture->schema, schema_row(fixture->schema, 0), &sum, counted);
        assert_int_equal(history_has_scope(slice, scope), was_there);
        assert_int_equal(value.status, was_there ? wanted.status : STATUS_UNDEFINED);
        if (status_has_number(value.status)) {
            assert_true(value.number == wanted.number && value.coverage == wanted.coverage);
            assert_true(value.rate == wanted.rate);
        }
    }
    history_free(slice);
}

static void a_slice_has_each_threads_sums_and_statuses(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t budget = 1 << 13; budget <= ROOMY; budget <<= 17) {
        struct fixture fixture = fixture_new(budget);
        for (uint64_t second = 0; second < 2000; second++) {
            struct scope scopes[1 + THREADS] = {total};
            struct reading readings[1 + THREADS] = {0};
            size_t count = 1;
            for (size_t i = 0; i < THREADS; i++) {
                scopes[count] = (struct scope){.kind = SCOPE_THREAD,
                                               .id = 1,
                                               .key = i + 1,
                                               .ended = second == 100 * i + 799,
                                               .name = ""};
                count += reading_of(i, second, &readings[count]);
            }
            add_second(&fixture, count, scopes, readings, NULL);
            assert_true(history_detail_size(fixture.history) < budget + 1000);
        }
        for (int round = 0; round < 300; round++) {
            check_slice(&fixture, history_slot_stretch(fixture.history,
                                                       random_slot(fixture.history, random)));
        }
        fixture_clear(&fixture);
    }
}

static void a_slice_says_since_when_threads_were_counted(void **state G_GNUC_UNUSED)
{
    struct fixture fixture = fixture_new(ROOMY);
    const struct scope scopes[] = {total, {.kind = SCOPE_THREAD, .id = 1, .key = 1, .name = ""}};
    for (size_t second = 0; second < 6; second++) {
        add_second(&fixture, 1 + (second >= 4), scopes,
                   (struct reading[]){{.value = 8}, {.value = 6}}, NULL);
    }
    struct history *before = history_slice(fixture.history, seconds(1, 4));
    assert_true(history_latest(before, 0, 0).number == 24);
    assert_int_equal(history_latest(before, 1, 0).status, STATUS_UNDEFINED);
    struct history *across = history_slice(fixture.history, seconds(2, 6));
    assert_int_equal(history_total_start(across, SCOPE_THREAD, 0), 4 * NS_PER_SECOND);
    assert_true(history_latest(across, 1, 0).number == 12 &&
                history_latest(across, 1, 0).rate == 6);
    history_free(before);
    history_free(across);
    fixture_clear(&fixture);
}

static void forgotten_threads_leave_their_counts_in_each_stretch(void **state G_GNUC_UNUSED)
{
    enum {
        A_FRAME = 100,
        FRAMES = 3 * HISTORY_MAX_ENDED_SCOPES / A_FRAME
    };
    struct fixture fixture = fixture_new(ROOMY);
    for (uint64_t second = 0; second < FRAMES; second++) {
        struct scope scopes[1 + A_FRAME] = {total};
        struct reading readings[1 + A_FRAME] = {0};
        for (size_t i = 1; i <= A_FRAME; i++) {
            scopes[i] = (struct scope){.kind = SCOPE_THREAD,
                                       .id = 1,
                                       .key = second * A_FRAME + i,
                                       .ended = true,
                                       .name = ""};
            readings[i].value = second;
        }
        add_second(&fixture, 1 + A_FRAME, scopes, readings, NULL);
    }
    for (uint64_t second = 0; second < FRAMES; second++) {
        struct history *slice = history_slice(fixture.history, seconds(second, second + 1));
        long double sum = 0;
        for (size_t scope = 1; scope < history_scope_count(slice); scope++) {
            sum += history_has_scope(slice, scope) ? history_latest(slice, scope, 0).number : 0;
        }
        assert_true(sum == second * A_FRAME);
        history_free(slice);
    }
    fixture_clear(&fixture);
}

/* A sample's function and weight follow from its number. Frames bring them a little late or early.
 */
static uint64_t time_of_sample(uint64_t number)
{
    return number * NS_PER_SECOND / SAMPLES_A_FRAME + 1;
}

static void add_samples(const struct fixture *fixture, uint64_t first, uint64_t end)
{
    struct sample samples[3 * SAMPLES_A_FRAME];
    uint64_t weights[3 * SAMPLES_A_FRAME];
    for (uint64_t number = first; number < end; number++) {
        const char name[] = {(char)('0' + number % FUNCTIONS), '\0'};
        const struct place *place = places_find(fixture->stacks->places, name, "");
        samples[number - first] = (struct sample){
            time_of_sample(number), stacks_find_call(fixture->stacks, NULL, place), NULL};
        weights[number - first] = number;
    }
    const struct sample_batch batch = {.samples = samples,
                                       .count = end - first,
                                       .weights = weights,
                                       .event_count = 1,
                                       .stacks = fixture->stacks,
                                       .lost = 1};
    add_second(fixture, 1, &total, &(struct reading){0}, &batch);
}

static void check_profile(const struct history *history, struct slot slot, uint64_t sample_count)
{
    const struct stretch stretch = history_slot_stretch(history, slot);
    uint64_t weights[FUNCTIONS] = {0}, count = 0;
    for (uint64_t number = 0; number < sample_count; number++) {
        count += stretch_holds(stretch, time_of_sample(number));
        weights[number % FUNCTIONS] += stretch_holds(stretch, time_of_sample(number)) ? number : 0;
    }
    struct profile *profile = profile_history_sum(history_samples(history), slot);
    assert_int_equal(profile_totals(profile)->samples, count);
    assert_int_equal(profile_totals(profile)->duration, stretch.end - stretch.start);
    assert_int_equal(profile_totals(profile)->lost, (stretch.end - stretch.start) / NS_PER_SECOND);
    for (size_t i = 0; i < profile_entry_count(profile); i++) {
        const struct profile_entry *entry = profile_entry(profile, i);
        weights[*entry->stack->location->place->symbol - '0'] -= profile_count(profile, entry, 0);
    }
    assert_memory_equal(weights, (uint64_t[FUNCTIONS]){0}, sizeof weights);
    profile_free(profile);
}

static void samples_are_in_the_bucket_of_their_time(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (size_t budget = 1 << 13; budget <= ROOMY; budget <<= 17) {
        struct fixture fixture = fixture_new(budget);
        struct history *copy = NULL;
        uint64_t brought = 0, copied = 0;
        for (uint64_t second = 1; second <= 1500; second++) {
            const uint64_t end = second * SAMPLES_A_FRAME + g_rand_int(random) % 5 - 2;
            add_samples(&fixture, brought, end);
            brought = end;
            assert_true(history_detail_size(fixture.history) < budget + 1000);
            if (second == 700) {
                copy = history_copy(fixture.history);
                copied = brought;
            }
        }
        for (int round = 0; round < 100; round++) {
            check_profile(fixture.history, random_slot(fixture.history, random), brought);
            check_profile(copy, random_slot(copy, random), copied);
        }
        history_free(copy);
        fixture_clear(&fixture);
    }
}

static void other_stacks_start_the_samples_afresh(void **state G_GNUC_UNUSED)
{
    struct fixture fixture = fixture_new(ROOMY);
    add_samples(&fixture, 0, 5);
    stacks_unref(fixture.stacks);
    fixture.stacks = stacks_new();
    add_samples(&fixture, 4, 7);
    add_count(&fixture, 0);
    const struct profile_history *samples = history_samples(fixture.history);
    assert_true(stretch_equal(profile_history_span(samples), seconds(1, 2)));
    struct profile *profile = profile_history_sum(samples, (struct slot){1, 1});
    assert_int_equal(profile_totals(profile)->samples, 3);
    assert_ptr_equal(profile_stacks(profile), fixture.stacks);
    profile_free(profile);
    fixture_clear(&fixture);
}

static void buckets_stay_fine_at_the_focus_and_keep_its_edges(void **state G_GNUC_UNUSED)
{
    struct fixture fixture = fixture_new(ROOMY);
    const struct stretch focus = seconds(40001, 40300), kept = seconds(777, 60001);
    history_set_focus(fixture.history, focus, kept);
    for (uint64_t second = 0; second < 86400; second++) {
        add_count(&fixture, 1);
    }
    assert_in_range(history_bucket_count(fixture.history), 0, 3000);
    assert_int_equal(history_slot(fixture.history, seconds(39950, 40350)).count, 400);
    assert_true(stretch_equal(
        history_slot_stretch(fixture.history, history_slot(fixture.history, kept)), kept));
    fixture_clear(&fixture);
}

static void peaks_come_by_size_with_their_slopes(void **state G_GNUC_UNUSED)
{
    static const uint64_t counts[] = {10, 10, 500, 10, 10, 40, 100, 400, 300,
                                      20, 10, 10,  11, 10, 0,  10,  10};
    struct fixture fixture = fixture_new(ROOMY);
    struct peak peaks[PEAKS_MOST];
    assert_int_equal(peaks_find(fixture.history, 0, peaks), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        add_count(&fixture, counts[i]);
        assert_int_equal(peaks_find(fixture.history, 0, peaks) > 0, i >= 2);
    }
    assert_int_equal(peaks_find(fixture.history, 0, peaks), 2);
    assert_true(peaks[0].slot.first == 6 && peaks[0].slot.count == 3 && peaks[0].top == 7);
    assert_true(peaks[1].slot.first == 2 && peaks[1].slot.count == 1);
    fixture_clear(&fixture);
}

static void levels_come_to_their_mean_and_their_peak(void **state G_GNUC_UNUSED)
{
    const struct scope scopes[] = {total, {.kind = SCOPE_PROCESS, .id = 1, .key = 1}};
    for (enum level level = LEVEL_MEAN; level <= LEVEL_PEAK; level++) {
        struct fixture fixture = fixture_new(ROOMY);
        schema_counter(fixture.schema, 0)->level = level;
        for (uint64_t second = 0; second < 20000; second++) { /* enough to merge buckets */
            const uint64_t bytes = second % 2 ? 3 << 20 : 1 << 20;
            const struct reading reading = level == LEVEL_MEAN
                                               ? reading_of_level(bytes, NS_PER_SECOND)
                                               : (struct reading){.value = bytes, .is_peak = true};
            add_second(&fixture, 2, scopes, (struct reading[]){reading, reading}, NULL);
        }
        struct history *slice = history_slice(fixture.history, seconds(0, 20000));
        for (size_t scope = 0; scope < 2; scope++) {
            const long double wanted = level == LEVEL_MEAN ? 2 << 20 : 3 << 20;
            assert_true(history_total(fixture.history, scope, 0).number == wanted);
            assert_true(history_latest(slice, scope, 0).number == wanted);
        }
        history_free(slice);
        fixture_clear(&fixture);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(levels_come_to_their_mean_and_their_peak),
        cmocka_unit_test(a_slice_has_each_threads_sums_and_statuses),
        cmocka_unit_test(a_slice_says_since_when_threads_were_counted),
        cmocka_unit_test(forgotten_threads_leave_their_counts_in_each_stretch),
        cmocka_unit_test(samples_are_in_the_bucket_of_their_time),
        cmocka_unit_test(other_stacks_start_the_samples_afresh),
        cmocka_unit_test(buckets_stay_fine_at_the_focus_and_keep_its_edges),
        cmocka_unit_test(peaks_come_by_size_with_their_slopes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
