/* inih tells blank lines, comments, keys and continuations apart, and finds syntax errors. Its
 * limits are fixed when it is compiled: by default it takes 199 bytes of a line and 49 of a section
 * name, says nothing of a section without keys, and cuts even prose at " ;". So it is given each
 * line up to its = or :, and values and section names are taken from the whole line. */
#include "base/ini.h"

#include "base/file.h"
#include "base/input.h"
#include "base/text.h"

#include <ini.h>
#include <string.h>

#define PROSE_KEYS "description label title advice unavailable"
#define SPACES " \t\v\f\r\n"

/* inih's default buffer holds a longer key, so that one which was cut is noticed. */
enum {
    MAX_KEY_LENGTH = 190
};

struct ini_parse {
    struct input *input;
    bool is_ascii;
    int line;          /* the number of the current line, or of the line that has the error */
    char *text;        /* the current line */
    bool may_continue; /* it is indented, and `key` is still open */
    char *kind, *name;
    GString *key, *value;
    int key_line; /* 0 once the entry has been visited */
    ini_visitor *visit;
    void *context;
    GError *error;
};

const char *ini_comment_hint(const char *value)
{
    return strstr(value, " #") || strstr(value, "\t#") ? "; a comment needs a space after its #"
                                                       : "";
}

static bool visit_entry(struct ini_parse *parse, const char *key, const char *value, int line)
{
    const struct ini_entry entry = {parse->kind, parse->name, key, value, line};
    if (!parse->error && !parse->visit(&entry, parse->context, &parse->error)) {
        parse->line = line;
    }
    return !parse->error;
}

static bool finish_entry(struct ini_parse *parse)
{
    const int line = parse->key_line;
    parse->key_line = 0;
    return line == 0 || visit_entry(parse, parse->key->str, parse->value->str, line);
}

static bool start_section(struct ini_parse *parse, char *title)
{
    char *close = strchr(title, ']');
    if (!close) {
        return error_failed(&parse->error, "the section has no closing ]");
    }
    if (!strchr("#;", close[1 + strspn(close + 1, SPACES)])) {
        return error_failed(&parse->error, "text follows the ]; give each key a line of its own");
    }
    *close = '\0';
    const size_t kind_length = strcspn(g_strstrip(title), " \t");
    g_free(parse->kind);
    g_free(parse->name);
    parse->kind = g_ascii_strdown(title, (gssize)kind_length);
    parse->name = g_strchug(g_strdup(title + kind_length));
    return visit_entry(parse, NULL, "", parse->line);
}

/* False after the last line, and on an error. */
static bool take_line(struct ini_parse *parse)
{
    struct input *input = parse->input;
    const bool is_text = input_line(input, &parse->text, NULL);
    if (is_text && !parse->text) {
        return false;
    }
    parse->line++;
    /* input_line fails only on a NUL byte or a very long line, and leaves that line unread. */
    const size_t length = is_text ? input->last.size : strcspn(input->data, "\n");
    if (length + 1 >= INI_MAX_LINE_SIZE) {
        return error_failed(&parse->error, "the line is longer than the limit of 64 KiB");
    }
    if (!is_text || (!parse->is_ascii && !g_utf8_validate_len(parse->text, length, NULL))) {
        return error_failed(&parse->error, "this is not UTF-8 text; save the file as UTF-8");
    }
    /* Text that is pasted from a web page has no-break spaces. */
    if (!parse->is_ascii) {
        g_auto(GStrv) parts = g_strsplit(parse->text, "\u00a0", -1);
        g_autofree char *plain = g_strjoinv(" ", parts);
        g_strlcpy(parse->text, plain, length + 1);
    }
    /* hwtop edits some INI files, and finds their lines by LF. */
    return (input->line_end != '\r' && !strchr(parse->text, '\r')) ||
           error_failed(&parse->error, "a line ends in CR alone; save the file with LF or CRLF");
}

static char *read_line_start(char *buffer, int size, void *stream)
{
    struct ini_parse *parse = stream;
    if (parse->error || !take_line(parse)) {
        return NULL;
    }
    char *start = parse->text + strspn(parse->text, SPACES);
    parse->may_continue = start > parse->text && parse->key_line > 0;
    const bool is_section = *start == '[' && !parse->may_continue;
    if (is_section && !(finish_entry(parse) && start_section(parse, start + 1))) {
        return NULL;
    }
    /* One character stands for any indent. A full buffer would make inih ask for the line's rest.
     */
    const char *given = is_section ? "[]" : start - parse->may_continue;
    const size_t key_length = strcspn(given, "=:");
    char *separator = mempcpy(buffer, given, MIN(key_length, (size_t)size - 3));
    separator[0] = given[key_length];
    separator[1] = '\0';
    return buffer;
}

/* A # needs a space after it, to tell it from a formula's #literal and a #rrggbb colour. */
static void append_without_comment(GString *out, const char *key, const char *value)
{
    const char *end = value + strcspn(value, ";#");
    while (*end && !((end == value || g_ascii_isspace(end[-1])) &&
                     (*end == ';' || strchr("#" SPACES, end[1])))) {
        end += 1 + strcspn(end + 1, ";#");
    }
    end += *end && text_list_has(PROSE_KEYS, key) ? strlen(end) : 0;
    while (end > value && strchr(SPACES, end[-1])) {
        end--;
    }
    g_string_append_len(out, value, end - value);
}

static int take_value(void *stream, const char *section G_GNUC_UNUSED, const char *key,
                      const char *cut_value G_GNUC_UNUSED)
{
    struct ini_parse *parse = stream;
    const char *value = parse->text;
    if (!parse->kind) {
        error_failed(&parse->error, "a key comes before the first [section]");
    } else if (!parse->may_continue && strlen(key) > MAX_KEY_LENGTH) {
        error_failed(&parse->error, "the key is longer than the limit of %d bytes", MAX_KEY_LENGTH);
    } else if (!parse->may_continue) {
        finish_entry(parse);
        g_string_ascii_down(g_string_assign(parse->key, key));
        g_string_truncate(parse->value, 0);
        parse->key_line = parse->line;
        value += strcspn(value, "=:") + 1;
    } else if (parse->value->len > 0) {
        g_string_append_c(parse->value, '\n');
    }
    append_without_comment(parse->value, parse->key->str, value + strspn(value, SPACES));
    return 1;
}

/* Eight bytes at a time: checking the built-in files line by line would be a tenth of start-up. */
static bool is_ascii(const char *text, size_t size)
{
    uint64_t bits = 0, word = 0;
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        bits |= word;
    }
    memcpy(&word, text + size - size % sizeof word, size % sizeof word);
    return !((bits | word) & UINT64_C(0x8080808080808080));
}

bool ini_visit_text(const char *path, const char *text, size_t size, ini_visitor *visit,
                    void *context, GError **error)
{
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) value = g_string_new(NULL);
    struct ini_parse parse = {.input = input_new_text(text, size, path),
                              .is_ascii = is_ascii(text, size),
                              .key = key,
                              .value = value,
                              .visit = visit,
                              .context = context};
    /* inih reads on after a syntax error, which may be the cause of any other error. */
    const int bad_line = ini_parse_stream(read_line_start, &parse, take_value, &parse);
    if (bad_line != 0) {
        g_clear_error(&parse.error);
        error_failed(&parse.error, "expected [section], key = value, or an indented continuation");
        parse.line = bad_line;
    }
    finish_entry(&parse);
    input_free(parse.input);
    g_free(parse.kind);
    g_free(parse.name);
    if (parse.error) {
        g_propagate_prefixed_error(error, parse.error, "%s:%d: ", path, parse.line);
    }
    return !parse.error;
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
