/* The commands, each in a file of its own. */
#pragma once

#include "cli/options.h"
#include "eventdb/selection/selection.h"

/* What a command is given. */
struct invocation {
    const struct options *options;
    struct catalog *catalog;
    struct machine *machine; /* see invocation_machine */
    /* If a command fails and leaves this at 0, hwtop exits with the error's code. */
    int exit_status;
    bool is_interrupted; /* SIGINT has killed the launched command */
};

typedef bool command_runner(struct invocation *invocation, GError **error);

struct command {
    const char *name; /* "" for the first, which runs when no other is named */
    enum command_id id;
    command_runner *run;
    bool takes_target;
    size_t least_operands, most_operands;
    const char *usage, *help;
};

/* Ends with an entry whose name is NULL. */
extern const struct command commands[];

const struct command *command_find(const char *name, GError **error);

/* The machine for --core, or the host without it or with "all". The invocation owns it. */
const struct machine *invocation_machine(struct invocation *invocation, GError **error);
/* What -e and -s ask for, on that machine. NULL on error; free with selection_free. */
struct selection *invocation_selection(struct invocation *invocation, GError **error);
/* The same for plan and browse, where without --core a set's own core becomes the machine. */
struct selection *invocation_selection_to_plan(struct invocation *invocation, GError **error);

command_runner command_watch;
command_runner command_stat;
command_runner command_hot;
command_runner command_top;
command_runner command_record;
command_runner command_report;
command_runner command_browse;
command_runner command_cores;
command_runner command_list;
command_runner command_describe;
command_runner command_plan;
command_runner command_import;
command_runner command_replay;
command_runner command_convert;
command_runner command_diff;
command_runner command_compare;
command_runner command_mark;
command_runner command_doctor;
command_runner command_complete;
