/* The threads that hwtop has beside its main one, for what cannot wait until that has time. */
#pragma once

#include "base/error.h"

/* It gets no signals, since those are for the thread that waits for them. */
GThread *sampling_thread_new(const char *name, GThreadFunc run, gpointer data, GError **error);
/* From Linux 6.12, a thread that asks for short time slices runs soon after it is woken, though it
 * gets no more of the CPU. It would otherwise wait for the end of the target's slice. */
void sampling_thread_shorten_slice(void);
