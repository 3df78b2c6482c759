/* A pretend x86 PMU, built into Linux under its real Intel and AMD drivers. The paravirtual hooks
 * send it CPUID, RDPMC and every access to an MSR.
 *
 * A counter advances with the TSC, at a rate that depends only on what it was programmed with, so
 * two tools that program the same registers read the same counts. A tick is one cycle and 1.5
 * instructions, or 0.5 on an E-core, and user mode has three quarters of every count.
 *
 * Intel's PMU is described on the kernel's command line, as x86.py writes it. AMD's is always the
 * six counters of Zen, without the global registers of PerfMonV2. */
#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/jhash.h>
#include <linux/moduleparam.h>
#include <linux/proc_fs.h>

#include <asm/apic.h>
#include <asm/cmdline.h>
#include <asm/irq_regs.h>

#include "../events/perf_event.h"

/* Counters have the numbers of their bits in Intel's global registers. */
enum {
    GENERAL_COUNTERS = 10,
    FIXED_COUNTERS = 7,
    AMD_COUNTERS = 6,
    FIRST_FIXED = 32
};
enum {
    SLOTS_COUNTER = FIRST_FIXED + 3,
    COUNTERS = FIRST_FIXED + FIXED_COUNTERS
};
/* Counts and rates have a fraction, which fills the 64 bits that a count of 48 leaves. */
enum {
    COUNT_BITS = 48,
    FRACTION_BITS = 16,
    ONE = 1 << FRACTION_BITS
};
enum {
    USER_MODE_POLL_NS = 20000
};

/* A byte each, from the lowest: retiring 30%, bad speculation 10%, front end 20%, back end 40%,
 * heavy operations 5%, mispredicts 8%, fetch latency 15% and memory 25%. */
#define TOPDOWN_METRICS 0x4026140d66331a4cULL

struct core_type {
    u32 general_mask, fixed_mask, slots_per_cycle;
};

struct pretend_model {
    bool known, amd;
    u32 version;
    /* Odd CPUs are of the second type, the E-core, if that has counters. */
    struct core_type types[2];
};

struct pretend_counter {
    u64 select, count, rate;
};

struct pretend_pmu {
    struct pretend_counter counters[COUNTERS];
    u64 fixed_control, global_control, overflowed;
    u64 offcore[2], load_latency, frontend;
    /* The counters that have a rate, and whether slots were counted since PERF_METRICS was reset.
     */
    u64 programmed;
    bool has_topdown;
    /* Values of the TSC: how far the counts go, and when the timer is due, or 0. */
    u64 counted_until, timer_due;
    struct hrtimer timer;
};

typeof(*pv_ops.cpu.cpuid) pretend_cpuid;
typeof(*pv_ops.cpu.read_msr) pretend_read_msr;
typeof(*pv_ops.cpu.read_msr_safe) pretend_read_msr_safe;
typeof(*pv_ops.cpu.write_msr) pretend_write_msr;
typeof(*pv_ops.cpu.write_msr_safe) pretend_write_msr_safe;
typeof(*pv_ops.cpu.read_pmc) pretend_read_pmc;

static void start_timer(struct irq_work *work);

/* While /sys/module/pretend_pmu/parameters/fingerprints is set, nothing but slots advances: each
 * event counts, once, a 32-bit hash of the registers that it programs. */
static bool fingerprints;
module_param(fingerprints, bool, 0644);

static struct pretend_model model;
static DEFINE_PER_CPU(struct pretend_pmu, pretend_pmu);
static DEFINE_PER_CPU(struct irq_work, timer_start) = IRQ_WORK_INIT_HARD(start_timer);

/* The model */

/* The emulator's TSC and APIC timer tick once a nanosecond. Measuring that is most of a boot. */
static unsigned long clock_khz(void)
{
    return USEC_PER_SEC;
}

/* CPUID is asked long before the kernel parses its parameters, or frees boot_command_line. */
static void __ref read_model(void)
{
    struct core_type *types = model.types;
    char text[64];

    if (model.known || cmdline_find_option(boot_command_line, "pretend_pmu", text, sizeof text) < 0)
        return;
    model.known = true;
    x86_platform.calibrate_cpu = x86_platform.calibrate_tsc = clock_khz;
    lapic_timer_period = NSEC_PER_SEC / HZ;
    model.amd = !strcmp(text, "amd");
    sscanf(text, "%u,%x,%x,%u,%x,%x,%u", &model.version, &types[0].general_mask,
           &types[0].fixed_mask, &types[0].slots_per_cycle, &types[1].general_mask,
           &types[1].fixed_mask, &types[1].slots_per_cycle);
}

static bool has_e_cores(void)
{
    return model.types[1].general_mask;
}

static bool on_e_core(void)
{
    return has_e_cores() && native_cpuid_ebx(1) >> 24 & 1;
}

static const struct core_type *this_type(void)
{
    return &model.types[on_e_core()];
}

/* Leaf 10 has what every type of core has. */
static void describe_common_counters(u32 *eax, u32 *ebx, u32 *ecx, u32 *edx)
{
    const struct core_type *last = &model.types[has_e_cores()];
    const u32 general = model.types[0].general_mask & last->general_mask;
    const u32 fixed = model.types[0].fixed_mask & last->fixed_mask;

    *eax = model.version | fls(general) << 8 | COUNT_BITS << 16 | ARCH_PERFMON_EVENTS_COUNT << 24;
    *ebx = 0;
    *ecx = model.version >= 5 ? fixed : 0;
    *edx = fls(fixed) | COUNT_BITS << 5;
}

void pretend_cpuid(u32 *eax, u32 *ebx, u32 *ecx, u32 *edx)
{
    const u32 leaf = *eax, subleaf = *ecx;

    read_model();
    native_cpuid(eax, ebx, ecx, edx);
    if (model.amd) {
        if (leaf == 0x80000001)
            *ecx |= BIT(X86_FEATURE_PERFCTR_CORE % 32);
        return;
    }
    /* Hybrids after Alder Lake, whose E-cores have 8 counters, list those of each type of core. */
    const bool has_extended_leaf = hweight32(model.types[1].general_mask) >= 8;
    if (leaf == 1) {
        *ecx |= BIT(X86_FEATURE_PDCM % 32);
    } else if (leaf == 7 && subleaf == 0 && has_e_cores()) {
        *eax = 1;
        *edx |= BIT(X86_FEATURE_HYBRID_CPU % 32);
    } else if (leaf == 7 && subleaf == 1 && has_extended_leaf) {
        *eax |= BIT(X86_FEATURE_ARCH_PERFMON_EXT % 32);
    } else if (leaf == 10) {
        describe_common_counters(eax, ebx, ecx, edx);
    } else if (leaf == 0x1a && has_e_cores()) {
        *eax = (on_e_core() ? HYBRID_INTEL_ATOM : HYBRID_INTEL_CORE) << 24 | 1;
    } else if (leaf == ARCH_PERFMON_EXT_LEAF && has_extended_leaf) {
        /* Subleaf 0 lists the subleaves, and the second unit mask and EQ bit of version 6. */
        *eax = subleaf ? this_type()->general_mask : 3;
        *ebx = subleaf ? this_type()->fixed_mask : model.version >= 6 ? 3 : 0;
    }
}

/* Counting */

static u64 in_selected_modes(u64 select, u64 amount)
{
    return amount / 4 *
           (3 * !!(select & ARCH_PERFMON_EVENTSEL_USR) + !!(select & ARCH_PERFMON_EVENTSEL_OS));
}

static u64 rate_of(u64 event, u32 hash)
{
    /* Intel's are core cycles, reference cycles, and those of them with the sibling halted. */
    if (model.amd ? event == 0x76 : event == 0x3c || event == 0x13c || event == 0x23c)
        return ONE;
    if (event == 0xc0)
        return on_e_core() ? ONE / 2 : ONE * 3 / 2;
    if (event == 0x1a4 && this_type()->slots_per_cycle)
        return ONE * this_type()->slots_per_cycle;
    /* INT_MISC.UOP_DROPPING corrects the top-down shares, here by less than a point. */
    if ((event == 0x100d || event == 0x10ad) && this_type()->slots_per_cycle)
        return ONE / 32;
    return ONE / 256 + hash % (ONE / 4);
}

static u64 *plain_register(struct pretend_pmu *pmu, u32 msr)
{
    switch (model.amd ? 0 : msr) {
    case MSR_CORE_PERF_FIXED_CTR_CTRL:
        return &pmu->fixed_control;
    case MSR_CORE_PERF_GLOBAL_CTRL:
        return &pmu->global_control;
    case MSR_CORE_PERF_GLOBAL_STATUS:
        return &pmu->overflowed;
    case MSR_OFFCORE_RSP_0:
    case MSR_OFFCORE_RSP_1:
        return &pmu->offcore[msr - MSR_OFFCORE_RSP_0];
    case MSR_PEBS_LD_LAT_THRESHOLD:
        return &pmu->load_latency;
    case MSR_PEBS_FRONTEND:
        return &pmu->frontend;
    default:
        return NULL;
    }
}

static void program(struct pretend_pmu *pmu, int index, u64 select)
{
    /* The driver knows which further register an event uses, and has written it by now. */
    struct perf_event *owner = this_cpu_read(cpu_hw_events.events[index]);
    const u32 extra_msr = owner ? owner->hw.extra_reg.reg : 0;
    const u64 *extra = plain_register(pmu, extra_msr);
    struct pretend_counter *counter = &pmu->counters[index];
    u64 event = select &
                ~(ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_OS | ARCH_PERFMON_EVENTSEL_INT |
                  ARCH_PERFMON_EVENTSEL_ENABLE | (model.amd ? AMD64_EVENTSEL_HOSTONLY : 0));

    counter->select = select;
    counter->rate = 0;
    pmu->programmed &= ~BIT_ULL(index);
    if (!(select & ARCH_PERFMON_EVENTSEL_ENABLE))
        return;
    /* The driver chooses between two codes for the same offcore event. */
    if (extra_msr == MSR_OFFCORE_RSP_0 || extra_msr == MSR_OFFCORE_RSP_1)
        event = (event & ~INTEL_ARCH_EVENT_MASK) | 0x1b7;
    const u32 hash = jhash_2words(hash_64(event, 32), hash_64(extra ? *extra : 0, 32), on_e_core());

    if (!fingerprints || index == SLOTS_COUNTER) {
        counter->rate = in_selected_modes(select, rate_of(event, hash));
        pmu->programmed |= (u64) !!counter->rate << index;
    } else if (owner && !local64_read(&owner->count)) {
        counter->count = (local64_read(&owner->hw.prev_count) + in_selected_modes(select, hash))
                         << FRACTION_BITS;
    }
}

/* Each fixed counter counts what a general one does with the matching event. */
static void program_fixed(struct pretend_pmu *pmu)
{
    static const u64 events[FIXED_COUNTERS] = {0xc0, 0x3c, 0x13c, 0x1a4, 0x73, 0x19c, 0x2c2};
    u64 control = pmu->fixed_control;

    for (int i = 0; i < FIXED_COUNTERS; i++, control >>= INTEL_FIXED_BITS_STRIDE)
        program(pmu, FIRST_FIXED + i,
                events[i] | (control & INTEL_FIXED_0_KERNEL ? ARCH_PERFMON_EVENTSEL_OS : 0) |
                    (control & INTEL_FIXED_0_USER ? ARCH_PERFMON_EVENTSEL_USR : 0) |
                    (control & INTEL_FIXED_0_ANYTHREAD ? ARCH_PERFMON_EVENTSEL_ANY : 0) |
                    (control & (INTEL_FIXED_0_KERNEL | INTEL_FIXED_0_USER)
                         ? ARCH_PERFMON_EVENTSEL_ENABLE
                         : 0));
}

static unsigned long running_counters(const struct pretend_pmu *pmu)
{
    return pmu->programmed & (model.amd ? ~0ULL : pmu->global_control);
}

static void advance(struct pretend_pmu *pmu)
{
    const unsigned long running = running_counters(pmu);
    const u64 ticks = rdtsc() - pmu->counted_until;
    int i;

    pmu->counted_until += ticks;
    for_each_set_bit(i, &running, COUNTERS)
    {
        struct pretend_counter *counter = &pmu->counters[i];

        if (check_add_overflow(counter->count, ticks * counter->rate, &counter->count))
            pmu->overflowed |= BIT_ULL(i);
    }
    pmu->has_topdown |= running >> SLOTS_COUNTER & 1;
}

/* Overflow interrupts. A timer calls the driver's handler with the registers that it interrupted,
 * so, unlike an NMI, it takes no sample where the kernel has masked interrupts. */

/* The TSC at the next overflow, within the hour. */
static u64 next_overflow(const struct pretend_pmu *pmu)
{
    const unsigned long running = running_counters(pmu);
    u64 ticks = pmu->overflowed & running ? USER_MODE_POLL_NS : 3600 * NSEC_PER_SEC;
    int i;

    for_each_set_bit(i, &running, COUNTERS) ticks =
        min(ticks, ~pmu->counters[i].count / pmu->counters[i].rate + 1);
    return pmu->counted_until + ticks;
}

/* The driver writes registers under locks that rule out starting a timer. */
static void watch_for_overflow(struct pretend_pmu *pmu)
{
    if (running_counters(pmu) && (!pmu->timer_due || next_overflow(pmu) < pmu->timer_due))
        irq_work_queue(this_cpu_ptr(&timer_start));
}

/* A counter of user mode alone interrupts only there. */
static bool interrupt_is_due(const struct pretend_pmu *pmu, struct pt_regs *registers)
{
    const unsigned long overflowed = pmu->overflowed & running_counters(pmu);
    int i;

    for_each_set_bit(i, &overflowed,
                     COUNTERS) if (user_mode(registers) ||
                                   pmu->counters[i].select & ARCH_PERFMON_EVENTSEL_OS) return true;
    return false;
}

static enum hrtimer_restart interrupt(struct hrtimer *timer)
{
    struct pretend_pmu *pmu = this_cpu_ptr(&pretend_pmu);

    /* It is another CPU's timer if that CPU went offline. */
    container_of(timer, struct pretend_pmu, timer)->timer_due = 0;
    advance(pmu);
    if (interrupt_is_due(pmu, get_irq_regs()))
        x86_pmu.handle_irq(get_irq_regs());
    watch_for_overflow(pmu);
    return HRTIMER_NORESTART;
}

static void start_timer(struct irq_work *work)
{
    struct pretend_pmu *pmu = this_cpu_ptr(&pretend_pmu);

    if (!pmu->timer.function) {
        hrtimer_init(&pmu->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
        pmu->timer.function = interrupt;
    }
    advance(pmu);
    pmu->timer_due = next_overflow(pmu);
    hrtimer_start(&pmu->timer, pmu->timer_due - pmu->counted_until, HRTIMER_MODE_REL_PINNED_HARD);
}

/* Registers */

/* Which of `count` registers, `step` apart from `first` on, `msr` is, or -1. */
static int position(u32 msr, u32 first, u32 step, u32 count)
{
    return (msr - first) % step == 0 && (msr - first) / step < count ? (int)((msr - first) / step)
                                                                     : -1;
}

static int selected_counter(u32 msr)
{
    if (model.amd)
        return position(msr, MSR_F15H_PERF_CTL, 2, AMD_COUNTERS);
    if (model.version >= 6)
        return position(msr, MSR_IA32_PMC_V6_GP0_CFG_A, MSR_IA32_PMC_V6_STEP, GENERAL_COUNTERS);
    return position(msr, MSR_ARCH_PERFMON_EVENTSEL0, 1, 8);
}

static int counted_counter(u32 msr)
{
    const int fixed =
        max(position(msr, MSR_CORE_PERF_FIXED_CTR0, 1, FIXED_COUNTERS),
            position(msr, MSR_IA32_PMC_V6_FX0_CTR, MSR_IA32_PMC_V6_STEP, FIXED_COUNTERS));

    if (model.amd)
        return position(msr, MSR_F15H_PERF_CTR, 2, AMD_COUNTERS);
    if (fixed >= 0)
        return FIRST_FIXED + fixed;
    if (model.version >= 6)
        return position(msr, MSR_IA32_PMC_V6_GP0_CTR, MSR_IA32_PMC_V6_STEP, GENERAL_COUNTERS);
    return max(position(msr, MSR_ARCH_PERFMON_PERFCTR0, 1, 8), position(msr, MSR_IA32_PMC0, 1, 8));
}

static bool is_pretended(u32 msr)
{
    return selected_counter(msr) >= 0 || counted_counter(msr) >= 0 ||
           plain_register(raw_cpu_ptr(&pretend_pmu), msr) || msr == MSR_PERF_METRICS ||
           msr == MSR_IA32_PERF_CAPABILITIES || msr == MSR_CORE_PERF_GLOBAL_OVF_CTRL;
}

static u64 read_register(u32 msr)
{
    guard(irqsave)();
    struct pretend_pmu *pmu = this_cpu_ptr(&pretend_pmu);
    const u64 *plain = plain_register(pmu, msr);

    advance(pmu);
    if (plain)
        return *plain;
    if (selected_counter(msr) >= 0)
        return pmu->counters[selected_counter(msr)].select;
    if (counted_counter(msr) >= 0)
        return pmu->counters[counted_counter(msr)].count >> FRACTION_BITS;
    if (msr == MSR_IA32_PERF_CAPABILITIES)
        return (union perf_capabilities){.full_width_write = 1,
                                         .perf_metrics = !!this_type()->slots_per_cycle}
            .capabilities;
    return msr == MSR_PERF_METRICS && pmu->has_topdown ? TOPDOWN_METRICS : 0;
}

static void write_register(u32 msr, u64 value)
{
    guard(irqsave)();
    struct pretend_pmu *pmu = this_cpu_ptr(&pretend_pmu);
    u64 *plain = plain_register(pmu, msr);

    advance(pmu);
    if (plain)
        *plain = value;
    /* The driver does not write the control again for a new event with the same one. */
    if (msr == MSR_CORE_PERF_FIXED_CTR_CTRL || (msr == MSR_CORE_PERF_GLOBAL_CTRL && fingerprints)) {
        program_fixed(pmu);
    } else if (msr == MSR_CORE_PERF_GLOBAL_OVF_CTRL) {
        pmu->overflowed &= ~value;
    } else if (msr == MSR_PERF_METRICS) {
        pmu->has_topdown = value;
    } else if (selected_counter(msr) >= 0) {
        program(pmu, selected_counter(msr), value);
    } else if (counted_counter(msr) >= 0) {
        pmu->counters[counted_counter(msr)].count = value << FRACTION_BITS;
        /* AMD has no status register: the driver sees the overflow in the count, and reloads it. */
        if (model.amd)
            pmu->overflowed &= ~BIT_ULL(counted_counter(msr));
    }
    watch_for_overflow(pmu);
}

u64 pretend_read_msr(u32 msr)
{
    return is_pretended(msr) ? read_register(msr) : native_read_msr(msr);
}

u64 pretend_read_msr_safe(u32 msr, int *error)
{
    *error = 0;
    return is_pretended(msr) ? read_register(msr) : native_read_msr_safe(msr, error);
}

void pretend_write_msr(u32 msr, u32 low, u32 high)
{
    if (is_pretended(msr))
        write_register(msr, (u64)high << 32 | low);
    else
        native_write_msr(msr, low, high);
}

int pretend_write_msr_safe(u32 msr, u32 low, u32 high)
{
    if (!is_pretended(msr))
        return native_write_msr_safe(msr, low, high);
    write_register(msr, (u64)high << 32 | low);
    return 0;
}

u64 pretend_read_pmc(int number)
{
    if (number & INTEL_PMC_FIXED_RDPMC_METRICS)
        return read_register(MSR_PERF_METRICS);
    if (number & INTEL_PMC_FIXED_RDPMC_BASE)
        return read_register(MSR_CORE_PERF_FIXED_CTR0 + (u8)number);
    return read_register(x86_pmu_event_addr(number));
}

/* `echo 500 >/proc/busy` keeps the writer on its CPU for 500 ms. The CPU halts meanwhile, so the
 * emulator skips that time. */
static ssize_t stay_busy(struct file *file, const char __user *text, size_t length, loff_t *offset)
{
    u32 milliseconds;
    const int error = kstrtouint_from_user(text, length, 10, &milliseconds);

    if (error)
        return error;
    for (ktime_t left = ms_to_ktime(milliseconds); left > 0 && !fatal_signal_pending(current);) {
        const ktime_t start = ktime_get();

        safe_halt();
        left -= ktime_get() - start;
        cond_resched();
    }
    return length;
}

static int __init create_busy_file(void)
{
    static const struct proc_ops operations = {.proc_write = stay_busy};

    return proc_create("busy", 0222, NULL, &operations) ? 0 : -ENOMEM;
}
device_initcall(create_busy_file);
