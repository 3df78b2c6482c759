#include "backend/sources/sample/records.h"

#include "backend/symbols/object.h"

/* The layouts are those of perf_event_open(2). */
struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char name[];
};

struct name_record {
    struct perf_event_header header;
    uint32_t pid, tid;
};

struct fork_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct loss_record {
    struct perf_event_header header;
    uint64_t id, lost;
};

static struct task task_of(uint32_t pid, uint32_t tid)
{
    return (struct task){(pid_t)pid, (pid_t)tid};
}

static void take_sample(struct records *records, const struct sample_record *sample)
{
    if (records->only_pids &&
        !g_hash_table_contains(records->only_pids, GUINT_TO_POINTER(sample->pid))) {
        return;
    }
    const uint64_t events = sample->header.size < sizeof *sample ? records->period : sample->period;
    const unsigned mode = sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    records->counts.samples++;
    records->counts.events += events;
    if (mode == PERF_RECORD_MISC_USER) {
        symbols_add_sample(records->symbols, task_of(sample->pid, sample->tid), sample->address,
                           events);
    } else if (mode == PERF_RECORD_MISC_KERNEL) {
        symbols_add_kernel_sample(records->symbols, sample->address, events);
    } else {
        const char *object = mode == PERF_RECORD_MISC_HYPERVISOR        ? "[hypervisor]"
                             : mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN ? UNKNOWN_NAME
                                                                        : "[guest]";
        profile_add_sample(profile_find(records->profile, UNKNOWN_NAME, object), events);
    }
}

static void take_mapping(struct records *records, const struct mapping_record *record)
{
    records->has_changes = true;
    symbols_map(records->symbols, task_of(record->pid, record->tid),
                &(struct mapping){record->start, record->size, record->offset, record->inode,
                                  record->name});
}

static void take_fork(struct records *records, const struct fork_record *record)
{
    records->has_changes |= record->pid != record->parent_pid;
    symbols_fork(records->symbols, task_of(record->parent_pid, record->parent_tid),
                 (pid_t)record->pid);
}

void records_take(const struct perf_event_header *record, void *context)
{
    struct records *records = context;
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(records, (const struct sample_record *)record);
    } else if (record->type == PERF_RECORD_MMAP2) {
        take_mapping(records, (const struct mapping_record *)record);
    } else if (record->type == PERF_RECORD_FORK) {
        take_fork(records, (const struct fork_record *)record);
    } else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        symbols_exec(records->symbols, (pid_t)((const struct name_record *)record)->pid);
    } else if (record->type == PERF_RECORD_LOST) {
        records->counts.lost += ((const struct loss_record *)record)->lost;
    } else if (record->type == PERF_RECORD_THROTTLE) {
        records->counts.throttled++;
    }
}
