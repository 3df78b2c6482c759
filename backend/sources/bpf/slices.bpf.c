/* The program that runs in the kernel, and shares out each CPU's counts at its context switches.
 *
 * The tracepoints sched_switch and sched_wakeup_new run with interrupts off, so nothing comes
 * between their steps, and no run is skipped for being within another. Those of forks and exits
 * can be preempted on new kernels, so they are not used. */
#include "backend/sources/bpf/maps.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

/* The kernel lets only a program with a licence that it knows to be compatible read its tasks. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* Those parts of the kernel's types that are used. libbpf finds their places in its BTF.
 * Pointers in them are read with BPF_CORE_READ, since for a plain load of one the kernel's verifier
 * searches all of its types, which takes a millisecond each time. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned level;
    struct upid numbers[1];
};

struct sched_entity {
    __u64 sum_exec_runtime, prev_sum_exec_runtime;
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
};

struct sched_info {
    unsigned long pcount;
    __u64 run_delay;
};

/* libbpf leaves out the three underscores and what follows, so both stand for one type. */
struct pt_regs___x86 {
    unsigned long orig_ax, di, si, dx, r10, r8, r9, sp;
};

struct pt_regs___arm64 {
    __u64 regs[SLICE_CALL_ARGUMENTS], sp, orig_x0;
    __s32 syscallno;
};

struct task_struct {
    struct sched_entity se;
    struct sched_info sched_info;
    __u64 utime, stime;
    unsigned long nvcsw, nivcsw;
    int exit_state;
    struct signal_struct *signal;
    unsigned __state, flags;
    int pid, tgid;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    __u64 start_boottime;
    char comm[SLICE_NAME_SIZE];
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};
#pragma clang attribute pop

enum {
    TASK_DEAD = 0x80,
    PF_EXITING = 0x4,
    PID_LIMIT = 1 << 22,
    WORD_BITS = 64,
    MAX_ERRNO = 4095,
    MAX_START_TRIES = 4
};

const volatile struct slice_settings settings;
volatile struct slice_control control;

/* A bit for each process of the target, by the kernel's own id. So there is always room. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PID_LIMIT / WORD_BITS);
    __type(key, __u32);
    __type(value, __u64);
} members SEC(".maps");

/* program.c sets the sizes of the others. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __s32); /* a process, by its id in hwtop's namespace */
    __type(value, __u32);
} named SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct slice_cpu);
} cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
} slots SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u64); /* a task's address, which an exec does not change as it may its id */
    __type(value, __u32);
} slot_of_task SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __type(value, __u32);
} free_slots SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32); /* column * settings.cpus + CPU */
    __type(value, __u32);
} events SEC(".maps");

static __always_inline bool is_member_id(__u32 id)
{
    const __u32 index = id / WORD_BITS;
    const __u64 *word = bpf_map_lookup_elem(&members, &index);
    return word && *word >> id % WORD_BITS & 1;
}

static __always_inline bool is_member(const struct task_struct *task)
{
    return is_member_id(task->tgid);
}

static __always_inline void set_member(const struct task_struct *task, bool is_one)
{
    const __u32 id = task->tgid;
    const __u32 index = id / WORD_BITS;
    __u64 *word = bpf_map_lookup_elem(&members, &index);
    if (word && is_one) {
        __sync_fetch_and_or(word, 1ULL << id % WORD_BITS);
    } else if (word) {
        __sync_fetch_and_and(word, ~(1ULL << id % WORD_BITS));
    }
}

static __always_inline struct upid id_at_level(const struct pid *pid, __u32 level)
{
    struct upid id = {0};
    bpf_probe_read_kernel(&id, sizeof id,
                          (const char *)pid + bpf_core_field_offset(pid->numbers) +
                              level * sizeof id);
    return id;
}

/* The task's id in hwtop's PID namespace, or 0 if it has none there. */
static __always_inline int local_id(const struct task_struct *task)
{
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    const struct upid id = id_at_level(pid, control.level);
    return BPF_CORE_READ(pid, level) >= control.level && (__u64)id.ns == control.pid_namespace
               ? id.nr
               : 0;
}

/* An exchange, unlike a store, is ordered with what comes before and after it. */
static __always_inline void publish(__u64 *place, __u64 value)
{
    __sync_lock_test_and_set(place, value);
}

static __always_inline __u64 next_serial(void)
{
    return __sync_fetch_and_add(&control.serial, 1) + 1;
}

static __always_inline void give_slot(const struct task_struct *task)
{
    const __u64 key = (__u64)task;
    __u32 index = 0;
    if (bpf_map_lookup_elem(&slot_of_task, &key)) {
        return;
    }
    if (bpf_map_pop_elem(&free_slots, &index) != 0) {
        index = settings.cpus + control.used_slots < settings.slots
                    ? settings.cpus + __sync_fetch_and_add(&control.used_slots, 1)
                    : settings.slots;
    }
    struct slice_slot *slot = bpf_map_lookup_elem(&slots, &index);
    if (!slot) {
        __sync_fetch_and_add(&control.slotless, 1);
        return;
    }
    slot->pid = local_id(BPF_CORE_READ(task, group_leader));
    slot->tid = local_id(task);
    slot->start_ns = task->start_boottime;
    __builtin_memcpy(slot->name, task->comm, sizeof slot->name);
    /* The walk and the task's creator may both have come this far. */
    if (bpf_map_update_elem(&slot_of_task, &key, &index, BPF_NOEXIST) == 0) {
        publish(&slot->birth, next_serial());
        return;
    }
    bpf_map_push_elem(&free_slots, &index, 0);
    if (!bpf_map_lookup_elem(&slot_of_task, &key)) {
        __sync_fetch_and_add(&control.slotless, 1);
    }
}

static __always_inline struct slice_slot *find_slot(const struct task_struct *task)
{
    const __u64 key = (__u64)task;
    const __u32 *index = bpf_map_lookup_elem(&slot_of_task, &key);
    return index ? bpf_map_lookup_elem(&slots, index) : NULL;
}

static __always_inline struct slice_sums read_sums(const struct task_struct *task)
{
    struct slice_sums sums = {
        .run_ns = task->se.sum_exec_runtime, .user_ns = task->utime, .system_ns = task->stime};
    if (bpf_core_field_exists(task->sched_info.run_delay)) {
        sums.queue_ns = task->sched_info.run_delay;
        sums.arrivals = task->sched_info.pcount;
    }
    return sums;
}

static __always_inline void end_slot(const struct task_struct *task)
{
    const __u64 key = (__u64)task;
    struct slice_slot *slot = find_slot(task);
    if (slot && bpf_map_delete_elem(&slot_of_task, &key) == 0) {
        slot->death_ns = bpf_ktime_get_ns();
        slot->sums = read_sums(task);
        publish(&slot->death, next_serial());
    }
}

/* A software event is pinned, so that it fails once its CPU has been offline. Its times are not
 * needed, and would cost a reading of the clock. */
static __always_inline bool read_column(__u32 key, bool is_software, struct slice_column *now)
{
    if (is_software) {
        now->value = bpf_perf_event_read(&events, key);
        return now->value < (__u64)-MAX_ERRNO;
    }
    return bpf_perf_event_read_value(&events, key, (void *)now, sizeof *now) == 0;
}

/* Reads a column, and adds what it has counted in the slice of `ns` to `sum`, unless that is NULL.
 * Returns whether it could be read. It is global so that the kernel verifies it only once. */
__noinline int take_column(__u32 number, __u32 column, struct slice_column *sum, __u64 ns)
{
    struct slice_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);
    if (!cpu || column >= SLICE_MAX_COLUMNS) {
        return false;
    }
    struct slice_column *last = &cpu->last[column];
    struct slice_column now = {0};
    const bool is_software = control.software >> column & 1;
    const bool is_read = read_column(column * settings.cpus + number, is_software, &now);
    /* The time enabled of a hardware event stands still once its CPU has been offline. */
    if (sum && is_read && cpu->known >> column & 1 &&
        (is_software || now.enabled != last->enabled)) {
        sum->value += now.value - last->value;
        sum->enabled += now.enabled - last->enabled;
        sum->running += now.running - last->running;
    } else if (sum) {
        sum->enabled += ns;
        cpu->failures++;
    }
    *last = now;
    return is_read;
}

/* Begins a slice, and adds the one that ends here to `slot`, unless that is NULL. */
static __always_inline void cut(struct slice_cpu *cpu, __u32 number, struct slice_slot *slot)
{
    const __u64 now = bpf_ktime_get_ns();
    const __u64 ns = now - cpu->start_ns;
    const __u32 columns = (control.software | control.hardware) & ~cpu->absent;
    __u32 known = 0;
    for (__u32 i = 0; i < settings.columns && columns >> i; i++) {
        if (columns >> i & 1) {
            known |= (__u32)take_column(number, i, slot ? &slot->columns[i] : NULL, ns) << i;
        }
    }
    if (slot) {
        slot->ns += ns;
    }
    cpu->known = known;
    cpu->start_ns = now;
}

/* A thread that calls exec takes over the id and the start of its process's main thread. */
static __always_inline void update_identity(struct slice_slot *slot, const struct task_struct *task)
{
    __builtin_memcpy(slot->name, task->comm, sizeof slot->name);
    if (task->pid == task->tgid) {
        slot->tid = slot->pid;
        slot->start_ns = task->start_boottime;
    }
}

/* The slot that the task adds to on the CPU of that number. */
static __always_inline __u32 slot_index(const struct task_struct *task, __u32 number)
{
    const __u64 key = (__u64)task;
    const __u32 *own = control.by_thread ? bpf_map_lookup_elem(&slot_of_task, &key) : NULL;
    return own ? *own : number;
}

/* Adds time in which nothing was counted to a slot. It is global for the same reason. */
__noinline int lose(__u32 number, __u32 index, __u64 ns)
{
    struct slice_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);
    struct slice_slot *slot = bpf_map_lookup_elem(&slots, &index);
    if (!cpu || !slot || control.awaits_exec) {
        return 0;
    }
    publish(&slot->sequence, slot->sequence + 1);
    slot->ns += ns;
    slot->lost_ns += ns;
    for (__u32 i = 0; i < settings.columns; i++) {
        slot->columns[i].enabled += ns * (~cpu->absent >> i & 1);
    }
    publish(&slot->sequence, slot->sequence + 1);
    cpu->misses++;
    return 0;
}

/* A kernel may not run the program at every switch. So the slice that was open has ended at an
 * unknown time, and `task` has begun at one. The scheduler's record tells about how long ago. */
static __always_inline void note_miss(struct slice_cpu *cpu, __u32 number,
                                      const struct task_struct *task)
{
    if (cpu->in_slice) {
        lose(number, cpu->slot, bpf_ktime_get_ns() - cpu->start_ns + 1);
        cpu->in_slice = false;
    }
    if (is_member(task)) {
        lose(number, slot_index(task, number),
             task->se.sum_exec_runtime - task->se.prev_sum_exec_runtime + 1);
    }
}

/* `next` runs from now on. It is `previous` when hwtop asks for the slice so far. */
static __always_inline void pass(const struct task_struct *previous, const struct task_struct *next,
                                 bool is_switch)
{
    const __u32 number = bpf_get_smp_processor_id();
    struct slice_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);
    if (!cpu) {
        return;
    }
    if (cpu->task != (__u64)previous && cpu->task) {
        note_miss(cpu, number, previous);
    }
    cpu->task = (__u64)next;
    const bool enters = is_member(next);
    if (!enters && !cpu->in_slice) {
        return;
    }
    const __u32 next_slot = enters ? slot_index(next, number) : number;
    const __u32 index = cpu->slot;
    struct slice_slot *slot =
        cpu->in_slice && !control.awaits_exec ? bpf_map_lookup_elem(&slots, &index) : NULL;
    /* As for perf_event, a thread's switches end when its exit begins. */
    const bool is_counted = is_switch && !(previous->flags & PF_EXITING);
    cpu->runs++;
    if (!slot) {
        cut(cpu, number, NULL);
    } else if (is_switch && enters && next_slot == index) {
        slot->switches += is_counted; /* both threads add to one slot, so the slice goes on */
    } else {
        publish(&slot->sequence, slot->sequence + 1);
        cut(cpu, number, slot);
        slot->switches += is_counted;
        if (index != number) {
            update_identity(slot, previous);
        }
        publish(&slot->sequence, slot->sequence + 1);
    }
    cpu->slot = next_slot;
    cpu->in_slice = enters;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(hwtop_switch, bool is_preempted, struct task_struct *previous,
             struct task_struct *next, unsigned state)
{
    pass(previous, next, true);
    if (state == TASK_DEAD && control.used_slots) {
        end_slot(previous);
    }
    if (state == TASK_DEAD && BPF_CORE_READ(previous, signal, live.counter) == 0) {
        set_member(previous, false);
    }
    return 0;
}

/* hwtop runs this on a CPU, so that a thread's counts need not wait for its next switch. */
SEC("raw_tp")
int hwtop_flush(void *context)
{
    const struct task_struct *current = bpf_get_current_task_btf();
    pass(current, current, false);
    return 0;
}

/* The task's creator runs this before the task first does. */
SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(hwtop_birth, struct task_struct *task)
{
    if (task->pid == task->tgid) {
        set_member(task, settings.has_all_processes
                             ? local_id(task) != 0
                             : settings.has_descendants && is_member(bpf_get_current_task_btf()));
        if (is_member(task)) {
            __sync_fetch_and_add(&control.births, 1);
        }
    }
    if (control.by_thread && is_member(task)) {
        give_slot(task);
    }
    return 0;
}

/* A switch or a flush may come between the steps here, and then they are taken again. */
static __always_inline void start_at_exec(void)
{
    const __u32 number = bpf_get_smp_processor_id();
    struct slice_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);
    bool is_started = false;
    for (int tries = 0; cpu && !is_started && tries < MAX_START_TRIES; tries++) {
        const __u64 runs = *(volatile __u64 *)&cpu->runs;
        cut(cpu, number, NULL);
        is_started = *(volatile __u64 *)&cpu->runs == runs;
    }
    control.awaits_exec = !is_started;
}

/* An exec renames its task just after the point where perf_event begins to count a command. The
 * tracepoint of the exec itself comes only after the program's first faults. */
SEC("tp_btf/task_rename")
int BPF_PROG(hwtop_rename, struct task_struct *task, const char *name)
{
    if (!is_member(task)) {
        return 0;
    }
    struct slice_slot *slot = find_slot(task);
    if (slot) {
        bpf_probe_read_kernel_str(slot->name, sizeof slot->name, name);
    }
    if (control.awaits_exec) {
        start_at_exec();
    }
    return 0;
}

static __always_inline bool belongs(const struct task_struct *task, int pid)
{
    return settings.has_all_processes || bpf_map_lookup_elem(&named, &pid) ||
           (settings.has_descendants && is_member_id(BPF_CORE_READ(task, real_parent, tgid)));
}

static __always_inline void read_call(struct task_struct *task, struct slice_task *record)
{
    const void *registers = (const void *)bpf_task_pt_regs(task);
    const struct pt_regs___x86 *x86 = registers;
    const struct pt_regs___arm64 *arm64 = registers;
    __u64 *arguments = record->arguments;
    if (bpf_core_field_exists(x86->r10) && bpf_core_field_exists(x86->orig_ax)) {
        record->call = (__s64)x86->orig_ax;
        record->stack_pointer = x86->sp;
        arguments[0] = x86->di;
        arguments[1] = x86->si;
        arguments[2] = x86->dx;
        arguments[3] = x86->r10;
        arguments[4] = x86->r8;
        arguments[5] = x86->r9;
    } else if (bpf_core_field_exists(arm64->orig_x0)) {
        record->call = arm64->syscallno;
        record->stack_pointer = arm64->sp;
        bpf_core_read(arguments, sizeof record->arguments, &arm64->regs[0]);
        arguments[0] = arm64->orig_x0;
    }
}

static __always_inline void write_task(struct seq_file *output, struct task_struct *task)
{
    const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    struct slice_task record = {.pid = local_id(leader),
                                .tid = local_id(task),
                                .start_ns = task->start_boottime,
                                .process_start_ns = BPF_CORE_READ(leader, start_boottime),
                                .state = task->__state | task->exit_state,
                                .sums = read_sums(task),
                                .blocks = task->nvcsw,
                                .preemptions = task->nivcsw,
                                .call = -1};
    if (record.state) {
        read_call(task, &record);
    }
    __builtin_memcpy(record.name, task->comm, sizeof record.name);
    if (record.pid && record.tid) {
        bpf_seq_write(output, &record, sizeof record);
    }
}

/* Visits each task of hwtop's namespace, and writes those of the target. */
SEC("iter/task")
int hwtop_walk(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task) {
        return 0;
    }
    if (!control.pid_namespace) {
        const struct task_struct *self = bpf_get_current_task_btf();
        const struct pid *own = BPF_CORE_READ(self, thread_pid);
        control.level = BPF_CORE_READ(own, level);
        control.pid_namespace = (__u64)id_at_level(own, control.level).ns;
    }
    const bool is_main = task->pid == task->tgid;
    const int pid = is_main && control.is_attaching ? local_id(task) : 0;
    if (pid && !is_member(task) && belongs(task, pid)) {
        set_member(task, true);
        control.taken_in++;
    }
    if (!is_member(task)) {
        return 0;
    }
    if (control.by_thread && task->__state != TASK_DEAD) {
        give_slot(task);
        if (*(const volatile unsigned *)&task->__state == TASK_DEAD) {
            end_slot(task); /* its last switch may have come before it had the slot */
        }
    }
    if (is_main || control.lists_threads) {
        write_task(context->meta->seq, task);
    }
    return 0;
}
