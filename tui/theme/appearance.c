#include "tui/theme/appearance.h"

#include "base/datafile.h"
#include "tui/theme/palette.h"

#define FALLBACK "dark"
#define COLORLESS "monochrome"

bool appearance_load(struct app *app, GError **error)
{
    const char *given = app->options->theme;
    const char *no_color = g_getenv("NO_COLOR");
    const char *name = given ? given : no_color && *no_color ? COLORLESS : app->settings.theme;
    g_autoptr(GError) cause = NULL;
    if (theme_load(&app->theme, name, &cause)) {
        return true;
    }
    if (cause->code == HWTOP_ERROR_USAGE) {
        if (given) {
            return error_usage(error, "%s", cause->message);
        }
        settings_prefix_theme_error(&app->settings, &cause);
    }
    app_complain(app, cause);
    return theme_load_builtin(&app->theme, no_color && *no_color ? COLORLESS : FALLBACK, error);
}

void appearance_apply(struct app *app)
{
    if (!palette_has_colors()) {
        theme_load_builtin(&app->theme, COLORLESS, NULL);
    }
    palette_apply(&app->theme);
}

static bool try_theme(struct app *app, const char *name)
{
    g_autoptr(GError) error = NULL;
    if (!theme_load(&app->theme, name, &error)) {
        app_complain(app, error);
        return false;
    }
    appearance_apply(app);
    return true;
}

static void preview(const char *name, void *context)
{
    try_theme(context, name);
}

static void keep(const char *name, void *context)
{
    g_autoptr(GError) error = NULL;
    if (try_theme(context, name) && !settings_save("theme", name, &error)) {
        app_complain(context, error);
    }
}

void appearance_choose(struct app *app)
{
    struct dialog *dialog =
        chooser_new("Theme", app->theme.name, (struct dialog_handlers){keep, preview, app});
    g_auto(GStrv) names = datafile_names("themes");
    for (char **name = names; *name; name++) {
        struct theme theme;
        chooser_add(dialog, *name, theme_load(&theme, *name, NULL) ? theme.title : "broken");
    }
    app_open_dialog(app, dialog);
}
