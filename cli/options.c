#include "cli/options.h"

#include "base/suggest.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/option_rules.h"

#include <getopt.h>
#include <string.h>

enum {
    OPERAND = 1,      /* what getopt returns for a word that is no option */
    FIRST_LONG = 256, /* for a long option, it returns this plus the index in option_specs */
};

static void describe_for_getopt(GString *letters, GArray *long_options)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        const struct option entry = {spec->name, spec->argument ? required_argument : no_argument,
                                     NULL, FIRST_LONG + (int)(spec - option_specs)};
        g_array_append_val(long_options, entry);
        if (spec->letter) {
            g_string_append_printf(letters, "%c%s", spec->letter, spec->argument ? ":" : "");
        }
    }
}

static const struct option_spec *find_spec(int code)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (code == FIRST_LONG + (spec - option_specs) || (code && code == spec->letter)) {
            return spec;
        }
    }
    return NULL;
}

static bool refuse_option(const char *word, GError **error)
{
    const struct option_spec *spec = find_spec(optopt);
    if (spec && spec->argument) {
        return error_usage(error, "%s needs a value: %s", word, spec->argument);
    }
    if (spec) {
        return error_usage(error, "--%s takes no value", spec->name);
    }
    if (optopt) {
        return error_usage(error, "unknown option -%c; see hwtop --help", optopt);
    }
    g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
    struct suggestions near = {.wrong = name};
    for (spec = option_specs; spec->name; spec++) {
        suggest_consider(&near, spec->name);
    }
    g_autofree char *hint = suggest_phrase(&near);
    return error_usage(error, "unknown option --%s%s", name, *hint ? hint : "; see hwtop --help");
}

static bool take_rest(struct options *options, char **words, GError **error)
{
    const struct command *command = options->command;
    struct target *target = &options->target;
    if (*words && command->takes_target) {
        target->kind = target->kind == TARGET_NONE ? TARGET_COMMAND : target->kind;
        target->command = words;
        return true;
    }
    for (; *words; words++) {
        g_ptr_array_add(options->operands, *words);
    }
    const size_t count = options->operands->len;
    return (count >= command->least_operands && count <= command->most_operands) ||
           error_usage(error, "usage: hwtop %s %s", command->name, command->usage);
}

bool options_parse(struct options *options, int argc, char **argv, GError **error)
{
    *options = (struct options){.command = commands,
                                .operands = g_ptr_array_new_null_terminated(1, NULL, true),
                                .items = g_ptr_array_new_null_terminated(1, g_free, true),
                                .ids = g_array_new(false, false, sizeof(pid_t))};
    g_autoptr(GString) letters = g_string_new("-:");
    g_autoptr(GArray) long_options = g_array_new(true, true, sizeof(struct option));
    g_autoptr(GArray) given = g_array_new(false, false, sizeof(struct given_option));
    describe_for_getopt(letters, long_options);

    optind = 0;
    for (int code;
         (code = getopt_long(argc, argv, letters->str,
                             &g_array_index(long_options, struct option, 0), NULL)) >= 0;) {
        const struct option_spec *spec = find_spec(code);
        if (spec) {
            const struct given_option use = {spec, spec->argument ? optarg : NULL};
            g_array_append_val(given, use);
            if (!spec->set(spec, use.value, options, error)) {
                return false;
            }
        } else if (code != OPERAND) {
            return refuse_option(argv[optind - 1], error);
        } else if (options->command == commands) {
            const struct command *command = command_find(optarg, error);
            if (!command) {
                return false;
            }
            options->command = command;
        } else if (options->command->takes_target) {
            optind--;
            break;
        } else {
            g_ptr_array_add(options->operands, optarg);
        }
    }
    options->stacks |= format_is_of_stacks(options->format);
    options->profile |= options->stacks;
    options->all_cores = options->core && text_equal_caseless(options->core, "all");
    if (options->command->id == COMMAND_RECORD) {
        const enum target_kind kind = options->target.kind;
        options->record = g_steal_pointer(&options->output);
        options->scopes |=
            SCOPE_BIT(kind == TARGET_CPUS || kind == TARGET_CGROUP ? SCOPE_CPU : SCOPE_THREAD);
    }
    if (options->to_ns && options->to_ns <= options->from_ns) {
        return error_usage(error, "--to must be later than --from");
    }
    return options->help || options->version ||
           (take_rest(options, argv + optind, error) && option_rules_check(options, given, error));
}

void options_clear(struct options *options)
{
    g_ptr_array_unref(options->operands);
    g_ptr_array_unref(options->items);
    g_array_unref(options->ids);
}
