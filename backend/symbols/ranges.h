/* Ranges of addresses, where a new one replaces what it overlaps. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct object;

struct range {
    uint64_t start, end;
    /* When it was mapped; or by when a JIT had put it in place of other code, if it did. */
    uint64_t since;
    /* Of compiled code, which a JIT names. */
    const char *name;
    uint64_t entry; /* of DWARF: what describes the code */
    /* Of a mapping. */
    struct object *object;
    uint64_t file_base; /* where offset 0 of the file would be */
    bool is_checked;    /* its file has been looked for */
    uint64_t version;   /* the object's, when that had the symbols of what was mapped here; or 0 */
};

/* A tree of struct range. Free with g_tree_unref. */
GTree *ranges_new(void);
void ranges_add(GTree *ranges, struct range range);
void ranges_add_all(GTree *ranges, GTree *others);
/* The first that ends after the address, or NULL. */
struct range *ranges_next(GTree *ranges, uint64_t address);
/* Or NULL. */
struct range *ranges_find(GTree *ranges, uint64_t address);
