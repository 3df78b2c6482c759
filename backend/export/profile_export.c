#include "backend/export/profile_export.h"

#include "backend/export/folded.h"
#include "backend/export/ranking_people.h"
#include "backend/export/table_text.h"

enum {
    TERMINAL_ROWS = 40
};

static size_t append_ranking(GString *out, const struct profile_export *export, enum format format,
                             size_t width)
{
    struct ranking *ranking = ranking_new(export->profile, &export->query, export->with_stacks);
    const size_t all = ranking->table.row_count;
    const size_t shown = format == FORMAT_TABLE && width > 0 ? MIN(all, TERMINAL_ROWS) : all;
    struct table *for_people =
        format == FORMAT_TABLE
            ? ranking_people_table(ranking, export->query.key, export->with_stacks, shown)
            : NULL;
    table_text_append(out, for_people ? for_people : &ranking->table, format, width);
    g_clear_pointer(&for_people, table_free);
    ranking_free(ranking);
    return all - shown;
}

size_t profile_export_append(GString *out, const struct profile_export *export, enum format format,
                             size_t width)
{
    if (!format_is_of_stacks(format)) {
        return append_ranking(out, export, format, width);
    }
    struct call_tree *tree = call_tree_new(export->profile, &export->query);
    folded_append(out, tree);
    call_tree_free(tree);
    return 0;
}
