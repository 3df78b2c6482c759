/* Samples whose stacks keep being new, with known shares, under a small limit. */
#include "tests/unit/support/unit.h"

#include "backend/model/history.h"
#include "backend/model/ranking.h"
#include "backend/model/waits.h"
#include "base/number.h"

#include <math.h>

enum {
    MOST_STACKS = 1 << 16,
    SECONDS = 200,
    SAMPLES_A_SECOND = 1000,
    SAMPLES = SECONDS * SAMPLES_A_SECOND,
    DEPTH = 12,
    STEPS = 8,
    LEAVES = 5,
    PERIOD = 1000,
    /* Each of these is one sample in so many. */
    STEADY_PARTS = 10,
    WAIT_PARTS = 100
};

enum {
    EVENT_OF_CLOCK,
    EVENT_THAT_IS_READ, /* leaf N has N of it for each of the clock */
    EVENT_OF_WAITS,
    EVENT_COUNT
};

struct fixture {
    struct schema *schema;
    struct stacks *stacks;
    struct profile *profile;
    struct history *history;
    struct history *copy; /* from before the first thinning */
    size_t renewals;
};

static const struct stack *call(struct stacks *stacks, const struct stack *caller, const char *name)
{
    return stacks_find_call(stacks, caller, places_find(stacks->places, name, ""));
}

/* Three quarters are below "thrice". Each second has a thread of its own. */
static struct sample make_sample(struct stacks *stacks, GRand *random, size_t number,
                                 uint64_t *weights)
{
    const struct stack *stack = call(stacks, NULL, number % 4 ? "thrice" : "once");
    for (size_t i = 0; number % STEADY_PARTS != 1 && i < DEPTH; i++) {
        stack = call(stacks, stack, (char[]){(char)('a' + g_rand_int(random) % STEPS), '\0'});
    }
    if (number % WAIT_PARTS == 2) {
        const bool is_lock = number / WAIT_PARTS % 2;
        weights[EVENT_OF_WAITS] = is_lock ? 1 : NS_PER_SECOND;
        stack = stacks_find_call(
            stacks, stack,
            waits_find_place(stacks->places, is_lock ? TASK_WAIT_LOCK : TASK_WAIT_POLL, "", false));
    } else {
        weights[EVENT_OF_CLOCK] = PERIOD;
        weights[EVENT_THAT_IS_READ] = number % LEAVES * PERIOD;
        stack = call(stacks, stack, (char[]){(char)('0' + number % LEAVES), '\0'});
    }
    const pid_t tid = (pid_t)(number / SAMPLES_A_SECOND);
    return (struct sample){number * (NS_PER_SECOND / SAMPLES_A_SECOND), stack,
                           stacks_find_thread(stacks, tid, tid, "")};
}

static void renew(struct fixture *fixture)
{
    struct stacks *old = fixture->stacks;
    fixture->stacks = stacks_renew(old);
    stacks_unref(old);
    fixture->renewals++;
}

static void add_second(struct fixture *fixture, GRand *random, size_t second)
{
    if (fixture->stacks->all->len > MOST_STACKS) {
        renew(fixture);
    }
    struct sample samples[SAMPLES_A_SECOND];
    uint64_t weights[SAMPLES_A_SECOND][EVENT_COUNT] = {0};
    for (size_t i = 0; i < SAMPLES_A_SECOND; i++) {
        samples[i] =
            make_sample(fixture->stacks, random, second * SAMPLES_A_SECOND + i, weights[i]);
    }
    const struct frame frame = {.schema = fixture->schema,
                                .start = second * NS_PER_SECOND,
                                .end = (second + 1) * NS_PER_SECOND,
                                .phase = "",
                                .scope_count = 1,
                                .scopes = &(struct scope){.kind = SCOPE_TOTAL, .id = SCOPE_NO_ID},
                                .readings = &(struct reading){0},
                                .samples = &(struct sample_batch){.samples = samples,
                                                                  .count = SAMPLES_A_SECOND,
                                                                  .weights = *weights,
                                                                  .event_count = EVENT_COUNT,
                                                                  .stacks = fixture->stacks,
                                                                  .most_stacks = MOST_STACKS,
                                                                  .lost = 1}};
    if (fixture->history) {
        history_add(fixture->history, &frame);
    } else {
        profile_add_frame(fixture->profile, &frame);
    }
    assert_true(fixture->stacks->all->len < MOST_STACKS + SAMPLES_A_SECOND * (DEPTH + 2));
}

static struct fixture fixture_new_empty(bool has_history)
{
    struct fixture fixture = {
        .schema = schema_new("", ""), .stacks = stacks_new(), .profile = profile_new_sampled()};
    schema_add_counter(fixture.schema, "a");
    if (has_history) {
        fixture.history = history_new(fixture.schema);
        history_keep_details(fixture.history, HISTORY_DETAIL_BUDGET);
    }
    return fixture;
}

static struct fixture fixture_new(bool has_history)
{
    struct fixture fixture = fixture_new_empty(has_history);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t second = 0; second < SECONDS; second++) {
        add_second(&fixture, random, second);
        if (has_history && second == 1) {
            fixture.copy = history_copy(fixture.history);
        }
    }
    assert_true(fixture.renewals > 10);
    return fixture;
}

static void fixture_clear(struct fixture *fixture)
{
    history_free(fixture->history);
    history_free(fixture->copy);
    profile_free(fixture->profile);
    stacks_unref(fixture->stacks);
    schema_unref(fixture->schema);
}

/* `error` is the most by which the share of a caller may be off, and a leaf's is a fifth of it. */
static void check_profile(const struct profile *profile, uint64_t seconds, double error)
{
    const uint64_t waits = seconds * SAMPLES_A_SECOND / WAIT_PARTS;
    const uint64_t running = seconds * SAMPLES_A_SECOND - waits;
    uint64_t leaves[LEAVES] = {0}, all = 0, samples = 0, thrice = 0, locks = 0, polls = 0;
    for (size_t i = 0; i < profile_entry_count(profile); i++) {
        const struct profile_entry *entry = profile_entry(profile, i);
        const struct place *leaf = entry->stack->location->place;
        const uint64_t count = profile_count(profile, entry, EVENT_OF_CLOCK);
        const struct stack *root = entry->stack;
        size_t depth = 0;
        for (; root->caller; root = root->caller) {
            depth++;
        }
        assert_true(depth == 1 || depth == DEPTH + 1);
        all += count;
        samples += profile_samples(profile, entry, EVENT_OF_CLOCK);
        thrice += g_str_equal(root->location->place->symbol, "thrice") ? count : 0;
        if (place_is_wait(leaf)) {
            *(strstr(leaf->symbol, "lock") ? &locks : &polls) +=
                profile_count(profile, entry, EVENT_OF_WAITS);
        } else {
            const size_t number = (size_t)(*leaf->symbol - '0');
            leaves[number] += count;
            assert_int_equal(profile_count(profile, entry, EVENT_THAT_IS_READ), number * count);
        }
    }
    assert_int_equal(all, running * PERIOD);
    assert_int_equal(samples, running);
    assert_int_equal(profile_totals(profile)->samples, running);
    assert_int_equal(profile_totals(profile)->lost, seconds);
    assert_int_equal(locks, waits / 2);
    assert_int_equal(polls, waits / 2 * NS_PER_SECOND);
    assert_true(fabs((double)thrice / (double)all - 74.0 / 99) <= error);
    assert_true(fabs((double)leaves[0] / (double)all - 20.0 / 99) <= error / 5);
    assert_true(profile_entry_count(profile) <= MOST_STACKS / 4 + SAMPLES_A_SECOND);
}

static void a_profile_keeps_its_sums_and_shares(void **state G_GNUC_UNUSED)
{
    struct fixture fixture = fixture_new(false);
    check_profile(fixture.profile, SECONDS, 0.03);
    assert_in_range(profile_totals(fixture.profile)->thinning, SAMPLES / 5000, SAMPLES / 500);
    fixture_clear(&fixture);
}

static void a_history_moves_no_sample_to_another_time(void **state G_GNUC_UNUSED)
{
    struct fixture fixture = fixture_new(true);
    const struct profile_history *samples = history_samples(fixture.history);
    struct profile *whole = profile_history_sum_outside(samples, (struct slot){0});
    check_profile(whole, SECONDS, 0.03);
    profile_free(whole);
    const size_t count = history_bucket_count(fixture.history);
    for (size_t i = 0; i < count; i++) {
        const struct stretch stretch = bucket_stretch(history_bucket(fixture.history, i));
        struct profile *part = profile_history_sum(samples, (struct slot){i, 1});
        const bool is_whole = profile_totals(part)->thinning == 0;
        check_profile(part, (stretch.end - stretch.start) / NS_PER_SECOND, is_whole ? 1e-9 : 5);
        for (size_t k = 0; k < profile_entry_count(part); k++) {
            const uint64_t second = (uint64_t)profile_entry(part, k)->thread->tid;
            assert_true(stretch_holds(stretch, second * NS_PER_SECOND));
        }
        assert_true(i == 0 ? !is_whole : i + 1 < count || is_whole);
        profile_free(part);
    }
    struct profile *early =
        profile_history_sum_outside(history_samples(fixture.copy), (struct slot){0, 1});
    check_profile(early, 1, 1e-9);
    profile_free(early);
    fixture_clear(&fixture);
}

static void a_renewal_within_the_limit_loses_nothing(void **state G_GNUC_UNUSED)
{
    const size_t seconds = 7;
    for (int has_history = 0; has_history < 2; has_history++) {
        struct fixture fixture = fixture_new_empty(has_history);
        g_autoptr(GRand) random = g_rand_new_with_seed(1);
        for (size_t second = 0; second < seconds; second++) {
            renew(&fixture);
            add_second(&fixture, random, second);
        }
        if (has_history) {
            profile_free(fixture.profile);
            fixture.profile =
                profile_history_sum_outside(history_samples(fixture.history), (struct slot){0});
        }
        assert_true(fixture.stacks->all->len > MOST_STACKS / 2);
        assert_true(profile_entry_count(fixture.profile) > MOST_STACKS / 16);
        assert_int_equal(profile_totals(fixture.profile)->thinning, 0);
        check_profile(fixture.profile, seconds, 1e-9);
        fixture_clear(&fixture);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_profile_keeps_its_sums_and_shares),
                                       cmocka_unit_test(a_history_moves_no_sample_to_another_time),
                                       cmocka_unit_test(a_renewal_within_the_limit_loses_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
