/* Writes an import into the user's database. */
#pragma once

#include "eventdb/import/draft.h"

/* The drafts' files are written under new names, and then the index is replaced in one step, so
 * that a reader sees the old database or the new. */
bool store_drafts(const GPtrArray *drafts, GError **error);
