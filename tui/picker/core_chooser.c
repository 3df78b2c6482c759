#include "tui/picker/core_chooser.h"

#include "base/text.h"

#include <string.h>

enum {
    RECENT_CORES = 5
};

/* A failure to save is not reported: the user asked for a core, and has got it. */
static void remember(struct settings *settings, const char *name)
{
    g_auto(GStrv) older = text_split_list(settings->recent_cores);
    g_autoptr(GString) list = g_string_new(name);
    for (size_t i = 0, count = 1; older[i] && count < RECENT_CORES; i++) {
        if (!text_list_has(list->str, older[i])) {
            g_string_append_printf(list, " %s", older[i]);
            count++;
        }
    }
    if (!g_str_equal(list->str, settings->recent_cores)) {
        g_strlcpy(settings->recent_cores, list->str, sizeof settings->recent_cores);
        settings_save("recent_cores", settings->recent_cores, NULL);
    }
}

static void take_core(const char *name, void *context)
{
    struct picker *picker = context;
    picker_go_to(picker, name);
    /* The settings hold a list, which a name with a separator in it would break. */
    if (!text_list_has(PICKER_HOST " " PICKER_ALL, name) && !strpbrk(name, " \t\r\n,")) {
        remember(&picker->app->settings, name);
    }
}

struct core_choices {
    struct dialog *dialog;
    struct catalog *catalog;
    GHashTable *added; /* struct core */
};

/* Adds those cores that exist and are not there yet; with a `vendor`, only that one's. */
static void add_cores(const struct core_choices *choices, char *const *names, const char *vendor,
                      const char *remark)
{
    for (; *names; names++) {
        const struct core *core = catalog_core(choices->catalog, *names, NULL);
        if (core && (!vendor || g_str_equal(core->vendor, vendor)) &&
            g_hash_table_add(choices->added, (void *)core)) {
            g_autofree char *detail =
                g_strconcat(remark, core->vendor, *core->vendor ? " · " : "", core->title, NULL);
            chooser_add(choices->dialog, core->name, detail);
        }
    }
}

void core_chooser_open(struct picker *picker)
{
    const struct machine *host = picker_host(picker);
    const struct machine *machine = &picker->draft->machine;
    const char *current = picker->shows_all  ? PICKER_ALL
                          : machine->is_host ? PICKER_HOST
                                             : machine->types[0].core->name;
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    const struct core_choices choices = {
        chooser_new("Core", current, (struct dialog_handlers){take_core, NULL, picker}),
        host->catalog, added};
    g_autofree char *own = g_strconcat("This machine · ", host->types[0].core->title, NULL);
    chooser_add(choices.dialog, PICKER_HOST, own);
    if (picker->app->front == VIEW_EVENTS) {
        chooser_add(choices.dialog, PICKER_ALL, "Every core at once");
    }
    if (!picker->shows_all && !machine->is_host) {
        add_cores(&choices, (char *[]){(char *)current, NULL}, NULL, "Recent · ");
    }
    g_auto(GStrv) recent = text_split_list(picker->app->settings.recent_cores);
    add_cores(&choices, recent, NULL, "Recent · ");
    /* Cores with a file have presets and metrics, and the others are mostly old. */
    g_auto(GStrv) with_files = catalog_file_core_names(host->catalog);
    add_cores(&choices, with_files, host->types[0].core->vendor, "");
    add_cores(&choices, with_files, NULL, "");
    g_auto(GStrv) names = catalog_core_names(host->catalog);
    add_cores(&choices, names, NULL, "");
    app_open_dialog(picker->app, choices.dialog);
}
