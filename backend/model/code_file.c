#include "backend/model/code_file.h"

struct code_file *code_file_new(void)
{
    struct code_file *file = g_new0(struct code_file, 1);
    file->functions = g_array_new(false, false, sizeof(struct code_range));
    return file;
}

void code_file_free(struct code_file *file)
{
    g_array_unref(file->functions);
    g_bytes_unref(file->build_id);
    g_free(file->path);
    g_free(file);
}

/* A block of unnamed code may overlap functions, so the smallest is taken. */
bool code_file_find_function(const struct code_file *file, uint64_t address,
                             struct code_range *function)
{
    bool is_found = false;
    for (guint i = 0; i < file->functions->len; i++) {
        const struct code_range range = g_array_index(file->functions, struct code_range, i);
        if (range.start <= address && address < range.end &&
            (!is_found || range.end - range.start < function->end - function->start)) {
            *function = range;
            is_found = true;
        }
    }
    return is_found;
}
