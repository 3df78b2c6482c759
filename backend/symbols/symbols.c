#include "backend/symbols/symbols.h"

#include "backend/symbols/jit_advice.h"
#include "backend/symbols/jit_map.h"
#include "backend/symbols/kernel_symbols.h"
#include "backend/symbols/lines.h"
#include "backend/symbols/object.h"
#include "backend/symbols/ranges.h"
#include "backend/symbols/target_file.h"
#include "base/number.h"

#include <inttypes.h>
#include <limits.h>

#include <stdio.h>
#include <unistd.h>

enum {
    PATH_SIZE = 80,
    MAX_ANCESTORS = 16,
    ROUNDS_PER_SWEEP = 16,
    /* How to name a JIT's code is told once that has so many samples, and this part of all. */
    ADVICE_SAMPLES = 50,
    ADVICE_PERCENT = 20
};

struct mapped_process {
    pid_t pid, parent; /* 0 when the parent is not known */
    GTree *mappings;
    uint64_t maps_round; /* when /proc was last asked for them */
    struct jit_map *jit; /* or NULL */
    pid_t jit_thread;    /* the last that ran such code */
    uint64_t unnamed_samples;
    bool is_gone;
};

struct symbols {
    struct stacks *stacks;
    struct places *places;
    GHashTable *processes; /* by PID */
    GHashTable *jits;      /* a set of the processes that have a `jit` */
    struct objects *objects;
    struct object *kernel;         /* NULL until it is needed */
    struct lines *lines;           /* NULL unless they are wanted */
    const struct backlog *backlog; /* or NULL */
    GQueue notices;                /* strings */
    uint64_t samples;
    unsigned advised_runtimes; /* a bit for each enum jit_runtime */
    uint64_t round;
    uint64_t changes; /* to any process's mappings */
    bool is_stored;
    struct timespec written;
};

static void free_process(gpointer data)
{
    struct mapped_process *process = data;
    g_tree_unref(process->mappings);
    g_clear_pointer(&process->jit, jit_map_free);
    g_free(process);
}

struct symbols *symbols_new(struct stacks *stacks, bool with_lines)
{
    struct symbols *symbols = g_new(struct symbols, 1);
    *symbols = (struct symbols){.stacks = stacks,
                                .places = stacks->places,
                                .processes = g_hash_table_new_full(NULL, NULL, NULL, free_process),
                                .jits = g_hash_table_new(NULL, NULL),
                                .objects = objects_new(),
                                .round = 1};
    symbols->lines = with_lines ? lines_new(stacks, &symbols->notices) : NULL;
    return symbols;
}

void symbols_set_stored(struct symbols *symbols, struct timespec written)
{
    symbols->is_stored = true;
    symbols->written = written;
}

void symbols_set_backlog(struct symbols *symbols, const struct backlog *backlog)
{
    symbols->backlog = backlog;
}

void symbols_free(struct symbols *symbols)
{
    g_hash_table_unref(symbols->processes);
    g_hash_table_unref(symbols->jits);
    g_clear_pointer(&symbols->lines, lines_free);
    g_queue_clear_full(&symbols->notices, g_free);
    objects_free(symbols->objects);
    g_free(symbols);
}

static struct mapped_process *known_process(const struct symbols *symbols, pid_t pid)
{
    return g_hash_table_lookup(symbols->processes, GINT_TO_POINTER(pid));
}

static struct mapped_process *renew_process(struct symbols *symbols, pid_t pid, pid_t parent)
{
    symbols->changes++;
    g_hash_table_remove(symbols->jits, known_process(symbols, pid));
    struct mapped_process *process = g_new(struct mapped_process, 1);
    *process = (struct mapped_process){.pid = pid, .parent = parent, .mappings = ranges_new()};
    g_hash_table_insert(symbols->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static void add_mapping(struct symbols *symbols, struct mapped_process *process,
                        const struct mapping *mapping, uint64_t time)
{
    /* A 32-bit process has a vdso of its own kind, whose symbols are not at hand. */
    const bool is_foreign_vdso = sizeof(void *) > sizeof(uint32_t) &&
                                 mapping->start <= UINT32_MAX &&
                                 g_str_equal(mapping->name, "[vdso]");
    struct object *object =
        objects_find(symbols->objects, is_foreign_vdso ? &(struct mapping){.name = ""} : mapping);
    const uint64_t offset = object->kind == OBJECT_FILE ? mapping->offset : 0;
    symbols->changes++;
    ranges_add(process->mappings, (struct range){.start = mapping->start,
                                                 .end = mapping->start + mapping->size,
                                                 .since = time,
                                                 .object = object,
                                                 .file_base = mapping->start - offset});
}

static void print_mapped_path(char path[PATH_SIZE], pid_t tid, const struct range *range)
{
    snprintf(path, PATH_SIZE, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, range->start,
             range->end);
}

/* Tries each way to reach the file that was mapped, until one has its build id or inode. */
static bool find_file(const struct symbols *symbols, const struct mapped_process *process,
                      pid_t tid, const struct range *range)
{
    struct object *object = range->object;
    /* These two reach a deleted file too; the first is for privileged users. */
    char mapped[PATH_SIZE], program[PATH_SIZE];
    print_mapped_path(mapped, tid, range);
    snprintf(program, sizeof program, "/proc/%d/exe", tid);
    if (!task_is_gone(tid) && (object_read(object, tid, object->name, tid) ||
                               object_read(object, OWN_ROOT, mapped, tid) ||
                               object_read(object, OWN_ROOT, program, tid))) {
        return true;
    }
    /* The task has ended, but an ancestor may live on in its container. */
    pid_t pid = process->pid;
    for (int i = 0; pid > 0 && i < MAX_ANCESTORS; i++) {
        if (!task_is_gone(pid) && object_read(object, pid, object->name, pid)) {
            return true;
        }
        process = known_process(symbols, pid);
        pid = process ? process->parent : 0;
    }
    return object_read(object, OWN_ROOT, object->name, OWN_ROOT);
}

/* Whether the object's symbols, just found current, are from before the range was mapped. cp -p
 * sets the time of modification, but nothing can set that of the last change. Where that is too
 * coarse to tell, they are if the build id is the same or the mapping still stands. */
static bool is_as_mapped(const struct range *range, pid_t tid)
{
    const struct stat *file = &range->object->file;
    const struct stamp_span written = target_file_stamp_span(file->st_mtim);
    /* Deleting a file counts as a change to it. */
    const struct stamp_span changed =
        file->st_nlink > 0 ? target_file_stamp_span(file->st_ctim) : written;
    if (changed.latest < range->since) {
        return true;
    }
    if (MIN(changed.earliest, written.earliest) > range->since) {
        return false;
    }
    /* So does a new link, which is the likely cause in a file that has several, or that was written
     * before the machine started. */
    const bool seems_unwritten =
        changed.earliest <= range->since || file->st_nlink > 1 || written.latest == 0;
    char mapped[PATH_SIZE];
    struct stat link;
    print_mapped_path(mapped, tid, range);
    return (range->object->build_id && seems_unwritten) || lstat(mapped, &link) == 0;
}

/* One search serves all the processes that had mapped that build by then. */
static bool find_mapped_file(const struct symbols *symbols, const struct mapped_process *process,
                             pid_t tid, const struct range *range)
{
    const struct object *object = range->object;
    return (object->build_id && object->found_time > range->since && is_as_mapped(range, tid)) ||
           (find_file(symbols, process, tid, range) && is_as_mapped(range, tid));
}

/* perf record keeps a copy of each program that has samples, by its build id. */
static bool find_stored_file(const struct symbols *symbols, struct object *object)
{
    if (object_read(object, OWN_ROOT, object->name, OWN_ROOT)) {
        const struct timespec changed = object->file.st_mtim, written = symbols->written;
        return object->build_id || changed.tv_sec < written.tv_sec ||
               (changed.tv_sec == written.tv_sec && changed.tv_nsec <= written.tv_nsec);
    }
    size_t size = 0;
    const uint8_t *id = object->build_id ? g_bytes_get_data(object->build_id, &size) : NULL;
    g_autoptr(GString) path = g_string_new(g_get_home_dir());
    g_string_append(path, "/.debug/.build-id/");
    for (size_t i = 0; i < size; i++) {
        g_string_append_printf(path, i == 0 ? "%02x/" : "%02x", id[i]);
    }
    return size > 0 && object_read(object, OWN_ROOT, g_string_append(path, "/elf")->str, OWN_ROOT);
}

/* Whether the object has the symbols of what the range maps. One inode can hold one program after
 * another, and programs that differ only in their names have one build id. So each mapping is
 * checked against the file's stamp. */
static bool has_symbols(const struct symbols *symbols, const struct mapped_process *process,
                        pid_t tid, struct range *range)
{
    const struct object *object = range->object;
    if (!range->is_checked) {
        range->is_checked = true;
        if (symbols->is_stored ? find_stored_file(symbols, range->object)
                               : find_mapped_file(symbols, process, tid, range)) {
            range->version = object->version;
        }
    }
    /* Copies of one build, as in several containers, are one object that is read more than once. */
    return range->version > 0 && (object->build_id || range->version == object->version);
}

/* /proc gives no build ids, so a file that was written a moment ago is known to be the mapped one
 * only while its mapping stands. The process may have ended when its first sample is read. */
static void check_if_just_written(const struct symbols *symbols,
                                  const struct mapped_process *process, pid_t tid, uint64_t address)
{
    struct range *range = ranges_find(process->mappings, address);
    if (range && range->object->kind == OBJECT_FILE &&
        target_file_may_have_changed(tid, range->object->name, range->since)) {
        /* After a failure it is checked again, since this thread may have just ended. */
        range->is_checked = has_symbols(symbols, process, tid, range);
    }
}

/* Through a thread, because the main one shows nothing once it has ended. */
static bool read_maps_of(struct symbols *symbols, struct mapped_process *process, pid_t tid)
{
    char line[PATH_MAX + PATH_SIZE * 2];
    snprintf(line, sizeof line, "/proc/%d/maps", tid);
    FILE *file = fopen(line, "re");
    if (!file) {
        return false;
    }
    while (fgets(line, sizeof line, file)) {
        struct mapping mapping = {0};
        uint64_t end = 0;
        char executable = 0;
        int name = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*c%*c%c%*c %" SCNx64 " %*s %" SCNu64 " %n",
                   &mapping.start, &end, &executable, &mapping.offset, &mapping.inode,
                   &name) == 5 &&
            executable == 'x') {
            mapping.size = end - mapping.start;
            mapping.name = g_strchomp(line + name);
            add_mapping(symbols, process, &mapping, number_now_ns());
            check_if_just_written(symbols, process, tid, mapping.start);
        }
    }
    fclose(file);
    return true;
}

static void read_maps(struct symbols *symbols, struct mapped_process *process, pid_t tid)
{
    process->maps_round = symbols->round;
    if (!symbols->is_stored && !read_maps_of(symbols, process, tid) && tid != process->pid) {
        read_maps_of(symbols, process, process->pid);
    }
}

static struct mapped_process *find_process(struct symbols *symbols, struct task task)
{
    struct mapped_process *process = known_process(symbols, task.pid);
    if (!process) {
        struct task_stat stat;
        process =
            renew_process(symbols, task.pid,
                          !symbols->is_stored && task_read_stat(task, &stat) ? stat.parent : 0);
        read_maps(symbols, process, task.tid);
    }
    return process;
}

void symbols_read_process(struct symbols *symbols, struct task task)
{
    struct mapped_process *process = find_process(symbols, task);
    if (g_tree_nnodes(process->mappings) == 0) {
        read_maps(symbols, process, task.tid);
    }
}

void symbols_map(struct symbols *symbols, struct task task, const struct mapping *mapping,
                 uint64_t time)
{
    add_mapping(symbols, find_process(symbols, task), mapping, time);
}

void symbols_fork(struct symbols *symbols, struct task parent, pid_t child)
{
    if (child != parent.pid) {
        GTree *inherited = find_process(symbols, parent)->mappings;
        ranges_add_all(renew_process(symbols, child, parent.pid)->mappings, inherited);
    }
}

void symbols_exec(struct symbols *symbols, pid_t pid)
{
    const struct mapped_process *old = known_process(symbols, pid);
    renew_process(symbols, pid, old ? old->parent : 0);
}

static void update_jit(gpointer data, gpointer unused G_GNUC_UNUSED, gpointer is_complete)
{
    const struct mapped_process *process = data;
    jit_map_update(process->jit, process->jit_thread, process->is_gone || is_complete);
}

/* A process must be missing in two sweeps, since its last samples may be unread at the first. */
static gboolean has_long_gone(gpointer pid G_GNUC_UNUSED, gpointer data, gpointer jits)
{
    struct mapped_process *process = data;
    const bool was_gone = process->is_gone;
    process->is_gone = task_is_gone(process->pid);
    if (was_gone && process->is_gone) {
        g_hash_table_remove(jits, process);
        return true;
    }
    return false;
}

void symbols_next_round(struct symbols *symbols)
{
    g_hash_table_foreach(symbols->jits, update_jit, NULL);
    objects_close_files(symbols->objects);
    if (++symbols->round % ROUNDS_PER_SWEEP == 0) {
        g_hash_table_foreach_remove(symbols->processes, has_long_gone, symbols->jits);
    }
}

static void list_objects(gpointer pid G_GNUC_UNUSED, gpointer data, gpointer objects)
{
    const struct mapped_process *process = data;
    for (GTreeNode *at = g_tree_node_first(process->mappings); at; at = g_tree_node_next(at)) {
        g_hash_table_add(objects, ((const struct range *)g_tree_node_key(at))->object);
    }
}

void symbols_forget(struct symbols *symbols, struct stacks *renewed)
{
    symbols->stacks = renewed;
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    g_hash_table_add(kept, symbols->kernel);
    g_hash_table_foreach(symbols->processes, list_objects, kept);
    if (symbols->lines) {
        lines_forget(symbols->lines, renewed, kept);
    }
    objects_keep_only(symbols->objects, kept);
    symbols->changes++;
}

size_t symbols_count_objects(const struct symbols *symbols)
{
    return objects_count(symbols->objects);
}

void symbols_finish(struct symbols *symbols)
{
    g_hash_table_foreach(symbols->jits, update_jit, GINT_TO_POINTER(true));
    symbols->backlog = NULL;
    if (symbols->lines) {
        lines_release(symbols->lines);
    }
    objects_close_files(symbols->objects);
}

void symbols_wait_until(struct symbols *symbols, uint64_t deadline)
{
    if (symbols->lines) {
        lines_wait_until(symbols->lines, deadline);
    }
}

const char *symbols_awaited(const struct symbols *symbols)
{
    return symbols->lines ? lines_awaited(symbols->lines) : NULL;
}

void symbols_give_up(struct symbols *symbols)
{
    lines_give_up(symbols->lines);
}

static struct jit_map *jit_of(const struct symbols *symbols, struct mapped_process *process,
                              pid_t tid, uint64_t time)
{
    process->jit_thread = tid;
    if (!process->jit) {
        process->jit = jit_map_new(process->pid, symbols->places);
        g_hash_table_add(symbols->jits, process);
    }
    if (!jit_map_covers(process->jit, time)) {
        jit_map_update(process->jit, tid, false);
    }
    return process->jit;
}

bool symbols_find_code(struct symbols *symbols, struct task task, uint64_t address, bool is_sure,
                       struct mapped_code *code)
{
    struct mapped_process *process = find_process(symbols, task);
    struct range *range = ranges_find(process->mappings, address);
    /* A thread that is not sampled may have mapped it, or the record was lost. */
    if (!range && is_sure && process->maps_round != symbols->round) {
        read_maps(symbols, process, task.tid);
        range = ranges_find(process->mappings, address);
    }
    if (!range) {
        return false;
    }
    struct object *object = range->object;
    if (object->kind == OBJECT_VDSO) {
        object_read_vdso(object);
    }
    /* Checking a range may read its file anew, which others have mapped too. */
    symbols->changes += object->kind == OBJECT_FILE && !range->is_checked;
    const bool is_known =
        object->kind != OBJECT_FILE || has_symbols(symbols, process, task.tid, range);
    /* Some JITs map their code twice, from a memfd, so that it is never writable where it runs. */
    const bool is_jit =
        object->kind == OBJECT_ANONYMOUS || g_str_has_prefix(object->name, "/memfd:");
    *code = (struct mapped_code){
        range->start, range->end, range->file_base, object, object->version, is_known, is_jit};
    return true;
}

bool symbols_is_trampoline(struct symbols *symbols, struct task task, uint64_t address,
                           uint64_t time)
{
    return jit_map_is_trampoline(jit_of(symbols, find_process(symbols, task), task.tid, time),
                                 address);
}

uint64_t symbols_count_changes(const struct symbols *symbols)
{
    return symbols->changes;
}

const struct stack *symbols_find(struct symbols *symbols, const struct stack *caller,
                                 struct task task, uint64_t address, uint64_t time)
{
    struct mapped_code code;
    if (!symbols_find_code(symbols, task, address, true, &code)) {
        return stacks_find_call(symbols->stacks, caller,
                                places_find(symbols->places, UNKNOWN_NAME, UNKNOWN_NAME));
    }
    if (symbols->lines && code.is_known && !code.is_jit) {
        const struct later_samples later = {symbols->backlog, task.pid, code.start, code.end,
                                            code.file_base};
        return lines_find(symbols->lines, caller, code.object, address - code.file_base,
                          symbols->backlog ? &later : NULL);
    }
    /* Only in a file does an offset tell one mapping's code from another's. */
    const uint64_t offset =
        code.object->kind == OBJECT_ANONYMOUS ? address : address - code.file_base;
    struct location location = {.place = code.is_known
                                             ? object_place(code.object, offset, symbols->places)
                                             : object_unknown_place(code.object, symbols->places),
                                .file = ""};
    if (code.is_jit) {
        location.place = jit_map_find(jit_of(symbols, find_process(symbols, task), task.tid, time),
                                      address, time, location.place);
        location.address = symbols->lines ? address : 0;
    }
    return stacks_find(symbols->stacks, caller, stacks_find_location(symbols->stacks, location));
}

const struct stack *symbols_find_in_kernel(struct symbols *symbols, const struct stack *caller,
                                           uint64_t address)
{
    if (!symbols->kernel) {
        symbols->kernel = objects_find(symbols->objects, &(struct mapping){.name = "[kernel]"});
        symbols->kernel->kernel = kernel_symbols_new();
        if (!symbols->kernel->kernel) {
            g_queue_push_tail(&symbols->notices,
                              g_strdup("the kernel hides its functions' addresses "
                                       "(kernel.kptr_restrict); run hwtop with sudo"));
        }
    }
    return symbols->lines
               ? lines_find(symbols->lines, caller, symbols->kernel, address, NULL)
               : stacks_find_call(symbols->stacks, caller,
                                  object_place(symbols->kernel, address, symbols->places));
}

void symbols_count_sample(struct symbols *symbols, pid_t pid, const struct stack *stack)
{
    symbols->samples++;
    while (stack->location->is_inlined && stack->caller) {
        stack = stack->caller;
    }
    struct mapped_process *process =
        jit_advice_applies(stack->location->place) ? known_process(symbols, pid) : NULL;
    if (!process || ++process->unnamed_samples % ADVICE_SAMPLES != 0 ||
        process->unnamed_samples * 100 < symbols->samples * ADVICE_PERCENT ||
        (process->jit && jit_map_is_found(process->jit))) {
        return;
    }
    const enum jit_runtime runtime = jit_advice_find_runtime(process->mappings);
    if (!(symbols->advised_runtimes & 1U << runtime) && !jit_advice_is_followed(runtime, pid)) {
        symbols->advised_runtimes |= 1U << runtime;
        g_queue_push_tail(&symbols->notices, jit_advice(runtime, pid));
    }
}

char *symbols_take_notice(struct symbols *symbols)
{
    return g_queue_pop_head(&symbols->notices);
}
