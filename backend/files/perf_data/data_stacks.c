#include "backend/files/perf_data/data_stacks.h"

#include "backend/sources/sample/thread_names.h"
#include "backend/symbols/callers.h"
#include "backend/symbols/kernel_symbols.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#define KERNEL_NAME "[kernel.kallsyms]"

struct data_stacks {
    struct reader_setup *setup;
    const struct data_header *header;
    struct symbols *symbols;
    struct callers *callers; /* NULL where only functions are wanted */
    struct thread_names names;
    bool is_same_machine, is_same_kernel;
    /* The kernel is loaded at another address after each boot. */
    bool knows_kernel;
    uint64_t kernel_start, kernel_size, kernel_shift;
};

struct data_stacks *data_stacks_new(struct reader_setup *setup, const struct data_header *header)
{
    struct utsname host;
    struct stat file = {0};
    uname(&host);
    fstat(setup->input->fd, &file);
    GBytes *kernel = g_hash_table_lookup(header->build_ids, KERNEL_NAME);
    struct data_stacks *stacks = g_new(struct data_stacks, 1);
    *stacks = (struct data_stacks){
        .setup = setup,
        .header = header,
        .symbols = symbols_new(setup->stacks, !setup->options.only_functions),
        .is_same_machine = g_str_equal(header->machine, host.machine),
        .is_same_kernel = kernel ? kernel_symbols_have_build_id(kernel)
                                 : g_str_equal(header->release, host.release) &&
                                       g_str_equal(header->host, host.nodename)};
    symbols_set_stored(stacks->symbols, file.st_mtim);
    if (!setup->options.only_functions) {
        stacks->callers = callers_new(stacks->symbols, setup->stacks);
    }
    thread_names_init(&stacks->names, setup->stacks);
    stacks->names.is_stored = true;
    return stacks;
}

void data_stacks_free(struct data_stacks *stacks)
{
    g_clear_pointer(&stacks->callers, callers_free);
    symbols_free(stacks->symbols);
    thread_names_clear(&stacks->names);
    g_free(stacks);
}

/* The kernel's mapping is named for a symbol, and has that symbol's address as its offset. */
static void place_kernel(struct data_stacks *stacks, const struct mapping *mapping)
{
    const uint64_t now = stacks->is_same_kernel && !stacks->knows_kernel && mapping->offset
                             ? kernel_symbols_find_address(mapping->name + strlen(KERNEL_NAME))
                             : 0;
    if (now) {
        stacks->knows_kernel = true;
        stacks->kernel_start = mapping->start;
        stacks->kernel_size = mapping->size;
        stacks->kernel_shift = now - mapping->offset;
    }
}

static void take_mapping(struct data_stacks *stacks, struct data_record *taken)
{
    struct mapping *mapping = &taken->record.mapping;
    GBytes *build_id = g_hash_table_lookup(stacks->header->build_ids, mapping->name);
    if (taken->is_of_kernel) {
        if (g_str_has_prefix(mapping->name, KERNEL_NAME)) {
            place_kernel(stacks, mapping);
        }
        return;
    }
    if (build_id && mapping->build_id_size == 0) {
        mapping->build_id = g_bytes_get_data(build_id, &mapping->build_id_size);
        mapping->inode = 0;
    }
    if (!stacks->is_same_kernel && g_str_equal(mapping->name, "[vdso]")) {
        mapping->name = "";
    }
    if (mapping->size > 0 && mapping->start + mapping->size > mapping->start) {
        symbols_map(stacks->symbols, taken->record.task, mapping, 0);
    }
}

void data_stacks_take_record(struct data_stacks *stacks, struct data_record *taken)
{
    const struct perf_record *record = &taken->record;
    thread_names_take_record(&stacks->names, record);
    if (record->kind == RECORD_OF_MAPPING) {
        take_mapping(stacks, taken);
    } else if (record->kind == RECORD_OF_FORK) {
        symbols_fork(stacks->symbols, record->parent, record->task.pid);
    } else if (record->kind == RECORD_OF_EXEC) {
        symbols_exec(stacks->symbols, record->task.pid);
    }
}

/* Where that code is in the running kernel; or an address that has no name. Modules are at their
 * old addresses only within one boot. */
static uint64_t in_running_kernel(const struct data_stacks *stacks, uint64_t address)
{
    enum {
        NO_CODE = 2 /* 0 ends a chain, and a return address is looked up less 1 */
    };
    if (!stacks->knows_kernel) {
        source_notify(stacks->setup->source, NOTICE_FILE,
                      "the kernel's functions have no names, as %s",
                      stacks->is_same_kernel
                          ? "their addresses are hidden from this user, or were from perf's"
                          : "the file is from another kernel than the running one");
        return NO_CODE;
    }
    return address - stacks->kernel_start < stacks->kernel_size || stacks->kernel_shift == 0
               ? address + stacks->kernel_shift
               : NO_CODE;
}

static void move_to_running_kernel(const struct data_stacks *stacks, struct perf_sample *sample)
{
    uint64_t *chain = (uint64_t *)sample->chain;
    sample->address = in_running_kernel(stacks, sample->address);
    for (size_t i = 0; i < sample->chain_length && chain[i] != PERF_CONTEXT_USER; i++) {
        chain[i] = chain[i] < PERF_CONTEXT_MAX && stacks->knows_kernel
                       ? in_running_kernel(stacks, chain[i])
                   : chain[i] < PERF_CONTEXT_MAX ? 0
                                                 : chain[i];
    }
}

struct sample data_stacks_find(struct data_stacks *stacks, struct data_record *taken)
{
    struct perf_record *record = &taken->record;
    struct perf_sample *sample = &record->sample;
    struct stacks *all = stacks->setup->stacks;
    const bool is_in_kernel = sample->mode == PERF_RECORD_MISC_KERNEL;
    const struct stack *stack = NULL;
    record->time = 0;
    if (is_in_kernel) {
        move_to_running_kernel(stacks, sample);
    }
    if (!stacks->is_same_machine && sample->abi != PERF_SAMPLE_REGS_ABI_NONE) {
        sample->abi = PERF_SAMPLE_REGS_ABI_32; /* which the unwinder gives a cut stack */
    }
    if (!is_in_kernel && sample->mode != PERF_RECORD_MISC_USER) {
        stack = stacks_find_call(all, NULL, places_find(all->places, UNKNOWN_NAME, "[guest]"));
    } else if (stacks->callers && (sample->chain_length > 0 || sample->stack)) {
        stack = callers_find(stacks->callers, record);
    } else {
        stack = is_in_kernel
                    ? symbols_find_in_kernel(stacks->symbols, NULL, sample->address)
                    : symbols_find(stacks->symbols, NULL, record->task, sample->address, 0);
    }
    return (struct sample){.stack = stack,
                           .thread = thread_names_find(&stacks->names, record->task)};
}

void data_stacks_finish(struct data_stacks *stacks)
{
    symbols_finish(stacks->symbols);
    for (char *text; (text = symbols_take_notice(stacks->symbols)); g_free(text)) {
        source_notify(stacks->setup->source, NOTICE_FILE, "%s", text);
    }
}
