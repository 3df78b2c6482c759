#include "tui/app/chrome.h"

#include "tui/app/cursor_line.h"
#include "tui/app/headline.h"
#include "tui/terminal/terminal.h"
#include "tui/widgets/paragraph.h"

enum {
    MESSAGE_MAX_LINES = 4,
    /* The least height of a screen that shows each part. */
    FOOTER_FROM = 3,
    HEADLINE_FROM = 4,
    CURSOR_FROM = 5,
    TABS_FROM = 6
};

/* Draws a key and what it does, and lets a click there stand for the key. */
static void put_button(struct app *app, struct area *line, gunichar key, const char *name,
                       enum role name_role, const char *words, enum role words_role)
{
    struct area button = *line;
    draw_format(line, name_role, " %s", name);
    draw_format(line, words_role, *words ? " %s " : "%s ", words);
    button.width -= line->width;
    app_add_button(app, button, key);
}

static void draw_tabs(struct app *app, struct area line)
{
    int needed = 0, count = 0;
    for (enum view_id tab = 0; tab < VIEW_TAB_COUNT; tab++) {
        const enum view_id id = app_view_of_tab(app, tab);
        needed += app_has_view(app, id) ? draw_width(view_table[id]->title) + 4 : 0;
        count += app_has_view(app, id);
    }
    /* Where room is short, neighbours first share the space between them. */
    const int overlap = needed > line.width && needed - count < line.width;
    const bool is_roomy = needed <= line.width || overlap;
    for (enum view_id tab = 0; tab < VIEW_TAB_COUNT; tab++) {
        const enum view_id id = app_view_of_tab(app, tab);
        const bool is_front = id == app->front;
        const char number[] = {(char)('1' + tab), '\0'};
        if (app_has_view(app, id)) {
            put_button(app, &line, (gunichar)number[0], number,
                       is_front ? ROLE_TAB_ACTIVE : ROLE_ACCENT,
                       is_front || is_roomy ? view_table[id]->title : "",
                       is_front ? ROLE_TAB_ACTIVE : ROLE_DIM);
            line.x -= overlap;
            line.width += overlap;
        }
    }
    const char *query = app_front(app)->query;
    if (*query && !app->dialog) {
        draw_format(&line, ROLE_ACCENT, "  /%s", query);
    }
}

static const char *hint_of(const struct app *app, const struct binding *binding)
{
    const bool is_pause = binding->action == ACTION_PAUSE;
    return is_pause && app->is_paused                         ? "Resume"
           : is_pause && app->watch && app->watch->is_playing ? "Pause"
                                                              : binding->hint;
}

static int hint_width(const struct app *app, const struct binding *binding,
                      char name[KEY_NAME_SIZE])
{
    binding_name_keys(binding, 1, name);
    if (binding->label) {
        g_strlcpy(name, binding->label, KEY_NAME_SIZE);
    }
    return draw_width(name) + draw_width(hint_of(app, binding)) + 3;
}

static void draw_footer(struct app *app, struct area line)
{
    static const char quit[] = " q Quit ";
    draw_fill(line, ROLE_PANEL, ' ');
    const unsigned situation = app_situation(app, app->front);
    for (const struct binding *binding = bindings; binding->action; binding++) {
        char name[KEY_NAME_SIZE];
        const int reserved = binding->action == ACTION_QUIT ? 0 : (int)sizeof quit - 1;
        if (binding->hint && keys_binding(binding->keys[0], app->front, situation) == binding &&
            hint_width(app, binding, name) + reserved <= line.width) {
            put_button(app, &line, binding->keys[0], name, ROLE_KEY, hint_of(app, binding),
                       ROLE_PANEL);
        }
    }
}

static void draw_message(const struct app *app, struct area body)
{
    const int height = paragraph_height(app->message->str, body.width - 2);
    struct area lines = area_take_bottom(&body, MIN(height, MESSAGE_MAX_LINES));
    draw_fill(lines, ROLE_TEXT, ' ');
    lines = area_inset(lines, 1);
    paragraph_draw(&lines, app->message_role, app->message->str);
}

void chrome_draw(struct app *app)
{
    struct area body = terminal_begin_frame();
    const int height = body.height;
    const struct area footer = area_take_bottom(&body, height >= FOOTER_FROM || app->dialog);
    app->button_count = app->time_area_count = 0;
    headline_draw(app, area_take_top(&body, height >= HEADLINE_FROM));
    draw_tabs(app, area_take_top(&body, height >= TABS_FROM));
    /* The Timeline has charts of its own. */
    if (app_shows_stretch(app) && height >= CURSOR_FROM && app->front != VIEW_TIMELINE) {
        cursor_line_draw(app, area_take_top(&body, 1));
    }
    view_table[app->front]->draw(app_front(app), body);
    if (app->dialog) {
        app->dialog->draw(app->dialog, body, footer);
    } else {
        draw_footer(app, footer);
    }
    draw_message(app, body);
    terminal_end_frame();
}
