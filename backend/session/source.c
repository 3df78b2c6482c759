#include "backend/session/source.h"

#include "base/number.h"
#include "eventdb/machine.h"

void source_init(struct source *source, const struct source_ops *ops, enum source_pace pace)
{
    *source = (struct source){.ops = ops,
                              .pace = pace,
                              .wake_fd = -1,
                              .wake_time = TIME_NEVER,
                              .said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void source_set_schema(struct source *source, const struct schema *schema)
{
    schema_unref(source->schema);
    source->schema = schema;
}

void source_free(struct source *source)
{
    if (!source) {
        return;
    }
    const struct schema *schema = source->schema;
    source_drop_notices(source);
    g_clear_pointer(&source->said, g_hash_table_unref);
    g_queue_clear_full(&source->unrecorded, (GDestroyNotify)notice_free);
    source->ops->free(source);
    schema_unref(schema);
}

void source_add_notice(struct source *source, struct notice *notice)
{
    if (!source->said) {
        notice_free(notice); /* the source is being freed, and nobody would take it */
        return;
    }
    /* Sampling can start afresh, and its notices then hold for the new samples too. */
    if (notice->code == NOTICE_SAMPLING || g_hash_table_add(source->said, g_strdup(notice->text))) {
        g_queue_push_tail(&source->notices, notice);
        if (notice->code == NOTICE_SAMPLING || notice->code == NOTICE_REGION) {
            g_queue_push_tail(&source->unrecorded,
                              notice_new(notice->code, notice->reason, g_strdup(notice->text)));
        }
    } else {
        notice_free(notice);
    }
}

void source_notify(struct source *source, enum notice_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    source_add_notice(source, notice_new(code, NULL, g_strdup_vprintf(format, arguments)));
    va_end(arguments);
}

void source_notify_omitted_types(struct source *source, const struct machine *host)
{
    if (host->omitted_types > 0) {
        source_notify(source, NOTICE_TARGET,
                      "this machine has %zu types of core, and hardware events are counted only on "
                      "the first %zu, in the order of their CPUs",
                      host->type_count + host->omitted_types, host->type_count);
    }
}

void source_share_said(struct source *source, GHashTable *said)
{
    g_hash_table_unref(source->said);
    source->said = g_hash_table_ref(said);
    for (guint count = source->notices.length; count > 0; count--) {
        source_add_notice(source, source_take_notice(source));
    }
}

struct notice *source_take_notice(struct source *source)
{
    return g_queue_pop_head(&source->notices);
}

void source_drop_notices(struct source *source)
{
    g_queue_clear_full(&source->notices, (GDestroyNotify)notice_free);
}
