#include "eventdb/browser/packed.h"

#include <stdbool.h>

GVariant *packed_from_array(const char *type, GArray *array)
{
    const size_t size = (size_t)array->len * g_array_get_element_size(array);
    g_autoptr(GBytes) bytes = g_bytes_new_take(g_array_free(array, false), size);
    return g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, true);
}

GVariant *packed_from_strings(GString *strings)
{
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(strings);
    return g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, bytes, true);
}

const void *packed_array(GVariant *tuple, size_t member, size_t element_size, size_t *count)
{
    g_autoptr(GVariant) array = g_variant_get_child_value(tuple, member);
    return g_variant_get_fixed_array(array, count, element_size);
}

const char *packed_strings(GVariant *tuple, size_t member, size_t *size)
{
    const char *strings = packed_array(tuple, member, 1, size);
    if (*size > 0 && strings[*size - 1]) {
        *size = 0;
    }
    return strings;
}
