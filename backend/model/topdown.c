#include "backend/model/topdown.h"

#include "base/text.h"

#include <string.h>

#define ROOT "topdown"
/* In percent. Below it, no loss is worth calling a bottleneck. */
#define LEAST_LOSS 10

static bool is_child(const struct row *row, const char *parent, const char *heading)
{
    return text_equal_caseless(row->parent, parent) &&
           (!g_str_equal(parent, ROOT) || g_str_equal(row->heading, heading));
}

static bool is_useful_work(const struct row *row)
{
    return g_str_equal(row->parent, ROOT) && strcasestr(row->name, "retiring");
}

/* Finds the child of `parent` with the largest share, other than useful work. False if there is
 * none, or if a child has no number or too little coverage. */
static bool find_largest(const struct schema *schema, const struct value *values,
                         const char *parent, const char *heading, size_t *largest)
{
    bool found = false;
    for (size_t i = 0; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        if (!is_child(row, parent, heading) || row->unavailable) {
            continue;
        }
        if (!status_has_number(values[i].status) || values[i].coverage < TOPDOWN_LEAST_COVERAGE) {
            return false;
        }
        if (!is_useful_work(row) && (!found || values[i].number > values[*largest].number)) {
            *largest = i;
            found = true;
        }
    }
    return found;
}

static void append_share(GString *sentence, const struct row *row, const struct value *value)
{
    g_string_append_printf(sentence, "%s (%.0f%s)", row->title, (double)value->number, row->unit);
}

char *topdown_verdict(const struct schema *schema, const struct value *values, size_t row)
{
    const char *heading = schema_row(schema, row)->heading;
    size_t top_count = 0;
    for (size_t i = 0; is_child(schema_row(schema, row), ROOT, heading) && i < schema->rows->len;
         i++) {
        if (is_child(schema_row(schema, i), ROOT, heading)) {
            if (i < row) {
                return NULL;
            }
            top_count++;
        }
    }
    size_t node = 0;
    if (top_count < 2 || !find_largest(schema, values, ROOT, heading, &node)) {
        return NULL;
    }
    if (values[node].number < LEAST_LOSS) {
        return g_strdup("No kind of stall stands out, so look for ways to run fewer instructions.");
    }
    GString *sentence = g_string_new("The main bottleneck is ");
    append_share(sentence, schema_row(schema, node), &values[node]);
    const char *advice = schema_row(schema, node)->advice;
    const size_t top = node;
    size_t child = 0;
    for (size_t depth = 0;
         depth < schema->rows->len &&
         find_largest(schema, values, schema_row(schema, node)->name, heading, &child);
         depth++) {
        node = child;
        advice = *schema_row(schema, node)->advice ? schema_row(schema, node)->advice : advice;
    }
    if (node != top) {
        append_share(g_string_append(sentence, ", led by "), schema_row(schema, node),
                     &values[node]);
    }
    g_string_append_printf(sentence, "%s%s.", *advice ? "; next, look at " : "", advice);
    return g_string_free(sentence, false);
}
