/* Reads DWARF in a child process, since damaged DWARF can make libdw crash, loop or take all
 * memory. The child has no privileges, and can open no file. */
#pragma once

#include "backend/symbols/dwarf_index.h"
#include "base/error.h"

enum {
    DWARF_MOST_ADDRESSES = 64 /* in one question */
};

struct dwarf_process;

/* Starts the child now, while there is little memory to share with it. It is given that long for
 * each answer. */
struct dwarf_process *dwarf_process_new(unsigned limit_ms);
void dwarf_process_free(struct dwarf_process *process);
/* Ends the child, which lets go of all files. */
void dwarf_process_stop(struct dwarf_process *process);

/* Hands files to the child, and closes them. Returns a number for them, which is never 0. */
uint64_t dwarf_process_add(struct dwarf_process *process, struct dwarf_files files);
/* Whether the child still has those files. If not, add them again. */
bool dwarf_process_has(const struct dwarf_process *process, uint64_t number);

/* Asks for the frames at several addresses, since a question costs more than most answers. Take the
 * answer before any other call to ask or to add. */
void dwarf_process_ask(struct dwarf_process *process, uint64_t number, const uint64_t *addresses,
                       size_t count);
/* Waits for the answer until that time at most, as number_now_ns gives it. True when it has come,
 * or its time limit has passed. */
bool dwarf_process_await(struct dwarf_process *process, uint64_t deadline);
/* Gives the frames of each address as dwarf_index_find does, and then NULL. It may leave out later
 * addresses. If there is no answer yet, that is an error. After an error, ask no more about those
 * files. */
bool dwarf_process_take(struct dwarf_process *process, source_frame_taker *take, void *context,
                        GError **error);
