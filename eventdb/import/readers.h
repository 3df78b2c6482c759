/* A reader for each vendor's layout. Each adds the file at import->path, parsed as `root`. */
#pragma once

#include "eventdb/import/draft.h"
#include "eventdb/import/mapfile.h"

/* `alone` is true for a file that is imported without the rest of its folder. */
void linux_events_read(struct import *import, const json_t *root, const struct mapfile *map,
                       bool alone);
void perfmon_read(struct import *import, const json_t *root, const struct mapfile *map);
void arm_data_read(struct import *import, const json_t *root);
void arm_telemetry_read(struct import *import, const json_t *root);

/* One event in the layout that Linux took over from Intel. False if it is skipped. */
bool event_json_add(struct import *import, struct draft *draft, const json_t *item);
/* Its longer description, after the shorter where that says something else. Free with g_free. */
char *event_json_description(const json_t *item);
/* Splits a ScaleUnit such as "100%", and returns the unit. */
const char *event_json_unit(const json_t *item, double *scale);
/* The counters of an Arm event, or NULL for the general ones. */
const char *event_json_arm_counters(uint64_t code);
/* Gives a draft its counters, and the events that Intel's formulas take from the kernel. */
void event_json_finish(struct import *import, struct draft *draft);
