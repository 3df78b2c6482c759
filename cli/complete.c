/* hwtop complete -- WORD...: what the last word of a command line may become. The first line is
 * "words", and candidates follow, each with a tab and its description; or "files"; or "command N",
 * when the words from the Nth on are another program's. The shells' scripts are in completions/. */
#include "base/datafile.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/option_rules.h"
#include "cli/output.h"
#include "eventdb/selection/group_item.h"

#include <string.h>

struct completion {
    struct invocation *invocation;
    const struct command *command;
    const char *core; /* from --core, or NULL */
    const char *word; /* the whole word that is being completed */
    const char *stem; /* the last part of the word, which a candidate must start with */
    GHashTable *offered;
    GString *out;
};

static void offer(struct completion *completion, const char *candidate, const char *description)
{
    if (g_ascii_strncasecmp(candidate, completion->stem, strlen(completion->stem)) != 0 ||
        !g_hash_table_add(completion->offered, g_strdup(candidate))) {
        return;
    }
    const char *sentence_end = strstr(description, ". ");
    g_autofree char *summary =
        sentence_end ? g_strndup(description, sentence_end - description) : g_strdup(description);
    g_string_append_len(completion->out, completion->word, completion->stem - completion->word);
    text_append_escaped(completion->out, candidate);
    g_string_append_c(completion->out, '\t');
    text_append_escaped(completion->out, summary);
    g_string_append_c(completion->out, '\n');
}

/* Frees the list. */
static void offer_each(struct completion *completion, char **names, const char *description)
{
    for (char **name = names; *name; name++) {
        offer(completion, *name, description);
    }
    g_strfreev(names);
}

/* Aliases are offered only once a letter is typed, as they would double the full list. */
static void offer_name(struct completion *completion, const char *name, const char *aliases,
                       const char *description)
{
    offer(completion, name, description);
    if (*completion->stem) {
        offer_each(completion, text_split_list(aliases), description);
    }
}

static void offer_core_contents(struct completion *completion, const struct core *core)
{
    catalog_load_fully(completion->invocation->catalog, core);
    for (size_t i = 0; i < core->events->len; i++) {
        const struct event *event = g_ptr_array_index(core->events, i);
        offer_name(completion, event->name, event->aliases, event->description);
    }
    for (size_t i = 0; i < core->metrics->len; i++) {
        const struct metric *metric = g_ptr_array_index(core->metrics, i);
        if (*metric->formula) {
            offer_name(completion, metric->name, metric->aliases, metric->title);
        }
    }
    for (size_t i = 0; i < core->groups->len; i++) {
        const struct hardware_group *group = g_ptr_array_index(core->groups, i);
        g_autofree char *name = group_item_name(core, group);
        offer(completion, name, group->description);
    }
}

static void offer_events(struct completion *completion)
{
    struct catalog *catalog = completion->invocation->catalog;
    struct machine *machine =
        completion->core ? machine_new_for_core(catalog, completion->core, NULL) : NULL;
    machine = machine ? machine : machine_new_host(catalog);
    for (size_t type = 0; type < machine->type_count; type++) {
        offer_core_contents(completion, machine->types[type].core);
    }
    if (machine->is_host) {
        offer_core_contents(completion, catalog_generic(catalog));
    }
    machine_free(machine);
}

static void offer_options(struct completion *completion)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (spec->commands & completion->command->id) {
            g_autofree char *name = g_strconcat("--", spec->name, NULL);
            offer(completion, name, spec->help);
        }
    }
}

static void offer_unless_refused(struct completion *completion, const struct option_spec *spec,
                                 const char *value, const char *description)
{
    if (!option_rules_refuse(completion->command->id, spec, value)) {
        offer(completion, value, description);
    }
}

static void offer_values(struct completion *completion, const struct option_spec *spec)
{
    /* Only the last item of a list is completed. */
    for (const char *at = completion->stem; *at; at++) {
        completion->stem = strchr(",{", *at) ? at + 1 : completion->stem;
    }
    if (text_list_has("FILE FIFO", spec->argument)) {
        g_string_assign(completion->out, "files\n");
    } else if (g_str_equal(spec->name, "event")) {
        offer_events(completion);
    } else if (g_str_equal(spec->name, "set")) {
        offer_each(completion, datafile_names("sets"), "set");
    } else if (g_str_equal(spec->name, "theme")) {
        offer_each(completion, datafile_names("themes"), "theme");
    } else if (g_str_equal(spec->name, "core")) {
        offer_each(completion, catalog_core_names(completion->invocation->catalog), "core");
        offer_unless_refused(completion, spec, "all", "every core");
    } else if (g_str_equal(spec->name, "by")) {
        for (enum profile_key key = 0; key < PROFILE_KEY_COUNT; key++) {
            offer(completion, profile_key_name(key), "key");
        }
    } else if (g_str_equal(spec->name, "backend")) {
        for (const char *const *name = option_backend_names; *name; name++) {
            offer_unless_refused(completion, spec, *name, "back end");
        }
    } else if (g_str_equal(spec->name, "format")) {
        for (const char *const *name = option_format_names; *name; name++) {
            offer_unless_refused(completion, spec, *name, "format");
        }
    }
}

static void offer_operands(struct completion *completion)
{
    if (completion->command == commands) {
        for (const struct command *command = commands + 1; command->name; command++) {
            offer(completion, command->name, command->help);
        }
    } else if (completion->command->id & (COMMAND_BROWSE | COMMAND_LIST | COMMAND_DESCRIBE)) {
        offer_events(completion);
    } else if (completion->command->most_operands == 0) {
        offer_options(completion);
    } else if (completion->command->id != COMMAND_MARK) {
        g_string_assign(completion->out, "files\n");
    }
}

/* The option in `word` that takes a value, or NULL. *value is where that starts in the word, or
 * NULL when it is the next word. */
static const struct option_spec *find_valued_option(const char *word, const char **value)
{
    const bool is_long = g_str_has_prefix(word, "--");
    const size_t length = strcspn(word, "=");
    for (const char *letter = word + 1; word[0] == '-' && *letter; letter++) {
        for (const struct option_spec *spec = option_specs; spec->name; spec++) {
            const bool matches =
                is_long ? strlen(spec->name) + 2 == length && g_str_has_prefix(word + 2, spec->name)
                        : spec->letter == *letter;
            if (matches && spec->argument) {
                const char *end = is_long ? word + length : letter + 1;
                *value = *end ? end + is_long : NULL;
                return spec;
            }
        }
    }
    return NULL;
}

static void complete_words(struct completion *completion, const char *const *words, size_t last)
{
    for (size_t i = 0; i <= last; i++) {
        const char *value = NULL;
        const struct option_spec *spec = find_valued_option(words[i], &value);
        if (spec && !value && i < last) {
            value = words[++i];
        }
        const bool is_operand = !spec && words[i][0] != '-';
        const bool ends_options = !spec && i < last && g_str_equal(words[i], "--");
        if (completion->command->takes_target &&
            (ends_options || (is_operand && *words[i] && completion->command != commands))) {
            g_string_printf(completion->out, "command %zu\n", i + 1 + ends_options);
            return;
        }
        if (i == last && value) {
            completion->stem = value;
            offer_values(completion, spec);
        } else if (i == last) {
            (is_operand ? offer_operands : offer_options)(completion);
        } else if (spec && g_str_equal(spec->name, "core")) {
            completion->core = value;
        } else if (is_operand && completion->command == commands) {
            const struct command *command = command_find(words[i], NULL);
            completion->command = command ? command : commands;
        }
    }
}

bool command_complete(struct invocation *invocation, GError **error)
{
    const char *const *words = options_operands(invocation->options);
    const size_t last = invocation->options->operands->len - 1;
    g_autoptr(GHashTable) offered = text_table_new(g_free, NULL);
    g_autoptr(GString) out = g_string_new("words\n");
    struct completion completion = {.invocation = invocation,
                                    .command = commands,
                                    .word = words[last],
                                    .stem = words[last],
                                    .offered = offered,
                                    .out = out};
    complete_words(&completion, words, last);
    return output_print(out, error);
}
