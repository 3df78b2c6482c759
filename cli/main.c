#include "cli/commands.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/overwrite.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static void do_nothing(int signal G_GNUC_UNUSED)
{
}

/* A closed pipe or a file size limit becomes a failed write, which is reported. A handler is used
 * because a launched command would inherit SIG_IGN. */
static void survive_failed_writes(void)
{
    const int signals[] = {SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
            sigaction(signals[i], &(struct sigaction){.sa_handler = do_nothing}, NULL);
        }
    }
}

/* A file that took the number of a closed stream would get hwtop's messages. The descriptors that
 * hold those numbers can be neither read nor written, and a launched command finds them closed. */
static void hold_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0) {
            (void)!open("/dev/null", O_PATH | O_CLOEXEC);
        }
    }
}

static bool run(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    if (!options->help && !options->version) {
        return overwrite_check(options, error) && options->command->run(invocation, error);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    if (options->version) {
        g_string_append(text, "hwtop " HWTOP_VERSION "\n");
    }
    if (options->help) {
        help_append(text, options->command);
    }
    return output_print(text, error);
}

int main(int argc, char **argv)
{
    hold_closed_streams();
    survive_failed_writes();
    static struct options options;
    /* The catalog is left to the exit, which frees it sooner. Being static, it is no leak. */
    static struct invocation invocation;
    invocation = (struct invocation){.options = &options, .catalog = catalog_new()};
    g_autoptr(GError) error = NULL;
    const bool done = options_parse(&options, argc, argv, &error) && run(&invocation, &error);

    for (char *problem; (problem = catalog_take_problem(invocation.catalog)); g_free(problem)) {
        output_message("%s", problem);
    }
    if (!done) {
        output_message("%s", error->message);
        const bool is_usage = g_error_matches(error, HWTOP_ERROR, HWTOP_ERROR_USAGE);
        if (invocation.exit_status == 0) {
            invocation.exit_status = is_usage ? HWTOP_ERROR_USAGE : HWTOP_ERROR_FAILED;
        }
    }
    options_clear(&options);
    /* A shell leaves a loop or a script only if its child dies of the signal. */
    if (invocation.is_interrupted) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    return invocation.exit_status;
}
