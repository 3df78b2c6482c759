/* Programs and libraries that have another file name in a second profile. */
#pragma once

#include "backend/model/place.h"

/* From the short name of an object that only `after` has, to that of one that only `before` has,
 * where at least half of the smaller one's functions are in both. It borrows the names. */
GHashTable *renamed_objects_find(const struct places *before, const struct places *after);
