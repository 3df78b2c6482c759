/* Learns which thread creates which, and when, among watched threads and their descendants. */
#pragma once

#include "backend/target/tasks.h"

struct lineage;

struct birth {
    pid_t creator;
    uint64_t time; /* when the clone or fork was all but done, as number_now_ns gives it */
};

typedef void birth_listener(const struct birth *birth, void *context);

/* NULL when the kernel has no room for it. */
struct lineage *lineage_new(birth_listener *listen, void *context);
void lineage_free(struct lineage *lineage);

/* Takes a descriptor for each CPU. A thread that has ended is no failure. */
bool lineage_watch(struct lineage *lineage, pid_t tid);
/* Takes in the kernel's records, and tells the listener. False when some were lost. */
bool lineage_update(struct lineage *lineage);
/* NULL for a thread whose birth has not been seen. */
const struct birth *lineage_birth(const struct lineage *lineage, pid_t tid);
