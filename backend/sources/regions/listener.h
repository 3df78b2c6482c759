/* The socket on which programs ask hwtop for something, and wait for the answer. */
#pragma once

#include "backend/sources/regions/layout.h"
#include "base/error.h"

#include <sys/types.h>

struct listener_request {
    int connection;
    pid_t pid;                    /* as the kernel says; the message is only the program's word */
    bool is_abandoned;            /* the program has stopped waiting */
    struct hwtop_request message; /* its name ends with NUL */
};

struct listener;

/* A number for a listener that nobody can guess. */
uint64_t listener_choose_number(void);
/* It makes the epoll descriptor `wake_fd` readable. NULL with errno set. A process that hwtop forks
 * later must not outlive it without an exec, or programs would wait for an hwtop that has gone. */
struct listener *listener_new(uint64_t number, int wake_fd);
void listener_free(struct listener *listener);

/* Takes a request that has arrived whole, if there is one. The caller must answer it. */
bool listener_take(struct listener *listener, struct listener_request *request);
/* Passes descriptors too. False if the program has stopped waiting. */
bool listener_answer(const struct listener_request *request, enum hwtop_answer answer,
                     const int *fds, size_t fd_count);

bool listener_exists(uint64_t number);
/* False if the process is known to be in another network namespace, which has other sockets. */
bool listener_is_within_reach(pid_t pid);
/* The other end, for `hwtop mark`. A refusal, as when that hwtop has gone, is no error. */
bool listener_send_mark(uint64_t number, const char *name, bool *is_refused, GError **error);

/* Has the commands that are forked from now on find `value` in HWTOP_VARIABLE; NULL unsets it.
 * Returns the value that it had, or NULL. Free with g_free. */
char *listener_set_variable(const char *value);
