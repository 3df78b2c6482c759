#include "backend/sources/sample/thread_names.h"

/* The stacks get a thread only at its first sample, so threads without any leave nothing behind. */
struct named_thread {
    char name[TASK_NAME_SIZE];
    const struct sampled_thread *sampled; /* or NULL */
    bool is_gone;
};

void thread_names_init(struct thread_names *names, struct stacks *stacks)
{
    *names = (struct thread_names){.stacks = stacks,
                                   .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void thread_names_clear(struct thread_names *names)
{
    g_clear_pointer(&names->threads, g_hash_table_unref);
}

/* The last samples of a thread may be unread when it is first found gone. */
static gboolean forget_thread(gpointer tid, gpointer data, gpointer unused G_GNUC_UNUSED)
{
    struct named_thread *thread = data;
    const bool was_gone = thread->is_gone;
    thread->sampled = NULL;
    thread->is_gone = task_is_gone(GPOINTER_TO_INT(tid));
    return was_gone && thread->is_gone;
}

void thread_names_forget(struct thread_names *names, struct stacks *renewed)
{
    names->stacks = renewed;
    g_hash_table_foreach_remove(names->threads, forget_thread, NULL);
}

static struct named_thread *set_name(struct thread_names *names, pid_t tid, const char *name)
{
    struct named_thread *thread = g_new0(struct named_thread, 1);
    g_strlcpy(thread->name, name, sizeof thread->name);
    g_hash_table_insert(names->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static struct named_thread *find_thread(struct thread_names *names, struct task task)
{
    struct named_thread *thread = g_hash_table_lookup(names->threads, GINT_TO_POINTER(task.tid));
    struct task_stat stat;
    return thread ? thread
           : task.tid == 0
               ? set_name(names, 0, "[idle]")
               : set_name(names, task.tid,
                          !names->is_stored && task_read_stat(task, &stat) ? stat.name
                                                                           : UNKNOWN_NAME);
}

/* An entry stays after its thread's exit record, since whole CPUs sample the rest of the exit. A
 * fork replaces it, so there are no more entries than TIDs. */
void thread_names_take_record(struct thread_names *names, const struct perf_record *record)
{
    if (record->kind == RECORD_OF_FORK) {
        set_name(names, record->task.tid, find_thread(names, record->parent)->name);
    } else if (record->kind == RECORD_OF_RENAME || record->kind == RECORD_OF_EXEC) {
        set_name(names, record->task.tid, record->name);
    }
}

void thread_names_read(struct thread_names *names, struct task task)
{
    find_thread(names, task);
}

const struct sampled_thread *thread_names_find(struct thread_names *names, struct task task)
{
    struct named_thread *thread = find_thread(names, task);
    if (!thread->sampled) {
        thread->sampled = stacks_find_thread(names->stacks, task.pid, task.tid, thread->name);
    }
    return thread->sampled;
}
