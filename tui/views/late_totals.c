#include "tui/views/late_totals.h"

#include "tui/views/value_table.h"
#include "tui/widgets/labels.h"

uint64_t late_totals_first_start(const struct history *history, enum scope_kind kind)
{
    uint64_t first = history_span(history).end;
    for (size_t row = 0; row < history_schema(history)->rows->len; row++) {
        first = MIN(first, history_total_start(history, kind, row));
    }
    return first;
}

static void append_since(GString *text, const struct history *history, uint64_t start)
{
    char position[NUMBER_SIZE];
    label_position(position, history_schema(history)->axis, start, start % NS_PER_SECOND != 0);
    g_string_append_printf(text, "since %s", position);
}

char *late_totals_describe(const struct history *history, enum scope_kind kind, bool always)
{
    const struct schema *schema = history_schema(history);
    const uint64_t first = late_totals_first_start(history, kind);
    GString *text = g_string_new(NULL);
    if (always || first > history_span(history).start) {
        append_since(text, history, first);
    }
    /* Neighbours that began together share their time. */
    uint64_t pending = first;
    for (size_t row = 0; row <= schema->rows->len; row++) {
        const bool has_total = row < schema->rows->len && history_has_row(history, row) &&
                               schema_can_count(schema, schema_row(schema, row));
        const uint64_t start = has_total ? history_total_start(history, kind, row) : first;
        if (start != pending && pending != first) {
            append_since(g_string_append_c(text, ' '), history, pending);
        }
        if (start != first) {
            g_string_append(text, start == pending ? ", " : text->len ? "; " : "");
            g_string_append(text, schema_row(schema, row)->title);
        }
        pending = start;
    }
    return g_string_free(text, false);
}

char *late_totals_describe_samples(const struct history *history)
{
    const struct profile_history *samples = history_samples(history);
    GString *text = g_string_new(NULL);
    if (samples && profile_history_span(samples).start > history_span(history).start) {
        append_since(text, history, profile_history_span(samples).start);
    }
    return g_string_free(text, false);
}

struct cell late_totals_cell(const struct history *history, size_t scope, size_t row)
{
    return value_table_position(
        history, history_total_start(history, history_scope(history, scope)->kind, row));
}
