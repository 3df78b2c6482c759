#include "backend/sources/count/cpu_rows.h"

#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct cpu {
    struct reading *readings; /* in the frame that is being made, or NULL */
    guint scope;              /* its index in `scopes` plus 1, or 0 until that is known */
    uint64_t idle_ns;         /* since boot */
    uint64_t new_idle_ns;     /* since the last frame */
    uint64_t excess_ns; /* idle time beyond the last frame's task-clock, which the next one gets */
};

struct cpu_rows {
    const struct open_target *target;
    GArray *cpus; /* struct cpu, by number */
    enum topology_level level;
    GArray *scopes; /* struct scope, for each core, die, socket or node so far */
    FILE *stat;     /* or NULL */
};

static struct cpu *cpu_at(const struct cpu_rows *rows, int number)
{
    if ((guint)number >= rows->cpus->len) {
        g_array_set_size(rows->cpus, (guint)number + 1);
    }
    return &g_array_index(rows->cpus, struct cpu, number);
}

static void read_idle(struct cpu_rows *rows)
{
    enum {
        IDLE = 3,
        IO_WAIT
    };
    const uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    char line[512];
    fflush(rows->stat);
    rewind(rows->stat);
    while (fgets(line, sizeof line, rows->stat) && g_str_has_prefix(line, "cpu")) {
        char *rest = line + strlen("cpu");
        if (!g_ascii_isdigit(*rest)) {
            continue;
        }
        struct cpu *cpu = cpu_at(rows, (int)strtol(rest, &rest, 10));
        uint64_t idle_ns = 0;
        for (int field = 0; field <= IO_WAIT; field++) {
            const uint64_t ticks = strtoull(rest, &rest, 10);
            idle_ns += field >= IDLE ? ticks * tick_ns : 0;
        }
        idle_ns = MAX(idle_ns, cpu->idle_ns);
        cpu->new_idle_ns = idle_ns - cpu->idle_ns + MIN(cpu->excess_ns, 2 * tick_ns);
        cpu->idle_ns = idle_ns;
    }
}

struct cpu_rows *cpu_rows_new(const struct open_target *target, enum topology_level level)
{
    struct cpu_rows *rows = g_new(struct cpu_rows, 1);
    *rows = (struct cpu_rows){.target = target,
                              .level = level,
                              .scopes = g_array_new(false, false, sizeof(struct scope)),
                              .cpus = g_array_new(false, true, sizeof(struct cpu)),
                              .stat = target->cgroup < 0 ? fopen("/proc/stat", "re") : NULL};
    if (rows->stat) {
        read_idle(rows);
    }
    return rows;
}

void cpu_rows_free(struct cpu_rows *rows)
{
    if (rows) {
        if (rows->stat) {
            fclose(rows->stat);
        }
        g_array_unref(rows->cpus);
        g_array_unref(rows->scopes);
        g_free(rows);
    }
}

/* On a whole CPU, task-clock and a core time run for the idle task too, so every CPU would look
 * busy. Idle time is known only in clock ticks, so what is left is not exact. */
static void take_off_idle(const struct cpu_rows *rows, const struct group *group,
                          const struct member *member)
{
    const size_t counter = member->counter;
    const bool is_cpu_time = member_is_task_clock(member) || group->resource == PLAN_CORE_TIME;
    for (guint i = 0; is_cpu_time && i < rows->cpus->len; i++) {
        struct cpu *cpu = cpu_at(rows, (int)i);
        if (cpu->readings && cpu->readings[counter].running > 1) {
            struct reading *reading = &cpu->readings[counter];
            const uint64_t idle_ns = MIN(reading->value, cpu->new_idle_ns);
            cpu->excess_ns = cpu->new_idle_ns - idle_ns;
            reading->value -= idle_ns;
            reading->running--; /* one nanosecond short, so that it is not called exact */
        }
    }
}

/* An uncore event counts for a whole package, on one of its CPUs. The others get no number, not 0.
 */
static void mark_uncovered(const GPtrArray *open_groups, const struct frame_builder *builder)
{
    for (guint i = 0; i < open_groups->len; i++) {
        const struct group *group = open_groups->pdata[i];
        for (size_t k = 0; group->system_only && k < group->members->len; k++) {
            const size_t counter = member_of(group, k)->counter;
            for (guint scope = 1; counter != GROUP_NO_COUNTER && scope < builder->scopes->len;
                 scope++) {
                struct reading *reading = &frame_builder_readings(builder, scope)[counter];
                reading->missing = reading->enabled == 0 ? STATUS_UNSUPPORTED : reading->missing;
            }
        }
    }
}

static void take_off_all_idle(const struct cpu_rows *rows, const GPtrArray *open_groups)
{
    for (guint i = 0; i < open_groups->len; i++) {
        const struct group *group = open_groups->pdata[i];
        for (size_t k = 0; k < group->members->len; k++) {
            if (member_of(group, k)->counter != GROUP_NO_COUNTER) {
                take_off_idle(rows, group, member_of(group, k));
            }
        }
    }
}

static void add_scopes(const struct cpu_rows *rows, struct frame_builder *builder)
{
    const GArray *numbers = rows->target->cpus;
    for (guint i = 0; i < numbers->len; i++) {
        const int number = g_array_index(numbers, int, i);
        struct scope scope = {
            .kind = SCOPE_CPU, .id = number, .key = (uint64_t)number + 1, .name = "cpu"};
        number_print_count(scope.name + strlen(scope.name), (uint64_t)number);
        frame_builder_add(builder, &scope);
    }
    for (guint i = 0; i < rows->cpus->len; i++) {
        cpu_at(rows, (int)i)->readings = NULL;
    }
    for (guint i = 0; i < numbers->len; i++) {
        cpu_at(rows, g_array_index(numbers, int, i))->readings =
            frame_builder_readings(builder, i + 1);
    }
}

static guint find_scope(struct cpu_rows *rows, int number)
{
    struct cpu *cpu = cpu_at(rows, number);
    if (!cpu->scope) {
        struct scope scope = {
            .kind = SCOPE_CPU, .id = (int)rows->scopes->len, .key = rows->scopes->len + 1};
        topology_print_name(scope.name, sizeof scope.name, number, rows->level);
        while (
            cpu->scope < rows->scopes->len &&
            !g_str_equal(g_array_index(rows->scopes, struct scope, cpu->scope).name, scope.name)) {
            cpu->scope++;
        }
        if (cpu->scope++ == rows->scopes->len) {
            g_array_append_val(rows->scopes, scope);
        }
    }
    return cpu->scope - 1;
}

/* Replaces the scopes of CPUs with their sums by core, die, socket or node. */
static void sum_by_level(struct cpu_rows *rows, struct frame_builder *builder)
{
    const GArray *numbers = rows->target->cpus;
    g_autoptr(GArray) by_cpu = g_array_copy(builder->readings);
    g_array_set_size(builder->scopes, 1);
    g_array_set_size(builder->readings, (guint)builder->width);
    for (guint i = 0; i < numbers->len; i++) {
        const guint index = find_scope(rows, g_array_index(numbers, int, i));
        while (builder->scopes->len <= rows->scopes->len) {
            frame_builder_add(builder,
                              &g_array_index(rows->scopes, struct scope, builder->scopes->len - 1));
        }
        g_array_index(builder->scopes, struct scope, index + 1).cpu_count++;
        frame_builder_add_readings(
            builder, index + 1, &g_array_index(by_cpu, struct reading, (i + 1) * builder->width));
    }
}

void cpu_rows_fill(struct cpu_rows *rows, const GPtrArray *open_groups, bool per_cpu,
                   struct frame_builder *builder)
{
    add_scopes(rows, builder);
    struct reading *total = frame_builder_readings(builder, 0);
    for (guint i = 0; i < open_groups->len; i++) {
        struct group *group = open_groups->pdata[i];
        group->last = (struct group_times){0};
        for (size_t k = 0; k < group->fds->len; k++) {
            struct group_fds *fds = group_fds_at(group, k);
            struct reading *readings = cpu_at(rows, fds->site.cpu)->readings;
            group_times_add(&group->last,
                            group_fds_read(group, fds, readings ? readings : total, NULL));
        }
    }
    for (guint scope = 1; scope < builder->scopes->len; scope++) {
        open_groups_apply_core_times(open_groups, frame_builder_readings(builder, scope), NULL);
    }
    if (rows->stat) {
        read_idle(rows);
        take_off_all_idle(rows, open_groups);
    }
    for (guint scope = 1; scope < builder->scopes->len; scope++) {
        frame_builder_add_readings(builder, 0, frame_builder_readings(builder, scope));
    }
    if (!per_cpu) {
        g_array_set_size(builder->scopes, 1);
    } else if (rows->level != TOPOLOGY_CPU) {
        sum_by_level(rows, builder);
    }
    mark_uncovered(open_groups, builder);
}
