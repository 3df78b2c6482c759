#include "base/ini.h"

#include "base/file.h"
#include "base/text.h"

#include <ini.h>
#include <string.h>

#define PROSE_KEYS "description title advice unavailable"

/* inih cuts section names at 49 bytes, says nothing of a section without keys, and does not tell a
 * continuation from a repeated key. Feeding it the lines lets us see all three. */
struct ini_parse {
    const char *next, *end;
    int line;
    bool is_ascii, line_is_indented;
    char *kind, *name;
    GString *key, *value; /* the entry that may still be continued */
    int key_line;
    ini_visitor *visit;
    void *context;
    GError *error;
    int error_line;
};

const char *ini_comment_hint(const char *value)
{
    return strstr(value, " #") || strstr(value, "\t#") ? "; a comment needs a space after its #"
                                                       : "";
}

static void visit_entry(struct ini_parse *reading, const char *key, const char *value, int line)
{
    const struct ini_entry entry = {reading->kind, reading->name, key, value, line};
    if (!reading->error && !reading->visit(&entry, reading->context, &reading->error)) {
        reading->error_line = line;
    }
}

static void finish_entry(struct ini_parse *reading)
{
    if (reading->key_line > 0) {
        visit_entry(reading, reading->key->str, reading->value->str, reading->key_line);
        reading->key_line = 0;
    }
}

static void refuse_line(struct ini_parse *reading, const char *cause)
{
    if (!reading->error) {
        error_failed(&reading->error, "%s", cause);
        reading->error_line = reading->line;
    }
}

static void start_section(struct ini_parse *reading, const char *header)
{
    finish_entry(reading);
    const char *close = strchr(header, ']');
    if (!close) {
        refuse_line(reading, "the section has no closing ]");
        return;
    }
    /* inih ignores the rest of the line. */
    if (!strchr("#;", close[1 + strspn(close + 1, " \t\r\n")])) {
        refuse_line(reading, "text follows the ]; give each key a line of its own");
        return;
    }
    g_autofree char *title = g_strstrip(g_strndup(header, (size_t)(close - header)));
    const size_t kind_length = strcspn(title, " \t");
    g_free(reading->kind);
    g_free(reading->name);
    reading->kind = g_ascii_strdown(title, (gssize)kind_length);
    reading->name = g_strchug(g_strdup(title + kind_length));
    visit_entry(reading, NULL, "", reading->line);
}

/* Text that is pasted from a web page has no-break spaces. */
static void copy_with_plain_spaces(char *to, const char *from, size_t length)
{
    static const char no_break[] = "\u00a0";
    const char *end = from + length;
    for (const char *at; (at = memmem(from, (size_t)(end - from), no_break, strlen(no_break)));) {
        to = stpcpy(mempcpy(to, from, (size_t)(at - from)), " ");
        from = at + strlen(no_break);
    }
    *(char *)mempcpy(to, from, (size_t)(end - from)) = '\0';
}

static char *read_line(char *line, int size, void *stream)
{
    struct ini_parse *reading = stream;
    if (reading->next == reading->end || reading->error) {
        return NULL;
    }
    const size_t left = (size_t)(reading->end - reading->next);
    const char *newline = memchr(reading->next, '\n', left);
    const size_t length = newline ? (size_t)(newline - reading->next) + 1 : left;
    reading->line++;
    if (length >= (size_t)size) {
        refuse_line(reading, "the line is longer than the limit of 64 KiB");
        return NULL;
    }
    if (reading->is_ascii) {
        *(char *)mempcpy(line, reading->next, length) = '\0';
    } else if (g_utf8_validate_len(reading->next, length, NULL)) {
        copy_with_plain_spaces(line, reading->next, length);
    } else {
        refuse_line(reading, "this is not UTF-8 text; save the file as UTF-8");
        return NULL;
    }
    reading->next += length;
    /* A first line that is a comment would otherwise hide the whole file. */
    const char *cr = strchr(line, '\r');
    if (cr && cr[strspn(cr, " \t\r\n")]) {
        refuse_line(reading, "a line ends in CR alone; save the file with LF or CRLF");
        return NULL;
    }

    const char *start = reading->line == 1 && g_str_has_prefix(line, "\ufeff") ? line + 3 : line;
    const size_t indent = strspn(start, " \t\v\f\r");
    reading->line_is_indented = indent > 0;
    if (start[indent] == '[' && !(indent > 0 && reading->key_line > 0)) {
        start_section(reading, start + indent + 1);
    }
    return line;
}

/* inih's own inline comments would cut prose, a formula's #literal and a #rrggbb colour. */
static size_t length_without_comment(const char *key, const char *value)
{
    size_t kept = 0;
    if (!strpbrk(value, ";#") || text_list_has(PROSE_KEYS, key)) {
        return strlen(value);
    }
    for (size_t i = 0; value[i]; i++) {
        const bool is_mark = value[i] == ';' || (value[i] == '#' && strchr("# \t", value[i + 1]));
        if (is_mark && (i == 0 || kept < i)) {
            break;
        }
        kept = g_ascii_isspace(value[i]) ? kept : i + 1;
    }
    return kept;
}

static int take_value(void *stream, const char *section, const char *key, const char *value)
{
    (void)section;
    struct ini_parse *reading = stream;
    if (!reading->kind) {
        refuse_line(reading, "a key comes before the first [section]");
    } else if (reading->line_is_indented && reading->key_line > 0) {
        if (reading->value->len > 0) {
            g_string_append_c(reading->value, '\n');
        }
        g_string_append_len(reading->value, value,
                            (gssize)length_without_comment(reading->key->str, value));
    } else {
        finish_entry(reading);
        g_string_ascii_down(g_string_assign(reading->key, key));
        g_string_append_len(g_string_truncate(reading->value, 0), value,
                            (gssize)length_without_comment(key, value));
        reading->key_line = reading->line;
    }
    return 1;
}

/* Eight bytes at a time: checking the built-in files line by line would be a sixth of start-up. */
static bool is_ascii(const char *text, size_t size)
{
    uint64_t bits = 0;
    uint64_t word = 0;
    size_t at = 0;
    for (; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        bits |= word;
    }
    memcpy(&word, text + at, size - at);
    return !((bits | word) & UINT64_C(0x8080808080808080)) && !memchr(text, '\0', size);
}

bool ini_visit_text(const char *path, const char *text, size_t size, ini_visitor *visit,
                    void *context, GError **error)
{
    ini_allow_inline_comments = false;
    ini_stop_on_first_error = true;
    ini_max_line = INI_MAX_LINE_SIZE;

    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) value = g_string_new(NULL);
    struct ini_parse reading = {.next = text,
                                .end = text + size,
                                .is_ascii = is_ascii(text, size),
                                .key = key,
                                .value = value,
                                .visit = visit,
                                .context = context};
    const int bad_line = ini_parse_stream(read_line, &reading, take_value, &reading);
    finish_entry(&reading);
    if (bad_line != 0) {
        refuse_line(&reading, "expected [section], key = value, or an indented continuation");
    }
    g_free(reading.kind);
    g_free(reading.name);
    if (reading.error) {
        g_propagate_prefixed_error(error, reading.error, "%s:%d: ", path, reading.error_line);
        return false;
    }
    return true;
}

bool ini_visit_file(const char *path, ini_visitor *visit, void *context, GError **error)
{
    size_t size = 0;
    g_autofree char *text = file_read(path, INI_MAX_FILE_SIZE, &size, error);
    return text && ini_visit_text(path, text, size, visit, context, error);
}

bool ini_parse_flag(const struct ini_entry *entry, bool *flag, GError **error)
{
    *flag = text_list_has("yes true on 1", entry->value);
    return *flag || text_list_has("no false off 0", entry->value) ||
           error_failed(error, "%s is '%s'; expected yes or no%s", entry->key, entry->value,
                        ini_comment_hint(entry->value));
}

void ini_append_value(GString *out, const char *key, const char *value)
{
    g_auto(GStrv) lines = g_strsplit(value, "\n", -1);
    g_string_append_printf(out, "%s =", key);
    for (char **line = lines; *line; line++) {
        /* A continuation that starts like a comment would be lost, so it stays on its line. */
        const char *text = g_strstrip(*line);
        const bool stays = line == lines || strchr("#;", text[0]);
        g_string_append(out, stays ? " " : "\n  ");
        text_append_escaped(out, text);
    }
    g_string_append_c(out, '\n');
}
