/* The lines of perf stat -x and -j. The columns of the first are
 * [time,][id,[cpus,]]value,unit,event,[cgroup,][variance%,]running_ns,percent,metric,metric_unit */
#include "backend/export/row_format.h"

#include "backend/export/field.h"
#include "backend/export/table_text.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

/* What both formats have of a row. */
struct perf_fields {
    char *event;         /* the row's name without its cgroup; the struct owns it */
    const char *cgroup;  /* or NULL, where there is no such field */
    const char *missing; /* or NULL, where there is a number */
    long double number;
    uint64_t running;
    const char *unit, *suffix;
    double variance, percent;
    double metric; /* or NaN */
    const char *metric_unit;
};

/* perf's ratios of two events. */
static const struct {
    const char *event, *divisor;
    double factor;
    const char *unit;
} ratios[] = {
    {"cycles", "task-clock", 1, "GHz"},
    {"cycles", "cpu-clock", 1, "GHz"},
    {"instructions", "cycles", 1, "insn per cycle"},
    {"branch-misses", "branches", 100, "of all branches"},
    {"cache-misses", "cache-references", 100, "of all cache refs"},
    {"L1-dcache-load-misses", "L1-dcache-loads", 100, "of all L1-dcache accesses"},
    {"L1-icache-load-misses", "L1-icache-loads", 100, "of all L1-icache accesses"},
    {"LLC-load-misses", "LLC-loads", 100, "of all LL-cache accesses"},
    {"dTLB-load-misses", "dTLB-loads", 100, "of all dTLB cache accesses"},
    {"iTLB-load-misses", "iTLB-loads", 100, "of all iTLB cache accesses"},
};

static void append_fixed(GString *out, double number, int decimals)
{
    char text[NUMBER_SIZE];
    g_string_append_len(out, text, number_print_fixed(text, number, decimals) - text);
}

/* NaN unless the report has a row of that name, whose number is above 0. */
static double divisor_of(const struct report *report, size_t scope, const char *name)
{
    for (size_t row = 0; row < report->schema->rows->len; row++) {
        if (g_str_equal(schema_row(report->schema, row)->name, name)) {
            const struct value value = report->ops->value(report, scope, row);
            return value.status < STATUS_INCOMPLETE && value.number > 0 ? (double)value.number
                                                                        : NAN;
        }
    }
    return NAN;
}

static bool find_ratio(const struct report *report, size_t scope, const char *name,
                       struct perf_fields *fields)
{
    const size_t length = strcspn(name, ":,");
    for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++) {
        if (strncmp(name, ratios[i].event, length) == 0 && !ratios[i].event[length]) {
            g_autofree char *divisor = g_strconcat(ratios[i].divisor, name + length, NULL);
            fields->metric =
                ratios[i].factor * (double)fields->number / divisor_of(report, scope, divisor);
            fields->metric_unit = ratios[i].unit;
            if (!isnan(fields->metric)) {
                return true;
            }
        }
    }
    return false;
}

/* perf's rates are per second of CPU time. Without a clock it has none, and these are per second of
 * elapsed time. */
static void find_rate(const struct value *value, bool is_count, double cpu_ns,
                      struct perf_fields *fields)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    size_t power = 0;
    fields->metric = value->rate;
    if (is_count && !isnan(cpu_ns)) {
        fields->metric = (double)fields->number * NS_PER_SECOND / cpu_ns;
        for (; fields->metric > 1000 && power + 1 < G_N_ELEMENTS(units); power++) {
            fields->metric /= 1000;
        }
    }
    fields->metric_unit = units[power];
}

/* The end of the row's name that is a comma and its cgroup; else the end itself. */
static const char *find_cgroup(const struct writer *writer, const char *name)
{
    const char *comma = writer->options.cgroups ? strrchr(name, ',') : NULL;
    return comma && g_strv_contains(writer->options.cgroups, comma + 1) ? comma
                                                                        : name + strlen(name);
}

/* The CPU time of the rows with that end of the name, or NaN. */
static double find_cpu_ns(const struct report *report, size_t scope, const char *ending)
{
    g_autofree char *task = g_strconcat("task-clock", ending, NULL);
    g_autofree char *cpu = g_strconcat("cpu-clock", ending, NULL);
    const double task_ns = divisor_of(report, scope, task);
    return isnan(task_ns) ? divisor_of(report, scope, cpu) : task_ns;
}

static struct perf_fields fields_of(const struct writer *writer, const struct report *report,
                                    size_t scope, size_t index, const struct value *value,
                                    double cpu_ns)
{
    const struct row *row = schema_row(report->schema, index);
    const char *ending = find_cgroup(writer, row->name);
    char *event = g_strndup(row->name, (size_t)(ending - row->name));
    /* perf has its clocks in milliseconds, and duration_time and its like in nanoseconds. */
    const bool is_clock = g_str_equal(row->unit, "ns") && !g_str_has_suffix(event, "_time") &&
                          !g_str_has_prefix(row->name, "wait_");
    const double coverage = value->status == STATUS_INCOMPLETE ? 0 : value->coverage;
    /* perf gives the standard error of the mean. */
    const double error =
        row_format_deviation(report, index) / sqrt(report->runs) / (double)value->number;
    const bool was_narrowed = value->domains == DOMAIN_USER && !strpbrk(event, ":/") &&
                              !writer->options.has_default_domains;
    struct perf_fields fields = {.event = event,
                                 .cgroup = writer->options.cgroups ? ending + (*ending == ',')
                                                                   : writer->options.cgroup,
                                 .number = value->number,
                                 .running = value->raw.running,
                                 .unit = is_clock ? "msec" : row->unit,
                                 .suffix = was_narrowed ? ":u" : "",
                                 .variance = isfinite(error) ? 100 * error : 0,
                                 .percent = isnan(coverage) ? 100 : 100 * coverage,
                                 .metric = NAN};
    const bool is_elapsed = g_str_equal(row->name, "duration_time");
    if (is_elapsed) {
        fields.number = roundl(fields.number * NS_PER_SECOND);
        fields.running = status_has_number(value->status) ? (uint64_t)fields.number : 0;
        fields.unit = "ns";
    }
    /* There is no place for a status, so an incomplete count is left out. */
    if (value->status >= STATUS_INCOMPLETE) {
        fields.missing = value->status >= STATUS_UNSUPPORTED ? "<not supported>" : "<not counted>";
    } else if (is_clock) {
        fields.number /= NS_PER_MS;
        fields.metric = value->rate / NS_PER_SECOND;
        fields.metric_unit = "CPUs utilized";
    } else if (!find_ratio(report, scope, row->name, &fields)) {
        find_rate(value, !isnan(value->rate) || is_elapsed,
                  *ending ? find_cpu_ns(report, scope, ending) : cpu_ns, &fields);
    }
    fields.metric_unit = isnan(fields.metric) ? "" : fields.metric_unit;
    return fields;
}

/* Whether the row only adds and subtracts counts. Then a fraction comes from a mean over runs, and
 * perf rounds those. */
static bool is_whole_count(const struct row *row)
{
    g_autofree char *formula = formula_flat_text(row->formula);
    return row->is_count &&
           (g_str_equal(row->unit, "ns") ||
            (row->scale == 1 && !*row->unit && !formula[strspn(formula, "e0123456789+-() ")]));
}

static void append_count(GString *out, const struct row *row, long double number)
{
    const bool is_rounded = number != roundl(number) && is_whole_count(row);
    const size_t start = out->len;
    field_append_number(out, is_rounded ? roundl(number) : number);
    /* A reader could take three decimals for grouped thousands, and nine for an interval's time. */
    const char *point = strchr(out->str + start, '.');
    const size_t decimals = point && !strchr(point, 'e') ? strlen(point + 1) : 0;
    if (decimals == 3 || decimals == 9) {
        g_string_append_c(out, '0');
    }
}

static void make_csv_prefix(const struct writer *writer, const struct report *report,
                            const struct scope *scope, GString *out)
{
    const char *separator = writer->options.separator;
    char text[NUMBER_SIZE];
    if (!report->is_total) {
        number_print_seconds(text, report->end, 9);
        g_string_append_printf(out, "%16s%s", text, separator);
    } else if (writer->options.has_summary) {
        g_string_append_printf(out, "%16s%s", "summary", separator);
    }
    if (scope->cpu_count > 0) {
        g_string_append_printf(out, "%s%s%u%s", scope->name, separator, scope->cpu_count,
                               separator);
    } else if (scope->kind == SCOPE_CPU) {
        g_string_append_printf(out, "CPU%d%s", scope->id, separator);
    } else if (scope->kind != SCOPE_TOTAL) {
        /* A separator within the name would shift the columns, as it does in perf's output. */
        GString *name = g_string_truncate(writer->suffix, 0);
        table_text_append_field(name, scope->name);
        g_string_replace(name, separator, "_", 0);
        g_string_append_printf(out, "%s-%d%s", name->str, MAX(scope->id, 0), separator);
    }
}

static void append_csv(const struct writer *writer, size_t index, const struct perf_fields *fields,
                       GString *out)
{
    const char *separator = writer->options.separator;
    if (fields->missing) {
        g_string_append(out, fields->missing);
    } else if (g_str_equal(fields->unit, "msec")) {
        append_fixed(out, (double)fields->number, 2);
    } else {
        append_count(out, schema_row(writer->schema, index), fields->number);
    }
    table_text_append_field(g_string_append(out, separator), fields->unit);
    table_text_append_field(g_string_append(out, separator), fields->event);
    g_string_append(out, fields->suffix);
    if (fields->cgroup) {
        table_text_append_field(g_string_append(out, separator), fields->cgroup);
    }
    if (writer->options.has_spread) {
        append_fixed(g_string_append(out, separator), fields->variance, 2);
        g_string_append_c(out, '%');
    }
    field_append_number(g_string_append(out, separator), fields->running);
    append_fixed(g_string_append(out, separator), fields->percent, 2);
    g_string_append(out, separator);
    if (!isnan(fields->metric)) {
        append_fixed(out, fields->metric, 3);
    }
    g_string_append_c(g_string_append(g_string_append(out, separator), fields->metric_unit), '\n');
}

static const char *json_key(const struct scope *scope)
{
    return scope->name[0] == 'N'      ? "node"
           : strchr(scope->name, 'C') ? "core"
           : strchr(scope->name, 'D') ? "die"
                                      : "socket";
}

static void make_json_prefix(const struct writer *writer G_GNUC_UNUSED, const struct report *report,
                             const struct scope *scope, GString *out)
{
    char text[NUMBER_SIZE];
    g_string_append_c(out, '{');
    if (!report->is_total) {
        number_print_seconds(text, report->end, 9);
        g_string_append_printf(out, "\"interval\" : %s, ", text);
    }
    if (scope->cpu_count > 0) {
        g_string_append_printf(out, "\"%s\" : \"%s\", \"aggregate-number\" : %u, ", json_key(scope),
                               scope->name, scope->cpu_count);
    } else if (scope->kind == SCOPE_CPU) {
        g_string_append_printf(out, "\"cpu\" : \"%d\", ", scope->id);
    } else if (scope->kind != SCOPE_TOTAL) {
        g_autofree char *name = g_strdup_printf("%s-%d", scope->name, MAX(scope->id, 0));
        field_append_json(g_string_append(out, "\"thread\" : "), name);
        g_string_append(out, ", ");
    }
}

static void append_json(const struct writer *writer, const struct perf_fields *fields, GString *out)
{
    g_autofree char *name = g_strconcat(fields->event, fields->suffix, NULL);
    if (fields->missing) {
        g_string_append_printf(out, "\"counter-value\" : \"%s\"", fields->missing);
    } else {
        append_fixed(g_string_append(out, "\"counter-value\" : \""), (double)fields->number, 6);
        g_string_append_c(out, '"');
    }
    field_append_json(g_string_append(out, ", \"unit\" : "), fields->unit);
    field_append_json(g_string_append(out, ", \"event\" : "), name);
    if (fields->cgroup) {
        field_append_json(g_string_append(out, ", \"cgroup\" : "), fields->cgroup);
    }
    if (writer->options.has_spread) {
        append_fixed(g_string_append(out, ", \"variance\" : "), fields->variance, 2);
    }
    field_append_number(g_string_append(out, ", \"event-runtime\" : "), fields->running);
    append_fixed(g_string_append(out, ", \"pcnt-running\" : "), fields->percent, 2);
    append_fixed(g_string_append(out, ", \"metric-value\" : \""),
                 isnan(fields->metric) ? 0 : fields->metric, 6);
    g_string_append_printf(out, "\", \"metric-unit\" : \"%s\"}\n", fields->metric_unit);
}

static void append_rows(struct writer *writer, const struct report *report, GString *out)
{
    const bool is_json = writer->format == &row_format_perf_json;
    /* The lines of a process look like those of its first thread, and readers add up all lines. */
    bool has_threads = false;
    for (size_t scope = 1; scope < report->scope_count && !has_threads; scope++) {
        has_threads = report->ops->scope(report, scope)->kind == SCOPE_THREAD;
    }
    /* perf goes event by event through CPUs and threads, but place by place through sums of CPUs.
     */
    const bool is_by_event =
        report->scope_count > 2 && report->ops->scope(report, 1)->cpu_count == 0;
    g_autoptr(GPtrArray) lines_of_rows = g_ptr_array_new();
    for (size_t row = 0; is_by_event && row < report->schema->rows->len; row++) {
        g_ptr_array_add(lines_of_rows, g_string_new(NULL));
    }
    /* Lines with an id have one more column, so perf never mixes them with the total. */
    for (size_t scope = report->scope_count > 1; scope < report->scope_count; scope++) {
        if (has_threads && report->ops->scope(report, scope)->kind == SCOPE_PROCESS) {
            continue;
        }
        (is_json ? make_json_prefix : make_csv_prefix)(writer, report,
                                                       report->ops->scope(report, scope),
                                                       g_string_truncate(writer->prefix, 0));
        const double cpu_ns = find_cpu_ns(report, scope, "");
        for (size_t row = 0; row < report->schema->rows->len; row++) {
            const struct value value = report->ops->value(report, scope, row);
            const struct perf_fields fields = fields_of(writer, report, scope, row, &value, cpu_ns);
            GString *lines = is_by_event ? lines_of_rows->pdata[row] : out;
            row_format_append(lines, writer->prefix);
            if (is_json) {
                append_json(writer, &fields, lines);
            } else {
                append_csv(writer, row, &fields, lines);
            }
            g_free(fields.event);
        }
    }
    for (guint row = 0; row < lines_of_rows->len; row++) {
        row_format_append(out, lines_of_rows->pdata[row]);
        g_string_free(lines_of_rows->pdata[row], true);
    }
}

const struct row_format row_format_perf = {.rows = append_rows};
const struct row_format row_format_perf_json = {.rows = append_rows};
