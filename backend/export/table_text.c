#include "backend/export/table_text.h"

#include "backend/export/field.h"
#include "backend/model/notice.h"
#include "base/text.h"

#include <string.h>

enum {
    COLUMN_GAP = 2,
    LEAST_LAST_WIDTH = 20,
    TERMINAL_ROWS = 40
};

void table_text_append_field(GString *out, const char *text)
{
    if (!*text) {
        return;
    }
    /* A leading quote would make a CSV reader swallow the fields after it. */
    const char first = g_ascii_isalnum(*text) ? 0 : text[strspn(text, " ")];
    if (first && strchr("=+-@\"", first)) {
        g_string_append_c(out, '\'');
    }
    text_append_escaped(out, text);
}

/* Line 0 is the header, and line 1 the table's first row. */
static inline struct cell cell_at(const struct table *table, size_t line, size_t column)
{
    return line == 0 ? cell_text(table->columns[column]) : table->cell(table, line - 1, column);
}

typedef void text_appender(GString *out, const char *text);

static inline void append_cell(GString *out, struct cell cell, text_appender *append_text)
{
    if (cell.kind == CELL_TEXT) {
        append_text(out, cell.text);
    } else if (cell.kind == CELL_NUMBER) {
        field_append_number(out, cell.number);
    }
}

static void append_tsv(GString *out, const struct table *table)
{
    for (size_t line = 0; line <= table->row_count; line++) {
        for (size_t column = 0; column < table->column_count; column++) {
            append_cell(out, cell_at(table, line, column), table_text_append_field);
            g_string_append_c(out, column + 1 < table->column_count ? '\t' : '\n');
        }
    }
}

static void append_json(GString *out, const struct table *table)
{
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            g_string_append_c(out, column == 0 ? '{' : ',');
            field_append_json(out, table->columns[column]);
            const struct cell cell = table->cell(table, row, column);
            g_string_append(out, cell.kind == CELL_EMPTY ? ":null" : ":");
            append_cell(out, cell, field_append_json);
        }
        g_string_append(out, "}\n");
    }
}

const char *table_text_for_people(GString *text, struct cell cell)
{
    g_string_truncate(text, 0);
    append_cell(text, cell, text_append_escaped);
    const char *point = cell.kind == CELL_NUMBER ? strchr(text->str, '.') : NULL;
    if (point && !strchr(point, 'e')) {
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        const char *format = point - text->str > 3 ? "%.0f" : "%.4g";
        g_string_assign(text, g_ascii_formatd(number, sizeof number, format, (double)cell.number));
    }
    return text->str;
}

void table_text_cut(GString *text, size_t width)
{
    if (text_width(text->str) <= width) {
        return;
    }
    g_string_truncate(
        text, (size_t)(g_utf8_offset_to_pointer(text->str,
                                                MIN(g_utf8_strlen(text->str, -1), (long)width)) -
                       text->str));
    while (text_width(text->str) > width - 3) {
        g_string_truncate(text, (size_t)(g_utf8_prev_char(text->str + text->len) - text->str));
    }
    g_string_append(text, "...");
}

static void append_aligned(GString *out, const struct table *table, size_t width)
{
    const size_t count = table->column_count;
    g_autofree size_t *widths = g_new0(size_t, count);
    g_autofree bool *is_numeric = g_new0(bool, count);
    g_autoptr(GString) text = g_string_new(NULL);
    size_t used = 0;
    for (size_t column = 0; column < count; column++) {
        for (size_t line = 0; line <= table->row_count; line++) {
            const struct cell cell = cell_at(table, line, column);
            const size_t cell_width = text_width(table_text_for_people(text, cell));
            widths[column] = MAX(widths[column], cell_width);
            is_numeric[column] |= cell.kind == CELL_NUMBER;
        }
        used += column + 1 < count ? widths[column] + COLUMN_GAP : 0;
    }
    for (size_t line = 0; line <= table->row_count; line++) {
        for (size_t column = 0; column < count; column++) {
            table_text_for_people(text, cell_at(table, line, column));
            if (column + 1 == count && width > 0) {
                table_text_cut(text, width > used + LEAST_LAST_WIDTH ? width - used : width);
            }
            field_append_padded(out, text->str, widths[column], is_numeric[column]);
            field_append_padded(out, "", COLUMN_GAP, false);
        }
        field_end_line(out);
    }
}

void table_text_append(GString *out, const struct table *table, enum format format, size_t width)
{
    if (format == FORMAT_TABLE) {
        append_aligned(out, table, width);
    } else if (format == FORMAT_JSON) {
        append_json(out, table);
    } else {
        append_tsv(out, table);
    }
}

size_t table_text_rows_to_show(size_t count, enum format format, size_t width, GPtrArray *notices)
{
    if (format != FORMAT_TABLE || width == 0 || count <= TERMINAL_ROWS) {
        return count;
    }
    char *text =
        g_strdup_printf("%zu smaller ones are left out; -o FILE writes all", count - TERMINAL_ROWS);
    g_ptr_array_add(notices, notice_new(NOTICE_SAMPLING, NULL, text));
    return TERMINAL_ROWS;
}
