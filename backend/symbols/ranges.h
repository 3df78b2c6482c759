/* Ranges of addresses, where a new one replaces what it overlaps. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct object;

struct range {
    uint64_t start, end;
    /* Of compiled code, which a JIT names. */
    const char *name;
    /* Of a mapping. */
    struct object *object;
    uint64_t file_base; /* where offset 0 of the file would be */
    bool is_checked;    /* its file has been looked for */
};

/* A tree of struct range. Free with g_tree_unref. */
GTree *ranges_new(void);
void ranges_add(GTree *ranges, struct range range);
void ranges_add_all(GTree *ranges, GTree *others);
/* Or NULL. */
struct range *ranges_find(GTree *ranges, uint64_t address);
