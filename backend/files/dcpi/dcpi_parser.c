#include "backend/files/dcpi/dcpi_parser.h"

#include "backend/files/scan.h"
#include "base/number.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

#define ADDRESS_SIZE sizeof "0xffffffffffffffff"

enum {
    MAX_COLUMNS = 4096
};

struct dcpi_parser {
    struct dcpi_file *file;
    struct input *input;
    const struct core *core;
    const struct file_options *options;
    const struct profile_derivation *derivation;
    uint64_t text_start, text_size, highest_address;
    uint64_t events; /* the sum over all columns; if it fits, so does any smaller sum */
    struct alpha_text *text;
    bool has_data;
};

static bool cut_last_number(char *text, uint64_t *number)
{
    char *colon = strrchr(text, ':');
    if (!colon || !number_parse_count(colon + 1, number)) {
        return false;
    }
    *colon = '\0';
    return true;
}

static bool take_column(struct dcpi_parser *parser, char *at, GError **error)
{
    struct input *input = parser->input;
    struct dcpi_column column = {.line = input->line};
    char *name = scan_count(&at, &column.total) ? scan_word(&at) : NULL;
    if (!name || *at || !cut_last_number(name, &column.duty) ||
        !cut_last_number(name, &column.period) || column.period == 0 || column.duty == 0 ||
        column.duty > DCPI_FULL_DUTY) {
        return input_fail(input, error, "not 'event TOTAL NAME:PERIOD:DUTY' with a duty of 1 to %d",
                          DCPI_FULL_DUTY);
    }
    if (parser->file->columns->len == MAX_COLUMNS) {
        return input_fail(input, error, "more than the limit of %d columns", MAX_COLUMNS);
    }
    uint64_t events = 0;
    if (__builtin_mul_overflow(column.total, column.period, &events) ||
        __builtin_add_overflow(parser->events, events, &parser->events)) {
        return input_fail(input, error, "samples times periods pass 64 bits");
    }
    g_autoptr(GError) cause = NULL;
    if (!dcpi_filter_of_column(parser->core, name, &column.filter, &cause)) {
        return input_fail(input, error, "%s", cause->message);
    }
    column.name = g_strdup(name);
    g_array_append_val(parser->file->columns, column);
    return true;
}

static bool take_header(struct dcpi_parser *parser, char *at, GError **error)
{
    const char *key = scan_word(&at);
    if (parser->has_data) {
        return input_fail(parser->input, error, "'%.40s' is no address; a file holds one profile",
                          key);
    }
    const bool is_start = text_equal_caseless(key, "text_start");
    if (is_start || text_equal_caseless(key, "text_size")) {
        return number_parse_count(at, is_start ? &parser->text_start : &parser->text_size) ||
               input_fail(parser->input, error, "%s takes a number, not '%.40s'", key, at);
    }
    if (text_equal_caseless(key, "name")) {
        g_free(parser->file->name);
        parser->file->name = g_strdup(at);
    }
    return !text_equal_caseless(key, "event") || take_column(parser, at, error);
}

static bool classify(struct dcpi_parser *parser, uint64_t address, enum alpha_class *class,
                     GError **error)
{
    const char *image = parser->options->image;
    if (!parser->text &&
        !(parser->text = alpha_text_new(image, parser->text_start, parser->text_size, error))) {
        return false;
    }
    return alpha_text_class(parser->text, address, class) ||
           input_fail(parser->input, error, "%s has no instruction at 0x%" PRIx64, image, address);
}

/* Fills `room` from its end. printf would take longer than reading the line did. */
static const char *print_address(char room[ADDRESS_SIZE], uint64_t address)
{
    char *at = room + ADDRESS_SIZE;
    *--at = '\0';
    do {
        *--at = "0123456789abcdef"[address % 16];
    } while (address /= 16);
    *--at = 'x';
    *--at = '0';
    return at;
}

/* Call it once all columns are known. */
static void end_header(struct dcpi_parser *parser)
{
    if (!parser->has_data && parser->options->with_profile) {
        parser->file->profile = profile_new_derived(
            parser->file->columns->len + (parser->options->image != NULL), parser->derivation);
    }
    parser->has_data = true;
}

/* Addresses mostly rise, and a new one needs no search. */
static uint64_t *find_slots(struct dcpi_parser *parser, uint64_t address)
{
    const struct dcpi_file *file = parser->file;
    struct stacks *stacks = profile_stacks(file->profile);
    const bool is_new = address > parser->highest_address;
    char room[ADDRESS_SIZE];
    const struct place *place = (is_new ? places_add : places_find)(
        stacks->places, print_address(room, address), file->name ? file->name : "");
    parser->highest_address = MAX(parser->highest_address, address);
    return (is_new ? profile_add : profile_find)(file->profile, stacks_of_place(stacks, place),
                                                 NULL)
        ->counts;
}

static bool take_data(struct dcpi_parser *parser, char *at, GError **error)
{
    struct dcpi_file *file = parser->file;
    uint64_t address = 0;
    enum alpha_class class = ALPHA_OTHER;
    end_header(parser);
    if (!scan_count(&at, &address)) {
        return input_fail(parser->input, error, "'%.40s' is no address", scan_word(&at));
    }
    if (parser->options->image && !classify(parser, address, &class, error)) {
        return false;
    }
    uint64_t *slots = file->profile ? find_slots(parser, address) : NULL;
    size_t count = 0;
    for (uint64_t samples = 0; count < file->columns->len && scan_count(&at, &samples); count++) {
        uint64_t *sum = &dcpi_file_column(file, count)->samples[class];
        if (__builtin_add_overflow(*sum, samples, sum)) {
            return input_fail(parser->input, error, "the samples add up to more than 64 bits");
        }
        if (slots) {
            slots[count] += samples;
        }
    }
    if (slots && parser->options->image) {
        slots[file->columns->len] = class;
    }
    return (count == file->columns->len && !*at) ||
           input_fail(parser->input, error,
                      "an address takes %u whole numbers, one for each event line",
                      file->columns->len);
}

static bool check_totals(const struct dcpi_parser *parser, GError **error)
{
    for (size_t i = 0; i < parser->file->columns->len; i++) {
        const struct dcpi_column *column = dcpi_file_column(parser->file, i);
        uint64_t sum = 0;
        for (size_t kind = 0; kind < ALPHA_CLASS_COUNT; kind++) {
            sum += MIN(column->samples[kind], UINT64_MAX - sum);
        }
        if (sum != column->total) {
            parser->input->line = column->line;
            return input_fail(parser->input, error,
                              "the total is %" PRIu64 ", but the column adds up to %" PRIu64
                              "; the file is incomplete",
                              column->total, sum);
        }
    }
    return parser->file->columns->len > 0 ||
           input_fail(parser->input, error, "the file ends before any event line");
}

static bool read_lines(struct dcpi_parser *parser, GError **error)
{
    for (char *line = NULL; input_line(parser->input, &line, error);) {
        if (!line) {
            end_header(parser);
            return check_totals(parser, error);
        }
        line = scan_blanks(line);
        const bool is_data = line[0] == '0' && g_ascii_tolower(line[1]) == 'x';
        if (*line && *line != '#' && !(is_data ? take_data : take_header)(parser, line, error)) {
            return false;
        }
    }
    return false;
}

bool dcpi_file_read(struct dcpi_file *file, struct input *input, const struct core *core,
                    const struct file_options *options, const struct profile_derivation *derivation,
                    GError **error)
{
    *file = (struct dcpi_file){.columns = g_array_new(false, false, sizeof(struct dcpi_column))};
    struct dcpi_parser parser = {
        .file = file, .input = input, .core = core, .options = options, .derivation = derivation};
    const bool done = read_lines(&parser, error);
    g_clear_pointer(&parser.text, alpha_text_free);
    return done;
}

void dcpi_file_clear(struct dcpi_file *file)
{
    for (size_t i = 0; i < file->columns->len; i++) {
        g_free(dcpi_file_column(file, i)->name);
    }
    g_array_unref(file->columns);
    g_free(file->name);
}
