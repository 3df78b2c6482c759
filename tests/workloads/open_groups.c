/* Asks the kernel whether events fit one group. Each line of stdin is a group, as raw codes. For
 * each it prints "runs", "refused" or "starves". */
#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_EVENTS = 64
};

/* Every event is enabled, because the Arm driver's check passes over those that are not. */
static int open_raw(uint64_t code, int leader)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_RAW,
        .config = code,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    return (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
}

static uint64_t time_running(int fd)
{
    uint64_t reading[2];
    if (read(fd, reading, sizeof reading) != sizeof reading) {
        err(1, "read");
    }
    return reading[1];
}

static const char *judge(char *codes)
{
    int fds[MOST_EVENTS];
    int count = 0;
    const char *verdict = NULL;
    while (!verdict && count < MOST_EVENTS && *codes && *codes != '\n') {
        const int fd = open_raw(strtoull(codes, &codes, 0), count > 0 ? fds[0] : -1);
        if (fd >= 0) {
            fds[count++] = fd;
        } else if (errno == EINVAL) {
            verdict = "refused";
        } else {
            err(1, "perf_event_open");
        }
    }
    if (!verdict && count > 0) {
        const uint64_t before = time_running(fds[count - 1]);
        verdict = time_running(fds[count - 1]) > before ? "runs" : "starves";
    }
    while (count > 0) {
        close(fds[--count]);
    }
    return verdict ? verdict : "runs";
}

int main(void)
{
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        puts(judge(line));
    }
    return 0;
}
