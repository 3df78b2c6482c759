/* hwtop mark NAME: starts a phase in the hwtop that launched this command. */
#define HWTOP_NO_CONSTRUCTOR
#include "include/hwtop.h"

#include "backend/sources/regions/listener.h"
#include "cli/commands.h"
#include "cli/output.h"

#include <unistd.h>

/* Like hwtop_mark, it succeeds with nobody watching, so that a script can keep it. */
bool command_mark(struct invocation *invocation, GError **error)
{
    const char *name = options_operands(invocation->options)[0];
    const char *watcher = g_getenv(HWTOP_VARIABLE);
    uint64_t number = 0;
#ifdef HWTOP_HAS_MARKERS
    if ((!watcher || g_str_equal(watcher, HWTOP_SIMULATED_REGIONS)) &&
        hwtop_ask_valgrind(HWTOP_VALGRIND_IS_RUNNING, NULL)) {
        hwtop_dump(HWTOP_MARK, name);
        return true;
    }
#endif
    if (!watcher || !*watcher) {
        if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && tcgetpgrp(STDERR_FILENO) == getpid()) {
            output_message("no hwtop launched this command, so no phase begins");
        }
        return true;
    }
    if (!g_ascii_string_to_unsigned(watcher, 16, 1, UINT64_MAX, &number, NULL)) {
        return error_failed(error, HWTOP_VARIABLE " is not as hwtop sets it");
    }
    return listener_send_mark(number, name, error);
}
