#include "backend/sources/count/cpu_rows.h"

#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct cpu {
    struct reading *readings; /* in the sheet, or NULL */
    uint64_t idle_ns;         /* since boot */
    uint64_t new_idle_ns;     /* since the last frame */
    uint64_t excess_ns;       /* idle time that was more than its frame could hold */
};

struct cpu_rows {
    const struct subject *subject;
    GArray *cpus; /* struct cpu, by number */
    FILE *stat;   /* or NULL */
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

struct cpu_rows *cpu_rows_new(const struct subject *subject)
{
    struct cpu_rows *rows = g_new(struct cpu_rows, 1);
    *rows = (struct cpu_rows){.subject = subject,
                              .cpus = g_array_new(false, true, sizeof(struct cpu)),
                              .stat = subject->cgroup < 0 ? fopen("/proc/stat", "re") : NULL};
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
        g_free(rows);
    }
}

/* On a whole CPU, the kernel's task-clock runs for the idle task too, so every CPU would look busy.
 * Idle time is known only in clock ticks, so what is left is not exact. */
static void take_off_idle(const struct cpu_rows *rows, const struct group *group G_GNUC_UNUSED,
                          const struct member *member)
{
    const size_t counter = member->counter;

    for (guint i = 0; member_is_task_clock(member) && i < rows->cpus->len; i++) {
        struct cpu *cpu = cpu_at(rows, (int)i);
        if (cpu->readings && cpu->readings[counter].running > 1) {
            struct reading *reading = &cpu->readings[counter];
            const uint64_t idle_ns = MIN(reading->value, cpu->new_idle_ns);
            cpu->excess_ns = cpu->new_idle_ns - idle_ns;
            reading->value -= idle_ns;
            reading->running--;
        }
    }
}

/* A package's count is on one of its CPUs; the others have no 0 to show for it. */
static void mark_uncovered(const struct cpu_rows *rows, const struct group *group,
                           const struct member *member)
{
    const size_t counter = member->counter;
    for (guint i = 0; group->system_only && i < rows->cpus->len; i++) {
        struct reading *readings = cpu_at(rows, (int)i)->readings;
        if (readings && readings[counter].enabled == 0) {
            readings[counter].missing = STATUS_UNSUPPORTED;
        }
    }
}

static void correct_each(const struct cpu_rows *rows, const GPtrArray *bank,
                         void (*correct)(const struct cpu_rows *, const struct group *,
                                         const struct member *))
{
    for (guint i = 0; i < bank->len; i++) {
        const struct group *group = bank->pdata[i];
        for (size_t k = 0; k < group->members->len; k++) {
            if (member_of(group, k)->counter != GROUP_NO_COUNTER) {
                correct(rows, group, member_of(group, k));
            }
        }
    }
}

static void add_scopes(const struct cpu_rows *rows, struct sheet *sheet)
{
    const GArray *numbers = rows->subject->cpus;
    for (guint i = 0; i < numbers->len; i++) {
        const int number = g_array_index(numbers, int, i);
        struct scope scope = {
            .kind = SCOPE_CPU, .id = number, .key = (uint64_t)number + 1, .name = "cpu"};
        number_print_count(scope.name + strlen(scope.name), (uint64_t)number);
        sheet_add(sheet, &scope);
    }
    for (guint i = 0; i < rows->cpus->len; i++) {
        cpu_at(rows, (int)i)->readings = NULL;
    }
    for (guint i = 0; i < numbers->len; i++) {
        cpu_at(rows, g_array_index(numbers, int, i))->readings = sheet_readings(sheet, i + 1);
    }
}

void cpu_rows_fill(struct cpu_rows *rows, const GPtrArray *bank, bool per_cpu, struct sheet *sheet)
{
    add_scopes(rows, sheet);
    struct reading *total = sheet_readings(sheet, 0);
    for (guint i = 0; i < bank->len; i++) {
        struct group *group = bank->pdata[i];
        group->last = (struct tap_times){0};
        for (size_t k = 0; k < group->taps->len; k++) {
            struct tap *tap = tap_of(group, k);
            struct reading *readings = cpu_at(rows, tap->site.cpu)->readings;
            tap_times_add(&group->last, tap_read(group, tap, readings ? readings : total));
        }
    }
    if (rows->stat) {
        read_idle(rows);
        correct_each(rows, bank, take_off_idle);
    }
    for (guint scope = 1; scope < sheet->scopes->len; scope++) {
        bank_apply_core_times(bank, sheet_readings(sheet, scope), NULL);
        sheet_add_readings(sheet, 0, sheet_readings(sheet, scope));
    }
    correct_each(rows, bank, mark_uncovered);
    if (!per_cpu) {
        g_array_set_size(sheet->scopes, 1);
    }
}
