#include "backend/target/task_table.h"

void task_table_init(struct task_table *table, bool (*fill)(struct task_table *, GArray *))
{
    *table = (struct task_table){fill, g_array_new(false, false, sizeof(struct task_entry)),
                                 g_hash_table_new(NULL, NULL)};
}

void task_table_clear(struct task_table *table)
{
    g_array_unref(table->entries);
    g_hash_table_unref(table->by_tid);
}

bool task_table_read(struct task_table *table)
{
    if (!table) {
        return false;
    }
    g_hash_table_remove_all(table->by_tid);
    const bool is_read = table->fill(table, g_array_set_size(table->entries, 0));
    for (guint i = 0; is_read && i < table->entries->len; i++) {
        struct task_entry *entry = &g_array_index(table->entries, struct task_entry, i);
        g_hash_table_insert(table->by_tid, GINT_TO_POINTER(entry->task.tid), entry);
    }
    return is_read;
}

const struct task_entry *task_table_find(const struct task_table *table, struct task thread)
{
    const struct task_entry *entry =
        table ? g_hash_table_lookup(table->by_tid, GINT_TO_POINTER(thread.tid)) : NULL;
    return entry && entry->task.pid == thread.pid ? entry : NULL;
}
