#include "tui/widgets/paragraph.h"

#include <string.h>

enum {
    PIECE_SIZE = 2048,
    CENTERED_WIDTH = 72
};

static const char *copy_piece(char piece[PIECE_SIZE], const char *text, size_t length)
{
    *(char *)mempcpy(piece, text, MIN(length, PIECE_SIZE - 1)) = '\0';
    return piece;
}

/* The length of as much of an overlong word as fits, which is at least one character. */
static size_t break_word(const char *text, size_t length, int width)
{
    char piece[PIECE_SIZE];
    size_t fitting = 0;
    while (fitting < length) {
        const size_t size = (size_t)(g_utf8_find_next_char(text + fitting, NULL) - text) - fitting;
        width -= draw_width(copy_piece(piece, text + fitting, size));
        if (width < 0 && fitting > 0) {
            break;
        }
        fitting += size;
    }
    return fitting;
}

size_t paragraph_take_line(const char **text, int width)
{
    char piece[PIECE_SIZE];
    const char *start = *text;
    size_t length = 0;
    while (start[length] && start[length] != '\n') {
        size_t word = strspn(start + length, " ");
        word += strcspn(start + length + word, " \n");
        const int word_width = draw_width(copy_piece(piece, start + length, word));
        if (word_width > width) {
            length = length > 0 ? length : break_word(start, word, width);
            break;
        }
        width -= word_width;
        length += word;
    }
    *text = start + length + strspn(start + length, " ");
    *text += **text == '\n';
    return length;
}

int paragraph_height(const char *text, int width)
{
    int height = 0;
    for (; *text && width > 0; height++) {
        paragraph_take_line(&text, width);
    }
    return height;
}

static void draw_lines(struct area *area, enum align align, enum role role, const char *text)
{
    char piece[PIECE_SIZE];
    while (*text && !area_is_empty(*area)) {
        const char *start = text;
        size_t length = paragraph_take_line(&text, area->width);
        if (area->height == 1) {
            length = strcspn(start, "\n");
        }
        draw_aligned(area_take_top(area, 1), align, role, copy_piece(piece, start, length));
    }
}

void paragraph_draw(struct area *area, enum role role, const char *text)
{
    draw_lines(area, ALIGN_LEFT, role, text);
}

void paragraph_draw_centered(struct area area, enum role role, const char *text)
{
    area = area_inset(area, MAX(area.width - CENTERED_WIDTH, 0) / 2);
    area_take_top(&area, (area.height - paragraph_height(text, area.width)) / 2);
    draw_lines(&area, ALIGN_CENTER, role, text);
}
