#include "backend/files/dcpi/dcpi_filter.h"

#include "base/suggest.h"
#include "base/text.h"

#include <string.h>

static const char *short_name(const struct event *event)
{
    const char *dot = strchr(event->name, '.');
    return dot ? dot + 1 : event->name;
}

/* The attribute or trap of a bit, or NULL. */
static const struct event *flag_of_bit(const struct core *core, unsigned bit)
{
    for (size_t i = 0; bit < 64 && i < core->events->len; i++) {
        const struct event *event = g_ptr_array_index(core->events, i);
        if ((event->kind == EVENT_ATTRIBUTE || event->kind == EVENT_TRAP) && bit-- == 0) {
            return event;
        }
    }
    return NULL;
}

static bool add_flag(const struct core *core, const char *word, struct dcpi_filter *filter,
                     GError **error)
{
    const bool is_negated = *word == '!';
    struct suggestions near = {.wrong = word + is_negated};
    const struct event *flag = NULL;
    for (unsigned bit = 0; (flag = flag_of_bit(core, bit)); bit++) {
        if (text_equal_caseless(near.wrong, short_name(flag)) ||
            text_equal_caseless(near.wrong, flag->name)) {
            uint64_t *bits = is_negated                 ? &filter->clear
                             : flag->kind == EVENT_TRAP ? &filter->traps
                                                        : &filter->set;
            *bits |= UINT64_C(1) << bit;
            return true;
        }
        suggest_consider(&near, short_name(flag));
    }
    g_autofree char *hint = suggest_phrase(&near);
    return error_usage(error, "unknown attribute or trap '%.40s'%s", near.wrong, hint);
}

static bool add_flags(const struct core *core, const char *list, struct dcpi_filter *filter,
                      GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(list, "^ ,", 0);
    for (char **word = words; *word; word++) {
        if (**word && !add_flag(core, *word, filter, error)) {
            return false;
        }
    }
    return true;
}

bool dcpi_filter_parse(const struct core *core, const char *text, struct dcpi_filter *filter,
                       GError **error)
{
    const char *colon = strchr(text, ':');
    const char *counter = colon ? colon + 1 : "count";
    *filter = (struct dcpi_filter){.mode = DCPI_ANY_MODE};
    if (g_ascii_tolower(*counter) == 'm' && counter[1] >= '0' &&
        counter[1] < '0' + DCPI_MODE_COUNT) {
        filter->mode = (unsigned)(counter[1] - '0');
        counter += 2;
    }
    g_autofree char *name = g_strconcat(strchr(counter, '.') ? "" : "pm.", counter, NULL);
    filter->counter = core_find_event(core, name);
    if (!filter->counter || filter->counter->kind != EVENT_COUNTED) {
        return error_usage(error, "unknown ProfileMe counter '%.40s'", counter);
    }
    g_autofree char *flags = g_strndup(text, strcspn(text, ":"));
    return add_flags(core, flags, filter, error);
}

bool dcpi_filter_of_metric(const struct core *core, const struct metric *metric,
                           struct dcpi_filter *filter)
{
    static const char *const classes[] = {
        [ALPHA_FLOP] = "FLOP", [ALPHA_MEMOP] = "MEMOP", [ALPHA_INTOP] = "INTOP"};
    *filter = (struct dcpi_filter){.counter = core_find_event(core, metric->formula),
                                   .mode = DCPI_ANY_MODE,
                                   .by_class = *metric->instructions};
    for (size_t i = ALPHA_FLOP; i < G_N_ELEMENTS(classes); i++) {
        if (text_equal_caseless(metric->instructions, classes[i])) {
            filter->class = (enum alpha_class)i;
        }
    }
    return !metric->is_preset && filter->counter &&
           add_flags(core, metric->attributes, filter, NULL) &&
           add_flags(core, metric->traps, filter, NULL);
}

static bool has_counter(const struct dcpi_filter *filter, const struct dcpi_filter *column)
{
    return filter->counter == column->counter &&
           (filter->mode == DCPI_ANY_MODE || filter->mode == column->mode);
}

bool dcpi_filter_of_column(const struct core *core, const char *name, struct dcpi_filter *filter,
                           GError **error)
{
    if (!strchr(name, ':')) {
        *filter =
            (struct dcpi_filter){.counter = core_find_event(core, name), .mode = DCPI_ANY_MODE};
        return true;
    }
    if (!dcpi_filter_parse(core, name, filter, error)) {
        return false;
    }
    /* A sample has one trap, so a column that names its trap has none of the others. */
    const struct event *flag = NULL;
    for (unsigned bit = 0; filter->traps && (flag = flag_of_bit(core, bit)); bit++) {
        filter->clear |= flag->kind == EVENT_TRAP ? (UINT64_C(1) << bit) & ~filter->traps : 0;
    }
    return true;
}

bool dcpi_filter_takes(const struct dcpi_filter *filter, const struct dcpi_column *column)
{
    const struct dcpi_filter *has = &column->filter;
    return has_counter(filter, has) && (filter->set & ~has->set) == 0 &&
           (filter->clear & ~has->clear) == 0 && (!filter->traps || (filter->traps & has->traps));
}

static const struct dcpi_column *column_at(const GArray *columns, size_t index)
{
    return &g_array_index(columns, struct dcpi_column, index);
}

/* DCPI samples in one counter mode at a time, so the modes' shares of the time add up. */
uint64_t dcpi_filter_duty(const struct dcpi_filter *filter, const GArray *columns)
{
    uint64_t duties[DCPI_MODE_COUNT + 1] = {0}, sum = 0;
    for (size_t i = 0; i < columns->len; i++) {
        const struct dcpi_column *column = column_at(columns, i);
        if (has_counter(filter, &column->filter)) {
            duties[column->filter.mode] = MAX(duties[column->filter.mode], column->duty);
        }
    }
    for (size_t mode = 0; mode < G_N_ELEMENTS(duties); mode++) {
        sum += duties[mode];
    }
    return MIN(sum, DCPI_FULL_DUTY);
}

static char *explain_missing_counter(const struct core *core, const struct event *counter)
{
    g_autoptr(GString) modes = g_string_new(NULL);
    for (size_t i = 0; i < core->groups->len; i++) {
        const struct hardware_group *group = g_ptr_array_index(core->groups, i);
        for (size_t slot = 0; *group->id == 'm' && slot < group->event_count; slot++) {
            if (group->events[slot] == counter) {
                g_string_append_printf(modes, "%s%s", modes->len ? " or " : "", group->id + 1);
            }
        }
    }
    return modes->len
               ? g_strdup_printf("the file has no column of %s, which needs ProfileMe mode %s",
                                 short_name(counter), modes->str)
               : g_strdup_printf("the file has no column of %s", counter->name);
}

char *dcpi_filter_obstacle(const struct core *core, const struct dcpi_filter *filter,
                           const GArray *columns)
{
    bool has_column = false;
    uint64_t known = 0;
    for (size_t i = 0; i < columns->len; i++) {
        const struct dcpi_column *column = column_at(columns, i);
        if (dcpi_filter_takes(filter, column)) {
            return NULL;
        }
        if (has_counter(filter, &column->filter)) {
            has_column = true;
            known |= column->filter.set | column->filter.clear | column->filter.traps;
        }
    }
    if (!has_column) {
        return explain_missing_counter(core, filter->counter);
    }
    /* No column matches. The count is truly 0 only if the columns name every bit that the filter
     * tests; otherwise it is unknown. */
    const uint64_t unknown = (filter->set | filter->clear | filter->traps) & ~known;
    const struct event *flag =
        unknown ? flag_of_bit(core, (unsigned)__builtin_ctzll(unknown)) : NULL;
    return flag ? g_strdup_printf("the file's columns do not say which samples have %s",
                                  short_name(flag))
                : NULL;
}
