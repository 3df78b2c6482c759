#include "eventdb/label.h"

#include <string.h>

/* Vendors begin with such words, in this order, as in "This event counts the number of". */
static const char *const OPENINGS[] = {"this event ", "this counter ",    "the counter ",
                                       "counts ",     "count of ",        "count ",
                                       "the ",        "total number of ", "number of "};

static const char *skip_opening(const char *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(OPENINGS); i++) {
        const size_t length = strlen(OPENINGS[i]);
        text += g_ascii_strncasecmp(text, OPENINGS[i], length) == 0 ? length : 0;
    }
    return text;
}

/* A full stop before a small letter, as in "e.g. loads", ends no sentence. */
static size_t sentence_length(const char *text)
{
    const char *stop = strchr(text, '.');
    while (stop && stop[1] && (stop[1] != ' ' || g_ascii_islower(stop[2]))) {
        stop = strchr(stop + 1, '.');
    }
    return stop ? (size_t)(stop - text) : strlen(text);
}

/* Cuts after a whole word, unless that would lose more than half. Takes `label`. */
static char *shorten(char *label)
{
    if (g_utf8_strlen(label, -1) <= LABEL_MAX_DERIVED) {
        return label;
    }
    const char *limit = g_utf8_offset_to_pointer(label, LABEL_MAX_DERIVED - 1);
    const char *space = g_strrstr_len(label, limit - label + 1, " ");
    const char *end = space && space - label > LABEL_MAX_DERIVED / 2 ? space : limit;
    end -= strchr(",;:", end[-1]) != NULL;
    char *cut = g_strdup_printf("%.*s…", (int)(end - label), label);
    g_free(label);
    return cut;
}

char *event_label(const struct event *event)
{
    if (*event->label) {
        return g_strdup(event->label);
    }
    /* The kernel describes nothing, so the descriptions of its events are all alike. */
    const char *text = event->origins == ORIGIN_KERNEL ? "" : skip_opening(event->description);
    char *label = g_strstrip(g_utf8_make_valid(text, (gssize)sentence_length(text)));
    if (!*label) {
        g_free(label);
        return g_strdup(event->name);
    }
    /* Words such as "iTLB" and "x87" keep their case. */
    if (g_ascii_islower(label[1])) {
        label[0] = g_ascii_toupper(label[0]);
    }
    return shorten(label);
}
