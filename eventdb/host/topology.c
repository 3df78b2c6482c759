#include "eventdb/host/topology.h"

#include "eventdb/host/sysfs.h"

#include <stdio.h>
#include <stdlib.h>

/* 0 where the kernel has no such level, which it shows as -1 or by no file. */
static long read_id(int cpu, const char *file)
{
    char text[32];
    return sysfs_read(text, sizeof text, "devices/system/cpu/cpu%d/topology/%s", cpu, file)
               ? MAX(strtol(text, NULL, 10), 0)
               : 0;
}

static long find_node(int cpu)
{
    g_autofree char *folder = g_strdup_printf("devices/system/cpu/cpu%d", cpu);
    g_auto(GStrv) names = sysfs_list(folder);
    for (char **name = names; *name; name++) {
        if (g_str_has_prefix(*name, "node")) {
            return strtol(*name + strlen("node"), NULL, 10);
        }
    }
    return 0;
}

void topology_print_name(char *name, size_t size, int cpu, enum topology_level level)
{
    const long socket = level == TOPOLOGY_CPU ? 0 : read_id(cpu, "physical_package_id");
    switch (level) {
    case TOPOLOGY_CPU:
        snprintf(name, size, "cpu%d", cpu);
        break;
    case TOPOLOGY_CORE:
        snprintf(name, size, "S%ld-D%ld-C%ld", socket, read_id(cpu, "die_id"),
                 read_id(cpu, "core_id"));
        break;
    case TOPOLOGY_DIE:
        snprintf(name, size, "S%ld-D%ld", socket, read_id(cpu, "die_id"));
        break;
    case TOPOLOGY_SOCKET:
        snprintf(name, size, "S%ld", socket);
        break;
    case TOPOLOGY_NODE:
        snprintf(name, size, "N%ld", find_node(cpu));
        break;
    }
}
