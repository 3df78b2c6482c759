#include "backend/model/time_parts.h"

#include <math.h>

static const char *const row_names[TIME_PART_COUNT] = {
    [TIME_USER] = "user_time",   [TIME_KERNEL] = "system_time",  [TIME_QUEUED] = "queue_time",
    [TIME_LOCK] = "wait_mutex",  [TIME_CONDITION] = "wait_lock", [TIME_DISK] = "wait_disk",
    [TIME_IO] = "wait_io",       [TIME_POLL] = "wait_poll",      [TIME_SLEEP] = "wait_sleep",
    [TIME_CHILD] = "wait_child", [TIME_OTHER] = "wait_time"};

bool time_reader_init(struct time_reader *reader, const struct history *history, bool is_total)
{
    const struct schema *schema = history_schema(history);
    *reader = (struct time_reader){.history = history, .is_total = is_total};
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
        const size_t row = schema_find_row(schema, row_names[part]);
        const bool is_counted =
            row != SCHEMA_NO_ROW && schema_can_count(schema, schema_row(schema, row));
        reader->rows[part] = is_counted ? row : SCHEMA_NO_ROW;
        if (!is_counted && (part <= TIME_QUEUED || part == TIME_OTHER)) {
            return false;
        }
    }
    return true;
}

static struct value value_of(const struct time_reader *reader, size_t scope, size_t row)
{
    if (row == SCHEMA_NO_ROW) {
        return (struct value){.status = STATUS_UNDEFINED, .rate = NAN};
    }
    return (reader->is_total ? history_total : history_latest)(reader->history, scope, row);
}

void time_reader_add(const struct time_reader *reader, size_t scope, struct time_parts *split)
{
    double known_waits = 0;
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
        const struct value value = value_of(reader, scope, reader->rows[part]);
        const double ns = status_has_number(value.status) ? (double)value.number : 0;
        /* The rows of these two hold the waits before them too. */
        const double own =
            part == TIME_CONDITION || part == TIME_OTHER ? fmax(ns - known_waits, 0) : ns;
        split->ns[part] += own;
        known_waits += part >= TIME_LOCK ? own : 0;
    }
}

struct value time_reader_value(const struct time_reader *reader, const char *name)
{
    return value_of(reader, 0, schema_find_row(history_schema(reader->history), name));
}

void time_parts_add(struct time_parts *sum, const struct time_parts *more)
{
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
        sum->ns[part] += more->ns[part];
    }
}

double time_parts_whole(const struct time_parts *split)
{
    double whole = 0;
    for (enum time_part part = 0; part < TIME_PART_COUNT; part++) {
        whole += split->ns[part];
    }
    return whole;
}
