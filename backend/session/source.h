/* Live counting, simulation, recordings and other tools' files all give frames through this. */
#pragma once

#include "backend/model/frame.h"
#include "backend/model/notice.h"

enum source_pace {
    SOURCE_POLLED, /* has a frame whenever it is asked, so it is read each interval */
    SOURCE_PUSHED, /* has a frame when `wake` says so */
    SOURCE_STORED, /* has all of its frames at once */
};

/* Limits for sample_request.most_stacks. A recorder keeps no sample in memory, and the screen keeps
 * several rankings of each, which must be quick to make. */
enum {
    MOST_RECORDED_STACKS = 1 << 19,
    MOST_SHOWN_STACKS = 1 << 20,
    MOST_REPORTED_STACKS = 3 << 20
};

/* What to sample. */
struct sample_request {
    /* As -e takes them, or NULL. The first triggers the samples if it is one event; else cycles do,
     * or cpu-clock. The others are read with each sample, except those of backend/model/waits.h. */
    const char *const *items;
    /* Without `items`, these trigger the samples if they are one event that can; or NULL. */
    const char *const *preferred;
    uint64_t period;          /* events per sample, or 0 for the event's default */
    uint64_t frequency;       /* samples per second in place of that default, or 0 */
    const struct scope *only; /* a thread, process or CPU of the target; NULL for all of it */
    bool is_watched;          /* so a first ranking comes early, and lines hold up no key */
    bool with_stacks;         /* the callers of the code that ran */
    bool with_lines;          /* each frame's address and line, and inlined functions as frames */
    bool is_light;            /* the default is a pace that is cheap enough to keep up for days */
    /* A few samples of waiting too, where that can be, though no item asks for it. */
    bool with_waits;
    size_t most_stacks; /* as in struct sample_batch */
};

/* What a source samples, or did last. */
struct sampling {
    const char *event; /* the name of the one that triggers samples, or wait_choice_name's */
    /* Its counters are the events of each struct sample_batch. Counter 0 triggers the samples, and
     * row 0 is its count. Further rows are the metrics that were asked for. */
    const struct schema *schema;
    uint64_t period, frequency; /* one of them is 0 */
    bool has_ended;
    /* Or NULL: the object whose lines watched samples have awaited for a second. */
    const char *awaited;
};

struct source;

/* An operation that a source lacks is NULL; every source has `read` and `free`. */
struct source_ops {
    /* Gives the next frame, or NULL when there is none now. Sets `ended` no later than the call
     * that gives NULL after the last frame; a polled source sets it with the last frame. */
    bool (*read)(struct source *source, const struct frame **frame, GError **error);
    /* Called when `wake_fd` is readable, or `wake_time` has come. True when `read` should be called
     * now. */
    bool (*wake)(struct source *source);
    /* Changes the rows; see selection_new. A failure changes nothing. */
    bool (*select)(struct source *source, const char *const *items, GError **error);
    /* Changes which kinds of scope the frames have beside the total, as SCOPE_BITs. */
    bool (*break_down)(struct source *source, unsigned scopes, GError **error);
    /* Puts samples into the frames from now on, in place of any earlier ones; a failure leaves
     * none. With NULL it stops, and the next frame has the last samples. */
    bool (*sample)(struct source *source, const struct sample_request *request, GError **error);
    /* A second source for the same target, which this one owns and wakes; or NULL. It has the rows
     * of the set "time", and opens no perf event. Its threads and processes have the times alone.
     * Of its operations, only `read` may be called. Each call gives the same source. */
    struct source *(*open_times)(struct source *source);
    /* Called after each `wake` until it gives NULL. Gives the name of a phase that the target waits
     * to begin. The next call lets the target go on. */
    const char *(*next_mark)(struct source *source);
    /* Goes back to before the first frame. */
    bool (*rewind)(struct source *source, GError **error);
    void (*free)(struct source *source);
};

struct launch;
struct machine;
struct profile;

/* The first member of each source's own struct. */
struct source {
    const struct source_ops *ops;
    enum source_pace pace;
    const struct schema *schema;     /* one reference; that of the next frame, as far as is known */
    int wake_fd;                     /* or -1 */
    uint64_t wake_time;              /* as number_now_ns gives it, or TIME_NEVER */
    const struct sampling *sampling; /* or NULL */
    /* Or NULL: what the target is called now, since an exec outdates the schema's name for it. */
    const char *target_name;
    const char *method; /* what counts a live target, such as "BPF"; or NULL */
    bool ended;
    bool has_separate_runs; /* each phase is one, so a sum over phases means little */
    struct launch *launch;  /* the command that the source started, or NULL */
    GQueue notices;         /* struct notice, oldest first */
    GHashTable *said;       /* the text of each notice so far */
    GQueue unrecorded;      /* struct notice: a copy of each that the session should record */
    /* Counts by function from a tool that takes no samples, or NULL. Its event i is the schema's
     * counter i. `select` may replace it. That of a stored source covers the whole file from the
     * start. */
    const struct profile *profile;
};

void source_init(struct source *source, const struct source_ops *ops, enum source_pace pace);
/* Takes over the caller's reference. */
void source_set_schema(struct source *source, const struct schema *schema);
/* Calls ops->free, which frees the source's own parts and the struct. */
void source_free(struct source *source);

/* Queues a notice, unless the source has said the same before. The first takes it over. */
void source_add_notice(struct source *source, struct notice *notice);
void source_notify(struct source *source, enum notice_code code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Says so if the host has more types of core than can be counted on. */
void source_notify_omitted_types(struct source *source, const struct machine *host);
/* For one of several runs: it says nothing that is in `said`, a set that owns its strings, and adds
 * what it does say. */
void source_share_said(struct source *source, GHashTable *said);
/* The oldest notice, or NULL. Free with notice_free. */
struct notice *source_take_notice(struct source *source);
void source_drop_notices(struct source *source);
