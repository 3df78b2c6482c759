/* hwtop replay and report: files on the screen. */
#include "cli/profiles.h"
#include "cli/stored.h"
#include "tui/app/tui.h"

#include <unistd.h>

static bool show_files(struct invocation *invocation, enum tui_start start, GError **error)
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
    static const char *const no_items[] = {NULL};
    g_autofree char *waits = profiles_name_waits(options);
    const struct tui_options screen = {
        .start = start,
        .hot_row = waits,
        .machine = machine ? machine : invocation_machine(invocation, NULL),
        .source = source,
        .files = options_operands(options),
        .items =
            options->profile && file_kind_has_samples(kind) ? no_items : options_items(options),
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

bool command_replay(struct invocation *invocation, GError **error)
{
    return show_files(invocation, TUI_COUNTERS, error);
}

bool command_report(struct invocation *invocation, GError **error)
{
    const struct options *given = invocation->options;
    /* -g, --by and --idle have set `profile`. */
    const bool has_screen =
        isatty(STDOUT_FILENO) && !given->profile && !given->output && !given->format_given;
    struct options options = *given;
    options.profile = true;
    options.stacks |= has_screen;
    options.command = command_find(has_screen ? "replay" : "convert", NULL);
    invocation->options = &options;
    const bool done = has_screen ? show_files(invocation, TUI_HOT_SPOTS, error)
                                 : command_convert(invocation, error);
    invocation->options = given;
    return done;
}
