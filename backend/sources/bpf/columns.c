#include "backend/sources/bpf/columns.h"

#include "backend/sources/count/open_groups.h"
#include "base/number.h"
#include "eventdb/host/cpu_list.h"
#include "eventdb/host/sysfs.h"

#include <sys/ioctl.h>

/* Where a counter's number comes from. */
enum slice_count {
    SLICE_TIME,
    SLICE_SWITCHES,
    SLICE_SOFTWARE,
    SLICE_HARDWARE,
    SLICE_NOT_COUNTED
};

struct event_column {
    const struct group *group; /* or NULL for a column that is free */
    size_t member;
};

/* A counter that needs no event. */
struct own_counter {
    size_t counter;
    enum slice_count count;
};

struct slice_columns {
    const struct slice_program *program;
    struct open_target *cpus;
    GPtrArray *groups; /* see open_groups.h */
    GString *online;   /* see attach_follow_cpus */
    GArray *own;       /* struct own_counter */
    uint32_t failures; /* of all CPUs, when they were last followed */
    struct event_column all[SLICE_MAX_COLUMNS];
    uint64_t *ids; /* by column and CPU, of the event that the program has; or 0 */
};

/* A task's own fields would not do for faults and migrations. They have the faults that the kernel
 * takes on its behalf, as in mlock, and lack those that fail; and they have each move between two
 * runs, where the event has one. */
static enum slice_count count_of(const struct group *group, const struct member *member)
{
    if (group->resource == PLAN_CORE || group->resource == PLAN_CORE_TIME) {
        return SLICE_HARDWARE;
    }
    if (member->attr.type != PERF_TYPE_SOFTWARE) {
        return SLICE_NOT_COUNTED;
    }
    switch (member->attr.config) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK:
        return SLICE_TIME;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return SLICE_SWITCHES;
    case PERF_COUNT_SW_PAGE_FAULTS:
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
    case PERF_COUNT_SW_CPU_MIGRATIONS:
    case PERF_COUNT_SW_ALIGNMENT_FAULTS:
    case PERF_COUNT_SW_EMULATION_FAULTS:
        return SLICE_SOFTWARE;
    default:
        return SLICE_NOT_COUNTED;
    }
}

size_t slice_columns_needed(const struct probed_plan *probed, const struct live_options *options,
                            const char **beyond)
{
    g_autoptr(GPtrArray) groups = probed_plan_groups(probed, options);
    size_t needed = 0;
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        for (size_t k = 0; k < group->members->len; k++) {
            const struct member *member = member_of(group, k);
            const struct selected_event *selected =
                selection_event(probed->selection, probed->plan->placements[member->counter].event);
            const enum slice_count count = count_of(group, member);
            /* Intel's topdown events, which have a leader, are 8-bit shares of all that has run. */
            if (count == SLICE_NOT_COUNTED || *selected->event->leader) {
                if (beyond) {
                    *beyond = selected->name;
                }
                return SIZE_MAX;
            }
            needed += count == SLICE_SOFTWARE || count == SLICE_HARDWARE;
        }
    }
    return needed;
}

struct slice_columns *slice_columns_new(const struct slice_program *program, GError **error)
{
    static const struct target all_cpus = {.kind = TARGET_CPUS};
    struct open_target *cpus = open_target_new(&all_cpus, false, NULL, error);
    if (!cpus) {
        return NULL;
    }
    struct slice_columns *columns = g_new(struct slice_columns, 1);
    *columns = (struct slice_columns){
        .program = program,
        .cpus = cpus,
        .groups = group_list_new(),
        .online = g_string_new(NULL),
        .own = g_array_new(false, false, sizeof(struct own_counter)),
        .ids = g_new0(uint64_t, (size_t)SLICE_MAX_COLUMNS * program->settings.cpus)};
    return columns;
}

void slice_columns_free(struct slice_columns *columns)
{
    if (!columns) {
        return;
    }
    /* The kernel frees the program's events a while later, and they must not hold counters till
     * then. */
    for (guint i = 0; i < columns->groups->len; i++) {
        const struct group *group = columns->groups->pdata[i];
        for (size_t k = 0; group_takes_counters(group) && k < group->fds->len; k++) {
            ioctl(group_fds_at(group, k)->leader, PERF_EVENT_IOC_DISABLE, 0);
        }
    }
    g_ptr_array_unref(columns->groups);
    open_target_free(columns->cpus);
    g_string_free(columns->online, true);
    g_array_unref(columns->own);
    g_free(columns->ids);
    g_free(columns);
}

static int find_fd(struct event_column column, uint32_t cpu)
{
    for (size_t i = 0; column.group && i < column.group->fds->len; i++) {
        const struct group_fds *fds = group_fds_at(column.group, i);
        if (fds->site.cpu == (int)cpu) {
            return fds->members[column.member];
        }
    }
    return -1;
}

/* Takes from the program the events that have been closed or, with `adds`, gives it the new ones.
 */
static bool update_events(const struct slice_columns *columns, bool adds)
{
    const struct slice_program *program = columns->program;
    bool has_changed = false;
    for (uint32_t cpu = 0; cpu < program->settings.cpus; cpu++) {
        const bool is_online = cpu_list_has(columns->cpus->cpus, (int)cpu);
        uint32_t absent = 0;
        for (uint32_t i = 0; i < program->settings.columns; i++) {
            const struct group *group = columns->all[i].group;
            const int fd = find_fd(columns->all[i], cpu);
            uint64_t *held = &columns->ids[i * program->settings.cpus + cpu];
            uint64_t id = 0;
            if (fd >= 0) {
                ioctl(fd, PERF_EVENT_IOC_ID, &id);
            } else if (group && group->cpus && is_online && !group->lacks_cpu) {
                absent |= 1U << i;
            }
            if (*held != id && (adds || *held)) {
                slice_program_set_event(program, i, cpu, adds ? fd : -1);
                *held = adds ? id : 0;
                has_changed = true;
            }
        }
        program->cpus[cpu].absent = absent;
    }
    return has_changed;
}

/* The flush in between keeps a slice from beginning with one event and ending with another. */
static void install(const struct slice_columns *columns)
{
    if (update_events(columns, false)) {
        slice_program_flush(columns->program, true);
    }
    update_events(columns, true);
    uint32_t bits[2] = {0};
    for (uint32_t i = 0; i < SLICE_MAX_COLUMNS; i++) {
        if (columns->all[i].group) {
            bits[group_takes_counters(columns->all[i].group)] |= 1U << i;
        }
    }
    columns->program->control->software = bits[false];
    columns->program->control->hardware = bits[true];
    slice_program_flush(columns->program, true);
}

/* Moves the groups that are to be opened to `wanted`, and the other counters to `own`. */
static void sort_out(GPtrArray *planned, GPtrArray *wanted, GArray *own)
{
    while (planned->len > 0) {
        struct group *group = g_ptr_array_steal_index(planned, 0);
        if (group_takes_counters(group)) {
            g_ptr_array_add(wanted, group);
            continue;
        }
        for (size_t i = 0; i < group->members->len; i++) {
            struct member member = *member_of(group, i);
            const struct own_counter counter = {member.counter, count_of(group, &member)};
            if (counter.count != SLICE_SOFTWARE) {
                g_array_append_val(own, counter);
                continue;
            }
            struct group *alone = group_new((struct group){.resource = PLAN_UNLIMITED});
            member.attr.pinned = 1; /* see read_column in slices.bpf.c */
            g_array_append_val(alone->members, member);
            g_ptr_array_add(wanted, alone);
        }
        group_free(group);
    }
}

/* Returns a bit for each column that has been given to a new event. */
static uint32_t assign(struct slice_columns *columns)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < SLICE_MAX_COLUMNS; i++) {
        if (g_ptr_array_find(columns->groups, columns->all[i].group, NULL)) {
            g_hash_table_add(kept, (void *)columns->all[i].group);
        } else {
            columns->all[i].group = NULL;
        }
    }
    uint32_t added = 0, next = 0;
    for (guint i = 0; i < columns->groups->len; i++) {
        const struct group *group = columns->groups->pdata[i];
        for (size_t k = 0; !g_hash_table_contains(kept, group) && k < group->members->len; k++) {
            while (columns->all[next].group) {
                next++;
                g_assert(next < columns->program->settings.columns);
            }
            columns->all[next] = (struct event_column){group, k};
            added |= 1U << next;
        }
    }
    return added;
}

bool slice_columns_change(struct slice_columns *columns, struct live *live,
                          const struct probed_plan *probed, struct schema *schema, uint32_t *added,
                          GError **error)
{
    g_autoptr(GPtrArray) planned = probed_plan_groups(probed, &live->options);
    g_autoptr(GPtrArray) wanted = group_list_new();
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct own_counter));
    sort_out(planned, wanted, own);
    const struct attach_request request = {
        .target = columns->cpus, .groups = wanted, .source = &live->source, .code = NOTICE_TARGET};
    if (!open_groups_change(columns->groups, wanted, &request, NULL, error)) {
        return false;
    }
    g_array_unref(columns->own);
    columns->own = g_steal_pointer(&own);
    *added = assign(columns);
    install(columns);
    open_groups_describe(columns->groups, live, schema);
    for (guint i = 0; i < columns->own->len; i++) {
        schema_counter(schema, g_array_index(columns->own, struct own_counter, i).counter)
            ->is_scaled = true;
    }
    return true;
}

static struct reading read_column(const struct group *group, struct slice_column gain, uint64_t ns)
{
    if (!group_takes_counters(group)) {
        return (struct reading){gain.value, ns, number_excess(ns, gain.enabled),
                                .missing = gain.enabled ? STATUS_SCALED : STATUS_EXACT};
    }
    /* As open_groups_apply_core_times has it. */
    return (struct reading){group->resource == PLAN_CORE_TIME ? gain.running : gain.value,
                            gain.enabled, gain.running, .missing = STATUS_EXACT};
}

void slice_columns_read(const struct slice_columns *columns, const struct slice_slot *before,
                        const struct slice_slot *now, struct reading *readings)
{
    const uint64_t ns = now->ns - before->ns, lost_ns = now->lost_ns - before->lost_ns;
    for (guint i = 0; i < columns->own->len; i++) {
        const struct own_counter own = g_array_index(columns->own, struct own_counter, i);
        readings[own.counter] = (struct reading){
            own.count == SLICE_TIME ? ns - lost_ns : now->switches - before->switches, ns,
            ns - lost_ns, .missing = lost_ns ? STATUS_SCALED : STATUS_EXACT};
    }
    for (size_t i = 0; i < columns->program->settings.columns; i++) {
        const struct event_column column = columns->all[i];
        if (column.group) {
            const struct slice_column gain = {now->columns[i].value - before->columns[i].value,
                                              now->columns[i].enabled - before->columns[i].enabled,
                                              now->columns[i].running - before->columns[i].running};
            readings[member_of(column.group, column.member)->counter] =
                read_column(column.group, gain, ns);
        }
    }
}

bool slice_columns_follow(struct slice_columns *columns, struct group **starved, GError **error)
{
    const struct slice_program *program = columns->program;
    uint32_t failures = 0;
    for (uint32_t cpu = 0; cpu < program->settings.cpus; cpu++) {
        failures += program->cpus[cpu].failures;
    }
    char online[SYSFS_VALUE_SIZE];
    const bool has_changed = failures != columns->failures ||
                             (sysfs_read(online, sizeof online, "devices/system/cpu/online") &&
                              !g_str_equal(online, columns->online->str));
    columns->failures = failures;
    *starved = NULL;
    /* A read interrupts each CPU, so it is left out where it could tell nothing. */
    if (has_changed || program->control->hardware) {
        open_groups_read(columns->groups, (struct group_sweep){0}, NULL);
        *starved = open_groups_find_starved(columns->groups);
    }
    if (!has_changed) {
        return true;
    }
    /* An event has ended if its time stands still from one read to the next. */
    open_groups_read(columns->groups, (struct group_sweep){0}, NULL);
    const bool is_open = attach_follow_cpus(columns->cpus, columns->groups, columns->online, error);
    install(columns);
    return is_open;
}
