/* The commands of perf's --control, by which another program turns counting on and off. */
#pragma once

#include "base/error.h"

enum control_command {
    CONTROL_NONE, /* no whole line has come */
    CONTROL_ENABLE,
    CONTROL_DISABLE,
    CONTROL_STOP,
    CONTROL_PING,
    CONTROL_UNKNOWN
};

struct control;

/* From "fifo:COMMANDS[,ANSWERS]", with paths, or "fd:COMMANDS[,ANSWERS]", with descriptors. */
struct control *control_new(const char *text, GError **error);
void control_free(struct control *control);

/* Readable when a command may have come; -1 once the writers of a descriptor have gone. */
int control_fd(const struct control *control);
/* Never waits. *line is the command as it was written, until the next call. */
enum control_command control_read(struct control *control, const char **line);
/* Tells the writer that its command has taken effect. */
void control_answer(const struct control *control);
