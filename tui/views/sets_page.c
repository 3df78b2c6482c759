#include "tui/views/sets_page.h"

#include "backend/perf/modifiers.h"
#include "base/datafile.h"
#include "eventdb/planner/perf_command.h"
#include "tui/widgets/counter_panel.h"

enum {
    LABEL_WIDTH = 13
};

bool sets_can_count(const struct picks *picks, const struct row *row)
{
    return picks_can_count(picks, row) &&
           (picks->stored || !modifiers_refusal_for_row(picks->selection, row));
}

static void add_rows(struct page *page, const struct picks *picks, bool available)
{
    const struct selection *selection = picks->selection;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < selection->rows->len; i++) {
        const struct row *row = selection_row(selection, i);
        if (sets_can_count(picks, row) == available) {
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", row->name);
        }
    }
    page_add_paragraph(page, available ? "Rows" : "Unavailable", LABEL_WIDTH,
                       available ? ROLE_VALUE : ROLE_DIM, names->str);
}

static void add_section(struct page *page, const char *title)
{
    page_add_line(page);
    page_add_paragraph(page, NULL, 0, ROLE_HEADING, title);
}

void sets_page_lay_out(struct page *page, const struct set *set, const struct picks *picks,
                       const GError *error)
{
    if (set) {
        g_autofree char *path = datafile_find_user(SET_FOLDER, set->name);
        page_add_paragraph(page, NULL, 0, ROLE_TEXT, set->description);
        page_add_paragraph(page, "File", LABEL_WIDTH, ROLE_TEXT, path ? path : "");
        page_add_paragraph(page, "Core", LABEL_WIDTH, ROLE_TEXT, set->core);
    }
    if (!picks) {
        g_assert(error);
        page_add_paragraph(page, NULL, 0, ROLE_WARNING, error->message);
        return;
    }
    add_rows(page, picks, true);
    add_rows(page, picks, false);
    if (!picks->stored && picks->plan->group_count > 0) {
        add_section(page, "Groups, their coverage, and their counters");
        counter_panel_lay_out(page, picks);
    }
    g_autofree char *command = picks->stored ? NULL : perf_command_text(picks->selection);
    if (command) {
        add_section(page, "The same with perf");
        page_add_paragraph(page, NULL, 0, ROLE_TEXT, command);
    }
}
