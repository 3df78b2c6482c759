/* The back end that counts through a BPF program, in place of perf_event's: see maps.h. */
#pragma once

#include "backend/sources/live/backend.h"

/* Why it cannot count the plan for that source, or NULL. `backend` is the one that is in use, or
 * NULL. Free with g_free. */
char *bpf_backend_refusal(const struct live *live, const struct backend *backend,
                          const struct probed_plan *probed);
/* Loads the program for a plan that it does not refuse, and attaches it to the target. */
struct backend *bpf_backend_new(struct live *live, const struct probed_plan *probed,
                                GError **error);
/* Gives live->unshared all that it has counted since the last frame, before it is freed. Its
 * successor began to count after the time `since`. */
void bpf_backend_hand_over(struct backend *backend, uint64_t since);

/* Whether the program loads here. */
bool bpf_backend_try(GError **error);
