/* Arrays as members of a GVariant tuple, which GLib can use in place in a mapped file. */
#pragma once

#include <glib.h>

/* These take their argument over, and give a floating value. */
GVariant *packed_from_array(const char *type, GArray *array);
GVariant *packed_from_strings(GString *strings);

/* The tuple must be in serialized form, and owns the result. A damaged member has no elements. */
const void *packed_array(GVariant *tuple, size_t member, size_t element_size, size_t *count);
/* The same for strings in a row, of which the last is known to have its NUL. */
const char *packed_strings(GVariant *tuple, size_t member, size_t *size);
