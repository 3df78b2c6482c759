/* Which options go together. An option that would have no effect is refused, with the reason. */
#pragma once

#include "cli/options.h"

/* One use of an option on the command line. */
struct given_option {
    const struct option_spec *spec;
    const char *value; /* or NULL */
};

enum option_relation {
    OPTION_EXCLUDES, /* each of the others */
    OPTION_NEEDS,    /* one of the others */
    OPTION_REFUSED,  /* whatever else is given */
};

/* The lists are of words: an option's long name, name=value for one value of it, or COMMAND for a
 * command to launch. */
struct option_rule {
    unsigned commands;
    const char *options;
    enum option_relation relation;
    const char *others;
    const char *reason;
};

/* Ends with an entry whose `options` is NULL. The first rule that is broken is reported. */
extern const struct option_rule option_rules[];

/* Holds `given`, an array of struct given_option, to the option table and to the rules. */
bool option_rules_check(const struct options *options, const GArray *given, GError **error);
/* Whether the command refuses that value of the option, whatever else is given. */
bool option_rules_refuse(enum command_id command, const struct option_spec *spec,
                         const char *value);
