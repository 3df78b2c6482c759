/* Where in the code events happened: counts by stack and thread. A call tree groups them. */
#pragma once

#include "backend/model/frame.h"

#include <stdint.h>

/* Entries are only added, so an index stays good, but for profile_add_frame. */
struct profile;

struct profile_entry {
    const struct stack *stack;
    const struct sampled_thread *thread; /* NULL when it is not known */
    uint64_t counts[];                   /* one per event, or per slot in a derived profile */
};

/* A tool that follows each call, as Callgrind does, gives its cost without the whole stack. A frame
 * is recursive if its function is further up the stack too. */
struct call_site {
    const struct location *from;
    const struct location *to; /* NULL for the own code of a recursive frame, as in the entries */
    bool is_from_recursion, is_recursion; /* whether the frames of those two are recursive */
};

struct profile_call {
    struct call_site site;
    uint64_t counts[]; /* one per event, with all callees */
};

/* Of a sampled profile; see struct sample_batch. */
struct profile_totals {
    uint64_t samples, lost, throttled;
    uint64_t duration; /* of the frames that were added, in nanoseconds */
    /* The most samples that one stands for after thinning_apply, or 0. The numbers of samples
     * include those, so shares are only as sure as with that many times fewer. */
    uint64_t thinning;
};

/* Embed it in a struct that has what `count` needs. Its owner may add events at any time. */
struct profile_derivation {
    size_t event_count;
    /* An event's count, or the samples behind it, from an entry's slots. */
    uint64_t (*count)(const struct profile_derivation *derivation, const uint64_t *slots,
                      size_t event, bool of_samples);
};

/* These two have stacks of their own, for their maker to fill. */
struct profile *profile_new(size_t event_count);
/* For many events that follow from a few numbers: each entry has `slot_count` of those. It keeps
 * samples, and borrows `derivation`. */
struct profile *profile_new_derived(size_t slot_count, const struct profile_derivation *derivation);
/* For counts that were estimated from samples. Call it before the first entry. It doubles each
 * entry's counts: the second half has the number of samples behind each of the first. */
void profile_keep_samples(struct profile *profile);
bool profile_keeps_samples(const struct profile *profile);
/* One that consumes the samples of frames, as a history consumes their readings. It takes its
 * events and a reference to its stacks from the first batch, and keeps samples. */
struct profile *profile_new_sampled(void);
/* A sampled profile whose maker has summed the samples, and adds the entries. */
struct profile *profile_new_summed(struct stacks *stacks, size_t event_count,
                                   struct profile_totals totals);
void profile_free(struct profile *profile);

/* Whether its stacks have the callers, as far as those were asked for. A sampled profile's do; a
 * file's do once its reader says so. */
bool profile_has_whole_stacks(const struct profile *profile);
void profile_set_whole_stacks(struct profile *profile, bool has_whole_stacks);

/* What the entries point into. */
struct stacks *profile_stacks(const struct profile *profile);
/* The entry with that stack and thread, added with counts of 0 if it is new. It never moves, so
 * keep it and add to its counts. */
struct profile_entry *profile_find(struct profile *profile, const struct stack *stack,
                                   const struct sampled_thread *thread);
/* The same, and faster, for a caller who knows that the entry is new. */
struct profile_entry *profile_add(struct profile *profile, const struct stack *stack,
                                  const struct sampled_thread *thread);

/* As profile_find. Not for a profile that keeps samples. */
struct profile_call *profile_find_call(struct profile *profile, struct call_site site);
size_t profile_call_count(const struct profile *profile);
const struct profile_call *profile_call(const struct profile *profile, size_t index);

/* For a sampled profile. All frames must be from one stretch of sampling; one without samples adds
 * nothing. Where the batch has a limit, it may thin the profile out, which replaces its entries. */
void profile_add_frame(struct profile *profile, const struct frame *frame);
/* Adds one sample to counts that are laid out as those of a sampled profile's entry. */
void profile_count_sample(uint64_t *counts, const struct sample_batch *batch, size_t sample);
/* Adds the samples of another run, which had the same events. Both are sampled profiles. */
void profile_add_profile(struct profile *sum, const struct profile *more);
/* NULL unless it is a sampled one. */
const struct profile_totals *profile_totals(const struct profile *profile);
/* Appends a struct notice for each kind of loss that makes a sampled profile's shares less sure. */
void profile_add_notices(const struct profile *profile, GPtrArray *notices);

size_t profile_event_count(const struct profile *profile);
size_t profile_entry_count(const struct profile *profile);
const struct profile_entry *profile_entry(const struct profile *profile, size_t index);
uint64_t profile_count(const struct profile *profile, const struct profile_entry *entry,
                       size_t event);
/* The samples behind that count, in a profile that keeps them. */
uint64_t profile_samples(const struct profile *profile, const struct profile_entry *entry,
                         size_t event);
