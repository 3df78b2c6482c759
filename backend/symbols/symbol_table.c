#include "backend/symbols/symbol_table.h"

#include "base/radix_sort.h"

#include <string.h>

enum {
    MAX_SIZE = INT32_MAX
};

struct symbol {
    uint64_t start; /* first, for radix_sort */
    uint32_t size : 31, is_sized : 1;
    uint32_t name; /* an offset in `names` */
};

struct symbol_table {
    GArray *symbols;
    GString *names;
};

struct symbol_table *symbol_table_new(void)
{
    struct symbol_table *table = g_new(struct symbol_table, 1);
    *table =
        (struct symbol_table){g_array_new(false, false, sizeof(struct symbol)), g_string_new(NULL)};
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    g_array_unref(table->symbols);
    g_string_free(table->names, true);
    g_free(table);
}

void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, bool is_sized,
                      const char *name)
{
    if (table->names->len < MAX_SIZE) {
        const struct symbol symbol = {start, MIN(size, MAX_SIZE), is_sized, table->names->len};
        g_array_append_val(table->symbols, symbol);
        g_string_append_len(table->names, name, (gssize)strlen(name) + 1);
    }
}

/* "malloc" before "__libc_malloc", and "free" before "cfree". A version, after "@", is not shown.
 */
static bool is_plainer(const char *names, const struct symbol *a, const struct symbol *b)
{
    if (a->is_sized != b->is_sized) {
        return a->is_sized;
    }
    const size_t a_marks = strspn(names + a->name, "_"), b_marks = strspn(names + b->name, "_");
    return a_marks != b_marks ? a_marks < b_marks
                              : strcspn(names + a->name, "@") < strcspn(names + b->name, "@");
}

void symbol_table_sort(struct symbol_table *table)
{
    radix_sort(table->symbols);
    struct symbol *symbols = (struct symbol *)table->symbols->data;
    guint kept = 0;
    for (guint i = 0; i < table->symbols->len; i++) {
        struct symbol *last = kept > 0 ? &symbols[kept - 1] : NULL;
        if (last && last->start == symbols[i].start) {
            *last = is_plainer(table->names->str, &symbols[i], last) ? symbols[i] : *last;
        } else if (!last || !last->is_sized ||
                   symbols[i].start + (symbols[i].is_sized ? symbols[i].size : 1) >
                       last->start + last->size) {
            /* Not a label within a function, which would hide the rest of it. */
            symbols[kept++] = symbols[i];
        }
    }
    g_array_set_size(table->symbols, kept);
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address,
                              struct code_range *code)
{
    const struct symbol *symbols = (const struct symbol *)table->symbols->data;
    size_t low = 0;
    for (size_t high = table->symbols->len; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (symbols[middle].start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const struct symbol *symbol = low > 0 ? &symbols[low - 1] : NULL;
    if (!symbol || address - symbol->start >= symbol->size) {
        return NULL;
    }
    if (code) {
        const uint64_t next = low < table->symbols->len ? symbols[low].start : UINT64_MAX;
        *code = (struct code_range){symbol->start, MIN(symbol->start + symbol->size, next)};
    }
    return table->names->str + symbol->name;
}
