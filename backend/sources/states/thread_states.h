/* Follows all threads of a target, with or without a row, and divides the life of each. */
#pragma once

#include "backend/sources/live/backend.h"
#include "backend/sources/states/thread_times.h"

struct thread_states;

/* Counts from now. */
struct thread_states *thread_states_new(struct live *live, bool with_kinds);
void thread_states_free(struct thread_states *states);
/* Whether to find out what blocked threads wait for. */
void thread_states_ask_kinds(struct thread_states *states, bool with_kinds);

/* Takes what the log has. Call it whenever the source is woken. */
void thread_states_drain(struct thread_states *states);
/* By then it must be called even without a wakeup; or TIME_NEVER. */
uint64_t thread_states_drain_time(const struct thread_states *states);
/* Whether the log tells of every thread's birth, switches and end, and either none has been added
 * for so long, or each leaves its sums when it ends. */
bool thread_states_are_steady(const struct thread_states *states, uint64_t span_ns);
/* For how long no thread had been born or woken, at the last look; 0 unless the log tells of all.
 */
uint64_t thread_states_time_without_wakeups(const struct thread_states *states);
/* Looks at the threads that may have changed. The more often, the less is estimated. */
void thread_states_look(struct thread_states *states);

/* `row` is NULL for threads that have none. */
typedef void time_split_visitor(struct tracked_thread *row, const struct time_split *split,
                                void *context);
/* Gives all time since the last call, once for each row and once for the rest. */
void thread_states_take(struct thread_states *states, time_split_visitor *visit, void *context);
