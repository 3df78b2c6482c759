#include "eventdb/import/mapfile.h"

#include "base/csv.h"
#include "base/file.h"
#include "base/input.h"
#include "base/text.h"
#include "eventdb/import/import.h"

#include <string.h>

static const char *const HEADINGS[MAPFILE_FIELDS] = {
    "Family-model", "Version",         "Filename",      "EventType",
    "Core Type",    "Native Model ID", "Core Role Name"};

static char **split_line(char *line)
{
    g_autoptr(GStrvBuilder) fields = g_strv_builder_new();
    /* No field holds any of these, so it need not be known which of them the file uses. */
    while (line) {
        g_strv_builder_add(fields, g_strstrip(csv_take_field(&line, ",;\t").text));
    }
    return g_strv_builder_end(fields);
}

/* The heading's column, or the number of fields if there is none. */
static size_t find_column(char **fields, const char *heading)
{
    size_t column = 0;
    while (fields[column] && !text_equal_caseless(fields[column], heading)) {
        column++;
    }
    return column;
}

/* False, with `columns` as they were, if this is no header line. */
static bool read_header(char **fields, size_t *columns)
{
    if (!fields[find_column(fields, HEADINGS[MAPFILE_ID])] ||
        !fields[find_column(fields, HEADINGS[MAPFILE_PATH])]) {
        return false;
    }
    for (size_t i = 0; i < MAPFILE_FIELDS; i++) {
        const size_t column = find_column(fields, HEADINGS[i]);
        columns[i] = fields[column] ? column : SIZE_MAX;
    }
    return true;
}

/* Such as "1", "v2" or "V1.26". */
static bool is_version(const char *text)
{
    const char *number = text + (g_ascii_tolower(*text) == 'v');
    return *number && !number[strspn(number, G_CSET_DIGITS ".")];
}

/* NULL for a line that is no row, such as a title. Without a header, only the version in its usual
 * place shows that the columns have their usual order. */
static char **make_row(char **fields, const size_t *columns, bool has_header)
{
    const size_t count = g_strv_length(fields);
    g_auto(GStrv) row = g_new0(char *, MAPFILE_FIELDS + 1);
    for (size_t i = 0; i < MAPFILE_FIELDS; i++) {
        row[i] = g_strdup(columns[i] < count ? fields[columns[i]] : "");
    }
    const bool is_row = *row[MAPFILE_ID] && *row[MAPFILE_PATH] &&
                        (has_header || (is_version(row[MAPFILE_VERSION]) && *row[MAPFILE_TYPE]));
    return is_row ? g_steal_pointer(&row) : NULL;
}

bool mapfile_read_rows(struct mapfile *map, GError **error)
{
    g_autofree char *path = g_build_filename(map->folder, MAPFILE, NULL);
    size_t size = 0;
    g_autofree char *text = file_read(path, IMPORT_MAX_FILE_SIZE / 32, &size, error);
    if (!text) {
        return false;
    }
    size_t columns[MAPFILE_FIELDS];
    for (size_t i = 0; i < MAPFILE_FIELDS; i++) {
        columns[i] = i;
    }
    struct input *input = input_new_text(text, size, path);
    bool done = true, has_header = false, has_other_text = false;
    for (char *line = NULL; (done = input_line(input, &line, error)) && line;) {
        if (*g_strchug(line) == '#' || !*line) {
            continue;
        }
        g_auto(GStrv) fields = split_line(line);
        if (read_header(fields, columns)) {
            has_header = true;
            continue;
        }
        char **row = make_row(fields, columns, has_header);
        has_other_text |= !row;
        if (row) {
            map->is_perfmon |= strcasestr(row[MAPFILE_PATH], ".json") != NULL;
            g_ptr_array_add(map->rows, row);
        }
    }
    input_free(input);
    return done &&
           (map->rows->len > 0 || !has_other_text ||
            error_failed(error,
                         "%s names no processor; expected the columns Family-model, "
                         "Version, Filename and EventType, in that order or under a header line, "
                         "with commas, semicolons or tabs between them",
                         path));
}
