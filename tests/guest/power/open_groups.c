/* The POWER guest's only program. Each line of /groups is a group of raw events, each as
 * "CODE DOMAINS" in hexadecimal, with bits 1, 2 and 4 for user, kernel and hypervisor. For each
 * group that the kernel refuses or never runs, this prints the line's index and the cause. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

enum {
    LINE_SIZE = 1024
};

/* Only a leader is disabled, since the kernel's check of a group passes over disabled members. */
static int open_event(uint64_t code, unsigned long domains, int leader)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_RAW,
                                   .config = code,
                                   .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
                                   .disabled = leader < 0,
                                   .exclude_user = !(domains & 1),
                                   .exclude_kernel = !(domains & 2),
                                   .exclude_hv = !(domains & 4)};
    return (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
}

/* NULL if the group runs. Leaves its descriptors open. */
static const char *try_group(char *line)
{
    int leader = -1;
    while (*line != '\n') {
        const uint64_t code = strtoull(line, &line, 16);
        const int fd = open_event(code, strtoul(line, &line, 16), leader);
        if (fd < 0) {
            return strerror(errno);
        }
        leader = leader < 0 ? fd : leader;
    }
    struct {
        uint64_t count, time_running;
    } reading;
    if (ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) != 0 ||
        read(leader, &reading, sizeof reading) < 0) {
        return strerror(errno);
    }
    return reading.time_running > 0 ? NULL : "never runs";
}

int main(void)
{
    FILE *groups = fopen("/groups", "r");
    unsigned count = 0;
    for (char line[LINE_SIZE]; groups && fgets(line, sizeof line, groups); count++) {
        const char *cause = try_group(line);
        if (cause) {
            printf("refused %u: %s\n", count, cause);
        }
        closefrom(fileno(groups) + 1);
    }
    printf("tried %u\n", count);
    fflush(stdout);
    tcdrain(STDOUT_FILENO);
    return reboot(RB_POWER_OFF);
}
