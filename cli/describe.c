/* hwtop describe: all about one event, preset or metric. */
#include "cli/commands.h"

#include "base/text.h"
#include "cli/output.h"
#include "eventdb/browser/describe.h"
#include "eventdb/browser/search.h"

enum {
    LABEL_WIDTH = 16,
};

/* With a width of 0, each fact stays on one line. */
static void append_fact(GString *out, const struct fact *fact, size_t width)
{
    g_string_append_printf(out, "%-*s ", LABEL_WIDTH - 1, fact->label);
    text_append_wrapped(out, fact->text, LABEL_WIDTH, width);
    g_string_append_c(out, '\n');
}

/* Adds to `cores` each core that has an event called `name`. */
static void find_cores_with_event(struct catalog *catalog, const char *name, GPtrArray *cores)
{
    struct search *search = search_new_all(catalog, SEARCH_EVENTS);
    for (size_t i = 0; i < search_hit_count(search); i++) {
        const struct listing item = search_hit(search, i);
        if (text_equal_caseless(item.name, name)) {
            g_ptr_array_add(cores, (void *)catalog_core(catalog, item.core, NULL));
        }
    }
    search_free(search);
}

/* Fails, with the last core's error, only if no core knows the name. */
static bool append_descriptions(GString *out, const struct machine *host, const GPtrArray *cores,
                                const char *name, size_t width, GError **error)
{
    g_autoptr(GError) last = NULL;
    for (guint i = 0; i < cores->len; i++) {
        g_clear_error(&last);
        g_autoptr(GPtrArray) facts = describe(host, cores->pdata[i], name, &last);
        g_string_append(out, facts && out->len > 0 ? "\n" : "");
        for (guint j = 0; facts && j < facts->len; j++) {
            append_fact(out, facts->pdata[j], width);
        }
    }
    if (out->len == 0) {
        g_propagate_error(error, g_steal_pointer(&last));
    }
    return out->len > 0;
}

bool command_describe(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    const char *name = options_operands(options)[0];
    const struct machine *machine = invocation_machine(invocation, error);
    if (!machine) {
        return false;
    }
    g_autoptr(GPtrArray) cores = g_ptr_array_new();
    if (options->all_cores) {
        find_cores_with_event(invocation->catalog, name, cores);
    }
    const bool is_found = cores->len > 0;
    for (size_t type = 0; !is_found && type < machine->type_count; type++) {
        if (!g_ptr_array_find(cores, machine->types[type].core, NULL)) {
            g_ptr_array_add(cores, (void *)machine->types[type].core);
        }
    }
    struct machine *host = machine_new_host(invocation->catalog);
    g_autoptr(GString) text = g_string_new(NULL);
    struct output output;
    if (output_open(&output, options, error) &&
        append_descriptions(text, host, cores, name, output.width, error)) {
        output_write(&output, text, error);
    }
    machine_free(host);
    return output_close(&output, error);
}
