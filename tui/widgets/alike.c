#include "tui/widgets/alike.h"

#include <string.h>

enum {
    /* The columns that the first characters which differ get, with the "…" after them. */
    DIFFERENCE_WIDTH = 4
};

/* Offsets are in bytes. */
struct name_cut {
    const char *name;
    size_t length;
    int width;
    bool *differs; /* by offset: the name parts from another one here */
    bool *is_kept;
    GString *text; /* what is kept, with "…" for each stretch that is not */
};

static bool is_within_character(const char *name, size_t at)
{
    return at > 0 && ((unsigned char)name[at] & 0xc0) == 0x80;
}

/* A word starts with the punctuation before it. */
static bool is_within_word(const char *name, size_t at)
{
    return at > 0 && (g_ascii_isalnum(name[at]) || (unsigned char)name[at] >= 0x80);
}

typedef bool alike_unit(const char *name, size_t at);

static size_t start_of(alike_unit *is_within, const char *name, size_t at)
{
    while (is_within(name, at)) {
        at--;
    }
    return at;
}

/* Returns the last difference. A name that is the start of another differs in its last character,
 * as only that shows where it ends. */
static size_t find_differences(struct name_cut *cut, const struct alike_names *names)
{
    size_t last = 0;
    cut->differs[0] = true;
    for (size_t i = names->first; i < names->end; i++) {
        const char *other = names->get(i, names->context);
        size_t at = 0;
        while (other && cut->name[at] && cut->name[at] == other[at]) {
            at++;
        }
        if (other && cut->name[at] != other[at]) {
            at = start_of(is_within_character, cut->name, MIN(at, cut->length - 1));
            cut->differs[at] = true;
            last = MAX(last, at);
        }
    }
    return last;
}

/* Keeps the character or the word at that offset too, if there is room for all of it. */
static bool keep(struct name_cut *cut, alike_unit *is_within, size_t at)
{
    const size_t start = start_of(is_within, cut->name, at);
    size_t end = at + 1;
    while (is_within(cut->name, end)) {
        end++;
    }
    if (!memchr(cut->is_kept + start, false, end - start)) {
        return true;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    bool was_kept = true;
    for (size_t i = 0; i < cut->length; i++) {
        const bool is_kept = cut->is_kept[i] || (i >= start && i < end);
        if (is_kept) {
            g_string_append_c(text, cut->name[i]);
        } else if (was_kept) {
            g_string_append(text, "…");
        }
        was_kept = is_kept;
    }
    if (draw_width(text->str) > cut->width) {
        return false;
    }
    memset(cut->is_kept + start, true, end - start);
    g_string_assign(cut->text, text->str);
    return true;
}

static void keep_differences(struct name_cut *cut, alike_unit *is_within)
{
    for (size_t at = cut->length; at-- > 0;) {
        if (cut->differs[at]) {
            keep(cut, is_within, at);
        }
    }
}

static void keep_onward(struct name_cut *cut, size_t at)
{
    while (at < cut->length && keep(cut, is_within_character, at)) {
        at++;
    }
}

char *alike_cut(const struct alike_names *names, const char *name, int width)
{
    if (draw_width(name) <= width || width <= DIFFERENCE_WIDTH) {
        return g_strdup(name);
    }
    const size_t length = strlen(name);
    g_autofree bool *differs = g_new0(bool, length);
    g_autofree bool *is_kept = g_new0(bool, length);
    struct name_cut cut = {name, length, width, differs, is_kept, NULL};
    size_t last = find_differences(&cut, names);
    g_autofree char *shared = g_strndup(name, last);
    if (draw_width(shared) + DIFFERENCE_WIDTH <= width) {
        return g_strdup(name);
    }
    /* The room goes in turn to the differences, their words, what follows the last one, the words
     * before it, and the start. */
    cut.text = g_string_new(name);
    keep_differences(&cut, is_within_character);
    keep_differences(&cut, is_within_word);
    keep_onward(&cut, last);
    while (last > 0 && keep(&cut, is_within_word, last - 1)) {
        last = start_of(is_within_word, name, last - 1);
    }
    keep_onward(&cut, 0);
    return g_string_free(cut.text, false);
}

void alike_draw(const struct alike_names *names, struct area area, enum align align, enum role role,
                const char *name)
{
    g_autofree char *cut = alike_cut(names, name, area.width);
    draw_aligned(area, align, role, cut);
}
