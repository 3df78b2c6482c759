/* What becomes of an imported metric whose name the core may already use. */
#pragma once

#include "eventdb/core.h"

enum metric_import {
    METRIC_IMPORT_NOTHING, /* the core's own metric stays as it is */
    METRIC_IMPORT_FORMULA, /* the core's metric has a description, but no formula */
    METRIC_IMPORT_ALL,     /* the metric is new, or has been cleared */
};

/* Sets *metric to the one that the imported keys are for. */
enum metric_import imported_metric_take(struct core *core, const char *name,
                                        struct metric **metric);
