/* The fuzz targets. Each takes any bytes, and aborts where one of hwtop's promises is broken. */
#pragma once

#include "backend/model/table.h"
#include "eventdb/machine.h"

/* A NUL follows the `size` bytes. */
typedef void fuzz_target(const char *data, size_t size);

fuzz_target fuzz_events, fuzz_formula, fuzz_query, fuzz_index;
fuzz_target fuzz_recording, fuzz_file, fuzz_rows, fuzz_jit_map;
fuzz_target fuzz_elf, fuzz_symbol;
fuzz_target fuzz_regions;
fuzz_target fuzz_unwind;
fuzz_target fuzz_core, fuzz_set, fuzz_theme, fuzz_settings, fuzz_import;

/* Opens the sandbox, and gives the target for a folder of tests/fuzz/cases. */
fuzz_target *fuzz_start(const char *name);

/* One for the whole run, without the user's files. */
struct catalog *fuzz_catalog(void);
/* Writes a file below `folder`, with the folders that it needs. */
void fuzz_write(const char *folder, const char *name, const char *data, size_t size);
/* Selects and plans the items, and prints the plan. False when they are refused. */
bool fuzz_plan(const struct machine *machine, const char *const *items);
/* Prints the table in each format. */
void fuzz_print_table(const struct table *table);
/* Checks that output is UTF-8, without control characters but tabs and line ends. */
void fuzz_check_output(const GString *out);

/* A failure has an error, and a success has none. Clears it. */
static inline bool fuzz_check_result(bool succeeded, GError **error)
{
    g_assert_true(succeeded == (*error == NULL));
    g_clear_error(error);
    return succeeded;
}
