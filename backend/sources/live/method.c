#include "backend/sources/live/method.h"

#include "backend/sources/bpf/bpf_backend.h"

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
    if (live->options.method == LIVE_BPF) {
        g_autofree char *refusal = bpf_backend_refusal(live, bpf, probed);
        if (!refusal) {
            return bpf || start_bpf(live, probed, error);
        }
        if (live->options.has_all_processes) {
            return error_failed(error, "%s", refusal);
        }
        source_notify(&live->source, NOTICE_METHOD, "%s, so perf_event counts all events", refusal);
    }
    if (!bpf) {
        open_target_mark_descendants(live->target, NULL);
    }
    live->backends[BACKEND_PERF] = perf_backend_new(live);
    return true;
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
    live->source.method = *bpf ? "BPF" : live->prober.access.refusal ? "/proc" : "perf_event";
    return has_both && is_selected;
}

void method_note_descendants(const struct live *live)
{
    if (live->backends[BACKEND_BPF] && live->target->descendants && !live->target->launch) {
        g_autoptr(GArray) known = live_list_processes(live);
        descendants_set_known(live->target->descendants, known);
    }
}
