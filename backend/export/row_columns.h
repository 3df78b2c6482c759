/* The columns of hwtop's own rows, for all that write or read them. */
#pragma once

/* In the order of TSV. */
enum row_column {
    COLUMN_TIME,
    COLUMN_SCOPE,
    COLUMN_ID,
    COLUMN_NAME,
    COLUMN_EVENT,
    COLUMN_VALUE,
    COLUMN_UNIT,
    COLUMN_RATE,
    COLUMN_COVERAGE,
    COLUMN_STATUS,
    COLUMN_DOMAIN,
    COLUMN_PHASE,
    /* Only after repeated runs: */
    COLUMN_STDDEV,
    COLUMN_RUNS,
    /* Only where caches were simulated: */
    COLUMN_CACHES,
    /* Only in TSV after repeated runs, in the order of enum run_time: */
    COLUMN_USER_TIME,
    COLUMN_SYSTEM_TIME,
    COLUMN_TIME_STDDEV,
    COLUMN_USER_TIME_STDDEV,
    COLUMN_SYSTEM_TIME_STDDEV,
    /* Only with regions: */
    COLUMN_CALL_STDDEV,
    /* Only in JSON: */
    COLUMN_RAW,
    COLUMN_ENABLED,
    COLUMN_RUNNING,
    COLUMN_REASON,
    ROW_COLUMN_COUNT
};

static inline const char *row_column_name(enum row_column column)
{
    static const char *const names[ROW_COLUMN_COUNT] = {"time",
                                                        "scope",
                                                        "id",
                                                        "name",
                                                        "event",
                                                        "value",
                                                        "unit",
                                                        "rate",
                                                        "coverage",
                                                        "status",
                                                        "domain",
                                                        "phase",
                                                        "stddev",
                                                        "runs",
                                                        "caches",
                                                        "user_time",
                                                        "system_time",
                                                        "time_stddev",
                                                        "user_time_stddev",
                                                        "system_time_stddev",
                                                        "call_stddev",
                                                        "raw",
                                                        "enabled",
                                                        "running",
                                                        "reason"};
    return names[column];
}
