/* Each option, and how its value is read. option_rules.c says which of them go together. */
#include "cli/options.h"

#include "backend/model/frame.h"
#include "base/number.h"
#include "base/text.h"
#include "eventdb/selection/item.h"
#include "tui/app/settings.h"

#include <limits.h>

#define FIELD(name) offsetof(struct options, name)

enum {
    COUNTS = COMMAND_WATCH | COMMAND_STAT,
    TARGETS = COUNTS | COMMAND_HOT | COMMAND_RECORD,
    READS = COMMANDS_READING,
    SHOWS = COMMAND_WATCH | COMMAND_BROWSE | COMMAND_REPLAY | COMMAND_REPORT,
    LOOKS_UP = COMMAND_BROWSE | COMMAND_LIST | COMMAND_DESCRIBE | COMMAND_PLAN,
    PRINTS = COUNTS | COMMANDS_RANKING | COMMAND_CORES | COMMAND_LIST | COMMAND_PLAN |
             COMMAND_DIFF | COMMAND_COMPARE | COMMAND_DOCTOR,
    SELECTS = COUNTS | COMMAND_RECORD | READS | COMMAND_BROWSE | COMMAND_PLAN | COMMAND_COMPARE,
    ONCE = 0,
};

static bool set_flag(const struct option_spec *spec, const char *value G_GNUC_UNUSED,
                     struct options *options, GError **error G_GNUC_UNUSED)
{
    G_STRUCT_MEMBER(bool, options, spec->field) = true;
    return true;
}

static bool set_text(const struct option_spec *spec, const char *value, struct options *options,
                     GError **error)
{
    G_STRUCT_MEMBER(const char *, options, spec->field) = value;
    return *value || error_usage(error, "--%s needs a value", spec->name);
}

static bool set_count(const struct option_spec *spec, const char *value, struct options *options,
                      GError **error)
{
    uint64_t *count = &G_STRUCT_MEMBER(uint64_t, options, spec->field);
    return (number_parse_count(value, count) && *count > 0) ||
           error_usage(error, "--%s takes a whole number from 1 up, not '%s'%s", spec->name, value,
                       spec->letter == 'n' && !g_ascii_isdigit(*value)
                           ? "; for perf's -n, give --null"
                           : "");
}

static bool add_ids(const struct option_spec *spec, const char *value, struct options *options,
                    GError **error)
{
    g_auto(GStrv) words = text_split_list(value);
    for (char **word = words; *word || word == words; word++) {
        guint64 number = 0;
        if (!*word || !g_ascii_string_to_unsigned(*word, 10, 1, INT_MAX, &number, NULL)) {
            return error_usage(error, "-%c takes numbers separated by commas, not '%s'",
                               spec->letter, value);
        }
        const pid_t id = (pid_t)number;
        g_array_append_val(options->ids, id);
    }
    options->target.ids = &g_array_index(options->ids, pid_t, 0);
    options->target.id_count = options->ids->len;
    options->target.kind = spec->letter == 'p' ? TARGET_PROCESSES : TARGET_THREADS;
    return true;
}

static bool set_cpus(const struct option_spec *spec, const char *value, struct options *options,
                     GError **error)
{
    /* As in perf, -a and -C say on which CPUs to count a cgroup. */
    options->target.kind = options->cgroups->len > 0 ? TARGET_CGROUP : TARGET_CPUS;
    return !value || set_text(spec, value, options, error);
}

static bool add_cgroups(const struct option_spec *spec, const char *value, struct options *options,
                        GError **error)
{
    g_auto(GStrv) names = g_strsplit(value, ",", -1);
    for (char **name = names; *name; name++) {
        g_ptr_array_add(options->cgroups, (void *)g_intern_string(*name));
    }
    options->target.kind = TARGET_CGROUP;
    return *value || error_usage(error, "--%s needs a value", spec->name);
}

static bool add_events(const struct option_spec *spec G_GNUC_UNUSED, const char *value,
                       struct options *options, GError **error G_GNUC_UNUSED)
{
    g_ptr_array_add(options->items, g_strdup(value));
    return true;
}

static bool add_sets(const struct option_spec *spec, const char *value, struct options *options,
                     GError **error)
{
    /* A path may have spaces. */
    g_auto(GStrv) names =
        strpbrk(value, "/.") ? g_strsplit(value, ",", -1) : text_split_list(value);
    for (char **name = names; *name; name++) {
        g_ptr_array_add(options->items, g_strconcat("@", g_strstrip(*name), NULL));
    }
    return names[0] || error_usage(error, "--%s needs a name", spec->name);
}

static bool set_interval(const struct option_spec *spec, const char *value, struct options *options,
                         GError **error)
{
    double milliseconds = 0;
    if (!number_parse_real(value, &milliseconds) || milliseconds < 1 ||
        milliseconds > SETTINGS_MAX_INTERVAL_MS) {
        return error_usage(error, "-%c takes milliseconds from 1 to %d, not '%s'", spec->letter,
                           SETTINGS_MAX_INTERVAL_MS, value);
    }
    options->interval_ns = (uint64_t)(milliseconds * NS_PER_MS);
    return true;
}

static bool set_max_time(const struct option_spec *spec, const char *value, struct options *options,
                         GError **error)
{
    double seconds = 0;
    if (!number_parse_real(value, &seconds) || seconds < 0.001 || seconds > 1e6) {
        return error_usage(error, "--%s takes seconds from 0.001 to 1000000, not '%s'", spec->name,
                           value);
    }
    options->max_time_ns = (uint64_t)(seconds * NS_PER_SECOND);
    return true;
}

static bool set_time(const struct option_spec *spec, const char *value, struct options *options,
                     GError **error)
{
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {{"ms", 1e-3}, {"s", 1},     {"m", 60}, {"min", 60},
                 {"h", 3600},  {"d", 86400}, {"", 1}};
    g_autofree char *text = g_ascii_strdown(value, -1);
    size_t unit = 0;
    while (!g_str_has_suffix(text, units[unit].suffix)) {
        unit++;
    }
    text[strlen(text) - strlen(units[unit].suffix)] = '\0';
    double number = 0;
    const bool is_number = number_parse_real(g_strchomp(text), &number);
    const double ns = number * units[unit].seconds * NS_PER_SECOND;
    const bool may_be_zero = spec->field == FIELD(from_ns);
    if (!is_number || ns < !may_be_zero || ns >= (double)INT64_MAX) {
        return error_usage(error, "--%s takes seconds%s, or a time such as 10m or 2h, not '%s'",
                           spec->name, may_be_zero ? "" : " above 0", value);
    }
    G_STRUCT_MEMBER(uint64_t, options, spec->field) = (uint64_t)ns;
    return true;
}

static bool add_scope(const struct option_spec *spec, const char *value G_GNUC_UNUSED,
                      struct options *options, GError **error G_GNUC_UNUSED)
{
    options->scopes |= SCOPE_BIT(spec->field);
    return true;
}

const char *const option_format_names[] = {[FORMAT_TSV] = "tsv",
                                           [FORMAT_WIDE] = "wide",
                                           [FORMAT_TABLE] = "table",
                                           [FORMAT_JSON] = "json",
                                           [FORMAT_PROMETHEUS] = "prometheus",
                                           [FORMAT_TRACE] = "trace",
                                           [FORMAT_FOLDED] = "folded",
                                           [FORMAT_PPROF] = "pprof",
                                           [FORMAT_SVG] = "svg",
                                           NULL};

static bool set_format(const struct option_spec *spec, const char *value, struct options *options,
                       GError **error)
{
    for (size_t format = 0; option_format_names[format]; format++) {
        if (text_equal_caseless(value, option_format_names[format])) {
            options->format = (enum format)format;
            options->format_given = true;
            return true;
        }
    }
    return error_usage(error, "--%s takes %s, not '%s'", spec->name, spec->help, value);
}

const char *const option_backend_names[] = {"bpf", "perf", "proc", NULL};

static bool set_backend(const struct option_spec *spec, const char *value, struct options *options,
                        GError **error)
{
    for (size_t i = 0; option_backend_names[i]; i++) {
        if (text_equal_caseless(value, option_backend_names[i])) {
            options->method = (enum live_method)(LIVE_BPF + i);
            return true;
        }
    }
    return error_usage(error, "--%s takes bpf, perf or proc, not '%s'", spec->name, value);
}

static bool set_key(const struct option_spec *spec, const char *value, struct options *options,
                    GError **error)
{
    options->profile = true;
    for (options->key = 0; options->key < PROFILE_KEY_COUNT; options->key++) {
        if (text_equal_caseless(value, profile_key_name(options->key))) {
            return true;
        }
    }
    return error_usage(error, "--%s takes %s, not '%s'", spec->name, spec->help, value);
}

static bool set_separator(const struct option_spec *spec, const char *value,
                          struct options *options, GError **error)
{
    options->format = FORMAT_PERF;
    options->format_given = true;
    return set_text(spec, g_str_equal(value, "\\t") ? "\t" : value, options, error);
}

static bool set_headers(const struct option_spec *spec, const char *value, struct options *options,
                        GError **error)
{
    options->headers = value;
    options->describe_headers = text_equal_caseless(value, "description");
    return options->describe_headers || text_equal_caseless(value, "name") ||
           error_usage(error, "--%s takes name or description, not '%s'", spec->name, value);
}

static bool set_limit(const struct option_spec *spec, const char *value, struct options *options,
                      GError **error)
{
    g_autofree char *number = g_strndup(value, strlen(value) - g_str_has_suffix(value, "%"));
    options->has_limit = true;
    return (number_parse_real(number, &options->limit) && options->limit >= 0) ||
           error_usage(error, "--%s takes a percentage from 0 up, not '%s'", spec->name, value);
}

static bool set_perf_json(const struct option_spec *spec G_GNUC_UNUSED,
                          const char *value G_GNUC_UNUSED, struct options *options,
                          GError **error G_GNUC_UNUSED)
{
    options->format = FORMAT_PERF_JSON;
    return options->format_given = true;
}

static bool set_cpu_level(const struct option_spec *spec, const char *value G_GNUC_UNUSED,
                          struct options *options, GError **error G_GNUC_UNUSED)
{
    options->scopes |= SCOPE_BIT(SCOPE_CPU);
    options->cpu_level = (enum topology_level)spec->field;
    return true;
}

static bool set_domains(const struct option_spec *spec, const char *value G_GNUC_UNUSED,
                        struct options *options, GError **error G_GNUC_UNUSED)
{
    options->domains = (unsigned)spec->field;
    return true;
}

static bool add_detail(const struct option_spec *spec G_GNUC_UNUSED,
                       const char *value G_GNUC_UNUSED, struct options *options,
                       GError **error G_GNUC_UNUSED)
{
    options->detail++;
    return true;
}

static bool add_metrics(const struct option_spec *spec, const char *value, struct options *options,
                        GError **error)
{
    g_auto(GStrv) names = text_split_list(value);
    for (char **name = names; *name; name++) {
        g_ptr_array_add(options->metric_names, g_strdup(*name));
    }
    return names[0] || error_usage(error, "--%s needs a name", spec->name);
}

/* As in perf, it applies to the last event before it, and several must all hold. */
static bool add_filter(const struct option_spec *spec, const char *value, struct options *options,
                       GError **error)
{
    const GPtrArray *lists = options->items;
    g_auto(GStrv) items = item_split(lists->len > 0 ? lists->pdata[lists->len - 1] : "");
    const char *last = items[0] ? items[g_strv_length(items) - 1] : "";
    g_autofree char *pattern = item_strip_modifiers(last, &(struct modifiers){0});
    if (!strchr(pattern, ':') || strpbrk(pattern, "{/=@")) {
        return error_usage(
            error,
            "--%s must follow an -e that ends with a plain tracepoint: it applies to that one",
            spec->name);
    }
    for (guint i = 0; i < options->filters->len; i++) {
        struct event_filter *filter = &g_array_index(options->filters, struct event_filter, i);
        if (text_equal_caseless(filter->pattern, pattern)) {
            g_autofree char *earlier = filter->expression;
            filter->expression = g_strdup_printf("(%s) && (%s)", earlier, value);
            return true;
        }
    }
    g_array_append_vals(options->filters,
                        &(struct event_filter){g_steal_pointer(&pattern), g_strdup(value)}, 1);
    return true;
}

static bool set_milliseconds(const struct option_spec *spec, const char *value,
                             struct options *options, GError **error)
{
    const gint64 least = spec->field == FIELD(delay_ns) ? -1 : 1;
    gint64 number = 0;
    if (!g_ascii_string_to_signed(value, 10, least, G_MAXINT, &number, NULL)) {
        return error_usage(error, "--%s takes milliseconds from %d up, not '%s'", spec->name,
                           (int)least, value);
    }
    G_STRUCT_MEMBER(uint64_t, options, spec->field) =
        number < 0 ? TIME_NEVER : (uint64_t)number * NS_PER_MS;
    return true;
}

static bool set_interval_count(const struct option_spec *spec, const char *value,
                               struct options *options, GError **error)
{
    options->awaits_command = true;
    return set_count(spec, value, options, error);
}

/* clang-format off */
const struct option_spec option_specs[] = {
    {"pid", 'p', "PID,...", TARGETS, TARGETS, add_ids, 0, "processes, with their threads and descendants"},
    {"tid", 't', "TID,...", TARGETS, TARGETS, add_ids, 0, "threads"},
    {"all-cpus", 'a', NULL, TARGETS, ONCE, set_cpus, 0, "every CPU"},
    {"cpu", 'C', "CPUS", TARGETS, ONCE, set_cpus, FIELD(target.cpus), "some CPUs, such as 0-3,8"},
    {"cgroup", 'G', "CGROUP", TARGETS, COMMAND_STAT, add_cgroups, 0, "a cgroup, such as a container's"},
    {"no-children", 0, NULL, TARGETS, ONCE, set_flag, FIELD(target.no_children), "leave out descendant processes"},
    {"event", 'e', "LIST", SELECTS | COMMAND_HOT, SELECTS, add_events, 0, "events, presets, metrics or name=formula"},
    {"set", 's', "SET", SELECTS, SELECTS, add_sets, 0, "a named set, such as cache"},
    {"interval", 'I', "MS", TARGETS | COMMAND_REPLAY | COMMAND_REPORT, ONCE, set_interval, 0, "milliseconds between readings (1000)"},
    {"count", 'n', "COUNT", TARGETS, ONCE, set_count, FIELD(interval_count), "stop after so many intervals"},
    {"frequency", 'F', "HZ", COMMAND_HOT | COMMAND_RECORD, ONCE, set_count, FIELD(frequency), "take so many samples a second"},
    {"period", 'c', "N", COMMAND_HOT | COMMAND_RECORD, ONCE, set_count, FIELD(period), "take a sample every N events"},
    {"stacks", 'g', NULL, COMMANDS_RANKING, ONCE, set_flag, FIELD(stacks), "with call stacks"},
    {"by", 0, "KEY", COMMANDS_RANKING | COMMAND_DIFF | COMMAND_COMPARE, ONCE, set_key, 0, "function, line, address, object, thread or name"},
    {"idle", 0, NULL, COMMANDS_RANKING | COMMAND_DIFF, ONCE, set_flag, FIELD(idle), "keep waits for work in wait_time"},
    {"per-thread", 0, NULL, COUNTS, ONCE, add_scope, SCOPE_THREAD, "rows for each thread, beside the total"},
    {"per-process", 0, NULL, COUNTS, ONCE, add_scope, SCOPE_PROCESS, "rows for each process"},
    {"per-cpu", 0, NULL, COUNTS, ONCE, add_scope, SCOPE_CPU, "rows for each CPU"},
    {"per-region", 0, NULL, COUNTS | COMMAND_RECORD | COMMAND_CONVERT | COMMAND_DIFF, ONCE, add_scope, SCOPE_REGION, "rows for each region that the program marks with hwtop.h"},
    {"per-phase", 0, NULL, COMMAND_STAT | COMMAND_CONVERT | COMMAND_DIFF, ONCE, set_flag, FIELD(per_phase), "totals for each phase"},
    {"totals", 0, NULL, COMMAND_STAT | COMMAND_CONVERT, ONCE, set_flag, FIELD(totals), "totals in place of intervals"},
    {"profile", 0, NULL, COMMAND_CONVERT | COMMAND_DIFF, ONCE, set_flag, FIELD(profile), "cost by function or address"},
    {"from", 0, "TIME", READS, ONCE, set_time, FIELD(from_ns), "begin so many seconds after the start"},
    {"to", 0, "TIME", READS, ONCE, set_time, FIELD(to_ns), "end so many seconds after the start"},
    {"headers", 0, "KIND", COMMAND_CONVERT, ONCE, set_headers, 0, "head a counter log's columns by name or description"},
    {"image", 0, "FILE", READS, ONCE, set_text, FIELD(image), "the program of a dcpicat file"},
    {"rates", 0, NULL, COMMAND_DIFF, ONCE, set_flag, FIELD(rates), "compare counts per second, not in total"},
    {"fail-above", 0, "PERCENT", COMMAND_DIFF | COMMAND_COMPARE, ONCE, set_limit, 0, "exit 1 if a count rose by more, or is missing"},
    {"batch", 'b', NULL, COMMAND_WATCH, ONCE, set_flag, FIELD(batch), "print rows in place of the screen"},
    {"output", 'o', "FILE", PRINTS | COMMAND_RECORD, ONCE, set_text, FIELD(output), "write to a file"},
    {"format", 0, "FORMAT", PRINTS, ONCE, set_format, 0, "tsv, wide, table, json, prometheus, trace, folded, pprof or svg"},
    {"separator", 'x', "SEP", COUNTS | COMMAND_CONVERT, ONCE, set_separator, FIELD(separator), "the layout of perf stat -x"},
    {"record", 0, "FILE", COUNTS | COMMAND_HOT, ONCE, set_text, FIELD(record), "keep a recording too"},
    {"keep", 0, "TIME", COMMAND_RECORD, ONCE, set_time, FIELD(keep_ns), "hold only the latest stretch, such as 10m"},
    {"force", 'f', NULL, PRINTS | COMMAND_RECORD, ONCE, set_flag, FIELD(force), "overwrite an existing recording"},
    {"marks", 0, "FIFO", COUNTS, ONCE, set_text, FIELD(marks), "each line written there starts a phase"},
    {"simulate", 0, NULL, COUNTS | COMMAND_HOT | COMMAND_COMPARE, ONCE, set_flag, FIELD(simulate), "count the command under Callgrind"},
    {"passes", 0, NULL, COMMAND_STAT, ONCE, set_flag, FIELD(passes), "run the command once per group"},
    {"repeat", 'r', "N", COMMAND_STAT | COMMAND_COMPARE, ONCE, set_count, FIELD(repeat), "run it N times; give mean and spread"},
    {"max-time", 0, "SECONDS", COMMAND_COMPARE, ONCE, set_max_time, 0, "stop after so long if the answer is not clear (10)"},
    {"backend", 0, "NAME", COUNTS | COMMAND_RECORD, ONCE, set_backend, 0, "count with bpf, perf or proc"},
    {"core", 0, "NAME", LOOKS_UP | READS, ONCE, set_text, FIELD(core), "another core than this machine's, or all"},
    {"metrics", 0, NULL, COMMAND_LIST, ONCE, set_flag, FIELD(metrics), "list presets and metrics"},
    {"sets", 0, NULL, COMMAND_LIST, ONCE, set_flag, FIELD(sets), "list sets"},
    {"groups", 0, NULL, COMMAND_LIST, ONCE, set_flag, FIELD(groups), "list hardware groups, as on POWER"},
    {"strict", 0, NULL, COMMAND_PLAN, ONCE, set_flag, FIELD(strict), "fail unless all of it is counted at once"},
    {"perf", 0, NULL, COMMAND_PLAN, ONCE, set_flag, FIELD(perf), "print the equivalent perf stat command"},
    {"theme", 0, "NAME", SHOWS, ONCE, set_text, FIELD(theme), "colours"},
    {"json-output", 'j', NULL, COUNTS | COMMAND_CONVERT, ONCE, set_perf_json, 0, "the layout of perf stat -j"},
    {"per-core", 0, NULL, COMMAND_STAT, ONCE, set_cpu_level, TOPOLOGY_CORE, "rows for each core"},
    {"per-die", 0, NULL, COMMAND_STAT, ONCE, set_cpu_level, TOPOLOGY_DIE, "rows for each die"},
    {"per-socket", 0, NULL, COMMAND_STAT, ONCE, set_cpu_level, TOPOLOGY_SOCKET, "rows for each socket"},
    {"per-node", 0, NULL, COMMAND_STAT, ONCE, set_cpu_level, TOPOLOGY_NODE, "rows for each NUMA node"},
    {"detailed", 'd', NULL, COMMAND_STAT, COMMAND_STAT, add_detail, 0, "add cache events; up to three times"},
    {"metric", 'M', "LIST", COMMAND_STAT, COMMAND_STAT, add_metrics, 0, "metrics, or a vendor's groups of them"},
    {"filter", 0, "FILTER", COMMAND_STAT, COMMAND_STAT, add_filter, 0, "count only these hits of the last tracepoint"},
    {"all-user", 0, NULL, COMMAND_STAT, ONCE, set_domains, DOMAIN_USER, "count in user mode only"},
    {"all-kernel", 0, NULL, COMMAND_STAT, ONCE, set_domains, DOMAIN_KERNEL, "count in the kernel only"},
    {"no-scale", 0, NULL, COMMAND_STAT, ONCE, set_flag, FIELD(no_scale), "leave multiplexed counts as they were seen"},
    {"delay", 'D', "MS", COMMAND_STAT, ONCE, set_milliseconds, FIELD(delay_ns), "begin so much later; -1 waits for --control"},
    {"control", 0, "WHERE", COMMAND_STAT, ONCE, set_text, FIELD(control), "obey fifo:CTL[,ACK] or fd:CTL[,ACK]"},
    {"timeout", 0, "MS", COMMAND_STAT, ONCE, set_milliseconds, FIELD(timeout_ns), "stop then, and end the command"},
    {"interval-count", 0, "N", COMMAND_STAT, ONCE, set_interval_count, FIELD(interval_count), "as -n, but wait for the command"},
    {"summary", 0, NULL, COMMAND_STAT, ONCE, set_flag, FIELD(summary), "totals after the intervals"},
    {"pre", 0, "COMMAND", COMMAND_STAT, ONCE, set_text, FIELD(pre), "run it in a shell before each run"},
    {"post", 0, "COMMAND", COMMAND_STAT, ONCE, set_text, FIELD(post), "run it in a shell after each run"},
    {"append", 0, NULL, COMMAND_STAT, ONCE, set_flag, FIELD(append), "add to the file of -o"},
    {"no-inherit", 'i', NULL, COMMAND_STAT, ONCE, set_flag, FIELD(target.no_inherit), "leave out new threads and processes"},
    {"sync", 'S', NULL, COMMAND_STAT, ONCE, set_flag, FIELD(sync), "write the file systems' caches out before each run"},
    {"help", 'h', NULL, COMMANDS_ALL, ONCE, set_flag, FIELD(help), "show this help"},
    {"version", 'V', NULL, COMMANDS_ALL, ONCE, set_flag, FIELD(version), "show the version"},
    {0},
};
/* clang-format on */
