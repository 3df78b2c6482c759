#include "backend/model/sparse.h"

enum {
    LONGEST_PAIR = 20, /* bytes of a key and a value */
    LEAST_ROOM = 256,
    VECTOR_OVERHEAD = 64 /* bytes of a GBytes, and of malloc's own */
};

static void write_number(struct sparse_writer *writer, uint64_t number)
{
    uint8_t *next = writer->bytes + writer->length;
    for (; number >= SPARSE_MORE; number >>= SPARSE_DIGIT_BITS) {
        *next++ = (uint8_t)(number | SPARSE_MORE);
    }
    *next++ = (uint8_t)number;
    writer->length = (size_t)(next - writer->bytes);
}

void sparse_write(struct sparse_writer *writer, uint64_t key, uint64_t value)
{
    if (value == 0) {
        return;
    }
    g_assert(key > writer->key || writer->length == 0);
    if (writer->room - writer->length < LONGEST_PAIR) {
        writer->room = MAX(2 * writer->room, LEAST_ROOM);
        writer->bytes = g_realloc(writer->bytes, writer->room);
    }
    write_number(writer, key - writer->key);
    write_number(writer, value);
    writer->key = key;
}

GBytes *sparse_finish(struct sparse_writer *writer)
{
    GBytes *vector = writer->length > 0 ? g_bytes_new(writer->bytes, writer->length) : NULL;
    g_free(writer->bytes);
    *writer = (struct sparse_writer){0};
    return vector;
}

struct sparse_reader sparse_reader_of(GBytes *vector)
{
    gsize size = 0;
    const uint8_t *bytes = vector ? g_bytes_get_data(vector, &size) : NULL;
    return (struct sparse_reader){.next = bytes, .end = bytes ? bytes + size : NULL};
}

static GBytes *sum_of(GBytes *first, GBytes *second, unsigned peak_period)
{
    struct sparse_reader a = sparse_reader_of(first), b = sparse_reader_of(second);
    struct sparse_writer sum = {0};
    bool has_a = sparse_read(&a), has_b = sparse_read(&b);
    while (has_a || has_b) {
        const bool takes_a = has_a && (!has_b || a.key <= b.key);
        const bool takes_b = has_b && (!has_a || b.key <= a.key);
        const bool are_peaks = peak_period && takes_a && takes_b && (a.key + 1) % peak_period == 0;
        sparse_write(&sum, takes_a ? a.key : b.key,
                     are_peaks ? MAX(a.value, b.value)
                               : (takes_a ? a.value : 0) + (takes_b ? b.value : 0));
        has_a = takes_a ? sparse_read(&a) : has_a;
        has_b = takes_b ? sparse_read(&b) : has_b;
    }
    return sparse_finish(&sum);
}

static size_t size_of(GBytes *vector)
{
    return vector ? g_bytes_get_size(vector) + VECTOR_OVERHEAD : 0;
}

struct sparse_list sparse_list_copy(const struct sparse_list *list)
{
    struct sparse_list copy = {.peak_period = list->peak_period};
    for (size_t i = 0; list->vectors && i < list->vectors->len; i++) {
        GBytes *vector = sparse_list_at(list, i);
        sparse_list_add(&copy, i, vector ? g_bytes_ref(vector) : NULL);
    }
    return copy;
}

void sparse_list_clear(struct sparse_list *list)
{
    g_clear_pointer(&list->vectors, g_ptr_array_unref);
    list->bytes = 0;
}

GBytes *sparse_list_at(const struct sparse_list *list, size_t index)
{
    return list->vectors && index < list->vectors->len ? list->vectors->pdata[index] : NULL;
}

GBytes *sparse_list_take(struct sparse_list *list, size_t index)
{
    GBytes *vector = sparse_list_at(list, index);
    if (vector) {
        list->vectors->pdata[index] = NULL;
        list->bytes -= size_of(vector);
    }
    return vector;
}

void sparse_list_add(struct sparse_list *list, size_t index, GBytes *more)
{
    if (!more) {
        return;
    }
    if (!list->vectors) {
        list->vectors = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    }
    g_ptr_array_set_size(list->vectors, (gint)MAX(list->vectors->len, index + 1));
    GBytes *old = sparse_list_take(list, index);
    GBytes *sum = old ? sum_of(old, more, list->peak_period) : g_bytes_ref(more);
    g_bytes_unref(old);
    g_bytes_unref(more);
    list->vectors->pdata[index] = sum;
    list->bytes += size_of(sum);
}
