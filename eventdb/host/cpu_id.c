#include "eventdb/host/cpu_id.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "eventdb/host/cpu_list.h"
#include "eventdb/host/sysfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIELD_SIZE = sizeof "0x8000000000000007"
};

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

#define CPUID_1_ECX_HYPERVISOR (1U << 31)
#define CPUID_7_EDX_HYBRID (1U << 15)

static void ask_processor(char id[CPU_ID_SIZE])
{
    unsigned top = 0, vendor[3] = {0}, signature = 0, unused = 0;
    __cpuid(0, top, vendor[0], vendor[2], vendor[1]);
    __cpuid(1, signature, unused, unused, unused);
    unsigned family = signature >> 8 & 0xf, model = signature >> 4 & 0xf;
    model |= family >= 6 ? (signature >> 16 & 0xf) << 4 : 0;
    family += family == 0xf ? signature >> 20 & 0xff : 0;
    snprintf(id, CPU_ID_SIZE, "%.12s-%u-%X-%X", (const char *)vendor, family, model,
             signature & 0xf);
}

double cpu_id_tsc_frequency(void)
{
    unsigned divisor = 0, factor = 0, crystal = 0, megahertz = 0, unused = 0;
    if (__get_cpuid(0x15, &divisor, &factor, &crystal, &unused) && divisor && factor && crystal) {
        return (double)crystal * factor / divisor;
    }
    return __get_cpuid(0x16, &megahertz, &unused, &unused, &unused) ? (megahertz & 0xffff) * 1e6
                                                                    : 0;
}

bool cpu_id_is_virtual(void)
{
    unsigned features = 0, unused = 0;
    return !getenv("HWTOP_CPUID") && __get_cpuid(1, &unused, &unused, &features, &unused) &&
           features & CPUID_1_ECX_HYPERVISOR;
}

bool cpu_id_may_be_hybrid(void)
{
    unsigned features = 0, unused = 0;
    return getenv("HWTOP_CPUID") ||
           !__get_cpuid_count(7, 0, &unused, &unused, &unused, &features) ||
           features & CPUID_7_EDX_HYBRID;
}
#else
static void ask_processor(char id[CPU_ID_SIZE])
{
#ifdef __powerpc__
    unsigned long version = 0;
    __asm__("mfpvr %0" : "=r"(version)); /* The kernel emulates it. */
    snprintf(id, CPU_ID_SIZE, "power-%04lx", version >> 16 & 0xffff);
#else
    char text[1 << 16];
    cpu_id_from_cpuinfo(id, file_read_small("/proc/cpuinfo", text, sizeof text) ? text : "");
#endif
}

double cpu_id_tsc_frequency(void)
{
    return 0;
}

bool cpu_id_is_virtual(void)
{
    return false;
}

bool cpu_id_may_be_hybrid(void)
{
    return true;
}
#endif

void cpu_id_from_midr(char id[CPU_ID_SIZE], uint64_t midr)
{
    const unsigned bits = (unsigned)midr;
    snprintf(id, CPU_ID_SIZE, "arm-%02x-%03x-%x%x", bits >> 24, bits >> 4 & 0xfff, bits >> 20 & 0xf,
             bits & 0xf);
}

static bool find_field(const char *text, const char *name, char value[FIELD_SIZE])
{
    const char *found = strstr(text, name);
    return found && sscanf(found + strlen(name), "%*[ \t:=]%18[0-9A-Fa-fx]", value) == 1;
}

void cpu_id_from_cpuinfo(char id[CPU_ID_SIZE], const char *text)
{
    char fields[3][FIELD_SIZE];
    id[0] = '\0';
    if (find_field(text, "mvendorid", fields[0]) && find_field(text, "marchid", fields[1]) &&
        find_field(text, "mimpid", fields[2])) {
        snprintf(id, CPU_ID_SIZE, "riscv-%s-%s-%s", fields[0], fields[1], fields[2]);
    } else if (strstr(text, "IBM/S390") && find_field(text, "machine", fields[0])) {
        snprintf(id, CPU_ID_SIZE, "s390-%s", fields[0]);
    }
}

/* Reads the first online CPU's MIDR. An Arm PMU lists offline CPUs too, which have no such file. */
static bool read_midr(const char *cpus, uint64_t *midr)
{
    g_autoptr(GArray) list = cpu_list_parse(cpus, NULL);
    for (guint i = 0; list && i < list->len; i++) {
        char text[32];
        if (sysfs_read(text, sizeof text, "devices/system/cpu/cpu%d/regs/identification/midr_el1",
                       g_array_index(list, int, i))) {
            return number_parse_count(text, midr);
        }
    }
    return false;
}

void cpu_id_read(char id[CPU_ID_SIZE], const char *cpus, size_t type)
{
    const char *given = getenv("HWTOP_CPUID");
    g_auto(GStrv) ids = text_split_list(given ? given : "");
    uint64_t midr = 0;
    if (ids[0]) {
        g_strlcpy(id, ids[MIN(type, g_strv_length(ids) - 1)], CPU_ID_SIZE);
    } else if (read_midr(cpus, &midr)) {
        cpu_id_from_midr(id, midr);
    } else {
        ask_processor(id);
    }
}

/* The length of a pattern's literal start, if the id starts with it too; else -1. */
static ptrdiff_t match_literal_start(const char *id, const char *pattern)
{
    size_t length = strcspn(pattern, "^$.[()|*+?{\\");
    if (length > 0 && pattern[length] && strchr("*?{", pattern[length])) {
        length--; /* the last character is optional */
    }
    return g_ascii_strncasecmp(id, pattern, length) == 0 ? (ptrdiff_t)length : -1;
}

/* Rules out a pattern by its literal start, and by those of the alternatives in a final group, as
 * in "GenuineIntel-6-(4E|5E)". Compiling each pattern would dominate start-up. */
static bool may_match(const char *id, const char *pattern)
{
    const char *group = strchr(pattern, '(');
    const char *bar = strchr(pattern, '|');
    const bool has_final_group = group && (!bar || bar > group) && !strpbrk(group + 1, "(?") &&
                                 g_strcmp0(strchr(group, ')'), ")") == 0;
    if (bar && !has_final_group) {
        return true;
    }
    const ptrdiff_t length = match_literal_start(id, pattern);
    if (length < 0 || !has_final_group || pattern + length != group) {
        return length >= 0;
    }
    for (const char *before = group; before; before = strchr(before + 1, '|')) {
        if (match_literal_start(id + length, before + 1) >= 0) {
            return true;
        }
    }
    return false;
}

bool cpu_id_matches(const char *id, const char *pattern)
{
    if (!may_match(id, pattern)) {
        return false;
    }
    /* Not regcomp, which takes gigabytes or minutes over a few dozen nested repeats. */
    g_autofree char *whole = g_strdup_printf("(*LIMIT_MATCH=100000)^(%s)$", pattern);
    g_autoptr(GRegex) compiled = g_regex_new(whole, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    if (!compiled) {
        return false;
    }
    g_auto(GStrv) parts = g_strsplit(id, "-", -1);
    bool matches = g_regex_match(compiled, id, 0, NULL);
    if (!matches && g_strv_length(parts) == 4) {
        g_autofree char *model = g_strjoin("-", parts[0], parts[1], parts[2], NULL);
        matches = g_regex_match(compiled, model, 0, NULL);
    }
    return matches;
}
