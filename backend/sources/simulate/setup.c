#include "backend/sources/simulate/setup.h"

#include "backend/files/callgrind/callgrind_parser.h"
#include "base/number.h"
#include "base/text.h"
#include "eventdb/encoding/obstacle.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* Callgrind dumps after a number of basic blocks, not after a time. This is about half its
     * speed with all simulations on, so that each interval has a dump. */
    BLOCKS_PER_MS = 4000,
    LEAST_BLOCKS = 100000,
};

static const char *const *or_default(const char *const *items)
{
    static const char *const usual[] = {"@simulated", NULL};
    return items && *items ? items : usual;
}

/* Left to itself, Valgrind guesses from the host. In a virtual machine that can be hundreds of MiB
 * in one or two ways, with which its write-back and cache-use models see almost no misses. Fixed
 * sizes also give the same counts on every machine. The user's own take their place. */
static char **choose_caches(void)
{
    const char *caches[] = {"I1=32768,8,64", "D1=32768,8,64", "LL=8388608,16,64", NULL};
    const char *own = g_getenv("VALGRIND_OPTS");
    g_auto(GStrv) options = g_strsplit_set(own ? own : "", " \t\n", 0);
    for (char **option = options; *option; option++) {
        for (size_t i = 0; caches[i] && g_str_has_prefix(*option, "--"); i++) {
            if (strncmp(*option + 2, caches[i], strlen("LL=")) == 0) {
                caches[i] = *option + 2;
            }
        }
    }
    return g_strdupv((char **)caches);
}

static bool has_option(const GPtrArray *options, const char *option)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)options, option, g_str_equal, NULL);
}

/* The first group that has the event, which is the cheapest. */
static const struct hardware_group *find_group(const struct core *core, const struct event *event)
{
    for (size_t i = 0; i < core->groups->len; i++) {
        const struct hardware_group *group = g_ptr_array_index(core->groups, i);
        for (size_t slot = 0; slot < group->event_count; slot++) {
            if (group->events[slot] == event) {
                return group;
            }
        }
    }
    return NULL;
}

static char **options_for(const struct core *core, const struct event *event)
{
    const struct hardware_group *group =
        event_obstacle(core, event) ? NULL : find_group(core, event);
    return group ? text_split_list(group->options) : NULL;
}

static void switch_on(struct simulate_setup *setup, const struct core *core,
                      const struct event *event)
{
    g_auto(GStrv) options = options_for(core, event);
    for (char **option = options; option && *option; option++) {
        if (!has_option(setup->options, *option)) {
            g_ptr_array_add(setup->options, g_strdup(*option));
        }
    }
}

/* Why the run will have no count of the event, or NULL. */
static const char *find_obstacle(const struct simulate_setup *setup, const struct core *core,
                                 const struct event *event)
{
    g_auto(GStrv) options = options_for(core, event);
    if (!options) {
        const char *obstacle = event_obstacle(core, event);
        return obstacle ? obstacle : "no group of Callgrind's has it";
    }
    for (char **option = options; *option; option++) {
        if (!has_option(setup->options, *option)) {
            return "its simulation is off; select it when starting the command";
        }
    }
    return NULL;
}

static void add_counters(struct simulate_setup *setup, const struct core *core, enum status status)
{
    for (size_t i = 0; i < core->events->len; i++) {
        const struct event *event = g_ptr_array_index(core->events, i);
        const char *obstacle = find_obstacle(setup, core, event);
        if (status_has_number(status) == !obstacle) {
            struct counter *counter = schema_add_counter(setup->counts, event->name);
            counter->domains = DOMAIN_USER;
            if (!obstacle && callgrind_event_depends_on_caches(event)) {
                counter->caches = g_strjoinv(" ", setup->caches);
            }
            schema_set_missing(setup->counts, setup->counts->counters->len - 1, status, obstacle);
        }
    }
}

bool simulate_setup_choose(struct simulate_setup *setup, struct catalog *catalog,
                           const char *const *items, const char *target, GError **error)
{
    *setup = (struct simulate_setup){.options = g_ptr_array_new_with_free_func(g_free),
                                     .caches = choose_caches(),
                                     .counts = schema_new("callgrind", target)};
    setup->counts->axis = AXIS_POSITION;
    struct machine *machine = machine_new_for_core(catalog, setup->counts->core, error);
    if (!machine) {
        return false;
    }
    const struct core *core = machine->types[0].core;
    struct selection *selection = selection_new(machine, or_default(items), error);
    for (size_t i = 0; selection && i < selection->events->len; i++) {
        switch_on(setup, core, selection_event(selection, i)->event);
    }
    add_counters(setup, core, STATUS_SIMULATED);
    add_counters(setup, core, STATUS_UNSUPPORTED);
    const bool is_selected = selection != NULL;
    selection_free(selection);
    machine_free(machine);
    return is_selected;
}

void simulate_setup_clear(struct simulate_setup *setup)
{
    g_ptr_array_unref(setup->options);
    g_strfreev(setup->caches);
    schema_unref(setup->counts);
}

struct schema *simulate_setup_schema(const struct simulate_setup *setup, struct catalog *catalog,
                                     const char *const *items, GError **error)
{
    return schema_new_reselected(setup->counts, catalog, or_default(items), error);
}

bool simulate_can_count(struct catalog *catalog, const char *item)
{
    const char *const items[] = {item, NULL};
    struct simulate_setup setup;
    struct schema *schema = simulate_setup_choose(&setup, catalog, items, "", NULL)
                                ? simulate_setup_schema(&setup, catalog, items, NULL)
                                : NULL;
    const bool can =
        schema && schema->rows->len > 0 && schema_can_count(schema, schema_row(schema, 0));
    schema_unref(schema);
    simulate_setup_clear(&setup);
    return can;
}

char **simulate_setup_command(const struct simulate_setup *setup, char *const *command,
                              const char *folder, uint64_t interval_ns,
                              const struct live_options *options)
{
    static const char *const always[] = {
        "valgrind", "--tool=callgrind", "--quiet", "--vgdb=no", "--trace-children=yes",
        "--combine-dumps=no",
        /* Dump first: a child would count the undumped costs again, and exec would lose them. */
        "--dump-before=_Fork", "--dump-before=fork", "--dump-before=vfork",
        "--dump-before=posix_spawn*", "--dump-before=execve", "--dump-before=execveat",
        "--dump-before=fexecve", NULL};
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *dumps =
        g_strconcat("--callgrind-out-file=", folder, "/" SIMULATE_DUMP_PREFIX "%p", NULL);
    g_autofree char *logs = g_strconcat("--log-file=", folder, "/" SIMULATE_LOG_PREFIX "%p", NULL);
    g_autofree char *pace = g_strdup_printf(
        "--dump-every-bb=%" PRIu64, MAX(interval_ns / NS_PER_MS * BLOCKS_PER_MS, LEAST_BLOCKS));
    const bool by_thread = options->scopes & (SCOPE_BIT(SCOPE_THREAD) | SCOPE_BIT(SCOPE_REGION));
    g_strv_builder_addv(words, (const char **)always);
    g_strv_builder_add_many(
        words, options->with_calls ? "--dump-line=yes" : "--dump-line=no",
        options->with_calls ? "--dump-instr=yes" : "--dump-instr=no",
        options->with_stacks ? "--separate-callers=128" : "--separate-callers=0", NULL);
    g_strv_builder_add_many(words, dumps, logs, pace,
                            by_thread ? "--separate-threads=yes" : "--separate-threads=no", NULL);
    for (size_t i = 0; i < setup->options->len; i++) {
        g_strv_builder_add(words, g_ptr_array_index(setup->options, i));
    }
    for (char **cache = setup->caches; *cache; cache++) {
        g_autofree char *option = g_strconcat("--", *cache, NULL);
        g_strv_builder_add(words, option);
    }
    g_strv_builder_add(words, "--");
    g_strv_builder_addv(words, (const char **)command);
    return g_strv_builder_end(words);
}
