#include "eventdb/host/pmu.h"

#include "base/number.h"
#include "base/text.h"
#include "eventdb/host/sysfs.h"

#include <stdlib.h>
#include <string.h>

#define DEVICES "bus/event_source/devices"

char **pmu_names(void)
{
    return sysfs_list(DEVICES);
}

bool pmu_read(const char *pmu, const char *file, char *buffer, size_t size)
{
    return sysfs_read(buffer, size, DEVICES "/%s/%s", pmu, file);
}

/* -1 for a PMU that is not a core's, or whose CPUs are all offline. A core PMU without a "cpus"
 * file covers every CPU. */
static long first_cpu(const char *pmu)
{
    char cpus[32];
    if (pmu_read(pmu, "cpus", cpus, sizeof cpus)) {
        return *cpus ? strtol(cpus, NULL, 10) : -1;
    }
    return text_list_has("cpu cpum_cf", pmu) ? 0 : -1;
}

static int compare_first_cpus(const void *a, const void *b)
{
    return (int)(first_cpu(*(char *const *)a) - first_cpu(*(char *const *)b));
}

typedef bool name_filter(const char *name, const char *context);

/* Takes `names` over. */
static char **filter(char **names, name_filter *keeps, const char *context)
{
    char **end = names;
    for (char **name = names; *name; name++) {
        if (keeps(*name, context)) {
            *end++ = *name;
        } else {
            g_free(*name);
        }
    }
    *end = NULL;
    return names;
}

static bool is_core_pmu(const char *name, const char *context G_GNUC_UNUSED)
{
    return !g_str_has_prefix(name, "uncore_") && first_cpu(name) >= 0;
}

char **pmu_core_names(void)
{
    char **names = filter(pmu_names(), is_core_pmu, NULL);
    qsort(names, g_strv_length(names), sizeof *names, compare_first_cpus);
    return names;
}

size_t pmu_stem_length(const char *name)
{
    const char *number = strrchr(name, '_');
    const bool is_numbered =
        number && number[1] && strspn(number + 1, "0123456789") == strlen(number + 1);
    return is_numbered ? (size_t)(number - name) : strlen(name);
}

static bool is_named(const char *name, const char *wanted, size_t length)
{
    return (strlen(wanted) == length && g_ascii_strncasecmp(name, wanted, length) == 0) ||
           (g_str_has_prefix(name, "uncore_") && length > strlen("uncore_") &&
            is_named(name + strlen("uncore_"), wanted, length - strlen("uncore_")));
}

static bool is_instance(const char *name, const char *wanted)
{
    return is_named(name, wanted, strlen(name)) || is_named(name, wanted, pmu_stem_length(name));
}

char **pmu_instances(const char *name)
{
    return filter(pmu_names(), is_instance, name);
}

bool pmu_type(const char *pmu, uint32_t *type)
{
    char text[NUMBER_SIZE];
    uint64_t number = 0;
    const bool found =
        pmu_read(pmu, "type", text, sizeof text) && number_parse_count(text, &number);
    *type = (uint32_t)number;
    return found;
}

bool pmu_locate_term(const char *pmu, const char *name, char *place, size_t size)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return !strchr(name, '/') && sysfs_read(place, size, DEVICES "/%s/format/%s", pmu, lower);
}

static bool is_event_file(const char *name, const char *context G_GNUC_UNUSED)
{
    const char *suffix = strrchr(name, '.');
    return !suffix || !text_list_has(".scale .unit .per-pkg .snapshot", suffix);
}

char **pmu_event_names(const char *pmu)
{
    g_autofree char *folder = g_strconcat(DEVICES "/", pmu, "/events", NULL);
    return filter(sysfs_list(folder), is_event_file, NULL);
}

static bool read_event(const char *pmu, const char *name, struct pmu_event *event)
{
    *event = (struct pmu_event){.scale = 1};
    if (!sysfs_read(event->terms, sizeof event->terms, DEVICES "/%s/events/%s", pmu, name)) {
        return false;
    }
    char scale[128];
    if (sysfs_read(scale, sizeof scale, DEVICES "/%s/events/%s.scale", pmu, name)) {
        number_parse_real(scale, &event->scale);
    }
    sysfs_read(event->unit, sizeof event->unit, DEVICES "/%s/events/%s.unit", pmu, name);
    return true;
}

bool pmu_find_event(const char *pmu, const char *name, struct pmu_event *event)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return !strchr(name, '/') && is_event_file(name, NULL) &&
           (read_event(pmu, name, event) || read_event(pmu, lower, event));
}
