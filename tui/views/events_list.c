#include "tui/views/events.h"

#include "base/number.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    JUDGING_MS = 5,
    MEASURED_HITS = 3000,
    LEAST_NAME_WIDTH = 36,
    LEAST_LABEL_WIDTH = 26,
    FOLD_MARK_WIDTH = 2,
    MOST_NAME_WIDTH = 52,
    MOST_DETAIL_WIDTH = 15,
    COUNTERS_SIZE = 64,
    FOLD_LABELS = 8,
};

/* An old verdict stays on screen until the new one is there. */
struct judgement {
    bool is_known, is_current;
    uint8_t verdict;
};

static const struct {
    const char *word, *mark;
    enum role role;
} looks[] = {
    [VERDICT_PICKED] = {"picked", "✓", ROLE_ACCENT},
    [VERDICT_FITS] = {"fits", "", ROLE_GOOD},
    [VERDICT_PART_TIME] = {"part time", "~", ROLE_TEXT},
    [VERDICT_MULTIPLEXES] = {"multiplex", "~", ROLE_WARNING},
    [VERDICT_NOT_HERE] = {"not here", "✗", ROLE_DIM},
    [VERDICT_IMPOSSIBLE] = {"cannot", "✗", ROLE_DIM},
};

enum role events_verdict_role(enum pick_verdict verdict)
{
    return looks[verdict].role;
}

const char *events_verdict_word(enum pick_verdict verdict)
{
    return looks[verdict].word;
}

const char *events_label(const struct listing *item)
{
    /* A metric's title says little more than its name. */
    if (text_list_has("preset metric", item->kind)) {
        return item->description;
    }
    return g_str_equal(item->label, item->name) ? "" : item->label;
}

bool events_core_is_picked_for(const struct picks *picks, const char *core)
{
    const struct machine *machine = picks->machine;
    return machine_find_type(machine, core) < machine->type_count ||
           g_str_equal(core, catalog_generic(machine->catalog)->name);
}

enum pick_verdict events_list_verdict(struct events_list *rows, uint32_t hit)
{
    struct judgement *judgement = &g_array_index(rows->judgements, struct judgement, hit);
    if (!judgement->is_current) {
        const struct listing item = search_hit(rows->search, hit);
        *judgement = (struct judgement){true, true,
                                        events_core_is_picked_for(rows->picks, item.core)
                                            ? picks_verdict(rows->picks, item.name, NULL)
                                            : VERDICT_NOT_HERE};
    }
    return judgement->verdict;
}

static struct judgement judge(struct events_list *rows, uint32_t hit)
{
    const struct judgement *judgement = &g_array_index(rows->judgements, struct judgement, hit);
    if (!judgement->is_current && number_now_ns() > rows->deadline) {
        rows->is_unfinished = true;
    } else {
        events_list_verdict(rows, hit);
    }
    return *judgement;
}

/* Only a unit mask that the picks count can be picked, so the others need no verdict. */
static unsigned count_picked_masks(struct events_list *rows, const struct events_line *fold)
{
    const struct selection *selection = rows->picks->selection;
    unsigned count = 0;
    for (size_t i = 0; i < fold->mask_count; i++) {
        const struct events_line *mask = events_mask_at(&rows->lines, fold, i);
        bool is_counted = false;
        for (size_t k = 0; !is_counted && k < selection->events->len; k++) {
            const struct event *event = selection_event(selection, k)->event;
            is_counted = event && g_str_equal(event->name, mask->name);
        }
        count += is_counted && events_list_verdict(rows, mask->hit) == VERDICT_PICKED;
    }
    return count;
}

static const char *name_of(size_t row, const void *context)
{
    return events_line_at(&((const struct events_list *)context)->lines, row)->name;
}

static const char *core_of(size_t row, const void *context)
{
    const struct events_list *rows = context;
    return search_hit(rows->search, events_line_at(&rows->lines, row)->hit).core;
}

/* A unit mask has its event's name dimmed, so that the masks of one event stand out. */
static void draw_name(const struct events_list *rows, size_t row, struct area cell, enum role role)
{
    const struct events_line *line = events_line_at(&rows->lines, row);
    if (rows->lines.masks->len > 0) {
        const struct area mark = area_take_left(&cell, FOLD_MARK_WIDTH * (1 + line->is_mask));
        draw_text(mark, ROLE_ACCENT, line->mask_count == 0 ? "" : line->is_open ? "▾" : "▸");
    }
    g_autofree char *count =
        line->mask_count > 0 ? g_strdup_printf(" ×%u", line->mask_count) : g_strdup("");
    const struct alike_names names = list_names_on_screen(&rows->list, name_of);
    const int width = MAX(cell.width - draw_width(count), cell.width / 2);
    g_autofree char *name = alike_cut(&names, line->name, width);
    const int taken = draw_aligned(area_columns(cell, 0, width), ALIGN_LEFT, role, name);
    const size_t length = events_stem_length(name);
    g_autofree char *stem = g_strndup(name, name[length] ? length : 0);
    if (draw_width(stem) < taken - 1) {
        draw_text(cell, ROLE_DIM, stem);
    }
    area_take_left(&cell, taken);
    draw_text(cell, ROLE_DIM, count);
}

/* For a fold without an event of its own: the labels or names of its first unit masks. */
static char *join_labels(const struct events_list *rows, const struct events_line *fold)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(fold->mask_count, FOLD_LABELS); i++) {
        const struct listing item =
            search_hit(rows->search, events_mask_at(&rows->lines, fold, i)->hit);
        const char *label = events_label(&item);
        g_string_append_printf(text, "%s%s", i > 0 ? " · " : "",
                               *label ? label : item.name + strlen(fold->name) + 1);
    }
    return g_string_free(text, false);
}

/* Writes "0 1 2 3 fixed0" as "0-3 fixed0". */
static const char *shorten_counters(char out[COUNTERS_SIZE], const char *list)
{
    char *end = NULL;
    const unsigned long first = strtoul(list, &end, 10);
    unsigned long last = first;
    const char *rest = end;
    while (rest != list && *rest == ' ' && strtoul(rest, &end, 10) == last + 1) {
        last++;
        rest = end;
    }
    g_snprintf(out, COUNTERS_SIZE, "%lu-%lu%s", first, last, rest);
    return last > first + 1 ? out : list;
}

/* Returns the verdict that the row's other cells go by. */
static enum pick_verdict draw_verdict(struct events_list *rows, const struct events_line *line,
                                      struct area area)
{
    const struct list *list = &rows->list;
    struct judgement judgement = line->lacks_event ? (struct judgement){0} : judge(rows, line->hit);
    /* An event that needs a unit mask must not make it seem that its masks cannot be picked. */
    judgement.is_known &= line->mask_count == 0 || judgement.verdict != VERDICT_IMPOSSIBLE;
    enum pick_verdict verdict = judgement.is_known ? judgement.verdict : VERDICT_FITS;
    const unsigned hidden = line->is_open ? 0 : count_picked_masks(rows, line);
    g_autofree char *word = hidden > 0
                                ? g_strdup_printf("%u picked", hidden + (verdict == VERDICT_PICKED))
                                : g_strdup(judgement.is_known ? looks[verdict].word : "");
    verdict = hidden > 0 ? VERDICT_PICKED : verdict;
    /* Where there is no room for the verdict's word, a mark stands for it. */
    if (verdict == VERDICT_PICKED || list->spans[EVENTS_FIT].width == 0) {
        list_draw_cell(list, area, EVENTS_MARK, looks[verdict].role, looks[verdict].mark);
    }
    list_draw_cell(list, area, EVENTS_FIT, looks[verdict].role, word);
    return verdict;
}

static void draw_row(const struct list *list, size_t row, struct area area, void *context)
{
    struct events_list *rows = context;
    const struct events_line *line = events_line_at(&rows->lines, row);
    const enum pick_verdict verdict = draw_verdict(rows, line, area);
    if (list->spans[EVENTS_CORE].width > 0) {
        list_draw_name(list, list_cell(list, area, EVENTS_CORE), ROLE_DIM, row, core_of);
    }
    draw_name(rows, row, list_cell(list, area, EVENTS_NAME),
              verdict == VERDICT_PICKED       ? ROLE_ACCENT
              : verdict == VERDICT_IMPOSSIBLE ? ROLE_DIM
                                              : ROLE_VALUE);
    if (line->lacks_event) {
        g_autofree char *labels = join_labels(rows, line);
        list_draw_cell(list, area, EVENTS_LABEL, ROLE_DIM, labels);
        return;
    }
    const struct listing item = search_hit(rows->search, line->hit);
    const bool is_formula = rows->kind == SEARCH_METRICS;
    char counters[COUNTERS_SIZE];
    list_draw_cell(list, area, EVENTS_CODE, ROLE_DIM, is_formula ? item.kind : item.code);
    list_draw_cell(list, area, EVENTS_COUNTERS, ROLE_DIM,
                   is_formula ? item.unit : shorten_counters(counters, item.counters));
    list_draw_cell(list, area, EVENTS_LABEL, verdict == VERDICT_IMPOSSIBLE ? ROLE_DIM : ROLE_TEXT,
                   events_label(&item));
}

void events_list_init(struct events_list *rows)
{
    rows->judgements = g_array_new(false, true, sizeof(struct judgement));
    rows->order = g_array_new(false, false, sizeof(uint32_t));
    events_lines_init(&rows->lines);
    rows->list = (struct list){.draw_row = draw_row,
                               .context = rows,
                               .columns = rows->columns,
                               .column_count = EVENTS_COLUMN_COUNT,
                               .sortable = true};
}

void events_list_clear(struct events_list *rows)
{
    g_array_unref(rows->judgements);
    g_array_unref(rows->order);
    events_lines_clear(&rows->lines);
}

static int widen(int width, const char *text, int most)
{
    const int length = (int)strnlen(text, (size_t)most);
    return MAX(width, length);
}

static void measure_columns(struct events_list *rows, bool names_cores)
{
    const struct search *search = rows->search;
    const size_t count = search_hit_count(search);
    const bool has_events = rows->kind == SEARCH_EVENTS;
    int core = 4, name = 4, code = has_events ? 4 : 6, counters = has_events ? 8 : 4;
    for (size_t i = 0; i < count; i += 1 + count / MEASURED_HITS) {
        const struct listing item = search_hit(search, i);
        core = widen(core, item.core, MOST_DETAIL_WIDTH);
        name = widen(name, item.name, MOST_NAME_WIDTH);
        code = widen(code, item.code, MOST_DETAIL_WIDTH);
        char list[COUNTERS_SIZE];
        counters = widen(counters, has_events ? shorten_counters(list, item.counters) : item.unit,
                         MOST_DETAIL_WIDTH);
    }
    name += rows->lines.masks->len > 0 ? 2 * FOLD_MARK_WIDTH : 0;
    const struct column columns[] = {
        [EVENTS_MARK] = {.title = "#", .width = 1},
        [EVENTS_CORE] = {.title = "core", .width = names_cores ? core : 0},
        [EVENTS_NAME] = {.title = "name", .width = MIN(name, LEAST_NAME_WIDTH), .most = name},
        [EVENTS_FIT] = {"if picked", (int)strlen(looks[VERDICT_MULTIPLEXES].word), .drop = 1},
        [EVENTS_CODE] = {has_events ? "code" : "kind", code, .drop = 3},
        [EVENTS_COUNTERS] = {has_events ? "counters" : "unit", counters, .drop = 4},
        [EVENTS_LABEL] = {has_events ? "label" : "description", LEAST_LABEL_WIDTH, 400, .drop = 2},
    };
    memcpy(rows->columns, columns, sizeof rows->columns);
}

static void open_folds(struct events_list *rows, size_t first, size_t end, bool opens)
{
    const size_t cursor = events_lines_open(&rows->lines, first, end, opens, rows->list.cursor);
    list_set_count(&rows->list, rows->lines.lines->len);
    list_move_to(&rows->list, cursor);
}

/* In an order by another column than the core or the name, an event's unit masks lie apart. */
static void arrange(struct events_list *rows)
{
    rows->awaits_verdicts = false;
    events_table_sort(rows);
    events_lines_build(&rows->lines, rows->search, rows->order,
                       rows->may_fold && rows->list.sort_column <= EVENTS_NAME);
    rows->list.cursor = rows->list.top = 0;
    open_folds(rows, 0, SIZE_MAX, rows->opens_all);
}

void events_list_show(struct events_list *rows, const struct search *search, enum search_kind kind,
                      bool names_cores, bool may_fold, const struct picks *picks)
{
    rows->search = search;
    rows->kind = kind;
    rows->may_fold = may_fold && kind == SEARCH_EVENTS;
    rows->picks = picks;
    rows->list.sort_column = EVENTS_MARK;
    rows->list.descending = false;
    rows->judged_count = 0;
    g_array_set_size(g_array_set_size(rows->judgements, 0), search_hit_count(search));
    arrange(rows);
    measure_columns(rows, names_cores);
}

const struct events_line *events_list_current(const struct events_list *rows)
{
    return rows->list.count > 0 ? events_line_at(&rows->lines, rows->list.cursor) : NULL;
}

void events_list_move_to(struct events_list *rows, const char *name)
{
    const size_t row = events_lines_reveal(&rows->lines, name);
    list_set_count(&rows->list, rows->lines.lines->len);
    list_move_to(&rows->list, row);
}

/* Scrolls the unit masks into view; the list itself keeps their event there. */
static void toggle_fold(struct events_list *rows, struct events_line fold)
{
    struct list *list = &rows->list;
    open_folds(rows, list->cursor, list->cursor + 1, !fold.is_open);
    const size_t end = list->cursor + 1 + (fold.is_open ? 0 : fold.mask_count);
    list->top = MAX(list->top, end - MIN(end, (size_t)list->body.height));
}

bool events_list_act(struct events_list *rows, const struct key_input *input,
                     const struct picks *picks)
{
    const struct events_line *line = events_list_current(rows);
    rows->picks = picks;
    if (input->action == ACTION_OPEN && line && line->mask_count > 0) {
        toggle_fold(rows, *line);
        return true;
    }
    if (input->action == ACTION_TREE) {
        rows->opens_all = !rows->opens_all;
        open_folds(rows, 0, SIZE_MAX, rows->opens_all);
        return true;
    }
    const enum list_result result = list_act(&rows->list, input);
    if (result == LIST_SORTED && rows->list.sort_column == EVENTS_FIT &&
        rows->judged_count < rows->judgements->len) {
        rows->awaits_verdicts = true;
    } else if (result == LIST_SORTED) {
        arrange(rows);
    }
    return result != LIST_IGNORED;
}

void events_list_finish_sort(struct events_list *rows)
{
    if (rows->awaits_verdicts) {
        arrange(rows);
    }
}

/* Judges hits until the deadline, and sorts after the last. */
static void continue_sort(struct events_list *rows)
{
    while (rows->judged_count < rows->judgements->len && number_now_ns() <= rows->deadline) {
        events_list_verdict(rows, rows->judged_count++);
    }
    if (rows->judged_count == rows->judgements->len) {
        arrange(rows);
    }
}

void events_list_invalidate(struct events_list *rows)
{
    rows->judged_count = 0;
    for (size_t i = 0; i < rows->judgements->len; i++) {
        g_array_index(rows->judgements, struct judgement, i).is_current = false;
    }
}

bool events_list_draw(struct events_list *rows, struct area area, const struct picks *picks)
{
    rows->picks = picks;
    rows->deadline = number_now_ns() + JUDGING_MS * NS_PER_MS;
    if (rows->awaits_verdicts) {
        continue_sort(rows);
    }
    rows->is_unfinished = rows->awaits_verdicts;
    list_draw(&rows->list, area);
    return !rows->is_unfinished;
}
