/* The back end that talks to the markers of hwtop.h: docs/regions.md. */
#pragma once

#include "backend/sources/live/backend.h"

/* `watcher` is from listener_choose_number; a launched command has it in its environment. */
struct backend *regions_backend_new(struct live *live, uint64_t watcher);
/* As source_ops.next_mark. */
const char *regions_backend_next_mark(struct backend *backend);
