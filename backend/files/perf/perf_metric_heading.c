/* The heading of perf stat's text under --metric-only. Each name is padded to 20 characters and may
 * have spaces, so only its words tell where a longer one begins. */
#include "backend/files/perf/perf_line.h"

#include "backend/files/scan.h"
#include "base/text.h"

#include <string.h>

enum {
    NAME_WIDTH = 20,
    UNIT_GAP = 2 /* between a unit and its metric, as in "%  tma_retiring" */
};

struct heading_word {
    const char *text;
    size_t length;
};

static struct heading_word word_at(const char *at)
{
    at = scan_blanks(at);
    return (struct heading_word){at, (size_t)(scan_word_end(at) - at)};
}

static struct heading_word word_after(struct heading_word word)
{
    return word_at(word.text + word.length);
}

static size_t gap_after(struct heading_word word)
{
    return (size_t)(word_after(word).text - word.text) - word.length;
}

static bool is_among(struct heading_word word, const char *list)
{
    g_autofree char *text = g_strndup(word.text, word.length);
    return word.length > 0 && text_list_has(list, text);
}

static bool is_identifier(struct heading_word word)
{
    return memchr(word.text, '_', word.length) != NULL;
}

/* A name that is one short of the width has the same gap before it. It is taken for such, and a
 * wrong guess gives more names than numbers, which is refused. */
static bool is_unit(struct heading_word word)
{
    const struct heading_word next = word_after(word);
    if (is_among(word, "%")) {
        return true;
    }
    return gap_after(word) == UNIT_GAP && !is_among(next, "%") &&
           (is_identifier(next) ? next.length != NAME_WIDTH - 1 : gap_after(next) != 1);
}

/* Of perf's own phrases, the long ones begin with these words or are "EVENT of all ...". */
static bool begins_name(struct heading_word word)
{
    const struct heading_word next = word_after(word);
    return is_among(word, "% stalled frontend backend") || is_identifier(word) ||
           is_among(next, "of") || (is_unit(word) && is_identifier(next));
}

static struct heading_word last_word_of_name(struct heading_word word)
{
    if (is_unit(word)) {
        return word_after(word);
    }
    while (gap_after(word) == 1 && word_after(word).length > 0 &&
           (is_among(word_after(word), "of") ||
            (!is_identifier(word) && !begins_name(word_after(word))))) {
        word = word_after(word);
    }
    return word;
}

void perf_metric_heading_read(const char *text, struct perf_layout *layout)
{
    struct heading_word word = word_at(text);
    while (is_among(word, "# time cpu core die socket node cluster cache cpus comm-pid cgroup")) {
        word = word_after(word);
    }
    GPtrArray *names = g_ptr_array_new_null_terminated(1, NULL, true);
    while (word.length > 0 && names->len < PERF_MAX_METRICS) {
        const struct heading_word last = last_word_of_name(word);
        g_ptr_array_add(names, g_strndup(word.text, (size_t)(last.text - word.text) + last.length));
        word = word_after(last);
    }
    g_strfreev(layout->metric_names);
    layout->metric_names = (char **)g_ptr_array_free(names, false);
}
