/* Events that are spelled out rather than named. */
#pragma once

#include "eventdb/machine.h"

/* Reads one event, without modifiers such as ":u", for one core type:
 *   r03    cpu/event=0xc0,umask=1/    msr/tsc/    cpu/NAME,cmask=1/    sched:sched_switch
 *   faults/name=x/    l1d-loads
 *   mem:ADDR[/LEN][:rwx]    skl::INST_RETIRED:ANY_P    INST_RETIRED:ANY_P:c=1
 * A spelling with the encoding of an event that the core names gives that event. The result lives
 * as long as the catalog, and equal spellings give the same pointer.
 *
 * NULL without an error: `text` has none of these forms, or is for another core type.
 * NULL with a usage error: it has the form, and is wrong. An event that is well formed but that
 * this machine cannot count or look up (no PMU, tracefs closed) is no error: event_encode says so.
 */
const struct event *event_syntax_parse(const struct machine *machine, size_t type, const char *text,
                                       GError **error);

/* What to give `perf stat -e` for the event. Free with g_free. */
char *event_syntax_for_perf(const struct core *core, const struct event *event);
/* The whole raw code, as "0x3c", or "" when there is none. Free with g_free. */
char *event_syntax_code(const struct core *core, const struct event *event);
