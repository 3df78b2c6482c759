#include "cli/compared_commands.h"

#include "backend/session/runs.h"
#include "base/number.h"
#include "cli/counting.h"
#include "cli/interrupt.h"
#include "cli/rows.h"
#include "eventdb/selection/item.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum timed_row {
    ROW_ELAPSED,
    ROW_USER,
    ROW_SYSTEM,
    ROW_PEAK_RSS,
    TIMED_ROW_COUNT
};

static const struct {
    const char *name, *title, *unit;
} timed_rows[TIMED_ROW_COUNT] = {{"duration_time", "elapsed time", "s"},
                                 {"user_time", "user time", "ns"},
                                 {"system_time", "system time", "ns"},
                                 {"peak_rss", "peak memory", "B"}};

/* The words of a command that needs no shell, with the path of its program first; else NULL. */
static char **plain_words(const char *text)
{
    g_auto(GStrv) words = NULL;
    char *path =
        !strpbrk(text, "|&;<>()$`*?[]{}~#!\n") && g_shell_parse_argv(text, NULL, &words, NULL)
            ? g_find_program_in_path(words[0])
            : NULL;
    if (!path) {
        return NULL;
    }
    g_free(words[0]);
    words[0] = path;
    return g_steal_pointer(&words);
}

/* If one command needs a shell, all get one, so that none seems slower for it. */
static bool split_commands(struct compared_commands *compared, const char *const *texts,
                           GError **error)
{
    for (size_t i = 0; i < compared->count; i++) {
        if (!texts[i][strspn(texts[i], " \t\n")]) {
            return error_usage(error, "command %zu is empty", i + 1);
        }
        g_ptr_array_add(compared->words, plain_words(texts[i]));
        compared->uses_shell |= !compared->words->pdata[i];
    }
    for (size_t i = 0; compared->uses_shell && i < compared->count; i++) {
        g_strfreev(compared->words->pdata[i]);
        compared->words->pdata[i] = g_strdupv((char *[]){"/bin/sh", "-c", (char *)texts[i], NULL});
    }
    return true;
}

static bool prepare_streams(struct compared_commands *compared, GError **error)
{
    compared->discard = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (compared->discard < 0) {
        return error_system(error, errno, "cannot open /dev/null");
    }
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || S_ISCHR(input.st_mode)) {
        dup2(compared->discard, STDIN_FILENO);
    }
    compared->input = repeated_input_new();
    compared->stdout_copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    compared->stderr_copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return true;
}

static void describe_timed_rows(struct compared_commands *compared)
{
    struct schema *schema = schema_new("", "");
    for (size_t i = 0; i < TIMED_ROW_COUNT; i++) {
        struct row *row = row_new_count(timed_rows[i].name, i);
        g_free(row->title);
        g_free(row->unit);
        row->title = g_strdup(timed_rows[i].title);
        row->unit = g_strdup(timed_rows[i].unit);
        g_ptr_array_add(schema->rows, row);
    }
    compared->schema = schema;
    compared->is_asked_for = g_new0(bool, TIMED_ROW_COUNT);
    compared->is_asked_for[ROW_ELAPSED] = true;
}

bool compared_commands_init(struct compared_commands *compared, struct invocation *invocation,
                            GError **error)
{
    const struct options *options = invocation->options;
    const size_t count = options->operands->len;
    *compared = (struct compared_commands){
        .all = g_new0(struct compared_command, count),
        .count = count,
        .words = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
        .said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .discard = -1,
        .stdout_copy = -1,
        .stderr_copy = -1,
        .items = g_ptr_array_new_null_terminated(1, NULL, true)};
    if (!split_commands(compared, options_operands(options), error) ||
        !prepare_streams(compared, error)) {
        return false;
    }
    if (options->items->len == 0 && !options->simulate) {
        describe_timed_rows(compared);
        compared->timed = timed_runs_new(compared->words, compared->discard, error);
    }
    if (!compared->timed && !options->simulate && !*error) {
        compared->asked = invocation_selection(invocation, error);
    } else if (options->profile && !options->simulate && !*error) {
        invocation_machine(invocation, error);
    }
    for (size_t i = 0; !options->simulate && i < TIMED_ROW_COUNT; i++) {
        g_ptr_array_add(compared->items, (gpointer)timed_rows[i].name);
    }
    g_ptr_array_extend(compared->items, options->items, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        struct compared_command *command = &compared->all[i];
        *command = (struct compared_command){
            .text = options_operands(options)[i], .options = *options, .invocation = *invocation};
        command->options.target =
            (struct target){.kind = TARGET_COMMAND, .command = compared->words->pdata[i]};
        command->invocation.options = &command->options;
    }
    return !*error;
}

void compared_commands_clear(struct compared_commands *compared)
{
    for (size_t i = 0; i < compared->count; i++) {
        profiles_clear(&compared->all[i].profile);
        g_clear_pointer(&compared->all[i].profiled, source_free);
    }
    g_clear_pointer(&compared->timed, timed_runs_free);
    g_clear_pointer(&compared->input, repeated_input_free);
    const int fds[] = {compared->discard, compared->stdout_copy, compared->stderr_copy};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
        if (fds[i] >= 0) {
            close(fds[i]);
        }
    }
    schema_unref(compared->schema);
    g_free(compared->is_asked_for);
    g_hash_table_unref(compared->said);
    g_clear_pointer(&compared->asked, selection_free);
    g_ptr_array_unref(compared->items);
    g_ptr_array_unref(compared->words);
    g_free(compared->all);
}

static bool check_run(struct compared_command *command, int status, GError **error)
{
    enum {
        STATUS_NOT_FOUND = 127
    };
    command->run_count++;
    return !interrupt_signal() &&
           (status == 0 ||
            error_failed(error, "'%s' failed in its run %" PRIu64 " with status %d%s",
                         command->text, command->run_count, status,
                         status == STATUS_NOT_FOUND
                             ? ", which a shell gives for a command that it cannot find"
                             : "; its output is discarded, so run it alone to see why"));
}

static bool time_run(struct compared_commands *compared, size_t command, GArray *values,
                     GError **error)
{
    if (!repeated_input_rewind(compared->input, error)) {
        return false;
    }
    struct timed_run run = {0};
    timed_runs_start(compared->timed, command);
    for (bool is_told = false; !timed_runs_await(compared->timed, interrupt_watch(), &run, error);
         is_told = true) {
        if (*error || is_told) {
            return false;
        }
        interrupt_take(NULL);
        timed_runs_signal(compared->timed, interrupt_signal());
    }
    compared->all[command].left_orphans |= run.left_orphans;
    const enum status of_cpu_time = run.left_orphans ? STATUS_SCALED : STATUS_EXACT;
    const struct value row_values[TIMED_ROW_COUNT] = {
        {.number = (long double)run.elapsed_ns / NS_PER_SECOND},
        {.number = run.user_ns, .status = of_cpu_time},
        {.number = run.system_ns, .status = of_cpu_time},
        {.number = run.peak_rss, .status = run.peak_rss ? STATUS_EXACT : STATUS_UNDEFINED}};
    g_array_append_vals(values, row_values, TIMED_ROW_COUNT);

    return check_run(&compared->all[command], run.status, error);
}

/* The command inherits the standard streams that hwtop has at that moment. */
static struct source *launch(const struct compared_commands *compared,
                             struct compared_command *command, GPtrArray *items,
                             struct live_options live, GError **error)
{
    if (!repeated_input_rewind(compared->input, error)) {
        return NULL;
    }
    command->options.items = items;
    dup2(compared->discard, STDOUT_FILENO);
    dup2(compared->discard, STDERR_FILENO);
    struct source *source = counting_start(&command->invocation, live, error);
    dup2(compared->stdout_copy, STDOUT_FILENO);
    dup2(compared->stderr_copy, STDERR_FILENO);
    if (source) {
        source_share_said(source, compared->said);
    }
    return source;
}

static bool check_launch(struct compared_command *command, struct source *source, GError **error)
{
    int status = 0;
    launch_ended(source->launch, source->ended, &status);
    return !*error && check_run(command, status, error);
}

/* Under --simulate, the counted run gives the profile too. Takes over the source. */
static bool keep_profile(struct compared_command *command, struct source *source,
                         struct profile *samples, GError **error)
{
    if (!command->profiled) {
        command->profiled = source;
        return (samples || source->profile || error_failed(error, "Callgrind wrote no profile")) &&
               profiles_take(&command->profile, &command->options, source, samples, error);
    }
    if (samples) {
        profile_add_profile(command->profile.samples, samples);
        profile_free(samples);
    }
    source_free(source);
    return true;
}

static bool selection_has_row(const struct selection *selection, const char *name)
{
    for (size_t i = 0; i < selection->rows->len; i++) {
        if (item_same_name(selection_row(selection, i)->name, name)) {
            return true;
        }
    }
    return false;
}

static void take_rows(struct compared_commands *compared, const struct options *options,
                      const struct schema *schema)
{
    compared->schema = schema_ref(schema);
    compared->is_asked_for = g_new(bool, schema->rows->len);
    for (size_t row = 0; row < schema->rows->len; row++) {
        compared->is_asked_for[row] =
            options->simulate || selection_has_row(compared->asked, schema_row(schema, row)->name);
    }
}

static bool count_run(struct compared_commands *compared, struct compared_command *command,
                      GArray *values, GError **error)
{
    const struct options *options = &command->options;
    g_autoptr(GPtrArray) passes = g_ptr_array_new_with_free_func((GDestroyNotify)history_free);
    for (size_t pass = 0, pass_count = 1; pass < pass_count; pass++) {
        const struct live_options live = {.one_pass = !options->simulate,
                                          .pass = pass,
                                          .with_calls = profiles_request(options).with_lines};
        struct source *source = launch(compared, command, compared->items, live, error);
        if (!source) {
            return false;
        }
        pass_count = options->simulate ? 1 : MAX(live_source_pass_count(source), 1);
        struct history *history = rows_sum(source, &(struct session_options){0}, error);
        if (history) {
            g_ptr_array_add(passes, history);
        }
        const bool is_good = check_launch(command, source, error);
        if (is_good && options->simulate && options->profile) {
            keep_profile(command, source, NULL, error);
        } else {
            source_free(source);
        }
        if (!is_good || *error) {
            return false;
        }
    }
    struct runs *run = runs_new();
    runs_add(run, passes, &RUN_TIMES_UNKNOWN);
    const struct report report = runs_report(run);
    if (!compared->schema) {
        take_rows(compared, options, report.schema);
    }
    for (size_t row = 0; row < compared->schema->rows->len; row++) {
        const size_t own = schema_find_row(report.schema, schema_row(compared->schema, row)->name);
        const struct value lacking = {.status = STATUS_UNSUPPORTED};
        g_array_append_vals(values, own == SCHEMA_NO_ROW ? &lacking : &report.values[own], 1);
    }
    runs_free(run);
    return true;
}

bool compared_commands_measure(struct compared_commands *compared, size_t command, GArray *values,
                               GError **error)
{
    return compared->timed ? time_run(compared, command, values, error)
                           : count_run(compared, &compared->all[command], values, error);
}

bool compared_commands_profile(struct compared_commands *compared, size_t index, GError **error)
{
    struct compared_command *command = &compared->all[index];
    const struct sample_request request = profiles_request(&command->options);
    struct source *source = launch(compared, command, command->options.items,
                                   (struct live_options){.sampling = &request}, error);
    if (!source) {
        return false;
    }
    if (command->profiled) {
        source_drop_notices(source); /* the first run has given them */
    }
    struct profile *samples = rows_profile(source, &(struct session_options){0}, error);
    if (!check_launch(command, source, error)) {
        g_clear_pointer(&samples, profile_free);
        source_free(source);
        return false;
    }
    return keep_profile(command, source, samples, error);
}
