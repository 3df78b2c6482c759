#include "backend/files/merge.h"

#include "backend/model/frame_builder.h"
#include "backend/model/profile.h"

#define NO_COUNTER SIZE_MAX

struct merged_source {
    struct source *source;
    const struct frame *next; /* read and not yet used, or NULL */
    const struct schema *mapped;
    size_t *counters; /* for each of the merged schema's, its place in `mapped` */
    struct scope scope;
};

struct merge {
    struct source source;
    GPtrArray *files;
    struct merged_source *members;
    struct profile *profile;
    struct frame_builder frames;
    GString *phase;
    struct stacks *stacks;     /* those of every file */
    GArray *samples, *weights; /* of the frame, file after file */
    struct sample_batch batch;
};

static bool are_alike(const struct counter *a, const struct counter *b)
{
    return g_str_equal(a->name, b->name) && a->is_scaled == b->is_scaled &&
           g_strcmp0(a->caches, b->caches) == 0 &&
           (a->status == STATUS_SIMULATED) == (b->status == STATUS_SIMULATED);
}

/* An event that is counted in two groups has two counters with one name. The search starts at
 * `place`, so that files with the same groups are matched group by group. */
static size_t find_counter(const struct schema *schema, const struct counter *wanted, size_t place)
{
    for (size_t step = 0; step < schema->counters->len; step++) {
        const size_t index = (place + step) % schema->counters->len;
        if (are_alike(schema_counter(schema, index), wanted)) {
            return index;
        }
    }
    return NO_COUNTER;
}

static void map_counters(struct merge *merge, struct merged_source *member,
                         const struct schema *schema)
{
    const struct schema *merged = merge->source.schema;
    schema_ref(schema);
    schema_unref(member->mapped);
    member->mapped = schema;
    member->counters = g_renew(size_t, member->counters, merged->counters->len);
    const char *lacking = NULL;
    for (size_t i = 0; i < merged->counters->len; i++) {
        member->counters[i] = find_counter(schema, schema_counter(merged, i), i);
        lacking = member->counters[i] == NO_COUNTER ? schema_counter(merged, i)->name : lacking;
    }
    if (lacking) {
        source_notify(&merge->source, NOTICE_INCOMPLETE,
                      "%s has no count of %s like that of the first file",
                      file_source_facts(member->source)->name, lacking);
    }
}

static void add_calls(struct profile *sum, const struct merged_source *member)
{
    const struct profile *profile = member->source->profile;
    for (size_t i = 0; i < profile_call_count(profile) && !profile_keeps_samples(sum); i++) {
        const struct profile_call *call = profile_call(profile, i);
        struct call_site site = call->site;
        site.from = stacks_copy_location(profile_stacks(sum), site.from);
        site.to = site.to ? stacks_copy_location(profile_stacks(sum), site.to) : NULL;
        uint64_t *counts = profile_find_call(sum, site)->counts;
        for (size_t event = 0; event < profile_event_count(sum); event++) {
            const size_t own = member->counters[event];
            counts[event] += own == NO_COUNTER ? 0 : call->counts[own];
        }
    }
}

static void add_profile(struct profile *sum, const struct merged_source *member)
{
    const struct profile *profile = member->source->profile;
    for (size_t i = 0; i < profile_entry_count(profile); i++) {
        const struct profile_entry *entry = profile_entry(profile, i);
        uint64_t *counts =
            profile_find(sum, stacks_copy(profile_stacks(sum), entry->stack), NULL)->counts;
        for (size_t event = 0; event < profile_event_count(sum); event++) {
            const size_t own = member->counters[event];
            counts[event] += own == NO_COUNTER ? 0 : profile_count(profile, entry, own);
            if (own != NO_COUNTER && profile_keeps_samples(sum) && profile_keeps_samples(profile)) {
                counts[profile_event_count(sum) + event] += profile_samples(profile, entry, own);
            }
        }
    }
}

/* The first file's schema, in which a counter has a number if any file has one for it. */
static struct schema *merged_schema(const struct merge *merge)
{
    const struct schema *first = merge->members[0].source->schema;
    g_autofree char *target =
        g_strdup_printf("%s and %u more", first->target, merge->files->len - 1);
    struct schema *schema = schema_new(first->core, target);
    schema->axis = first->axis;
    for (size_t i = 0; i < first->counters->len; i++) {
        struct counter *counter = schema_copy_counter(schema, schema_counter(first, i));
        for (size_t m = 1; m < merge->files->len; m++) {
            const struct schema *other = merge->members[m].source->schema;
            const size_t place = find_counter(other, counter, i);
            if (place != NO_COUNTER) {
                counter->status = MIN(counter->status, schema_counter(other, place)->status);
                counter->domains |= schema_counter(other, place)->domains;
            }
        }
    }
    for (size_t i = 0; i < first->rows->len; i++) {
        g_ptr_array_add(schema->rows, row_copy(schema_row(first, i)));
    }
    return schema;
}

static void follow_members(struct merge *merge)
{
    source_set_schema(&merge->source, merged_schema(merge));
    g_clear_pointer(&merge->profile, profile_free);
    merge->profile = profile_new(merge->source.schema->counters->len);
    const struct profile *first = merge->members[0].source->profile;
    if (first && profile_keeps_samples(first)) {
        profile_keep_samples(merge->profile);
    }
    for (size_t i = 0; i < merge->files->len; i++) {
        struct merged_source *member = &merge->members[i];
        map_counters(merge, member, member->source->schema);
        if (!member->source->profile) {
            g_clear_pointer(&merge->profile, profile_free);
        } else if (merge->profile) {
            add_profile(merge->profile, member);
            add_calls(merge->profile, member);
            profile_set_whole_stacks(merge->profile,
                                     (i == 0 || profile_has_whole_stacks(merge->profile)) &&
                                         profile_has_whole_stacks(member->source->profile));
        }
    }
    merge->source.profile = merge->profile;
}

static bool read_member(struct merge *merge, struct merged_source *member, GError **error)
{
    const bool done =
        member->next || member->source->ops->read(member->source, &member->next, error);
    for (struct notice *notice; (notice = source_take_notice(member->source));) {
        source_add_notice(&merge->source, notice);
    }
    return done;
}

static bool are_sampled_alike(const struct sampling *a, const struct sampling *b)
{
    bool alike = a->schema->counters->len == b->schema->counters->len;
    for (size_t i = 0; alike && i < a->schema->counters->len; i++) {
        alike = are_alike(schema_counter(a->schema, i), schema_counter(b->schema, i));
    }
    return alike;
}

/* The first file that gives samples decides their events. */
static void add_samples(struct merge *merge, const struct source *file,
                        const struct sample_batch *batch)
{
    if (merge->batch.event_count == 0) {
        merge->source.sampling = file->sampling;
        merge->batch.event_count = batch->event_count;
    }
    if (!are_sampled_alike(merge->source.sampling, file->sampling)) {
        source_notify(&merge->source, NOTICE_INCOMPLETE,
                      "the samples of %s are left out, as their events are not those of the others",
                      file_source_facts(file)->name);
        return;
    }
    g_array_append_vals(merge->samples, batch->samples, (guint)batch->count);
    g_array_append_vals(merge->weights, batch->weights, (guint)(batch->count * batch->event_count));
    merge->batch.lost += batch->lost;
    merge->batch.throttled += batch->throttled;
}

static const struct sample_batch *finish_samples(struct merge *merge)
{
    struct sample_batch *batch = &merge->batch;
    samples_sort(merge->samples, merge->weights);
    batch->samples = &g_array_index(merge->samples, struct sample, 0);
    batch->weights = &g_array_index(merge->weights, uint64_t, 0);
    batch->count = merge->samples->len;
    batch->stacks = merge->stacks;
    return batch;
}

static void add_frame(struct merge *merge, struct merged_source *member, struct reading *sums)
{
    const struct frame *frame = g_steal_pointer(&member->next);
    if (frame->samples) {
        add_samples(merge, member->source, frame->samples);
    }
    if (frame->schema != member->mapped) {
        map_counters(merge, member, frame->schema);
    }
    for (size_t i = 0; i < merge->source.schema->counters->len; i++) {
        const size_t own = member->counters[i];
        const enum status status =
            own == NO_COUNTER ? STATUS_UNSUPPORTED : schema_counter(frame->schema, own)->status;
        reading_add(&sums[i], status_has_number(status) ? &frame->readings[own]
                                                        : &(struct reading){.missing = status});
    }
}

/* Gives the member a scope that sums its next frame, and each later one whose middle is before
 * `end`. */
static bool add_member(struct merge *merge, struct merged_source *member, uint64_t end,
                       GError **error)
{
    const size_t scope = frame_builder_add(&merge->frames, &member->scope);
    struct reading *readings = frame_builder_readings(&merge->frames, scope);
    if (scope == 1) {
        g_string_assign(merge->phase, member->next->phase);
    }
    do {
        add_frame(merge, member, readings);
        if (!read_member(merge, member, error)) {
            return false;
        }
    } while (member->next &&
             member->next->start + (member->next->end - member->next->start) / 2 < end);
    frame_builder_add_readings(&merge->frames, 0, readings);
    g_array_index(merge->frames.scopes, struct scope, scope).ended = !member->next;
    return true;
}

static bool read_merge(struct source *source, const struct frame **frame, GError **error)
{
    struct merge *merge = (struct merge *)source;
    uint64_t end = merge->frames.frame.end;
    uint64_t start = UINT64_MAX;
    unsigned threads = 0;
    *frame = NULL;
    source->ended = true;
    for (size_t i = 0; i < merge->files->len; i++) {
        struct merged_source *member = &merge->members[i];
        if (!read_member(merge, member, error)) {
            return false;
        }
        end = MAX(end, member->next ? member->next->end : 0);
        start = MIN(start, member->next ? member->next->start : UINT64_MAX);
        threads += member->next ? member->next->threads : 0;
    }
    /* After --keep or --from, the files begin late. */
    if (merge->frames.frame.end == 0) {
        merge->frames.frame.end = MIN(start, end);
    }
    g_array_set_size(merge->samples, 0);
    g_array_set_size(merge->weights, 0);
    merge->batch.lost = merge->batch.throttled = 0;
    frame_builder_start(&merge->frames, source->schema);
    for (size_t i = 0; i < merge->files->len; i++) {
        if (merge->members[i].next && !add_member(merge, &merge->members[i], end, error)) {
            return false;
        }
    }
    struct frame *merged = frame_builder_finish(&merge->frames, end);
    merged->phase = merge->phase->str;
    merged->threads = threads;
    merged->samples = merge->batch.event_count > 0 ? finish_samples(merge) : NULL;
    source->ended = merged->scope_count == 1;
    *frame = source->ended ? NULL : merged;
    return true;
}

/* The rows are those of the first file, so only its failure is an error. The other files select
 * too, because a selection can add counters, as a DCPI filter does. */
static bool select_merged(struct source *source, const char *const *items, GError **error)
{
    struct merge *merge = (struct merge *)source;
    bool selected = true;
    for (size_t i = 0; selected && i < merge->files->len; i++) {
        struct source *file = merge->members[i].source;
        selected = file->ops->select(file, items, i == 0 ? error : NULL) || i > 0;
    }
    follow_members(merge);
    return selected;
}

static bool rewind_merge(struct source *source, GError **error)
{
    struct merge *merge = (struct merge *)source;
    for (size_t i = 0; i < merge->files->len; i++) {
        struct source *file = merge->members[i].source;
        merge->members[i].next = NULL;
        if (!file->ops->rewind(file, error)) {
            return false;
        }
    }
    merge->frames.frame.end = 0;
    source->ended = false;
    return true;
}

static void free_merge(struct source *source)
{
    struct merge *merge = (struct merge *)source;
    for (size_t i = 0; i < merge->files->len; i++) {
        schema_unref(merge->members[i].mapped);
        g_free(merge->members[i].counters);
    }
    g_free(merge->members);
    g_ptr_array_unref(merge->files);
    g_clear_pointer(&merge->profile, profile_free);
    frame_builder_clear(&merge->frames);
    g_string_free(merge->phase, true);
    stacks_unref(merge->stacks);
    g_array_unref(merge->samples);
    g_array_unref(merge->weights);
    g_free(merge);
}

static struct scope scope_of_file(const struct file_facts *facts, size_t index)
{
    struct scope scope = {.kind = SCOPE_PROCESS,
                          .id = facts->rank == FILE_NO_RANK ? (int)index : facts->rank,
                          .key = index + 1};
    g_autofree char *name = g_path_get_basename(facts->name);
    g_snprintf(scope.name, sizeof scope.name, "%s%s%s", facts->host ? facts->host : "",
               facts->host ? ":" : "", name);
    return scope;
}

struct source *merge_source_new(GPtrArray *files, GError **error)
{
    static const struct source_ops ops = {
        .read = read_merge, .select = select_merged, .rewind = rewind_merge, .free = free_merge};
    struct merge *merge = g_new(struct merge, 1);
    *merge = (struct merge){.files = files,
                            .members = g_new0(struct merged_source, files->len),
                            .phase = g_string_new(NULL),
                            .stacks = stacks_new(),
                            .samples = g_array_sized_new(false, false, sizeof(struct sample), 1),
                            .weights = g_array_sized_new(false, false, sizeof(uint64_t), 1)};
    frame_builder_init(&merge->frames);
    source_init(&merge->source, &ops, SOURCE_STORED);
    g_assert(files->len > 0);
    const struct source *first = g_ptr_array_index(files, 0);
    for (size_t i = 0; i < files->len; i++) {
        struct source *file = g_ptr_array_index(files, i);
        const struct file_facts *facts = file_source_facts(file);
        if (file->schema->axis != first->schema->axis || facts->kind == FILE_COUNTER_LOG) {
            error_failed(error,
                         facts->kind == FILE_COUNTER_LOG
                             ? "%s is a counter log, and cannot stand beside another file; join "
                               "logs with cat, or compare them with diff"
                             : "only one of %s and the first file has times, so they cannot stand "
                               "side by side",
                         facts->name);
            source_free(&merge->source);
            return NULL;
        }
        file_source_share_stacks(file, merge->stacks);
        merge->source.sampling = merge->source.sampling ? merge->source.sampling : file->sampling;
        merge->members[i] =
            (struct merged_source){.source = file, .scope = scope_of_file(facts, i)};
    }
    follow_members(merge);
    return &merge->source;
}
