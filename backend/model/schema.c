#include "backend/model/schema.h"

#include "eventdb/planner/split.h"
#include "eventdb/selection/item.h"
#include "eventdb/selection/lookup.h"

#include <string.h>

static void free_counter(void *element)
{
    struct counter *counter = element;
    g_free(counter->name);
    g_free(counter->reason);
    g_free(counter->caches);
    g_free(counter);
}

struct schema *schema_new(const char *core, const char *target)
{
    struct schema *schema = g_rc_box_new0(struct schema);
    schema->core = g_strdup(core);
    schema->target = g_strdup(target);
    schema->counters = g_ptr_array_new_with_free_func(free_counter);
    schema->rows = g_ptr_array_new_with_free_func((GDestroyNotify)row_free);
    return schema;
}

struct schema *schema_new_planned(const struct selection *selection, const struct plan *plan,
                                  const char *target)
{
    struct schema *schema = schema_new(selection->machine->types[0].core->name, target);
    for (size_t i = 0; i < plan->placement_count; i++) {
        const struct selected_event *selected =
            selection_event(selection, plan->placements[i].event);
        schema_add_counter(schema, selected->name)->level = event_level(selected->event);
    }
    schema_find_core_types(schema);
    for (size_t i = 0; i < selection->rows->len; i++) {
        struct row *row = row_copy(selection_row(selection, i));
        for (size_t operand = 0; operand < row->operand_count; operand++) {
            row->operands[operand] = plan->bindings[i][operand];
        }
        const size_t groups = split_group_count(selection, plan, i);
        if (groups > 1) {
            g_autofree char *own = row->description;
            row->description = g_strchomp(g_strdup_printf(
                "Split over %zu groups, which are counted at different times. %s", groups, own));
        }
        g_ptr_array_add(schema->rows, row);
    }
    return schema;
}

static struct selection *select_stored(const struct schema *stored, const struct machine *machine,
                                       const char *const *items, GError **error)
{
    g_autofree const char **names = g_new0(const char *, stored->counters->len + 1);
    for (size_t i = 0; i < stored->counters->len; i++) {
        names[i] = schema_counter(stored, i)->name;
    }
    return selection_new_stored(
        machine, items, &(struct stored_counts){.names = names, .rows = stored->rows}, error);
}

struct schema *schema_new_reselected(const struct schema *stored, struct catalog *catalog,
                                     const char *const *items, GError **error)
{
    /* The file may come from a machine that knew more cores than this one. */
    const bool is_known = *stored->core && catalog_core(catalog, stored->core, NULL);
    struct machine *machine =
        machine_new_for_core(catalog, is_known ? stored->core : "generic", error);
    if (!machine) {
        return NULL;
    }
    struct selection *selection = select_stored(stored, machine, items, error);
    struct schema *schema = NULL;
    if (selection) {
        schema = schema_new(stored->core, stored->target);
        schema->axis = stored->axis;
        for (size_t i = 0; i < stored->counters->len; i++) {
            schema_copy_counter(schema, schema_counter(stored, i));
        }
        for (size_t i = 0; i < selection->rows->len; i++) {
            g_ptr_array_add(schema->rows, row_copy(selection_row(selection, i)));
        }
        schema_drop_optional(schema);
    }
    selection_free(selection);
    machine_free(machine);
    return schema;
}

const struct schema *schema_ref(const struct schema *schema)
{
    return g_rc_box_acquire((struct schema *)schema);
}

static void clear_schema(void *box)
{
    struct schema *schema = box;
    g_free(schema->core);
    g_free(schema->target);
    g_ptr_array_unref(schema->counters);
    g_ptr_array_unref(schema->rows);
}

void schema_unref(const struct schema *schema)
{
    if (schema) {
        g_rc_box_release_full((struct schema *)schema, clear_schema);
    }
}

struct counter *schema_add_counter(struct schema *schema, const char *name)
{
    struct counter *counter = g_new0(struct counter, 1);
    counter->name = g_strdup(name);
    g_ptr_array_add(schema->counters, counter);
    return counter;
}

struct counter *schema_copy_counter(struct schema *schema, const struct counter *counter)
{
    struct counter *copy = g_memdup2(counter, sizeof *counter);
    copy->name = g_strdup(counter->name);
    copy->reason = g_strdup(counter->reason);
    copy->caches = g_strdup(counter->caches);
    g_ptr_array_add(schema->counters, copy);
    return copy;
}

void schema_set_missing(struct schema *schema, size_t counter, enum status status,
                        const char *reason)
{
    schema_counter(schema, counter)->status = status;
    row_set(&schema_counter(schema, counter)->reason, reason);
}

/* Each type has a counter PMU/core_time/, and the names of its other counters start alike. */
void schema_find_core_types(struct schema *schema)
{
    unsigned types = 0;
    for (size_t i = 0; i < schema->counters->len && types < MACHINE_MAX_CORE_TYPES; i++) {
        const struct counter *time = schema_counter(schema, i);
        const size_t length = strcspn(time->name, "/");
        if (time->core_type_bit || !g_str_equal(time->name + length, "/" LOOKUP_CORE_TIME "/")) {
            continue;
        }
        for (size_t k = 0; k < schema->counters->len; k++) {
            if (strncmp(schema_counter(schema, k)->name, time->name, length + 1) == 0) {
                schema_counter(schema, k)->core_type_bit = 1U << types;
            }
        }
        types++;
    }
}

unsigned schema_row_domains(const struct schema *schema, const struct row *row)
{
    unsigned shared = DOMAIN_ALL;
    unsigned known = 0;
    for (size_t i = 0; i < row->operand_count; i++) {
        const unsigned domains = schema_counter(schema, row->operands[i])->domains;
        shared &= domains ? domains : DOMAIN_ALL;
        known |= domains;
    }
    return shared & known;
}

enum status schema_row_status(const struct schema *schema, const struct row *row)
{
    enum status status = row->unavailable ? STATUS_UNSUPPORTED : STATUS_EXACT;
    for (size_t i = 0; i < row->operand_count; i++) {
        status = MAX(status, schema_counter(schema, row->operands[i])->status);
    }
    return status;
}

void schema_drop_optional(struct schema *schema)
{
    for (guint i = schema->rows->len; i-- > 0;) {
        const struct row *row = schema_row(schema, i);
        if (row->optional && schema_row_status(schema, row) >= STATUS_UNSUPPORTED) {
            g_ptr_array_remove_index(schema->rows, i);
        }
    }
}

const char *schema_reason(const struct schema *schema, const struct row *row, enum status status)
{
    if (row->unavailable) {
        return row->unavailable;
    }
    const char *reason = NULL;
    for (size_t i = 0; status > STATUS_UNDEFINED && i < row->operand_count; i++) {
        const struct counter *counter = schema_counter(schema, row->operands[i]);
        const bool may_explain = status_has_number(counter->status) &&
                                 (!counter->doubts_zero || status == STATUS_UNSUPPORTED);
        if (counter->reason && (counter->status == status || (!reason && may_explain))) {
            reason = counter->reason;
        }
    }
    if (reason) {
        return reason;
    }
    if (status == STATUS_UNDEFINED && row->operand_count == 1 &&
        schema_counter(schema, row->operands[0])->level) {
        return "its process had ended before its memory was looked at";
    }
    switch (status) {
    case STATUS_UNDEFINED:
        return "nothing to divide by: its divisor was zero";
    case STATUS_STARVED:
        return "waiting for a counter: it got no turn, or its thread ran before it was opened";
    case STATUS_UNSUPPORTED:
        return "it cannot be counted in this scope";
    case STATUS_DENIED:
        return "the kernel does not permit counting it in this scope";
    default:
        return "";
    }
}

bool schema_can_count(const struct schema *schema, const struct row *row)
{
    return status_has_number(schema_row_status(schema, row));
}

const char *schema_caches(const struct schema *schema)
{
    for (size_t i = 0; i < schema->counters->len; i++) {
        if (schema_counter(schema, i)->caches) {
            return schema_counter(schema, i)->caches;
        }
    }
    return "";
}

const char *schema_row_caches(const struct schema *schema, const struct row *row)
{
    for (size_t i = 0; i < row->operand_count; i++) {
        if (schema_counter(schema, row->operands[i])->caches) {
            return schema_counter(schema, row->operands[i])->caches;
        }
    }
    return "";
}

size_t schema_find_row(const struct schema *schema, const char *name)
{
    size_t found = SCHEMA_NO_ROW;
    for (size_t i = 0; i < schema->rows->len; i++) {
        if (g_str_equal(schema_row(schema, i)->name, name)) {
            return i;
        }
        found = item_same_name(schema_row(schema, i)->name, name) ? MIN(found, i) : found;
    }
    return found;
}
