/* Compares each event's raw values with the perf_event_attr that libpfm4 makes of the same name, or
 * its correction: for the built-in cores, for what hwtop takes from libpfm4, and for whatever is
 * imported. */
#include "tests/unit/support/unit.h"

#include "base/datafile.h"
#include "base/ini.h"
#include "base/text.h"
#include "eventdb/catalog.h"
#include "eventdb/encoding/raw_code.h"

#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>

struct tally {
    unsigned compared, different;
};

static struct tally built_in, from_libpfm, imported;
static GHashTable *corrections; /* terms, by "CORE EVENT" */
static unsigned corrected;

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

/* libpfm4 errs in these built-in events: Intel's own data is on hwtop's side. */
static bool libpfm_errs(const struct core *core, const struct event *event)
{
    return event->origins & ORIGIN_BUILTIN &&
           (g_pattern_match_simple("TOPDOWN.*_SLOTS", event->name) ||
            g_str_equal(event->name, "UOPS_RETIRED.STALL_CYCLES") ||
            (g_str_equal(event->name, "INST_RETIRED.ANY") &&
             g_str_equal(core->name, "sapphirerapids")));
}

/* Intel's data gives these the encoding of UOPS_RETIRED.ANY, which counts no stalls. */
static bool vendor_errs(const struct core *core, const struct event *event)
{
    return event->origins & ORIGIN_IMPORTED && g_str_equal(core->name, "bonnell") &&
           g_str_has_prefix(event->name, "UOPS_RETIRED.STALL");
}

static bool keep_correction(const struct ini_entry *entry, void *context G_GNUC_UNUSED,
                            GError **error G_GNUC_UNUSED)
{
    g_auto(GStrv) cores = text_split_list(entry->name);
    for (char **core = cores; entry->key && *core; core++) {
        char *key = g_strconcat(*core, " ", entry->key, NULL);
        assert_true(g_hash_table_insert(corrections, key, g_strdup(entry->value)));
    }
    return true;
}

/* False where libpfm4 does not know the event. */
static bool encode_with_libpfm(const struct core *core, const char *pmu, const char *event,
                               struct config *config)
{
    g_autofree char *key = g_strconcat(core->name, " ", event, NULL);
    const char *correction = g_hash_table_lookup(corrections, key);
    if (correction) {
        assert_true(terms_apply(correction, raw_code_layout(core), config, NULL));
        corrected++;
        return true;
    }
    g_autofree char *name = g_strdup_printf("%s::%s", pmu, event);
    struct perf_event_attr attr = {0};
    pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof request};
    const int result = pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    config->words[0] = attr.config & ~UINT64_C(0x530000); /* bits that the kernel sets */
    config->words[1] = attr.config1;
    return result == PFM_SUCCESS;
}

static void compare(const struct core *core, const char *pmu, const struct event *event)
{
    struct config own;
    struct config theirs = {0};
    if (!(event->origins & ORIGIN_LIBPFM) || libpfm_errs(core, event) || vendor_errs(core, event) ||
        !raw_code_of(core, event, &own) || !encode_with_libpfm(core, pmu, event->name, &theirs)) {
        return;
    }
    struct tally *tally = event->origins & ORIGIN_BUILTIN    ? &built_in
                          : event->origins & ORIGIN_IMPORTED ? &imported
                                                             : &from_libpfm;
    tally->compared++;
    if (usual_config(theirs.words[0]) != usual_config(own.words[0]) ||
        theirs.words[1] != own.words[1]) {
        tally->different++;
        print_message("differs: %s %s %s: %#llx %#llx, libpfm4 %#llx %#llx\n",
                      tally == &imported ? "imported" : "own", core->name, event->name,
                      (unsigned long long)own.words[0], (unsigned long long)own.words[1],
                      (unsigned long long)theirs.words[0], (unsigned long long)theirs.words[1]);
    }
}

static void encodings_agree(void **state G_GNUC_UNUSED)
{
#ifndef __x86_64__
    skip();
#endif
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    assert_int_equal(pfm_initialize(), PFM_SUCCESS);
    const struct embedded_file *file = datafile_find_builtin("sources", "libpfm_corrections");
    corrections = text_table_new(g_free, g_free);
    assert_true(ini_visit_text(file->name, file->text, file->size, keep_correction, NULL, NULL));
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
    assert_int_equal(corrected, g_hash_table_size(corrections));
    g_hash_table_unref(corrections);
    print_message("built in: %u of %u differ; from libpfm4: %u of %u; imported: %u of %u\n",
                  built_in.different, built_in.compared, from_libpfm.different,
                  from_libpfm.compared, imported.different, imported.compared);
    assert_true(built_in.compared > 300 && from_libpfm.compared > 5000);
    assert_int_equal(built_in.different + from_libpfm.different + imported.different, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(encodings_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
