#include "backend/model/waits.h"

#include "backend/model/notice.h"
#include "base/number.h"
#include "base/text.h"
#include "eventdb/selection/item.h"

#include <string.h>

/* Recordings hold these objects, and the symbols that waits_find_place makes. */
#define WAITING_OBJECT "[waiting]"
#define IDLE_OBJECT "[waiting for work]"

#define ALL_KINDS ((2U << TASK_WAIT_OTHER) - (1U << TASK_WAIT_LOCK))

static const char *const KIND_NAMES[] = {
    [TASK_WAIT_LOCK] = "wait_lock",   [TASK_WAIT_DISK] = "wait_disk",
    [TASK_WAIT_IO] = "wait_io",       [TASK_WAIT_POLL] = "wait_poll",
    [TASK_WAIT_SLEEP] = "wait_sleep", [TASK_WAIT_CHILD] = "wait_child",
    [TASK_WAIT_OTHER] = "wait_other"};

static unsigned kinds_of_item(const char *item)
{
    for (unsigned kind = TASK_WAIT_LOCK; kind <= TASK_WAIT_OTHER; kind++) {
        if (text_equal_caseless(item, KIND_NAMES[kind])) {
            return 1U << kind;
        }
    }
    return text_equal_caseless(item, WAITS_COUNTER) ? ALL_KINDS : 0;
}

struct wait_choice wait_choice_parse(const char *const *items, GPtrArray *others)
{
    struct wait_choice choice = {0};
    for (; items && *items; items++) {
        g_auto(GStrv) parts = item_split(*items);
        for (char *const *part = parts; *part; part++) {
            const unsigned kinds = kinds_of_item(*part);
            choice.kinds |= kinds;
            choice.with_running |= !kinds;
            if (!kinds && others) {
                g_ptr_array_add(others, g_strdup(*part));
            }
        }
    }
    return choice;
}

char *wait_choice_name(struct wait_choice choice, const char *running)
{
    GString *name = g_string_new(choice.with_running || !choice.kinds ? running : "");
    if (choice.kinds == ALL_KINDS) {
        g_string_append(name, name->len ? "," WAITS_COUNTER : WAITS_COUNTER);
    }
    for (unsigned kind = TASK_WAIT_LOCK; kind <= TASK_WAIT_OTHER; kind++) {
        if (choice.kinds != ALL_KINDS && choice.kinds & 1U << kind) {
            g_string_append_printf(name, "%s%s", name->len ? "," : "", KIND_NAMES[kind]);
        }
    }
    return g_string_free(name, false);
}

bool waits_are_sampled(const struct schema *sampled)
{
    const size_t count = sampled->counters->len;
    return count > 0 && g_str_equal(schema_counter(sampled, count - 1)->name, WAITS_COUNTER);
}

bool waits_have_clock(const struct schema *sampled)
{
    const char *name = schema_counter(sampled, 0)->name;
    return g_str_has_prefix(name, "cpu-clock") || g_str_has_prefix(name, "task-clock");
}

const struct schema *waits_schema_new(const struct schema *sampled, struct wait_choice choice,
                                      GError **error)
{
    if (!choice.kinds) {
        return schema_ref(sampled);
    }
    const char *running = schema_counter(sampled, 0)->name;
    if (!waits_are_sampled(sampled)) {
        error_failed(error, "no waits were sampled, only %s", running);
        return NULL;
    }
    if (choice.with_running && !waits_have_clock(sampled)) {
        error_failed(error, "waits can be added only to cpu-clock or task-clock, and not to %s",
                     running);
        return NULL;
    }
    struct schema *schema = schema_new(sampled->core, sampled->target);
    for (size_t i = 0; i < sampled->counters->len; i++) {
        schema_copy_counter(schema, schema_counter(sampled, i));
    }
    const size_t operands[] = {sampled->counters->len - 1, 0};
    g_autofree char *name = wait_choice_name(choice, running);
    struct row *row = row_new(name);
    row_set(&row->unit, "ns");
    row->is_count = true;
    row->operand_count = 1 + choice.with_running;
    row->operands = g_memdup2(operands, sizeof operands);
    row->formula =
        formula_parse_flat(choice.with_running ? "e0 + e1" : "e0", row->operand_count, NULL);
    g_ptr_array_add(schema->rows, row);
    return schema;
}

const struct place *waits_find_place(struct places *places, enum task_event kind, const char *cause,
                                     bool is_idle)
{
    g_assert(kind >= TASK_WAIT_LOCK && kind <= TASK_WAIT_OTHER);
    g_autofree char *symbol = g_strconcat("[", KIND_NAMES[kind], *cause ? ": " : "", cause,
                                          is_idle ? ", idle]" : "]", NULL);
    return places_find(places, symbol, is_idle ? IDLE_OBJECT : WAITING_OBJECT);
}

bool place_is_idle(const struct place *place)
{
    return place->object[0] == '[' && g_str_equal(place->object, IDLE_OBJECT);
}

bool place_is_wait(const struct place *place)
{
    return place->object[0] == '[' &&
           (g_str_equal(place->object, WAITING_OBJECT) || place_is_idle(place));
}

bool wait_choice_has_kind(struct wait_choice choice, const struct place *wait)
{
    for (unsigned kind = TASK_WAIT_LOCK; kind <= TASK_WAIT_OTHER; kind++) {
        if (choice.kinds & 1U << kind && wait->symbol[0] == '[' &&
            g_str_has_prefix(wait->symbol + 1, KIND_NAMES[kind])) {
            return true;
        }
    }
    return false;
}

struct notice *waits_notice_of_idle(long double nanoseconds, const char *how)
{
    char time[NUMBER_SIZE];
    number_print_short(time, nanoseconds, "ns");
    return notice_new(NOTICE_SAMPLING, NULL,
                      g_strdup_printf("%s of waiting for work is left out, and %s shows it: in "
                                      "poll, accept, sigwait or on a condition variable, under no "
                                      "caller with \"lock\" in its name",
                                      time, how));
}
