#include "tui/views/hot/listing.h"

#include "backend/annotate/source_text.h"

#include <string.h>

enum {
    WAIT_MS = 8
};

struct source_file {
    struct source_text *text; /* or NULL */
    GError *error;
};

static void free_file(gpointer data)
{
    struct source_file *file = data;
    g_clear_pointer(&file->text, source_text_free);
    g_clear_error(&file->error);
    g_free(file);
}

void listing_init(struct code_listing *listing, enum listing_kind kind)
{
    *listing = (struct code_listing){
        .kind = kind,
        .rows = g_array_new(false, false, sizeof(struct listing_row)),
        .problem = g_string_new(NULL),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_file)};
}

void listing_clear(struct code_listing *listing)
{
    g_array_unref(listing->rows);
    g_string_free(listing->problem, true);
    g_hash_table_unref(listing->files);
    g_clear_pointer(&listing->assembly, assembly_free);
}

static void tell(struct code_listing *listing, const char *problem)
{
    if (problem && listing->problem->len == 0) {
        g_string_assign(listing->problem, problem);
    }
}

static struct listing_row *add_row(struct code_listing *listing, const char *text)
{
    const struct listing_row row = {.text = text, .file = ""};
    g_array_append_val(listing->rows, row);
    return &g_array_index(listing->rows, struct listing_row, listing->rows->len - 1);
}

static void add_cost(struct code_listing *listing, struct listing_row *row,
                     const struct code_group *group)
{
    if (!row->group || group->total > row->group->total) {
        row->group = group;
        row->file = group->file;
        row->line = group->line;
    }
    row->own += group->own;
    row->total += group->total;
    row->samples += group->samples;
    listing->peak = MAX(listing->peak, row->total);
}

static const struct source_text *read_file(struct code_listing *listing,
                                           const struct code_group *group)
{
    struct source_file *file = g_hash_table_lookup(listing->files, group->file);
    if (!file) {
        file = g_new0(struct source_file, 1);
        file->text = source_text_read(group->place, group->file, &file->error);
        g_hash_table_insert(listing->files, g_strdup(group->file), file);
    }
    tell(listing, file->text ? file->text->doubt : file->error->message);
    return file->text;
}

/* Adds the file of groups[0], whole if it can be read. Returns how many groups are in it. */
static size_t add_file(struct code_listing *listing, const struct code_group *const *groups,
                       size_t count)
{
    const char *path = groups[0]->file;
    const struct source_text *text = read_file(listing, groups[0]);
    const guint length = text ? text->lines->len : 0;
    const guint first = listing->rows->len;
    for (guint i = 0; i < length; i++) {
        struct listing_row *row = add_row(listing, g_ptr_array_index(text->lines, i));
        row->file = path;
        row->line = i + 1;
    }
    size_t used = 0;
    for (; used < count && groups[used]->line && g_str_equal(groups[used]->file, path); used++) {
        const unsigned line = groups[used]->line;
        if (line > length) {
            tell(listing, "The file has fewer lines than the one that was compiled");
        }
        add_cost(listing,
                 line > length
                     ? add_row(listing, "")
                     : &g_array_index(listing->rows, struct listing_row, first + line - 1),
                 groups[used]);
    }
    return used;
}

static void fill_source(struct code_listing *listing, const struct code_group *const *groups,
                        size_t count)
{
    for (size_t i = 0; i < count;) {
        if (!groups[i]->line) {
            add_cost(listing, add_row(listing, "[code without a line]"), groups[i++]);
            continue;
        }
        if (i > 0 || !g_str_equal(groups[0]->file, groups[count - 1]->file)) {
            add_row(listing, groups[i]->file)->is_heading = true;
        }
        i += add_file(listing, groups + i, count - i);
    }
    if (count > 0 && !*groups[count - 1]->file) {
        read_file(listing, groups[count - 1]); /* for the reason why there is none */
    }
}

static void add_address(struct code_listing *listing, const struct code_group *group)
{
    const struct listing_row *last =
        listing->rows->len > 0 ? listing_row(listing, listing->rows->len - 1) : NULL;
    if (!last || last->is_heading || last->address != group->address) {
        add_row(listing, group->address ? "" : "[code without an address]")->address =
            group->address;
    }
    add_cost(listing, &g_array_index(listing->rows, struct listing_row, listing->rows->len - 1),
             group);
}

static void fill_assembly(struct code_listing *listing, const struct code_group *const *groups,
                          size_t count)
{
    const struct assembly *assembly = listing->assembly;
    const GArray *code = assembly ? assembly->instructions : NULL;
    g_autoptr(GPtrArray) elsewhere = g_ptr_array_new();
    size_t next = 0;
    for (guint i = 0; code && i < code->len; i++) {
        const struct instruction *instruction = &g_array_index(code, struct instruction, i);
        struct listing_row *row = add_row(listing, instruction->text);
        row->address = instruction->start;
        for (; next < count && groups[next]->address < instruction->end; next++) {
            if (groups[next]->address >= instruction->start) {
                add_cost(listing, row, groups[next]);
            } else {
                g_ptr_array_add(elsewhere, (gpointer)groups[next]);
            }
        }
    }
    for (; next < count; next++) {
        g_ptr_array_add(elsewhere, (gpointer)groups[next]);
    }
    if (listing->rows->len > 0 && elsewhere->len > 0) {
        add_row(listing, "Its code in other places; Enter goes there")->is_heading = true;
    }
    for (guint i = 0; i < elsewhere->len; i++) {
        add_address(listing, elsewhere->pdata[i]);
    }
    tell(listing, !assembly           ? "There is no assembly, as the addresses are not known"
                  : assembly->is_done ? assembly->problem
                                      : "Waiting for objdump…");
}

/* The ranking has the hottest first. */
static void start_objdump(struct code_listing *listing, const struct ranking *ranking,
                          const struct code_group *wanted)
{
    const struct code_group *start = NULL;
    for (size_t i = 0; i < ranking->table.row_count; i++) {
        const struct code_group *group = ranking->groups[i];
        const bool is_wanted = wanted && (wanted->address ? group->address == wanted->address
                                                          : group->line == wanted->line);
        if (group->address && (!start || is_wanted)) {
            start = group;
            if (is_wanted) {
                break;
            }
        }
    }
    listing->assembly = start ? assembly_start(start->place, start->address) : NULL;
}

static int in_order_of_code(const void *first, const void *second)
{
    const struct code_group *a = *(const void *const *)first, *b = *(const void *const *)second;
    int order = (a->address > b->address) - (a->address < b->address);
    order = order ? order : (a->line > 0) - (b->line > 0);
    order = order ? order : strcmp(a->file, b->file);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

void listing_fill(struct code_listing *listing, const struct ranking *ranking,
                  const struct code_group *wanted)
{
    g_array_set_size(listing->rows, 0);
    g_string_truncate(listing->problem, 0);
    listing->peak = 0;
    const size_t count = ranking->table.row_count;
    g_autofree const struct code_group **groups =
        g_memdup2(ranking->groups, (count + 1) * sizeof(gpointer));
    qsort(groups, count, sizeof(gpointer), in_order_of_code);
    if (listing->kind == LISTING_SOURCE) {
        fill_source(listing, groups, count);
        return;
    }
    if (!listing->assembly) {
        start_objdump(listing, ranking, wanted);
    }
    fill_assembly(listing, groups, count);
}

bool listing_is_waiting(const struct code_listing *listing)
{
    return listing->assembly && !listing->assembly->is_done;
}

bool listing_wait(struct code_listing *listing)
{
    return assembly_continue(listing->assembly, WAIT_MS);
}
