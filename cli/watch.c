/* hwtop [TARGET]: the live screen, or rows for each interval. */
#include "backend/target/launch.h"
#include "cli/counting.h"
#include "cli/interrupt.h"
#include "cli/rows.h"
#include "tui/app/tui.h"

#include <signal.h>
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

static bool show_screen(struct invocation *invocation, const struct counting *counting,
                        GError **error)
{
    const struct options *options = invocation->options;
    struct tui_options screen = {.start = TUI_PROCESSES,
                                 .machine = invocation_machine(invocation, error),
                                 .items = options_items(options),
                                 .scopes = options->scopes,
                                 .session = counting->session,
                                 .theme = options->theme};
    int signal = 0;
    if (options->target.kind == TARGET_NONE && !options->simulate) {
        return tui_run(&screen, &signal, error);
    }
    screen.start = TUI_COUNTERS;
    screen.target = &options->target;
    screen.source =
        counting_start(invocation, (struct live_options){.capture_output = true}, error);
    if (!screen.source) {
        return false;
    }
    tui_run(&screen, &signal, error);
    if (signal && screen.source->launch) {
        launch_signal(screen.source->launch, signal);
    }
    return counting_end(invocation, screen.source, signal, error);
}

bool command_watch(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    const bool wants_rows =
        options->batch || options->output || options->format_given || !isatty(STDOUT_FILENO);
    struct counting counting;
    const bool done = counting_prepare(&counting, options, error) &&
                      (wants_rows ? print_rows : show_screen)(invocation, &counting, error);
    counting_clear(&counting);
    return done;
}
