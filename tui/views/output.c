/* The end of what a launched command has printed. */
#include "backend/target/launch.h"
#include "tui/app/app.h"
#include "tui/widgets/paragraph.h"
#include "tui/widgets/search.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    TAIL_SIZE = 256 << 10,
    TAB_WIDTH = 8,
    SIDEWAYS_STEP = 16
};

struct command_output {
    struct view view;
    struct list list;
    off_t size;
    GPtrArray *lines;
    size_t skipped; /* characters to the left of the screen */
};

/* Keeps what a terminal would end up showing, without its colours. */
static char *clean_line(const char *text, const char *end)
{
    GString *line = g_string_new(NULL);
    for (; text < end; text++) {
        if (*text == '\033' && text[1] == '[') {
            text += 2 + strspn(text + 2, "0123456789;:?");
        } else if (*text == '\r') {
            g_string_truncate(line, text + 1 < end ? 0 : line->len);
        } else if (*text == '\t') {
            g_string_append_printf(line, "%*s", (int)(TAB_WIDTH - line->len % TAB_WIDTH), "");
        } else if (*text) {
            g_string_append_c(line, *text);
        }
    }
    return g_string_free(line, false);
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

/* Reads new output, but not while the user has scrolled back, as that would move the text. */
static void read_tail(struct view *view)
{
    struct command_output *output = (struct command_output *)view;
    struct list *list = &output->list;
    const bool is_at_end = list->top + (size_t)list->body.height >= list->count;
    const int fd =
        is_at_end || output->size < 0
            ? open(launch_output_path(view->app->watch->source->launch), O_RDONLY | O_CLOEXEC)
            : -1;
    if (fd < 0) {
        return;
    }
    const off_t size = lseek(fd, 0, SEEK_END);
    if (size != output->size) {
        g_autofree char *text = g_malloc0(TAIL_SIZE + 1);
        const ssize_t length = pread(fd, text, TAIL_SIZE, MAX(size - TAIL_SIZE, 0));
        split_lines(output, text, text + MAX(length, 0));
        list_set_count(list, output->lines->len);
        list->top = list->count;
        output->size = size;
    }
    close(fd);
}

static void read_again(struct view *view)
{
    ((struct command_output *)view)->size = -1;
    read_tail(view);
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
    draw_rule(area_take_top(&area, area.height > 4),
              output->size > TAIL_SIZE
                  ? "The end of the command's output; all of it is printed on quitting"
                  : "The command's output");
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
                                     .enter = read_again,
                                     .draw = draw,
                                     .act = act,
                                     .search = read_again,
                                     .tick = read_tail};
