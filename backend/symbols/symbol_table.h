/* The functions of one file, or of the kernel, by address. */
#pragma once

#include "backend/model/code_file.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_SYMBOL_SIZE = 64 << 10 /* readers pass over a longer name */
};

struct symbol_table;

struct symbol_table *symbol_table_new(void);
void symbol_table_free(struct symbol_table *table);

/* One that is not `is_sized` ends at the next symbol, and after `size` at the latest. */
void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, bool is_sized,
                      const char *name);
/* Call it after the last addition. Of several names for one address, the plainest stays. */
void symbol_table_sort(struct symbol_table *table);

/* The name, or NULL. Where there is one, it also sets `code`, unless that is NULL. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address,
                              struct code_range *code);
