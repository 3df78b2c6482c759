#include "backend/sources/bpf/walked_tasks.h"

#include <string.h>

G_STATIC_ASSERT((int)SLICE_CALL_ARGUMENTS == (int)WAIT_CALL_ARGUMENTS);

struct walked_tasks {
    struct task_table table;
    const struct slice_program *program;
    GArray *records; /* struct slice_task */
};

/* As /proc has it: by the highest of the kernel's bits that it reports. */
static char letter_of_state(uint64_t state)
{
    enum {
        REPORTED_BITS = 0x7f,
        TASK_RTLOCK_WAIT = 0x1000,
        TASK_FROZEN = 0x8000
    };
    if (state & (TASK_RTLOCK_WAIT | TASK_FROZEN)) {
        return 'D';
    }
    return "RSDTtXZP"[state & REPORTED_BITS ? g_bit_storage(state & REPORTED_BITS) : 0];
}

/* A parent is older than its children. */
static int by_process(const void *a, const void *b)
{
    const struct slice_task *first = a, *second = b;
    if (first->pid == second->pid) {
        return (second->tid == second->pid) - (first->tid == first->pid);
    }
    if (first->process_start_ns == second->process_start_ns) {
        return first->pid - second->pid;
    }
    return first->process_start_ns < second->process_start_ns ? -1 : 1;
}

struct task_entry walked_tasks_make_entry(const struct slice_sums *sums, uint64_t time)
{
    return (struct task_entry){.time = time,
                               .stat = {.user_ns = sums->user_ns, .system_ns = sums->system_ns},
                               .sums = {sums->run_ns, sums->queue_ns, sums->arrivals}};
}

static bool fill(struct task_table *table, GArray *entries)
{
    const struct walked_tasks *walked = (struct walked_tasks *)table;
    GArray *records = g_array_set_size(walked->records, 0);
    const uint64_t now = number_now_ns();
    if (!slice_program_walk(walked->program, true, records)) {
        return false;
    }
    g_array_sort(records, by_process);
    g_array_set_size(entries, records->len);
    for (guint i = 0; i < records->len; i++) {
        const struct slice_task *record = &g_array_index(records, struct slice_task, i);
        struct task_entry *entry = &g_array_index(entries, struct task_entry, i);
        *entry = walked_tasks_make_entry(&record->sums, now);
        entry->task = (struct task){record->pid, record->tid};
        entry->stat.state = letter_of_state(record->state);
        entry->stat.start = tasks_start_of(record->start_ns);
        entry->switches =
            (struct task_switches){record->blocks, record->blocks + record->preemptions};
        entry->call.number = (long)record->call;
        entry->stack_pointer = record->stack_pointer;
        memcpy(entry->stat.name, record->name, sizeof record->name - 1);
        memcpy(entry->call.arguments, record->arguments, sizeof record->arguments);
    }
    return true;
}

struct task_table *walked_tasks_new(const struct slice_program *program)
{
    struct walked_tasks *walked = g_new(struct walked_tasks, 1);
    *walked = (struct walked_tasks){
        .program = program, .records = g_array_new(false, false, sizeof(struct slice_task))};
    task_table_init(&walked->table, fill);
    return &walked->table;
}

void walked_tasks_free(struct task_table *table)
{
    g_array_unref(((struct walked_tasks *)table)->records);
    task_table_clear(table);
    g_free(table);
}
