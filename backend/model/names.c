/* The words that rows use for statuses, domains and scopes. */
#include "backend/model/frame.h"

const char *status_name(enum status status)
{
    static const char *const names[] = {
        [STATUS_EXACT] = "exact",         [STATUS_SCALED] = "scaled",
        [STATUS_SIMULATED] = "simulated", [STATUS_UNDEFINED] = "undefined",
        [STATUS_STARVED] = "starved",     [STATUS_UNSUPPORTED] = "unsupported",
        [STATUS_DENIED] = "denied",       [STATUS_INCOMPLETE] = "incomplete"};
    return names[status];
}

const char *domain_letters(unsigned domains)
{
    static const char *const letters[] = {"", "u", "k", "uk", "h", "uh", "kh", "ukh"};
    return letters[domains & DOMAIN_ALL];
}

const char *scope_kind_name(enum scope_kind kind)
{
    static const char *const names[] = {[SCOPE_TOTAL] = "total",
                                        [SCOPE_PROCESS] = "process",
                                        [SCOPE_THREAD] = "thread",
                                        [SCOPE_CPU] = "cpu",
                                        [SCOPE_REGION] = "region"};
    return names[kind];
}
