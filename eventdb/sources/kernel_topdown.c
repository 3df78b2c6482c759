#include "eventdb/sources/kernel_topdown.h"

#include "base/datafile.h"
#include "base/text.h"
#include "eventdb/core_edit.h"
#include "eventdb/encoding/raw_code.h"
#include "eventdb/host/pmu.h"
#include "eventdb/sources/ini_core.h"

/* Each file in this folder holds where the kernel lists its event. */
static const struct {
    const char *file, *event;
    const char *counters; /* the fixed ones that it needs, if the PMU has "slots" */
} PARTS[] = {
    {"topdown_level1", "topdown-retiring", "fixed3 metric0 metric1 metric2 metric3"},
    {"topdown_level2", "topdown-heavy-ops", "metric4 metric5 metric6 metric7"},
    {"topdown_bubbles", "topdown-total-slots", ""},
};

static bool lists(const char *pmu, const char *event)
{
    return pmu_find_event(pmu, event, &(struct pmu_event){0});
}

bool kernel_lists_topdown(const char *pmu)
{
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS); i++) {
        if (lists(pmu, PARTS[i].event)) {
            return true;
        }
    }
    return false;
}

static void add_fixed_counters(struct core *core, const char *list)
{
    g_auto(GStrv) names = text_split_list(list);
    for (char **name = names; *name && core->counter_count < CORE_MAX_COUNTERS; name++) {
        unsigned i = 0;
        while (i < core->counter_count && !g_str_equal(core->counter_names[i], *name)) {
            i++;
        }
        if (i == core->counter_count) {
            core->counter_names[core->counter_count++] = core_keep(core, *name);
        }
    }
}

/* False where the kernel does not list the event. */
static bool take_encoding(struct core *core, const char *pmu, struct event *event)
{
    struct pmu_event listed;
    struct config config = {0};
    if (!pmu_find_event(pmu, event->name, &listed) ||
        !terms_apply(listed.terms, raw_code_layout(core), &config, NULL)) {
        return false;
    }
    g_autoptr(GString) terms = g_string_new(NULL);
    raw_code_split(core, config, event, terms);
    event->terms = core_keep(core, event->terms);
    event->scale = listed.scale;
    event->origins = ORIGIN_KERNEL;
    /* Event 0 is no real event: the kernel works such a count out from the slots counter. */
    if (event->code == 0 && !g_str_equal(event->name, "slots")) {
        event->leader = "slots";
    }
    return true;
}

static void add_part(struct core *core, const char *pmu, const char *name)
{
    const struct embedded_file *file = datafile_find_builtin("sources", name);
    const guint first_new = core->events->len;
    GQueue problems = G_QUEUE_INIT;
    struct ini_core *reader = ini_core_begin(core, &problems);
    const bool is_read =
        ini_core_read(reader, file->name, file->text, file->size, ORIGIN_BUILTIN, NULL);
    for (guint i = core->events->len; i-- > first_new;) {
        if (!take_encoding(core, pmu, core->events->pdata[i])) {
            core_remove_event(core, i);
        }
    }
    ini_core_end(reader);
    g_assert(is_read && problems.length == 0);
}

void kernel_add_topdown(struct core *core, const char *pmu)
{
    const struct metric *retiring = core_find_metric(core, "retiring");
    if (*retiring->formula || *retiring->unavailable) {
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS); i++) {
        if (lists(pmu, PARTS[i].event)) {
            add_fixed_counters(core, lists(pmu, "slots") ? PARTS[i].counters : "");
            add_part(core, pmu, PARTS[i].file);
        }
    }
}
