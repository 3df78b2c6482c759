#include "cli/overwrite.h"

#include "backend/files/recording/recorder.h"
#include "base/file.h"
#include "base/job.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "eventdb/selection/item.h"
#include "eventdb/selection/set.h"

#include <sys/stat.h>
#include <unistd.h>

#define STANDARD_INPUT "/dev/stdin"

/* A file that the command writes. */
struct destination {
    const char *label;
    const char *path; /* or NULL */
};

enum {
    RESULTS,
    RECORDING,
    MARKS,
    DESTINATION_COUNT
};

static bool spare_input(const struct destination *destination, const char *input, GError **error)
{
    return !input || !g_file_test(input, G_FILE_TEST_IS_REGULAR) ||
           !file_is_same(destination->path, input) ||
           error_usage(error, "%s would overwrite %s, which is to be read", destination->label,
                       input);
}

static bool spare_inputs(const struct options *options, const struct destination *destination,
                         GError **error)
{
    bool spared = spare_input(destination, options->image, error);
    const bool reads = options->command->id & COMMANDS_READING;
    for (const char *const *path = options_operands(options); spared && reads && *path; path++) {
        spared = spare_input(destination, g_str_equal(*path, "-") ? STANDARD_INPUT : *path, error);
    }
    for (const char *const *list = options_items(options); spared && *list; list++) {
        g_auto(GStrv) items = item_split(*list);
        for (char **item = items; spared && *item; item++) {
            g_autofree char *path = **item == '@' ? set_find_file(*item + 1) : NULL;
            spared = spare_input(destination, path, error);
        }
    }
    return spared;
}

/* How the launched command is given the file, or NULL. */
static const char *find_in_command(char *const *command, const char *path)
{
    g_autofree char *program = g_find_program_in_path(command[0]);
    if (program && file_is_same(path, program)) {
        return "the program to run";
    }
    for (char *const *word = command + 1; *word; word++) {
        if (file_is_same(path, *word)) {
            return "an argument of the command";
        }
    }
    return file_is_same(path, STANDARD_INPUT) ? "the command's standard input" : NULL;
}

static bool spare_unless_forced(const struct options *options, const char *path, GError **error)
{
    struct stat file;
    if (options->force || (options->append && !recorder_is_recording(path)) ||
        stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0 ||
        file_find_stream(path) >= 0) {
        return true;
    }
    const char *what = recorder_is_recording(path) ? "a recording"
                       : options->target.command   ? find_in_command(options->target.command, path)
                                                   : NULL;
    return !what ||
           error_failed(error, "%s is %s; give -o another name, or overwrite it with --force", path,
                        what);
}

static bool check_destinations(const struct options *options, const struct destination *all,
                               GError **error)
{
    for (size_t i = 0; i < DESTINATION_COUNT; i++) {
        struct stat file;
        /* A terminal or /dev/null holds nothing that could be lost. */
        if (!all[i].path || (stat(all[i].path, &file) == 0 && S_ISCHR(file.st_mode))) {
            continue;
        }
        for (size_t k = i + 1; k < DESTINATION_COUNT; k++) {
            if (all[k].path && file_is_same(all[i].path, all[k].path)) {
                return error_usage(error, "%s and %s are the same file, %s", all[i].label,
                                   all[k].label, all[k].path);
            }
        }
        if (!spare_inputs(options, &all[i], error)) {
            return false;
        }
    }
    return spare_unless_forced(options, all[RESULTS].path, error);
}

bool overwrite_check(const struct options *options, GError **error)
{
    const int stream = output_stream(options);
    g_autofree char *results = stream < 0 ? job_expand_path(options->output, error)
                                          : g_strdup_printf("/dev/fd/%d", stream);
    if (!results) {
        return false;
    }
    g_autofree char *recording = options->record ? job_expand_path(options->record, error) : NULL;
    const struct destination all[DESTINATION_COUNT] = {
        [RESULTS] = {stream < 0 ? "-o" : output_stream_name(stream), results},
        [RECORDING] = {"--record", recording},
        [MARKS] = {"--marks", options->marks}};
    return !*error && check_destinations(options, all, error);
}
