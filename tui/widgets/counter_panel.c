#include "tui/widgets/counter_panel.h"

#include "eventdb/selection/item.h"

enum {
    NUMBER_WIDTH = 3,
    COVERAGE_WIDTH = 4,
    MARGIN = NUMBER_WIDTH + COVERAGE_WIDTH + 2,
    LEAST_CELL_WIDTH = 17,
    MOST_CELL_WIDTH = 40,
    TEXT_SIZE = 160,
    /* Further fixed counters, such as Intel's top-down shares, are shown only when in use. */
    MOST_FREE_FIXED = 4,
};

/* Cells of equal width, which flow over as many lines as a group needs. */
struct grid {
    struct page *page;
    const struct picks *picks;
    int cell_width, columns;
    int column;
};

/* Where the next cell starts; on a new line, unless this one has room for `width`. */
static int take_cell(struct grid *grid, int width)
{
    if (grid->column > 0 && (grid->columns - grid->column) * grid->cell_width < width) {
        page_add_line(grid->page);
        grid->column = 0;
    }
    return MARGIN + grid->column++ * grid->cell_width;
}

static void add_cell(struct grid *grid, const char *counter, enum role role, const char *text)
{
    const int x = take_cell(grid, 1);
    const int indent = counter ? draw_width(counter) + 1 : 0;
    if (counter) {
        page_put(grid->page, x, indent, ROLE_ACCENT, counter);
    }
    page_put(grid->page, x + indent, grid->cell_width - indent - 1, role, text);
}

/* Without the PMU, which the group's remark names where there are several. Free with g_free. */
static char *short_name(const struct selected_event *selected)
{
    return item_with_modifiers(selected->event->name, &selected->modifiers);
}

static void add_event(struct grid *grid, const char *counter, const struct selected_event *selected)
{
    g_autofree char *name = short_name(selected);
    add_cell(grid, counter, counter ? ROLE_VALUE : ROLE_TEXT, name);
}

static void start_group(struct grid *grid, const char *number, double coverage)
{
    char share[TEXT_SIZE];
    g_snprintf(share, sizeof share, "%3.0f%%", 100 * coverage);
    page_add_line(grid->page);
    page_put(grid->page, 0, NUMBER_WIDTH, ROLE_HEADING, number);
    page_put(grid->page, NUMBER_WIDTH, COVERAGE_WIDTH,
             coverage == 1  ? ROLE_GOOD
             : coverage > 0 ? ROLE_WARNING
                            : ROLE_ERROR,
             share);
    grid->column = 0;
}

static const struct selected_event *placed_event(const struct picks *picks, size_t placement)
{
    return selection_event(picks->selection, picks->plan->placements[placement].event);
}

/* The event on that counter, or NULL. A paired event also takes the counter after its own. */
static const struct selected_event *event_on_counter(const struct picks *picks,
                                                     const struct plan_group *group, int counter)
{
    for (size_t i = group->first; i < group->first + group->count; i++) {
        const int own = picks->plan->placements[i].counter;
        if (own != PLAN_NO_COUNTER &&
            (own == counter || (own + 1 == counter && placed_event(picks, i)->event->paired))) {
            return placed_event(picks, i);
        }
    }
    return NULL;
}

/* In a hardware group a free counter can take just one event, which is named in brackets. */
static void add_free_counter(struct grid *grid, const char *name,
                             const struct hardware_group *group, size_t counter, uint64_t used)
{
    if (group && hardware_group_is_refused(group, used | UINT64_C(1) << counter)) {
        add_cell(grid, name, ROLE_WARNING, "Linux refuses");
        return;
    }
    const struct event *offer =
        group && counter < group->event_count ? group->events[counter] : NULL;
    g_autofree char *text =
        offer ? g_strdup_printf("(%s)", offer->name) : g_strdup(group ? "unused" : "free");
    add_cell(grid, name, ROLE_DIM, text);
}

static void add_counters(struct grid *grid, const struct plan_group *group)
{
    const struct machine *machine = grid->picks->machine;
    const struct core *core = machine->types[group->core_type].core;
    const bool is_core = group->resource != PLAN_BREAKPOINTS;
    const int count = (int)(is_core ? core->counter_count : machine->breakpoint_slots);
    const int general = is_core ? (int)core->general_count : count;
    uint64_t used = group->held;
    for (int counter = 0; counter < count; counter++) {
        used |= (uint64_t)(event_on_counter(grid->picks, group, counter) != NULL) << counter;
    }
    for (int counter = 0; counter < count; counter++) {
        const struct selected_event *placed = event_on_counter(grid->picks, group, counter);
        const bool is_held = group->held >> counter & 1;
        g_autofree char *name = plan_counter_name(grid->picks->selection, group, counter);
        if (placed) {
            add_event(grid, name, placed);
        } else if (!group->pinned && is_held) {
            add_cell(grid, name, ROLE_DIM, "held");
        } else if (!group->pinned && counter < general + MOST_FREE_FIXED) {
            add_free_counter(grid, name, group->hardware_group, (size_t)counter, used);
        }
    }
}

static bool is_on_core(const struct plan_group *group)
{
    return group->resource == PLAN_CORE || group->resource == PLAN_CORE_TIME;
}

static void add_remark(struct grid *grid, const struct plan_group *group)
{
    const struct hardware_group *hardware = group->hardware_group;
    const struct machine *machine = grid->picks->machine;
    char remark[TEXT_SIZE] = "";
    if (hardware) {
        g_snprintf(remark, sizeof remark, "hardware group %s%s%s", hardware->id,
                   *hardware->title ? " " : "", hardware->title);
    } else if (is_on_core(group) && machine->type_count > 1) {
        g_snprintf(remark, sizeof remark, "%son %s", group->pinned ? "pinned " : "",
                   machine->types[group->core_type].pmu);
    } else if (group->pinned) {
        g_strlcpy(remark, "pinned", sizeof remark);
    } else if (group->resource == PLAN_UNLIMITED) {
        g_strlcpy(remark, "(no counters)", sizeof remark);
    }
    if (*remark) {
        const int x = take_cell(grid, draw_width(remark));
        page_put(grid->page, x, grid->page->width - x, ROLE_DIM, remark);
    }
}

static void add_group(struct grid *grid, const char *number, const struct plan_group *group)
{
    const struct picks *picks = grid->picks;
    const struct core *core = picks->machine->types[group->core_type].core;
    start_group(grid, number, group->coverage);
    if (group->coverage > 0 &&
        (group->resource == PLAN_BREAKPOINTS || (is_on_core(group) && !core->counters_assumed))) {
        add_counters(grid, group);
    }
    for (size_t i = group->first; i < group->first + group->count; i++) {
        if (picks->plan->placements[i].counter == PLAN_NO_COUNTER) {
            add_event(grid, NULL, placed_event(picks, i));
        }
    }
    add_remark(grid, group);
}

static bool uses_core_counters(const struct plan *plan)
{
    for (size_t i = 0; i < plan->group_count; i++) {
        if (plan->groups[i].resource == PLAN_CORE) {
            return true;
        }
    }
    return false;
}

static struct grid make_grid(struct page *page, const struct picks *picks)
{
    int wanted = LEAST_CELL_WIDTH;
    for (size_t i = 0; i < picks->plan->placement_count &&
                       picks->plan->placements[i].group < picks->plan->group_count;
         i++) {
        g_autofree char *name = short_name(placed_event(picks, i));
        const int width = draw_width(name);
        wanted = MAX(wanted, MIN(width + (int)sizeof "0 ", MOST_CELL_WIDTH));
    }
    const int room = MAX(page->width - MARGIN + 1, 1);
    const int whole = MAX(room / wanted, 1);
    /* To save a line in each group, it is worth cutting the end off the longest names. */
    const int counters = (int)picks->machine->types[0].core->counter_count;
    const bool saves_line = (counters + whole) / (whole + 1) < (counters + whole - 1) / whole;
    const int columns = whole + (saves_line && room / (whole + 1) >= wanted * 5 / 6);
    return (struct grid){page, picks, room / columns, columns, 0};
}

void counter_panel_lay_out(struct page *page, const struct picks *picks)
{
    const struct plan *plan = picks->plan;
    const struct core *core = picks->machine->types[0].core;
    struct grid grid = make_grid(page, picks);
    for (size_t i = 0; i < plan->warnings->len; i++) {
        page_add_paragraph(page, "Warning", MARGIN, ROLE_WARNING, plan->warnings->pdata[i]);
    }
    if (!uses_core_counters(plan) && !machine_lacks_pmu(picks->machine) && !core->simulated &&
        !core->counters_assumed) {
        add_group(&grid, "", &(struct plan_group){.resource = PLAN_CORE, .coverage = 1});
    }
    for (size_t i = 0; i < plan->group_count; i++) {
        g_autofree char *number = g_strdup_printf("%zu", i + 1);
        add_group(&grid, number, &plan->groups[i]);
    }
}

void counter_panel_draw_title(struct area line, const struct picks *picks)
{
    const struct machine *machine = picks->machine;
    const struct plan *plan = picks->plan;
    draw_rule(line, "Counters");
    line = area_rows(line, 0, 1);
    area_take_left(&line, (int)sizeof "- Counters ");
    if (picks->selection->rows->len == 0) {
        draw_put(&line, ROLE_DIM, " nothing is picked ");
    } else if (plan->pass_count > 1) {
        draw_format(&line, ROLE_WARNING, " %zu groups take turns ", plan->pass_count);
    } else if (plan->warnings->len == 0) {
        draw_put(&line, ROLE_GOOD, " all fit at once ");
    }
    if (machine_lacks_pmu(machine)) {
        draw_put(&line, ROLE_DIM, "· no PMU, so no hardware events ");
    } else if (machine->has_watchdog) {
        draw_put(&line, ROLE_DIM, "· the NMI watchdog holds one ");
    } else if (machine->types[0].core->counters_assumed && !machine->types[0].core->simulated &&
               !machine->types[0].found.general) {
        draw_put(&line, ROLE_DIM, "· their number is assumed ");
    }
}
