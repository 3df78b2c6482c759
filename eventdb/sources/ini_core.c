#include "eventdb/sources/ini_core.h"

#include "base/file.h"
#include "base/text.h"
#include "eventdb/core_edit.h"
#include "eventdb/formula/formula.h"
#include "eventdb/sources/imported_metric.h"
#include "eventdb/sources/ini_keys.h"
#include "eventdb/sources/merge.h"

#define EVENT(name) offsetof(struct event, name)
#define METRIC(name) offsetof(struct metric, name)
#define GROUP(name) offsetof(struct hardware_group, name)

static const struct ini_key EVENT_KEYS[] = {
    {"label", INI_KEY_TEXT, EVENT(label)},
    {"description", INI_KEY_TEXT, EVENT(description)},
    {"tags", INI_KEY_TEXT, EVENT(tags)},
    {"code", INI_KEY_COUNT, EVENT(code)},
    {"umask", INI_KEY_COUNT, EVENT(umask)},
    {"counters", INI_KEY_OTHER, EVENT(counters)},
    {"terms", INI_KEY_TEXT, EVENT(terms)},
    {"pmu", INI_KEY_TEXT, EVENT(pmu)},
    {"aliases", INI_KEY_TEXT, EVENT(aliases)},
    {"generic", INI_KEY_TEXT, EVENT(generic)},
    {"alone", INI_KEY_FLAG, EVENT(alone)},
    {"paired", INI_KEY_FLAG, EVENT(paired)},
    {"leader", INI_KEY_TEXT, EVENT(leader)},
    {"kind", INI_KEY_OTHER, EVENT(kind)},
    {"unit", INI_KEY_TEXT, EVENT(unit)},
    {"scale", INI_KEY_REAL, EVENT(scale)},
    {0},
};

static const struct ini_key METRIC_KEYS[] = {
    {"description", INI_KEY_TEXT, METRIC(description)},
    {"formula", INI_KEY_TEXT, METRIC(formula)},
    {"title", INI_KEY_TEXT, METRIC(title)},
    {"tags", INI_KEY_TEXT, METRIC(tags)},
    {"aliases", INI_KEY_TEXT, METRIC(aliases)},
    {"unavailable", INI_KEY_TEXT, METRIC(unavailable)},
    {"unit", INI_KEY_TEXT, METRIC(unit)},
    {"scale", INI_KEY_REAL, METRIC(scale)},
    {"max", INI_KEY_TEXT, METRIC(max)},
    {"parent", INI_KEY_TEXT, METRIC(parent)},
    {"advice", INI_KEY_TEXT, METRIC(advice)},
    {"attributes", INI_KEY_TEXT, METRIC(attributes)},
    {"traps", INI_KEY_TEXT, METRIC(traps)},
    {"instructions", INI_KEY_TEXT, METRIC(instructions)},
    {0},
};

static const struct ini_key GROUP_KEYS[] = {
    {"events", INI_KEY_OTHER, GROUP(events)},
    {"linux_refuses", INI_KEY_TEXT, GROUP(linux_refuses)},
    {"title", INI_KEY_TEXT, GROUP(title)},
    {"description", INI_KEY_TEXT, GROUP(description)},
    {"options", INI_KEY_TEXT, GROUP(options)},
    {"excludes", INI_KEY_TEXT, GROUP(excludes)},
    {0},
};

enum section {
    SECTION_SKIPPED,
    SECTION_LITERALS,
    SECTION_EVENT,
    SECTION_KNOWN_EVENT, /* an imported one that the core has already */
    SECTION_METRIC,
    SECTION_FORMULA, /* an imported metric that fills one which had only a name */
    SECTION_GROUP,
};

/* A group may name events that come after it. */
struct members {
    char *place;
    char **names;
};

struct ini_core {
    struct core *core;
    GQueue *problems;
    GHashTable *members; /* by struct hardware_group */
    guint first_new;     /* among the events */
    GPtrArray *named;    /* the events in the order of the file that is being read */
    const char *path;
    enum origin origin;
    enum section section;
    struct event *event;
    struct metric *metric;
    struct hardware_group *group;
};

static void free_members(void *data)
{
    struct members *members = data;
    g_free(members->place);
    g_strfreev(members->names);
    g_free(members);
}

struct ini_core *ini_core_begin(struct core *core, GQueue *problems)
{
    struct ini_core *reader = g_new0(struct ini_core, 1);
    reader->core = core;
    reader->problems = problems;
    reader->first_new = core->events->len;
    reader->members = g_hash_table_new_full(NULL, NULL, NULL, free_members);
    return reader;
}

static void start_event(struct ini_core *reader, const char *name)
{
    const bool adds = reader->origin == ORIGIN_IMPORTED;
    struct event *event = adds ? (struct event *)core_find_event(reader->core, name)
                               : core_own_event(reader->core, name);
    reader->section = event && adds ? SECTION_KNOWN_EVENT : SECTION_EVENT;
    if (!event) {
        event = core_add_event(reader->core, name, &EVENT_BLANK);
        if (event->base && !adds) {
            struct event copy = *event->base;
            copy.name = event->name;
            copy.base = event->base;
            copy.aliases = copy.label = copy.generic = "";
            copy.origins = 0;
            *event = copy;
        }
    }
    event->origins |= reader->origin;
    reader->event = event;
    g_ptr_array_add(reader->named, event);
}

static void start_metric(struct ini_core *reader, const char *name, bool is_preset)
{
    if (reader->origin == ORIGIN_IMPORTED) {
        static const enum section SECTIONS[] = {[METRIC_IMPORT_NOTHING] = SECTION_SKIPPED,
                                                [METRIC_IMPORT_FORMULA] = SECTION_FORMULA,
                                                [METRIC_IMPORT_ALL] = SECTION_METRIC};
        reader->section = SECTIONS[imported_metric_take(reader->core, name, &reader->metric)];
    } else {
        reader->section = SECTION_METRIC;
        reader->metric = core_take_metric(reader->core, name);
        reader->metric->is_preset = is_preset;
    }
    if (reader->origin == ORIGIN_BUILTIN) {
        /* The core's spelling wins over its family's, as Alpha's FLOPS over flops. */
        reader->metric->name = core_keep(reader->core, name);
    }
    reader->metric->origins |= reader->origin;
}

static bool start_section(struct ini_core *reader, const struct ini_entry *entry, GError **error)
{
    const char *kind = entry->kind;
    if (g_str_equal(kind, "core") || g_str_equal(kind, "literals")) {
        reader->section = g_str_equal(kind, "core") ? SECTION_SKIPPED : SECTION_LITERALS;
        return true;
    }
    if (g_str_equal(kind, "event")) {
        start_event(reader, entry->name);
    } else if (g_str_equal(kind, "metric") || g_str_equal(kind, "preset")) {
        start_metric(reader, entry->name, g_str_equal(kind, "preset"));
    } else if (g_str_equal(kind, "group")) {
        reader->section = SECTION_GROUP;
        reader->group = core_take_group(reader->core, entry->name);
        if (reader->core->groups->len > CORE_MAX_GROUPS) {
            return error_failed(error, "more than the limit of %d groups", CORE_MAX_GROUPS);
        }
    } else {
        return error_failed(error,
                            "unknown section [%s]; expected core, literals, event, group, preset "
                            "or metric",
                            kind);
    }
    return (*entry->name && !strpbrk(entry->name, " \t,")) ||
           error_failed(error, "[%s] needs one name, without spaces or commas", kind);
}

static const struct ini_key *store(struct ini_core *reader, const struct ini_key *keys,
                                   const struct ini_entry *entry, void *item, GError **error)
{
    const struct ini_key *key = ini_key_find(keys, entry, error);
    if (key && key->type == INI_KEY_TEXT) {
        G_STRUCT_MEMBER(const char *, item, key->field) = core_keep(reader->core, entry->value);
    }
    return key && ini_key_store(key, entry, item, error) ? key : NULL;
}

/* A file may name counters that this core lacks. That is reported only for the user's own files. */
static void set_counters(struct ini_core *reader, const struct ini_entry *entry)
{
    const struct core *core = reader->core;
    uint64_t counters = 0;
    for (unsigned i = 0; i < core->counter_count; i++) {
        counters |= (uint64_t)text_list_has(entry->value, core->counter_names[i]) << i;
    }
    reader->event->counters = counters;
    if (reader->origin == ORIGIN_USER) {
        g_auto(GStrv) names = text_split_list(entry->value);
        if (g_strv_length(names) > (guint)__builtin_popcountll(counters)) {
            g_queue_push_tail(reader->problems,
                              g_strdup_printf("%s:%d: '%s' names a counter that %s does not have",
                                              reader->path, entry->line, entry->value, core->name));
        }
    }
}

static bool set_event_key(struct ini_core *reader, const struct ini_entry *entry, GError **error)
{
    struct event *event = reader->event;
    const struct ini_key *key = store(reader, EVENT_KEYS, entry, event, error);
    if (!key) {
        return false;
    }
    if (key->field == EVENT(code)) {
        event->has_code = true;
    } else if (key->field == EVENT(pmu) && !*entry->value) {
        event->pmu = NULL;
    } else if (key->field == EVENT(counters)) {
        set_counters(reader, entry);
    } else if (key->field == EVENT(kind)) {
        const bool is_trap = text_equal_caseless(entry->value, "trap");
        event->kind = is_trap ? EVENT_TRAP : EVENT_ATTRIBUTE;
        return is_trap || text_equal_caseless(entry->value, "attribute") ||
               error_failed(error, "kind is '%s'; expected attribute or trap", entry->value);
    }
    return true;
}

static void check_formula(struct ini_core *reader, const struct ini_entry *entry)
{
    g_autoptr(GError) error = NULL;
    struct formula *formula =
        *entry->value ? formula_parse(reader->metric->formula, NULL, NULL, &error) : NULL;
    g_clear_pointer(&formula, formula_free);
    if (error) {
        g_queue_push_tail(reader->problems, g_strdup_printf("%s:%d: the formula, %s", reader->path,
                                                            entry->line, error->message));
    }
}

static bool set_metric_key(struct ini_core *reader, const struct ini_entry *entry, GError **error)
{
    struct metric *metric = reader->metric;
    const struct ini_key *key = store(reader, METRIC_KEYS, entry, metric, error);
    if (key && key->field == METRIC(formula)) {
        if (reader->origin == ORIGIN_USER) {
            check_formula(reader, entry);
        }
        metric->unavailable = "";
    } else if (key && key->field == METRIC(unavailable)) {
        metric->formula = "";
    }
    return key != NULL;
}

static bool set_group_key(struct ini_core *reader, const struct ini_entry *entry, GError **error)
{
    const struct ini_key *key = store(reader, GROUP_KEYS, entry, reader->group, error);
    if (key && key->field == GROUP(events)) {
        struct members *members = g_new(struct members, 1);
        members->place = g_strdup_printf("%s:%d", reader->path, entry->line);
        members->names = text_split_list(entry->value);
        g_hash_table_insert(reader->members, reader->group, members);
    }
    return key != NULL;
}

static bool set_literal(struct ini_core *reader, const struct ini_entry *entry, GError **error)
{
    double value = 0;
    const struct ini_key key = {entry->key, INI_KEY_REAL, 0};
    if (!ini_key_store(&key, entry, &value, error)) {
        return false;
    }
    if (reader->origin != ORIGIN_IMPORTED || !core_find_literal(reader->core, entry->key, &value)) {
        core_set_literal(reader->core, entry->key, value);
    }
    return true;
}

static bool visit(const struct ini_entry *entry, void *context, GError **error)
{
    struct ini_core *reader = context;
    if (!entry->key) {
        return start_section(reader, entry, error);
    }
    switch (reader->section) {
    case SECTION_LITERALS:
        return set_literal(reader, entry, error);
    case SECTION_EVENT:
        return set_event_key(reader, entry, error);
    case SECTION_KNOWN_EVENT:
        if (g_str_equal(entry->key, "description")) {
            core_add_other_description(reader->core, reader->event, entry->value);
        }
        return true;
    case SECTION_FORMULA:
        /* The built-in scale of 100 is for a fraction, not for a formula with its own unit. */
        if (g_str_equal(entry->key, "unit")) {
            reader->metric->scale = 1;
        }
        return !text_list_has("formula unavailable unit scale parent", entry->key) ||
               set_metric_key(reader, entry, error);
    case SECTION_METRIC:
        return set_metric_key(reader, entry, error);
    case SECTION_GROUP:
        return set_group_key(reader, entry, error);
    default:
        return true;
    }
}

/* A file that names every event of its family sets their order. A unit mask must stay after its
 * event, as core_remove_event expects. */
static void take_order(const struct ini_core *reader)
{
    GPtrArray *events = reader->core->events;
    if (reader->first_new > 0 || reader->named->len != events->len) {
        return;
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = reader->named->pdata[i];
        if ((event->base && !g_hash_table_contains(seen, event->base)) ||
            !g_hash_table_add(seen, (void *)event)) {
            return;
        }
    }
    for (guint i = 0; i < events->len; i++) {
        events->pdata[i] = reader->named->pdata[i];
    }
}

bool ini_core_read(struct ini_core *reader, const char *path, const char *text, size_t size,
                   enum origin origin, GError **error)
{
    reader->path = path;
    reader->origin = origin;
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    reader->named = named;
    const bool has_family_events = reader->core->events->len > 0;
    const bool is_read = ini_visit_text(path, text, size, visit, reader, error);
    if (has_family_events) {
        take_order(reader);
    }
    reader->named = NULL;
    return is_read;
}

bool ini_core_read_file(struct ini_core *reader, const char *path, enum origin origin,
                        GError **error)
{
    size_t size = 0;
    g_autofree char *text = file_read(path, INI_MAX_FILE_SIZE, &size, error);
    return text && ini_core_read(reader, path, text, size, origin, error);
}

static void fill_group(struct ini_core *reader, struct hardware_group *group,
                       const struct members *members)
{
    const struct core *core = reader->core;
    size_t count = g_strv_length(members->names);
    if (count > core->counter_count && !core->simulated) {
        g_queue_push_tail(reader->problems,
                          g_strdup_printf("%s: the group has %zu events, and %s has %u counters",
                                          members->place, count, core->name, core->counter_count));
        count = core->counter_count;
    }
    g_free(group->events);
    group->event_count = count;
    group->events = g_new(const struct event *, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = members->names[i];
        group->events[i] = core_find_event(core, name);
        if (!group->events[i] && !g_str_equal(name, "-")) {
            g_queue_push_tail(reader->problems, g_strdup_printf("%s: %s has no event '%s'",
                                                                members->place, core->name, name));
        }
    }
}

static void find_refused_counters(struct ini_core *reader, struct hardware_group *group)
{
    g_auto(GStrv) names = text_split_list(group->linux_refuses);
    group->refused_counters = 0;
    for (char **name = names; *name; name++) {
        const struct event *event = core_find_event(reader->core, *name);
        const uint64_t counters = event ? hardware_group_counters(group, event) : 0;
        if (!counters) {
            g_queue_push_tail(
                reader->problems,
                g_strdup_printf("linux_refuses names '%s', which is not in group %s of %s", *name,
                                group->id, reader->core->name));
            group->linux_refuses = "";
            group->refused_counters = 0;
            return;
        }
        group->refused_counters |= counters;
    }
}

void ini_core_end(struct ini_core *reader)
{
    merge_events(reader->core, reader->first_new);
    core_finish(reader->core);
    for (guint i = 0; i < reader->core->groups->len; i++) {
        struct hardware_group *group = reader->core->groups->pdata[i];
        const struct members *members = g_hash_table_lookup(reader->members, group);
        if (members) {
            fill_group(reader, group, members);
        }
        find_refused_counters(reader, group);
    }
    g_hash_table_unref(reader->members);
    g_free(reader);
}
