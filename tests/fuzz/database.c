/* The user's INI files, and vendors' files on their way into the database. */
#include "tests/fuzz/fuzz.h"

#include "eventdb/browser/describe.h"
#include "eventdb/browser/search.h"
#include "eventdb/import/import.h"
#include "eventdb/selection/selection.h"
#include "eventdb/selection/set.h"
#include "eventdb/sources/imported.h"
#include "eventdb/sources/ini_header.h"
#include "tui/app/settings.h"
#include "tui/theme/theme.h"

#include <unistd.h>

enum {
    ITEMS_TRIED = 6 /* the last ones, which are the file's own rather than its family's */
};

static void write_config(const char *name, const char *data, size_t size)
{
    g_autofree char *folder = g_build_filename(g_get_user_config_dir(), "hwtop", NULL);
    fuzz_write(folder, name, data, size);
}

static void use_name(const struct machine *machine, const char *name, GPtrArray *items)
{
    GPtrArray *facts = describe(machine, machine->types[0].core, name, NULL);
    g_clear_pointer(&facts, g_ptr_array_unref);
    struct selection *alone = selection_new(machine, (const char *[]){name, NULL}, NULL);
    if (alone) {
        g_ptr_array_add(items, (char *)name);
        selection_free(alone);
    }
}

static void use_core(struct catalog *catalog, const struct core *core)
{
    const struct machine machine = machine_of_core(catalog, core);
    search_free(search_new(&machine, SEARCH_EVENTS));
    g_autoptr(GPtrArray) items = g_ptr_array_new_null_terminated(1, NULL, true);
    for (guint i = 1; i <= MIN(core->events->len, ITEMS_TRIED); i++) {
        const struct event *event = core->events->pdata[core->events->len - i];
        use_name(&machine, event->name, items);
    }
    for (guint i = 1; i <= MIN(core->metrics->len, ITEMS_TRIED); i++) {
        const struct metric *metric = core->metrics->pdata[core->metrics->len - i];
        if (metric->origins != ORIGIN_BUILTIN) {
            use_name(&machine, metric->name, items);
        }
    }
    fuzz_plan(&machine, (const char *const *)items->pdata);
}

void fuzz_core(const char *data, size_t size)
{
    write_config("cores/mine.ini", data, size);
    struct catalog *catalog = catalog_new();
    const struct core *core = catalog_core(catalog, "mine", NULL);
    if (core) {
        use_core(catalog, core);
        catalog_core_for_id(catalog, "Maker-6-8F-4", "cpu");
    }
    catalog_free(catalog);
}

/* A set that can be counted can be saved, and has as many items afterwards. */
void fuzz_set(const char *data, size_t size)
{
    write_config("sets/mine.ini", data, size);
    GError *error = NULL;
    struct set *set = set_load("mine", &error);
    if (!fuzz_check_result(set, &error)) {
        return;
    }
    const struct machine machine =
        machine_of_core(fuzz_catalog(), catalog_core(fuzz_catalog(), "cortex-a53", NULL));
    if (fuzz_plan(&machine, (const char *[]){"@mine", NULL})) {
        g_assert_true(set_save(set, NULL));
        struct set *again = set_load("mine", &error);
        g_assert_no_error(error);
        g_assert_cmpuint(again->items->len, ==, set->items->len);
        set_free(again);
    }
    set_free(set);
}

void fuzz_theme(const char *data, size_t size)
{
    write_config("themes/mine.ini", data, size);
    struct theme theme;
    GError *error = NULL;
    if (fuzz_check_result(theme_load(&theme, "mine", &error), &error)) {
        for (size_t i = 0; i < ROLE_COUNT; i++) {
            const struct color color = theme.full[i].foreground;
            g_assert_true(color.value <= (color.kind == COLOR_RGB ? 0xffffff : 0xff));
        }
    }
}

/* Saving one setting changes that one, and no other. */
void fuzz_settings(const char *data, size_t size)
{
    write_config("config.ini", data, size);
    struct settings before, after;
    GError *error = NULL;
    if (fuzz_check_result(settings_load(&before, &error), &error) &&
        settings_save("theme", "saved", NULL)) {
        g_assert_true(settings_load(&after, NULL));
        g_assert_cmpstr(after.theme, ==, "saved");
        g_assert_true(after.interval_ns == before.interval_ns && after.mouse == before.mouse &&
                      after.ascii == before.ascii);
    }
}

static void ignore_reading(const char *path G_GNUC_UNUSED, size_t number G_GNUC_UNUSED,
                           size_t count G_GNUC_UNUSED)
{
}

static void ignore_skipped(const char *message G_GNUC_UNUSED)
{
}

/* What an import stored is read again without a problem. */
static void use_imported(void)
{
    struct catalog *catalog = catalog_new();
    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func((GDestroyNotify)header_free);
    GError *error = NULL;
    g_autofree char *folder = imported_path("");
    imported_read_index(folder, headers, &error);
    g_assert_no_error(error);
    for (guint i = 0; i < headers->len; i++) {
        const struct header *header = headers->pdata[i];
        const struct core *core = catalog_core(catalog, header->name, &error);
        g_assert_no_error(error);
        use_core(catalog, core);
        g_autofree char *path = imported_path(header->file);
        unlink(path);
    }
    g_assert_cmpstr(catalog_take_problem(catalog), ==, NULL);
    catalog_free(catalog);
    g_autofree char *index = imported_path(IMPORTED_INDEX);
    unlink(index);
}

/* Form feeds part the core's JSON, the mapfile, and the JSON that cores share. */
void fuzz_import(const char *data, size_t size G_GNUC_UNUSED)
{
    static const char *const FILES[] = {"mudlake/mudlake_core.json", "mapfile.csv", "common.json"};
    g_autofree char *tree = g_build_filename(g_get_user_cache_dir(), "arch/x86", NULL);
    g_auto(GStrv) parts = g_strsplit(data, "\f", G_N_ELEMENTS(FILES));
    for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++) {
        const char *part = i < g_strv_length(parts) ? parts[i] : "[]";
        fuzz_write(tree, FILES[i], part, strlen(part));
    }
    const struct import_listener listener = {ignore_reading, ignore_skipped};
    struct import_totals totals;
    GError *error = NULL;
    if (fuzz_check_result(import_path(tree, &listener, &totals, &error), &error)) {
        use_imported();
    }
}
