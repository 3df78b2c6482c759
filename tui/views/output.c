/* The end of what a launched command has printed. */
#include "backend/target/launch.h"
#include "tui/app/app.h"
#include "tui/widgets/paragraph.h"
#include "tui/widgets/search.h"

#include <string.h>

enum {
    TAIL_SIZE = 256 << 10,
    TAB_WIDTH = 8,
    SIDEWAYS_STEP = 16
};

struct command_output {
    struct view view;
    struct list list;
    uint64_t start, end; /* the part of the scrollback that `lines` is of */
    GPtrArray *lines;
    size_t skipped; /* characters to the left of the screen */
};

/* Returns the last byte of the control sequence that starts with the Esc at `text`. */
static const char *skip_sequence(const char *text, const char *end)
{
    const char kind = text[1];
    const char *next = MIN(text + 2, end);
    if (kind == '[') {
        while (next < end && *next >= ' ' && *next < '@') {
            next++;
        }
    } else if (kind == ']') { /* a title or a link, up to a bell or to Esc and a backslash */
        while (next < end && *next != '\a' && !(next[-1] == '\033' && *next == '\\')) {
            next++;
        }
    } else if (kind < ' ' || kind >= '0') {
        next--;
    }
    return next;
}

/* Keeps what a terminal would end up showing of a line that is redrawn, without its colours. */
static char *clean_line(const char *text, const char *end)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (bool has_returned = false; text < end; text++) {
        if (*text == '\033') {
            text = skip_sequence(text, end);
        } else if (*text == '\r') {
            has_returned = true;
        } else if (*text == '\b') {
            const char *last = g_utf8_find_prev_char(line->str, line->str + line->len);
            g_string_truncate(line, last ? (size_t)(last - line->str) : 0);
        } else if (*text && *text != '\a') {
            g_string_truncate(line, has_returned ? 0 : line->len);
            has_returned = false;
            if (*text == '\t') {
                g_string_append_printf(line, "%*s", (int)(TAB_WIDTH - line->len % TAB_WIDTH), "");
            } else {
                g_string_append_c(line, *text);
            }
        }
    }
    return g_strdup(line->str); /* without the spare room, as lines may be many and short */
}

static void split_lines(struct command_output *output, const char *text, const char *end)
{
    g_ptr_array_set_size(output->lines, 0);
    while (text < end) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        g_autofree char *line = clean_line(text, newline ? newline : end);
        if (search_matches(output->view.query, (const char *[]){line, NULL})) {
            g_ptr_array_add(output->lines, g_steal_pointer(&line));
        }
        text = newline ? newline + 1 : end;
    }
}

static const struct scrollback *scrollback_of(const struct view *view)
{
    return launch_scrollback(view->app->watch->source->launch);
}

static void read_tail(struct view *view)
{
    struct command_output *output = (struct command_output *)view;
    const uint64_t end = scrollback_of(view)->end;
    g_autoptr(GString) text = g_string_new(NULL);
    output->start = scrollback_copy(scrollback_of(view), end - MIN(end, TAIL_SIZE), text);
    output->end = output->start + text->len;
    split_lines(output, text->str, text->str + text->len);
    list_set_count(&output->list, output->lines->len);
    output->list.top = output->list.count;
}

/* Reads new output, but not while the user has scrolled back, as that would move the text. */
static void follow(struct view *view)
{
    const struct command_output *output = (struct command_output *)view;
    const struct list *list = &output->list;
    if (list->top + (size_t)list->body.height >= list->count &&
        scrollback_of(view)->end != output->end) {
        read_tail(view);
    }
}

static char *title_of(const struct command_output *output)
{
    if (output->start == 0) {
        return g_strdup("The command's output");
    }
    const uint64_t dropped = output->end - MIN(output->end, SCROLLBACK_SIZE);
    g_autofree char *size = g_format_size_full(dropped, G_FORMAT_SIZE_IEC_UNITS);
    return dropped ? g_strdup_printf("%s dropped; the last %d MiB are kept, and this is their end",
                                     size, SCROLLBACK_SIZE >> 20)
                   : g_strdup("The end of the output; its terminal has all of it");
}

static void draw_line(const struct list *list G_GNUC_UNUSED, size_t row, struct area line,
                      void *context)
{
    const struct command_output *output = context;
    const char *text = g_ptr_array_index(output->lines, row);
    for (size_t i = 0; i < output->skipped && *text; i++) {
        text = g_utf8_find_next_char(text, NULL);
    }
    draw_text(line, ROLE_TEXT, text);
}

static void draw(struct view *view, struct area area)
{
    struct command_output *output = (struct command_output *)view;
    g_autofree char *title = title_of(output);
    draw_rule(area_take_top(&area, area.height > 4), title);
    list_draw(&output->list, area);
    if (output->list.count == 0) {
        paragraph_draw_centered(area, ROLE_DIM,
                                *view->query ? "No line matches the search."
                                             : "It has printed nothing so far.");
    }
}

static bool act(struct view *view, const struct key_input *input)
{
    struct command_output *output = (struct command_output *)view;
    if (input->action == ACTION_RIGHT) {
        output->skipped += SIDEWAYS_STEP;
    } else if (input->action == ACTION_LEFT) {
        output->skipped -= MIN(output->skipped, SIDEWAYS_STEP);
    }
    return input->action == ACTION_LEFT || input->action == ACTION_RIGHT;
}

static void init(struct view *view)
{
    struct command_output *output = (struct command_output *)view;
    output->lines = g_ptr_array_new_with_free_func(g_free);
    output->list = (struct list){.draw_row = draw_line, .context = output, .cursorless = true};
    view->list = &output->list;
}

static void clear(struct view *view)
{
    g_ptr_array_unref(((struct command_output *)view)->lines);
}

const struct view_ops output_view = {.title = "Output",
                                     .size = sizeof(struct command_output),
                                     .needs_source = true,
                                     .init = init,
                                     .clear = clear,
                                     .enter = read_tail,
                                     .draw = draw,
                                     .act = act,
                                     .search = read_tail,
                                     .tick = follow};
