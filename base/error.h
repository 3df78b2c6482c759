/* Errors that reach the user. A message names the cause, then the fix; it has no final stop. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define HWTOP_ERROR (error_quark())

/* Each code is the exit status that the error leads to. */
enum error_code {
    HWTOP_ERROR_FAILED = 1, /* the job could not be done */
    HWTOP_ERROR_USAGE = 2,  /* wrong usage or an unknown name */
};

GQuark error_quark(void);

/* These set *error, unless `error` is NULL, and are false, for use in a return statement. */
#define error_failed(error, ...)                                                                   \
    (g_set_error(error, HWTOP_ERROR, HWTOP_ERROR_FAILED, __VA_ARGS__), error_false())
#define error_usage(error, ...)                                                                    \
    (g_set_error(error, HWTOP_ERROR, HWTOP_ERROR_USAGE, __VA_ARGS__), error_false())
/* Appends the meaning of an errno value: "cannot write x: No space left on device". */
#define error_system(error, number, ...)                                                           \
    (error_set_system(error, number, __VA_ARGS__), error_false())

void error_set_system(GError **error, int number, const char *format, ...) G_GNUC_PRINTF(3, 4);

static inline bool error_false(void)
{
    return false;
}
