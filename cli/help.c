#include "cli/help.h"

static void append_commands(GString *out)
{
    g_string_append(out, "hwtop: htop for CPU performance counters\n\n");
    for (const struct command *command = commands; command->name; command++) {
        g_autofree char *usage = g_strjoin(" ", command->name, command->usage, NULL);
        g_string_append_printf(out, "  hwtop %-19s %s\n", g_strstrip(usage), command->help);
    }
}

static void append_options(GString *out, const struct command *command)
{
    g_string_append(out, "\nOptions:\n");
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (command != commands && !(spec->commands & command->id)) {
            continue;
        }
        const char letter[] = {'-', spec->letter, ',', '\0'};
        g_autofree char *usage = g_strjoin(" ", spec->name, spec->argument, NULL);
        g_string_append_printf(out, "  %3s --%-19s %s\n", spec->letter ? letter : "", usage,
                               spec->help);
    }
}

void help_append(GString *out, const struct command *command)
{
    if (command == commands) {
        append_commands(out);
    } else {
        g_string_append_printf(out, "hwtop %s [OPTIONS] %s\n  %s\n", command->name, command->usage,
                               command->help);
    }
    if (command->takes_target) {
        g_string_append(out, "\nTARGET is -p, -t, -a, -C, -G, or -- COMMAND...\n");
    }
    append_options(out, command);
    g_string_append(out, "\nThe manual is hwtop(1).\n");
}
