#include "backend/sources/sample/wait_event.h"

#include <unistd.h>

enum {
    FREQUENCY = 199
};

/* Or NULL. */
static const char *find_refusal(const struct open_target *target)
{
    return target->cpus ? "they are those of threads; sample with -p, -t or -- COMMAND"
           : access("/proc/self/schedstat", R_OK) != 0
               ? "this kernel keeps no account of the time in its queues (CONFIG_SCHED_INFO)"
               : NULL;
}

static struct sample_event *new_with_clock(struct prober *prober, const struct machine *host,
                                           struct sample_request request, GError **error)
{
    request.with_stacks = true;
    struct sample_event *event = sample_event_new(prober, host, request, error);
    if (event && (event->schema->rows->len > 1 || !waits_have_clock(event->schema))) {
        error_usage(error, "waits are sampled alone, or with just cpu-clock or task-clock");
        g_clear_pointer(&event, sample_event_free);
    }
    if (event) {
        schema_add_counter(event->schema, WAITS_COUNTER);
    }
    return event;
}

struct sample_event *wait_event_new(struct prober *prober, const struct machine *host,
                                    struct sample_request request, GError **error)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new_null_terminated(0, g_free, true);
    const struct wait_choice choice = wait_choice_parse(request.items, others);
    const char *refusal = find_refusal(prober->target);
    if (!choice.kinds) {
        struct sample_event *event = sample_event_new(prober, host, request, error);
        if (event && request.with_waits && !refusal) {
            g_assert(request.with_stacks && event->members->len == 0);
            schema_add_counter(event->schema, WAITS_COUNTER);
        }
        return event;
    }
    if (refusal) {
        error_failed(error, "cannot sample waits: %s", refusal);
        return NULL;
    }
    request.items = (const char *const *)others->pdata;
    const uint64_t frequency = request.period      ? MAX(NS_PER_SECOND / request.period, 1)
                               : request.frequency ? request.frequency
                                                   : FREQUENCY;
    struct sample_event *event = choice.with_running
                                     ? new_with_clock(prober, host, request, error)
                                     : sample_event_new_of_waits(prober, host, frequency, error);
    if (event) {
        char *name = wait_choice_name(choice, event->name);
        g_free(event->name);
        event->name = name;
        event->wait_frequency = frequency;
    }
    return event;
}
