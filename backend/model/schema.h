/* What a source's frames hold: its counters, and the rows that are derived from them. */
#pragma once

#include "backend/model/reading.h"
#include "eventdb/planner/plan.h"
#include "eventdb/task_event.h"

#define SCHEMA_NO_ROW SIZE_MAX

/* What a frame's start and end measure. Only time gives rates. */
enum axis {
    AXIS_TIME,     /* nanoseconds */
    AXIS_POSITION, /* bytecodes, basic blocks or parts */
};

struct counter {
    char *name;       /* as in struct selected_event; two counters may share a name */
    unsigned domains; /* the DOMAIN_ bits that were counted; 0 when that is not known */
    /* STATUS_EXACT, STATUS_SIMULATED, or why no frame has a number for it. */
    enum status status;
    char *reason;   /* or NULL: why there is no number, or why it may not be scheduled */
    bool is_scaled; /* its values are not scaled up: they are estimates already, or just what was
                       seen */
    /* It may read 0 whatever happens, for `reason`, so such a count is STATUS_UNSUPPORTED. */
    bool doubts_zero;
    int decimals; /* a reading's value is the count times ten to this power; for files' fractions */
    enum level level;       /* see reading_of_level, and reading.is_peak */
    unsigned core_type_bit; /* a bit for its type of core, where there are several; else 0 */
    /* The simulated caches that it depends on, as Valgrind's options spell them, such as
     * "I1=32768,8,64 D1=32768,8,64 LL=8388608,16,64". NULL if none, or if a file does not say. */
    char *caches;
};

/* Built by a source, then never changed: a source that counts something else makes a new one. */
struct schema {
    char *core;   /* the catalog's name for it, or "" */
    char *target; /* for people: "postgres 1234" */
    enum axis axis;
    GPtrArray *counters; /* struct counter */
    GPtrArray *rows;     /* struct row, whose operands index `counters` */
};

/* An empty schema with one reference. */
struct schema *schema_new(const char *core, const char *target);
/* A counter for each placement, in order, and the selection's rows bound to them. */
struct schema *schema_new_planned(const struct selection *selection, const struct plan *plan,
                                  const char *target);
/* The counters of `stored` with the rows that `items` select; see selection_new_stored. */
struct schema *schema_new_reselected(const struct schema *stored, struct catalog *catalog,
                                     const char *const *items, GError **error);
const struct schema *schema_ref(const struct schema *schema);
void schema_unref(const struct schema *schema);

struct counter *schema_add_counter(struct schema *schema, const char *name);
struct counter *schema_copy_counter(struct schema *schema, const struct counter *counter);
void schema_set_missing(struct schema *schema, size_t counter, enum status status,
                        const char *reason);
/* Sets each counter's `core_type_bit`, by its name. Call it once all counters are there. */
void schema_find_core_types(struct schema *schema);
/* Drops the optional rows that can have no number. Call it once the statuses are set. */
void schema_drop_optional(struct schema *schema);

/* The best status that the row's values can have. */
enum status schema_row_status(const struct schema *schema, const struct row *row);
/* Whether that status is one with a number. */
bool schema_can_count(const struct schema *schema, const struct row *row);
/* The domains that all of its operands were counted in, leaving out those that do not say. */
unsigned schema_row_domains(const struct schema *schema, const struct row *row);
/* The `caches` of any counter, or of any operand of the row; "" for none. */
const char *schema_caches(const struct schema *schema);
const char *schema_row_caches(const struct schema *schema, const struct row *row);
/* The index of the row of exactly that name, or else by item_same_name, or SCHEMA_NO_ROW. */
size_t schema_find_row(const struct schema *schema, const char *name);

/* Why a row's value with that status has no number, in words; valid as long as the schema. */
const char *schema_reason(const struct schema *schema, const struct row *row, enum status status);

static inline struct counter *schema_counter(const struct schema *schema, size_t index)
{
    return g_ptr_array_index(schema->counters, index);
}

static inline const struct row *schema_row(const struct schema *schema, size_t index)
{
    return g_ptr_array_index(schema->rows, index);
}
