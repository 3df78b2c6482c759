#include "backend/sources/sample/sample_metrics.h"

#include "backend/sources/live/probed_plan.h"
#include "eventdb/host/cpu_list.h"

#include <string.h>

struct metrics {
    struct sample_event *event;
    const struct prober *prober;
    const struct probed_plan *probed;
    size_t *counters; /* by the selection's event; 0 until it has one */
};

static bool counts_switches(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                attr->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

/* Why an event that can be counted cannot be read with samples, or NULL. */
static const char *why_not_read(const struct metrics *metrics,
                                const struct selected_event *selected, const struct probe *probe)
{
    const struct encoding *encoding = &g_array_index(probe->encodings, struct encoding, 0);
    if (selected->event->kind != EVENT_COUNTED || encoding->system_only) {
        return "it is not counted by thread, so code has no share of it";
    }
    if (*selected->event->leader) {
        return "it needs slots to lead its group, and the sampled event leads this one";
    }
    return metrics->event->is_on_cpus && counts_switches(&encoding->attr)
               ? "whole CPUs give no counts across a context switch; put it first in -e"
               : NULL;
}

static size_t add_counter(struct metrics *metrics, size_t index)
{
    struct schema *schema = metrics->event->schema;
    const struct selected_event *selected = selection_event(metrics->probed->selection, index);
    const struct probe *probe = &metrics->probed->probes[index];
    const size_t number = schema->counters->len;
    struct counter *counter = schema_add_counter(schema, selected->name);
    counter->domains = probe->domains;
    if (probe->encodings->len == 0) {
        schema_set_missing(schema, number, MAX(probe->status, STATUS_UNSUPPORTED), probe->reason);
    } else if (why_not_read(metrics, selected, probe)) {
        schema_set_missing(schema, number, STATUS_UNSUPPORTED,
                           why_not_read(metrics, selected, probe));
    } else if (probe->zero_doubt) {
        counter->doubts_zero = true;
        counter->reason = g_strdup(probe->zero_doubt);
    }
    return number;
}

static void add_members(const struct metrics *metrics, size_t index)
{
    GArray *members = metrics->event->members;
    const size_t counter = metrics->counters[index];
    for (guint i = 0; i < members->len; i++) {
        if (g_array_index(members, struct sample_member, i).counter == counter) {
            return;
        }
    }
    const GArray *encodings = metrics->probed->probes[index].encodings;
    for (guint i = 0; i < encodings->len; i++) {
        const struct sample_member member = {g_array_index(encodings, struct encoding, i), counter};
        g_array_append_val(members, member);
    }
}

/* Tries the group of one CPU of each type, as events that only count. */
static bool members_fit(const struct metrics *metrics)
{
    const struct machine *machine = &metrics->probed->machine;
    bool fit = metrics->event->members->len < GROUP_MAX_MEMBERS - 1;
    for (size_t type = 0; fit && type < machine->type_count; type++) {
        const char *list = machine->types[type].cpus;
        g_autoptr(GArray) cpus = list ? cpu_list_parse(list, NULL) : NULL;
        struct group *group = group_new((struct group){.cpus = list});
        if (sample_event_fill_group(metrics->event,
                                    cpus && cpus->len ? g_array_index(cpus, int, 0) : 0, group)) {
            struct perf_event_attr *leader = &member_of(group, 0)->attr;
            leader->disabled = leader->freq = leader->precise_ip = 0;
            leader->sample_period = leader->sample_type = leader->read_format = 0;
            fit = probe_group(metrics->prober, group);
        }
        group_free(group);
    }
    return fit;
}

static void add_row(struct metrics *metrics, const struct row *selected)
{
    struct sample_event *event = metrics->event;
    struct row *row = row_copy(selected);
    for (size_t i = 0; i < row->operand_count; i++) {
        size_t *counter = &metrics->counters[selected->operands[i]];
        row->operands[i] = *counter ? *counter : add_counter(metrics, selected->operands[i]);
        *counter = row->operands[i];
    }
    g_ptr_array_add(event->schema->rows, row);
    const guint before = event->members->len;
    for (size_t i = 0; schema_can_count(event->schema, row) && i < row->operand_count; i++) {
        add_members(metrics, selected->operands[i]);
    }
    if (event->members->len > before && !members_fit(metrics)) {
        g_array_set_size(event->members, before);
        row->unavailable = g_strdup("its events do not fit one group with those before it; "
                                    "give -e fewer, or this one first");
        row->operand_count = 0;
        g_clear_pointer(&row->formula, formula_free);
    }
}

bool sample_metrics_add(struct sample_event *event, struct prober *prober,
                        const struct machine *host, const char *const *items, size_t first,
                        GError **error)
{
    /* A member only counts, and the modifiers of a count may mean less than those of a sample. */
    prober->is_for_samples = false;
    struct probed_plan *probed = probed_plan_new(prober, host, items, NULL, error);
    prober->is_for_samples = true;
    if (!probed) {
        return false;
    }
    g_assert(event->schema->counters->len == COUNTER_OF_SAME_FUNCTION);
    schema_add_counter(event->schema, SAMPLES_IN_SAME_FUNCTION);
    schema_add_counter(event->schema, SAMPLES_WITH_COUNTS);
    g_autofree size_t *counters = g_new0(size_t, probed->probe_count + 1);
    struct metrics metrics = {event, prober, probed, counters};
    for (size_t i = first; i < probed->selection->rows->len; i++) {
        if (!row_is_implied(selection_row(probed->selection, i))) {
            add_row(&metrics, selection_row(probed->selection, i));
        }
    }
    schema_drop_optional(event->schema);
    probed_plan_free(probed);
    return true;
}
