#include "cli/stored.h"

#include "backend/files/merge.h"
#include "backend/perf/access.h"
#include "cli/output.h"
#include "cli/profiles.h"

#define KIND(kind) (1U << (kind))

/* An option that only some kinds of file have a use for. */
struct file_option {
    const char *value; /* or NULL */
    unsigned kinds;
    const char *use;
};

/* The use of an option that was given, and that none of the kinds of file has; or NULL. */
static const char *find_unused_option(const struct options *options, unsigned kinds)
{
    const struct file_option all[] = {
        {options->image, KIND(FILE_DCPI), "--image is for dcpicat files"},
        {options->headers, KIND(FILE_COUNTER_LOG), "--headers is for counter logs"},
        {options->core, KIND(FILE_COUNTER_LOG) | KIND(FILE_EVOLVE) | KIND(FILE_PERF_STAT),
         "--core is for files that do not tell their core"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        if (all[i].value && !(all[i].kinds & kinds)) {
            return all[i].use;
        }
    }
    return NULL;
}

void stored_mention_unused(const struct options *options, enum file_kind kind, const char *name)
{
    const char *use = find_unused_option(options, KIND(kind));
    if (use) {
        output_message("%s, so it does not apply to %s", use, name);
    }
}

static struct source *open_file(const struct invocation *invocation, struct input *input,
                                GError **error)
{
    const struct options *options = invocation->options;
    const struct file_options file = {
        .core = options->core,
        .image = options->image,
        .only_regions = options->scopes & SCOPE_BIT(SCOPE_REGION),
        .sampled_item = options->profile ? options_items(options)[0] : NULL,
        .window = {options->from_ns, options->to_ns,
                   options->profile && options->command->id != COMMAND_REPLAY},
        .only_functions = options->profile && !profiles_request(options).with_lines,
        .with_profile = options->profile || options->format == FORMAT_TRACE ||
                        options->command->id == COMMAND_REPLAY};
    return input ? file_source_new(input, invocation->catalog, &file, error) : NULL;
}

/* For a recording's profile, -e has chosen the samples instead. */
static struct source *with_rows(struct source *source, enum file_kind kind,
                                const struct options *options, GError **error)
{
    if (source && options->items->len > 0 && !(options->profile && file_kind_has_samples(kind)) &&
        !source->ops->select(source, options_items(options), error)) {
        g_clear_pointer(&source, source_free);
    }
    return source;
}

struct source *stored_open_input(const struct invocation *invocation, struct input *input,
                                 GError **error)
{
    struct source *source = open_file(invocation, input, error);
    if (source) {
        const struct file_facts *facts = file_source_facts(source);
        stored_mention_unused(invocation->options, facts->kind, facts->name);
    }
    return with_rows(source, source ? file_source_facts(source)->kind : FILE_RECORDING,
                     invocation->options, error);
}

struct source *stored_open(const struct invocation *invocation, enum file_kind *kind,
                           GError **error)
{
    /* An MPI job has a file for each rank, and all are open at once. */
    access_raise_descriptor_limit();
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)source_free);
    unsigned kinds = 0;
    for (const char *const *path = options_operands(invocation->options); *path; path++) {
        struct source *file = open_file(invocation, input_open(*path, error), error);
        if (!file) {
            return NULL;
        }
        g_ptr_array_add(files, file);
        kinds |= KIND(file_source_facts(file)->kind);
    }
    const char *use = find_unused_option(invocation->options, kinds);
    if (use) {
        error_usage(error, "%s, so it does not apply to %s", use,
                    options_operands(invocation->options)[0]);
        return NULL;
    }
    *kind = file_source_facts(g_ptr_array_index(files, 0))->kind;
    struct source *source = files->len == 1 ? g_ptr_array_steal_index(files, 0)
                                            : merge_source_new(g_steal_pointer(&files), error);
    return with_rows(source, *kind, invocation->options, error);
}
