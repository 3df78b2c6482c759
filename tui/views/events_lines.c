#include "tui/views/events_lines.h"

#include "base/text.h"

#include <string.h>

size_t events_stem_length(const char *name)
{
    return strcspn(name, ".:");
}

void events_lines_init(struct events_lines *lines)
{
    lines->lines = g_array_new(false, false, sizeof(struct events_line));
    lines->masks = g_array_new(false, false, sizeof(struct events_line));
    lines->stems = g_string_chunk_new(4096);
}

void events_lines_clear(struct events_lines *lines)
{
    g_array_unref(lines->lines);
    g_array_unref(lines->masks);
    g_string_chunk_free(lines->stems);
}

/* For each core and stem, in the order of their first hits, an array of its hits. One that has no
 * unit mask comes first there. */
static GPtrArray *gather_by_stem(const struct search *search, const GArray *order)
{
    GPtrArray *stems = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) known = text_table_new(g_free, NULL);
    g_autoptr(GString) key = g_string_new(NULL);
    for (guint i = 0; i < order->len; i++) {
        const uint32_t hit = g_array_index(order, uint32_t, i);
        const struct listing item = search_hit(search, hit);
        const size_t length = events_stem_length(item.name);
        g_string_append_c(g_string_assign(key, item.core), ' ');
        g_string_append_len(key, item.name, (gssize)length);
        GArray *hits = g_hash_table_lookup(known, key->str);
        if (!hits) {
            hits = g_array_new(false, false, sizeof hit);
            g_ptr_array_add(stems, hits);
            g_hash_table_insert(known, g_strdup(key->str), hits);
        }
        g_array_insert_val(hits, item.name[length] ? hits->len : 0, hit);
    }
    return stems;
}

static struct events_line line_of_hit(const struct search *search, const GArray *hits, guint index)
{
    const uint32_t hit = g_array_index(hits, uint32_t, index);
    return (struct events_line){.name = search_hit(search, hit).name, .hit = hit};
}

static void add_stem(struct events_lines *lines, const struct search *search, const GArray *hits)
{
    struct events_line line = line_of_hit(search, hits, 0);
    const size_t length = events_stem_length(line.name);
    line.lacks_event = hits->len > 1 && line.name[length] != '\0';
    if (line.lacks_event) {
        line.name = g_string_chunk_insert_len(lines->stems, line.name, (gssize)length);
    }
    line.first_mask = lines->masks->len;
    for (guint i = !line.lacks_event; i < hits->len; i++) {
        struct events_line mask = line_of_hit(search, hits, i);
        mask.is_mask = true;
        g_array_append_val(lines->masks, mask);
        line.mask_count++;
    }
    g_array_append_val(lines->lines, line);
}

void events_lines_build(struct events_lines *lines, const struct search *search,
                        const GArray *order, bool folds)
{
    g_array_set_size(lines->lines, 0);
    g_array_set_size(lines->masks, 0);
    g_string_chunk_clear(lines->stems);
    if (folds) {
        g_autoptr(GPtrArray) stems = gather_by_stem(search, order);
        for (guint i = 0; i < stems->len; i++) {
            add_stem(lines, search, stems->pdata[i]);
        }
        return;
    }
    for (guint i = 0; i < order->len; i++) {
        const struct events_line line = line_of_hit(search, order, i);
        g_array_append_val(lines->lines, line);
    }
}

size_t events_lines_open(struct events_lines *lines, size_t first, size_t end, bool opens,
                         size_t cursor)
{
    g_autoptr(GArray) old = lines->lines;
    lines->lines = g_array_sized_new(false, false, sizeof(struct events_line), old->len);
    size_t moved = 0;
    for (size_t row = 0; row < old->len;) {
        struct events_line line = g_array_index(old, struct events_line, row);
        const size_t shown_before = line.is_open ? line.mask_count : 0;
        if (row >= first && row < end) {
            line.is_open = opens && line.mask_count > 0;
        }
        if (cursor >= row) {
            moved = lines->lines->len + (line.is_open ? cursor - row : 0);
        }
        g_array_append_val(lines->lines, line);
        if (line.is_open) {
            g_array_append_vals(lines->lines, events_mask_at(lines, &line, 0), line.mask_count);
        }
        row += 1 + shown_before;
    }
    return moved;
}

size_t events_lines_reveal(struct events_lines *lines, const char *name)
{
    for (size_t row = 0; row < lines->lines->len; row++) {
        const struct events_line *line = events_line_at(lines, row);
        if (g_str_equal(line->name, name)) {
            return row;
        }
        for (size_t i = 0; i < line->mask_count; i++) {
            if (g_str_equal(events_mask_at(lines, line, i)->name, name)) {
                return events_lines_open(lines, row, row + 1, true, row) + 1 + i;
            }
        }
    }
    return 0;
}
