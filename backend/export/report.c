#include "backend/export/report.h"

static const struct scope *frame_scope(const struct report *report, size_t scope)
{
    return &report->frame->scopes[scope];
}

static struct value frame_value(const struct report *report, size_t scope, size_t row)
{
    return value_in_frame(report->frame, scope, row);
}

static struct call_costs frame_costs(const struct report *report, size_t scope, size_t row)
{
    return value_call_costs_in_frame(report->frame, scope, row);
}

struct report report_of_frame(const struct frame *frame)
{
    static const struct report_ops ops = {frame_scope, frame_value, frame_costs};
    return (struct report){.ops = &ops,
                           .schema = frame->schema,
                           .end = frame->end,
                           .phase = frame->phase,
                           .scope_count = frame->scope_count,
                           .frame = frame};
}

static const struct scope *total_scope(const struct report *report, size_t scope)
{
    return history_scope(report->history, scope);
}

static struct value total_value(const struct report *report, size_t scope, size_t row)
{
    return history_total(report->history, scope, row);
}

static struct call_costs total_costs(const struct report *report, size_t scope, size_t row)
{
    return history_call_costs(report->history, scope, row);
}

struct report report_of_totals(const struct history *history)
{
    static const struct report_ops ops = {total_scope, total_value, total_costs};
    return (struct report){.ops = &ops,
                           .schema = history_schema(history),
                           .end = history_span(history).end,
                           .phase = "",
                           .scope_count = history_scope_count(history),
                           .is_total = true,
                           .history = history};
}

static struct value phase_value(const struct report *report, size_t scope G_GNUC_UNUSED, size_t row)
{
    return history_in_phase(report->history, report->phase_index, row);
}

struct report report_of_phase(const struct history *history, size_t phase)
{
    static const struct report_ops ops = {total_scope, phase_value, NULL};
    struct report report = report_of_totals(history);
    report.ops = &ops;
    report.end = history_phase_duration(history, phase);
    report.phase = history_phase_name(history, phase);
    report.phase_index = phase;
    report.scope_count = 1;
    return report;
}

static const struct scope *run_scope(const struct report *report, size_t scope G_GNUC_UNUSED)
{
    size_t processes = 0;
    for (size_t i = 1; i < history_scope_count(report->history); i++) {
        const struct scope *each = history_scope(report->history, i);
        if (each->kind == SCOPE_PROCESS && processes++ == report->phase_index) {
            return each;
        }
    }
    return history_scope(report->history, 0);
}

struct report report_of_run(const struct history *history, size_t phase)
{
    static const struct report_ops ops = {run_scope, phase_value, NULL};
    struct report report = report_of_phase(history, phase);
    report.ops = &ops;
    return report;
}
