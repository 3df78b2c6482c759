/* The floor for any monitor: `bare_read PID` opens eight software events as one group on each
 * thread, and every 100 ms reads each group once and prints one sum. */
#include <dirent.h>
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    EVENT_COUNT = 8,
    HEADER_WORDS = 3, /* the count, and the times enabled and running */
    MAX_THREADS = 1 << 16
};

static int open_group(pid_t thread)
{
    int leader = -1;
    for (unsigned event = 0; event < EVENT_COUNT; event++) {
        /* The eight from task-clock to emulation-faults. */
        struct perf_event_attr attr = {.size = sizeof attr,
                                       .type = PERF_TYPE_SOFTWARE,
                                       .config = PERF_COUNT_SW_TASK_CLOCK + event,
                                       .inherit = 1,
                                       .exclude_kernel = geteuid() != 0,
                                       .read_format = PERF_FORMAT_GROUP |
                                                      PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                      PERF_FORMAT_TOTAL_TIME_RUNNING};
        const int fd = (int)syscall(SYS_perf_event_open, &attr, thread, -1, leader, 0);
        if (fd < 0) {
            err(1, "perf_event_open");
        }
        leader = event == 0 ? fd : leader;
    }
    return leader;
}

int main(int argc, char **argv)
{
    static int leaders[MAX_THREADS];
    size_t count = 0;
    char path[64];
    snprintf(path, sizeof path, "/proc/%s/task", argc > 1 ? argv[1] : "self");
    DIR *threads = opendir(path);
    if (!threads) {
        err(1, "%s", path);
    }
    for (const struct dirent *entry; count < MAX_THREADS && (entry = readdir(threads));) {
        if (entry->d_name[0] != '.') {
            leaders[count++] = open_group((pid_t)strtol(entry->d_name, NULL, 10));
        }
    }
    closedir(threads);
    for (;;) {
        usleep(100000);
        uint64_t words[HEADER_WORDS + EVENT_COUNT], sum = 0;
        for (size_t i = 0; i < count; i++) {
            if (read(leaders[i], words, sizeof words) != sizeof words) {
                err(1, "read");
            }
            sum += words[HEADER_WORDS];
        }
        dprintf(STDOUT_FILENO, "%" PRIu64 "\n", sum);
    }
}
