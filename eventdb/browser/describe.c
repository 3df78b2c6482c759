#include "eventdb/browser/describe.h"

#include "base/number.h"
#include "eventdb/browser/relations.h"
#include "eventdb/encoding/encode.h"
#include "eventdb/encoding/event_syntax.h"
#include "eventdb/planner/split.h"
#include "eventdb/selection/group_item.h"
#include "eventdb/selection/lookup.h"
#include "eventdb/selection/selection.h"

static char *find_event_obstacle(const struct machine *host, size_t type, const struct event *event)
{
    g_autoptr(GArray) encodings = g_array_new(false, false, sizeof(struct encoding));
    g_autoptr(GError) reason = NULL;
    event_encode(host, type, event, encodings, &reason);
    return reason ? g_strdup(reason->message) : NULL;
}

char *describe_row_obstacle(const struct selection *selection, const struct row *row)
{
    char *obstacle = g_strdup(row->unavailable);
    for (size_t i = 0; !obstacle && selection->machine->is_host && i < row->operand_count; i++) {
        const struct selected_event *operand = selection_event(selection, row->operands[i]);
        obstacle = find_event_obstacle(selection->machine, operand->core_type, operand->event);
    }
    return obstacle;
}

char *describe_obstacle(const struct machine *machine, const char *name)
{
    g_autoptr(GError) error = NULL;
    struct selection *selection = selection_new(machine, (const char *[]){name, NULL}, &error);
    if (!selection) {
        return g_strdup(error->message);
    }
    /* On a hybrid machine, it is enough that one core type can give it. */
    char *obstacle = NULL;
    for (size_t i = 0; i < selection->rows->len && (i == 0 || obstacle); i++) {
        const struct row *row = selection_row(selection, i);
        if (!row_is_implied(row)) {
            g_free(obstacle);
            obstacle = describe_row_obstacle(selection, row);
        }
    }
    selection_free(selection);
    return obstacle;
}

/* The host, if it has the core; else a machine of just that core, in `other`. */
static const struct machine *machine_with(const struct machine *host, const struct core *core,
                                          struct machine *other, size_t *type)
{
    const size_t found = machine_find_type(host, core->name);
    *type = found < host->type_count ? found : 0;
    *other = machine_of_core(host->catalog, core);
    return found < host->type_count || core == catalog_generic(host->catalog) ? host : other;
}

static struct machine only_type(const struct machine *machine, size_t type)
{
    struct machine single = *machine;
    single.type_count = 1;
    single.types[0] = machine->types[type];
    return single;
}

char *describe_obstacle_here(const struct machine *host, const struct core *core, const char *name)
{
    struct machine other;
    size_t type = 0;
    if (machine_with(host, core, &other, &type) == host) {
        const struct event *event = core_find_event(host->types[type].core, name);
        const struct machine single = only_type(host, type);
        return event ? find_event_obstacle(host, type, event)
                     : describe_obstacle(core_find_metric(core, name) ? &single : host, name);
    }
    return core->simulated ? g_strdup("it is simulated; run a command with --simulate")
                           : g_strdup_printf("this machine has no %s core", core->title);
}

char *describe_origins(unsigned origins)
{
    static const char *const NAMES[] = {"built-in", "user", "libpfm4", "kernel", "imported"};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        if (origins >> i & 1) {
            g_string_append_printf(text, "%s%s", text->len > 0 ? " " : "", NAMES[i]);
        }
    }
    return g_string_free(text, false);
}

static void free_fact(void *data)
{
    struct fact *fact = data;
    g_free(fact->text);
    g_free(fact->summary);
    g_free(fact);
}

/* Leaves out a text that is NULL or empty. */
static void add(GPtrArray *facts, const char *label, const char *text)
{
    if (text && *text) {
        const struct fact fact = {label, g_strdup(text), NULL};
        g_ptr_array_add(facts, g_memdup2(&fact, sizeof fact));
    }
}

/* Takes the text over. */
static void add_made(GPtrArray *facts, const char *label, char *text)
{
    add(facts, label, text);
    g_free(text);
}

static void add_opening(GPtrArray *facts, const struct core *core, const char *name,
                        const char *description)
{
    add(facts, "Name", name);
    add(facts, "Description", *description ? description : "No source describes it.");
    add_made(facts, "Core", g_strdup_printf("%s (%s)", core->title, core->name));
}

static void add_unit(GPtrArray *facts, const char *unit, double scale)
{
    char factor[NUMBER_SIZE];
    number_print(factor, scale);
    add(facts, "Unit", unit);
    add(facts, "Scale", scale == 1 ? "" : factor);
}

static void add_counterparts(GPtrArray *facts, struct catalog *catalog, const struct core *core,
                             const struct event *event)
{
    struct fact fact = {.label = "Other cores"};
    fact.text = relations_counterparts(catalog, core, event, &fact.summary);
    if (fact.text) {
        g_ptr_array_add(facts, g_memdup2(&fact, sizeof fact));
    }
}

static void add_event(GPtrArray *facts, const struct machine *machine, const struct core *core,
                      const struct event *event)
{
    const struct core *generic = catalog_generic(machine->catalog);
    const struct core *owner = core_find_event(generic, event->name) == event ? generic : core;
    add_opening(facts, owner, event->name, event->description);
    add(facts, "Label", g_str_equal(event->label, event->name) ? "" : event->label);
    add_made(facts, "Code", event_syntax_code(owner, event));
    add(facts, "Terms", event->terms);
    add(facts, "PMU", event->pmu);
    add_made(facts, "Counters", core_counter_list(owner, event));
    add(facts, "Constraint", event->alone ? "no other event may use a general counter" : "");
    add(facts, "Constraint", event->paired ? "it takes an even counter and the next one" : "");
    add(facts, "Group leader", event->leader);
    add_made(facts, "Groups", relations_groups(owner, event));
    for (guint i = 0; i < owner->groups->len; i++) {
        const struct hardware_group *group = owner->groups->pdata[i];
        if (hardware_group_counters(group, event) & group->refused_counters) {
            add_made(facts, "Linux refuses",
                     g_strdup_printf("%s all at once, though group %s holds them",
                                     group->linux_refuses, group->id));
        }
    }
    add(facts, "Unit mask of", event->base ? event->base->name : "");
    add_made(facts, "Unit masks", relations_unit_masks(owner, event));
    add_unit(facts, event->unit, event->scale);
    add(facts, "Aliases", event->aliases);
    add(facts, "Generic name", event->generic);
    add(facts, "Tags", event->tags);
    add_made(facts, "For perf", event_syntax_for_perf(owner, event));
    add_made(facts, "Used by", relations_users(core, event));
    add_counterparts(facts, machine->catalog, owner, event);
    add_made(facts, "Source", describe_origins(event->origins));
}

/* The events that a metric comes down to on the core, or why it has none. */
static void add_operands(GPtrArray *facts, const struct machine *machine, size_t type,
                         const char *name)
{
    const struct machine single = only_type(machine, type);
    g_autoptr(GError) error = NULL;
    struct selection *selection = selection_new(&single, (const char *[]){name, NULL}, &error);
    if (!selection) {
        add(facts, "Unavailable", error->message);
        return;
    }
    GString *events = g_string_new(NULL);
    for (size_t i = 0; i < selection->events->len; i++) {
        g_string_append_printf(events, "%s%s", i ? ", " : "", selection_event(selection, i)->name);
    }
    add_made(facts, "Events", g_string_free(events, false));
    add_made(facts, "Groups", split_explain_alone(selection));
    add(facts, "Unavailable", selection->rows->len ? selection_row(selection, 0)->unavailable : "");
    selection_free(selection);
}

static void add_metric(GPtrArray *facts, const struct machine *machine, size_t type,
                       const struct metric *metric)
{
    const struct core *core = machine->types[type].core;
    add_opening(facts, core, metric->name, metric->description);
    add(facts, "Kind", metric->is_preset ? "preset" : "metric");
    add(facts, "Title", metric->title);
    g_autofree char *formula = g_strdup(metric->formula);
    add(facts, "Formula", formula_unescape(formula));
    add_operands(facts, machine, type, metric->name);
    add(facts, "Attributes", metric->attributes);
    add(facts, "Traps", metric->traps);
    add(facts, "Instructions", metric->instructions);
    add_unit(facts, metric->unit, metric->scale);
    add(facts, "Maximum", metric->max);
    add(facts, "Part of", metric->parent);
    add_made(facts, "Parts", relations_children(core, metric));
    add(facts, "If it is high", metric->advice);
    add(facts, "Aliases", metric->aliases);
    add(facts, "Tags", metric->tags);
    add_made(facts, "Source", describe_origins(metric->origins));
}

static void add_group(GPtrArray *facts, const struct core *core, const struct hardware_group *group)
{
    add_opening(facts, core, *group->title ? group->title : group->id, group->description);
    add(facts, "Group", group->id);
    add_made(facts, "Events", group_item_events(group, ", "));
    add(facts, "Linux refuses", group->linux_refuses);
    add(facts, "Options", group->options);
    add(facts, "Excludes", group->excludes);
}

GPtrArray *describe(const struct machine *host, const struct core *core, const char *name,
                    GError **error)
{
    struct machine other;
    size_t type = 0;
    const struct machine *machine = machine_with(host, core, &other, &type);
    catalog_load_fully(host->catalog, core);
    /* For "generic", lookup_name would give the equivalent event of the host's core. */
    struct meaning meaning = {.event = core_find_event(core, name)};
    const struct hardware_group *group = group_item_find(core, name);
    if (!group && !meaning.event &&
        !lookup_name(machine, type, name, LOOKUP_EVERYWHERE, &meaning, error)) {
        return NULL;
    }
    if (!group && !meaning.event && !meaning.metric) {
        lookup_refuse(machine, name, NULL, error);
        return NULL;
    }
    GPtrArray *facts = g_ptr_array_new_with_free_func(free_fact);
    if (group) {
        add_group(facts, core, group);
    } else if (meaning.event) {
        add_event(facts, machine, core, meaning.event);
    } else {
        add_metric(facts, machine, type, meaning.metric);
    }
    g_autofree char *obstacle = describe_obstacle_here(host, core, name);
    add_made(facts, "Countable here", g_strconcat(obstacle ? "no: " : "yes", obstacle, NULL));
    return facts;
}
