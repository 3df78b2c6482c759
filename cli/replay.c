/* hwtop replay: files on the screen. */
#include "cli/stored.h"
#include "tui/app/tui.h"

#include <unistd.h>

bool command_replay(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    if (g_strv_contains(options_operands(options), "-")) {
        return error_usage(error, "replay takes its keys from standard input; give it a file");
    }
    enum file_kind kind = FILE_RECORDING;
    struct source *source = stored_open(invocation, &kind, error);
    if (!source) {
        return false;
    }
    /* The browser should show the events of the core that the file is from. */
    struct machine *machine = machine_new_for_core(invocation->catalog, source->schema->core, NULL);
    const struct tui_options screen = {.start = TUI_COUNTERS,
                                       .machine =
                                           machine ? machine : invocation_machine(invocation, NULL),
                                       .source = source,
                                       .files = options_operands(options),
                                       .items = options_items(options),
                                       .session.interval_ns = options->interval_ns,
                                       .theme = options->theme};
    struct tui_end end;
    const bool done =
        isatty(STDOUT_FILENO)
            ? tui_run(&screen, &end, error)
            : error_usage(error, "replay needs a terminal; hwtop convert prints rows");
    source_free(source);
    g_clear_pointer(&machine, machine_free);
    return done;
}
