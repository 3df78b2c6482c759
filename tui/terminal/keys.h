/* One table declares each action's keys, where they apply, its help and its hint in the footer. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The tabs come first, in the order of their number keys. */
enum view_id {
    VIEW_COUNTERS,
    VIEW_THREADS,
    VIEW_TIMELINE,
    VIEW_HOT,
    VIEW_EVENTS,
    VIEW_SETS,
    VIEW_PHASES,
    VIEW_REGIONS,
    VIEW_TAB_COUNT,
    VIEW_PROCESSES = VIEW_TAB_COUNT,
    VIEW_RUNS, /* in the tab of Phases */
    VIEW_HELP,
    VIEW_OUTPUT,
    VIEW_COUNT
};

#define VIEW_BIT(id) (1U << (id))
#define VIEW_ANY (VIEW_BIT(VIEW_COUNT) - 1)
#define VIEWS_WITH_CURSOR                                                                          \
    (VIEW_BIT(VIEW_COUNTERS) | VIEW_BIT(VIEW_THREADS) | VIEW_BIT(VIEW_TIMELINE) |                  \
     VIEW_BIT(VIEW_HOT) | VIEW_BIT(VIEW_REGIONS))

/* A key is a Unicode character, or one of these. */
#define KEYCODE_CONTROL(letter) ((letter) - 'A' + 1)
enum keycode {
    KEYCODE_TAB = '\t',
    KEYCODE_ENTER = '\r',
    KEYCODE_ESCAPE = 0x1b,
    KEYCODE_BACKSPACE = 0x7f,
    KEYCODE_UP = 0x110000,
    KEYCODE_DOWN,
    KEYCODE_LEFT,
    KEYCODE_RIGHT,
    KEYCODE_PAGE_UP,
    KEYCODE_PAGE_DOWN,
    KEYCODE_HOME,
    KEYCODE_END,
    KEYCODE_DELETE,
    KEYCODE_BACK_TAB,
    KEYCODE_F1,
    KEYCODE_F10,
    KEYCODE_CLICK,
    KEYCODE_WHEEL_UP,
    KEYCODE_WHEEL_DOWN,
    KEYCODE_DRAG,
    KEYCODE_SHIFT_LEFT,
    KEYCODE_SHIFT_RIGHT,
    KEYCODE_OTHER,
};

enum action {
    ACTION_NONE,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_CLICK,
    ACTION_DRAG,
    ACTION_WHEEL_UP,
    ACTION_WHEEL_DOWN,
    ACTION_OPEN,
    ACTION_BACK,
    ACTION_SORT_LEFT,
    ACTION_SORT_RIGHT,
    ACTION_SORT_REVERSE,

    ACTION_GO_TO_TAB,
    ACTION_NEXT_TAB,
    ACTION_PREVIOUS_TAB,
    ACTION_SEARCH,
    ACTION_EXPORT,
    ACTION_THEME,
    ACTION_HELP,
    ACTION_OUTPUT,
    ACTION_TERMINAL,
    ACTION_REDRAW,
    ACTION_SUSPEND,
    ACTION_INTERRUPT,
    ACTION_QUIT,

    ACTION_PAUSE,
    ACTION_LONGER,
    ACTION_SHORTER,
    ACTION_RESET,
    ACTION_MARK,
    ACTION_BASELINE,
    ACTION_WAITS,
    ACTION_IDLE,
    ACTION_SEEK_BACK,
    ACTION_SEEK_ON,
    ACTION_STEP_BACK,
    ACTION_STEP_ON,
    ACTION_WIDEN_BACK,
    ACTION_WIDEN_ON,
    ACTION_EXTEND_BACK,
    ACTION_EXTEND_ON,
    ACTION_NEXT_PEAK,
    ACTION_PREVIOUS_PEAK,
    ACTION_NOW,

    ACTION_TOTALS,
    ACTION_SCOPE_KIND,
    ACTION_BY_NAME,
    ACTION_ZOOM_IN,
    ACTION_ZOOM_OUT,

    ACTION_FLAME,
    ACTION_SOURCE,
    ACTION_ASSEMBLY,
    ACTION_NEXT,
    ACTION_PREVIOUS,
    ACTION_EVENT,
    ACTION_SAMPLING,

    ACTION_TREE,
    ACTION_KERNEL_THREADS,

    ACTION_PICK,
    ACTION_CORE,
    ACTION_GROUPS,
    ACTION_ADD,
    ACTION_SAVE,
    ACTION_DELETE,
};

/* What holds at the moment, as bits. */
enum situation {
    WHEN_LIVE = 1, /* the source is not stored, and has not ended */
    WHEN_STORED = 2,
    WHEN_CAPTURED = 4, /* a launched command's output is kept */
    WHEN_NESTED = 8,   /* Esc leads somewhere */
    WHEN_TICKING = 16, /* the interval matters */
    WHEN_SEARCHABLE = 32,
    WHEN_EXPORTABLE = 64,
    WHEN_RUNNING = 128, /* a launched command can be typed to */
    WHEN_STRETCH = 256, /* the cursor in time is set */
    WHEN_FOLD = 512,    /* the chosen event has unit masks under it */
    /* The page of Hot spots. */
    WHEN_RANKED = 1 << 12,
    WHEN_FLAME = 1 << 13,
    WHEN_CALLS = 1 << 14,
    WHEN_SOURCE = 1 << 15,
    WHEN_ASSEMBLY = 1 << 16,
    WHEN_GROUPED = 1 << 17, /* the table or the flame graph */
    WHEN_CODE = 1 << 18,    /* source or assembly */
};

enum {
    BINDING_MAX_KEYS = 3,
    KEY_NAME_SIZE = 32
};

struct binding {
    enum action action;
    unsigned views; /* VIEW_BITs */
    unsigned needs; /* all of these bits of enum situation */
    gunichar keys[BINDING_MAX_KEYS];
    const char *help;  /* or NULL to leave it out of the help */
    const char *hint;  /* or NULL to leave it out of the footer */
    const char *label; /* or NULL for the keys' own names */
};

/* The first that applies wins, and a narrow footer drops the last hints first. Ends with
 * ACTION_NONE. */
extern const struct binding bindings[];

struct key_input {
    gunichar key;
    enum action action;
    int x, y;   /* of the mouse, where its button went down */
    int last_x; /* where a drag ended */
};

/* Names up to `most` of its keys, as in "Up k". */
void binding_name_keys(const struct binding *binding, size_t most, char name[KEY_NAME_SIZE]);
/* The binding that a key has there; one with ACTION_NONE if it has none. */
const struct binding *keys_binding(gunichar key, enum view_id view, unsigned situation);
