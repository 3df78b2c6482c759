/* Draws the Events list of every built-in core on a curses screen, and reads it back. */
#include "tests/unit/support/unit.h"

#include "tui/views/events.h"

#include <curses.h>
#include <locale.h>
#include <wchar.h>

/* What the list gets of 80x24 and of 140x40. */
static const struct area AREAS[] = {{0, 0, 80, 9, ROLE_TEXT}, {0, 0, 83, 35, ROLE_TEXT}};

static const char *name_at(size_t index, const void *names)
{
    return ((const char *const *)names)[index];
}

static void expect_cut(const char *const *list, int width, const char *wanted)
{
    const struct alike_names names = {name_at, list, 0, g_strv_length((char **)list)};
    g_autofree char *cut = alike_cut(&names, list[0], width);
    assert_string_equal(cut, wanted);
}

static void a_cut_keeps_each_difference(void **state G_GNUC_UNUSED)
{
    const char *const fp[] = {"FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE",
                              "FP_ARITH_INST_RETIRED.128B_PACKED_SINGLE",
                              "FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE", NULL};
    expect_cut(fp, 40, fp[0]);
    expect_cut(fp, 28, "FP_ARITH….128B_PACKED_DOUBLE");
    expect_cut(fp, 16, "FP….128B…_DOUBLE");
    expect_cut((const char *[]){"syscalls:sys_enter_fsync", "syscalls:sys_enter_fdatasync", NULL},
               21, "syscalls…_enter_fsync");
    expect_cut((const char *[]){"worker0000000012", "worker00000000123", NULL}, 8, "worker…2");
    expect_cut((const char *[]){"計数計数計数計一", "計数計数計数計丁", NULL}, 8, "計数…一");
    expect_cut((const char *[]){"long_but_unlike_the_other", "short", NULL}, 8,
               "long_but_unlike_the_other");
}

/* Without the mark of a fold and its count, which are no part of the name. */
static char *read_name(const struct list *list, int y)
{
    const struct area cell = list_cell(list, list->titles, EVENTS_NAME);
    wchar_t characters[256];
    mvinnwstr(y, cell.x, characters, cell.width);
    g_autofree char *text = g_ucs4_to_utf8((const gunichar *)characters, -1, NULL, NULL, NULL);
    const char *start = text + strspn(text, " ");
    start =
        g_str_has_prefix(start, "▸") || g_str_has_prefix(start, "▾") ? start + sizeof "▸" : start;
    return g_strndup(start, strcspn(start, " "));
}

/* Pages overlap, so that neighbours always meet on one. */
static unsigned count_alike_rows(struct events_list *rows, struct area area,
                                 const struct picks *picks)
{
    struct list *list = &rows->list;
    unsigned count = 0;
    for (size_t top = 0; top < list->count; top += (size_t)area.height / 2) {
        list->top = list->cursor = top;
        erase();
        events_list_draw(rows, area, picks);
        g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        for (int i = 0; i < list->body.height && list->top + (size_t)i < list->count; i++) {
            char *name = read_name(list, list->body.y + i);
            assert_string_not_equal(name, "");
            if (!g_hash_table_add(seen, name)) {
                print_error("%s, %d wide: two rows read %s\n", search_hit(rows->search, 0).core,
                            area.width, name);
                count++;
            }
        }
    }
    return count;
}

static unsigned check_core(const struct machine *machine, const struct picks *picks)
{
    static const struct {
        enum search_kind kind;
        bool folds, opens;
    } LISTS[] = {{SEARCH_EVENTS, true, false},
                 {SEARCH_EVENTS, true, true},
                 {SEARCH_EVENTS, false, false},
                 {SEARCH_METRICS, false, false}};
    struct search *searches[] = {search_new(machine, SEARCH_EVENTS),
                                 search_new(machine, SEARCH_METRICS)};
    struct events_list rows = {0};
    events_list_init(&rows);
    unsigned count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(LISTS); i++) {
        const struct search *search = searches[LISTS[i].kind];
        rows.opens_all = LISTS[i].opens;
        events_list_show(&rows, search, LISTS[i].kind, false, LISTS[i].folds, picks);
        size_t reached = 0;
        for (size_t row = 0; row < rows.list.count; row++) {
            const struct events_line *line = events_line_at(&rows.lines, row);
            reached += !line->lacks_event + (line->is_open ? 0 : line->mask_count);
        }
        assert_int_equal(reached, search_hit_count(search));
        for (size_t k = 0; k < G_N_ELEMENTS(AREAS); k++) {
            count += count_alike_rows(&rows, AREAS[k], picks);
        }
    }
    events_list_clear(&rows);
    search_free(searches[SEARCH_EVENTS]);
    search_free(searches[SEARCH_METRICS]);
    return count;
}

static void no_two_rows_look_alike(void **state G_GNUC_UNUSED)
{
    FILE *nowhere = fopen("/dev/null", "r+");
    assert_non_null(nowhere);
    SCREEN *screen = newterm("dumb", nowhere, nowhere);
    assert_non_null(screen);
    resizeterm(40, 140);
    struct catalog *catalog = catalog_new();
    /* Picks for another core, which spare the planner. */
    const struct machine generic = machine_of_core(catalog, catalog_generic(catalog));
    struct picks *picks = picks_new(&generic, (const char *[]){NULL}, NULL, NULL);
    g_auto(GStrv) names = catalog_core_names(catalog);
    assert_true(g_strv_contains((const char *const *)names, "skylake"));
    unsigned count = 0;
    for (char **name = names; *name; name++) {
        const struct machine machine = machine_of_core(catalog, catalog_core(catalog, *name, NULL));
        count += check_core(&machine, picks);
    }
    picks_free(picks);
    catalog_free(catalog);
    endwin();
    delscreen(screen);
    fclose(nowhere);
    assert_int_equal(count, 0);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    g_setenv("SYSFS_PATH", "/nonexistent", true);
    g_setenv("XDG_CONFIG_HOME", "/nonexistent", true);
    g_setenv("XDG_DATA_HOME", "/nonexistent", true);
    g_setenv("XDG_DATA_DIRS", "/nonexistent", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_keeps_each_difference),
        cmocka_unit_test(no_two_rows_look_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
