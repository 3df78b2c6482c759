#include "cli/option_rules.h"

#include "backend/model/frame.h"
#include "base/text.h"
#include "cli/commands.h"

#include <string.h>

#define LAUNCH "COMMAND"
#define WHOLE_CPUS "all-cpus cpu cgroup"
#define STACK_FORMATS "format=folded format=pprof format=svg"
#define PROFILES "profile stacks by idle"
#define LEVELS "per-core per-die per-socket per-node"
#define BREAKDOWNS LEVELS " per-thread per-process per-cpu per-region"

enum {
    ALL = COMMANDS_ALL,
    TABLES = COMMAND_HOT | COMMAND_CORES | COMMAND_LIST | COMMAND_PLAN | COMMAND_DIFF |
             COMMAND_COMPARE | COMMAND_DOCTOR | COMMAND_REPORT,
};

/* clang-format off */
const struct option_rule option_rules[] = {
    /* Targets */
    {ALL, "pid tid", OPTION_EXCLUDES, "pid tid " WHOLE_CPUS, "give one kind of target"},
    {ALL & ~COMMAND_STAT, "all-cpus", OPTION_EXCLUDES, "cpu", "give -a for every CPU, or -C for some"},
    {COMMAND_WATCH, "pid tid", OPTION_EXCLUDES, LAUNCH, "give one target; to stop after a while, use -n COUNT"},
    {ALL, "pid tid", OPTION_EXCLUDES, "passes", "a running target does other work in each pass"},
    {ALL, "per-thread per-process", OPTION_EXCLUDES, WHOLE_CPUS, "CPUs and cgroups are broken down with --per-cpu; for threads or processes, count with -p or -- COMMAND"},
    {ALL, "per-region", OPTION_EXCLUDES, WHOLE_CPUS, "regions are those of a program; count with -p or -- COMMAND"},
    {ALL, "no-children", OPTION_EXCLUDES, WHOLE_CPUS, "CPUs and cgroups are counted whoever runs there; for processes, count with -p or -- COMMAND"},
    {ALL, "per-cpu " LEVELS, OPTION_EXCLUDES, "per-cpu " LEVELS, "each chooses how CPUs are summed"},
    {ALL, LEVELS, OPTION_EXCLUDES, "record", "a recording keeps single CPUs; use --per-cpu"},
    {ALL, "per-cpu " LEVELS, OPTION_NEEDS, WHOLE_CPUS, "processes are broken down with --per-thread or --per-process"},
    {ALL, "no-children", OPTION_NEEDS, "pid tid " LAUNCH, "it narrows a target"},
    {ALL, "record", OPTION_NEEDS, "pid tid " WHOLE_CPUS " " LAUNCH, "a recording is of one target"},
    /* Ways to count */
    {ALL, "simulate", OPTION_EXCLUDES, "pid tid " WHOLE_CPUS, "Callgrind counts only the command that it runs"},
    {ALL, "simulate", OPTION_EXCLUDES, "period frequency passes", "a simulation counts every event, in one run"},
    {ALL, "simulate", OPTION_EXCLUDES, "backend", "each chooses what counts"},
    {ALL, "backend=bpf backend=proc", OPTION_EXCLUDES, WHOLE_CPUS, "only perf_event counts CPUs and cgroups"},
    {ALL, "backend=bpf", OPTION_EXCLUDES, "tid", "BPF counts whole processes; use -p with --per-thread"},
    {ALL, "backend=bpf", OPTION_EXCLUDES, "no-inherit", "BPF counts whole processes; --no-children leaves out their descendants"},
    {ALL, "simulate", OPTION_EXCLUDES, "no-inherit", "Callgrind counts whole processes; --no-children leaves out their descendants"},
    {ALL, "simulate", OPTION_EXCLUDES, "marks", "Callgrind gives its counts in batches, which do not end at the marks"},
    {ALL & ~COMMAND_COMPARE, "simulate", OPTION_NEEDS, LAUNCH, "Callgrind counts only the command that it runs"},
    {COMMAND_STAT, "passes repeat", OPTION_NEEDS, LAUNCH, "it is to run a command again"},
    {ALL, "passes repeat", OPTION_EXCLUDES, BREAKDOWNS " per-phase record marks count interval-count summary control", "several runs give only totals of whole runs"},
    {ALL, "max-time", OPTION_EXCLUDES, "repeat simulate", "the number of runs is fixed then"},
    {COMMAND_COMPARE, "by=thread by=address", OPTION_REFUSED, "", "those differ from run to run; use name or line"},
    {ALL, "frequency", OPTION_EXCLUDES, "period", "each sets the pace of sampling"},
    {ALL, "simulate", OPTION_EXCLUDES, "detailed metric filter all-user all-kernel no-scale", "Callgrind has events of its own, all in user mode"},
    {ALL, "simulate", OPTION_EXCLUDES, "delay control timeout", "Callgrind counts the whole run"},
    {ALL, "all-user", OPTION_EXCLUDES, "all-kernel", "leave out both to count in each"},
    {ALL, "count", OPTION_EXCLUDES, "interval-count", "each sets the number of intervals"},
    {ALL, "delay control", OPTION_EXCLUDES, "marks", "use the marks alone, and pick the phase"},
    {ALL, "delay=-1", OPTION_NEEDS, "control", "nothing else would begin the counting"},
    /* Results */
    {ALL, "summary interval-count", OPTION_NEEDS, "interval", "it is for printed intervals"},
    {ALL, "summary", OPTION_EXCLUDES, "totals per-phase format=prometheus", "it adds totals to printed intervals"},
    {ALL, "append", OPTION_NEEDS, "output", "there is no file to add to"},
    {ALL, "append", OPTION_EXCLUDES, "format=prometheus", "such a file is replaced as a whole"},
    {ALL, "json-output", OPTION_EXCLUDES, "separator format", "each chooses the format"},
    {ALL, "per-phase", OPTION_EXCLUDES, BREAKDOWNS, "phases are totalled for the whole target; -b gives each interval's rows with their phase"},
    {ALL, "per-phase", OPTION_EXCLUDES, "separator json-output format=prometheus", "that format has no place for phases"},
    {COMMANDS_READING, "per-region", OPTION_EXCLUDES, PROFILES " " STACK_FORMATS, "samples do not say which region they are in"},
    {ALL, "per-region", OPTION_EXCLUDES, "headers image", "counter logs and dcpicat files have no regions"},
    {ALL, "separator", OPTION_EXCLUDES, "format", "each chooses the format"},
    {ALL, "theme", OPTION_EXCLUDES, "batch output format separator json-output", "rows are printed in place of the screen, without colours"},
    {COMMAND_REPORT, "theme", OPTION_EXCLUDES, "stacks by idle", "a table is printed in place of the screen"},
    {ALL, "force", OPTION_NEEDS, "output record", "there is no file to overwrite"},
    {TABLES, "format=wide format=prometheus format=trace", OPTION_REFUSED, "", "the result is a table; use --format tsv, table or json"},
    {ALL & ~COMMANDS_RANKING, STACK_FORMATS, OPTION_REFUSED, "", "it is for the profiles of hot, report and convert"},
    {ALL, PROFILES, OPTION_EXCLUDES, "separator json-output format=wide format=prometheus format=trace", "that format is for counts"},
    {ALL, "idle", OPTION_EXCLUDES, "simulate", "a simulation has no waits"},
    {ALL, "by", OPTION_EXCLUDES, "format=pprof", "pprof gets lines, objects and threads, and groups them itself"},
    {COMMAND_STAT, "format=trace", OPTION_REFUSED, "", "a trace shows each interval; leave out stat"},
    {ALL, "format=trace", OPTION_EXCLUDES, "totals per-phase headers", "a trace shows each interval, with its phase"},
    {ALL, "format=trace", OPTION_EXCLUDES, "simulate", "a simulation has no times"},
    {ALL, PROFILES " " STACK_FORMATS, OPTION_EXCLUDES, "totals per-phase headers", "a profile has a row for each function, over the whole file"},
    {ALL, "headers", OPTION_EXCLUDES, "totals per-phase separator json-output format=prometheus", "only the table of a counter log's runs has such columns"},
    {ALL, "from to", OPTION_EXCLUDES, "headers image", "counter logs and dcpicat files have no times"},
    {ALL, "perf", OPTION_EXCLUDES, "format", "the result is a command line"},
    /* The database */
    {ALL, "metrics", OPTION_EXCLUDES, "sets", "list one or the other"},
    {ALL, "groups", OPTION_EXCLUDES, "metrics sets", "list one or the other"},
    {ALL, "sets", OPTION_EXCLUDES, "core", "the same sets are listed for every core"},
    {COMMAND_PLAN | COMMANDS_READING, "core=all", OPTION_REFUSED, "", "it is for one core; hwtop cores lists them"},
    {0},
};
/* clang-format on */

static const struct option_spec *find_option(const char *word)
{
    const size_t length = strcspn(word, "=");
    const struct option_spec *spec = option_specs;
    while (spec->name && (strncmp(spec->name, word, length) != 0 || spec->name[length])) {
        spec++;
    }
    return spec->name ? spec : NULL;
}

/* A rule's word as the user would type it. */
static char *spell(const char *word)
{
    const struct option_spec *spec = find_option(word);
    g_assert(spec || g_str_equal(word, LAUNCH));
    return !spec          ? g_strdup("-- " LAUNCH)
           : spec->letter ? g_strdup_printf("-%c%s", spec->letter, word + strlen(spec->name))
                          : g_strdelimit(g_strconcat("--", word, NULL), "=", ' ');
}

/* Gives "a, b or c", and empties the builder. */
static char *join_choices(GStrvBuilder *builder)
{
    g_auto(GStrv) choices = g_strv_builder_end(builder);
    GString *text = g_string_new(NULL);
    for (char **choice = choices; *choice; choice++) {
        g_string_append(text, choice == choices ? "" : choice[1] ? ", " : " or ");
        g_string_append(text, *choice);
    }
    return g_string_free(text, false);
}

static bool refuse_for_command(const struct option_spec *spec, const struct command *wrong,
                               GError **error)
{
    static const char live_view[] = "a live view";
    g_autoptr(GStrvBuilder) takers = g_strv_builder_new();
    for (const struct command *command = commands; command->name; command++) {
        if (spec->commands & command->id) {
            g_strv_builder_add(takers, *command->name ? command->name : live_view);
        }
    }
    g_autofree char *list = join_choices(takers);
    g_autofree char *name = spell(spec->name);
    return error_usage(error, "%s does not apply to %s, only to %s", name,
                       *wrong->name ? wrong->name : live_view, list);
}

static bool check_use(const struct command *command, const struct given_option *use,
                      const struct given_option *earlier, GError **error)
{
    if (!(use->spec->commands & command->id)) {
        return refuse_for_command(use->spec, command, error);
    }
    if (!earlier || (use->spec->adds_up & command->id) ||
        g_strcmp0(earlier->value, use->value) == 0) {
        return true;
    }
    g_autofree char *name = spell(use->spec->name);
    return error_usage(error, "'%s' would replace '%s'; give %s once%s", use->value, earlier->value,
                       name, g_str_equal(use->spec->argument, "CPUS") ? ", with a list" : "");
}

/* `words` has each option that was given as a rule may name it, in lower case. */
static bool check_rule(const struct option_rule *rule, const char *word, GHashTable *words,
                       GError **error)
{
    g_autofree char *name = spell(word);
    g_auto(GStrv) others = g_strsplit(rule->others, " ", -1);
    g_autoptr(GStrvBuilder) choices = g_strv_builder_new();
    for (char **other = others; *other; other++) {
        g_autofree char *other_name = spell(*other);
        if (g_hash_table_contains(words, *other) && !g_str_equal(*other, word)) {
            return rule->relation == OPTION_NEEDS ||
                   error_usage(error, "%s does not go with %s: %s", name, other_name, rule->reason);
        }
        const struct option_spec *spec = find_option(*other);
        if (!spec || (spec->commands & rule->commands)) {
            g_strv_builder_add(choices, other_name);
        }
    }
    g_autofree char *list = join_choices(choices);
    return rule->relation == OPTION_EXCLUDES ||
           error_usage(error, "%s %s%s: %s", name,
                       rule->relation == OPTION_NEEDS ? "needs " : "does not apply", list,
                       rule->reason);
}

static bool check_rules(const struct command *command, GHashTable *words, GError **error)
{
    for (const struct option_rule *each = option_rules; each->options; each++) {
        struct option_rule rule = *each;
        rule.commands &= command->id;
        g_auto(GStrv) subjects = g_strsplit(rule.options, " ", -1);
        for (char **word = subjects; rule.commands && *word; word++) {
            if (g_hash_table_contains(words, *word) && !check_rule(&rule, *word, words, error)) {
                return false;
            }
        }
    }
    return true;
}

bool option_rules_check(const struct options *options, const GArray *given, GError **error)
{
    /* From each word to the latest use of its option. */
    g_autoptr(GHashTable) words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < given->len; i++) {
        struct given_option *use = &g_array_index(given, struct given_option, i);
        if (!check_use(options->command, use, g_hash_table_lookup(words, use->spec->name), error)) {
            return false;
        }
        g_hash_table_insert(words, g_strdup(use->spec->name), use);
        if (use->value) {
            g_autofree char *value = g_ascii_strdown(use->value, -1);
            g_hash_table_insert(words, g_strconcat(use->spec->name, "=", value, NULL), use);
        }
    }
    if (options->target.command) {
        g_hash_table_insert(words, g_strdup(LAUNCH), NULL);
    }
    /* The one conflict that takes three options. */
    const unsigned tasks = SCOPE_BIT(SCOPE_THREAD) | SCOPE_BIT(SCOPE_PROCESS);
    return check_rules(options->command, words, error) &&
           (!format_is_perfs(options->format) || (options->scopes & tasks) != tasks ||
            error_usage(error, "-x takes --per-thread or --per-process, not both: its lines do not "
                               "tell a process from a thread"));
}

bool option_rules_refuse(enum command_id command, const struct option_spec *spec, const char *value)
{
    g_autofree char *word = g_strconcat(spec->name, "=", value, NULL);
    for (const struct option_rule *rule = option_rules; rule->options; rule++) {
        if (rule->relation == OPTION_REFUSED && (rule->commands & command) &&
            text_list_has(rule->options, word)) {
            return true;
        }
    }
    return false;
}
