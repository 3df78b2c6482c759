#include "tui/views/hot/hot.h"

static const struct sampling *sampling_of(const struct hot *hot)
{
    return hot->view.app->watch->source->sampling;
}

static struct wait_choice choice_of_name(const char *name)
{
    return wait_choice_parse((const char *const[]){name, NULL}, NULL);
}

struct wait_choice hot_waits_choice(const struct hot *hot)
{
    const struct sampling *sampling = sampling_of(hot);
    if (!sampling || !waits_are_sampled(sampling->schema)) {
        return (struct wait_choice){0};
    }
    struct wait_choice choice = choice_of_name(hot->name ? hot->name : sampling->event);
    choice.with_idle = hot->with_idle;
    return choice;
}

void hot_waits_turn(struct hot *hot)
{
    struct app *app = hot->view.app;
    const struct schema *sampled = sampling_of(hot) ? sampling_of(hot)->schema : NULL;
    const bool has_waits = sampled && waits_are_sampled(sampled);
    const bool has_running = sampled && sampled->counters->len > (guint)has_waits;
    const bool has_sum = has_waits && waits_have_clock(sampled);
    const bool can_sample = watch_is_live(app->watch) && !app->watch->source->profile;
    if (!can_sample && !(has_waits && has_running)) {
        app_say(app, has_waits ? "Only waits were sampled" : "No waits were sampled");
        return;
    }
    struct wait_choice choice = hot_waits_choice(hot);
    hot->wait_kinds = choice.kinds      ? choice.kinds
                      : hot->wait_kinds ? hot->wait_kinds
                                        : choice_of_name(WAITS_COUNTER).kinds;
    /* Once both are sampled, the samples serve for all three. */
    const bool starts_sum = can_sample && !has_sum;
    if (starts_sum || !choice.kinds) {
        choice = (struct wait_choice){hot->wait_kinds, .with_running = starts_sum || has_sum};
    } else {
        choice = (struct wait_choice){.kinds = choice.with_running ? choice.kinds : 0};
    }
    g_autofree char *name = wait_choice_name(
        choice, sampled && !starts_sum ? schema_counter(sampled, 0)->name : "cpu-clock");
    hot_event_choose(hot, name);
}

void hot_waits_toggle_idle(struct hot *hot)
{
    if (hot_waits_choice(hot).kinds) {
        hot->with_idle = !hot->with_idle;
        hot_results_forget(hot);
    } else {
        app_say(hot->view.app, "No waits are shown; w shows them");
    }
}
