#include "backend/session/source.h"

void source_init(struct source *source, const struct source_ops *ops, enum source_pace pace)
{
    *source = (struct source){.ops = ops, .pace = pace, .wake_fd = -1};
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
    g_queue_clear_full(&source->notices, g_free);
    source->ops->free(source);
    schema_unref(schema);
}

void source_notify(struct source *source, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_queue_push_tail(&source->notices, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

char *source_take_notice(struct source *source)
{
    return g_queue_pop_head(&source->notices);
}
