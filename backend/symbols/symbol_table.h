/* The functions of one file, or of the kernel, by address. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct symbol_table;

struct symbol_table *symbol_table_new(void);
void symbol_table_free(struct symbol_table *table);

/* One that is not `is_sized` ends at the next symbol, and after `size` at the latest. */
void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, bool is_sized,
                      const char *name);
/* Call it after the last addition. Of several names for one address, the plainest stays. */
void symbol_table_sort(struct symbol_table *table);

/* The name, at the same address for as long as the table lasts; or NULL. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);
