#include "eventdb/sources/libpfm.h"

#include "base/datafile.h"
#include "base/ini.h"
#include "base/text.h"
#include "eventdb/core_edit.h"
#include "eventdb/encoding/raw_code.h"
#include "eventdb/sources/ini_header.h"

#include <dlfcn.h>
#include <perfmon/pfmlib.h>

#if defined(__x86_64__) || defined(__i386__)
#define ARCH "x86"
#elif defined(__aarch64__) || defined(__arm__)
#define ARCH "arm64"
#elif defined(__powerpc__)
#define ARCH "powerpc"
#elif defined(__s390__)
#define ARCH "s390"
#else
#define ARCH "any"
#endif

#define FUNCTIONS(each)                                                                            \
    each(pfm_initialize) each(pfm_get_pmu_info) each(pfm_get_event_next) each(pfm_get_event_info)  \
        each(pfm_get_event_attr_info) each(pfm_get_os_event_encoding)
#define DECLARE(function) __typeof__(function) *(function);

static struct {
    FUNCTIONS(DECLARE)
    const char *path;
} library;

#ifdef HWTOP_STATIC
#define BIND(function) library.function = function;

static bool load(void)
{
    FUNCTIONS(BIND)
    return true;
}
#else
#define BIND(function) library.function = (__typeof__(function) *)dlsym(handle, #function);

/* Linked in the usual way, its tables' relocations would cost every start 1 ms and 2 MB. */
static bool load(void)
{
    void *handle = library.path ? NULL : dlopen("libpfm.so.4", RTLD_LAZY);
    Dl_info place;
    if (handle) {
        FUNCTIONS(BIND)
        library.path = dladdr((void *)library.pfm_initialize, &place) ? place.dli_fname : NULL;
    }
    return library.path != NULL;
}
#endif

bool libpfm_is_available(void)
{
    return load();
}

const char *libpfm_path(void)
{
    load();
    return library.path;
}

static void set_variable(const char *name, const char *value)
{
    if (value) {
        g_setenv(name, value, true);
    } else {
        g_unsetenv(name);
    }
}

/* Its settings come from the environment, which a launched command must get unchanged. */
static bool initialize(void)
{
    static const char *const SETTINGS[][2] = {{"LIBPFM_ENCODE_INACTIVE", "1"},
                                              /* It would read every tracepoint. */
                                              {"LIBPFM_DISABLED_PMUS", "perf"},
                                              /* A user's own would hide cores, or print. */
                                              {"LIBPFM_FORCE_PMU", NULL},
                                              {"LIBPFM_VERBOSE", NULL},
                                              {"LIBPFM_DEBUG", NULL}};
    char *before[G_N_ELEMENTS(SETTINGS)];
    for (size_t i = 0; i < G_N_ELEMENTS(SETTINGS); i++) {
        before[i] = g_strdup(g_getenv(SETTINGS[i][0]));
        set_variable(SETTINGS[i][0], SETTINGS[i][1]);
    }
    const bool done = library.pfm_initialize() == PFM_SUCCESS;
    for (size_t i = 0; i < G_N_ELEMENTS(SETTINGS); i++) {
        set_variable(SETTINGS[i][0], before[i]);
        g_free(before[i]);
    }
    return done;
}

/* The pfm_pmu_info_t of each core PMU that has events. */
static const GArray *core_pmus(void)
{
    static GArray *pmus;
    if (!pmus) {
        pmus = g_array_new(false, false, sizeof(pfm_pmu_info_t));
        const bool is_ready = load() && initialize();
        /* A later release has more PMUs than our header. */
        for (int number = 0; is_ready && number < 4 * PFM_PMU_MAX; number++) {
            pfm_pmu_info_t pmu = {.size = sizeof pmu};
            if (library.pfm_get_pmu_info((pfm_pmu_t)number, &pmu) == PFM_SUCCESS &&
                pmu.type == PFM_PMU_TYPE_CORE && pmu.nevents > 0 &&
                !g_str_equal(pmu.name, "ix86arch")) {
                g_array_append_val(pmus, pmu);
            }
        }
    }
    return pmus;
}

void libpfm_list_cores(GPtrArray *headers)
{
    const GArray *pmus = core_pmus();
    for (guint i = 0; i < pmus->len; i++) {
        const pfm_pmu_info_t *pmu = &g_array_index(pmus, pfm_pmu_info_t, i);
        struct header *header = header_new(pmu->name);
        const struct arch_traits *traits = arch_by_core_name(ARCH, pmu->name);
        header->title = g_strdup(pmu->desc);
        header->libpfm = g_strdup(pmu->name);
        header->vendor = g_strdup(traits->vendor);
        header->is_in_libpfm = true;
        header->arch = g_strdup(ARCH);
        /* For Intel, libpfm4's number adds up the counters of both threads of a core. */
        if (traits->code_layout != CODE_LAYOUT_INTEL) {
            header->counters = header_number_counters((unsigned)pmu->num_cntrs);
        }
        g_ptr_array_add(headers, header);
    }
}

struct corrections {
    const char *core;
    GHashTable *terms; /* by the event's name */
};

static bool take_correction(const struct ini_entry *entry, void *context,
                            GError **error G_GNUC_UNUSED)
{
    const struct corrections *corrections = context;
    if (entry->key && text_list_has(entry->name, corrections->core)) {
        g_hash_table_insert(corrections->terms, g_strdup(entry->key), g_strdup(entry->value));
    }
    return true;
}

/* The right terms of the core's events that libpfm4 encodes otherwise than their vendor. */
static GHashTable *read_corrections(const struct core *core)
{
    const struct embedded_file *file = datafile_find_builtin("sources", "libpfm_corrections");
    struct corrections corrections = {core->name, text_table_new(g_free, g_free)};
    const bool is_read =
        ini_visit_text(file->name, file->text, file->size, take_correction, &corrections, NULL);
    g_assert(is_read);
    return corrections.terms;
}

struct libpfm_walk {
    struct core *core;
    GHashTable *corrections;
    const pfm_pmu_info_t *pmu;
    pfm_event_info_t event;
    GString *name, *terms;
};

/* On x86 a name can stand for a counter mask or an extra register, which only encoding shows. */
static bool encode(const struct libpfm_walk *walk, const char *mask, struct config *config)
{
    if (walk->core->traits->code_layout == CODE_LAYOUT_WHOLE) {
        config->words[0] = walk->event.code;
        return !mask;
    }
    char spelling[512];
    g_snprintf(spelling, sizeof spelling, "%s::%s%s%s", walk->pmu->name, walk->event.name,
               mask ? ":" : "", mask ? mask : "");
    pfm_pmu_encode_arg_t codes = {
        .codes = config->words, .count = G_N_ELEMENTS(config->words), .size = sizeof codes};
    /* The Pentium 4's registers have another layout altogether. */
    if (g_str_has_prefix(walk->pmu->name, "netburst") ||
        library.pfm_get_os_event_encoding(spelling, PFM_PLM3, PFM_OS_NONE, &codes) != PFM_SUCCESS) {
        return false;
    }
    /* Event 0 with no unit mask is a real event only on AMD's cores and Knights Corner. */
    return walk->core->traits->code_layout == CODE_LAYOUT_AMD ||
           g_str_equal(walk->pmu->name, "knc") || (config->words[0] & 0xffff) != 0;
}

static void add_event(struct libpfm_walk *walk, const char *mask, const char *description)
{
    g_string_assign(walk->name, walk->event.name);
    if (mask) {
        g_string_append(g_string_append_c(walk->name, '.'), mask);
    }
    struct event *known = (struct event *)core_find_event(walk->core, walk->name->str);
    if (known) {
        known->origins |= ORIGIN_LIBPFM;
        core_add_other_description(walk->core, known, description ? description : "");
        return;
    }
    struct event *event = core_add_event(walk->core, walk->name->str, &EVENT_BLANK);
    event->origins = ORIGIN_LIBPFM;
    event->description = core_keep(walk->core, description ? description : "");
    struct config config = {0};
    const char *correction = g_hash_table_lookup(walk->corrections, event->name);
    if (correction ? terms_apply(correction, raw_code_layout(walk->core), &config, NULL)
                   : encode(walk, mask, &config)) {
        raw_code_split(walk->core, config, event, walk->terms);
        event->terms = core_keep(walk->core, event->terms);
    }
}

static void add_with_masks(struct libpfm_walk *walk)
{
    add_event(walk, NULL, walk->event.desc);
    for (int i = 0; i < walk->event.nattrs; i++) {
        pfm_event_attr_info_t attribute = {.size = sizeof attribute};
        /* The unit masks come before the modifiers. */
        if (library.pfm_get_event_attr_info(walk->event.idx, i, PFM_OS_NONE, &attribute) !=
                PFM_SUCCESS ||
            attribute.type != PFM_ATTR_UMASK) {
            break;
        }
        add_event(walk, attribute.name, attribute.desc);
    }
}

void libpfm_add_events(struct core *core)
{
    if (!*core->libpfm || !text_equal_caseless(core->arch, ARCH)) {
        return;
    }
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) terms = g_string_new(NULL);
    g_autoptr(GHashTable) corrections = read_corrections(core);
    const GArray *pmus = core_pmus();
    for (guint i = 0; i < pmus->len; i++) {
        const pfm_pmu_info_t *pmu = &g_array_index(pmus, pfm_pmu_info_t, i);
        if (!text_list_has(core->libpfm, pmu->name)) {
            continue;
        }
        core->origins |= ORIGIN_LIBPFM;
        for (int next = pmu->first_event; next != -1; next = library.pfm_get_event_next(next)) {
            struct libpfm_walk walk = {core, corrections, pmu, {.size = sizeof walk.event},
                                       name, terms};
            if (library.pfm_get_event_info(next, PFM_OS_NONE, &walk.event) == PFM_SUCCESS) {
                add_with_masks(&walk);
            }
        }
    }
}
