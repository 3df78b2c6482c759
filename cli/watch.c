/* hwtop [TARGET]: the live screen, or rows for each interval. */
#include "backend/target/launch.h"
#include "cli/counting.h"
#include "cli/interrupt.h"
#include "cli/profiles.h"
#include "cli/rows.h"
#include "tui/app/tui.h"
#include "tui/terminal/terminal.h"

#include <unistd.h>

static bool print_rows(struct invocation *invocation, const struct counting *counting,
                       GError **error)
{
    struct rows rows;
    struct source *source = NULL;
    if (rows_open(&rows, invocation->options, error) &&
        (source = counting_start(invocation, (struct live_options){0}, error))) {
        rows_stream(&rows, source, &counting->session, error);
        counting_end(invocation, source, interrupt_signal(), error);
    }
    return rows_close(&rows, error);
}

/* Sets *launch to a reference to the command, if there is one. */
static bool show_screen(struct invocation *invocation, const struct counting *counting,
                        struct launch **launch, struct tui_end *end, GError **error)
{
    const struct options *options = invocation->options;
    struct tui_options screen = {.start = TUI_PROCESSES,
                                 .machine = invocation_machine(invocation, error),
                                 .items = options_items(options),
                                 .scopes = options->scopes,
                                 .method = options->method,
                                 .session = counting->session,
                                 .theme = options->theme};
    if (options->target.kind == TARGET_NONE && !options->simulate) {
        return tui_run(&screen, end, error);
    }
    screen.start = options->command->run == command_top ? TUI_HOT_SPOTS : TUI_COUNTERS;
    g_autofree char *waits = profiles_name_waits(options);
    screen.hot_row = waits;
    screen.target = &options->target;
    const char *const hot_items[] = {waits, NULL};
    const struct sample_request request = tui_sample_request(&screen, hot_items);
    const struct live_options live = {.capture_output = true,
                                      .awaits_descendants = true,
                                      .sampling_too =
                                          screen.start == TUI_HOT_SPOTS ? &request : NULL,
                                      .with_times = !*screen.items};
    screen.source = counting_start(invocation, live, error);
    if (!screen.source) {
        return false;
    }
    const bool done = tui_run(&screen, end, error);
    *launch = screen.source->launch ? launch_ref(screen.source->launch) : NULL;
    source_free(screen.source);
    return done;
}

/* After a key has ended the screen, the command runs to its end as it would in a shell. */
static void finish_command(struct invocation *invocation, struct launch *launch, struct tui_end end)
{
    if (end.by_key) {
        if (end.signal) {
            launch_signal(launch, end.signal);
        }
        end.signal = terminal_lend_to_end(launch);
    }
    if (end.signal) {
        launch_signal(launch, end.signal);
    }
    counting_leave_command(invocation, launch, false, end.signal);
    launch_free(launch);
}

bool command_watch(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    const bool wants_rows =
        options->batch || options->output || options->format_given || !isatty(STDOUT_FILENO);
    if (wants_rows && options->theme) {
        return error_usage(error, "--theme does not apply: standard output is no terminal, so rows "
                                  "are printed in place of the screen, without colours");
    }
    struct counting counting;
    struct launch *launch = NULL;
    struct tui_end end = {0};
    const bool done = counting_prepare(&counting, options, error) &&
                      (wants_rows ? print_rows(invocation, &counting, error)
                                  : show_screen(invocation, &counting, &launch, &end, error));
    /* This comes first, as the command must not block on marks that are no longer read. */
    const bool is_recorded = counting_clear(&counting, error);
    if (launch) {
        finish_command(invocation, launch, end);
    }
    return done && is_recorded;
}

bool command_top(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    if (options->batch || options->output || options->format_given || !isatty(STDOUT_FILENO)) {
        return error_usage(error, "top only shows the screen; hwtop hot prints a profile");
    }
    return counting_check_target(options, error) && command_watch(invocation, error);
}
