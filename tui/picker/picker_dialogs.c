/* Choosing a core, adding typed items, saving a set, and quitting without one. */
#include "tui/picker/picker.h"

#include "base/datafile.h"
#include "tui/picker/core_chooser.h"

static void ask_for_items(struct picker *picker, const char *text);

static void take_items(const char *text, void *context)
{
    struct picker *picker = context;
    if (*text && !picker_apply(picker, picks_items_with(picker_picks(picker, NULL), text))) {
        ask_for_items(picker, text);
    }
}

static void ask_for_items(struct picker *picker, const char *text)
{
    app_open_dialog(picker->app, prompt_new("Add, as for -e", text,
                                            (struct dialog_handlers){take_items, NULL, picker}));
}

static void ask_for_name(struct picker *picker, const char *name);

static void save(const char *name, void *context)
{
    struct picker *picker = context;
    struct set *set = picks_to_set(picker_picks(picker, NULL), name);
    g_autoptr(GError) error = NULL;
    if (!set_save(set, &error)) {
        app_complain(picker->app, error);
        ask_for_name(picker, name);
    } else {
        /* After counting has ended a switch would fail, and the set has the same rows anyway. */
        if (!picker_is_counting(picker) || watch_is_live(picker->app->watch)) {
            g_autofree char *item = g_strconcat("@", name, NULL);
            picker_switch(picker, item);
        }
        picker_keep(picker);
        picker->revision++;
        g_autofree char *path = datafile_find_user(SET_FOLDER, name);
        if (picker->draft->machine.is_host) {
            app_say(picker->app, "Saved as %s; hwtop -s %s counts it", path, name);
        } else {
            app_say(picker->app, "Saved as %s; copy it over, and run hwtop -s %s.ini", path, name);
        }
    }
    set_free(set);
}

static void take_name(const char *name, void *context)
{
    struct picker *picker = context;
    g_autofree char *path = datafile_find_user(SET_FOLDER, name);
    if (!path && !datafile_find_builtin(SET_FOLDER, name)) {
        save(name, picker);
        return;
    }
    g_autofree char *question =
        g_strdup_printf("Replace %s set %s?", path ? "your" : "the built-in", name);
    app_open_dialog(picker->app,
                    question_new(question, name, (struct dialog_handlers){save, NULL, picker}));
}

static void ask_for_name(struct picker *picker, const char *name)
{
    app_open_dialog(picker->app, prompt_new("Save as set", name,
                                            (struct dialog_handlers){take_name, NULL, picker}));
}

/* Offers the name of the user's own set that is being edited. */
static void begin_saving(struct picker *picker)
{
    const char *name = picker->draft->set_name;
    g_autofree char *path = name ? datafile_find_user(SET_FOLDER, name) : NULL;
    if (picker_picks(picker, NULL)->selection->rows->len == 0) {
        app_say(picker->app, "There is nothing to save: Space picks an event");
    } else {
        ask_for_name(picker, path ? name : "");
    }
}

static bool feed_quit_question(struct dialog *dialog, const struct key_input *input)
{
    struct picker *picker = dialog->handlers.context;
    struct core_picks *unsaved = picker_find_unsaved(picker);
    if (input->key == 'y' || input->key == 'Y' || input->action == ACTION_QUIT) {
        picker->app->end.by_key = picker->app->is_done = true;
    } else if (input->key == 's' && unsaved) {
        picker->draft = unsaved;
        picker->shows_all &= unsaved == picker->own;
        picker->revision++;
        begin_saving(picker);
    }
    return false;
}

bool picker_ask_to_quit(struct picker *picker)
{
    const struct core_picks *unsaved = picker_find_unsaved(picker);
    if (!unsaved) {
        return false;
    }
    g_autofree char *question = g_strdup_printf(
        "Quit and drop the picks for %s? s saves them",
        unsaved->machine.is_host ? "this machine" : unsaved->machine.types[0].core->title);
    struct dialog *dialog = question_new(question, "", (struct dialog_handlers){.context = picker});
    dialog->feed = feed_quit_question;
    app_open_dialog(picker->app, dialog);
    return true;
}

bool picker_act(struct picker *picker, const struct key_input *input)
{
    switch (input->action) {
    case ACTION_CORE:
        core_chooser_open(picker);
        return true;
    case ACTION_ADD:
        ask_for_items(picker, "");
        return true;
    case ACTION_SAVE:
        begin_saving(picker);
        return true;
    default:
        return false;
    }
}
