#include "tui/widgets/counter_panel.h"

#include "backend/perf/modifiers.h"
#include "eventdb/browser/describe.h"
#include "eventdb/planner/split.h"
#include "eventdb/selection/item.h"
#include "tui/widgets/paragraph.h"

enum {
    NUMBER_WIDTH = 3,
    COVERAGE_WIDTH = 4,
    MARGIN = NUMBER_WIDTH + COVERAGE_WIDTH + 2,
    LEAST_CELL_WIDTH = 12,
    MOST_COLUMNS = 12,
    TEXT_SIZE = 160,
    MOST_REFUSALS = 3,
    /* Further fixed counters, such as Intel's top-down shares, are shown only when in use. */
    MOST_FREE_FIXED = 4,
};

/* Cells of equal width, which flow over as many lines as a group needs. No name is cut, so that no
 * two can look alike: a long one takes several cells, or lines. */
struct grid {
    struct page *page;
    const struct picks *picks;
    int cell_width, columns;
    int column;
    size_t wide_cells; /* those that took several */
    bool has_brackets, has_legend;
};

/* Where the next cell starts; on a new line, unless this one has room for `width` and a gap. */
static int take_cell(struct grid *grid, int width)
{
    const int cells = MIN(width / grid->cell_width + 1, grid->columns);
    if (grid->column + cells > grid->columns) {
        page_add_line(grid->page);
        grid->column = 0;
    }
    grid->column += cells;
    return MARGIN + (grid->column - cells) * grid->cell_width;
}

/* A pick has ROLE_VALUE. Among a hardware group's offers, it has its mark from the lists too. */
static void add_cell(struct grid *grid, const struct plan_group *group, const char *counter,
                     enum role role, const char *text)
{
    const bool is_picked = role == ROLE_VALUE;
    const char *mark = !group->hardware_group ? "" : is_picked ? "✓" : " ";
    g_autofree char *label = g_strconcat(mark, counter, " ", NULL);
    const int indent = draw_width(label), width = indent + draw_width(text);
    const int x = take_cell(grid, width);
    grid->wide_cells += width >= grid->cell_width;
    page_put(grid->page, x, indent, is_picked ? ROLE_ACCENT : ROLE_DIM, label);
    const int room = MAX(grid->page->width - x - indent, 1);
    for (bool is_first = true; *text; is_first = false) {
        const char *start = text;
        g_autofree char *part = g_strndup(start, paragraph_take_line(&text, room));
        if (!is_first) {
            page_add_line(grid->page);
        }
        page_put(grid->page, x + indent, draw_width(part), role, part);
    }
}

/* Without the PMU, which the group's remark names where there are several. */
static void add_event(struct grid *grid, const struct plan_group *group, const char *counter,
                      const struct selected_event *selected)
{
    g_autofree char *name = item_with_modifiers(selected->event->name, &selected->modifiers);
    add_cell(grid, group, counter, ROLE_VALUE, name);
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

/* An event that the group has several times is offered on the first of its counters. */
static bool is_offered(const struct hardware_group *group, size_t counter, uint64_t used)
{
    const struct event *event = counter < group->event_count ? group->events[counter] : NULL;
    const uint64_t earlier = (UINT64_C(1) << counter) - 1;
    return event && !(hardware_group_counters(group, event) & (used | earlier));
}

/* In a hardware group a free counter can take just one event, which is named in brackets. */
static void add_free_counter(struct grid *grid, const struct plan_group *group, const char *name,
                             size_t counter, uint64_t used)
{
    const struct hardware_group *hardware = group->hardware_group;
    if (group->blocked >> counter & 1) {
        add_cell(grid, group, name, ROLE_DIM, "blocked");
    } else if (!hardware) {
        add_cell(grid, group, name, ROLE_DIM, "free");
    } else if (hardware_group_is_refused(hardware, used | UINT64_C(1) << counter)) {
        add_cell(grid, group, name, ROLE_WARNING, "Linux refuses");
    } else if (is_offered(hardware, counter, used)) {
        g_autofree char *offer = g_strdup_printf("(%s)", hardware->events[counter]->name);
        add_cell(grid, group, name, ROLE_DIM, offer);
        grid->has_brackets = true;
    } else {
        add_cell(grid, group, name, ROLE_DIM, "unused");
    }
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
            add_event(grid, group, name, placed);
        } else if (!group->pinned && is_held) {
            add_cell(grid, group, name, ROLE_DIM, "held");
        } else if (!group->pinned && counter < general + MOST_FREE_FIXED) {
            add_free_counter(grid, group, name, (size_t)counter, used);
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
    } else if (group->resource == PLAN_BREAKPOINTS && group->coverage == 0) {
        g_strlcpy(remark, "breakpoints cannot take turns", sizeof remark);
    } else if (group->blocked) {
        g_strlcpy(remark,
                  group->blocked == UINT64_MAX ? "in no hardware group, so it runs alone"
                                               : "an event needs the general counters to itself",
                  sizeof remark);
    } else if (group->resource == PLAN_UNLIMITED) {
        g_strlcpy(remark, machine->types[0].core->simulated ? "simulated" : "no counter needed",
                  sizeof remark);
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
        if (group->coverage == 0 || picks->plan->placements[i].counter == PLAN_NO_COUNTER) {
            add_event(grid, group, NULL, placed_event(picks, i));
        }
    }
    add_remark(grid, group);
    if (grid->has_brackets && !grid->has_legend) {
        grid->has_legend = true;
        page_add_paragraph(grid->page, NULL, MARGIN, ROLE_DIM,
                           "(NAME) is not picked; this group has room for it");
    }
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

static struct grid add_groups(struct page *page, const struct picks *picks, int columns)
{
    const struct plan *plan = picks->plan;
    const struct core *core = picks->machine->types[0].core;
    struct grid grid = {.page = page,
                        .picks = picks,
                        .cell_width = MAX((page->width - MARGIN + 1) / columns, 1),
                        .columns = columns};
    if (!uses_core_counters(plan) && !machine_lacks_pmu(picks->machine) && !core->simulated &&
        !core->counters_assumed) {
        add_group(&grid, "", &(struct plan_group){.resource = PLAN_CORE, .coverage = 1});
        g_autofree char *rule =
            g_strdup_printf("Only the events of one hardware group run together; Sets lists all %u",
                            core->groups->len);
        page_add_paragraph(page, NULL, MARGIN, ROLE_DIM, core->groups->len > 0 ? rule : "");
    }
    for (size_t i = 0; i < plan->group_count; i++) {
        g_autofree char *number = g_strdup_printf("%zu", i + 1);
        add_group(&grid, number, &plan->groups[i]);
    }
    return grid;
}

/* The number that gives the fewest lines, and of those the straightest columns. */
static int choose_columns(int width, const struct picks *picks)
{
    const int most = CLAMP((width - MARGIN + 1) / LEAST_CELL_WIDTH, 1, MOST_COLUMNS);
    int best = 1;
    size_t least_lines = SIZE_MAX, least_wide = 0;
    for (int columns = most; columns > 0; columns--) {
        struct page *trial = page_new();
        trial->width = width;
        const size_t wide = add_groups(trial, picks, columns).wide_cells;
        const size_t lines = trial->starts->len;
        page_free(trial);
        if (lines < least_lines || (lines == least_lines && wide <= least_wide)) {
            best = columns;
            least_lines = lines;
            least_wide = wide;
        }
    }
    return best;
}

/* Why Linux would not count a row that has its counters, or NULL. Free with g_free. */
static char *find_refusal(const struct picks *picks, const struct row *row)
{
    if (picks->stored) {
        return NULL;
    }
    const char *refusal = modifiers_refusal_for_row(picks->selection, row);
    return refusal || !picks->machine->is_host ? g_strdup(refusal)
                                               : describe_row_obstacle(picks->selection, row);
}

/* Warns of the first few rows that Linux would refuse. Returns how many rows cannot be counted. */
static size_t add_refusals(struct page *page, const struct picks *picks)
{
    size_t unplaced = 0, refused = 0;
    for (size_t i = 0; i < picks->plan->row_count; i++) {
        const struct row *row = selection_row(picks->selection, i);
        if (row->optional) {
            continue;
        }
        if (row->unavailable || plan_row_coverage(picks->selection, picks->plan, i) == 0) {
            unplaced++;
            continue;
        }
        g_autofree char *refusal = find_refusal(picks, row);
        if (refusal && refused++ < MOST_REFUSALS) {
            g_autofree char *text = g_strdup_printf("%s: %s", row->name, refusal);
            page_add_paragraph(page, "Warning", MARGIN, ROLE_WARNING, text);
        }
    }
    return unplaced + refused;
}

size_t counter_panel_lay_out(struct page *page, const struct picks *picks)
{
    const size_t uncountable = add_refusals(page, picks);
    const struct plan *plan = picks->plan;
    for (size_t i = 0; i < plan->warnings->len; i++) {
        page_add_paragraph(page, "Warning", MARGIN, ROLE_WARNING, plan->warnings->pdata[i]);
    }
    g_autofree char *split = split_summarize(picks->selection, plan);
    page_add_paragraph(page, "Warning", MARGIN, ROLE_WARNING, split ? split : "");
    add_groups(page, picks, choose_columns(page->width, picks));
    return uncountable;
}

void counter_panel_draw_title(struct area line, const struct picks *picks, size_t uncountable)
{
    const struct machine *machine = picks->machine;
    const struct plan *plan = picks->plan;
    draw_rule(line, "Counters");
    line = area_rows(line, 0, 1);
    area_take_left(&line, (int)sizeof "- Counters ");
    if (picks->selection->rows->len == 0) {
        draw_put(&line, ROLE_DIM, " nothing is picked ");
    } else if (plan_turn_count(plan) > 1) {
        draw_format(&line, ROLE_WARNING, " %zu groups take turns ", plan_turn_count(plan));
        if (uncountable > 0) {
            draw_format(&line, ROLE_WARNING, "· %zu cannot be counted ", uncountable);
        }
    } else if (uncountable > 0) {
        draw_format(&line, ROLE_WARNING, " %zu cannot be counted ", uncountable);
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
