#include "backend/model/sample.h"

#include <string.h>

static gint compare_times(gconstpointer first, gconstpointer second)
{
    const struct sample *a = *(const struct sample *const *)first;
    const struct sample *b = *(const struct sample *const *)second;
    return (a->time > b->time) - (a->time < b->time);
}

void samples_sort(GArray *samples, GArray *weights)
{
    if (samples->len < 2) {
        return;
    }
    const size_t width = weights->len / samples->len;
    g_autofree struct sample *all = g_memdup2(samples->data, samples->len * sizeof *all);
    g_autofree uint64_t *all_weights = g_memdup2(weights->data, weights->len * sizeof(uint64_t));
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(samples->len);
    for (guint i = 0; i < samples->len; i++) {
        g_ptr_array_add(order, &all[i]);
    }
    g_ptr_array_sort(order, compare_times);
    for (guint i = 0; i < order->len; i++) {
        const struct sample *sample = order->pdata[i];
        g_array_index(samples, struct sample, i) = *sample;
        memcpy(&g_array_index(weights, uint64_t, i * width),
               all_weights + (size_t)(sample - all) * width, width * sizeof(uint64_t));
    }
}
