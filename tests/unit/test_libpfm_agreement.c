/* Compares each event's raw values with the perf_event_attr that libpfm4 makes of the same name:
 * for the built-in cores, for what hwtop takes from libpfm4, and for whatever is imported. */
#include "tests/unit/support/unit.h"

#include "base/text.h"
#include "eventdb/catalog.h"
#include "eventdb/encoding/raw_code.h"

#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>

struct tally {
    unsigned compared, different;
};

static struct tally built_in, from_libpfm, imported;

/* Where the hardware has two encodings for one event, both sides are brought to one. */
static uint64_t usual_config(uint64_t config)
{
    switch (config) {
    case 0x1bb: /* the second offcore register */
    case 0x2b7:
        return 0x1b7;
    case 0x12b:
        return 0x12a;
    case 0x100: /* fixed counters */
        return 0xc0;
    case 0x200:
        return 0x3c;
    default:
        return config;
    }
}

/* Intel's own data is on hwtop's side in each. */
static bool libpfm_errs(const struct core *core, const char *name)
{
    return g_pattern_match_simple("TOPDOWN.*_SLOTS", name) ||
           g_str_equal(name, "UOPS_RETIRED.STALL_CYCLES") ||
           (g_str_equal(name, "INST_RETIRED.ANY") && g_str_equal(core->name, "sapphirerapids"));
}

static void compare(const struct core *core, const char *pmu, const struct event *event)
{
    g_autofree char *name = g_strdup_printf("%s::%s", pmu, event->name);
    struct perf_event_attr attr = {0};
    pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof request};
    struct config own;
    if (!(event->origins & ORIGIN_LIBPFM) || libpfm_errs(core, event->name) ||
        !raw_code_of(core, event, &own) ||
        pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS) {
        return;
    }
    struct tally *tally = event->origins & ORIGIN_BUILTIN    ? &built_in
                          : event->origins & ORIGIN_IMPORTED ? &imported
                                                             : &from_libpfm;
    const uint64_t config = attr.config & ~UINT64_C(0x530000); /* bits that the kernel sets */
    tally->compared++;
    if (usual_config(config) != usual_config(own.words[0]) || attr.config1 != own.words[1]) {
        tally->different++;
        print_message("differs: %s %s %s: %#llx %#llx, libpfm4 %#llx %#llx\n",
                      tally == &imported ? "imported" : "own", core->name, event->name,
                      (unsigned long long)own.words[0], (unsigned long long)own.words[1],
                      (unsigned long long)config, (unsigned long long)attr.config1);
    }
}

static void encodings_agree(void **state G_GNUC_UNUSED)
{
#ifndef __x86_64__
    skip();
#endif
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    assert_int_equal(pfm_initialize(), PFM_SUCCESS);
    struct catalog *catalog = catalog_new();
    g_auto(GStrv) names = catalog_core_names(catalog);
    for (char **name = names; *name; name++) {
        const struct core *core = catalog_core(catalog, *name, NULL);
        g_auto(GStrv) pmus = text_split_list(core->libpfm);
        catalog_load_fully(catalog, core);
        for (guint i = 0; pmus[0] && i < core->events->len; i++) {
            compare(core, pmus[0], core->events->pdata[i]);
        }
    }
    catalog_free(catalog);
    print_message("built in: %u of %u differ; from libpfm4: %u of %u; imported: %u of %u\n",
                  built_in.different, built_in.compared, from_libpfm.different,
                  from_libpfm.compared, imported.different, imported.compared);
    assert_true(built_in.compared > 300 && from_libpfm.compared > 5000);
    assert_int_equal(built_in.different + from_libpfm.different, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(encodings_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
