/* Presets for a core that has no file, from the built-in core that is most like it. */
#pragma once

#include "eventdb/core.h"

/* Whether `candidate` is a better source of presets for `core` than `best`, which may be NULL:
 * it has more of the core's event names, or as many and fewer others. */
bool imported_presets_prefer(const struct core *core, const struct core *candidate,
                             const struct core *best);

/* Gives `core` each preset and portable metric of `relative` for which it has the events, by name.
 * `generic` has the kernel's events. The core borrows the relative's strings. */
void imported_presets_take(struct core *core, const struct core *relative,
                           const struct core *generic);
