#include "backend/sources/sample/sample_event.h"

#include "backend/perf/modifiers.h"
#include "backend/sources/simulate/setup.h"
#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    FREQUENCY = 1999 /* a prime, so that samples do not fall in step with the target's timers */
};

static const struct selected_event *operand(const struct selection *selection,
                                            const struct row *row, size_t index)
{
    return selection_event(selection, row->operands[index]);
}

/* A hybrid machine adds rows of its own, for the time on each type of core. */
static const struct row *only_row(const struct selection *selection)
{
    if (selection->rows->len == 0) {
        return NULL;
    }
    const struct row *first = selection_row(selection, 0);
    for (size_t i = 1; i < selection->rows->len; i++) {
        const struct row *row = selection_row(selection, i);
        if (!row_is_implied(row) && !g_str_equal(row->item, first->item)) {
            return NULL;
        }
    }
    return first;
}

/* Whether the row counts one event, or one on each type of core. */
static bool is_one_event(const struct selection *selection, const struct row *row)
{
    unsigned types = 0;
    for (size_t i = 0; i < row->operand_count && row->operand_count > 1; i++) {
        const struct selected_event *selected = operand(selection, row, i);
        if (!event_uses_core_counter(selected->event) || types & 1U << selected->core_type) {
            return false;
        }
        types |= 1U << selected->core_type;
    }
    return row->is_count && row->operand_count > 0;
}

static char **choices_of(const struct selection *selection)
{
    GPtrArray *names = g_ptr_array_new();
    for (size_t i = 0; i < selection->events->len; i++) {
        const struct selected_event *selected = selection_event(selection, i);
        if (selected->event->kind == EVENT_COUNTED) {
            g_ptr_array_add(names, g_strdup(selected->name));
        }
    }
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, false);
}

static struct selection *select_item(const struct machine *host, const char *item, GError **error)
{
    return selection_new(host, (const char *const[]){item, NULL}, error);
}

char **sample_event_choices(const struct machine *host, const char *item)
{
    struct selection *selection = select_item(host, item, NULL);
    if (!selection) {
        return NULL;
    }
    const struct row *row = only_row(selection);
    char **choices = row && row->operand_count > 0 && !is_one_event(selection, row)
                         ? choices_of(selection)
                         : NULL;
    selection_free(selection);
    return choices;
}

/* Faults, tracepoints and breakpoints come in bursts, and at a frequency the kernel adapts the
 * period too slowly for that. So by default each of those is sampled. */
static void choose_pace(struct sample_event *event, const struct perf_event_attr *attr)
{
    const int64_t wanted = event->frequency ? (int64_t)MIN(event->frequency, INT_MAX) : FREQUENCY;
    int64_t limit = wanted;
    if (!event->period && !event->frequency && !attr_is_clock(attr) &&
        (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
         attr->type == PERF_TYPE_BREAKPOINT)) {
        event->period = 1;
    } else if (!event->period) {
        file_read_integer("/proc/sys/kernel/perf_event_max_sample_rate", &limit);
        event->frequency = (uint64_t)CLAMP(limit, 1, wanted);
    }
}

void sample_event_request_records(struct perf_event_attr *attr)
{
    perf_record_request(attr);
    attr->disabled = attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = 1;
}

static void ask_for_samples(struct perf_event_attr *attr, const struct sample_event *event)
{
    sample_event_request_records(attr);
    attr->freq = !event->period;
    attr->sample_period = event->period ? event->period : event->frequency;
    /* With PERF_SAMPLE_PERIOD the kernel samples every software event, whatever the period is. */
    attr->sample_type |= event->period <= 1 ? PERF_SAMPLE_PERIOD : 0;
    attr->read_format = PERF_FORMAT_LOST;
    attr->build_id = 1;
}

/* Returns 0 or an errno value. It is tried where it will be opened, since some PMUs sample only
 * whole CPUs, as AMD's precise one does before Linux 6.2. */
static int try_encoding(const struct prober *prober, const struct encoding *encoding)
{
    struct perf_site site;
    if (!probe_find_site(prober->target, encoding->cpus, &site)) {
        return 0;
    }
    const int fd = perf_open(&encoding->attr, site, -1);
    if (fd < 0) {
        return errno;
    }
    close(fd);
    return 0;
}

/* What can be counted cannot always be sampled. */
static bool add_encoding(struct sample_event *event, const struct prober *prober,
                         struct encoding encoding, GError **error)
{
    struct perf_event_attr *attr = &encoding.attr;
    choose_pace(event, attr);
    ask_for_samples(attr, event);
    int number = try_encoding(prober, &encoding);
    if (number == EINVAL) {
        attr->read_format = 0; /* before Linux 6.0 */
        number = try_encoding(prober, &encoding);
    }
    if (number == EINVAL) {
        attr->build_id = 0; /* before Linux 5.12 */
        number = try_encoding(prober, &encoding);
    }
    if (encoding.system_only || number == EINVAL || number == EOPNOTSUPP) {
        return error_failed(error, "its PMU counts, but takes no samples; try cpu-clock");
    }
    if (number) {
        g_autofree char *reason = NULL;
        probe_explain(prober, attr, number, &reason);
        return error_failed(error, "%s", reason);
    }
    g_array_append_val(event->encodings, encoding);
    return true;
}

static bool add_event(struct sample_event *event, struct prober *prober, const struct machine *host,
                      const struct selected_event *selected, const char *item, GError **error)
{
    struct probe probe;
    bool done = probe_event(prober, host, selected, &probe, error);
    if (done && probe.reason) {
        const bool can_simulate = probe.lacks_pmu &&
                                  prober->target->request->kind == TARGET_COMMAND &&
                                  simulate_can_count(host->catalog, item);
        done = error_failed(error, "%s%s", probe.reason,
                            can_simulate ? "; --simulate estimates it under Callgrind" : "");
    }
    if (done && probe.zero_doubt && prober->cycles == CYCLES_STAND_STILL) {
        done = error_failed(error, "%s", probe.zero_doubt);
    }
    for (guint i = 0; done && i < probe.encodings->len; i++) {
        done =
            add_encoding(event, prober, g_array_index(probe.encodings, struct encoding, i), error);
    }
    if (probe.domains == DOMAIN_USER && !selected->modifiers.domains && !event->without_kernel) {
        event->without_kernel = access_explain(&prober->access, ACCESS_KERNEL, EACCES);
    }
    probe_clear(&probe);
    return done;
}

static bool add_row(struct sample_event *event, struct prober *prober,
                    const struct selection *selection, const struct row *row, GError **error)
{
    if (row->unavailable) {
        return error_failed(error, "%s", row->unavailable);
    }
    if (row->operand_count == 0) {
        return error_usage(error, "it counts no event");
    }
    if (!is_one_event(selection, row)) {
        g_auto(GStrv) choices = choices_of(selection);
        g_autofree char *list = g_strjoinv(", ", choices);
        g_autofree char *formula = g_strdup(row->definition);
        return error_usage(error, "it is derived, as %s; give -e one of its events: %s",
                           formula_unescape(formula), list);
    }
    for (size_t i = 0; i < row->operand_count; i++) {
        if (!add_event(event, prober, selection->machine, operand(selection, row, i), row->item,
                       error)) {
            return false;
        }
    }
    return true;
}

static bool refuse_rows(const struct selection *selection, const char *item, GError **error)
{
    const bool is_one_name = selection->machine->type_count > 1 && !strpbrk(item, ",/@{*");
    for (size_t i = 0; is_one_name && i < selection->rows->len; i++) {
        const struct row *row = selection_row(selection, i);
        if (!row->unavailable && !row_is_implied(row)) {
            return error_usage(error, "the types of core differ in it; give -e one, such as %s",
                               row->item);
        }
    }
    return error_usage(error, "samples are taken on one event at a time");
}

struct sample_event *sample_event_new(struct prober *prober, const struct machine *host,
                                      struct sample_request request, GError **error)
{
    const char *item = request.items ? request.items[0] : NULL;
    if (!item) {
        request.items = (const char *const[]){"cycles", NULL};
        struct sample_event *cycles = sample_event_new(prober, host, request, NULL);
        request.items = (const char *const[]){"cpu-clock", NULL};
        return cycles ? cycles : sample_event_new(prober, host, request, error);
    }
    struct selection *selection = select_item(host, item, error);
    if (!selection) {
        return NULL;
    }
    struct sample_event *event = g_new(struct sample_event, 1);
    *event = (struct sample_event){.name = g_strdup(item),
                                   .encodings = g_array_new(false, false, sizeof(struct encoding)),
                                   .has_default_pace = !request.period && !request.frequency,
                                   .with_stacks = request.with_stacks,
                                   .period = request.period,
                                   .frequency = request.frequency};
    const struct row *row = only_row(selection);
    if (!(row ? add_row(event, prober, selection, row, error)
              : refuse_rows(selection, item, error))) {
        g_prefix_error(error, "cannot sample %s: ", item);
        g_clear_pointer(&event, sample_event_free);
    }
    if (event) {
        event->schema = schema_new(host->types[0].core->name, prober->target->label);
        schema_add_counter(event->schema, item);
        struct row *count = row_new_count(item, 0);
        row_set(&count->unit, row->unit);
        g_ptr_array_add(event->schema->rows, count);
    }
    selection_free(selection);
    return event;
}

void sample_event_free(struct sample_event *event)
{
    g_array_unref(event->encodings);
    schema_unref(event->schema);
    g_free(event->name);
    g_free(event->without_kernel);
    g_free(event);
}
