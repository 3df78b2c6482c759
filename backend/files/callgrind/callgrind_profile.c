#include "backend/files/callgrind/callgrind_profile.h"

#include "backend/files/scan.h"
#include "base/hash.h"

#include <inttypes.h>
#include <string.h>

#define NO_POSITION SIZE_MAX
#define UNKNOWN_TEXT "???"

enum {
    MAX_CALLERS = 1024 /* a stack with more is cut */
};

enum name_kind {
    NAME_OF_FUNCTION,
    NAME_OF_OBJECT,
    NAME_OF_FILE,
    NAME_KIND_COUNT
};

/* Callgrind names the recursive calls of a function "f'2", and with --separate-callers its calls
 * from g, when main called that, "f'g'main". */
struct name {
    const char *text;    /* without those parts */
    const char *callers; /* their names, the nearest first, each ended by NUL */
    size_t caller_count;
    bool is_recursive;
    struct call_context *last_context;
};

/* A function under one of its names. */
struct call_context {
    const struct name *name;
    const char *object, *file;
    const struct place *place;
    const struct call_context *caller; /* one that calls it, or NULL */
    struct profile_entry *entry;       /* where only functions are kept, once it has costs */
    const struct stack *callers;       /* those in its name, once they have been looked up */
};

struct position {
    uint64_t address, line;
};

struct callgrind_profile {
    struct profile *profile;
    struct stacks *stacks;
    struct input *input;
    bool only_functions;
    size_t address_column, line_column, position_count;

    GHashTable *numbered[NAME_KIND_COUNT]; /* struct name by its number in the file */
    GHashTable *spelt[NAME_KIND_COUNT];    /* the others, by their spelling */
    GPtrArray *names;
    GStringChunk *texts;
    GHashTable *contexts;
    GHashTable *by_function; /* for each function's name, the context with the fewest callers */

    const char *object, *function_file, *file; /* the last is that of inlined code too */
    bool tells_files_apart;
    struct name *function, unknown;
    struct call_context *context; /* of these three, or NULL until it is needed */
    struct position position;
    const char *callee_object, *callee_file; /* NULL for the current ones */
    struct name *callee;
    struct position callee_position;

    /* For each cost line of a context with callers: a struct waiting_costs, and its counts. */
    GArray *waiting, *waiting_counts;
    bool lacks_callers; /* a function was called whose name has none */
};

struct waiting_costs {
    struct call_context *context;
    const struct location *location;
};

static guint hash_context(gconstpointer key)
{
    const struct call_context *context = key;
    return hash_pair((uintptr_t)context->name,
                     (uintptr_t)context->object + (uintptr_t)context->file);
}

static gboolean same_context(gconstpointer first, gconstpointer second)
{
    const struct call_context *a = first, *b = second;
    return a->name == b->name && a->object == b->object && a->file == b->file;
}

struct callgrind_profile *callgrind_profile_new(struct input *input, bool only_functions)
{
    struct callgrind_profile *reader = g_new(struct callgrind_profile, 1);
    *reader = (struct callgrind_profile){
        .input = input,
        .only_functions = only_functions,
        .address_column = NO_POSITION,
        .position_count = 1,
        .names = g_ptr_array_new_with_free_func(g_free),
        .texts = g_string_chunk_new(4096),
        .contexts = g_hash_table_new_full(hash_context, same_context, g_free, NULL),
        .by_function = g_hash_table_new(g_str_hash, g_str_equal),
        .object = "",
        .function_file = "",
        .file = "",
        .waiting = g_array_new(false, false, sizeof(struct waiting_costs)),
        .waiting_counts = g_array_new(false, true, sizeof(uint64_t))};
    reader->unknown.text = UNKNOWN_TEXT;
    reader->function = &reader->unknown;
    for (size_t kind = 0; kind < NAME_KIND_COUNT; kind++) {
        reader->numbered[kind] = g_hash_table_new(NULL, NULL);
        reader->spelt[kind] = g_hash_table_new(g_str_hash, g_str_equal);
    }
    return reader;
}

void callgrind_profile_start(struct callgrind_profile *reader, struct profile *profile)
{
    reader->profile = profile;
    reader->stacks = profile_stacks(profile);
}

void callgrind_profile_free(struct callgrind_profile *reader)
{
    for (size_t kind = 0; kind < NAME_KIND_COUNT; kind++) {
        g_hash_table_unref(reader->numbered[kind]);
        g_hash_table_unref(reader->spelt[kind]);
    }
    g_ptr_array_unref(reader->names);
    g_string_chunk_free(reader->texts);
    g_hash_table_unref(reader->contexts);
    g_hash_table_unref(reader->by_function);
    g_array_unref(reader->waiting);
    g_array_unref(reader->waiting_counts);
    g_free(reader);
}

void callgrind_profile_set_positions(struct callgrind_profile *reader, char *const *names)
{
    reader->address_column = reader->line_column = NO_POSITION;
    for (reader->position_count = 0; names[reader->position_count]; reader->position_count++) {
        if (g_str_equal(names[reader->position_count], "instr")) {
            reader->address_column = reader->position_count;
        } else if (g_str_equal(names[reader->position_count], "line")) {
            reader->line_column = reader->position_count;
        }
    }
}

/* The next apostrophe that parts a name. A lifetime of Rust's does not, nor one at the end. */
static char *find_mark(char *text)
{
    char *mark = *text ? strchr(text + 1, '\'') : NULL;
    while (mark && (strchr("<&( '", mark[-1]) || !mark[1] || mark[1] == '\'')) {
        mark = strchr(mark + 1, '\'');
    }
    return mark;
}

static void split_function(struct name *name, char *text, enum callgrind_writer writer)
{
    char *mark = writer == WRITER_CALLGRIND ? find_mark(text) : strrchr(text, '\'');
    char *after = mark ? mark + 1 + strspn(mark + 1, "0123456789") : NULL;
    if (mark && after > mark + 1 && (!*after || *after == '\'')) {
        name->is_recursive = true;
        *mark = '\0';
        mark = *after ? after : NULL;
    }
    name->callers = mark ? mark + 1 : NULL;
    for (; mark && writer == WRITER_CALLGRIND; mark = find_mark(mark + 1)) {
        *mark = '\0';
        name->caller_count++;
    }
}

static struct name *add_name(struct callgrind_profile *reader, enum name_kind kind,
                             const char *text, enum callgrind_writer writer)
{
    struct name *name = g_new0(struct name, 1);
    g_ptr_array_add(reader->names, name);
    if (kind == NAME_OF_FUNCTION) {
        char *copy = g_string_chunk_insert(reader->texts, text);
        split_function(name, copy, writer);
        name->text = copy;
    } else {
        const bool is_unknown = kind == NAME_OF_FILE && g_str_equal(text, UNKNOWN_TEXT);
        name->text = is_unknown ? "" : g_string_chunk_insert_const(reader->texts, text);
    }
    return name;
}

/* "(7) name" defines a number, and "(7)" uses it. NULL after an error. */
static struct name *resolve_name(struct callgrind_profile *reader, enum name_kind kind, char *text,
                                 enum callgrind_writer writer, GError **error)
{
    uint64_t number = 0;
    const char *end = *text == '(' ? scan_number(text + 1, &number) : NULL;
    if (!end || *end != ')') {
        struct name *name = g_hash_table_lookup(reader->spelt[kind], text);
        if (!name) {
            name = add_name(reader, kind, text, writer);
            g_hash_table_insert(reader->spelt[kind], g_string_chunk_insert(reader->texts, text),
                                name);
        }
        return name;
    }
    text = scan_blanks(end + 1);
    if (*text) {
        g_hash_table_insert(reader->numbered[kind], GSIZE_TO_POINTER(number),
                            add_name(reader, kind, text, writer));
    }
    struct name *name = g_hash_table_lookup(reader->numbered[kind], GSIZE_TO_POINTER(number));
    if (!name) {
        input_fail(reader->input, error, "the name (%" PRIu64 ") has not been defined", number);
    }
    return name;
}

static struct call_context *find_context(struct callgrind_profile *reader, struct name *name,
                                         const char *object, const char *file)
{
    struct call_context wanted = {.name = name, .object = object, .file = file};
    if (name->last_context && same_context(name->last_context, &wanted)) {
        return name->last_context;
    }
    struct call_context *context = g_hash_table_lookup(reader->contexts, &wanted);
    if (!context) {
        wanted.place = places_find_in_source(reader->stacks->places, name->text, object, file);
        context = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(reader->contexts, context);
        const struct call_context *other = g_hash_table_lookup(reader->by_function, name->text);
        if (!reader->only_functions && (!other || other->name->caller_count > name->caller_count)) {
            g_hash_table_insert(reader->by_function, (char *)name->text, context);
        }
    }
    return name->last_context = context;
}

/* A position is a number, or else the last one: "*" as it is, "+N" and "-N" moved. */
static struct position scan_position(const struct callgrind_profile *reader, const char *at)
{
    struct position position = reader->position;
    for (size_t i = 0; i < reader->position_count && *at; i++) {
        uint64_t *field = i == reader->address_column ? &position.address
                          : i == reader->line_column  ? &position.line
                                                      : NULL;
        uint64_t number = 0;
        if (field && scan_number(at + (*at == '+' || *at == '-'), &number)) {
            *field = *at == '+' ? *field + number : *at == '-' ? *field - number : number;
        }
        at = scan_blanks(scan_word_end(at));
    }
    return position;
}

bool callgrind_profile_take_name(struct callgrind_profile *reader, const char *key, char *value,
                                 enum callgrind_writer writer, GError **error)
{
    const size_t length = strlen(key);
    if (length != 2 && length != 3) {
        if (!reader->only_functions && g_str_equal(key, "calls")) {
            reader->callee_position = scan_position(reader, scan_blanks(scan_word_end(value)));
        }
        return true;
    }
    /* A longer key names the target of a call, as "cfn" does, or of a jump. */
    const char first = key[length - 2], second = key[length - 1];
    const enum name_kind kind = first == 'o' && second == 'b'           ? NAME_OF_OBJECT
                                : first == 'f' && second == 'n'         ? NAME_OF_FUNCTION
                                : first == 'f' && strchr("lie", second) ? NAME_OF_FILE
                                                                        : NAME_KIND_COUNT;
    struct name *name =
        kind == NAME_KIND_COUNT ? NULL : resolve_name(reader, kind, value, writer, error);
    if (!name || (length == 3 && *key != 'c')) {
        return name || kind == NAME_KIND_COUNT;
    }
    if (length == 3 && kind == NAME_OF_FUNCTION) {
        reader->callee = name;
    } else if (length == 3) {
        *(kind == NAME_OF_OBJECT ? &reader->callee_object : &reader->callee_file) = name->text;
    } else if (kind == NAME_OF_FUNCTION) {
        reader->function = name;
        reader->file = reader->function_file;
        reader->context = NULL;
    } else if (kind == NAME_OF_OBJECT) {
        reader->object = name->text;
        reader->context = NULL;
    } else {
        reader->file = name->text;
        reader->function_file = second == 'l' ? name->text : reader->function_file;
    }
    reader->tells_files_apart = writer != WRITER_CACHEGRIND;
    return true;
}

static const struct location *find_location(const struct callgrind_profile *reader,
                                            const struct place *place, const char *file,
                                            struct position position)
{
    return stacks_find_location(
        reader->stacks,
        (struct location){.place = place,
                          .address = position.address,
                          .file = file,
                          .line = position.line <= INT_MAX ? (unsigned)position.line : 0});
}

static void add_counts(uint64_t *sums, const uint64_t *costs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sums[i] += MIN(costs[i], UINT64_MAX - sums[i]);
    }
}

static uint64_t *counts_of_call(struct callgrind_profile *reader, const struct location *from)
{
    const char *file = reader->callee_file ? reader->callee_file : reader->file;
    struct call_context *callee =
        find_context(reader, reader->callee ? reader->callee : &reader->unknown,
                     reader->callee_object ? reader->callee_object : reader->object, file);
    reader->callee_object = reader->callee_file = NULL;
    reader->lacks_callers |= callee->name->caller_count == 0;
    /* A function that calls itself is not among its own callers. */
    const struct call_context *caller =
        callee->place == reader->context->place ? reader->context->caller : reader->context;
    callee->caller = caller ? caller : callee->caller;
    const struct call_site site = {
        .from = from,
        .to = find_location(reader, callee->place, file, reader->callee_position),
        .is_from_recursion = reader->context->name->is_recursive,
        .is_recursion = callee->name->is_recursive};
    return profile_find_call(reader->profile, site)->counts;
}

static uint64_t *counts_of_own_code(struct callgrind_profile *reader,
                                    const struct location *location)
{
    if (reader->context->name->caller_count == 0) {
        return profile_find(reader->profile, stacks_find(reader->stacks, NULL, location), NULL)
            ->counts;
    }
    const guint first = reader->waiting_counts->len;
    g_array_append_vals(reader->waiting, &(struct waiting_costs){reader->context, location}, 1);
    g_array_set_size(reader->waiting_counts, first + (guint)profile_event_count(reader->profile));
    return &g_array_index(reader->waiting_counts, uint64_t, first);
}

void callgrind_profile_take_costs(struct callgrind_profile *reader, const char *line,
                                  const uint64_t *costs, size_t count, bool is_call)
{
    if (!reader->context) {
        reader->context = find_context(reader, reader->function, reader->object,
                                       reader->tells_files_apart ? reader->function_file : "");
    }
    struct call_context *context = reader->context;
    if (reader->only_functions) {
        if (!context->entry) {
            context->entry = profile_find(reader->profile,
                                          stacks_of_place(reader->stacks, context->place), NULL);
        }
        add_counts(context->entry->counts, costs, is_call ? 0 : count);
        return;
    }
    reader->position = scan_position(reader, line);
    const struct location *location =
        find_location(reader, context->place, reader->file, reader->position);
    add_counts((is_call ? counts_of_call : counts_of_own_code)(reader, location), costs, count);
    if (!is_call && context->name->is_recursive) {
        const struct call_site own = {.from = location, .is_from_recursion = true};
        add_counts(profile_find_call(reader->profile, own)->counts, costs, count);
    }
}

/* A name gives only the names of its callers. The calls tell which functions those are; where the
 * file lacks them, the names must do. */
static const struct stack *find_callers(const struct callgrind_profile *reader,
                                        const struct call_context *context)
{
    struct places *places = reader->stacks->places;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    const struct call_context *at = context;
    const char *name = context->name->callers;
    const size_t count = MIN(context->name->caller_count, MAX_CALLERS);
    for (size_t i = 0; i < count; i++, name += strlen(name) + 1) {
        at = at && at->caller && g_str_equal(at->caller->name->text, name)
                 ? at->caller
                 : g_hash_table_lookup(reader->by_function, name);
        g_ptr_array_add(frames, (gpointer)(at ? at->place : places_find(places, name, "")));
    }
    if (count < context->name->caller_count || (at && at->name->caller_count > 0)) {
        g_ptr_array_add(frames, (gpointer)places_find(places, CUT_STACK_NAME, ""));
    }
    const struct stack *stack = NULL;
    for (guint i = frames->len; i-- > 0;) {
        stack = stacks_find_call(reader->stacks, stack, frames->pdata[i]);
    }
    return stack;
}

void callgrind_profile_end_part(struct callgrind_profile *reader)
{
    const size_t count = profile_event_count(reader->profile);
    for (guint i = 0; i < reader->waiting->len; i++) {
        const struct waiting_costs *costs =
            &g_array_index(reader->waiting, struct waiting_costs, i);
        struct call_context *context = costs->context;
        context->callers = context->callers ? context->callers : find_callers(reader, context);
        const struct stack *stack = stacks_find(reader->stacks, context->callers, costs->location);
        add_counts(profile_find(reader->profile, stack, NULL)->counts,
                   &g_array_index(reader->waiting_counts, uint64_t, i * count), count);
    }
    if (reader->waiting->len > 0 || reader->lacks_callers) {
        profile_set_whole_stacks(reader->profile, !reader->lacks_callers);
    }
    g_array_set_size(reader->waiting, 0);
    g_array_set_size(reader->waiting_counts, 0);
}
