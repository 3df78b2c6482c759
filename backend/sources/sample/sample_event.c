#include "backend/sources/sample/sample_event.h"

#include "backend/model/waits.h"
#include "backend/perf/modifiers.h"
#include "backend/sources/sample/sample_differences.h"
#include "backend/sources/sample/sample_metrics.h"
#include "backend/sources/sample/sample_site.h"
#include "backend/sources/simulate/setup.h"
#include "base/file.h"
#include "eventdb/host/cpu_list.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Not round, so that samples do not fall in step with the target's timers. */
    FREQUENCY = 1999,
    LIGHT_FREQUENCY = 99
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

bool sample_event_comes_in_bursts(const struct perf_event_attr *attr)
{
    return (attr->type == PERF_TYPE_SOFTWARE && !attr_is_clock(attr) &&
            attr->config != PERF_COUNT_SW_DUMMY) ||
           attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
}

static void choose_pace(struct sample_event *event, const struct perf_event_attr *attr)
{
    const int64_t usual = event->is_light ? LIGHT_FREQUENCY : FREQUENCY;
    const int64_t wanted = event->frequency ? (int64_t)MIN(event->frequency, INT_MAX) : usual;
    int64_t limit = wanted;
    if (!event->period && !event->frequency && sample_event_comes_in_bursts(attr)) {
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
    for (size_t i = 0; i < row->operand_count; i++) {
        if (!add_event(event, prober, selection->machine, operand(selection, row, i), row->item,
                       error)) {
            return false;
        }
    }
    return true;
}

/* One name gives a row for each type of core if it is not the same event on all of them. */
static bool check_types(const struct selection *selection, const char *const *items, GError **error)
{
    const bool is_one_name =
        selection->machine->type_count > 1 && !items[1] && !strpbrk(items[0], ",/@{*");
    for (size_t i = 0; is_one_name && !only_row(selection) && i < selection->rows->len; i++) {
        const struct row *row = selection_row(selection, i);
        if (!row->unavailable && !row_is_implied(row) && is_one_event(selection, row)) {
            return error_usage(error,
                               "cannot sample %s: the types of core differ in it; give -e one, "
                               "such as %s",
                               items[0], row->item);
        }
    }
    return true;
}

static struct sample_event *new_event(const struct prober *prober, const struct machine *host,
                                      const struct row *row, const struct sample_request *request)
{
    struct sample_event *event = g_new(struct sample_event, 1);
    *event = (struct sample_event){
        .name = g_strdup(row->name),
        .schema = schema_new(host->types[0].core->name, prober->target->label),
        .encodings = g_array_new(false, false, sizeof(struct encoding)),
        .members = g_array_new(false, false, sizeof(struct sample_member)),
        .has_default_pace = !request->period && !request->frequency,
        .is_light = request->is_light && !request->period && !request->frequency,
        .with_stacks = request->with_stacks,
        .period = request->period,
        .frequency = request->frequency};
    schema_add_counter(event->schema, row->name);
    struct row *count = row_new_count(row->name, COUNTER_OF_TRIGGER);
    row_set(&count->item, row->item);
    row_set(&count->unit, row->unit);
    g_ptr_array_add(event->schema->rows, count);
    return event;
}

static struct sample_event *new_for_row(struct prober *prober, const struct selection *selection,
                                        const struct sample_request *request, GError **error)
{
    const struct row *row = selection_row(selection, 0);
    struct sample_event *event = new_event(prober, selection->machine, row, request);
    if (!add_row(event, prober, selection, row, error)) {
        g_prefix_error(error, "cannot sample %s: ", row->name);
        g_clear_pointer(&event, sample_event_free);
    }
    return event;
}

static struct sample_event *new_for_item(struct prober *prober, const struct machine *host,
                                         const char *item, const struct sample_request *request,
                                         GError **error)
{
    struct selection *selection = selection_new(host, (const char *const[]){item, NULL}, error);
    struct sample_event *event = selection ? new_for_row(prober, selection, request, error) : NULL;
    g_clear_pointer(&selection, selection_free);
    return event;
}

static struct sample_event *new_for_metrics(struct prober *prober, const struct machine *host,
                                            const struct sample_request *request, GError **error)
{
    struct sample_event *cycles = new_for_item(prober, host, "cycles", request, NULL);
    return cycles ? cycles : new_for_item(prober, host, "cpu-clock", request, error);
}

static size_t count_chosen_rows(const struct selection *selection)
{
    size_t count = 0;
    for (size_t i = 0; i < selection->rows->len; i++) {
        count += !row_is_implied(selection_row(selection, i));
    }
    return count;
}

static struct sample_event *new_preferred(struct prober *prober, const struct machine *host,
                                          const struct sample_request *request)
{
    struct selection *selection =
        request->preferred ? selection_new(host, request->preferred, NULL) : NULL;
    struct sample_event *event = selection && count_chosen_rows(selection) == 1 &&
                                         is_one_event(selection, selection_row(selection, 0))
                                     ? new_for_row(prober, selection, request, NULL)
                                     : NULL;
    g_clear_pointer(&selection, selection_free);
    return event;
}

/* Where the kernel cannot be sampled, only a clock tells how much it would have had. */
static struct sample_event *new_by_default(struct prober *prober, const struct machine *host,
                                           const struct sample_request *request, GError **error)
{
    struct sample_event *event = new_preferred(prober, host, request);
    if (!event && (event = new_for_item(prober, host, "cycles", request, NULL)) &&
        event->without_kernel) {
        g_clear_pointer(&event, sample_event_free);
    }
    return event ? event : new_for_item(prober, host, "cpu-clock", request, error);
}

/* Samples of an event that nobody asked for are worth taking only for the sake of a metric. */
static bool check_metrics(const struct sample_event *event, const struct prober *prober,
                          const struct machine *host, GError **error)
{
    const struct schema *schema = event->schema;
    if (event->members->len > 0) {
        return true;
    }
    if (schema->rows->len == 1) {
        return error_failed(error, "none of those events can be counted here");
    }
    const struct row *row = schema_row(schema, 1);
    const bool can_simulate = !host->types[0].pmu &&
                              prober->target->request->kind == TARGET_COMMAND &&
                              simulate_can_count(host->catalog, row->item);
    if (schema_can_count(schema, row)) {
        return error_usage(error, "cannot sample %s: it counts no event", row->name);
    }
    return error_failed(error, "cannot sample %s: %s%s", row->name,
                        schema_reason(schema, row, schema_row_status(schema, row)),
                        can_simulate ? "; --simulate estimates it under Callgrind" : "");
}

static void ask_for_counts(const struct sample_event *event)
{
    for (guint i = 0; event->members->len > 0 && i < event->encodings->len; i++) {
        struct perf_event_attr *attr = &g_array_index(event->encodings, struct encoding, i).attr;
        attr->sample_type |= PERF_SAMPLE_READ;
        attr->read_format |= SAMPLE_READ_FORMAT;
    }
}

static struct sample_event *new_for_selection(struct prober *prober,
                                              const struct selection *selection,
                                              const struct sample_request *request, GError **error)
{
    const struct machine *host = selection->machine;
    const size_t row_count = count_chosen_rows(selection);
    const bool leads = row_count > 0 && is_one_event(selection, selection_row(selection, 0));
    struct sample_event *event = leads ? new_for_row(prober, selection, request, error)
                                       : new_for_metrics(prober, host, request, error);
    const bool has_metrics = row_count > (size_t)leads;
    const size_t group_size = has_metrics ? 1 + selection->events->len / host->type_count : 1;
    if (event &&
        !(sample_site_choose(event, prober, group_size, error) &&
          (!has_metrics || sample_metrics_add(event, prober, host, request->items, leads, error)) &&
          (leads || check_metrics(event, prober, host, error)))) {
        g_clear_pointer(&event, sample_event_free);
    }
    if (event) {
        ask_for_counts(event);
    }
    return event;
}

struct sample_event *sample_event_new(struct prober *prober, const struct machine *host,
                                      struct sample_request request, GError **error)
{
    if (!request.items || !request.items[0]) {
        struct sample_event *event = new_by_default(prober, host, &request, error);
        if (event && !sample_site_choose(event, prober, 1, error)) {
            g_clear_pointer(&event, sample_event_free);
        }
        return event;
    }
    struct selection *selection = selection_new(host, request.items, error);
    struct sample_event *event = selection && check_types(selection, request.items, error)
                                     ? new_for_selection(prober, selection, &request, error)
                                     : NULL;
    g_clear_pointer(&selection, selection_free);
    return event;
}

struct sample_event *sample_event_new_of_waits(struct prober *prober, const struct machine *host,
                                               uint64_t frequency, GError **error)
{
    struct row *row = row_new(WAITS_COUNTER);
    row_set(&row->unit, "ns");
    struct sample_event *event =
        new_event(prober, host, row, &(struct sample_request){.frequency = frequency});
    row_free(row);
    if (!add_encoding(event, prober, (struct encoding){.attr = perf_dummy()}, error) ||
        !sample_site_choose(event, prober, 1, error)) {
        g_prefix_error(error, "cannot sample waits: ");
        g_clear_pointer(&event, sample_event_free);
    }
    return event;
}

/* A breakpoint would take a second slot, and the tracepoints sched_stat_* count many nanoseconds
 * with one sample. */
bool sample_event_wants_second(const struct sample_event *event)
{
    const uint32_t type = g_array_index(event->encodings, struct encoding, 0).attr.type;
    return event->with_stacks && event->period == 1 && event->members->len == 0 &&
           (type == PERF_TYPE_SOFTWARE || (type == PERF_TYPE_TRACEPOINT && event->is_light &&
                                           !strstr(event->name, "sched_stat_")));
}

static bool is_on_cpu(const struct encoding *encoding, int cpu)
{
    g_autoptr(GArray) cpus = encoding->cpus ? cpu_list_parse(encoding->cpus, NULL) : NULL;
    return !cpus || cpu_list_has(cpus, cpu);
}

static bool count_alike(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
           a->config2 == b->config2 && a->bp_type == b->bp_type &&
           a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
           a->exclude_hv == b->exclude_hv && a->exclude_idle == b->exclude_idle &&
           a->exclude_guest == b->exclude_guest && a->exclude_host == b->exclude_host;
}

static void add_member(struct group *group, struct member member)
{
    struct member *leader = member_of(group, 0);
    if (leader->counter == GROUP_NO_COUNTER && member.counter != COUNTER_OF_SWITCHES &&
        count_alike(&leader->attr, &member.attr)) {
        leader->counter = member.counter;
        return;
    }
    /* The kernel wants one clock for the whole group. */
    member.attr.use_clockid = leader->attr.use_clockid;
    member.attr.clockid = leader->attr.clockid;
    g_array_append_val(group->members, member);
}

bool sample_event_fill_group(const struct sample_event *event, int cpu, struct group *group)
{
    for (guint i = 0; group->members->len == 0 && i < event->encodings->len; i++) {
        const struct encoding *encoding = &g_array_index(event->encodings, struct encoding, i);
        if (is_on_cpu(encoding, cpu)) {
            g_array_append_vals(
                group->members,
                &(struct member){.attr = encoding->attr, .counter = GROUP_NO_COUNTER}, 1);
        }
    }
    if (group->members->len == 0) {
        return false;
    }
    for (guint i = 0; i < event->members->len; i++) {
        const struct sample_member *member =
            &g_array_index(event->members, struct sample_member, i);
        if (is_on_cpu(&member->encoding, cpu)) {
            add_member(group,
                       (struct member){.attr = member->encoding.attr, .counter = member->counter});
        }
    }
    if (event->is_on_cpus && event->members->len > 0) {
        const struct perf_event_attr switches = {.size = sizeof switches,
                                                 .type = PERF_TYPE_SOFTWARE,
                                                 .config = PERF_COUNT_SW_CONTEXT_SWITCHES};
        add_member(group, (struct member){.attr = switches, .counter = COUNTER_OF_SWITCHES});
    }
    return true;
}

void sample_event_free(struct sample_event *event)
{
    g_array_unref(event->encodings);
    g_array_unref(event->members);
    schema_unref(event->schema);
    g_free(event->name);
    g_free(event->without_kernel);
    g_free(event);
}
