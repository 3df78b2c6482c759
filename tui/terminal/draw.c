#include "tui/terminal/draw.h"

#include "base/text.h"
#include "tui/theme/palette.h"

#include <curses.h>
#include <wchar.h>

enum {
    LINE_SIZE = 2048,
    EMOJI_SELECTOR = 0xfe0f
};

struct line {
    wchar_t characters[LINE_SIZE];
    int length, width;
};

static bool only_ascii;

void draw_set_ascii(bool ascii)
{
    only_ascii = ascii;
}

static wchar_t ascii_for(wchar_t character)
{
    static const wchar_t symbols[] = L"·…–—−×µ█▉▊▋▌▍▎▏▁▂▃▄▅▆▇░▒▓─│┃┊┌┐└┘╭╮╰╯├┤┬┴┼▲▼▸▾◂←→↑↓✓✗●○■•≈━";
    static const wchar_t letters[] = L".~---xu####||||_.-=+**:%@-||:+++++++++++++^v>v<<>^v*x*o#*~=";
    G_STATIC_ASSERT(sizeof symbols == sizeof letters);
    const wchar_t *found = wcschr(symbols, character);
    return found ? letters[found - symbols] : L'?';
}

/* Sets *character to what stands for it on the screen and returns its width, or -1 to drop it. */
static int shown_as(wchar_t *character)
{
    if (*character < 0x80) {
        return 1;
    }
    /* Joiners and the emoji selector are dropped: terminals disagree on the resulting width. */
    if (*character == EMOJI_SELECTOR || g_unichar_type((gunichar)*character) == G_UNICODE_FORMAT) {
        return -1;
    }
    const int width = only_ascii ? -1 : wcwidth(*character);
    if (width < 0) {
        *character = ascii_for(*character);
    }
    return width < 0 ? 1 : width;
}

static void append(struct line *line, wchar_t character, int width)
{
    line->characters[line->length++] = character;
    line->width += width;
}

static void end_with_ellipsis(struct line *line, int room)
{
    while (line->length > 0 && line->width >= room) {
        line->width -= shown_as(&line->characters[--line->length]);
    }
    wchar_t ellipsis = L'…';
    const int width = shown_as(&ellipsis);
    append(line, ellipsis, width);
}

static void shape(struct line *line, const char *text, int room)
{
    static GString *escaped;
    escaped = escaped ? g_string_truncate(escaped, 0) : g_string_new(NULL);
    text_append_escaped(escaped, text);
    line->length = line->width = 0;
    for (const char *next = escaped->str; *next; next = g_utf8_next_char(next)) {
        wchar_t character = (wchar_t)g_utf8_get_char(next);
        const int width = shown_as(&character);
        if (line->width + width > room || line->length == LINE_SIZE - 1) {
            end_with_ellipsis(line, room);
            break;
        }
        if (width > 0 || (width == 0 && line->length > 0)) {
            append(line, character, width);
        }
    }
}

int draw_width(const char *text)
{
    struct line line;
    shape(&line, text, LINE_SIZE);
    return line.width;
}

int draw_aligned(struct area area, enum align align, enum role role, const char *text)
{
    if (area_is_empty(area)) {
        return 0;
    }
    struct line line;
    shape(&line, text, area.width);
    const int spare = area.width - line.width;
    const int indent = align == ALIGN_LEFT ? 0 : align == ALIGN_RIGHT ? spare : spare / 2;
    if (line.length > 0) {
        palette_use(role, area.backdrop);
        mvaddnwstr(area.y, area.x + indent, line.characters, line.length);
    }
    return line.width;
}

void draw_text(struct area area, enum role role, const char *text)
{
    draw_aligned(area, ALIGN_LEFT, role, text);
}

void draw_put(struct area *line, enum role role, const char *text)
{
    area_take_left(line, draw_aligned(*line, ALIGN_LEFT, role, text));
}

void draw_format(struct area *line, enum role role, const char *format, ...)
{
    char text[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    draw_put(line, role, text);
}

void draw_fill(struct area area, enum role role, gunichar symbol)
{
    if (area_is_empty(area)) {
        return;
    }
    wchar_t text[] = {(wchar_t)symbol, 0};
    shown_as(&text[0]);
    cchar_t cell;
    setcchar(&cell, text, A_NORMAL, 0, NULL);
    palette_use(role, area.backdrop);
    for (int row = 0; row < area.height; row++) {
        mvhline_set(area.y + row, area.x, &cell, area.width);
    }
}

void draw_rule(struct area area, const char *title)
{
    struct area line = area_rows(area, 0, 1);
    draw_fill(line, ROLE_BORDER, L'─');
    if (*title) {
        area_take_left(&line, 1);
        draw_format(&line, ROLE_HEADING, " %s ", title);
    }
}

struct area draw_box(struct area area, const char *title)
{
    draw_fill(area, ROLE_TEXT, ' ');
    if (area.width < 6 || area.height < 3) {
        return area;
    }
    struct area top = area_take_top(&area, 1);
    struct area bottom = area_take_bottom(&area, 1);
    draw_fill(area_take_left(&top, 1), ROLE_BORDER, L'╭');
    draw_fill(area_take_right(&top, 1), ROLE_BORDER, L'╮');
    draw_fill(area_take_left(&bottom, 1), ROLE_BORDER, L'╰');
    draw_fill(area_take_right(&bottom, 1), ROLE_BORDER, L'╯');
    draw_rule(top, title);
    draw_rule(bottom, "");
    draw_fill(area_take_left(&area, 1), ROLE_BORDER, L'│');
    draw_fill(area_take_right(&area, 1), ROLE_BORDER, L'│');
    return area;
}
