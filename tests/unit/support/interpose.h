/* Stands between hwtop and perf_event_open, in the test programs that call this. */
#pragma once

#include "backend/perf/open.h"

/* May rewrite `attr`. Returns 0 to let the kernel have it, or the errno to fail with. */
typedef int open_filter(struct perf_event_attr *attr, int leader);
/* Is told each descriptor that the kernel gave. */
typedef void open_listener(int fd);

/* For a filter: where the event is being opened. */
struct perf_site interpose_site(void);

/* Either may be NULL. */
void interpose_perf_open(open_filter *filter, open_listener *listener);
