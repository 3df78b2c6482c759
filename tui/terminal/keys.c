#include "tui/terminal/keys.h"

#define COUNTERS VIEW_BIT(VIEW_COUNTERS)
#define THREADS VIEW_BIT(VIEW_THREADS)
#define TIMELINE VIEW_BIT(VIEW_TIMELINE)
#define PHASES VIEW_BIT(VIEW_PHASES)
#define REGIONS VIEW_BIT(VIEW_REGIONS)
#define RUNS VIEW_BIT(VIEW_RUNS)
#define HOT VIEW_BIT(VIEW_HOT)
#define EVENTS VIEW_BIT(VIEW_EVENTS)
#define SETS VIEW_BIT(VIEW_SETS)
#define PROCESSES VIEW_BIT(VIEW_PROCESSES)
#define MEASURING (COUNTERS | THREADS | TIMELINE | PHASES | HOT | REGIONS)
#define SORTED (THREADS | PROCESSES | REGIONS)
#define TIMED VIEWS_WITH_CURSOR
#define ANY VIEW_ANY

/* clang-format off */
const struct binding bindings[] = {
    {ACTION_HELP, ANY, 0, {'?', KEYCODE_F1}, "Show this help", "Help", NULL},
    {ACTION_BACK, ANY, WHEN_NESTED, {KEYCODE_ESCAPE}, "Clear the search, or go back", "Back", NULL},
    {ACTION_SEARCH, ANY, WHEN_SEARCHABLE, {'/'}, "Search as you type", "Search", NULL},

    /* Counters */
    {ACTION_OPEN, COUNTERS, 0, {KEYCODE_ENTER}, "Show the evidence for the sentence, or the functions behind a row; open a top-down node", NULL, NULL},
    {ACTION_RIGHT, COUNTERS, 0, {KEYCODE_RIGHT, 'l'}, "Open a top-down node", NULL, NULL},
    {ACTION_LEFT, COUNTERS, 0, {KEYCODE_LEFT, 'h'}, "Close a top-down node", NULL, NULL},

    /* Threads */
    {ACTION_OPEN, THREADS, 0, {KEYCODE_ENTER}, "Show the counters of this row alone, or list those of a name", "Open", NULL},
    {ACTION_TOTALS, THREADS | PHASES, 0, {'t'}, "Switch between rates and totals", "Totals", NULL},
    {ACTION_SCOPE_KIND, THREADS, 0, {'g'}, "Group by thread, process or CPU", "Group", NULL},
    {ACTION_BY_NAME, THREADS, 0, {'n'}, "Add up the rows of each name, or list them all", "Names", NULL},

    /* Regions and Runs */
    {ACTION_OPEN, REGIONS, 0, {KEYCODE_ENTER}, "Hide or show the regions within this one", "Fold", NULL},
    {ACTION_TOTALS, REGIONS, 0, {'t'}, "Switch between totals and the cost of one call", "Per call", NULL},
    {ACTION_TOTALS, RUNS, 0, {'t'}, "Switch between totals and rates", "Rates", NULL},
    {ACTION_LEFT, RUNS, 0, {KEYCODE_LEFT, 'h'}, "Have the other views show the run before", "Run", "←→"},
    {ACTION_RIGHT, RUNS, 0, {KEYCODE_RIGHT, 'l'}, "Have them show the next run", NULL, NULL},

    /* Timeline */
    {ACTION_LEFT, TIMELINE, 0, {KEYCODE_LEFT, 'h'}, "Move the cursor in time by a column", "Cursor", "←→"},
    {ACTION_ZOOM_IN, TIMELINE, 0, {'z'}, "Zoom in", "Zoom", "z Z"},
    {ACTION_ZOOM_OUT, TIMELINE, 0, {'Z'}, "Zoom out", NULL, NULL},
    {ACTION_OPEN, TIMELINE, 0, {KEYCODE_ENTER}, "Give one chart the whole screen", NULL, NULL},

    /* Events and Sets */
    {ACTION_PICK, EVENTS, 0, {' '}, "Pick or drop this event", "Pick", NULL},
    {ACTION_OPEN, EVENTS, WHEN_FOLD, {KEYCODE_ENTER}, "Show or hide this event's unit masks", "Masks", NULL},
    {ACTION_OPEN, SETS, 0, {KEYCODE_ENTER}, "Switch to this set", "Switch", NULL},
    {ACTION_PICK, SETS, 0, {' '}, "Add this set to what is picked, or drop it or this row", "Pick", NULL},
    {ACTION_SAVE, EVENTS | SETS, 0, {'s'}, "Save what is picked as a set", "Save", NULL},
    {ACTION_ADD, SETS, 0, {'a'}, "Add typed events or a formula, as -e takes them", "Add", NULL},
    {ACTION_CORE, EVENTS | SETS, 0, {'c'}, "Choose a core; what is picked is kept for each", "Core", NULL},
    {ACTION_RIGHT, EVENTS, 0, {KEYCODE_RIGHT, 'l'}, "Switch between the events and the presets and metrics", "Metrics", "←→"},

    /* Processes */
    {ACTION_OPEN, PROCESSES, 0, {KEYCODE_ENTER}, "Attach to this process", "Attach", NULL},
    {ACTION_TREE, PROCESSES, 0, {'t'}, "Switch between the list and the tree", "Tree", NULL},
    {ACTION_KERNEL_THREADS, PROCESSES, 0, {'K'}, "Show or hide the kernel's threads", NULL, NULL},

    /* Hot spots */
    {ACTION_OPEN, HOT, WHEN_RANKED, {KEYCODE_ENTER}, "Open a function's callers, a line's source, or a group's functions", "Open", NULL},
    {ACTION_OPEN, HOT, WHEN_FLAME, {KEYCODE_ENTER}, "Zoom in on a frame; again, open it. Esc zooms all the way out", "Zoom", NULL},
    {ACTION_OPEN, HOT, WHEN_CALLS, {KEYCODE_ENTER}, "Go to a caller or a callee; on the function, read its source", "Follow", NULL},
    {ACTION_FLAME, HOT, WHEN_FLAME, {'f'}, "Leave the flame graph", NULL, NULL},
    {ACTION_ZOOM_IN, HOT, WHEN_FLAME, {'z'}, "Zoom in on a frame", NULL, NULL},
    {ACTION_ZOOM_OUT, HOT, WHEN_FLAME, {'Z'}, "Zoom out to the next wider caller", "Out", NULL},
    {ACTION_NEXT, HOT, WHEN_FLAME, {'n'}, "Go to the next match of the search, widest first", "Next", NULL},
    {ACTION_PREVIOUS, HOT, WHEN_FLAME, {'N'}, "Go to the match before", NULL, NULL},
    {ACTION_NEXT, HOT, WHEN_CODE, {'n'}, "Go to the next hottest line, or the next match of a search", "Next hottest", NULL},
    {ACTION_PREVIOUS, HOT, WHEN_CODE, {'N'}, "Go to the one before", NULL, NULL},
    {ACTION_ASSEMBLY, HOT, WHEN_SOURCE, {'a', KEYCODE_ENTER}, "Read the assembly of this line", "Assembly", NULL},
    {ACTION_SOURCE, HOT, WHEN_ASSEMBLY, {'s'}, "Read the source of this instruction", "Source", NULL},
    {ACTION_FLAME, HOT, 0, {'f'}, "Show the flame graph", "Flame", NULL},
    {ACTION_SCOPE_KIND, HOT, WHEN_GROUPED, {'g'}, "Group by function, line, object, thread or name", "Group", NULL},
    {ACTION_SOURCE, HOT, WHEN_GROUPED, {'s'}, "Read the source, with the cost of each line", "Source", NULL},
    {ACTION_SOURCE, HOT, WHEN_CALLS, {'s'}, "Read the source, with the cost of each line", "Source", NULL},
    {ACTION_ASSEMBLY, HOT, WHEN_CALLS, {'a'}, "Read the assembly, with the cost of each instruction", "Assembly", NULL},
    {ACTION_EVENT, HOT, 0, {'c'}, "Choose the event or the metric", "Event", NULL},
    {ACTION_WAITS, HOT, 0, {'w'}, "Show running and waiting together, then waiting alone, then running", "Waits", NULL},
    {ACTION_IDLE, HOT, 0, {'W'}, "Show waits for work too, or leave them out", NULL, NULL},
    {ACTION_BASELINE, HOT, WHEN_GROUPED, {'b'}, "Keep these samples as a baseline to compare with, or drop it", "Baseline", NULL},
    {ACTION_ASSEMBLY, HOT, WHEN_GROUPED, {'a'}, "Read the assembly, with the cost of each instruction", "Assembly", NULL},
    {ACTION_RESET, HOT, WHEN_LIVE, {'r'}, "Forget the samples so far", "Reset", NULL},
    {ACTION_SAMPLING, HOT, WHEN_LIVE, {'x'}, "Stop sampling, which else goes on behind other views; or start afresh", NULL, NULL},
    {ACTION_SORT_LEFT, HOT, WHEN_RANKED, {'<'}, "Sort by the column to the left", "Sort", "<>"},
    {ACTION_SORT_RIGHT, HOT, WHEN_RANKED, {'>'}, "Sort by the column to the right", NULL, NULL},
    {ACTION_SORT_REVERSE, HOT, WHEN_RANKED, {'I'}, "Invert the order", NULL, NULL},

    /* The cursor in time */
    {ACTION_NEXT_PEAK, TIMED, 0, {'P', ')'}, "Select the row's largest peak in time, then the next", "Peak", NULL},
    {ACTION_PREVIOUS_PEAK, TIMED, 0, {'('}, "Select the peak before", NULL, NULL},
    {ACTION_STEP_BACK, TIMED & ~TIMELINE, WHEN_STRETCH, {','}, "Move the cursor in time back one interval", "Time", ",."},
    {ACTION_STEP_BACK, TIMED & ~TIMELINE, WHEN_STORED, {','}, "Move the cursor in time back one interval", "Time", ",."},
    {ACTION_STEP_BACK, TIMED, 0, {','}, "Move the cursor in time back one interval", NULL, NULL},
    {ACTION_STEP_ON, TIMED, 0, {'.'}, "Move it on one interval", NULL, NULL},
    {ACTION_SEEK_BACK, TIMED, 0, {'['}, "Move it back by a twentieth of the run", NULL, NULL},
    {ACTION_SEEK_ON, TIMED, 0, {']'}, "Move it on by a twentieth", NULL, NULL},
    {ACTION_WIDEN_BACK, TIMED, WHEN_STRETCH, {'{'}, "Widen the selected time at its start", "Widen", "{}"},
    {ACTION_WIDEN_BACK, TIMED, 0, {'{'}, "Widen the selected time at its start", NULL, NULL},
    {ACTION_WIDEN_ON, TIMED, 0, {'}'}, "Widen it at its end", NULL, NULL},
    {ACTION_EXTEND_BACK, TIMED, 0, {KEYCODE_SHIFT_LEFT}, "Select back in time, as in a text", NULL, NULL},
    {ACTION_EXTEND_ON, TIMED, 0, {KEYCODE_SHIFT_RIGHT}, "Select on in time", NULL, NULL},
    {ACTION_DRAG, TIMED, 0, {KEYCODE_DRAG}, "Select a stretch of time on a chart", NULL, NULL},
    {ACTION_NOW, TIMED, 0, {'0'}, "Drop the cursor: back to now, or to the whole run", NULL, NULL},

    /* Several views */
    {ACTION_EXPORT, HOT, 0, {'e'}, "Export the rows as TSV, or the stacks as SVG, folded or pprof", "Export", NULL},
    {ACTION_EXPORT, ANY, WHEN_EXPORTABLE, {'e'}, "Export this view as TSV", "Export", NULL},
    {ACTION_SORT_LEFT, SORTED, 0, {'<'}, "Sort by the column to the left", "Sort", "<>"},
    {ACTION_SORT_RIGHT, SORTED, 0, {'>'}, "Sort by the column to the right", NULL, NULL},
    {ACTION_SORT_REVERSE, SORTED, 0, {'I'}, "Invert the order", NULL, NULL},
    {ACTION_PAUSE, MEASURING, WHEN_STORED, {'p'}, "Play from the cursor, or pause", "Play", NULL},
    {ACTION_PAUSE, MEASURING | PROCESSES, 0, {'p'}, "Freeze the display while counting goes on", "Pause", NULL},
    {ACTION_OUTPUT, ANY, WHEN_CAPTURED, {'o'}, "Read the command's output", "Output", NULL},
    {ACTION_TERMINAL, ANY, WHEN_RUNNING, {'i'}, "Type in the command's terminal; Ctrl-] returns", "Terminal", NULL},
    {ACTION_MARK, MEASURING, WHEN_LIVE, {'m'}, "Mark the start of a phase", "Mark", NULL},
    {ACTION_LONGER, MEASURING | PROCESSES, WHEN_TICKING, {'+', '='}, "Lengthen the interval", "Interval", "+-"},
    {ACTION_SHORTER, MEASURING | PROCESSES, WHEN_TICKING, {'-'}, "Shorten the interval", NULL, NULL},
    {ACTION_BASELINE, COUNTERS, 0, {'b'}, "Freeze a baseline to compare with, or drop it", "Baseline", NULL},
    {ACTION_RESET, MEASURING, WHEN_LIVE, {'r'}, "Reset totals, history and samples", "Reset", NULL},

    /* Events and Sets, where the footer has room */
    {ACTION_OPEN, EVENTS, 0, {KEYCODE_ENTER}, "Give the details the whole screen, or take it back", "Details", NULL},
    {ACTION_GROUPS, EVENTS, 0, {'g'}, "Give the counters the whole screen, or take it back", "Groups", NULL},
    {ACTION_ADD, EVENTS, 0, {'a'}, "Add typed events or a formula, as -e takes them", "Add", NULL},
    {ACTION_SORT_LEFT, EVENTS, 0, {'<'}, "Sort by the column to the left; # is the list's own order", "Sort", "<>"},
    {ACTION_SORT_RIGHT, EVENTS, 0, {'>'}, "Sort by the column to the right", NULL, NULL},
    {ACTION_SORT_REVERSE, EVENTS, 0, {'I'}, "Invert the order", NULL, NULL},
    {ACTION_TREE, EVENTS, 0, {'t'}, "Show or hide the unit masks of every event", NULL, NULL},
    {ACTION_ZOOM_IN, EVENTS, 0, {'z'}, "Give the details the whole screen, on any row", NULL, NULL},
    {ACTION_RIGHT, SETS, 0, {KEYCODE_RIGHT, 'l'}, "Give the details the whole screen, or take it back", "Details", "→"},
    {ACTION_DELETE, SETS, 0, {'d', KEYCODE_DELETE}, "Delete this set of yours, or drop this row", "Delete", NULL},

    /* Everywhere */
    {ACTION_GO_TO_TAB, ANY, 0, {'1', '2', '3'}, "Go to a view", NULL, "1 to 8"},
    {ACTION_GO_TO_TAB, ANY, 0, {'4', '5', '6'}, NULL, NULL, NULL},
    {ACTION_GO_TO_TAB, ANY, 0, {'7', '8'}, NULL, NULL, NULL},
    {ACTION_NEXT_TAB, ANY, 0, {KEYCODE_TAB}, "Go to the next view", NULL, NULL},
    {ACTION_PREVIOUS_TAB, ANY, 0, {KEYCODE_BACK_TAB}, "Go to the previous view", NULL, NULL},
    {ACTION_UP, ANY, 0, {KEYCODE_UP, 'k'}, "Move up", NULL, NULL},
    {ACTION_DOWN, ANY, 0, {KEYCODE_DOWN, 'j'}, "Move down", NULL, NULL},
    {ACTION_LEFT, ANY, 0, {KEYCODE_LEFT, 'h'}, "Move left", NULL, NULL},
    {ACTION_RIGHT, ANY, 0, {KEYCODE_RIGHT, 'l'}, "Move right", NULL, NULL},
    {ACTION_PAGE_UP, ANY, 0, {KEYCODE_PAGE_UP}, "Move a page back", NULL, NULL},
    {ACTION_PAGE_DOWN, ANY, 0, {KEYCODE_PAGE_DOWN}, "Move a page on", NULL, NULL},
    {ACTION_FIRST, ANY, 0, {KEYCODE_HOME}, "Move to the start", NULL, NULL},
    {ACTION_LAST, ANY, 0, {KEYCODE_END}, "Move to the end", NULL, NULL},
    {ACTION_OPEN, ANY, 0, {KEYCODE_ENTER}, NULL, NULL, NULL},
    {ACTION_BACK, ANY, 0, {KEYCODE_ESCAPE}, NULL, NULL, NULL},
    {ACTION_CLICK, ANY, 0, {KEYCODE_CLICK}, "Choose a tab, row, sort column or hint; twice to open", NULL, NULL},
    {ACTION_WHEEL_UP, ANY, 0, {KEYCODE_WHEEL_UP}, NULL, NULL, NULL},
    {ACTION_WHEEL_DOWN, ANY, 0, {KEYCODE_WHEEL_DOWN}, NULL, NULL, NULL},
    {ACTION_THEME, ANY, 0, {'T'}, "Choose a theme", "Theme", NULL},
    {ACTION_REDRAW, ANY, 0, {KEYCODE_CONTROL('L')}, "Redraw the screen", NULL, NULL},
    {ACTION_SUSPEND, ANY, 0, {KEYCODE_CONTROL('Z')}, "Suspend", NULL, NULL},
    {ACTION_INTERRUPT, ANY, 0, {KEYCODE_CONTROL('C')}, "Quit, and interrupt a launched command", NULL, NULL},
    {ACTION_QUIT, ANY, 0, {'q', KEYCODE_F10}, "Quit; a launched command runs on to its end", "Quit", NULL},
    {0},
};
/* clang-format on */

static void append_key_name(gunichar key, char name[KEY_NAME_SIZE])
{
    static const char *const special[] = {
        "Up",    "Down",     "Left",       "Right",     "PgUp",       "PgDn",
        "Home",  "End",      "Del",        "Shift-Tab", "F1",         "F10",
        "Click", "Wheel up", "Wheel down", "Drag",      "Shift-Left", "Shift-Right"};
    static const char *const plain[] = {[KEYCODE_TAB] = "Tab",
                                        [KEYCODE_ENTER] = "Enter",
                                        [KEYCODE_ESCAPE] = "Esc",
                                        [' '] = "Space",
                                        [KEYCODE_BACKSPACE] = "Backspace"};
    G_STATIC_ASSERT(G_N_ELEMENTS(special) == KEYCODE_OTHER - KEYCODE_UP);
    g_assert(key >= KEYCODE_UP || key < G_N_ELEMENTS(plain));
    if (key >= KEYCODE_UP) {
        g_strlcat(name, special[key - KEYCODE_UP], KEY_NAME_SIZE);
    } else if (plain[key]) {
        g_strlcat(name, plain[key], KEY_NAME_SIZE);
    } else {
        const char letter[] = {(char)(key < ' ' ? key + 'A' - 1 : key), '\0'};
        g_strlcat(name, key < ' ' ? "Ctrl-" : "", KEY_NAME_SIZE);
        g_strlcat(name, letter, KEY_NAME_SIZE);
    }
}

void binding_name_keys(const struct binding *binding, size_t most, char name[KEY_NAME_SIZE])
{
    name[0] = '\0';
    for (size_t i = 0; i < MIN(most, BINDING_MAX_KEYS) && binding->keys[i]; i++) {
        g_strlcat(name, i > 0 ? " " : "", KEY_NAME_SIZE);
        append_key_name(binding->keys[i], name);
    }
}

const struct binding *keys_binding(gunichar key, enum view_id view, unsigned situation)
{
    for (const struct binding *binding = bindings; binding->action; binding++) {
        for (size_t i = 0; i < BINDING_MAX_KEYS && binding->keys[i]; i++) {
            if (binding->keys[i] == key && (binding->views & VIEW_BIT(view)) &&
                (binding->needs & ~situation) == 0) {
                return binding;
            }
        }
    }
    return &bindings[G_N_ELEMENTS(bindings) - 1];
}
