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
    bool has_other_rows; /* it did not know the items, and kept its earlier rows */
    /* Of a separate run: */
    char *phase;
    bool has_begun;
    uint64_t shift; /* from its own times to the merged ones; it may wrap around */
};

struct merge {
    struct source source;
    GPtrArray *files;
    struct merged_source *members;
    struct profile *profile;
    struct frame_builder frames;
    GString *phase;
    GPtrArray *regions;        /* struct scope: those so far */
    GHashTable *region_places; /* from the name of each to its index in a frame */
    struct stacks *stacks;     /* those of every file */
    GArray *samples, *weights; /* of the frame, file after file */
    struct sample_batch batch;
};

static guint hash_counter(gconstpointer counter)
{
    return g_str_hash(((const struct counter *)counter)->name);
}

static gboolean are_alike(gconstpointer first, gconstpointer second)
{
    const struct counter *a = first, *b = second;
    return g_str_equal(a->name, b->name) && a->is_scaled == b->is_scaled &&
           g_strcmp0(a->caches, b->caches) == 0 &&
           (a->status == STATUS_SIMULATED) == (b->status == STATUS_SIMULATED);
}

/* For each counter of `wanted`, its place in `schema`, or NO_COUNTER. Free with g_free.
 * An event that is counted in two groups has two counters with one name. Those are taken in turn,
 * so that files with the same groups are matched group by group. */
static size_t *find_counters(const struct schema *schema, const struct schema *wanted)
{
    /* Each of these holds 1 + a place. */
    g_autoptr(GHashTable) next_alike = g_hash_table_new(hash_counter, are_alike);
    g_autofree size_t *later = g_new(size_t, schema->counters->len + 1);
    for (size_t i = schema->counters->len; i-- > 0;) {
        later[i] = GPOINTER_TO_SIZE(g_hash_table_lookup(next_alike, schema_counter(schema, i)));
        g_hash_table_insert(next_alike, schema_counter(schema, i), GSIZE_TO_POINTER(i + 1));
    }
    size_t *places = g_new0(size_t, wanted->counters->len + 1);
    for (size_t i = 0; i < wanted->counters->len; i++) {
        struct counter *counter = schema_counter(wanted, i);
        const size_t found = GPOINTER_TO_SIZE(g_hash_table_lookup(next_alike, counter));
        places[i] = found ? found - 1 : NO_COUNTER;
        if (found && later[found - 1]) {
            g_hash_table_insert(next_alike, counter, GSIZE_TO_POINTER(later[found - 1]));
        }
    }
    return places;
}

static void map_counters(struct merge *merge, struct merged_source *member,
                         const struct schema *schema)
{
    const struct schema *merged = merge->source.schema;
    schema_ref(schema);
    schema_unref(member->mapped);
    member->mapped = schema;
    g_free(member->counters);
    member->counters = find_counters(schema, merged);
    const char *lacking = NULL;
    for (size_t i = 0; i < merged->counters->len; i++) {
        lacking = member->counters[i] == NO_COUNTER ? schema_counter(merged, i)->name : lacking;
    }
    if (lacking) {
        source_notify(&merge->source, NOTICE_INCOMPLETE,
                      "%s has no count of %s like that of another file",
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

/* Whether a file's row shows a count that `merged` does not. `places` has the place there of each
 * of the file's counters. */
static bool is_new_row(const struct schema *merged, const struct row *row, const size_t *places)
{
    bool has_new_counter = false;
    for (size_t i = 0; i < row->operand_count; i++) {
        has_new_counter |= places[row->operands[i]] == NO_COUNTER;
    }
    const size_t known = has_new_counter ? schema_find_row(merged, row->name) : SCHEMA_NO_ROW;
    return has_new_counter && (known == SCHEMA_NO_ROW || schema_row(merged, known)->unavailable);
}

/* Adds the file's new rows, or all of them if there are none yet, and then its new counters. */
static void add_rows(struct schema *merged, const struct schema *file)
{
    g_autofree size_t *places = find_counters(merged, file);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    const bool is_first = merged->rows->len == 0;
    for (size_t i = 0; i < file->rows->len; i++) {
        if (is_first || is_new_row(merged, schema_row(file, i), places)) {
            g_ptr_array_add(rows, row_copy(schema_row(file, i)));
        }
    }
    for (size_t i = 0; i < file->counters->len; i++) {
        const struct counter *own = schema_counter(file, i);
        if (places[i] != NO_COUNTER) {
            struct counter *counter = schema_counter(merged, places[i]);
            counter->status = MIN(counter->status, own->status);
            counter->domains |= own->domains;
        } else if (is_first || rows->len > 0) {
            places[i] = merged->counters->len;
            schema_copy_counter(merged, own);
        }
    }
    for (guint i = 0; i < rows->len; i++) {
        struct row *row = rows->pdata[i];
        for (size_t operand = 0; operand < row->operand_count; operand++) {
            row->operands[operand] = places[row->operands[operand]];
        }
        const size_t known = is_first ? SCHEMA_NO_ROW : schema_find_row(merged, row->name);
        if (known != SCHEMA_NO_ROW && schema_row(merged, known)->unavailable) {
            row_free(merged->rows->pdata[known]);
            merged->rows->pdata[known] = row;
        } else {
            g_ptr_array_add(merged->rows, row);
        }
    }
}

/* It has the rows of every file, and a counter has a number if any file has one for it. */
static struct schema *merged_schema(const struct merge *merge)
{
    const struct schema *first = merge->members[0].source->schema;
    g_autofree char *target =
        g_strdup_printf("%s and %u more", first->target, merge->files->len - 1);
    struct schema *schema = schema_new(first->core, target);
    schema->axis = first->axis;
    for (size_t i = 0; i < merge->files->len; i++) {
        if (!merge->members[i].has_other_rows) {
            add_rows(schema, merge->members[i].source->schema);
        }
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
static void add_samples(struct merge *merge, const struct merged_source *member,
                        const struct sample_batch *batch)
{
    const struct source *file = member->source;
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
    for (size_t i = 0; i < batch->count; i++) {
        struct sample sample = batch->samples[i];
        sample.time += member->shift;
        g_array_append_val(merge->samples, sample);
    }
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

/* Adds scope `from` of a member's frame to scope `to` of the merged one. */
static void add_scope(struct merge *merge, const struct merged_source *member,
                      const struct frame *frame, size_t from, size_t to)
{
    struct reading *sums = frame_builder_readings(&merge->frames, to);
    for (size_t i = 0; i < merge->source.schema->counters->len; i++) {
        const size_t own = member->counters[i];
        const enum status status =
            own == NO_COUNTER ? STATUS_UNSUPPORTED : schema_counter(frame->schema, own)->status;
        reading_add(&sums[i], status_has_number(status) ? &frame_readings(frame, from)[own]
                                                        : &(struct reading){.missing = status});
        if (from > 0 && frame->spreads && status_has_number(status)) {
            spread_add(&frame_builder_spreads(&merge->frames, to)[i],
                       &frame_spreads(frame, from)[own]);
        }
    }
}

/* Its index in the merged frame. A new region comes last there, and with the others later. */
static size_t find_region(struct merge *merge, const struct scope *scope)
{
    size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(merge->region_places, scope->name));
    if (place == 0) {
        struct scope *region = g_memdup2(scope, sizeof *scope);
        region->key = (uint64_t)merge->files->len + merge->regions->len + 1;
        region->ended = false;
        g_ptr_array_add(merge->regions, region);
        place = frame_builder_add(&merge->frames, region);
        g_hash_table_insert(merge->region_places, region->name, GSIZE_TO_POINTER(place));
    }
    return place;
}

/* The merged rows stay as they are when a file's own change. */
static void mention_later_rows(struct merge *merge, const struct merged_source *member)
{
    g_autofree size_t *places = find_counters(merge->source.schema, member->mapped);
    for (size_t i = 0; !member->has_other_rows && i < member->mapped->rows->len; i++) {
        const struct row *row = schema_row(member->mapped, i);
        if (is_new_row(merge->source.schema, row, places)) {
            source_notify(&merge->source, NOTICE_INCOMPLETE,
                          "%s begins to count %s later; open that file alone to see it",
                          file_source_facts(member->source)->name, row->name);
        }
    }
}

static void add_frame(struct merge *merge, struct merged_source *member, size_t scope)
{
    const struct frame *frame = g_steal_pointer(&member->next);
    if (frame->samples) {
        add_samples(merge, member, frame->samples);
    }
    if (frame->schema != member->mapped) {
        map_counters(merge, member, frame->schema);
        mention_later_rows(merge, member);
    }
    add_scope(merge, member, frame, 0, scope);
    for (size_t i = 1; i < frame->scope_count; i++) {
        if (frame->scopes[i].kind == SCOPE_REGION) {
            add_scope(merge, member, frame, i, find_region(merge, &frame->scopes[i]));
        }
    }
}

/* Gives the member a scope that sums its next frame, and each later one whose middle is before
 * `end`. */
static bool add_member(struct merge *merge, struct merged_source *member, uint64_t end,
                       GError **error)
{
    const size_t scope = frame_builder_add(&merge->frames, &member->scope);
    do {
        add_frame(merge, member, scope);
        if (!read_member(merge, member, error)) {
            return false;
        }
    } while (member->next &&
             member->next->start + (member->next->end - member->next->start) / 2 < end);
    frame_builder_add_readings(&merge->frames, 0, frame_builder_readings(&merge->frames, scope));
    g_array_index(merge->frames.scopes, struct scope, scope).ended = !member->next;
    return true;
}

static void start_frame(struct merge *merge)
{
    g_array_set_size(merge->samples, 0);
    g_array_set_size(merge->weights, 0);
    merge->batch.lost = merge->batch.throttled = 0;
    frame_builder_start(&merge->frames, merge->source.schema);
    for (guint i = 0; i < merge->regions->len; i++) {
        struct scope *region = merge->regions->pdata[i];
        g_hash_table_insert(merge->region_places, region->name,
                            GSIZE_TO_POINTER(frame_builder_add(&merge->frames, region)));
    }
}

static bool read_merge(struct source *source, const struct frame **frame, GError **error)
{
    struct merge *merge = (struct merge *)source;
    uint64_t end = merge->frames.frame.end;
    uint64_t start = UINT64_MAX;
    unsigned threads = 0;
    struct merged_source *first = NULL, *last = NULL; /* of those that have a part in the frame */
    *frame = NULL;
    source->ended = true;
    for (size_t i = 0; i < merge->files->len && !(first && source->has_separate_runs); i++) {
        struct merged_source *member = &merge->members[i];
        if (!read_member(merge, member, error)) {
            return false;
        }
        if (!member->next) {
            continue;
        }
        if (source->has_separate_runs && !member->has_begun) {
            member->shift = end > 0 ? end - member->next->start : 0;
            member->has_begun = true;
        }
        first = first ? first : member;
        last = member;
        end = MAX(end, member->next->end + member->shift);
        start = MIN(start, member->next->start + member->shift);
        threads += member->next->threads;
    }
    if (!first) {
        return true;
    }
    /* After --keep or --from, the files begin late. */
    if (merge->frames.frame.end == 0) {
        merge->frames.frame.end = MIN(start, end);
    }
    start_frame(merge);
    g_string_assign(merge->phase, source->has_separate_runs ? first->phase : first->next->phase);
    for (struct merged_source *member = first; member <= last; member++) {
        if (member->next && !add_member(merge, member, end - member->shift, error)) {
            return false;
        }
    }
    struct frame *merged = frame_builder_finish(&merge->frames, end);
    merged->phase = merge->phase->str;
    merged->threads = threads;
    merged->samples = merge->batch.event_count > 0 ? finish_samples(merge) : NULL;
    source->ended = false;
    *frame = merged;
    return true;
}

/* It fails only if no file knows the items, and then with the first one's error. */
static bool select_merged(struct source *source, const char *const *items, GError **error)
{
    struct merge *merge = (struct merge *)source;
    g_autofree bool *knows_items = g_new(bool, merge->files->len);
    g_autoptr(GError) first_error = NULL;
    bool selected = false;
    for (size_t i = 0; i < merge->files->len; i++) {
        struct source *file = merge->members[i].source;
        selected |= knows_items[i] = file->ops->select(file, items, i == 0 ? &first_error : NULL);
    }
    for (size_t i = 0; selected && i < merge->files->len; i++) {
        merge->members[i].has_other_rows = !knows_items[i];
    }
    if (!selected) {
        g_propagate_error(error, g_steal_pointer(&first_error));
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
        merge->members[i].has_begun = false;
        if (!file->ops->rewind(file, error)) {
            return false;
        }
    }
    merge->frames.frame.end = 0;
    g_hash_table_remove_all(merge->region_places);
    g_ptr_array_set_size(merge->regions, 0);
    source->ended = false;
    return true;
}

static void free_merge(struct source *source)
{
    struct merge *merge = (struct merge *)source;
    for (size_t i = 0; i < merge->files->len; i++) {
        schema_unref(merge->members[i].mapped);
        g_free(merge->members[i].counters);
        g_free(merge->members[i].phase);
    }
    g_free(merge->members);
    g_ptr_array_unref(merge->files);
    g_clear_pointer(&merge->profile, profile_free);
    frame_builder_clear(&merge->frames);
    g_string_free(merge->phase, true);
    g_hash_table_unref(merge->region_places);
    g_ptr_array_unref(merge->regions);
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

static bool are_separate_runs(const GPtrArray *files)
{
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    bool are_ranks = true;
    for (guint i = 0; i < files->len; i++) {
        const struct file_facts *facts = file_source_facts(files->pdata[i]);
        if (facts->kind != FILE_RECORDING) {
            return false;
        }
        are_ranks &=
            facts->rank != FILE_NO_RANK && g_hash_table_add(ranks, GINT_TO_POINTER(facts->rank));
    }
    return !are_ranks;
}

/* Phases of one name are one, so a file that is given again gets a number. */
static void name_runs(struct merge *merge)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < merge->files->len; i++) {
        struct merged_source *member = &merge->members[i];
        const char *name = file_source_facts(member->source)->name;
        member->phase = g_hash_table_contains(names, name) ? g_strdup_printf("%s (%u)", name, i + 1)
                                                           : g_strdup(name);
        member->scope.id = (int)i;
        g_hash_table_add(names, member->phase);
    }
}

struct source *merge_source_new(GPtrArray *files, GError **error)
{
    static const struct source_ops ops = {
        .read = read_merge, .select = select_merged, .rewind = rewind_merge, .free = free_merge};
    struct merge *merge = g_new(struct merge, 1);
    *merge = (struct merge){.files = files,
                            .members = g_new0(struct merged_source, files->len),
                            .phase = g_string_new(NULL),
                            .regions = g_ptr_array_new_with_free_func(g_free),
                            .region_places = g_hash_table_new(g_str_hash, g_str_equal),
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
    merge->source.has_separate_runs = are_separate_runs(files);
    if (merge->source.has_separate_runs) {
        name_runs(merge);
    }
    follow_members(merge);
    return &merge->source;
}
