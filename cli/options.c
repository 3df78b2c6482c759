#include "cli/options.h"

#include "base/suggest.h"
#include "base/text.h"
#include "cli/cgroups.h"
#include "cli/commands.h"
#include "cli/option_rules.h"
#include "cli/perf_options.h"

#include <getopt.h>
#include <string.h>

enum {
    OPERAND = 1,          /* what getopt returns for a word that is no option */
    FIRST_LONG = 256,     /* for a long option, it returns this plus the index in option_specs */
    FIRST_OF_PERF = 1024, /* and this plus the index in perf_options */
};

static void add_for_getopt(GString *letters, GArray *long_options, struct option entry, char letter)
{
    g_array_append_val(long_options, entry);
    if (letter) {
        g_string_append_printf(letters, "%c%s", letter, entry.has_arg ? ":" : "");
    }
}

/* getopt takes the first of two options with one name, so under stat perf's come first. */
static void describe_for_getopt(const struct command *command, GString *letters,
                                GArray *long_options)
{
    g_string_assign(letters, "-:");
    g_array_set_size(long_options, 0);
    for (const struct perf_option *perf = perf_options; command->id == COMMAND_STAT && perf->name;
         perf++) {
        add_for_getopt(letters, long_options,
                       (struct option){perf->name,
                                       perf->has_value ? required_argument : no_argument, NULL,
                                       FIRST_OF_PERF + (int)(perf - perf_options)},
                       perf->letter);
    }
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        add_for_getopt(letters, long_options,
                       (struct option){spec->name, spec->argument ? required_argument : no_argument,
                                       NULL, FIRST_LONG + (int)(spec - option_specs)},
                       spec->letter);
    }
}

/* By getopt's code, or else by the name in a word such as --name=value. */
static const struct perf_option *find_perf_option(int code, const char *word)
{
    for (const struct perf_option *perf = perf_options; perf->name; perf++) {
        if (code == FIRST_OF_PERF + (perf - perf_options) || (code && code == perf->letter) ||
            (word && strcspn(word + 2, "=") == strlen(perf->name) &&
             g_str_has_prefix(word + 2, perf->name))) {
            return perf;
        }
    }
    return NULL;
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

static bool refuse_perf_option(const struct perf_option *perf, GError **error)
{
    return error_usage(error, "perf's --%s is not in hwtop: %s", perf->name, perf->advice);
}

static bool refuse_option(const struct command *command, const char *word, GError **error)
{
    const struct option_spec *spec = find_spec(optopt);
    const struct perf_option *perf = find_perf_option(optopt, optopt ? NULL : word);
    if (perf && !spec) {
        return perf->advice ? refuse_perf_option(perf, error)
               : command->id != COMMAND_STAT
                   ? error_usage(error, "perf's --%s applies only to stat", perf->name)
                   : error_usage(error, "--%s %s", perf->name,
                                 perf->has_value ? "needs a value" : "takes no value");
    }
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
        return command->id != COMMAND_STAT || !text_list_has("record report", *words) ||
               g_str_equal(words[-1], "--") ||
               error_usage(
                   error,
                   "perf's stat %s is not in hwtop: use stat --record FILE, and convert or replay",
                   *words);
    }
    for (; *words; words++) {
        g_ptr_array_add(options->operands, *words);
    }
    const size_t count = options->operands->len;
    return (count >= command->least_operands && count <= command->most_operands) ||
           error_usage(error, "usage: hwtop %s %s", command->name, command->usage);
}

static bool take_option(struct options *options, struct given_option use, GArray *given,
                        GError **error)
{
    g_array_append_val(given, use);
    return use.spec->set(use.spec, use.value, options, error);
}

static const struct option_spec *find_named(const char *name)
{
    const struct option_spec *spec = option_specs;
    while (!g_str_equal(spec->name, name)) {
        spec++;
    }
    return spec;
}

static bool take_perf_option(struct options *options, const struct perf_option *perf, GArray *given,
                             GError **error)
{
    if (!perf->own) {
        return !perf->advice || refuse_perf_option(perf, error);
    }
    const struct option_spec *spec = find_named(perf->own);
    g_autofree char *value =
        perf->value ? g_strconcat(perf->value, perf->has_value ? optarg : "", NULL) : NULL;
    return take_option(options, (struct given_option){spec, g_intern_string(value)}, given, error);
}

static void clear_filter(gpointer data)
{
    g_free(((struct event_filter *)data)->pattern);
    g_free(((struct event_filter *)data)->expression);
}

/* Where a profile may be written, the name of the file stands for --format. */
static void take_format_from_name(struct options *options, GArray *given)
{
    const enum format named = format_of_stacks_file(options->output ? options->output : "");
    if (format_is_of_stacks(named) && !options->format_given &&
        options->command->id & COMMANDS_RANKING) {
        const struct given_option use = {find_named("format"), option_format_names[named]};
        take_option(options, use, given, NULL);
    }
}

/* As in perf, stat without a target counts every CPU, if its other options allow that. */
static void imply_all_cpus(struct options *options, GArray *given)
{
    if (options->command->id == COMMAND_STAT && options->target.kind == TARGET_NONE) {
        take_option(options, (struct given_option){find_named("all-cpus"), NULL}, given, NULL);
        if (!option_rules_check(options, given, NULL)) {
            options->target.kind = TARGET_NONE;
            g_array_set_size(given, given->len - 1);
        }
    }
}

bool options_parse(struct options *options, int argc, char **argv, GError **error)
{
    *options = (struct options){.command = commands,
                                .operands = g_ptr_array_new_null_terminated(1, NULL, true),
                                .items = g_ptr_array_new_null_terminated(1, g_free, true),
                                .ids = g_array_new(false, false, sizeof(pid_t)),
                                .metric_names = g_ptr_array_new_with_free_func(g_free),
                                .cgroups = g_ptr_array_new_null_terminated(1, NULL, true),
                                .filters = g_array_new(false, false, sizeof(struct event_filter))};
    g_array_set_clear_func(options->filters, clear_filter);
    g_autoptr(GString) letters = g_string_new(NULL);
    g_autoptr(GArray) long_options = g_array_new(true, true, sizeof(struct option));
    g_autoptr(GArray) given = g_array_new(false, false, sizeof(struct given_option));
    describe_for_getopt(options->command, letters, long_options);

    optind = 0;
    for (int code;
         (code = getopt_long(argc, argv, letters->str,
                             &g_array_index(long_options, struct option, 0), NULL)) >= 0;) {
        const struct option_spec *spec = find_spec(code);
        const struct perf_option *perf =
            options->command->id == COMMAND_STAT ? find_perf_option(code, NULL) : NULL;
        if (perf || spec) {
            if (!(perf ? take_perf_option(options, perf, given, error)
                       : take_option(options,
                                     (struct given_option){spec, spec->argument ? optarg : NULL},
                                     given, error))) {
                return false;
            }
        } else if (code != OPERAND) {
            return refuse_option(options->command, argv[optind - 1], error);
        } else if (options->command == commands) {
            const struct command *command = command_find(optarg, error);
            if (!command) {
                return false;
            }
            options->command = command;
            describe_for_getopt(command, letters, long_options);
        } else if (options->command->takes_target) {
            optind--;
            break;
        } else {
            g_ptr_array_add(options->operands, optarg);
        }
    }
    take_format_from_name(options, given);
    options->stacks |= format_is_of_stacks(options->format);
    options->profile |= options->stacks || options->idle;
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
    if (options->help || options->version) {
        return true;
    }
    if (!take_rest(options, argv + optind, error)) {
        return false;
    }
    imply_all_cpus(options, given);
    if (!option_rules_check(options, given, error) || !cgroups_settle(options, error)) {
        return false;
    }
    if (options->target.kind == TARGET_PROCESSES || options->target.kind == TARGET_THREADS) {
        options->timer = g_steal_pointer(&options->target.command);
    }
    return true;
}

void options_clear(struct options *options)
{
    g_ptr_array_unref(options->operands);
    g_ptr_array_unref(options->items);
    g_array_unref(options->ids);
    g_ptr_array_unref(options->metric_names);
    g_ptr_array_unref(options->cgroups);
    g_array_unref(options->filters);
}
