#include "base/error.h"

GQuark error_quark(void)
{
    return g_quark_from_static_string("hwtop-error");
}

void error_set_system(GError **error, int number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *action = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_failed(error, "%s: %s", action, g_strerror(number));
}
