#include "cli/profiles.h"

#include <inttypes.h>

static bool wants_stacks(const struct options *options)
{
    return options->stacks || format_is_of_stacks(options->format);
}

struct sample_request profiles_request(const struct options *options)
{
    return (struct sample_request){.items = options_items(options),
                                   .period = options->period,
                                   .frequency = options->frequency,
                                   .with_stacks = wants_stacks(options),
                                   .with_lines = wants_stacks(options) ||
                                                 options->key == KEY_OF_LINE ||
                                                 options->key == KEY_OF_ADDRESS};
}

struct profile_export profiles_export(const struct options *options, const struct source *source,
                                      const struct profile *profile, const struct row *row)
{
    return (struct profile_export){.profile = profile,
                                   .query = {.row = row, .key = options->key},
                                   .with_stacks = wants_stacks(options),
                                   .schema = source->schema,
                                   .sampling = profile_totals(profile) ? source->sampling : NULL};
}

bool profiles_write(struct output *output, const struct profile_export *export, GError **error)
{
    const struct profile_totals *totals = profile_totals(export->profile);
    if (totals && totals->samples == 0) {
        output_message("no samples: the target caused too little of %s", export->sampling->event);
    } else if (totals && output->format == FORMAT_TABLE) {
        output_message("%" PRIu64 " samples of %s", totals->samples, export->sampling->event);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    const size_t left_out = profile_export_append(text, export, output->format, output->width);
    const bool done = output_write(output, text, error);
    if (left_out > 0) {
        output_message("%zu smaller ones are left out; -o FILE writes all", left_out);
    }
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free);
    profile_add_notices(export->profile, notices);
    for (guint i = 0; i < notices->len; i++) {
        output_message("%s", ((const struct notice *)notices->pdata[i])->text);
    }
    return done;
}
