#include "tui/views/events.h"

#include "base/number.h"

#include <stdlib.h>
#include <string.h>

enum {
    JUDGING_MS = 5,
    MEASURED_HITS = 3000,
    LEAST_NAME_WIDTH = 26,
    MOST_NAME_WIDTH = 52,
    MOST_DETAIL_WIDTH = 15,
    COUNTERS_SIZE = 64,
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
    [VERDICT_MULTIPLEXES] = {"multiplex", "~", ROLE_WARNING},
    [VERDICT_NOT_HERE] = {"not here", "✗", ROLE_DIM},
    [VERDICT_IMPOSSIBLE] = {"cannot", "✗", ROLE_DIM},
};

enum role events_verdict_role(enum pick_verdict verdict)
{
    return looks[verdict].role;
}

bool events_core_is_picked_for(const struct picks *picks, const char *core)
{
    const struct machine *machine = picks->machine;
    return machine_find_type(machine, core) < machine->type_count ||
           g_str_equal(core, catalog_generic(machine->catalog)->name);
}

static struct judgement judge(struct events_list *rows, size_t row, const struct listing *item)
{
    struct judgement *judgement = &g_array_index(rows->judgements, struct judgement, row);
    if (!judgement->is_current && number_now_ns() > rows->deadline) {
        rows->is_unfinished = true;
    } else if (!judgement->is_current) {
        *judgement = (struct judgement){true, true,
                                        events_core_is_picked_for(rows->picks, item->core)
                                            ? picks_verdict(rows->picks, item->name, NULL)
                                            : VERDICT_NOT_HERE};
    }
    return *judgement;
}

static const char *name_of(size_t row, const void *context)
{
    return search_hit(((const struct events_list *)context)->search, row).name;
}

/* A unit mask has its event's name dimmed, so that the masks of one event stand out. */
static void draw_name(const struct list *list, size_t row, struct area line,
                      const struct listing *item, enum role role)
{
    struct area cell = list_cell(list, line, EVENTS_NAME);
    const size_t shared = g_str_has_prefix(item->name, item->base) ? strlen(item->base) : 0;
    if (shared > 0) {
        /* The mask is what tells such rows apart, so it is the event's name that is cut. */
        const int room = MAX(cell.width - draw_width(item->name + shared), cell.width / 3);
        draw_text(area_take_left(&cell, MIN(draw_width(item->base), room)), ROLE_DIM, item->base);
        draw_text(cell, role, item->name + shared);
    } else {
        list_draw_name(list, cell, role, row, name_of);
    }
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

static void draw_row(const struct list *list, size_t row, struct area line, void *context)
{
    struct events_list *rows = context;
    const struct listing item = search_hit(rows->search, row);
    const struct judgement judgement = judge(rows, row, &item);
    const enum pick_verdict verdict = judgement.is_known ? judgement.verdict : VERDICT_FITS;
    const bool is_formula = g_str_equal(item.kind, "preset") || g_str_equal(item.kind, "metric");
    char counters[COUNTERS_SIZE];
    /* Where there is no room for the verdict's word, a mark stands for it. */
    if (verdict == VERDICT_PICKED || list->spans[EVENTS_FIT].width == 0) {
        list_draw_cell(list, line, EVENTS_MARK, looks[verdict].role, looks[verdict].mark);
    }
    list_draw_cell(list, line, EVENTS_CORE, ROLE_DIM, item.core);
    draw_name(list, row, line, &item,
              verdict == VERDICT_PICKED       ? ROLE_ACCENT
              : verdict == VERDICT_IMPOSSIBLE ? ROLE_DIM
                                              : ROLE_VALUE);
    list_draw_cell(list, line, EVENTS_FIT, events_verdict_role(verdict),
                   judgement.is_known ? looks[verdict].word : "");
    list_draw_cell(list, line, EVENTS_CODE, ROLE_DIM, is_formula ? item.kind : item.code);
    list_draw_cell(list, line, EVENTS_COUNTERS, ROLE_DIM,
                   is_formula ? item.unit : shorten_counters(counters, item.counters));
    list_draw_cell(list, line, EVENTS_DESCRIPTION,
                   verdict == VERDICT_IMPOSSIBLE ? ROLE_DIM : ROLE_TEXT, item.description);
}

void events_list_init(struct events_list *rows)
{
    rows->judgements = g_array_new(false, true, sizeof(struct judgement));
    rows->list = (struct list){.draw_row = draw_row,
                               .context = rows,
                               .columns = rows->columns,
                               .column_count = EVENTS_COLUMN_COUNT};
}

void events_list_clear(struct events_list *rows)
{
    g_array_unref(rows->judgements);
}

static int widen(int width, const char *text, int most)
{
    const int length = (int)strnlen(text, (size_t)most);
    return MAX(width, length);
}

void events_list_show(struct events_list *rows, const struct search *search, enum search_kind kind,
                      bool names_cores)
{
    const size_t count = search_hit_count(search);
    const bool has_events = kind == SEARCH_EVENTS;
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
    const struct column columns[] = {
        [EVENTS_MARK] = {.title = "", .width = 1},
        [EVENTS_CORE] = {.title = "core", .width = names_cores ? core : 0},
        [EVENTS_NAME] = {.title = "name", .width = MIN(name, LEAST_NAME_WIDTH), .most = name},
        [EVENTS_FIT] = {"if picked", (int)strlen(looks[VERDICT_MULTIPLEXES].word), .drop = 1},
        [EVENTS_CODE] = {has_events ? "code" : "kind", code, .drop = 3},
        [EVENTS_COUNTERS] = {has_events ? "counters" : "unit", counters, .drop = 4},
        [EVENTS_DESCRIPTION] = {"description", 26, 400, .drop = 2},
    };
    memcpy(rows->columns, columns, sizeof rows->columns);
    rows->search = search;
    g_array_set_size(g_array_set_size(rows->judgements, 0), count);
    rows->list.cursor = rows->list.top = 0;
    list_set_count(&rows->list, count);
}

void events_list_invalidate(struct events_list *rows)
{
    for (size_t i = 0; i < rows->judgements->len; i++) {
        g_array_index(rows->judgements, struct judgement, i).is_current = false;
    }
}

bool events_list_draw(struct events_list *rows, struct area area, const struct picks *picks)
{
    rows->picks = picks;
    rows->deadline = number_now_ns() + JUDGING_MS * NS_PER_MS;
    rows->is_unfinished = false;
    list_draw(&rows->list, area);
    return !rows->is_unfinished;
}
