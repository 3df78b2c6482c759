#include "tui/widgets/editor.h"

#include "tui/terminal/terminal.h"

#include <string.h>

void editor_set(struct editor *editor, const char *text)
{
    g_strlcpy(editor->text, text, sizeof editor->text);
    editor->cursor = strlen(editor->text);
}

static size_t before(const struct editor *editor, size_t position)
{
    const char *previous = g_utf8_find_prev_char(editor->text, editor->text + position);
    return previous ? (size_t)(previous - editor->text) : 0;
}

static size_t after(const struct editor *editor, size_t position)
{
    const char *here = editor->text + position;
    return *here ? (size_t)(g_utf8_find_next_char(here, NULL) - editor->text) : position;
}

static size_t word_start(const struct editor *editor)
{
    size_t position = before(editor, editor->cursor);
    while (position > 0 && !strchr(" /,", editor->text[position - 1])) {
        position--;
    }
    return position;
}

static bool erase(struct editor *editor, size_t start, size_t end)
{
    memmove(editor->text + start, editor->text + end, strlen(editor->text + end) + 1);
    editor->cursor = start;
    return end > start;
}

static bool insert(struct editor *editor, gunichar key)
{
    if (key >= KEYCODE_UP || g_unichar_iscntrl(key)) {
        return false;
    }
    const size_t size = (size_t)g_unichar_to_utf8(key, NULL);
    if (strlen(editor->text) + size >= sizeof editor->text) {
        return false;
    }
    char *here = editor->text + editor->cursor;
    memmove(here + size, here, strlen(here) + 1);
    editor->cursor += (size_t)g_unichar_to_utf8(key, here);
    return true;
}

bool editor_feed(struct editor *editor, gunichar key)
{
    switch (key) {
    case KEYCODE_LEFT:
        editor->cursor = before(editor, editor->cursor);
        return false;
    case KEYCODE_RIGHT:
        editor->cursor = after(editor, editor->cursor);
        return false;
    case KEYCODE_HOME:
    case KEYCODE_CONTROL('A'):
        editor->cursor = 0;
        return false;
    case KEYCODE_END:
    case KEYCODE_CONTROL('E'):
        editor->cursor = strlen(editor->text);
        return false;
    case KEYCODE_BACKSPACE:
        return erase(editor, before(editor, editor->cursor), editor->cursor);
    case KEYCODE_DELETE:
        return erase(editor, editor->cursor, after(editor, editor->cursor));
    case KEYCODE_CONTROL('W'):
        return erase(editor, word_start(editor), editor->cursor);
    case KEYCODE_CONTROL('K'):
        return erase(editor, editor->cursor, strlen(editor->text));
    case KEYCODE_CONTROL('U'):
        return erase(editor, 0, strlen(editor->text));
    default:
        return insert(editor, key);
    }
}

void editor_draw(const struct editor *editor, struct area line, const char *label, const char *hint)
{
    draw_fill(line, ROLE_PANEL, ' ');
    draw_format(&line, ROLE_KEY, " %s: ", label);
    char head[EDITOR_SIZE];
    g_strlcpy(head, editor->text, editor->cursor + 1);
    /* Walks back from the cursor while the text fits, so a long text takes no longer to draw. */
    size_t start = editor->cursor;
    while (start > 0 && draw_width(head + before(editor, start)) < line.width) {
        start = before(editor, start);
    }
    draw_put(&line, ROLE_PANEL, head + start);
    terminal_place_cursor(line);
    draw_put(&line, ROLE_PANEL, editor->text + editor->cursor);
    if (draw_width(hint) + 4 <= line.width) {
        draw_aligned(area_inset(line, 1), ALIGN_RIGHT, ROLE_PANEL_DIM, hint);
    }
}
