/* The event whose overflows are sampled, and those that are read with it. */
#pragma once

#include "backend/model/schema.h"
#include "backend/perf/probe.h"
#include "backend/session/source.h"

struct sample_member {
    struct encoding encoding;
    size_t counter; /* in the schema */
};

struct sample_event {
    char *name;
    struct schema *schema; /* as in struct sampling */
    GArray *encodings;     /* struct encoding, ready to open: one for each PMU */
    uint64_t period;       /* events per sample, or 0 when the kernel keeps a frequency */
    uint64_t frequency;
    uint64_t wait_frequency; /* as in struct wait_sampler_setup */
    uint64_t second_period;  /* see sample_gaps.h; 0 where there is no second event */
    bool has_default_pace, with_stacks;
    bool is_light;           /* as in struct sample_request, and the pace is the default */
    bool is_read_in_batches; /* see live_options.works_in_batches */
    bool has_short_stacks;   /* the rings have room for only a small copy of each */
    GArray *members;         /* struct sample_member; see sample_metrics.h */
    bool is_on_cpus;         /* whole CPUs are sampled, perhaps for a target of threads */
    char *without_kernel;    /* why the kernel is left out against the user's wish, or NULL */
};

struct sample_event *sample_event_new(struct prober *prober, const struct machine *host,
                                      struct sample_request request, GError **error);
/* For waits alone: an event that takes no samples, but tells of mappings and forks. */
struct sample_event *sample_event_new_of_waits(struct prober *prober, const struct machine *host,
                                               uint64_t frequency, GError **error);
void sample_event_free(struct sample_event *event);

/* Faults, tracepoints and breakpoints do, and at a frequency the kernel adapts the period too
 * slowly for that. So by default each of those is sampled. */
bool sample_event_comes_in_bursts(const struct perf_event_attr *attr);
/* Whether a second event would make up for the samples that it loses. */
bool sample_event_wants_second(const struct sample_event *event);

/* Gives an empty group its members for that CPU, with the sampled event as the leader. False if
 * that is not on the CPU. */
bool sample_event_fill_group(const struct sample_event *event, int cpu, struct group *group);

/* Makes a disabled event tell of all that symbols need: mappings, forks and execs. */
void sample_event_request_records(struct perf_event_attr *attr);
