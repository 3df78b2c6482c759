/* The cores of one import, as the text of their files, and the vendor's file being read. */
#pragma once

#include "eventdb/arch.h"
#include "eventdb/import/import.h"
#include "eventdb/sources/imported_event.h"
#include "eventdb/sources/ini_header.h"

#include <jansson.h>
#include <stdint.h>

struct draft {
    struct header *header;
    char *source; /* a word for where it came from */
    GString *text;
    GHashTable *events, *metrics; /* their names */
    GHashTable *patterns;         /* those in the header's `match` */
    bool uses_perf_metrics;       /* a formula names Intel's PERF_METRICS register */
    bool uses_topdown_level2;     /* a formula reads its second level, by either name */
    unsigned general_count, fixed_count;
};

/* What was left out for one reason. */
struct skip_kind {
    const char *format; /* of the reason */
    char *first;        /* the message about the first case */
    size_t count;
};

struct import {
    const struct import_listener *listener;
    struct import_totals totals;
    GPtrArray *drafts;
    const char *path, *text; /* the file being read */
    GArray *skips;           /* struct skip_kind */
};

/* Texts may be NULL. */
struct draft_event {
    const char *name, *description, *tags, *aliases;
    const char *pmu, *terms, *counters, *leader;
    bool has_code, alone;
    uint64_t code, umask;
    const char *unit;
    double scale; /* 0 for none */
};

struct draft_metric {
    const char *name, *title, *description, *tags, *aliases;
    const char *formula, *unit, *parent;
    const char *unavailable; /* why it has no formula */
    double scale;            /* 0 for none */
};

/* The draft of that name and source, new if need be. `name` is made fit for a file's. */
struct draft *draft_take(struct import *import, const char *name, const char *source,
                         const char *vendor, const char *arch);
/* The same for one core type of a Linux folder; `pmu` is NULL unless the processor is hybrid. */
struct draft *draft_take_type(struct import *import, const char *folder, const char *pmu,
                              const char *source, const char *vendor, const char *arch);
void draft_free(struct draft *draft);
/* Adds a pattern to the core's `match`. */
void draft_add_match(struct draft *draft, const char *pattern);

/* An item that is wrong or comes twice is skipped, with a reason; then these are false. */
bool draft_add_event(struct import *import, struct draft *draft, const struct draft_event *event);
bool draft_add_metric(struct import *import, struct draft *draft,
                      const struct draft_metric *metric);

/* Leaves out something in the current file: the item `name`, or with NULL the whole file. False. */
bool import_skip(struct import *import, const char *name, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Tells the listener of them all, and forgets them. */
void import_report_skips(struct import *import);

/* A member that is a string, or NULL. */
const char *json_text(const json_t *object, const char *key);
/* A member that is a number, or a string that starts a list of them. A missing one is 0. */
bool json_count(const json_t *object, const char *key, uint64_t *count);
