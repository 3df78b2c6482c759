/* `time_stacks COMMAND...` samples the command with stacks, and keeps the records. It then prints
 * the seconds for each frame that it takes to unwind, name and intern them: the first time, and the
 * best of many more. */
#include "backend/sources/sample/sample_stacks.h"
#include "backend/symbols/callers.h"
#include "base/number.h"

#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WARM_ROUNDS = 25 /* so that one runs undisturbed on a busy machine */
};

struct kept_records {
    GByteArray *bytes;
    struct sample_format format;
};

static void keep(const struct perf_event_header *header, size_t ring G_GNUC_UNUSED, void *context)
{
    const struct kept_records *kept = context;
    const guint start = kept->bytes->len;
    g_byte_array_set_size(kept->bytes, start + header->size);
    const size_t size = perf_record_copy(kept->bytes->data + start, header, &kept->format);
    g_byte_array_set_size(kept->bytes, start + (guint)size);
}

static struct kept_records sample(char **command)
{
    struct encoding clock = {.attr = perf_dummy()};
    sample_event_request_records(&clock.attr);
    clock.attr.config = PERF_COUNT_SW_CPU_CLOCK;
    clock.attr.freq = clock.attr.inherit = clock.attr.enable_on_exec = 1;
    g_autoptr(GArray) encodings = g_array_new(false, false, sizeof clock);
    struct sample_event event = {.encodings = g_array_append_val(encodings, clock),
                                 .frequency = 1999};
    GError *error = NULL;
    struct cpu_rings *rings = sample_stacks_prepare(&event, false, &error);
    if (!rings) {
        errx(1, "%s", error->message);
    }
    const struct perf_event_attr *attr = &g_array_index(encodings, struct encoding, 0).attr;
    for (guint i = 0; i < rings->cpus->len; i++) {
        const struct perf_site site = {.cpu = g_array_index(rings->cpus, int, i)};
        if (ioctl(perf_open(attr, site, -1), PERF_EVENT_IOC_SET_OUTPUT, rings->rings[i].fd) != 0) {
            errx(1, "cannot sample");
        }
    }
    struct kept_records kept = {g_byte_array_new(), perf_record_format(attr)};
    pid_t child = 0;
    if (posix_spawnp(&child, command[0], NULL, NULL, command, environ) != 0) {
        errx(1, "cannot run %s", command[0]);
    }
    while (waitpid(child, NULL, WNOHANG) == 0) {
        g_usleep(10000);
        cpu_rings_drain_raw(rings, keep, &kept);
    }
    cpu_rings_free(rings);
    return kept;
}

static double time_frames(const struct kept_records *kept, struct symbols *symbols,
                          struct callers *callers, bool is_first)
{
    uint64_t time = 0, frames = 0;
    for (size_t at = 0; at < kept->bytes->len;) {
        const struct perf_event_header *header = (const void *)(kept->bytes->data + at);
        const struct perf_record record = perf_record_parse(header, &kept->format);
        if (record.kind == RECORD_OF_SAMPLE) {
            const uint64_t start = number_now_ns();
            const struct stack *stack = callers_find(callers, &record);
            time += number_now_ns() - start;
            for (; stack; stack = stack->caller) {
                frames++;
            }
        } else if (is_first && record.kind == RECORD_OF_MAPPING) {
            symbols_map(symbols, record.task, &record.mapping, record.time);
        } else if (is_first && record.kind == RECORD_OF_FORK) {
            symbols_fork(symbols, record.parent, record.task.pid);
        } else if (is_first && record.kind == RECORD_OF_EXEC) {
            symbols_exec(symbols, record.task.pid);
        }
        at += header->size;
    }
    return (double)time / (double)MAX(frames, 1) / NS_PER_SECOND;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        errx(2, "usage: time_stacks COMMAND...");
    }
    const struct kept_records kept = sample(argv + 1);
    struct stacks *stacks = stacks_new();
    struct symbols *symbols = symbols_new(stacks, false);
    struct callers *callers = callers_new(symbols, stacks);
    const double cold = time_frames(&kept, symbols, callers, true);
    double warm = cold;
    for (int i = 0; i < WARM_ROUNDS; i++) {
        const double time = time_frames(&kept, symbols, callers, false);
        warm = MIN(warm, time);
    }
    printf("%g %g\n", cold, warm);
    callers_free(callers);
    symbols_free(symbols);
    stacks_unref(stacks);
    g_byte_array_unref(kept.bytes);
    return 0;
}
