#include "eventdb/encoding/raw_code.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

/* As in Linux's arch/x86/events. Each layout starts with the event and the unit mask. */
static const struct term_bits INTEL[] = {
    {"event", "config:0-7"},      {"umask", "config:8-15,40-47"},  {"cmask", "config:24-31"},
    {"inv", "config:23"},         {"edge", "config:18"},           {"any", "config:21"},
    {"pc", "config:19"},          {"in_tx", "config:32"},          {"in_tx_cp", "config:33"},
    {"eq", "config:36"},          {"offcore_rsp", "config1:0-63"}, {"ldlat", "config1:0-15"},
    {"frontend", "config1:0-23"}, {"snoop_rsp", "config1:0-63"},   {0},
};

static const struct term_bits AMD[] = {
    {"event", "config:0-7,32-35"}, {"umask", "config:8-15"}, {"cmask", "config:24-31"},
    {"inv", "config:23"},          {"edge", "config:18"},    {0},
};

static const struct term_bits WHOLE[] = {{"event", "config:0-63"}, {0}};

/* The user, kernel, interrupt and enable bits, which the kernel sets by itself. */
#define X86_CONTROL_BITS UINT64_C(0x530000)

static const struct term_bits *const LAYOUTS[] = {
    [CODE_LAYOUT_WHOLE] = WHOLE, [CODE_LAYOUT_INTEL] = INTEL, [CODE_LAYOUT_AMD] = AMD};

struct term_layout raw_code_layout(const struct core *core)
{
    return (struct term_layout){core->name, LAYOUTS[core->traits->code_layout]};
}

char *raw_code_terms(const struct core *core, const struct event *event)
{
    const bool is_whole = event->pmu
                              ? text_list_has("hardware hw_cache software tracepoint", event->pmu)
                              : raw_code_layout(core).places == WHOLE;
    GString *terms = g_string_new(NULL);
    if (event->has_code) {
        g_string_printf(terms, "%s=0x%" PRIx64, is_whole ? "config" : "event", event->code);
    }
    if (event->umask) {
        g_string_append_printf(terms, "%sumask=0x%" PRIx64, terms->len ? "," : "", event->umask);
    }
    if (*event->terms) {
        g_string_append_printf(terms, "%s%s", terms->len ? "," : "", event->terms);
    }
    return g_string_free(terms, false);
}

bool raw_code_of(const struct core *core, const struct event *event, struct config *config)
{
    *config = (struct config){0};
    if (event->pmu || !event->has_code || event->kind != EVENT_COUNTED) {
        return false;
    }
    const struct term_bits *places = raw_code_layout(core).places;
    return terms_deposit(places[0].bits, event->code, config) &&
           (event->umask == 0 ||
            (places[1].term && terms_deposit(places[1].bits, event->umask, config))) &&
           terms_apply(event->terms, raw_code_layout(core), config, NULL);
}

/* Intel's extra registers all take config1; the event says which one is meant. */
static const char *extra_register(const struct event *event)
{
    const uint64_t code = event->code;
    return code == 0x2a || code == 0x2b || code == 0xb7 || code == 0xbb ? "offcore_rsp"
           : code == 0x0b || code == 0xcd || code == 0xd0               ? "ldlat"
           : code == 0xad || code == 0xc2 || code == 0xc6               ? "frontend"
                                                                        : "config1";
}

void raw_code_split(const struct core *core, struct config config, struct event *event,
                    GString *terms)
{
    const struct term_bits *places = raw_code_layout(core).places;
    g_string_truncate(terms, 0);
    event->has_code = true;
    event->code = terms_extract(places[0].bits, &config);
    event->umask = places[1].term ? terms_extract(places[1].bits, &config) : 0;
    config.words[0] &= ~X86_CONTROL_BITS;
    for (const struct term_bits *place = places + 1;
         config.words[0] && place->term && g_str_has_prefix(place->bits, "config:"); place++) {
        const uint64_t value = terms_extract(place->bits, &config);
        if (value) {
            terms_append(terms, place->term, value);
        }
    }
    const char *const rest[] = {"config", places == INTEL ? extra_register(event) : "config1",
                                "config2"};
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++) {
        if (config.words[i]) {
            terms_append(terms, rest[i], config.words[i]);
        }
    }
    event->terms = terms->str;
}

const struct event *raw_code_find(const struct core *core, struct config config)
{
    config.words[0] &= raw_code_layout(core).places == WHOLE ? UINT64_MAX : ~X86_CONTROL_BITS;
    struct config rest = config;
    const uint64_t code = terms_extract(raw_code_layout(core).places->bits, &rest);
    for (guint i = 0; i < core->events->len; i++) {
        const struct event *event = core->events->pdata[i];
        struct config own;
        if (event->code == code && raw_code_of(core, event, &own) &&
            memcmp(&own, &config, sizeof own) == 0) {
            return event;
        }
    }
    return NULL;
}
