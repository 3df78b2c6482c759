#include "backend/export/profile_export.h"

#include "backend/export/flame_svg.h"
#include "backend/export/folded.h"
#include "backend/export/pprof.h"
#include "backend/export/ranking_people.h"
#include "backend/export/table_text.h"

static void tell_of_idle(const struct call_tree *tree, GPtrArray *notices)
{
    if (tree->idle > 0) {
        g_ptr_array_add(notices, waits_notice_of_idle(tree->idle, "--idle"));
    }
}

static void append_ranking(GString *out, const struct profile_export *export, enum format format,
                           size_t width, GPtrArray *notices)
{
    struct ranking *ranking = ranking_new(export->profile, &export->query, export->with_stacks);
    const size_t shown = table_text_rows_to_show(ranking->table.row_count, format, width, notices);
    if (format == FORMAT_TABLE) {
        ranking_people_append(out, ranking, export->with_stacks, shown, width);
    } else {
        table_text_append(out, &ranking->table, format, width);
    }
    ranking_add_notices(ranking, shown, notices);
    tell_of_idle(ranking->tree, notices);
    ranking_free(ranking);
}

static void append_stacks(GString *out, const struct profile_export *export, enum format format,
                          GPtrArray *notices)
{
    struct call_tree *tree = call_tree_new(export->profile, &export->query);
    if (format == FORMAT_PPROF) {
        pprof_append(out, export, tree);
    } else if (format == FORMAT_SVG) {
        flame_svg_append(out, tree, profile_export_row(export), export->query.schema->target);
    } else {
        folded_append(out, tree);
    }
    if (!tree->has_whole_stacks) {
        g_ptr_array_add(notices, notice_new(NOTICE_SAMPLING, NULL,
                                            g_strdup("this profile has no whole stacks, so each "
                                                     "function stands alone, with its own count")));
    }
    tell_of_idle(tree, notices);
    call_tree_free(tree);
}

void profile_export_append(GString *out, const struct profile_export *export, enum format format,
                           size_t width, GPtrArray *notices)
{
    g_assert(export->query.schema);
    if (format_is_of_stacks(format)) {
        append_stacks(out, export, format, notices);
    } else {
        append_ranking(out, export, format, width, notices);
    }
    profile_add_notices(export->profile, notices);
}
