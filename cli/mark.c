/* hwtop mark NAME: starts a phase in the hwtop that launched this command. */
#define HWTOP_NO_CONSTRUCTOR
#include "include/hwtop.h"

#include "backend/sources/regions/listener.h"
#include "backend/target/tasks.h"
#include "cli/commands.h"
#include "cli/output.h"

#include <unistd.h>

static bool has_ancestor_out_of_reach(void)
{
    struct task_stat stat = {.parent = getppid()};
    while (stat.parent > 0 && listener_is_within_reach(stat.parent)) {
        if (!task_read_stat((struct task){stat.parent, stat.parent}, &stat)) {
            return false;
        }
    }
    return stat.parent > 0;
}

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
    bool is_refused = false;
    const bool done = listener_send_mark(number, name, &is_refused, error);
    if (is_refused && has_ancestor_out_of_reach()) {
        output_message("no phase '%s' begins: hwtop is out of reach from this network namespace",
                       name);
    }
    return done;
}
