#include "backend/sources/bpf/program.h"

#include "backend/perf/access.h"

#ifdef HWTOP_BPF_OBJECT

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n.balign 8\n"
        "slice_object: .incbin \"" HWTOP_BPF_OBJECT "\"\n"
        "1: .balign 4\n"
        "slice_object_size: .long 1b - slice_object\n.popsection");
extern const char slice_object[] __attribute__((visibility("hidden")));
extern const uint32_t slice_object_size __attribute__((visibility("hidden")));

enum {
    /* Each walk takes in the children of what the last one did, if their ids are lower. */
    MAX_WALKS = 64,
    TASKS_AT_ONCE = 128
};

enum hook {
    HOOK_SWITCH,
    HOOK_BIRTH,
    HOOK_RENAME,
    HOOK_WALK,
    HOOK_COUNT
};

struct loaded_program {
    struct slice_program shared;
    struct bpf_object *object;
    struct bpf_link *links[HOOK_COUNT];
    int flush, named, events, free_slots; /* descriptors that `object` owns */
};

static const struct loaded_program *loaded_of(const struct slice_program *program)
{
    return (const struct loaded_program *)program;
}

const char *slice_program_obstacle(void)
{
    if (!access_permits_bpf()) {
        return "it needs root, or CAP_BPF and CAP_PERFMON";
    }
    return access("/sys/kernel/btf/vmlinux", R_OK) == 0
               ? NULL
               : "the kernel has no BTF (CONFIG_DEBUG_INFO_BTF)";
}

static struct bpf_map *find_map(const struct loaded_program *loaded, const char *name)
{
    struct bpf_map *map = bpf_object__find_map_by_name(loaded->object, name);
    g_assert(map);
    return map;
}

static bool open_object(struct loaded_program *loaded, size_t named)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "hwtop");
    if (!(loaded->object = bpf_object__open_mem(slice_object, slice_object_size, &options))) {
        return false;
    }
    const struct slice_settings *settings = &loaded->shared.settings;
    const struct {
        const char *name;
        uint32_t entries;
    } sizes[] = {{"named", (uint32_t)named + 1},  {"cpus", settings->cpus},
                 {"slots", settings->slots},      {"slot_of_task", settings->slots},
                 {"free_slots", settings->slots}, {"events", settings->cpus * settings->columns}};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        bpf_map__set_max_entries(find_map(loaded, sizes[i].name), sizes[i].entries);
    }
    bpf_map__set_value_size(find_map(loaded, "slots"), (uint32_t)loaded->shared.slot_size);
    return bpf_map__set_initial_value(find_map(loaded, ".rodata"), settings, sizeof *settings) == 0;
}

static void *share(const struct loaded_program *loaded, const char *name, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_map__fd(find_map(loaded, name)), 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void unshare_memory(volatile void *memory, size_t size)
{
    if (memory) {
        munmap((void *)memory, size);
    }
}

static bool load(struct loaded_program *loaded, size_t named)
{
    struct slice_program *shared = &loaded->shared;
    if (!open_object(loaded, named) || bpf_object__load(loaded->object) != 0 ||
        !(shared->control = share(loaded, ".bss", sizeof *shared->control)) ||
        !(shared->cpus = share(loaded, "cpus", shared->settings.cpus * sizeof *shared->cpus)) ||
        !(shared->slots = share(loaded, "slots", shared->settings.slots * shared->slot_size))) {
        return false;
    }
    static const char *const names[] = {[HOOK_SWITCH] = "hwtop_switch",
                                        [HOOK_BIRTH] = "hwtop_birth",
                                        [HOOK_RENAME] = "hwtop_rename",
                                        [HOOK_WALK] = "hwtop_walk"};
    for (size_t i = 0; i < HOOK_COUNT; i++) {
        loaded->links[i] =
            bpf_program__attach(bpf_object__find_program_by_name(loaded->object, names[i]));
        if (!loaded->links[i]) {
            return false;
        }
    }
    loaded->flush =
        bpf_program__fd(bpf_object__find_program_by_name(loaded->object, "hwtop_flush"));
    loaded->named = bpf_map__fd(find_map(loaded, "named"));
    loaded->events = bpf_map__fd(find_map(loaded, "events"));
    loaded->free_slots = bpf_map__fd(find_map(loaded, "free_slots"));
    return true;
}

struct slice_program *slice_program_new(struct slice_settings settings, size_t named,
                                        GError **error)
{
    if (slice_program_obstacle()) {
        (void)error_failed(error, "%s", slice_program_obstacle());
        return NULL;
    }

    libbpf_set_print(NULL);
    settings.cpus = (uint32_t)MAX(libbpf_num_possible_cpus(), 0);
    settings.slots += settings.cpus;
    /* Slots that CPUs write at once share no cache line. */
    const size_t size = sizeof(struct slice_slot) + settings.columns * sizeof(struct slice_column);
    struct loaded_program *loaded = g_new0(struct loaded_program, 1);
    loaded->shared = (struct slice_program){.settings = settings,
                                            .slot_size = (size + SLICE_CACHE_LINE - 1) /
                                                         SLICE_CACHE_LINE * SLICE_CACHE_LINE};
    if (load(loaded, named)) {
        return &loaded->shared;
    }
    const int cause = errno;
    (void)error_failed(error, "the kernel refuses the program (%s)%s", g_strerror(cause),
                       access_is_shortage(cause) ? ""
                       : cause == EPERM ? "; a seccomp filter or a user namespace may forbid it"
                                        : "; it needs Linux 5.18 or later, without lockdown");
    slice_program_free(&loaded->shared);
    return NULL;
}

void slice_program_free(struct slice_program *program)
{
    if (!program) {
        return;
    }
    struct loaded_program *loaded = (struct loaded_program *)program;
    for (size_t i = 0; i < HOOK_COUNT; i++) {
        bpf_link__destroy(loaded->links[i]);
    }
    unshare_memory(program->control, sizeof *program->control);
    unshare_memory(program->cpus, program->settings.cpus * sizeof *program->cpus);
    unshare_memory(program->slots, program->settings.slots * program->slot_size);
    bpf_object__close(loaded->object);
    g_free(loaded);
}

bool slice_program_walk(const struct slice_program *program, bool with_threads, GArray *tasks)
{
    const int fd = bpf_iter_create(bpf_link__fd(loaded_of(program)->links[HOOK_WALK]));
    if (fd < 0) {
        return false;
    }
    program->control->lists_threads = with_threads;
    struct slice_task some[TASKS_AT_ONCE];
    ssize_t size = 0;
    /* EAGAIN comes after a million tasks with nothing to write. */
    while ((size = read(fd, some, sizeof some)) > 0 || (size < 0 && errno == EAGAIN)) {
        g_assert(MAX(size, 0) % (ssize_t)sizeof *some == 0);
        g_array_append_vals(tasks, some, (guint)((size_t)MAX(size, 0) / sizeof *some));
    }
    close(fd);
    return size == 0;
}

bool slice_program_attach(const struct slice_program *program, const GArray *pids, GError **error)
{
    bool is_done = true;
    for (guint i = 0; is_done && i < pids->len; i++) {
        is_done = bpf_map_update_elem(loaded_of(program)->named, &g_array_index(pids, pid_t, i),
                                      &(uint32_t){0}, BPF_ANY) == 0;
    }
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct slice_task));
    program->control->is_attaching = true;
    uint32_t before = UINT32_MAX;
    for (int walks = 0; is_done && program->control->taken_in != before; walks++) {
        before = program->control->taken_in;
        errno = EAGAIN;
        is_done = walks < MAX_WALKS && slice_program_walk(program, false, found);
    }
    program->control->is_attaching = false;
    return is_done || error_system(error, errno, "cannot find the target's processes");
}

void slice_program_flush(const struct slice_program *program, bool every_cpu)
{
    for (uint32_t cpu = 0; cpu < program->settings.cpus; cpu++) {
        LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);
        /* It fails only on a CPU that is offline. */
        if (every_cpu || program->cpus[cpu].in_slice) {
            bpf_prog_test_run_opts(loaded_of(program)->flush, &options);
        }
    }
}

void slice_program_set_event(const struct slice_program *program, uint32_t column, uint32_t cpu,
                             int fd)
{
    const uint32_t key = column * program->settings.cpus + cpu;
    /* Without an event, the program notes the time that it cannot count. */
    if (fd < 0 || bpf_map_update_elem(loaded_of(program)->events, &key, &fd, BPF_ANY) != 0) {
        bpf_map_delete_elem(loaded_of(program)->events, &key);
    }
}

void slice_program_free_slot(const struct slice_program *program, uint32_t index)
{
    struct slice_slot *slot = slice_program_slot(program, index);
    slot->birth = slot->death = 0;
    bpf_map_update_elem(loaded_of(program)->free_slots, NULL, &index, BPF_ANY);
}

#else

/* No program is ever made, so the functions that take one have nothing to do. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

const char *slice_program_obstacle(void)
{
    return "this hwtop was built without it, which needs clang and libbpf";
}

struct slice_program *slice_program_new(struct slice_settings settings, size_t named,
                                        GError **error)
{
    (void)error_failed(error, "%s", slice_program_obstacle());
    return NULL;
}

void slice_program_free(struct slice_program *program)
{
    g_assert(!program);
}

bool slice_program_walk(const struct slice_program *program, bool with_threads, GArray *tasks)
{
    g_assert_not_reached();
}

bool slice_program_attach(const struct slice_program *program, const GArray *pids, GError **error)
{
    g_assert_not_reached();
}

void slice_program_flush(const struct slice_program *program, bool every_cpu)
{
    g_assert_not_reached();
}

void slice_program_set_event(const struct slice_program *program, uint32_t column, uint32_t cpu,
                             int fd)
{
    g_assert_not_reached();
}

void slice_program_free_slot(const struct slice_program *program, uint32_t index)
{
    g_assert_not_reached();
}

#endif
