#include "tests/fuzz/fuzz.h"

#include "backend/export/table_text.h"
#include "tests/unit/support/sandbox.h"

static const struct {
    const char *name;
    fuzz_target *run;
} TARGETS[] = {
    {"events", fuzz_events},
    {"formula", fuzz_formula},
    {"query", fuzz_query},
    {"index", fuzz_index},
    {"recording", fuzz_recording},
    {"callgrind", fuzz_file},
    {"counter-log", fuzz_file},
    {"dcpi", fuzz_file},
    {"evolve", fuzz_file},
    {"perf-csv", fuzz_file},
    {"perf-json", fuzz_file},
    {"perf-text", fuzz_file},
    {"perf-data", fuzz_file},
    {"rows", fuzz_rows},
    {"jit-map", fuzz_jit_map},
    {"elf", fuzz_elf},
    {"symbol", fuzz_symbol},
    {"unwind", fuzz_unwind},
    {"regions", fuzz_regions},
    {"core", fuzz_core},
    {"set", fuzz_set},
    {"theme", fuzz_theme},
    {"settings", fuzz_settings},
    {"import-arm", fuzz_import},
    {"import-linux", fuzz_import},
    {"import-perfmon", fuzz_import},
};

static struct catalog *catalog;

static void stop(void)
{
    sandbox_close(NULL);
}

fuzz_target *fuzz_start(const char *name)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    g_assert_true(sandbox_open(NULL) == 0 && atexit(stop) == 0);
    sandbox_new_machine(NULL);
    catalog = catalog_new();
    for (size_t i = 0; i < G_N_ELEMENTS(TARGETS); i++) {
        if (g_strcmp0(TARGETS[i].name, name) == 0) {
            return TARGETS[i].run;
        }
    }
    g_error("no fuzz target is called '%s'", name ? name : "");
}

struct catalog *fuzz_catalog(void)
{
    return catalog;
}

void fuzz_write(const char *folder, const char *name, const char *data, size_t size)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_assert_true(g_mkdir_with_parents(parent, 0700) == 0);
    g_assert_true(
        g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

void fuzz_check_output(const GString *out)
{
    g_assert_true(g_utf8_validate_len(out->str, out->len, NULL));
    for (const char *at = out->str; *at; at++) {
        g_assert_true(!g_ascii_iscntrl(*at) || *at == '\t' || *at == '\n');
    }
}

void fuzz_print_table(const struct table *table)
{
    g_autoptr(GString) out = g_string_new(NULL);
    table_text_append(out, table, FORMAT_TSV, 0);
    table_text_append(out, table, FORMAT_JSON, 0);
    table_text_append(out, table, FORMAT_TABLE, 60);
    fuzz_check_output(out);
}
