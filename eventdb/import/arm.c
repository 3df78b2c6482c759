/* Arm's two layouts: ARM-software/data, and the telemetry specifications. */
#include "eventdb/import/readers.h"

#include <inttypes.h>

static struct draft *take_draft(struct import *import, const char *title, const char *source,
                                uint64_t implementer, uint64_t part)
{
    struct draft *draft = draft_take(import, title, source, "Arm", "arm64");
    g_autofree char *match = g_strdup_printf("arm-%02" PRIx64 "-%03" PRIx64, implementer, part);
    draft_add_match(draft, match);
    g_free(draft->header->title);
    draft->header->title = g_strndup(title, 80);
    return draft;
}

/* An event without a name is named as perf spells its code. */
static void add_event(struct import *import, struct draft *draft, const char *name,
                      const json_t *item)
{
    struct draft_event event = {.description = json_text(item, "description"), .has_code = true};
    if (!json_object_get(item, "code") || !json_count(item, "code", &event.code)) {
        import_skip(import, name ? name : "an entry", "it has no code for the PMU");
        return;
    }
    g_autofree char *raw = g_strdup_printf("r%02" PRIx64, event.code);
    event.name = name ? name : raw;
    event.counters = event_json_arm_counters(event.code);
    import->totals.core_events += draft_add_event(import, draft, &event);
}

void arm_data_read(struct import *import, const json_t *root)
{
    const char *title = json_text(root, "cpu");
    uint64_t id = 0, counters = 0;
    if (!title || !json_count(root, "cpuid", &id) || id == 0) {
        import_skip(import, NULL, "it lists an architecture's events, not a core's");
        return;
    }
    struct draft *draft = take_draft(import, title, "arm-data", id >> 12, id & 0xfff);
    json_count(root, "counters", &counters);
    draft->general_count = (unsigned)MIN(counters, 31);
    const json_t *events = json_object_get(root, "events");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *item = json_array_get(events, i);
        add_event(import, draft, json_text(item, "name"), item);
    }
}

static bool lists(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (g_strcmp0(json_string_value(json_array_get(names, i)), name) == 0) {
            return true;
        }
    }
    return false;
}

void arm_telemetry_read(struct import *import, const json_t *root)
{
    const json_t *product = json_object_get(root, "product_configuration");
    const char *title = json_text(product, "product_name");
    uint64_t implementer = 0, part = 0;
    if (!title || !json_count(product, "implementer", &implementer) ||
        !json_count(product, "part_num", &part)) {
        import_skip(import, NULL,
                    "product_configuration needs product_name, implementer and part_num");
        return;
    }
    struct draft *draft = take_draft(import, title, "arm-telemetry", implementer, part);
    const json_t *tree = json_object_get(
        json_object_get(json_object_get(root, "methodologies"), "topdown_methodology"),
        "decision_tree");
    const char *name = NULL;
    json_t *item = NULL;
    json_object_foreach (json_object_get(root, "events"), name, item) {
        add_event(import, draft, name, item);
    }
    json_object_foreach (json_object_get(root, "metrics"), name, item) {
        const char *formula = json_text(item, "formula");
        /* Arm's deeper nodes are shares of their parent, and ours of the whole, so they stay out of
         * the tree. */
        const bool is_top = lists(json_object_get(tree, "root_nodes"), name);
        draft_add_metric(import, draft,
                         &(struct draft_metric){.name = name,
                                                .title = json_text(item, "title"),
                                                .description = json_text(item, "description"),
                                                .formula = formula ? formula : "",
                                                .unit = json_text(item, "units"),
                                                .parent = is_top ? "topdown" : NULL});
    }
}
