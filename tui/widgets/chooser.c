#include "base/text.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/list.h"
#include "tui/widgets/search.h"

enum {
    NAME,
    DETAIL,
    COLUMN_COUNT
};

struct chooser {
    struct dialog dialog; /* its editor holds the filter */
    GPtrArray *choices;   /* a string vector by column */
    GPtrArray *shown;     /* of those */
    struct column columns[COLUMN_COUNT];
    struct list list;
};

static const char *const *shown_choice(const struct chooser *chooser, size_t row)
{
    return g_ptr_array_index(chooser->shown, row);
}

static void draw_choice(const struct list *list, size_t row, struct area line, void *context)
{
    const char *const *choice = shown_choice(context, row);
    list_draw_cell(list, line, NAME, ROLE_VALUE, choice[NAME]);
    list_draw_cell(list, line, DETAIL, ROLE_DIM, choice[DETAIL]);
}

static void draw_chooser(struct dialog *dialog, struct area body, struct area footer)
{
    struct chooser *chooser = (struct chooser *)dialog;
    const int wanted = chooser->columns[NAME].width + COLUMN_GAP + chooser->columns[DETAIL].most;
    const int width = MIN(MAX(wanted, 24) + 4, body.width);
    const int height = MIN((int)chooser->choices->len + 2, body.height);
    struct area box = area_columns(body, (body.width - width) / 2, width);
    box = draw_box(area_rows(box, (body.height - height) / 2, height), dialog->label);
    list_draw(&chooser->list, box);
    if (chooser->list.count == 0) {
        draw_text(area_inset(box, 1), ROLE_DIM, "Nothing matches");
    }
    editor_draw(&dialog->editor, footer, dialog->label, "Enter Choose  Esc Cancel");
}

static void filter_choices(struct chooser *chooser)
{
    const char *filter = chooser->dialog.editor.text;
    g_ptr_array_set_size(chooser->shown, 0);
    size_t exact = 0;
    for (size_t i = 0; i < chooser->choices->len; i++) {
        const char **choice = g_ptr_array_index(chooser->choices, i);
        if (search_matches(filter, choice)) {
            exact = text_equal_caseless(choice[NAME], filter) ? chooser->shown->len : exact;
            g_ptr_array_add(chooser->shown, choice);
        }
    }
    chooser->list.cursor = exact;
    list_set_count(&chooser->list, chooser->shown->len);
}

static bool feed_chooser(struct dialog *dialog, const struct key_input *input)
{
    struct chooser *chooser = (struct chooser *)dialog;
    const struct dialog_handlers *handlers = &dialog->handlers;
    if (input->key == KEYCODE_ESCAPE) {
        dialog_call(handlers->change, dialog->initial, handlers->context);
        return false;
    }
    bool moved = input->key >= KEYCODE_UP && list_act(&chooser->list, input) == LIST_MOVED;
    const bool accepted = input->key == KEYCODE_ENTER || (moved && input->key == KEYCODE_CLICK);
    if (!moved && editor_feed(&dialog->editor, input->key)) {
        filter_choices(chooser);
        moved = true;
    }
    if (chooser->list.count == 0 || !(moved || accepted)) {
        return true;
    }
    const char *name = shown_choice(chooser, chooser->list.cursor)[NAME];
    dialog_call(accepted ? handlers->accept : handlers->change, name, handlers->context);
    return !accepted;
}

static void free_chooser(struct dialog *dialog)
{
    struct chooser *chooser = (struct chooser *)dialog;
    g_ptr_array_unref(chooser->shown);
    g_ptr_array_unref(chooser->choices);
    g_free(dialog->label);
    g_free(dialog->initial);
    g_free(chooser);
}

struct dialog *chooser_new(const char *title, const char *current, struct dialog_handlers handlers)
{
    struct chooser *chooser = g_new0(struct chooser, 1);
    chooser->dialog = (struct dialog){draw_chooser,
                                      feed_chooser,
                                      free_chooser,
                                      .handlers = handlers,
                                      .label = g_strdup(title),
                                      .initial = g_strdup(current)};
    chooser->choices = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    chooser->shown = g_ptr_array_new();
    chooser->columns[NAME] = (struct column){.title = ""};
    chooser->columns[DETAIL] = (struct column){.title = "", .width = 1, .drop = 1};
    chooser->list = (struct list){.draw_row = draw_choice,
                                  .context = chooser,
                                  .columns = chooser->columns,
                                  .column_count = COLUMN_COUNT,
                                  .untitled = true};
    return &chooser->dialog;
}

void chooser_add(struct dialog *dialog, const char *name, const char *detail)
{
    struct chooser *chooser = (struct chooser *)dialog;
    char **choice = g_strdupv((char *[]){(char *)name, (char *)detail, NULL});
    g_ptr_array_add(chooser->choices, choice);
    g_ptr_array_add(chooser->shown, choice);
    const int name_width = draw_width(name);
    const int detail_width = draw_width(detail);
    chooser->columns[NAME].width = MAX(chooser->columns[NAME].width, name_width);
    chooser->columns[DETAIL].most = MAX(chooser->columns[DETAIL].most, detail_width);
    list_set_count(&chooser->list, chooser->shown->len);
    if (text_equal_caseless(name, dialog->initial)) {
        list_move_to(&chooser->list, chooser->shown->len - 1);
    }
}
