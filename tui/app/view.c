#include "tui/app/view.h"

const struct view_ops *const view_table[VIEW_COUNT] = {
    [VIEW_EVENTS] = &events_view,       [VIEW_SETS] = &sets_view,
    [VIEW_PROCESSES] = &processes_view, [VIEW_HOT] = &hot_view,
    [VIEW_COUNTERS] = &counters_view,   [VIEW_THREADS] = &threads_view,
    [VIEW_TIMELINE] = &timeline_view,   [VIEW_PHASES] = &phases_view,
    [VIEW_HELP] = &help_view,           [VIEW_OUTPUT] = &output_view,
    [VIEW_REGIONS] = &regions_view,     [VIEW_RUNS] = &runs_view,
};
