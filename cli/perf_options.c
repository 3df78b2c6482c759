#include "cli/perf_options.h"

#include <stddef.h>

#define SAME(name, letter, has_value, own, value)                                                  \
    {                                                                                              \
        name, letter, has_value, own, value, NULL                                                  \
    }
#define DEFAULT(name, letter)                                                                      \
    {                                                                                              \
        name, letter, false, NULL, NULL, NULL                                                      \
    }
#define REFUSED(name, letter, advice)                                                              \
    {                                                                                              \
        name, letter, false, NULL, NULL, advice                                                    \
    }

/* clang-format off */
const struct perf_option perf_options[] = {
    SAME("no-aggr", 'A', false, "per-cpu", NULL),
    SAME("no-merge", 0, false, "per-cpu", NULL),
    SAME("field-separator", 0, true, "separator", ""),
    SAME("interval-print", 0, true, "interval", ""),
    SAME("log-fd", 0, true, "output", "/dev/fd/"),
    SAME("metrics", 0, true, "metric", ""),
    SAME("null", 0, false, "event", "duration_time"),
    SAME("pfm-events", 0, true, "event", ""),
    SAME("topdown", 0, false, "set", "topdown"),
    DEFAULT("big-num", 'B'),
    DEFAULT("hybrid-merge", 0),
    DEFAULT("inherit", 0),
    DEFAULT("metric-no-threshold", 0),
    DEFAULT("scale", 0),
    DEFAULT("verbose", 'v'),
    REFUSED("bpf-attr-map", 0, "hwtop shares no counters with perf; see --backend"),
    REFUSED("bpf-counters", 0, "give --backend bpf"),
    REFUSED("bpf-prog", 'b', "hwtop counts no BPF programs; hwtop hot -a shows their share of the time, and -I prints intervals"),
    REFUSED("cputype", 0, "name that type's events, as in -e cpu_core/cycles/, or its CPUs with -C"),
    REFUSED("for-each-cgroup", 0, "name each event once for each cgroup, as in -e cs,cs -G a,b"),
    REFUSED("group", 0, "put the events in braces, as in -e '{cycles,instructions}'"),
    REFUSED("interval-clear", 0, "leave out stat, for the live screen"),
    REFUSED("iostat", 0, "name the uncore_iio events with -a -e; hwtop list iio shows them"),
    REFUSED("metric-no-group", 0, "a metric's events are always counted together where they fit; see hwtop plan"),
    REFUSED("metric-no-merge", 0, "metrics share events only within a group; see hwtop plan"),
    REFUSED("metric-only", 0, "-e METRIC prints just that metric, and --format wide puts several on a line"),
    REFUSED("no-big-num", 0, "--format tsv prints plain numbers, as does any output that is no terminal"),
    REFUSED("no-csv-summary", 0, "leave it out; the totals of --summary begin with the field 'summary'"),
    REFUSED("per-cache", 0, "use --per-core, --per-die or --per-socket, or -C with the CPUs that share the cache"),
    REFUSED("per-cluster", 0, "use --per-core, --per-die or --per-socket, or -C with the cluster's CPUs"),
    REFUSED("percore-show-thread", 0, "use --per-core, or --per-cpu"),
    REFUSED("quiet", 0, "give -o /dev/null, or use hwtop record"),
    REFUSED("record-tpebs", 0, "hwtop samples no retirement latency; hwtop describe METRIC tells what a metric needs"),
    REFUSED("smi-cost", 0, "count -a -e msr/smi/,msr/aperf/,cycles"),
    REFUSED("table", 0, "-r gives the spread, and hwtop compare the error; --append in a loop keeps each run"),
    REFUSED("td-level", 0, "give -s topdown, -s topdown2, or -e 'topdown/*/*/*' for the third level"),
    REFUSED("transaction", 'T', "name the events with -e; hwtop list 'tx_ | rtm_' shows them"),
    {0},
};
/* clang-format on */
