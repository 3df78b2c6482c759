#include "backend/model/code_group.h"

#include "base/hash.h"

const char *profile_key_name(enum profile_key key)
{
    static const char *const names[PROFILE_KEY_COUNT] = {"function", "line",   "address",
                                                         "object",   "thread", "name"};
    return names[key];
}

bool code_group_equal(const struct code_group *a, const struct code_group *b)
{
    return a->key == b->key && a->line == b->line && a->address == b->address && a->pid == b->pid &&
           a->tid == b->tid && g_str_equal(a->symbol, b->symbol) &&
           g_str_equal(a->object, b->object) && g_str_equal(a->file, b->file) &&
           g_str_equal(a->name, b->name);
}

int code_group_compare(const struct code_group *a, const struct code_group *b)
{
    int order = strcmp(a->symbol, b->symbol);
    order = order ? order : strcmp(a->object, b->object);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->file, b->file);
    order = order ? order : (a->line > b->line) - (a->line < b->line);
    order = order ? order : (a->address > b->address) - (a->address < b->address);
    return order ? order : a->tid - b->tid;
}

static gboolean same_group(gconstpointer first, gconstpointer second)
{
    return code_group_equal(first, second);
}

static guint hash_group(gconstpointer key)
{
    const struct code_group *group = key;
    return hash_pair(g_str_hash(group->symbol) + g_str_hash(group->object) +
                         g_str_hash(group->name),
                     group->address + group->line + (uint64_t)group->tid);
}

GHashTable *code_group_table_new(GDestroyNotify free_key)
{
    return g_hash_table_new_full(hash_group, same_group, free_key, NULL);
}
