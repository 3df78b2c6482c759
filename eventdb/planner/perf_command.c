#include "eventdb/planner/perf_command.h"

#include "eventdb/encoding/event_syntax.h"
#include "eventdb/planner/plan.h"
#include "eventdb/selection/item.h"

#include <string.h>

#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-"

/* Without modifiers; "" if perf has no way to say it. */
static char *spell(const struct machine *machine, const struct selected_event *selected)
{
    const struct event *event = selected->event;
    const struct core_type *type = &machine->types[selected->core_type];
    g_autofree char *text = event_syntax_for_perf(type->core, event);
    const bool is_typed = machine->type_count > 1 && type->pmu && event_uses_core_counter(event);
    const char *slash = strchr(text, '/');
    if (!*text || (!is_typed && (!slash || event->pmu))) {
        return g_steal_pointer(&text);
    }
    g_autofree char *pmu = is_typed ? g_strdup(type->pmu) : g_strndup(text, (size_t)(slash - text));
    g_autofree char *terms = slash ? g_strndup(slash + 1, strcspn(slash + 1, "/")) : g_strdup(text);
    /* perf would otherwise label the count with its bare code. */
    const bool has_label = !is_typed && g_ascii_isalpha(*event->name) &&
                           !event->name[strspn(event->name, NAME_LETTERS)];
    return g_strdup_printf("%s/%s%s%s/", pmu, terms, has_label ? ",name=" : "",
                           has_label ? event->name : "");
}

static void append_group(GString *out, const struct selection *selection, const struct plan *plan,
                         const struct plan_group *group)
{
    const bool is_braced = group->resource != PLAN_UNLIMITED && group->count > 1;
    g_autoptr(GString) members = g_string_new(NULL);
    for (size_t i = group->first; i < group->first + group->count; i++) {
        const struct selected_event *selected =
            selection_event(selection, plan->placements[i].event);
        struct modifiers modifiers = selected->modifiers;
        modifiers.pinned &= !is_braced;
        g_autofree char *bare = spell(selection->machine, selected);
        g_autofree char *text = item_with_modifiers(bare, &modifiers);
        if (*bare) {
            g_string_append_printf(members, "%s%s", members->len > 0 ? "," : "", text);
        }
    }
    if (members->len == 0) {
        return;
    }
    if (is_braced) {
        g_string_append(g_string_prepend_c(members, '{'), group->pinned ? "}:D" : "}");
    }
    g_autofree char *quoted = g_shell_quote(members->str);
    g_string_append_printf(out, " -e %s", quoted);
}

char *perf_command_text(const struct selection *selection)
{
    struct plan *plan = plan_new(selection, NULL);
    g_autoptr(GString) options = g_string_new(NULL);
    for (size_t i = 0; i < plan->group_count; i++) {
        append_group(options, selection, plan, &plan->groups[i]);
    }
    plan_free(plan);
    return options->len > 0 ? g_strconcat("perf stat", options->str, NULL) : NULL;
}
