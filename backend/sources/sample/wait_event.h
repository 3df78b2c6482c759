/* Takes the waits out of what is to be sampled, since no event gives those. */
#pragma once

#include "backend/model/waits.h"
#include "backend/sources/sample/sample_event.h"

/* As sample_event_new. If waits are to be sampled, the last counter of its schema is theirs. */
struct sample_event *wait_event_new(struct prober *prober, const struct machine *host,
                                    struct sample_request request, GError **error);
