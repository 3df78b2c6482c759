#include "backend/sources/live/method.h"

#include "backend/sources/bpf/bpf_backend.h"
#include "backend/sources/bpf/program.h"
#include "backend/sources/live/method_cost.h"

/* Whether hwtop may turn to BPF by itself. A command has yet to show its load, and perf_event
 * starts it the soonest, so that is done only for a recording of it. */
static bool may_choose_bpf(const struct live *live)
{
    const enum target_kind kind = live->target->request->kind;
    return live->options.method == LIVE_USUAL &&
           (kind == TARGET_PROCESSES ||
            (kind == TARGET_COMMAND && live->options.works_in_batches)) &&
           !slice_program_obstacle();
}

static bool is_too_much_for_perf_event(struct target_load load, size_t events)
{
    if (load.threads * events > access_raise_descriptor_limit()) {
        return true;
    }
    /* The machine's switches take long to read, and can only add to the cost of BPF. */
    const double cost = method_cost_of_perf_event(load);
    return cost > method_cost_of_bpf(load, 0) &&
           cost > method_cost_of_bpf(load, method_cost_read_machine_switches());
}

/* The search for descendants reads a file for each thread, so it comes only where it can change
 * the answer. */
static bool is_bpf_cheaper(const struct live *live, size_t events)
{
    const struct open_target *target = live->target;
    const bool is_recorded = live->options.works_in_batches;
    return is_too_much_for_perf_event(method_cost_read_load(target, false, is_recorded), events) ||
           (open_target_has_descendants(target) &&
            is_too_much_for_perf_event(method_cost_read_load(target, true, is_recorded), events));
}

static size_t count_events(const struct probed_plan *probed)
{
    size_t count = 0;
    for (size_t i = 0; i < probed->probe_count; i++) {
        count += probed->probes[i].encodings->len;
    }
    return count;
}

static bool start_bpf(struct live *live, const struct probed_plan *probed, GError **error)
{
    g_autoptr(GError) cause = NULL;
    live->backends[BACKEND_BPF] = bpf_backend_new(live, probed, &cause);
    return !cause ||
           error_failed(error, "cannot count with BPF: %s; leave out --backend", cause->message);
}

bool method_choose(struct live *live, const struct probed_plan *probed, GError **error)
{
    if (live->backends[BACKEND_PERF] || live->owner) {
        return true;
    }
    const struct backend *bpf = live->backends[BACKEND_BPF];
    const bool is_asked_for = live->options.method == LIVE_BPF;
    if (is_asked_for || bpf || may_choose_bpf(live)) {
        g_autofree char *refusal = bpf_backend_refusal(live, bpf, probed);
        if (!refusal && (bpf || is_asked_for)) {
            return bpf || start_bpf(live, probed, error);
        }
        if (!refusal && is_bpf_cheaper(live, count_events(probed)) &&
            start_bpf(live, probed, NULL)) {
            return true;
        }
        if (live->options.has_all_processes) {
            return error_failed(error, "%s", refusal);
        }
        if (is_asked_for) {
            source_notify(&live->source, NOTICE_METHOD, "%s, so perf_event counts all events",
                          refusal);
        }
    }
    if (!bpf) {
        open_target_mark_descendants(live->target, NULL);
    }
    live->backends[BACKEND_PERF] = perf_backend_new(live);
    return true;
}

const char *method_name(const struct live *live)
{
    return live->backends[BACKEND_BPF]      ? "BPF"
           : count_events(live->probed) > 0 ? "perf_event"
                                            : "/proc";
}

bool method_settle(struct live *live, bool is_selected, uint64_t start)
{
    struct backend **bpf = &live->backends[BACKEND_BPF], **perf = &live->backends[BACKEND_PERF];
    const bool has_both = *bpf && *perf;
    if (has_both && is_selected) {
        bpf_backend_hand_over(*bpf, start);
        g_autoptr(GArray) known = live_list_processes(live);
        open_target_mark_descendants(live->target, known);
    }
    if (has_both) {
        struct backend **left_over = is_selected ? bpf : perf;
        (*left_over)->ops->free(*left_over);
        *left_over = NULL;
    }
    return has_both && is_selected;
}

void method_note_descendants(const struct live *live)
{
    if (live->target->descendants && !live->target->launch) {
        const bool are_all = live_count_births(live) != BIRTHS_UNKNOWN;
        g_autoptr(GArray) known = live_list_processes(live);
        descendants_add_known(live->target->descendants, known, are_all);
    }
}
