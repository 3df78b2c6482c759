#include "cli/stored.h"

#include "backend/files/merge.h"
#include "backend/perf/access.h"

#include <sys/stat.h>
#include <unistd.h>

bool stored_check_output(const struct options *options, GError **error)
{
    struct stat output, input;
    if (!options->output || stat(options->output, &output) != 0 || !S_ISREG(output.st_mode)) {
        return true;
    }
    for (const char *const *path = options_operands(options); *path; path++) {
        if ((g_str_equal(*path, "-") ? fstat(STDIN_FILENO, &input) : stat(*path, &input)) == 0 &&
            input.st_dev == output.st_dev && input.st_ino == output.st_ino) {
            return error_usage(error, "-o would overwrite %s, which is to be read",
                               options->output);
        }
    }
    return true;
}

static struct source *open_file(const struct invocation *invocation, struct input *input,
                                GError **error)
{
    const struct options *options = invocation->options;
    const struct file_options file = {.core = options->core,
                                      .image = options->image,
                                      .with_profile = options->profile ||
                                                      options->command->id == COMMAND_REPLAY};
    return input ? file_source_new(input, invocation->catalog, &file, error) : NULL;
}

static struct source *with_rows(struct source *source, const struct options *options,
                                GError **error)
{
    if (source && options->items->len > 0 &&
        !source->ops->select(source, options_items(options), error)) {
        g_clear_pointer(&source, source_free);
    }
    return source;
}

struct source *stored_open_input(const struct invocation *invocation, struct input *input,
                                 GError **error)
{
    return with_rows(open_file(invocation, input, error), invocation->options, error);
}

struct source *stored_open(const struct invocation *invocation, enum file_kind *kind,
                           GError **error)
{
    /* An MPI job has a file for each rank, and all are open at once. */
    access_raise_descriptor_limit();
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)source_free);
    for (const char *const *path = options_operands(invocation->options); *path; path++) {
        struct source *file = open_file(invocation, input_open(*path, error), error);
        if (!file) {
            return NULL;
        }
        g_ptr_array_add(files, file);
    }
    *kind = file_source_facts(g_ptr_array_index(files, 0))->kind;
    struct source *source = files->len == 1 ? g_ptr_array_steal_index(files, 0)
                                            : merge_source_new(g_steal_pointer(&files), error);
    return with_rows(source, invocation->options, error);
}
