#include "eventdb/sources/kernel.h"

#include "eventdb/core_edit.h"
#include "eventdb/host/pmu.h"
#include "eventdb/host/tracefs.h"

static void add_pmu_events(struct core *generic, const char *instance)
{
    g_autofree char *stem = g_strndup(instance, pmu_stem_length(instance));
    g_autofree char *tags = g_strconcat("sysfs ", stem, NULL);
    g_auto(GStrv) names = pmu_event_names(instance);
    for (char **name = names; *name; name++) {
        g_autofree char *spelling = g_strdup_printf("%s/%s/", stem, *name);
        struct pmu_event listed;
        if (core_own_event(generic, spelling) || !pmu_find_event(instance, *name, &listed)) {
            continue;
        }
        g_autofree char *description =
            g_strdup_printf("An event of the kernel's %s PMU: %s.", stem, listed.terms);
        struct event *event = core_add_event(generic, spelling, &EVENT_BLANK);
        event->pmu = core_keep(generic, stem);
        event->terms = core_keep(generic, listed.terms);
        event->unit = core_keep(generic, listed.unit);
        /* As in perf, the PMU may be left out. */
        event->aliases = core_find_event(generic, *name) ? "" : core_keep(generic, *name);
        event->scale = listed.scale;
        event->tags = core_keep(generic, tags);
        event->description = core_keep(generic, description);
        event->origins = ORIGIN_KERNEL;
    }
}

static void add_tracepoints(struct core *generic)
{
    g_auto(GStrv) names = tracefs_names();
    for (char **name = names; *name; name++) {
        if (!core_own_event(generic, *name)) {
            struct event *event = core_add_event(generic, *name, &EVENT_BLANK);
            event->pmu = event->tags = "tracepoint";
            event->description = "Times that the kernel passed this tracepoint.";
            event->origins = ORIGIN_KERNEL;
        }
    }
}

void kernel_add_events(struct core *generic)
{
    g_auto(GStrv) pmus = pmu_names();
    g_auto(GStrv) core_pmus = pmu_core_names();
    for (char **pmu = pmus; *pmu; pmu++) {
        if (!g_strv_contains((const char *const *)core_pmus, *pmu)) {
            add_pmu_events(generic, *pmu);
        }
    }
    add_tracepoints(generic);
    generic->origins |= ORIGIN_KERNEL;
}
