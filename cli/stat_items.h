/* What stat counts where perf's options -d and -M, or its formats, have a say. */
#pragma once

#include "cli/commands.h"

/* Appends to the options' items. */
bool stat_items_add(struct invocation *invocation, GError **error);
