/* hwtop alone: the machine's processes, to choose one from. */
#include "tui/app/app.h"
#include "tui/views/process_line.h"
#include "tui/views/process_table.h"
#include "tui/widgets/labels.h"
#include "tui/widgets/paragraph.h"

#include <math.h>

enum {
    /* The first tick opens counters for the busiest processes, and the second reads them. */
    EARLY_TICKS = 2,
    MAX_SHOWN = 256,
    NOTES_FROM_HEIGHT = 10,
    NOTICE_MAX_LINES = 2,
};

struct processes_view {
    struct view view;
    struct list list;
    struct process_table table;
    uint64_t followed; /* the key of the process that the cursor stays on; 0: it stays at the top */
    unsigned early_ticks;
};

static struct process *chosen(const struct processes_view *own)
{
    return own->list.count > 0 ? process_table_line(&own->table, own->list.cursor)->process : NULL;
}

static void arrange(struct processes_view *own)
{
    process_table_arrange(&own->table, own->view.query, own->list.sort_column,
                          own->list.descending);
    list_set_count(&own->list, own->table.lines->len);
    for (size_t i = 0; i < own->list.count; i++) {
        const struct process_line *line = process_table_line(&own->table, i);
        if (own->followed ? line->process->key == own->followed : line->matches) {
            list_move_to(&own->list, i);
            return;
        }
    }
}

static void scan(struct processes_view *own)
{
    g_autoptr(GError) error = NULL;
    if (!processes_scan(own->table.processes, &error)) {
        app_complain(own->view.app, error);
    }
}

static void tick(struct view *view)
{
    struct processes_view *own = (struct processes_view *)view;
    const struct list *list = &own->list;
    scan(own);
    if (own->table.counters) {
        /* Read before sorting, which may be by count; the lines then on screen are counted next. */
        process_counters_read(own->table.counters, own->table.processes);
    }
    arrange(own);
    if (own->table.counters) {
        pid_t shown[MAX_SHOWN];
        const size_t room = (size_t)MIN(list->body.height, MAX_SHOWN);
        size_t count = 0;
        for (; count < room && list->top + count < list->count; count++) {
            shown[count] = process_table_line(&own->table, list->top + count)->process->pid;
        }
        process_counters_choose(own->table.counters, own->table.processes, shown, count);
    }
    if (own->early_ticks > 0 && --own->early_ticks > 0) {
        app_hurry(view->app);
    }
}

static void init(struct view *view)
{
    struct processes_view *own = (struct processes_view *)view;
    own->table.processes = processes_new();
    own->table.lines = g_array_new(false, false, sizeof(struct process_line));
    own->list = (struct list){.draw_row = process_line_draw,
                              .context = &own->table,
                              .columns = own->table.columns,
                              .sortable = true};
    view->list = &own->list;
}

static void clear(struct view *view)
{
    struct processes_view *own = (struct processes_view *)view;
    g_array_unref(own->table.lines);
    processes_free(own->table.processes);
}

static void enter(struct view *view)
{
    struct processes_view *own = (struct processes_view *)view;
    const struct app *app = view->app;
    g_autoptr(GError) error = NULL;
    process_table_set_counters(&own->table, process_counters_new(app->options->machine,
                                                                 (const char *const *)app->items,
                                                                 app->options->method, &error));
    if (error) {
        app_complain(view->app, error);
    }
    if (own->list.column_count != own->table.column_count) {
        own->list.column_count = own->table.column_count;
        own->list.sort_column = FIELD_CPU;
        own->list.descending = true;
    }
    scan(own);
    arrange(own);
    own->early_ticks = EARLY_TICKS;
    app_hurry(view->app);
}

/* The list's counters would compete with those of the process that is opened. */
static void leave(struct view *view)
{
    process_table_set_counters(&((struct processes_view *)view)->table, NULL);
}

static void draw_notes(struct processes_view *own, struct area *area)
{
    const struct process_counters *counters = own->table.counters;
    const char *notice = counters && counters->notice ? counters->notice->text : NULL;
    if (notice) {
        const int height = MIN(paragraph_height(notice, area->width - 2), NOTICE_MAX_LINES);
        struct area lines = area_inset(area_take_top(area, height), 1);
        paragraph_draw(&lines, ROLE_WARNING, notice);
    }
    struct area line = area_inset(area_take_bottom(area, 1), 1);
    struct process *process = chosen(own);
    if (process) {
        const char *refusal = counters ? process_counters_refusal(counters, process) : NULL;
        draw_put(&line, ROLE_WARNING, refusal ? "Not counted: " : "");
        draw_text(line, ROLE_DIM, refusal ? refusal : process_command(process));
    }
}

static void draw(struct view *view, struct area area)
{
    struct processes_view *own = (struct processes_view *)view;
    if (area.height >= NOTES_FROM_HEIGHT) {
        draw_notes(own, &area);
    }
    list_draw(&own->list, area);
    if (own->list.count == 0) {
        paragraph_draw_centered(own->list.body, ROLE_DIM, "No process matches");
    }
}

static void attach(struct processes_view *own, const struct process *process)
{
    struct app *app = own->view.app;
    g_autoptr(GError) error = NULL;
    own->followed = process->key;
    if (own->table.counters) {
        process_counters_release(own->table.counters);
    }
    if (!process_is_alive(process)) {
        app_say(app, "Process %d has ended", process->pid);
    } else if (!app_attach(app, process->pid, &error)) {
        app_complain(app, error);
    }
}

static bool act(struct view *view, const struct key_input *input)
{
    struct processes_view *own = (struct processes_view *)view;
    if (input->action == ACTION_OPEN && chosen(own)) {
        attach(own, chosen(own));
        return true;
    }
    if (input->action == ACTION_TREE || input->action == ACTION_KERNEL_THREADS) {
        bool *flag = input->action == ACTION_TREE ? &own->table.is_tree : &own->table.shows_kernel;
        *flag = !*flag;
        arrange(own);
        return true;
    }
    const enum list_result result = list_act(&own->list, input);
    if (result == LIST_SORTED) {
        own->followed = 0;
        arrange(own);
    } else if (result == LIST_MOVED && chosen(own)) {
        own->followed = input->action == ACTION_FIRST ? 0 : chosen(own)->key;
    }
    return result != LIST_IGNORED;
}

/* Clearing a search leaves the cursor on what it found. */
static void search(struct view *view)
{
    struct processes_view *own = (struct processes_view *)view;
    own->followed = !*view->query && chosen(own) ? chosen(own)->key : 0;
    arrange(own);
}

static struct table *export(struct view *view)
{
    return process_table_export(&((struct processes_view *)view)->table);
}

static void describe(struct view *view, struct area *line)
{
    const struct processes_view *own = (struct processes_view *)view;
    const GPtrArray *all = own->table.processes->all;
    unsigned count = 0;
    double busy = NAN;
    for (guint i = 0; i < all->len; i++) {
        const struct process *process = all->pdata[i];
        count += !process->stat.is_kernel || own->table.shows_kernel;
        busy = isnan(process->cpus_busy) ? busy : fmax(busy, 0) + process->cpus_busy;
    }
    char text[NUMBER_SIZE];
    if (*view->query) {
        draw_format(line, ROLE_PANEL, "%zu of ", own->list.count);
    }
    draw_format(line, ROLE_PANEL, "%u processes", count);
    if (!isnan(busy)) {
        number_print_ratio(text, busy, "");
        draw_format(line, ROLE_PANEL_DIM, " · %s CPUs busy", text);
    }
    draw_format(line, ROLE_PANEL_DIM, " · every %s",
                label_length(text, AXIS_TIME, view->app->interval_ns));
}

const struct view_ops processes_view = {.title = "Processes",
                                        .size = sizeof(struct processes_view),
                                        .init = init,
                                        .clear = clear,
                                        .enter = enter,
                                        .leave = leave,
                                        .draw = draw,
                                        .act = act,
                                        .search = search,
                                        .table = export,
                                        .tick = tick,
                                        .describe = describe};
