#include "eventdb/host/cpu_list.h"

#include "base/number.h"
#include "base/text.h"
#include "eventdb/host/sysfs.h"

#include <errno.h>
#include <stdlib.h>

/* Marks the CPUs of "2-5" or "7", and raises `end` to one past the last of them. */
static bool mark_range(const char *range, bool *listed, int *end)
{
    g_auto(GStrv) ends = g_strsplit(range, "-", 2);
    uint64_t first = 0, last = 0;
    if (!ends[0] || !number_parse_count(ends[0], &first) ||
        !number_parse_count(ends[ends[1] ? 1 : 0], &last) || first > last ||
        last >= CPU_LIST_LIMIT) {
        return false;
    }
    for (uint64_t cpu = first; cpu <= last; cpu++) {
        listed[cpu] = true;
    }
    *end = MAX(*end, (int)last + 1);
    return true;
}

GArray *cpu_list_parse(const char *text, GError **error)
{
    bool listed[CPU_LIST_LIMIT] = {false};
    int end = 0;
    g_auto(GStrv) ranges = text_split_list(text);
    bool is_valid = ranges[0] != NULL;
    for (char **range = ranges; is_valid && *range; range++) {
        is_valid = mark_range(*range, listed, &end);
    }
    if (!is_valid) {
        error_usage(error, "'%s' is not a list of CPUs, such as 0-3,8", text);
        return NULL;
    }
    GArray *list = g_array_new(false, false, sizeof(int));
    for (int cpu = 0; cpu < end; cpu++) {
        if (listed[cpu]) {
            g_array_append_val(list, cpu);
        }
    }
    return list;
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

bool cpu_list_has(const GArray *list, int cpu)
{
    return list->len > 0 && bsearch(&cpu, list->data, list->len, sizeof cpu, compare);
}

GArray *cpu_list_online(GError **error)
{
    char text[SYSFS_VALUE_SIZE];
    if (!sysfs_read(text, sizeof text, "devices/system/cpu/online")) {
        error_system(error, errno, "cannot read %s/devices/system/cpu/online", sysfs_root());
        return NULL;
    }
    return cpu_list_parse(text, error);
}

GArray *cpu_list_choose(const char *text, GError **error)
{
    g_autoptr(GArray) online = cpu_list_online(error);
    if (!online || !text) {
        return g_steal_pointer(&online);
    }
    g_autoptr(GArray) chosen = cpu_list_parse(text, error);
    for (guint i = 0; chosen && i < chosen->len; i++) {
        const int cpu = g_array_index(chosen, int, i);
        if (!cpu_list_has(online, cpu)) {
            error_usage(error, "CPU %d is offline or does not exist; the highest online one is %d",
                        cpu, g_array_index(online, int, online->len - 1));
            return NULL;
        }
    }
    return g_steal_pointer(&chosen);
}
