/* Where in the code events happened: counts by function or address. */
#pragma once

#include "backend/model/schema.h"
#include "backend/model/table.h"

#include <stdint.h>

/* Entries are only added, so an index stays good for as long as the profile. */
struct profile;

struct profile_entry {
    const char *symbol, *object; /* outside text, not yet escaped; "" when not known */
    uint64_t counts[];           /* one per event, or per place in a packed profile */
};

struct profile *profile_new(size_t event_count);
/* For many events of which few differ: event i is kept in counts[places[i]]. It takes `places`. */
struct profile *profile_new_packed(size_t event_count, size_t *places);
/* For samples of one event, each of which stands for some number of events. Add to its entries
 * with profile_add_sample. */
struct profile *profile_new_sampled(void);
void profile_free(struct profile *profile);

/* The entry with that symbol and object, added with counts of 0 if it is new. It never moves, so
 * keep it and add to its counts. The strings are copied. */
struct profile_entry *profile_find(struct profile *profile, const char *symbol, const char *object);
/* The same, and faster, for a caller who knows that the entry is new. */
struct profile_entry *profile_add(struct profile *profile, const char *symbol, const char *object);
void profile_add_sample(struct profile_entry *entry, uint64_t events);
void profile_move_samples(struct profile_entry *from, struct profile_entry *to, uint64_t events,
                          uint64_t samples);
/* Sets every count to 0. */
void profile_reset(struct profile *profile);

size_t profile_event_count(const struct profile *profile);
size_t profile_entry_count(const struct profile *profile);
const struct profile_entry *profile_entry(const struct profile *profile, size_t index);
uint64_t profile_count(const struct profile *profile, const struct profile_entry *entry,
                       size_t event);

/* Its object without the folder. */
const char *profile_short_object(const struct profile_entry *entry);

struct ranked_entry {
    const struct profile_entry *entry;
    long double count;
    long double samples; /* the count, unless the profile is a sampled one */
};

/* The entries that have a count, largest first. It borrows them from the profile. */
struct ranking {
    struct table table; /* share (0 to 1), samples, symbol, object; NULL ends the names */
    long double total;
    struct ranked_entry *entries; /* table.row_count of them */
};

/* Whether a row has shares: it is a count with a formula, not a ratio. */
bool ranking_takes_row(const struct row *row);
/* The first such row that has numbers. If the user chose the rows, there must be just that one. */
const struct row *ranking_choose_row(const struct schema *schema, bool is_chosen, GError **error);
/* Ranks by such a row, whose operands index the profile's events; with NULL, by the first event. */
struct ranking *ranking_new(const struct profile *profile, const struct row *row);
void ranking_free(struct ranking *ranking);
