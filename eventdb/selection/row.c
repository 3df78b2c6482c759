#include "eventdb/selection/row.h"

static const size_t string_fields[] = {
    offsetof(struct row, name),        offsetof(struct row, item),
    offsetof(struct row, title),       offsetof(struct row, heading),
    offsetof(struct row, description), offsetof(struct row, definition),
    offsetof(struct row, unit),        offsetof(struct row, parent),
    offsetof(struct row, advice),      offsetof(struct row, unavailable),
};

static char **string_field(struct row *row, size_t index)
{
    return &G_STRUCT_MEMBER(char *, row, string_fields[index]);
}

struct row *row_new(const char *name)
{
    return row_copy(&(const struct row){.name = (char *)name,
                                        .item = (char *)name,
                                        .title = (char *)name,
                                        .heading = "",
                                        .description = "",
                                        .definition = "",
                                        .unit = "",
                                        .parent = "",
                                        .advice = "",
                                        .scale = 1});
}

struct row *row_new_count(const char *name, size_t operand)
{
    struct row *row = row_new(name);
    row->is_count = true;
    row->formula = formula_parse_flat("e0", 1, NULL);
    row->operand_count = 1;
    row->operands = g_memdup2(&operand, sizeof operand);
    return row;
}

struct row *row_copy(const struct row *row)
{
    struct row *copy = g_new(struct row, 1);
    *copy = *row;
    for (size_t i = 0; i < G_N_ELEMENTS(string_fields); i++) {
        *string_field(copy, i) = g_strdup(*string_field(copy, i));
    }
    copy->formula = row->formula ? formula_copy(row->formula) : NULL;
    copy->operands = g_memdup2(row->operands, row->operand_count * sizeof *row->operands);
    return copy;
}

void row_free(struct row *row)
{
    if (!row) {
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(string_fields); i++) {
        g_free(*string_field(row, i));
    }
    formula_free(row->formula);
    g_free(row->operands);
    g_free(row);
}

void row_set(char **field, const char *text)
{
    char *copy = g_strdup(text);
    g_free(*field);
    *field = copy;
}
