#include "tui/app/export.h"

#include "backend/export/table_text.h"
#include "backend/files/recording/recorder.h"
#include "base/file.h"

static void ask_for_name(struct app *app, const char *name);

static char *path_of(const char *name)
{
    return g_str_has_prefix(name, "~/") ? g_build_filename(g_get_home_dir(), name + 2, NULL)
                                        : g_strdup(name);
}

static enum format format_of(const struct app *app, const char *name)
{
    return view_table[app->front]->append_stacks ? format_of_stacks_file(name) : FORMAT_TSV;
}

static void write_file(const char *name, void *context)
{
    struct app *app = context;
    g_autofree char *path = path_of(name);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free);
    const enum format format = format_of(app, name);
    if (format == FORMAT_TSV) {
        table_text_append(text, app->export, FORMAT_TSV, 0);
    } else if (!view_table[app->front]->append_stacks(app_front(app), text, format, notices)) {
        app_say(app, "There is nothing to export here");
        return;
    }
    const int stream = file_find_stream(path);
    if (!(stream >= 0 ? file_write_all(stream, name, text->str, text->len, &error)
                      : file_replace(path, text->str, text->len, &error))) {
        app_complain(app, error);
        ask_for_name(app, name);
        return;
    }
    const size_t rows = app->export->row_count;
    if (format == FORMAT_TSV) {
        app_say(app, "Exported %zu row%s to %s", rows, rows == 1 ? "" : "s", name);
    } else {
        app_say(app, "Exported the stacks to %s%s%s", name, notices->len > 0 ? "; " : "",
                notices->len > 0 ? ((const struct notice *)notices->pdata[0])->text : "");
    }
    g_clear_pointer(&app->export, table_free);
}

/* What the file is, if an export must never replace it; else NULL. */
static const char *find_obstacle(const struct app *app, const char *path)
{
    for (const char *const *file = app->options->files; file && *file; file++) {
        if (file_is_same(path, *file)) {
            return "being replayed";
        }
    }
    return recorder_is_recording(path) ? "a recording" : NULL;
}

static void take_name(const char *name, void *context)
{
    g_autofree char *path = path_of(name);
    const char *obstacle = find_obstacle(context, path);
    if (!*name) {
        app_say(context, "Nothing was exported: the name is empty");
    } else if (obstacle) {
        g_autoptr(GError) error = NULL;
        error_failed(&error, "%s is %s; give the export another name", name, obstacle);
        app_complain(context, error);
        ask_for_name(context, name);
    } else if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && file_find_stream(path) < 0) {
        g_autofree char *question = g_strdup_printf("Overwrite %s? It exists.", name);
        app_open_dialog(context, question_new(question, name,
                                              (struct dialog_handlers){write_file, NULL, context}));
    } else {
        write_file(name, context);
    }
}

static void ask_for_name(struct app *app, const char *name)
{
    app_open_dialog(app,
                    prompt_new("Export to", name, (struct dialog_handlers){take_name, NULL, app}));
}

void export_begin(struct app *app)
{
    const struct view_ops *ops = view_table[app->front];
    g_clear_pointer(&app->export, table_free);
    app->export = ops->table(app_front(app));
    if (!app->export) {
        app_say(app, "There is nothing to export here");
        return;
    }
    g_autofree char *view = g_strdelimit(g_ascii_strdown(ops->title, -1), " ", '-');
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    const bool is_graph = app_situation(app, app->front) & WHEN_FLAME;
    g_autofree char *name = g_strdup_printf("hwtop-%s-%s.%s", view, time, is_graph ? "svg" : "tsv");
    if (ops->append_stacks) {
        app_say(app,
                "The ending chooses: .tsv for the rows; .svg, .folded or .pprof for the stacks");
    }
    ask_for_name(app, name);
}
