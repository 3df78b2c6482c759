/* The text that dcpicat prints. */
#pragma once

#include "backend/files/dcpi/dcpi_filter.h"
#include "backend/files/file_source.h"
#include "backend/model/profile.h"

struct dcpi_file {
    char *name; /* of the program, or NULL */
    GArray *columns;
    /* Where one is wanted; the caller takes it over. An entry's slots are its samples in each
     * column, and then its enum alpha_class if there is an image. */
    struct profile *profile;
};

/* Call dcpi_file_clear whatever the result. */
bool dcpi_file_read(struct dcpi_file *file, struct input *input, const struct core *core,
                    const struct file_options *options, const struct profile_derivation *derivation,
                    GError **error);
void dcpi_file_clear(struct dcpi_file *file);

static inline struct dcpi_column *dcpi_file_column(const struct dcpi_file *file, size_t index)
{
    return &g_array_index(file->columns, struct dcpi_column, index);
}
