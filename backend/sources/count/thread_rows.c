#include "backend/sources/count/thread_rows.h"

#include <math.h>
#include <string.h>

enum {
    FRAMES_PER_LOOK = 16, /* at a sleeping thread that has no log */
    MAX_RATE_FACTOR = 10
};

static void read_own_taps(const struct crew *crew, bool has_run)
{
    for (guint i = 0; i < crew->bank->len; i++) {
        const struct group *group = crew->bank->pdata[i];
        for (guint k = 0; k < group->own_taps->len; k++) {
            struct tap *tap = group->own_taps->pdata[k];
            if (has_run || worker_of_tap(tap)->scope.ended) {
                tap_read(group, tap, *tap->outlet);
            }
        }
    }
}

/* A thread is known to have ended before its last read, never after. */
static void read_workers(struct crew *crew, bool has_run)
{
    const bool has_tally = layout_needs_tally(crew->layout);

    crew->frames++;
    for (guint i = 0; i < crew->workers->len; i++) {
        struct worker *worker = crew_worker(crew, i);
        if (has_tally && (has_run || worker->scope.ended)) {
            worker_read_tally(worker, crew->layout);
        }
        if (!worker->log.map && !worker->scope.ended &&
            (worker->has_run || (crew->frames + i) % FRAMES_PER_LOOK == 0)) {
            worker_look(worker);
        }
    }
    read_own_taps(crew, has_run);
    for (guint i = 0; i < crew->workers->len; i++) {
        struct worker *worker = crew_worker(crew, i);
        bank_apply_core_times(crew->bank, worker->readings, worker->slack);
    }
}

static bool is_in_shared(const struct worker *worker, bool is_tally)
{
    return is_tally || !worker->is_childless;
}

static uint64_t withdraw(int64_t *balance, uint64_t most)
{
    const uint64_t sum = MIN((uint64_t)MAX(*balance, 0), most);
    *balance -= (int64_t)sum;
    return sum;
}

static struct reading withdraw_reading(struct balance *balance, const struct reading *most)
{
    return (struct reading){.value = withdraw(&balance->value, most->value),
                            .enabled = withdraw(&balance->enabled, most->enabled),
                            .running = withdraw(&balance->running, most->running)};
}

static void book(struct balance *balance, const struct reading *reading, int sign)
{
    balance->value += sign * (int64_t)reading->value;
    balance->enabled += sign * (int64_t)reading->enabled;
    balance->running += sign * (int64_t)reading->running;
}

/* Returns the rest of a counter that has counted all the time. */
static struct reading share_counts(struct crew *crew, size_t counter, const struct reading *shared,
                                   bool is_tally)
{
    struct balance *balance = &crew->balances[counter];
    bool has_claims = false;
    book(balance, shared, 1);
    for (guint i = 0; i < crew->workers->len; i++) {
        const struct worker *worker = crew_worker(crew, i);
        has_claims |= worker->claims != NULL;
        if (is_in_shared(worker, is_tally)) {
            book(balance, &worker->readings[counter], -1);
        }
    }
    for (int is_last = 0; has_claims && is_last <= 1; is_last++) {
        for (guint i = 0; i < crew->workers->len; i++) {
            const struct worker *worker = crew_worker(crew, i);
            if (worker->claims && worker->claims_last == is_last) {
                struct reading granted = withdraw_reading(balance, &worker->claims[counter]);
                granted.running = granted.enabled;
                reading_add(&worker->readings[counter], &granted);
            }
        }
    }
    const struct reading all = {UINT64_MAX, UINT64_MAX, UINT64_MAX, STATUS_EXACT};
    struct reading rest = withdraw_reading(balance, &all);
    if (shared->running >= shared->enabled && !is_tally) {
        rest.running = rest.enabled;
    }
    return rest;
}

static long double estimate(const struct reading *reading)
{
    return reading->running ? (long double)reading->value * reading->enabled / reading->running : 0;
}

/* Returns the rest of a counter whose taps have taken turns: the difference of the estimates. */
static struct reading share_estimates(struct crew *crew, size_t counter,
                                      const struct reading *shared)
{
    long double count = estimate(shared), time = shared->enabled;
    for (guint i = 0; i < crew->workers->len; i++) {
        const struct worker *worker = crew_worker(crew, i);
        if (worker->claims) {
            reading_add(&worker->readings[counter], &worker->claims[counter]);
        }
        if (!worker->is_childless) {
            count -= estimate(&worker->readings[counter]);
            time -= worker->readings[counter].enabled;
        }
    }
    crew->balances[counter] = (struct balance){0};
    if (time < 1) {
        return (struct reading){0};
    }
    /* The estimates' errors must not pass for the work of threads that took next to no time. */
    const long double coverage = (long double)shared->running / shared->enabled;
    const long double most = estimate(shared) * MIN(1, MAX_RATE_FACTOR * time / shared->enabled);
    return (struct reading){.value = (uint64_t)roundl(CLAMP(count, 0, most) * coverage),
                            .enabled = (uint64_t)time,
                            .running = (uint64_t)MIN(time * coverage, time - 1)};
}

static bool took_turns(const struct crew *crew, size_t counter, const struct reading *shared)
{
    bool took = shared->running < shared->enabled;
    for (guint i = 0; !took && i < crew->workers->len; i++) {
        const struct worker *worker = crew_worker(crew, i);
        took = !worker->is_childless &&
               worker->readings[counter].running < worker->readings[counter].enabled;
    }
    return took;
}

/* Turns *total, what the shared taps counted, into the whole, and returns the rest. */
static struct reading share(struct crew *crew, size_t counter, struct reading *total)
{
    const struct plan *plan = crew->layout->plan;
    const size_t group = plan->placements[counter].group;
    const bool is_tally = layout_probe(crew->layout, counter)->tally != TALLY_NOTHING;
    const bool is_estimate = group < plan->group_count &&
                             plan->groups[group].resource != PLAN_UNLIMITED &&
                             took_turns(crew, counter, total);
    struct reading rest = is_estimate ? share_estimates(crew, counter, total)
                                      : share_counts(crew, counter, total, is_tally);
    rest.missing = total->missing;
    const struct reading shared = *total;
    *total = is_estimate ? shared : rest;
    for (guint i = 0; i < crew->workers->len; i++) {
        const struct worker *worker = crew_worker(crew, i);
        if (!is_estimate || worker->is_childless) {
            reading_add(total, &worker->readings[counter]);
        }
        if (worker->lacks[counter]) {
            worker->readings[counter].missing = STATUS_STARVED;
        }
    }
    if (is_tally) { /* the whole may be known where a thread's last moments are not */
        total->enabled = shared.enabled;
        total->running = shared.running;
    }
    return rest;
}

static void add_rest(struct crew *crew, enum scope_kind kind, const struct reading *rest,
                     struct sheet *sheet)
{
    if (!crew->rest_keys[kind] && crew->had_rest) {
        crew->rest_keys[kind] = (*crew->next_key)++;
    }
    if (crew->rest_keys[kind]) {
        const struct scope scope = {kind, SCOPE_NO_ID, crew->rest_keys[kind], false,
                                    "(short-lived)"};
        sheet_add_readings(sheet, sheet_add(sheet, &scope), rest);
    }
}

static void add_processes(struct crew *crew, const struct reading *rest, struct sheet *sheet)
{
    for (guint i = 0; i < crew->households->len; i++) {
        struct household *household = crew->households->pdata[i];
        household->place = sheet_add(sheet, &household->scope);
    }
    for (guint i = 0; i < crew->workers->len; i++) {
        const struct worker *worker = crew_worker(crew, i);
        sheet_add_readings(sheet, worker->household->place, worker->readings);
    }
    if (crew->households->len == 1 && !crew->has_many_processes) {
        sheet_add_readings(sheet, sheet->scopes->len - 1, rest);
    } else {
        add_rest(crew, SCOPE_PROCESS, rest, sheet);
    }
}

/* Returns whether any thread has ended. */
static bool update_households(const struct crew *crew)
{
    bool has_ends = false;
    for (guint i = 0; i < crew->workers->len; i++) {
        const struct worker *worker = crew_worker(crew, i);
        struct household *household = worker->household;
        if (worker->task.tid == worker->task.pid) {
            memcpy(household->scope.name, worker->scope.name, sizeof household->scope.name);
        }
        if (worker->scope.ended) {
            has_ends = true;
            household->scope.ended = --household->workers == 0;
        }
    }
    return has_ends;
}

void crew_rows_fill(struct crew *crew, unsigned scopes, bool has_run, struct sheet *sheet)
{
    read_workers(crew, has_run);
    sheet_add_readings(sheet, 0, crew->shared);
    struct reading *rest = crew->shared;
    crew->had_rest = false;
    for (size_t i = 0; i < crew->width; i++) {
        rest[i] = share(crew, i, &sheet_readings(sheet, 0)[i]);
        crew->had_rest |= rest[i].value > 0;
    }
    const bool has_ends = update_households(crew);
    if (scopes & SCOPE_BIT(SCOPE_PROCESS)) {
        add_processes(crew, rest, sheet);
    }
    for (guint i = 0; i < crew->workers->len; i++) {
        struct worker *worker = crew_worker(crew, i);
        if (scopes & SCOPE_BIT(SCOPE_THREAD)) {
            sheet_add_readings(sheet, sheet_add(sheet, &worker->scope), worker->readings);
        }
        worker->has_run = false;
        for (size_t k = 0; k < crew->width && !worker->has_run; k++) {
            worker->has_run = worker->readings[k].enabled > 0;
        }
        memset(worker->readings, 0, crew->width * sizeof *worker->readings);
        g_clear_pointer(&worker->claims, g_free);
    }
    if (scopes & SCOPE_BIT(SCOPE_THREAD)) {
        add_rest(crew, SCOPE_THREAD, rest, sheet);
    }
    memset(rest, 0, crew->width * sizeof *rest);
    if (has_ends) {
        crew_dismiss(crew);
    }
}
