#include "backend/sources/sample/withheld.h"

#include "base/number.h"

#include <math.h>

#define MIN_PERIOD_NS (NS_PER_MS / 20)
#define REST_NS_PER_THREAD (5 * NS_PER_MS) /* each costs a read of /proc, and one of each CPU */

enum {
    CPU_BITS = 64
};

struct timed_thread {
    struct task task;
    uint64_t run_ns; /* when /proc was last read */
    int64_t surplus; /* run time less the samples' weight; what is positive is claimed */
    uint64_t samples;
    uint64_t cpus; /* a bit for each on which it has had a sample */
    bool has_run;
    bool is_read;  /* from /proc, in a settlement */
    double recent; /* its claims, each counting half as much as the next */
    double claim;  /* in the settlement at hand */
};

struct withheld {
    uint64_t period;
    GHashTable *threads; /* struct timed_thread, by TID */
    GPtrArray *ended;    /* those that have ended since the last settlement */
    uint64_t explained;  /* by samples, real or given, and by periods that have not ended */
    uint64_t settle_time;
};

struct withheld *withheld_new(uint64_t period)
{
    if (period < MIN_PERIOD_NS) {
        return NULL;
    }
    struct withheld *withheld = g_new(struct withheld, 1);
    *withheld = (struct withheld){.period = period,
                                  .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                  .ended = g_ptr_array_new_with_free_func(g_free)};
    return withheld;
}

void withheld_free(struct withheld *withheld)
{
    g_hash_table_unref(withheld->threads);
    g_ptr_array_unref(withheld->ended);
    g_free(withheld);
}

static struct timed_thread *find_thread(struct withheld *withheld, struct task task)
{
    struct timed_thread *thread = g_hash_table_lookup(withheld->threads, GINT_TO_POINTER(task.tid));
    if (!thread) {
        thread = g_new(struct timed_thread, 1);
        *thread = (struct timed_thread){.task = task};
        g_hash_table_insert(withheld->threads, GINT_TO_POINTER(task.tid), thread);
    }
    return thread;
}

void withheld_add_thread(struct withheld *withheld, struct task thread)
{
    struct task_schedule schedule;
    task_read_schedule(thread, &schedule);
    find_thread(withheld, thread)->run_ns = schedule.run_ns;
}

/* A thread without samples may have spent up to a period in user mode. */
static void note_run(struct withheld *withheld, struct timed_thread *thread)
{
    withheld->explained += thread->has_run ? 0 : withheld->period;
    thread->has_run = true;
}

static void take_sample(struct withheld *withheld, struct timed_thread *thread, int cpu)
{
    const uint64_t bit = UINT64_C(1) << (unsigned)cpu % CPU_BITS;
    note_run(withheld, thread);
    /* One with samples is, on average, half way through a period on each of its CPUs. */
    if (!thread->cpus) {
        withheld->explained -= withheld->period / 2;
    } else if (!(thread->cpus & bit)) {
        withheld->explained += withheld->period / 2;
    }
    thread->cpus |= bit;
    thread->samples++;
    thread->surplus -= (int64_t)withheld->period;
    withheld->explained += withheld->period;
}

void withheld_take_record(struct withheld *withheld, const struct perf_record *record, int cpu)
{
    if (record->kind == RECORD_OF_SAMPLE) {
        take_sample(withheld, find_thread(withheld, record->task), cpu);
    } else if (record->kind == RECORD_OF_FORK) {
        note_run(withheld, find_thread(withheld, record->task));
    } else if (record->kind == RECORD_OF_EXIT) {
        struct timed_thread *thread = find_thread(withheld, record->task);
        note_run(withheld, thread);
        g_hash_table_steal(withheld->threads, GINT_TO_POINTER(record->task.tid));
        g_ptr_array_add(withheld->ended, thread);
    }
}

bool withheld_is_due(const struct withheld *withheld)
{
    return number_now_ns() - withheld->settle_time >=
           g_hash_table_size(withheld->threads) * REST_NS_PER_THREAD;
}

/* Sets the claims of the threads that /proc still shows, and moves the others to those that have
 * ended. Returns the sum. */
static double read_claims(struct withheld *withheld, GPtrArray *claimants)
{
    double sum = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, withheld->threads);
    for (gpointer value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct timed_thread *thread = value;
        struct task_schedule schedule;
        if (!task_read_schedule(thread->task, &schedule)) {
            g_hash_table_iter_steal(&each);
            g_ptr_array_add(withheld->ended, thread);
            continue;
        }
        if (schedule.run_ns > thread->run_ns) {
            note_run(withheld, thread);
            thread->surplus += (int64_t)(schedule.run_ns - thread->run_ns);
        }
        thread->run_ns = schedule.run_ns;
        thread->is_read = true;
        thread->recent = thread->recent / 2 + (double)MAX(thread->surplus, 0);
        if (thread->surplus > 0) {
            thread->claim = (double)thread->surplus;
            thread->surplus = 0;
            sum += thread->claim;
            g_ptr_array_add(claimants, thread);
        }
    }
    return sum;
}

/* /proc no longer tells what a thread that has ended did last. It is taken to have gone on as
 * before, or, if it was never seen there, to have used the kernel in step with its samples. */
static double guess_part(const struct withheld *withheld, const struct timed_thread *thread)
{
    const double period = (double)withheld->period;
    return period + (thread->is_read ? thread->recent : (double)thread->samples * period);
}

static void add_claims_of_ended(const struct withheld *withheld, double rest, GPtrArray *claimants)
{
    double parts = 0;
    for (guint i = 0; i < withheld->ended->len; i++) {
        parts += guess_part(withheld, withheld->ended->pdata[i]);
    }
    for (guint i = 0; i < withheld->ended->len; i++) {
        struct timed_thread *thread = withheld->ended->pdata[i];
        thread->claim = rest * guess_part(withheld, thread) / parts;
        g_ptr_array_add(claimants, thread);
    }
}

void withheld_settle(struct withheld *withheld, uint64_t count, uint64_t lost, withheld_taker *take,
                     void *context)
{
    withheld->settle_time = number_now_ns();
    g_autoptr(GPtrArray) claimants = g_ptr_array_new();
    double claims = read_claims(withheld, claimants);
    const uint64_t known = withheld->explained + lost * withheld->period;
    const uint64_t owed = count > known ? count - known : 0, samples = owed / withheld->period;
    if (withheld->ended->len > 0 && (double)owed > claims) {
        add_claims_of_ended(withheld, (double)owed - claims, claimants);
        claims = (double)owed;
    }
    /* Rounding the running sum gives out exactly that many. */
    double sum = 0;
    uint64_t given = 0;
    for (guint i = 0; i < claimants->len; i++) {
        const struct timed_thread *thread = claimants->pdata[i];
        sum += thread->claim;
        const uint64_t reached = (uint64_t)llround((double)samples * sum / claims);
        if (reached > given) {
            take(thread->task, reached - given, context);
            given = reached;
        }
    }
    withheld->explained += given * withheld->period;
    g_ptr_array_set_size(withheld->ended, 0);
}
