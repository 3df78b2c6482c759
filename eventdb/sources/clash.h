/* What becomes of an imported metric whose name the core may already use. */
#pragma once

#include "eventdb/core.h"

enum clash {
    CLASH_PASS_OVER,    /* the core's own stands */
    CLASH_TAKE_FORMULA, /* the core has described it, and has no formula */
    CLASH_TAKE_ALL,     /* the metric is blank */
};

/* Sets *metric to the one that the imported keys are for. */
enum clash clash_settle(struct core *core, const char *name, struct metric **metric);
