/* Reads an EVolve trace: a Pentium's or an Athlon's counters for each interval and collection of a
 * Java VM. */
#include "backend/files/reader.h"
#include "backend/files/scan.h"

#include <inttypes.h>
#include <string.h>

enum {
    TITLE_LINES = 5,
    P6_COUNTERS = 2, /* a trace with more events is from an Athlon */
    MAX_CODES = 8,
    MAX_FIELDS = MAX_CODES + 2, /* with the position and the cycles */
};

struct evolve {
    struct reader reader;
    struct input *input;
    size_t field_count;
    char *held_line;     /* the first record, which read_header has read already */
    uint64_t records[2]; /* how many I (interval) and G (collection) records were read */
    bool ends_with_counts;
    uint64_t counts[2]; /* how many of each the trace's last line says there are */
};

/* The number of counts after a record's tag; 0 for any other line. */
static size_t scan_record(const char *line, uint64_t fields[MAX_FIELDS])
{
    if (*line != 'I' && *line != 'G') {
        return 0;
    }
    size_t count = 0;
    for (char *at = scan_word_end(line); *at; count++) {
        if (count == MAX_FIELDS || !scan_count(&at, &fields[count])) {
            return 0;
        }
    }
    return count;
}

static bool scan_two_integers(const char *at, uint64_t counts[2])
{
    size_t found = 0;
    while (at && *(at += strcspn(at, "0123456789"))) {
        at = found < 2 ? scan_decimal(at, &counts[found++]) : NULL;
    }
    return at && found == 2;
}

/* Takes a line that is no record. The trace's last line gives the two numbers of records in words
 * that are not documented, so any line with just two integers may be it, even after an I or G. */
static bool pass_line(struct evolve *evolve, const char *line, GError **error)
{
    evolve->ends_with_counts = scan_two_integers(line, evolve->counts);
    const char *tab = strchr(line, '\t');
    const bool is_like_record = (*line == 'I' || *line == 'G') && tab && strpbrk(tab, "0123456789");
    return !is_like_record || evolve->ends_with_counts ||
           input_fail(evolve->input, error,
                      "a record takes a position, a count for each event and the cycles, as whole "
                      "numbers below 2^64");
}

static bool check_end(const struct evolve *evolve, GError **error)
{
    if (!evolve->ends_with_counts) {
        return input_fail(evolve->input, error,
                          "the last line does not give the numbers of I and G records; the trace "
                          "is incomplete");
    }
    return memcmp(evolve->counts, evolve->records, sizeof evolve->counts) == 0 ||
           input_fail(evolve->input, error,
                      "the last line gives %" PRIu64 " I and %" PRIu64
                      " G records, but the trace has %" PRIu64 " and %" PRIu64,
                      evolve->counts[0], evolve->counts[1], evolve->records[0], evolve->records[1]);
}

static bool take_record(struct evolve *evolve, bool is_gc, const uint64_t *fields, GError **error)
{
    struct frame_builder *frames = &evolve->reader.setup->frames;
    if (fields[0] < frames->frame.end) {
        return input_fail(evolve->input, error, "the position goes back from %" PRIu64,
                          frames->frame.end);
    }
    g_assert(frames->width == evolve->field_count - 1);
    struct reading *readings = frame_builder_readings(frames, 0);
    for (size_t i = 1; i < evolve->field_count; i++) {
        readings[i - 1].value = fields[i];
    }
    frame_builder_finish(frames, fields[0])->phase = is_gc ? "gc" : "interval";
    evolve->records[is_gc]++;
    evolve->ends_with_counts = false;
    return true;
}

static bool read_evolve(struct reader *reader, const struct frame **frame, GError **error)
{
    struct evolve *evolve = (struct evolve *)reader;
    for (;;) {
        char *line = g_steal_pointer(&evolve->held_line);
        if (!line && !input_line(evolve->input, &line, error)) {
            return false;
        }
        if (!line) {
            *frame = NULL;
            return check_end(evolve, error);
        }
        line = scan_blanks(line);
        uint64_t fields[MAX_FIELDS] = {0};
        if (scan_record(line, fields) == evolve->field_count) {
            *frame = &reader->setup->frames.frame;
            return take_record(evolve, *line == 'G', fields, error);
        }
        if (*line && !pass_line(evolve, line, error)) {
            return false;
        }
    }
}

static void add_event(struct schema *schema, const struct core *core, uint64_t code)
{
    const struct event *found = NULL;
    for (size_t i = 0; i < core->events->len && !found; i++) {
        const struct event *event = g_ptr_array_index(core->events, i);
        found =
            event->has_code && !event->pmu && !event->base && event->code == code ? event : NULL;
    }
    g_autofree char *raw = g_strdup_printf("r%02" PRIx64, code);
    reader_add_count(schema, found ? found->name : raw, found);
}

static bool make_schema(struct evolve *evolve, const uint64_t *codes, size_t count, GError **error)
{
    struct reader_setup *setup = evolve->reader.setup;
    const struct core *core = reader_core(setup, count > P6_COUNTERS ? "athlon" : "p6", error);
    if (!core) {
        return false;
    }
    struct schema *schema = reader_new_schema(setup, core, NULL, AXIS_POSITION);
    reader_set_schema(&evolve->reader, schema);
    for (size_t i = 0; i < count; i++) {
        add_event(schema, core, codes[i]);
    }
    reader_add_count(schema, "cycles", core_find_event(core, "cycles"));
    reader_add_ratios(schema, setup->catalog);
    evolve->field_count = count + 2;
    frame_builder_start(&setup->frames, schema); /* each record overwrites the same readings */
    return true;
}

/* After five lines of title come the event codes and then the interval, one number to a line. An
 * editor may have dropped an empty line of the title, so if the first record has more counts than
 * there are codes, numbers from within the first five lines are codes too. */
static bool read_header(struct evolve *evolve, GError **error)
{
    struct input *input = evolve->input;
    uint64_t numbers[TITLE_LINES + MAX_CODES + 1], fields[MAX_FIELDS];
    size_t count = 0, in_title = 0, field_count = 0;
    for (char *line = NULL; field_count < 3;) {
        if (!input_line(input, &line, error)) {
            return false;
        }
        if (!line) {
            break;
        }
        char *at = line = scan_blanks(line);
        uint64_t number = 0;
        if (scan_count(&at, &number) && !*at) {
            if (count - in_title > MAX_CODES) {
                return input_fail(input, error, "more than the limit of %d event codes", MAX_CODES);
            }
            numbers[count++] = number;
            in_title += input->line <= TITLE_LINES;
        } else if (count > in_title && (field_count = scan_record(line, fields)) >= 3) {
            evolve->held_line = line;
        } else if (count > in_title && *line && !pass_line(evolve, line, error)) {
            return false;
        }
    }
    const size_t used = MAX(count - in_title, evolve->held_line ? MIN(field_count - 1, count) : 0);
    return used >= 2 ? make_schema(evolve, numbers + count - used, used - 1, error)
                     : input_fail(input, error, "no event codes and interval after line 5");
}

struct reader *evolve_open(struct reader_setup *setup, GError **error)
{
    static const struct reader_ops ops = {.read = read_evolve};
    struct evolve *evolve = g_new(struct evolve, 1);
    *evolve = (struct evolve){.reader = {.ops = &ops, .setup = setup}, .input = setup->input};
    return reader_if(read_header(evolve, error), &evolve->reader);
}
