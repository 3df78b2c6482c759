/* hwtop compare: runs commands in turn until it is clear how they differ. */
#include "backend/compare/rounds_report.h"
#include "base/number.h"
#include "cli/compared_commands.h"
#include "cli/interrupt.h"

#include <inttypes.h>
#include <math.h>

#define DEFAULT_TIME_NS (10 * NS_PER_SECOND)
/* Quick commands are run this long even if the answer is clear, so that it is precise too. */
#define LEAST_TIME_NS NS_PER_SECOND
#define PROGRESS_NS (100 * NS_PER_MS)

enum {
    LEAST_ROUNDS = 3,
    ENOUGH_SAMPLES = 5000,
    BAR_WIDTH = 24
};

/* When a series of rounds is to end. */
struct pace {
    const char *activity;
    uint64_t fixed_count; /* or 0 */
    uint64_t least_count, count;
    uint64_t start, length, shown;
};

static struct pace pace_of(const struct options *options, const char *activity,
                           uint64_t least_count)
{
    return (struct pace){.activity = activity,
                         .fixed_count = options->repeat ? options->repeat : options->simulate,
                         .least_count = least_count,
                         .start = number_now_ns(),
                         .length = options->max_time_ns ? options->max_time_ns : DEFAULT_TIME_NS};
}

/* Shows the progress, and tells whether another round is due. */
static bool goes_on(struct pace *pace)
{
    const uint64_t now = number_now_ns();
    const double done = pace->fixed_count ? (double)pace->count / (double)pace->fixed_count
                                          : MIN((double)(now - pace->start) / (double)pace->length,
                                                (double)pace->count / (double)pace->least_count);
    if (done < 1 && now >= pace->shown + PROGRESS_NS) {
        g_autofree char *bar = g_strnfill((gsize)(done * BAR_WIDTH), '#');
        output_progress("[%-*s] %s, round %" PRIu64 " ", BAR_WIDTH, bar, pace->activity,
                        pace->count + 1);
        pace->shown = now;
    }
    return done < 1 && !interrupt_signal();
}

/* The order is random, so that nothing which comes and goes on the machine favours one command.
 * `values` gets those of each command, in the user's order. */
static bool run_round(struct compared_commands *compared, GArray *values, GError **error)
{
    g_autofree size_t *order = g_new0(size_t, compared->count);
    for (size_t i = 0; i < compared->count; i++) {
        const size_t other = (size_t)g_random_int_range(0, (gint32)i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct value));
    for (size_t i = 0; i < compared->count; i++) {
        if (!compared_commands_measure(compared, order[i], g_array_set_size(own, 0), error)) {
            return false;
        }
        g_array_set_size(values, (guint)compared->count * own->len);
        for (size_t row = 0; row < own->len; row++) {
            g_array_index(values, struct value, order[i] * own->len + row) =
                g_array_index(own, struct value, row);
        }
    }
    return true;
}

static bool measure(const struct options *options, struct compared_commands *compared,
                    struct rounds *rounds, GError **error)
{
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(struct value));
    if (!options->simulate) {
        output_progress("warming up ");
        run_round(compared, values, error);
    }
    struct pace pace = pace_of(options, "measuring", LEAST_ROUNDS);
    enum rounds_end end = ROUNDS_END_FIXED;
    while (!*error && end == ROUNDS_END_FIXED && goes_on(&pace) &&
           run_round(compared, values, error)) {
        rounds_add(rounds, compared->schema, &g_array_index(values, struct value, 0),
                   compared->is_asked_for);
        pace.count++;
        if (!pace.fixed_count && number_now_ns() - pace.start >= LEAST_TIME_NS &&
            rounds_are_clear(rounds, options->has_limit ? options->limit : NAN)) {
            end = ROUNDS_END_EARLY;
        }
    }
    if (!*error && rounds->count == 0) {
        return error_failed(error, "interrupted before the first round was complete");
    }
    if (!*error) {
        rounds_compare(rounds, end);
    }
    return !*error;
}

/* In runs of their own, so that sampling slows no measured one. */
static bool sample(const struct options *options, struct compared_commands *compared,
                   GError **error)
{
    struct pace pace = pace_of(options, "sampling", 1);
    for (uint64_t most = 0; (pace.fixed_count || most < ENOUGH_SAMPLES) && goes_on(&pace);
         pace.count++) {
        for (size_t i = 0; i < compared->count; i++) {
            const size_t command = (i + pace.count) % compared->count;
            if (!compared_commands_profile(compared, command, error)) {
                return !*error;
            }
            most = MAX(most, profile_totals(compared->all[command].profile.samples)->samples);
        }
    }
    return true;
}

static bool write_profiles(struct output *output, const struct compared_commands *compared,
                           GError **error)
{
    struct compared_profile sides[2];
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        const struct compared_command *command = &compared->all[i];
        const struct profile_export *export = &command->profile.export;
        sides[i] = (struct compared_profile){command->text, export->profile, export->query, false};
    }
    struct profile_report *report = profile_report_new(sides[0], sides[1], false, error);
    const bool done = report && profiles_write_changes(output, report, error);
    g_clear_pointer(&report, profile_report_free);
    return done;
}

/* A file holds one table, which with --by is that of the profiles. */
static bool write_results(struct output *output, const struct compared_commands *compared,
                          const struct rounds *rounds, GError **error)
{
    const bool has_profiles = compared->all[0].profiled != NULL;
    if (output->format == FORMAT_TABLE) {
        g_autoptr(GString) text = g_string_new(NULL);
        rounds_report_append(text, rounds);
        output_write(output, g_string_append(text, has_profiles ? "\n" : ""), error);
    } else {
        output_lines(rounds_report_sentences(rounds));
    }
    if (output->format != FORMAT_TABLE && !has_profiles) {
        struct table *table = rounds_report_table(rounds);
        output_write_table(output, table, error);
        table_free(table);
    }
    return !*error && (!has_profiles || write_profiles(output, compared, error));
}

static bool check_limit(const struct options *options, const struct rounds *rounds, GError **error)
{
    g_autoptr(GStrvBuilder) failures = g_strv_builder_new();
    for (guint i = 0; i < rounds->comparisons->len; i++) {
        char **remarks = NULL;
        g_auto(GStrv) lines =
            comparison_failures(rounds->comparisons->pdata[i], options->limit,
                                !options->simulate || options->items->len > 0, &remarks);
        output_lines(remarks);
        for (char **line = lines; *line; line++) {
            g_autofree char *named =
                g_strdup_printf("'%s': %s", options_operands(options)[i + 1], *line);
            g_strv_builder_add(failures, named);
        }
    }
    return output_check_limit(options, g_strv_builder_end(failures), error);
}

static bool lacks_peak(const struct rounds *rounds)
{
    for (guint i = 0; i < rounds->summaries->len; i++) {
        const struct series *peak = summary_find(rounds->summaries->pdata[i], "", "peak_rss");
        if (peak && peak->worst != STATUS_EXACT) {
            return true;
        }
    }
    return false;
}

static void mention_limits(const struct compared_commands *compared, const struct rounds *rounds)
{
    if (compared->uses_shell) {
        output_message("each command was run by /bin/sh, whose own cost is in the numbers");
    }
    for (size_t i = 0; i < compared->count; i++) {
        if (compared->all[i].left_orphans) {
            output_message("'%s' started processes that it did not wait for, so its times and "
                           "memory lack theirs",
                           compared->all[i].text);
        }
    }
    if (compared->timed && lacks_peak(rounds)) {
        output_message(
            "the kernel does not tell a peak of memory below that of the process which starts "
            "the command, 1 to 2 MB; peak_rss leaves such runs out");
    }
    if (interrupt_signal()) {
        output_message("interrupted after %" PRIu64 " rounds", rounds->count);
    }
}

bool command_compare(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    if (options->profile && options->operands->len > 2) {
        return error_usage(error, "--by compares two commands, not %u", options->operands->len);
    }
    struct output output;
    if (!output_open(&output, options, error)) {
        return output_close(&output, error);
    }
    struct compared_commands compared;
    struct rounds *rounds = rounds_new(options_operands(options));
    if (compared_commands_init(&compared, invocation, error) &&
        (!options->profile || options->simulate || sample(options, &compared, error)) &&
        measure(options, &compared, rounds, error) &&
        write_results(&output, &compared, rounds, error)) {
        mention_limits(&compared, rounds);
    }
    output_progress("%s", "");
    const bool done = output_close(&output, error) &&
                      (!options->has_limit || check_limit(options, rounds, error));
    compared_commands_clear(&compared);
    rounds_free(rounds);
    return done;
}
