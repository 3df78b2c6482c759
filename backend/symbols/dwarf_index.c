#include "backend/symbols/dwarf_index.h"

#include "backend/model/place.h"
#include "backend/symbols/demangle.h"
#include "backend/symbols/dwarf_sections.h"
#include "backend/symbols/ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
    MAX_DEPTH = 512,    /* of entries within entries */
    MAX_REFERENCES = 8, /* from a call to its function's declaration */
    NO_CALL = 0
};

/* A call that was inlined. */
struct inlined_call {
    Dwarf_Die entry;
    size_t caller; /* the number of the call that holds it, or NO_CALL */
};

struct dwarf_index {
    Dwarf *dwarf;
    GTree *units;       /* ranges whose `entry` is the offset of a unit's first entry */
    GHashTable *listed; /* a set of those offsets, from .debug_aranges; NULL once all are there */
    GHashTable *calls_by_unit; /* by such an offset, ranges whose `entry` is a call's number */
    GArray *calls;             /* struct inlined_call, numbered from 1 */
    GHashTable *scopes;        /* by an entry's `addr`, that of its class, namespace or function */
};

static Dwarf *open_dwarf(int fd)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    dwarf_sections_prepare(elf);
    return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

static void add_range(GTree *ranges, uint64_t start, uint64_t end, uint64_t entry)
{
    /* Linkers move the code that they discard to address 0 or 1. */
    if (start > 1) {
        ranges_add(ranges, (struct range){.start = start, .end = end, .entry = entry});
    }
}

static void add_ranges_of(GTree *ranges, Dwarf_Die *owner, uint64_t entry)
{
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(owner, next, &base, &start, &end)) > 0;) {
        add_range(ranges, start, end, entry);
    }
}

static void add_listed_units(struct dwarf_index *index)
{
    Dwarf_Aranges *list = NULL;
    size_t count = 0;
    if (dwarf_getaranges(index->dwarf, &list, &count) != 0) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start = 0;
        Dwarf_Word size = 0;
        Dwarf_Off offset = 0;
        if (dwarf_getarangeinfo(dwarf_onearange(list, i), &start, &size, &offset) == 0) {
            add_range(index->units, start, start + size, offset);
            g_hash_table_add(index->listed, GSIZE_TO_POINTER(offset));
        }
    }
}

/* Clang lists no unit in .debug_aranges, so the first entry of each has to be read. */
static void add_other_units(struct dwarf_index *index)
{
    Dwarf_Die unit;
    for (Dwarf_CU *next = NULL;
         dwarf_get_units(index->dwarf, next, &next, NULL, NULL, &unit, NULL) == 0;) {
        const Dwarf_Off offset = unit.addr ? dwarf_dieoffset(&unit) : 0;
        if (offset && !g_hash_table_contains(index->listed, GSIZE_TO_POINTER(offset))) {
            add_ranges_of(index->units, &unit, offset);
        }
    }
    g_clear_pointer(&index->listed, g_hash_table_unref);
}

struct dwarf_index *dwarf_index_new(struct dwarf_files files)
{
    Dwarf *dwarf = open_dwarf(files.main);
    if (!dwarf) {
        return NULL;
    }
    if (files.shared >= 0) {
        dwarf_setalt(dwarf, open_dwarf(files.shared));
    }
    struct dwarf_index *index = g_new(struct dwarf_index, 1);
    *index = (struct dwarf_index){.dwarf = dwarf,
                                  .units = ranges_new(),
                                  .listed = g_hash_table_new(NULL, NULL),
                                  .calls_by_unit = g_hash_table_new(NULL, NULL),
                                  .calls = g_array_new(false, true, sizeof(struct inlined_call)),
                                  .scopes = g_hash_table_new(NULL, NULL)};
    g_array_set_size(index->calls, NO_CALL + 1);
    add_listed_units(index);
    return index;
}

static bool is_scope(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
}

/* Where an entry lies in its unit. */
struct nesting {
    size_t call;
    void *scope;
    unsigned depth;
};

/* A child comes after its parent, so each address is left with the innermost call. */
static void add_calls(struct dwarf_index *index, GTree *calls, Dwarf_Die *parent,
                      struct nesting outer)
{
    Dwarf_Die entry;
    for (int end = outer.depth < MAX_DEPTH ? dwarf_child(parent, &entry) : 1; !end;
         end = dwarf_siblingof(&entry, &entry)) {
        const int tag = dwarf_tag(&entry);
        struct nesting inner = {outer.call, is_scope(tag) ? entry.addr : outer.scope,
                                outer.depth + 1};
        if (outer.scope && is_scope(tag) && !dwarf_hasattr(&entry, DW_AT_linkage_name)) {
            g_hash_table_insert(index->scopes, entry.addr, outer.scope);
        }
        if (tag == DW_TAG_inlined_subroutine) {
            const struct inlined_call call = {entry, outer.call};
            inner.call = index->calls->len;
            g_array_append_val(index->calls, call);
            add_ranges_of(calls, &entry, inner.call);
        } else if (tag == DW_TAG_subprogram) {
            inner.call = NO_CALL;
        }
        if (tag != DW_TAG_subprogram || !dwarf_hasattr(&entry, DW_AT_declaration)) {
            add_calls(index, calls, &entry, inner);
        }
    }
}

static size_t find_call(struct dwarf_index *index, Dwarf_Die *unit, uint64_t address)
{
    void *key = GSIZE_TO_POINTER(dwarf_dieoffset(unit));
    GTree *calls = g_hash_table_lookup(index->calls_by_unit, key);
    if (!calls) {
        calls = ranges_new();
        g_hash_table_insert(index->calls_by_unit, key, calls);
        add_calls(index, calls, unit, (struct nesting){.call = NO_CALL});
    }
    const struct range *range = ranges_find(calls, address);
    return range ? range->entry : NO_CALL;
}

static const char *read_string(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static void go_to_declaration(Dwarf_Die *entry)
{
    Dwarf_Attribute link;
    for (int i = 0; i < MAX_REFERENCES && (dwarf_attr(entry, DW_AT_abstract_origin, &link) ||
                                           dwarf_attr(entry, DW_AT_specification, &link));
         i++) {
        dwarf_formref_die(&link, entry);
    }
}

/* GCC gives no linkage name to what is local to a unit, so that is named by its scopes. */
static char *name_of(const struct dwarf_index *index, Dwarf_Die entry, unsigned depth)
{
    const char *symbol = read_string(&entry, DW_AT_linkage_name);
    symbol = symbol ? symbol : read_string(&entry, DW_AT_MIPS_linkage_name);
    /* One that is not mangled is an alias for the linker, such as glibc's __GI_memcpy. */
    if (symbol && (g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R"))) {
        return demangle(symbol);
    }
    const char *name = read_string(&entry, DW_AT_name);
    if (!name) {
        name = dwarf_tag(&entry) == DW_TAG_namespace ? "(anonymous namespace)"
               : depth > 0                           ? "{unnamed type}"
                                                     : UNKNOWN_NAME;
    }
    go_to_declaration(&entry);
    void *scope = g_hash_table_lookup(index->scopes, entry.addr);
    if (!scope || depth == MAX_DEPTH || !dwarf_die_addr_die(index->dwarf, scope, &entry)) {
        return g_strdup(name);
    }
    g_autofree char *outer = name_of(index, entry, depth + 1);
    return g_strconcat(outer, "::", name, NULL);
}

struct source_line {
    const char *file; /* or NULL */
    Dwarf_Word number;
};

static struct source_line line_at(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number = 0;
    return dwarf_lineno(line, &number) == 0
               ? (struct source_line){dwarf_linesrc(line, NULL, NULL), (unsigned)number}
               : (struct source_line){0};
}

static struct source_line line_of_call(Dwarf_Die *unit, Dwarf_Die *call)
{
    struct source_line line = {0};
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        line.file = dwarf_filesrc(files, file, NULL, NULL);
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line.number);
    }
    return line;
}

struct frame_search {
    const struct dwarf_index *index;
    Dwarf_Die unit;
    source_frame_taker *take;
    void *context;
};

/* Gives the frames of a call's callers, and then its own, which is at `line`. */
static void give_frames(struct frame_search *search, size_t number, struct source_line line)
{
    g_autofree char *function = NULL;
    if (number != NO_CALL) {
        struct inlined_call call = g_array_index(search->index->calls, struct inlined_call, number);
        give_frames(search, call.caller, line_of_call(&search->unit, &call.entry));
        function = name_of(search->index, call.entry, 0);
    }
    /* libdw has put a folder that is relative itself before the name already. */
    const char *folder = read_string(&search->unit, DW_AT_comp_dir);
    g_autofree char *path = line.file && *line.file != '/' && folder && *folder == '/'
                                ? g_build_filename(folder, line.file, NULL)
                                : g_strdup(line.file ? line.file : "");
    search->take(&(struct source_frame){function ? function : "", path, (unsigned)line.number},
                 search->context);
}

void dwarf_index_find(struct dwarf_index *index, uint64_t address, source_frame_taker *take,
                      void *context)
{
    if (index->listed && !ranges_find(index->units, address)) {
        add_other_units(index);
    }
    const struct range *range = ranges_find(index->units, address);
    struct frame_search search = {.index = index, .take = take, .context = context};
    if (range && dwarf_offdie(index->dwarf, range->entry, &search.unit)) {
        give_frames(&search, find_call(index, &search.unit, address),
                    line_at(&search.unit, address));
    }
}
