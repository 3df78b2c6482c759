#include "tui/views/hot/hot.h"

#include <math.h>

void hot_baseline_drop(struct hot *hot)
{
    g_clear_pointer(&hot->baseline, profile_free);
    watch_drop_baseline(hot->view.app->watch);
    hot_results_forget(hot);
}

void hot_baseline_toggle(struct hot *hot)
{
    struct app *app = hot->view.app;
    const struct profile *profile = watch_profile(app->watch);
    if (hot->baseline) {
        hot_baseline_drop(hot);
    } else if (app->watch->source->profile) {
        app_say(app, "These counts are of the whole run; hwtop diff compares two runs");
    } else if (!profile || profile_totals(profile)->samples == 0) {
        app_say(app, "A baseline needs samples, and there are none");
    } else {
        hot->baseline = watch_take_baseline(app->watch);
        hot_results_forget(hot);
        app_say(app, "These samples are the baseline for %s; b drops it",
                watch_is_live(app->watch) && !hot->stretch ? "those from now on"
                                                           : "another stretch of time");
    }
}

const struct group_change *hot_change_of(const struct hot_result *result,
                                         const struct code_group *group)
{
    return result->changes && group ? profile_change_find(result->changes, group) : NULL;
}

const char *hot_label_change(char *text, const struct group_change *change)
{
    const double points = (double)(100 * (change->numbers[1] - change->numbers[0]));
    g_snprintf(text, NUMBER_SIZE, fabs(points) < 99.95 ? "%+.1f pt" : "%+.0f pt", points);
    return text;
}

const char *hot_label_verdict(const struct group_change *change)
{
    static const char *const words[] = {[VERDICT_SAME] = "same",
                                        [VERDICT_NOISE] = "noise",
                                        [VERDICT_HIGHER] = "higher",
                                        [VERDICT_LOWER] = "lower"};
    const enum change_verdict verdict = change->change.verdict;
    return verdict < G_N_ELEMENTS(words) ? words[verdict] : "unsure";
}

int hot_change_sign(const struct group_change *change)
{
    return !change ? 0
                   : (change->change.verdict == VERDICT_HIGHER) -
                         (change->change.verdict == VERDICT_LOWER);
}
