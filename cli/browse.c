/* hwtop browse: the event browser, with no target. */
#include "cli/commands.h"
#include "tui/app/tui.h"

#include <unistd.h>

bool command_browse(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    struct selection *selection = invocation_selection_to_plan(invocation, error);
    if (!selection) {
        return false;
    }
    selection_free(selection);
    if (!isatty(STDOUT_FILENO)) {
        return error_usage(error, "browse needs a terminal; hwtop list prints the same events");
    }
    g_autofree char *query = g_strjoinv(" ", (char **)options_operands(options));
    const struct tui_options screen = {.start = TUI_BROWSER,
                                       .machine = invocation->machine,
                                       .items = options_items(options),
                                       .all_cores = options->all_cores,
                                       .query = *query ? query : NULL,
                                       .theme = options->theme};
    struct tui_end end;
    return tui_run(&screen, &end, error);
}
