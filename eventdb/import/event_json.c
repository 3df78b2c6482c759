/* The fields mean what Linux's tools/perf/pmu-events/jevents.py takes them to mean. */
#include "eventdb/import/readers.h"

#include "base/number.h"
#include "base/text.h"
#include "eventdb/core.h"
#include "eventdb/encoding/terms.h"

#include <math.h>
#include <string.h>

#define SLOTS "TOPDOWN.SLOTS"

enum {
    ARM_CPU_CYCLES = 0x11,
    UNCORE_FIXED = 0xff,
    SLOTS_COUNTER = 3, /* among the fixed ones */
};

char *event_json_description(const json_t *item)
{
    const char *brief = json_text(item, "BriefDescription");
    const char *full = json_text(item, "PublicDescription");
    if (!brief || !full || !*full) {
        return g_strdup(brief ? brief : full);
    }
    g_autofree char *start = g_strndup(brief, MIN(strcspn(brief, ".:;("), 24));
    const bool has_stop = g_str_has_suffix(brief, ".");
    return strcasestr(full, start) ? g_strdup(full)
                                   : g_strconcat(brief, has_stop ? " " : ". ", full, NULL);
}

const char *event_json_unit(const json_t *item, double *scale)
{
    const char *text = json_text(item, "ScaleUnit");
    char *unit = NULL;
    *scale = text ? g_ascii_strtod(text, &unit) : 0;
    *scale = isfinite(*scale) ? *scale : 0;
    return unit;
}

/* NULL for the core's own. */
static char *pmu_of(const char *unit)
{
    static const char *const NAMES[][2] = {
        {"CBO", "uncore_cbox"},       {"QPI LL", "uncore_qpi"}, {"SBO", "uncore_sbox"},
        {"iMPH-U", "uncore_arb"},     {"UPI LL", "uncore_upi"}, {"CPU-M-SF", "cpum_sf"},
        {"PAI-CRYPTO", "pai_crypto"}, {"PAI-EXT", "pai_ext"},   {"L3PMC", "amd_l3"},
        {"DFPMC", "amd_df"},          {"UMCPMC", "amd_umc"}};
    if (!unit || !*unit || text_list_has("cpu CPU-M-CF", unit) || arch_hybrid_type(unit)) {
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        if (text_equal_caseless(unit, NAMES[i][0])) {
            return g_strdup(NAMES[i][1]);
        }
    }
    g_autofree char *lower = g_ascii_strdown(unit, -1);
    return g_strconcat(strchr(unit, ',') ? "" : "uncore_", lower, NULL);
}

/* Reads numbers, and remembers the first key that has none. */
struct fields {
    const json_t *item;
    const char *wrong;
};

static uint64_t field(struct fields *fields, const char *key)
{
    uint64_t count = 0;
    if (!json_count(fields->item, key, &count) && !fields->wrong) {
        fields->wrong = key;
    }
    return count;
}

static void add_term(GString *terms, const char *name, uint64_t value)
{
    if (value) {
        terms_append(terms, name, value);
    }
}

static void read_terms(struct fields *fields, GString *terms)
{
    static const char *const TERMS[][2] = {
        {"CounterMask", "cmask"},       {"Invert", "inv"},        {"EdgeDetect", "edge"},
        {"AnyThread", "any"},           {"Equal", "eq"},          {"PortMask", "ch_mask"},
        {"FCMask", "fc_mask"},          {"RdWrMask", "rdwrmask"}, {"EnAllCores", "enallcores"},
        {"EnAllSlices", "enallslices"}, {"SliceId", "sliceid"},   {"ThreadMask", "threadmask"}};
    for (size_t i = 0; i < G_N_ELEMENTS(TERMS); i++) {
        add_term(terms, TERMS[i][1], field(fields, TERMS[i][0]));
    }
    const char *filter = json_text(fields->item, "Filter");
    if (filter && strchr(filter, '=')) {
        g_string_append_printf(terms, "%s%s", terms->len > 0 ? "," : "", filter);
    }
    const uint64_t msr = field(fields, "MSRIndex");
    const char *name = msr == 0x3f6 ? "ldlat" : msr == 0x3f7 ? "frontend" : "offcore_rsp";
    add_term(terms, msr == 0x1a6 || msr == 0x1a7 || msr == 0x3f6 || msr == 0x3f7 ? name : "config1",
             field(fields, "MSRValue"));
}

/* The vendor numbers fixed counters from 0 or from 1, and gives their events no usable code. Here
 * they get their general codes, or else event 0 with the counter's number plus 1, which
 * imported_events_correct takes further. */
static void place_on_fixed_counter(struct draft *draft, struct draft_event *event,
                                   GString *counters)
{
    const bool is_instructions = text_equal_caseless(event->name, "INST_RETIRED.ANY");
    const bool is_cycles = text_list_has(
        "CPU_CLK_UNHALTED.THREAD CPU_CLK_UNHALTED.CORE CPU_CLK_UNHALTED.THREAD_ANY", event->name);
    if (is_instructions || is_cycles) {
        event->code = is_cycles ? 0x3c : 0xc0;
        event->umask = 0;
        g_string_printf(counters, "fixed%d 0 1 2 3", is_cycles);
        draft->fixed_count = MAX(draft->fixed_count, 2);
        return;
    }
    if (text_equal_caseless(event->name, "CPU_CLK_UNHALTED.REF")) {
        event->code = 0;
        event->umask = 3;
    }
    if (event->code == 0 && event->umask > 0 && event->umask <= 16) {
        g_string_printf(counters, "fixed%u", (unsigned)event->umask - 1);
        draft->fixed_count = MAX(draft->fixed_count, (unsigned)event->umask);
    }
}

const char *event_json_arm_counters(uint64_t code)
{
    return code == ARM_CPU_CYCLES ? "cycle 0 1 2 3 4 5" : NULL;
}

static void read_counters(struct draft *draft, const char *list, struct draft_event *event,
                          GString *counters)
{
    const struct arch_traits *traits = arch_by_name(draft->header->arch, draft->header->vendor);
    if (traits->cores_with_counter_in_code && core_power_counter(event->code)) {
        g_string_printf(counters, "%u", core_power_counter(event->code));
    } else if (traits->has_common_events && event_json_arm_counters(event->code)) {
        g_string_assign(counters, event_json_arm_counters(event->code));
    } else if (list && (g_ascii_strncasecmp(list, "fixed", 5) == 0 || event->code == 0)) {
        place_on_fixed_counter(draft, event, counters);
    }
    g_auto(GStrv) names = text_split_list(list && counters->len == 0 ? list : "");
    for (char **name = names; *name; name++) {
        uint64_t number = 0;
        if (number_parse_count(*name, &number) && number < CORE_MAX_COUNTERS / 2) {
            g_string_append_printf(counters, "%s%u", counters->len ? " " : "", (unsigned)number);
            draft->general_count = MAX(draft->general_count, (unsigned)number + 1);
        }
    }
}

bool event_json_add(struct import *import, struct draft *draft, const json_t *item)
{
    struct fields fields = {item, NULL};
    g_autofree char *pmu = pmu_of(json_text(item, "Unit"));
    g_autofree char *description = event_json_description(item);
    g_autoptr(GString) terms = g_string_new(NULL);
    g_autoptr(GString) counters = g_string_new(NULL);
    g_autofree char *tags =
        g_strconcat(pmu ? "uncore " : "", field(&fields, "Deprecated") ? "deprecated" : "", NULL);
    struct draft_event event = {.name = json_text(item, "EventName"),
                                .description = description,
                                .tags = tags,
                                .pmu = pmu,
                                .has_code = true,
                                .code = field(&fields, "EventCode") |
                                        field(&fields, "ExtSel") << 8 |
                                        field(&fields, "ConfigCode"),
                                .umask = field(&fields, "UMask") | field(&fields, "UMaskExt") << 8,
                                .alone = field(&fields, "TakenAlone") != 0};
    event.unit = event_json_unit(item, &event.scale);
    read_terms(&fields, terms);
    const char *list = json_text(item, "Counter");
    if (!pmu) {
        read_counters(draft, list, &event, counters);
    } else if (list && text_equal_caseless(list, "FIXED")) {
        event.code = UNCORE_FIXED;
        event.umask = 0;
    }
    if (fields.wrong) {
        return import_skip(import, event.name, "%s is not a number", fields.wrong);
    }
    if (!list && !json_object_get(item, "EventCode") && !json_object_get(item, "ConfigCode") &&
        !json_object_get(item, "UMask") && !pmu) {
        return import_skip(import, event.name, "it has no EventCode");
    }
    const char *type = json_text(item, "CounterType");
    if (field(&fields, "FILTER_VALUE") || (type && text_equal_caseless(type, "FREERUN"))) {
        return import_skip(import, event.name, "only Linux's tree has the kernel's encoding of it");
    }
    event.terms = terms->str;
    event.counters = counters->str;
    const bool is_added = draft_add_event(import, draft, &event);
    *(pmu ? &import->totals.other_events : &import->totals.core_events) += is_added;
    return is_added;
}

/* Adds an event for each field of the PERF_METRICS register, which the kernel reports in slots. */
static void add_perf_metrics_events(struct import *import, struct draft *draft, GString *fixed)
{
    const unsigned count =
        draft->uses_topdown_level2 ? PERF_METRICS_FIELDS : PERF_METRICS_FIELDS_IN_LEVEL;
    for (unsigned i = 0; i < count; i++) {
        const char *name = PERF_METRICS_NAMES[i].intel, *alias = PERF_METRICS_NAMES[i].kernel;
        g_autofree char *counter = g_strdup_printf("metric%u", i);
        g_string_append_printf(fixed, " %s", counter);
        if (!g_hash_table_contains(draft->events, name)) {
            draft_add_event(
                import, draft,
                &(struct draft_event){.name = alias,
                                      .aliases = name,
                                      .description = "Issue slots of this top-down class, from the "
                                                     "PERF_METRICS register.",
                                      .has_code = true,
                                      .umask = 0x80 + i,
                                      .counters = counter,
                                      .leader = SLOTS});
        }
    }
}

void event_json_finish(struct import *import, struct draft *draft)
{
    struct header *header = draft->header;
    const struct arch_traits *traits = arch_by_name(header->arch, header->vendor);
    g_autoptr(GString) fixed = g_string_new(NULL);
    /* Intel's metrics come in a file of their own, which only shows the register by its use. */
    const bool has_perf_metrics =
        draft->uses_perf_metrics ||
        (draft->fixed_count > SLOTS_COUNTER && g_hash_table_contains(draft->events, SLOTS));
    draft->fixed_count = MAX(draft->fixed_count, has_perf_metrics ? SLOTS_COUNTER + 1U : 0);
    for (unsigned i = 0; i < draft->fixed_count; i++) {
        g_string_append_printf(fixed, "%sfixed%u", i > 0 ? " " : "", i);
    }
    if (has_perf_metrics) {
        add_perf_metrics_events(import, draft, fixed);
    }
    if (traits->has_common_events) {
        draft->general_count = draft->general_count ? draft->general_count : 6;
        g_string_assign(fixed, "cycle");
    }
    header->registers = g_strdup(traits->extra_registers);
    header->counters = draft->general_count ? header_number_counters(draft->general_count) : NULL;
    header->fixed = fixed->len > 0 ? g_strdup(fixed->str) : NULL;
}
