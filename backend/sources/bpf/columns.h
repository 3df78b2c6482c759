/* Gives the BPF program a plan's events: each is opened once on each CPU, and is a column of the
 * slots. CPU time and switches need no event, as the program itself counts them. */
#pragma once

#include "backend/sources/bpf/program.h"
#include "backend/sources/live/backend.h"

struct slice_columns;

/* How many columns the plan needs. *beyond, unless that is NULL, gets the name of an event that
 * cannot be shared out at switches; then the result is SIZE_MAX. */
size_t slice_columns_needed(const struct probed_plan *probed, const struct live_options *options,
                            const char **beyond);

struct slice_columns *slice_columns_new(const struct slice_program *program, GError **error);
void slice_columns_free(struct slice_columns *columns);

/* Begins to count a plan that has room, as backend_ops.select does. Events that stay run on
 * unbroken. *added gets a bit for each other column: discard what slots have in those by now. */
bool slice_columns_change(struct slice_columns *columns, struct live *live,
                          const struct probed_plan *probed, struct schema *schema, uint32_t *added,
                          GError **error);
/* Makes `readings`, by counter, what a slot has gained from `before` to `now`. It sets only those
 * of its own counters. */
void slice_columns_read(const struct slice_columns *columns, const struct slice_slot *before,
                        const struct slice_slot *now, struct reading *readings);
/* Call it after each frame. Opens the events on CPUs that have come online. *starved gets what
 * open_groups_find_starved gives. */
bool slice_columns_follow(struct slice_columns *columns, struct group **starved, GError **error);
