/* Every pair of options, for every command: both take effect, or the pair is refused with a reason.
 */
#include "tests/unit/support/unit.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/option_rules.h"

#include <string.h>

/* An option is reviewed against each one before it in the option table. */
struct review {
    const char *name;
    const char *value, *other_value;
    const char *needs;      /* options, one of which makes it valid */
    const char *works_with; /* the earlier options, beside which the commands do use it;
                             * or "but" and those that they refuse */
};

#define PROCESSES "pid tid "
#define CPUS "all-cpus cpu cgroup "
#define TARGETS PROCESSES CPUS "no-children "
#define ITEMS "event set "
#define PACE "interval count "
#define BREAKDOWNS "per-thread per-process per-cpu per-region "
#define FILES "per-phase totals profile from to headers image rates fail-above "
#define UP_TO_BATCH TARGETS ITEMS PACE "frequency period stacks by idle " BREAKDOWNS FILES "batch "
#define NO_LEVELS                                                                                  \
    "but pid tid no-children per-thread per-process per-cpu per-region per-phase record simulate " \
    "passes "                                                                                      \
    "repeat "
#define RESULTS "output format separator "

static const struct review reviews[] = {
    {"pid", "1", "2", "", ""},
    {"tid", "1", "2", "", ""},
    {"all-cpus", NULL, NULL, "", ""},
    {"cpu", "0", "1", "", "all-cpus"},
    {"cgroup", "a", "b", "", "all-cpus cpu"},
    {"no-children", NULL, NULL, "", PROCESSES},
    {"event", "cs", "faults", "", TARGETS},
    {"set", "cache", "tlb", "", TARGETS "event"},
    {"interval", "5", "6", "", TARGETS ITEMS},
    {"count", "5", "6", "", TARGETS ITEMS "interval"},
    {"frequency", "5", "6", "", TARGETS ITEMS PACE},
    {"period", "5", "6", "", TARGETS ITEMS PACE},
    {"stacks", NULL, NULL, "", TARGETS ITEMS PACE "frequency period"},
    {"by", "line", "name", "", TARGETS ITEMS PACE "frequency period stacks"},
    {"idle", NULL, NULL, "", TARGETS ITEMS PACE "frequency period stacks by"},
    {"per-thread", NULL, NULL, "", PROCESSES "no-children " ITEMS PACE},
    {"per-process", NULL, NULL, "", PROCESSES "no-children per-thread " ITEMS PACE},
    {"per-cpu", NULL, NULL, "--cgroup=a", CPUS ITEMS PACE},
    {"per-region", NULL, NULL, "",
     PROCESSES "no-children frequency period per-thread per-process " ITEMS PACE},
    {"per-phase", NULL, NULL, "", TARGETS ITEMS PACE},
    {"totals", NULL, NULL, "", TARGETS ITEMS PACE BREAKDOWNS "per-phase"},
    {"profile", NULL, NULL, "", ITEMS "stacks by idle"},
    {"from", "1", "2", "", ITEMS "interval stacks by idle per-region per-phase totals profile"},
    {"to", "5", "6", "", ITEMS "interval stacks by idle per-region per-phase totals profile from"},
    {"headers", "description", "name", "", ITEMS},
    {"image", "a", "b", "", ITEMS "interval stacks by idle per-phase totals profile headers"},
    {"rates", NULL, NULL, "", ITEMS "by idle per-region per-phase profile from to image"},
    {"fail-above", "5", "6", "", ITEMS "by idle per-region per-phase profile from to image rates"},
    {"batch", NULL, NULL, "", TARGETS ITEMS PACE BREAKDOWNS},
    {"output", "a", "b", "", UP_TO_BATCH},
    {"format", "json", "table", "", UP_TO_BATCH "output"},
    {"separator", ",", ";", "", TARGETS ITEMS PACE BREAKDOWNS "totals from to image batch output"},
    {"record", "c", "d", "",
     TARGETS ITEMS PACE BREAKDOWNS "frequency period stacks by idle per-phase batch " RESULTS
                                   " totals"},
    {"keep", "5", "6", "", TARGETS ITEMS PACE "frequency period per-region output"},
    {"force", NULL, NULL, "--output=a --record=c", UP_TO_BATCH RESULTS "record keep"},
    {"marks", "e", "f", "",
     TARGETS ITEMS PACE BREAKDOWNS "per-phase batch record force " RESULTS " totals"},
    {"simulate", NULL, NULL, "",
     "no-children stacks by fail-above per-thread per-process per-region per-phase batch record "
     "force " ITEMS PACE RESULTS " totals"},
    {"passes", NULL, NULL, "", CPUS "no-children interval force " ITEMS RESULTS " totals"},
    {"repeat", "5", "6", "",
     TARGETS "interval force simulate passes by fail-above " ITEMS RESULTS " totals"},
    {"max-time", "5", "6", "", ITEMS "by fail-above output format force"},
    {"backend", "perf", "proc", "",
     TARGETS ITEMS PACE BREAKDOWNS "per-phase batch record force marks passes repeat " RESULTS
                                   " totals frequency period keep"},
    {"core", "a53", "a57", "", ITEMS FILES RESULTS "interval stacks by idle per-region force"},
    {"metrics", NULL, NULL, "", "output format force core"},
    {"sets", NULL, NULL, "", "output format force"},
    {"groups", NULL, NULL, "", "output format force core"},
    {"strict", NULL, NULL, "", ITEMS "output format force core"},
    {"perf", NULL, NULL, "", ITEMS "output force core strict"},
    {"theme", "a", "b", "",
     TARGETS ITEMS PACE BREAKDOWNS "from to image record force marks simulate backend core"},
    {"json-output", NULL, NULL, "",
     "but stacks by idle per-phase profile headers format separator theme"},
    {"per-core", NULL, NULL, "--cgroup=a", NO_LEVELS},
    {"per-die", NULL, NULL, "--cgroup=a", NO_LEVELS "per-core"},
    {"per-socket", NULL, NULL, "--cgroup=a", NO_LEVELS "per-core per-die"},
    {"per-node", NULL, NULL, "--cgroup=a", NO_LEVELS "per-core per-die per-socket"},
    {"detailed", NULL, NULL, "", "but simulate"},
    {"metric", "ipc", "cpi", "", "but simulate"},
    {"filter", "a", "b", "", "but simulate"},
    {"all-user", NULL, NULL, "", "but simulate"},
    {"all-kernel", NULL, NULL, "", "but simulate all-user"},
    {"no-scale", NULL, NULL, "", "but simulate"},
    {"delay", "5", "6", "", "but simulate marks"},
    {"control", "fd:5", "fd:6", "", "but simulate marks passes repeat"},
    {"timeout", "5", "6", "", "but simulate"},
    {"interval-count", "5", "6", "--interval=5", "but count passes repeat"},
    {"summary", NULL, NULL, "--interval=5", "but totals per-phase passes repeat"},
    {"pre", "a", "b", "", "but"},
    {"post", "a", "b", "", "but"},
    {"append", NULL, NULL, "--output=a", "but"},
    {"no-inherit", NULL, NULL, "", "but simulate"},
    {"sync", NULL, NULL, "", "but"},
};

static const struct review *review_of(const struct option_spec *spec)
{
    for (size_t i = 0; i < G_N_ELEMENTS(reviews); i++) {
        if (g_str_equal(reviews[i].name, spec->name)) {
            return &reviews[i];
        }
    }
    fail_msg("--%s has no review: list the options that it works with, and give the others a rule",
             spec->name);
    return reviews;
}

/* These two print their text in place of running any command. */
static bool is_help(const struct option_spec *spec)
{
    return spec->commands == COMMANDS_ALL;
}

static char *word_of(const struct option_spec *spec, bool with_other_value)
{
    const struct review *review = review_of(spec);
    const bool follows_event = g_str_equal(spec->name, "filter");
    return g_strconcat(follows_event ? "-e a:b --" : "--", spec->name, review->value ? "=" : NULL,
                       with_other_value ? review->other_value : review->value, NULL);
}

/* Whether the line is accepted; if not, *error is set. */
static bool accepts(const struct command *command, const char *words, bool launches,
                    struct options *options, GStrv *argv, GError **error)
{
    g_autofree char *line =
        g_strjoin(" ", "hwtop", command->name, words, command->least_operands > 0 ? "x" : "",
                  command->least_operands > 1 ? "y" : "", launches ? "-- true" : "", NULL);
    int argc = 0;
    assert_true(g_shell_parse_argv(line, &argc, argv, NULL));
    return options_parse(options, argc, *argv, error);
}

/* NULL if the words are accepted with a command to launch or without; else the refusal. */
static char *refusal_of(const struct command *command, const char *words)
{
    char *message = NULL;
    for (int launches = 0; launches <= command->takes_target; launches++) {
        struct options options;
        g_auto(GStrv) argv = NULL;
        g_autoptr(GError) error = NULL;
        const bool accepted = accepts(command, words, launches, &options, &argv, &error);
        options_clear(&options);
        g_clear_pointer(&message, g_free);
        if (accepted) {
            break;
        }
        assert_int_equal(error->code, HWTOP_ERROR_USAGE);
        message = g_strdup(error->message);
    }
    return message;
}

/* NULL if the words are accepted alone, or beside one or two of the `extras`. */
static char *refusal_with_any(const struct command *command, const char *words, const char *extras)
{
    g_auto(GStrv) list = text_split_list(extras);
    const size_t count = g_strv_length(list);
    char *refusal = refusal_of(command, words);
    for (size_t i = 0; i < count * count; i++) {
        g_autofree char *more = g_strjoin(" ", words, list[i / count], list[i % count], NULL);
        g_autofree char *other = refusal_of(command, more);
        if (!other) {
            g_clear_pointer(&refusal, g_free);
        }
    }
    return refusal;
}

static void check_pair(const struct command *command, const struct option_spec *earlier,
                       const struct option_spec *later)
{
    g_autofree char *a = word_of(earlier, false), *b = word_of(later, false);
    const char *list = review_of(later)->works_with;
    /* Beside a screen, -f is for --record, which report lacks. */
    const bool lacks_record = command->id == COMMAND_REPORT &&
                              g_str_equal(earlier->name, "force") &&
                              g_str_equal(later->name, "theme");
    /* Only perf's command lines give -a before -C. */
    const bool is_perfs = command->id != COMMAND_STAT && g_str_equal(earlier->name, "all-cpus") &&
                          g_str_equal(later->name, "cpu");
    const bool works = text_list_has(list, earlier->name) != text_list_has(list, "but") &&
                       !lacks_record && !is_perfs;
    for (int swapped = 0; swapped < 2; swapped++) {
        g_autofree char *pair = g_strjoin(" ", swapped ? b : a, swapped ? a : b, NULL);
        g_autofree char *needs =
            g_strjoin(" ", review_of(earlier)->needs, review_of(later)->needs, NULL);
        g_autofree char *refusal = refusal_with_any(command, pair, needs);
        if (works == (refusal != NULL)) {
            fail_msg("hwtop %s %s: %s", command->name, pair,
                     refusal ? refusal : "accepted, but not reviewed as working");
        }
        assert_true(!refusal || strstr(refusal, ": "));
    }
}

static void every_pair_works_or_is_refused(void **state G_GNUC_UNUSED)
{
    for (const struct command *command = commands; command->name; command++) {
        for (const struct option_spec *later = option_specs; later->name; later++) {
            for (const struct option_spec *earlier = option_specs; earlier < later; earlier++) {
                if ((earlier->commands & later->commands & command->id) && !is_help(earlier) &&
                    !is_help(later)) {
                    check_pair(command, earlier, later);
                }
            }
        }
    }
}

static void check_twice(const struct command *command, const struct option_spec *spec)
{
    g_autofree char *first = word_of(spec, false), *second = word_of(spec, true);
    g_autofree char *same = g_strjoin(" ", first, first, NULL);
    g_autofree char *different = g_strjoin(" ", first, second, NULL);
    g_autofree char *refusal = refusal_with_any(command, same, review_of(spec)->needs);
    if (command->id == COMMAND_STAT && g_str_equal(spec->name, "metrics")) {
        return; /* it is perf's there */
    }
    if (!(spec->commands & command->id)) {
        assert_non_null(strstr(refusal, "does not apply to"));
        return;
    }
    assert_null(refusal);
    if (spec->argument && !g_str_equal(spec->name, "filter")) {
        struct options options;
        g_auto(GStrv) argv = NULL;
        g_autoptr(GError) error = NULL;
        if (accepts(command, different, false, &options, &argv, &error)) {
            assert_int_equal(options.ids->len + options.items->len + options.metric_names->len, 2);
        } else {
            assert_non_null(strstr(error->message, "once"));
        }
        options_clear(&options);
    }
}

static void a_second_use_adds_or_is_refused(void **state G_GNUC_UNUSED)
{
    for (const struct command *command = commands; command->name; command++) {
        for (const struct option_spec *spec = option_specs; spec->name; spec++) {
            if (!is_help(spec)) {
                check_twice(command, spec);
            }
        }
    }
}

static void rules_name_only_options(void **state G_GNUC_UNUSED)
{
    for (const struct option_rule *rule = option_rules; rule->options; rule++) {
        g_autofree char *list = g_strjoin(" ", rule->options, rule->others, NULL);
        g_auto(GStrv) words = text_split_list(list);
        for (char **word = words; *word; word++) {
            (*word)[strcspn(*word, "=")] = '\0';
            const struct option_spec *spec = option_specs;
            while (spec->name && !g_str_equal(spec->name, *word)) {
                spec++;
            }
            if (!spec->name && !g_str_equal(*word, "COMMAND")) {
                fail_msg("a rule names --%s, which is no option", *word);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_works_or_is_refused),
        cmocka_unit_test(a_second_use_adds_or_is_refused),
        cmocka_unit_test(rules_name_only_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
