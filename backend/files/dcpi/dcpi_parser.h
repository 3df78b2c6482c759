/* The text that dcpicat prints. */
#pragma once

#include "backend/files/dcpi/dcpi_filter.h"
#include "backend/files/file_source.h"

struct dcpi_file {
    char *name; /* of the program, or NULL */
    GArray *columns;
    /* With a profile, for each data line: its address, its enum alpha_class and its samples. */
    GArray *lines;
};

enum {
    DCPI_LINE_ADDRESS,
    DCPI_LINE_CLASS,
    DCPI_LINE_SAMPLES
};

/* Call dcpi_file_clear whatever the result. */
bool dcpi_file_read(struct dcpi_file *file, struct input *input, const struct core *core,
                    const struct file_options *options, GError **error);
void dcpi_file_clear(struct dcpi_file *file);

static inline struct dcpi_column *dcpi_file_column(const struct dcpi_file *file, size_t index)
{
    return &g_array_index(file->columns, struct dcpi_column, index);
}
