/* What becomes of an imported metric whose name the core may already use. */
#pragma once

#include "eventdb/core.h"

enum metric_import {
    METRIC_IMPORT_NOTHING, /* the core's own stands */
    METRIC_IMPORT_FORMULA, /* the core has described it, and has no formula */
    METRIC_IMPORT_ALL,     /* the metric is blank */
};

/* Sets *metric to the one that the imported keys are for. */
enum metric_import imported_metric_take(struct core *core, const char *name,
                                        struct metric **metric);
