/* Markers for hwtop, in C and C++. There is nothing to link. See hwtop.h(3).
 *
 *     hwtop_begin("parse");
 *     ...
 *     hwtop_end("parse");      hwtop stat --per-region -- ./program
 *     hwtop_mark("steady");    hwtop stat --per-phase -- ./program
 *
 * With HWTOP_DISABLE defined, and anywhere but 64-bit Linux on x86 or Arm, they do nothing.
 * All other names in this file are private. SPDX-License-Identifier: MIT */
#ifndef HWTOP_H
#define HWTOP_H

#if defined(__GNUC__) && !defined(HWTOP_CHECK_HEADER) && __INCLUDE_LEVEL__ > 0
#pragma GCC system_header /* no one style suits the warnings of every program, in two languages */
#endif

#include <stdint.h>

/* ---- What a program and hwtop share: docs/regions.md tells how it is used. ----
 * Built programs hold this layout, so any change to it is a new version. */

/* A watcher's number in hexadecimal, or the word below. A simulation without regions sets none, as
 * one more variable would change the counts of every program; a mark under Valgrind is a dump. */
#define HWTOP_VARIABLE "HWTOP_WATCHER"
#define HWTOP_SIMULATED_REGIONS "simulated-regions"
#define HWTOP_SOCKET_PREFIX "hwtop-" /* an abstract name, which 16 hexadecimal digits end */
#define HWTOP_DUMP_PREFIX                                                                          \
    "hwtop-"                  /* of a dump's trigger; then an hwtop_kind's digit, and a name       \
                               */
#define HWTOP_TRIAL_NAME "\1" /* of the empty region that measures the markers' own cost */
#define HWTOP_MISSED_IN_HANDLER (UINT64_C(1) << 63) /* a bit of the bell's `missed` */
#define HWTOP_BELL_MAGIC UINT64_C(0x6c6562706f747768)

enum {
    HWTOP_LAYOUT = 1,
    HWTOP_BELL_OFFSET = 0x770000, /* in its file; by this it is found in /proc/PID/maps */
    HWTOP_NAME_SIZE = 256,        /* also of a path, "outer/inner" */
    HWTOP_WAIT_SECONDS = 5,       /* for an answer */
    HWTOP_MAX_DEPTH = 32,
    HWTOP_MAX_NODES = 1024,
    HWTOP_MAX_GROUPS = 16,
    HWTOP_MAX_PAGES = 16,
    HWTOP_MAX_SLOTS = 96,
    HWTOP_GROUP_TIMES = 2, /* a group's first slots are its times enabled and running */
    HWTOP_FIRST_NODE = 2   /* 0 is outside all regions, and 1 is that empty one */
};

enum hwtop_kind {
    HWTOP_BEGIN,
    HWTOP_END,
    HWTOP_MARK,
    HWTOP_HELLO, /* a launched program has made its bell */
    HWTOP_JOIN   /* a thread asks for an area */
};

enum hwtop_answer {
    HWTOP_NO_ANSWER,
    HWTOP_GRANTED,
    HWTOP_NOT_THIS_THREAD,
    HWTOP_NOT_THIS_PROCESS
};

enum hwtop_fault {
    HWTOP_UNENDED,   /* a region around it ended first */
    HWTOP_STRAY_END, /* within other regions */
    HWTOP_EARLY_END, /* outside all regions, as when it began before hwtop came */
    HWTOP_PAST_LIMIT,
    HWTOP_FAULT_COUNT
};

/* How hwtop calls on a program. Forked processes share one. Every version begins with the first two
 * members. */
struct hwtop_bell {
    uint64_t magic, layout;
    uint64_t watcher;      /* names hwtop's socket, or is 0 */
    uint64_t ring;         /* 0 unless regions are wanted; a new value has threads ask again */
    uint64_t is_sandboxed; /* markers may make no system call but read */
    uint64_t is_stalled;   /* hwtop has not answered in time, so nobody waits for it */
    uint64_t missed;       /* markers that hwtop wanted and did not get */
};

struct hwtop_request {
    uint32_t layout, kind;
    int32_t tid;
    char name[HWTOP_NAME_SIZE];
};

/* perf_event's, with a read_format of GROUP, ID and both times. */
struct hwtop_group {
    uint64_t id;
    uint32_t first_slot, event_count;
    uint32_t read_size; /* it shrinks when hwtop is gone, which holds one more member open */
    uint32_t is_direct; /* each event comes with a descriptor, to be read without system calls */
};

/* A region within its parent. Only the counts change once node_count includes it. */
struct hwtop_node {
    uint64_t calls[2], whole_calls[2]; /* by half; a whole call was seen from begin to end */
    uint32_t parent, depth, path_length;
    char name[HWTOP_NAME_SIZE];
};

/* One slot of one node. */
struct hwtop_tally {
    uint64_t own; /* without the regions within */
    /* Of whole calls, with the regions within: */
    uint64_t sum, least, most, squares_low, squares_high;
};

/* One thread's counts. Tallies follow it, by node, then half, then slot. The thread adds to one
 * half while hwtop empties the other. */
struct hwtop_area {
    /* hwtop writes: */
    uint64_t size;
    uint32_t is_closed, half, group_count, slot_count;
    struct hwtop_group groups[HWTOP_MAX_GROUPS];
    /* The thread writes: */
    uint64_t sequence; /* odd within a marker */
    uint32_t node, node_count;
    uint32_t carried;      /* how many of the open regions began before it had this area */
    uint32_t is_uncounted; /* it had no room for the descriptors, and counts only calls */
    uint32_t has_lost;     /* a descriptor was closed, or its events were stopped */
    uint32_t faults[HWTOP_FAULT_COUNT];
    char fault_names[HWTOP_FAULT_COUNT][HWTOP_NAME_SIZE]; /* the first of each */
    uint64_t last[HWTOP_MAX_SLOTS];                       /* as the last marker returned */
    uint64_t cost[HWTOP_MAX_SLOTS];                       /* from one marker straight to the next */
    /* hwtop does not read: */
    uint64_t now[HWTOP_MAX_SLOTS], buffer[2 * HWTOP_MAX_SLOTS + 3];
    uint64_t clock[HWTOP_MAX_SLOTS]; /* advances only within regions and outside markers */
    uint64_t starts[HWTOP_MAX_DEPTH][HWTOP_MAX_SLOTS];
    uint16_t by_hash[2 * HWTOP_MAX_NODES];

    struct hwtop_node nodes[HWTOP_MAX_NODES];
};

#if defined(HWTOP_LAYOUT_ONLY)
#elif defined(HWTOP_DISABLE) || !defined(__linux__) || !defined(__GNUC__) || !defined(__LP64__) || \
    !(defined(__x86_64__) || defined(__aarch64__))

#define hwtop_begin(name) ((void)(name))
#define hwtop_end(name) ((void)(name))
#define hwtop_mark(name) ((void)(name))

#else

/* ---- The program's side. ----
 * It makes its own system calls, so it leaves errno alone and is no cancellation point. */

#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#define HWTOP_HAS_MARKERS
#define HWTOP_INLINE static __inline__ __attribute__((always_inline))
#define HWTOP_APART static __attribute__((noinline, unused))
#define HWTOP_LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define HWTOP_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

/* Linux's numbers, which libc's headers hide from a program in strict ISO C. */
enum {
    HWTOP_AT_FDCWD = -100,
    HWTOP_O_CLOEXEC = 02000000,
#ifdef __x86_64__
    HWTOP_O_TMPFILE_RDWR = 020200002,
#else
    HWTOP_O_TMPFILE_RDWR = 020040002,
#endif
    HWTOP_F_DUPFD_CLOEXEC = 1030,
    HWTOP_PROT_READ = 1,
    HWTOP_PROT_READ_WRITE = 3,
    HWTOP_MAP_SHARED = 1,
    HWTOP_MAP_FIXED = 0x10,
    HWTOP_MAP_PRIVATE_ANONYMOUS = 0x22,
    HWTOP_MADV_WIPEONFORK = 18,
    HWTOP_RLIMIT_FSIZE = 1,
    HWTOP_RLIMIT_NOFILE = 7,
    HWTOP_AF_UNIX = 1,
    HWTOP_SOCK_SEQPACKET_NONBLOCK = 04005,
    HWTOP_SOL_SOCKET = 1,
    HWTOP_SO_PEERCRED = 17,
    HWTOP_MSG_NOSIGNAL = 0x4000,
    HWTOP_MSG_CMSG_CLOEXEC = 0x40000000,
    HWTOP_ESRCH = 3,
    HWTOP_EINTR = 4,
    HWTOP_ENOSPC = 28,
    HWTOP_ECONNREFUSED = 111,
    HWTOP_VALGRIND_IS_RUNNING = 0x1001,
    HWTOP_CALLGRIND_TOGGLE = 0x43540002,
    HWTOP_CALLGRIND_DUMP = 0x43540003
};

enum {
    HWTOP_LARGEST_PAGE = 65536,
    HWTOP_MAX_THREADS = 1024,
    HWTOP_MAX_DESCRIPTORS = 1 + HWTOP_MAX_GROUPS + HWTOP_MAX_PAGES,
    HWTOP_TRIALS = 16,
    HWTOP_CHECK_PERIOD = 4096 /* steps of `sequence` between looks at whether hwtop is gone */
};

/* The start of struct perf_event_mmap_page. */
struct hwtop_page {
    uint32_t versions[2], lock, index;
    uint64_t offset, times[2], capabilities;
    uint16_t width;
};

struct hwtop_thread {
    /* The PID of the process that is using this record, or 0. After a fork, another PID is stale.
     */
    int32_t lock;
    int32_t pid, tid;       /* 0 in a free record */
    uint32_t node, skipped; /* where it is: past a limit, so many regions below that node */
    uint32_t group_count, page_count;
    struct hwtop_area *area;
    int32_t fds[HWTOP_MAX_GROUPS];
    const volatile struct hwtop_page *pages[HWTOP_MAX_PAGES];
    uint8_t first_page[HWTOP_MAX_GROUPS]; /* plus 1; 0 for a group that is read by system call */
};

/* One mapping for the whole process, which outlives any library. */
struct hwtop_process {
    union {
        struct hwtop_bell bell;
        char page[HWTOP_LARGEST_PAGE];
    } shared;
    union {
        int32_t pid; /* the kernel clears it in a forked child */
        char page[HWTOP_LARGEST_PAGE];
    } wiped;
    uint64_t idle_ring, gone_watcher; /* the bell's values that need no action */
    uint32_t is_simulated, thread_count;
    struct hwtop_thread threads[HWTOP_MAX_THREADS];
};

struct hwtop_local {
    struct hwtop_thread *thread;
    uint64_t failed_ring; /* it has asked in vain, and waits for another */
    int32_t tid, is_joining, is_wanted;
};

/* Each executable and library has its own two, whatever its symbols' visibility. */
extern struct hwtop_process *hwtop_1_process __attribute__((weak, visibility("hidden")));
extern __thread struct hwtop_local hwtop_1_local __attribute__((weak, visibility("hidden")));
struct hwtop_process *hwtop_1_process;
__thread struct hwtop_local hwtop_1_local;

/* A failure is a negative errno. */
HWTOP_INLINE long hwtop_syscall(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __x86_64__
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ __volatile__("syscall"
                         : "+a"(number)
                         : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                         : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e,
                     x5 __asm__("x5") = f;
    __asm__ __volatile__("svc 0"
                         : "+r"(x0)
                         : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                         : "memory");
    return x0;
#endif
}

#define HWTOP_CALL(name, a, b, c, d)                                                               \
    hwtop_syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), 0, 0)

/* Valgrind knows these instructions, which do nothing on a real CPU. Gives 0 there. */
HWTOP_INLINE uint64_t hwtop_ask_valgrind(uint64_t request, const char *argument)
{
    volatile uint64_t words[6];
    words[0] = request;
    words[1] = (uint64_t)argument;
#ifdef __x86_64__
    uint64_t result = 0;
    __asm__ __volatile__(".byte 0x48,0xc1,0xc7,3, 0x48,0xc1,0xc7,13, 0x48,0xc1,0xc7,61,"
                         "0x48,0xc1,0xc7,51, 0x48,0x87,0xdb"
                         : "+d"(result)
                         : "a"(words)
                         : "cc", "memory");
#else
    register uint64_t result __asm__("x3") = 0;
    register volatile uint64_t *x4 __asm__("x4") = words;
    __asm__ __volatile__("ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51;"
                         "ror x12, x12, #61; orr x10, x10, x10"
                         : "+r"(result)
                         : "r"(x4)
                         : "cc", "memory");
#endif
    return result;
}

HWTOP_INLINE void *hwtop_map(void *at, uint64_t size, long access, long flags, long fd, long offset)
{
    const long mapped = hwtop_syscall(SYS_mmap, (long)at, (long)size, access, flags, fd, offset);
    return mapped < 0 ? NULL : (void *)mapped;
}

HWTOP_INLINE uint64_t hwtop_limit(long resource)
{
    uint64_t limits[2] = {0, 0};
    HWTOP_CALL(prlimit64, 0, resource, 0, limits);
    return limits[0];
}

/* Moves a descriptor out of the program's way: past those of select, or else into the last quarter.
 * Negative when there is no room there. */
HWTOP_APART long hwtop_move_up(long fd)
{
    const uint64_t limit = hwtop_limit(HWTOP_RLIMIT_NOFILE);
    const long moved =
        HWTOP_CALL(fcntl, fd, HWTOP_F_DUPFD_CLOEXEC, limit > 2048 ? 1024 : limit - limit / 4, 0);
    HWTOP_CALL(close, fd, 0, 0, 0);
    return moved;
}

/* Copies as much as a name may have, and returns the length. */
HWTOP_INLINE uint32_t hwtop_copy_name(char *to, const char *name)
{
    uint32_t length = 0;
    for (; name[length] && length < HWTOP_NAME_SIZE - 1; length++) {
        to[length] = name[length];
    }
    to[length] = 0;
    return length;
}

HWTOP_INLINE int hwtop_is_same(const char *a, const char *b)
{
    for (; *a && *a == *b; a++) {
        b++;
    }
    return *a == *b;
}

HWTOP_INLINE uint64_t hwtop_parse_hex(const char **text)
{
    uint64_t number = 0;
    for (; (**text >= '0' && **text <= '9') || (**text >= 'a' && **text <= 'f'); ++*text) {
        number = number << 4 | (uint64_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
    }
    return number;
}

/* -- Asking hwtop -- */

/* SCM_RIGHTS, as recvmsg gives it. */
struct hwtop_rights {
    uint64_t size;
    int32_t level, type, fds[HWTOP_MAX_DESCRIPTORS + 1];
};

/* Anyone may take the name of an hwtop that has gone, so only this user and root are believed. */
HWTOP_APART long hwtop_connect(long fd, uint64_t watcher)
{
    struct {
        uint16_t family;
        char name[sizeof HWTOP_SOCKET_PREFIX + 16];
    } address = {HWTOP_AF_UNIX, "\0" HWTOP_SOCKET_PREFIX};
    uint32_t peer[3] = {0, UINT32_MAX, 0}, size = sizeof peer;
    for (unsigned i = 0; i < 16; i++) {
        address.name[sizeof HWTOP_SOCKET_PREFIX + i] = "0123456789abcdef"[watcher << 4 * i >> 60];
    }
    const long result = HWTOP_CALL(connect, fd, &address, 2 + sizeof address.name, 0);
    hwtop_syscall(SYS_getsockopt, fd, HWTOP_SOL_SOCKET, HWTOP_SO_PEERCRED, (long)peer, (long)&size,
                  0);
    return result < 0 || peer[1] == 0 || peer[1] == HWTOP_CALL(geteuid, 0, 0, 0, 0)
               ? result
               : -HWTOP_ECONNREFUSED;
}

HWTOP_APART uint32_t hwtop_await_answer(struct hwtop_bell *bell, long fd,
                                        struct hwtop_rights *rights)
{
    int32_t readable[2] = {(int32_t)fd, 1}; /* struct pollfd */
    long left[2] = {HWTOP_WAIT_SECONDS, 0}, ready = 0;
    uint32_t answer = HWTOP_NO_ANSWER;
    uint64_t part[2] = {(uint64_t)&answer, sizeof answer};
    uint64_t message[7] = {0, 0, (uint64_t)part, 1, (uint64_t)rights, rights ? sizeof *rights : 0,
                           0};
    do {
        ready = HWTOP_CALL(ppoll, readable, 1, left, 0);
    } while (ready == -HWTOP_EINTR);
    if (ready == 0) {
        HWTOP_STORE(bell->is_stalled, 1);
    }
    HWTOP_CALL(recvmsg, fd, message, HWTOP_MSG_CMSG_CLOEXEC, 0);
    return answer;
}

HWTOP_APART uint32_t hwtop_ask(struct hwtop_process *process, uint64_t watcher, uint32_t kind,
                               const char *name, struct hwtop_rights *rights)
{
    struct hwtop_request request = {HWTOP_LAYOUT, kind, (int32_t)HWTOP_CALL(gettid, 0, 0, 0, 0),
                                    ""};
    uint32_t answer = HWTOP_NO_ANSWER;
    const long fd =
        HWTOP_CALL(socket, HWTOP_AF_UNIX, HWTOP_SOCK_SEQPACKET_NONBLOCK | HWTOP_O_CLOEXEC, 0, 0);
    if (fd < 0) {
        return answer;
    }
    hwtop_copy_name(request.name, name);
    const long connected = hwtop_connect(fd, watcher);
    if (connected == -HWTOP_ECONNREFUSED) {
        answer = HWTOP_NOT_THIS_PROCESS;
    } else if (connected == 0 && !HWTOP_LOAD(process->shared.bell.is_stalled) &&
               HWTOP_CALL(sendto, fd, &request, sizeof request, HWTOP_MSG_NOSIGNAL) > 0) {
        answer = hwtop_await_answer(&process->shared.bell, fd, rights);
    }
    HWTOP_CALL(close, fd, 0, 0, 0);
    if (answer == HWTOP_NOT_THIS_PROCESS) {
        HWTOP_STORE(process->gone_watcher, watcher);
    }
    return answer;
}

/* -- Reading counters -- */

HWTOP_INLINE uint64_t hwtop_read_register(uint32_t counter)
{
#ifdef __x86_64__
    uint32_t low, high;
    __asm__ __volatile__("lfence; rdpmc; lfence" : "=a"(low), "=d"(high) : "c"(counter));
    return (uint64_t)high << 32 | low;
#else
    uint64_t value;
    if (counter == 31) {
        __asm__ __volatile__("isb; mrs %0, pmccntr_el0" : "=r"(value));
    } else {
        __asm__ __volatile__("msr pmselr_el0, %1; isb; mrs %0, pmxevcntr_el0"
                             : "=r"(value)
                             : "r"((uint64_t)counter));
    }
    return value;
#endif
}

/* False when the event is on no counter that the thread may read. */
HWTOP_INLINE int hwtop_read_page(const volatile struct hwtop_page *page, uint64_t *value)
{
    uint32_t lock;
    do {
        lock = page->lock;
        const uint32_t index = page->index, unused_bits = 64U - page->width;
        if (index == 0 || !(page->capabilities & 4)) {
            return 0;
        }
        *value =
            page->offset +
            (uint64_t)((int64_t)(hwtop_read_register(index - 1) << unused_bits) >> unused_bits);
    } while (page->lock != lock);
    return 1;
}

/* The program may have closed a descriptor and opened something else. A read of no bytes takes
 * nothing from that, and only perf_event answers it with ENOSPC. */
HWTOP_INLINE int hwtop_is_perf_event(long fd)
{
    return HWTOP_CALL(read, fd, 0, 0, 0) == -HWTOP_ENOSPC;
}

/* Reads a group into the buffer, and returns the size; 0 if the descriptor is no longer its. */
HWTOP_INLINE long hwtop_read_group(struct hwtop_area *area, uint64_t *buffer, uint32_t group,
                                   long fd, int is_checked)
{
    if (!is_checked && !hwtop_is_perf_event(fd)) {
        return 0;
    }
    const long size = HWTOP_CALL(read, fd, buffer, sizeof area->buffer, 0);
    return size > 0 && buffer[4] == area->groups[group].id ? size : 0;
}

HWTOP_INLINE int hwtop_read_slots(const struct hwtop_thread *thread, uint32_t index,
                                  uint64_t *slots, int is_checked)
{
    struct hwtop_area *area = thread->area;
    const struct hwtop_group *group = &area->groups[index];
    uint64_t *values = slots + group->first_slot + HWTOP_GROUP_TIMES;
    const uint32_t page = thread->first_page[index];
    uint32_t done = 0;
    while (page && done < group->event_count &&
           hwtop_read_page(thread->pages[page - 1 + done], &values[done])) {
        done++;
    }
    if (done == group->event_count) {
        return 1;
    }
    if (hwtop_read_group(area, area->buffer, index, thread->fds[index], is_checked && !page) !=
        group->read_size) {
        return 0;
    }
    for (uint32_t i = 0; !page && i < HWTOP_GROUP_TIMES; i++) {
        slots[group->first_slot + i] = area->buffer[1 + i];
    }
    for (uint32_t i = 0; i < group->event_count; i++) {
        values[i] = area->buffer[3 + 2 * i];
    }
    return 1;
}

HWTOP_INLINE struct hwtop_tally *hwtop_tallies(struct hwtop_area *area, uint32_t node,
                                               uint32_t half)
{
    return (struct hwtop_tally *)(area + 1) + (2 * node + half) * area->slot_count;
}

/* Gives the open region what was counted since the last marker. Nothing counts until the resume. */
HWTOP_INLINE int hwtop_pause(const struct hwtop_thread *thread, uint32_t half)
{
    struct hwtop_area *area = thread->area;
    for (uint32_t i = 0; i < thread->group_count; i++) {
        if (!hwtop_read_slots(thread, i, area->now, 0)) {
            return 0;
        }
    }
    struct hwtop_tally *tallies = hwtop_tallies(area, thread->node, half);
    for (uint32_t i = 0; i < area->slot_count; i++) {
        const uint64_t from = area->last[i] + area->cost[i];
        const uint64_t step = area->now[i] > from ? area->now[i] - from : 0;
        area->clock[i] += step;
        tallies[i].own += step;
    }
    return 1;
}

/* In place of a pause, outside all regions. */
HWTOP_INLINE int hwtop_check_groups(const struct hwtop_thread *thread)
{
    for (uint32_t i = 0; i < thread->group_count; i++) {
        if (!thread->first_page[i] && !hwtop_is_perf_event(thread->fds[i])) {
            return 0;
        }
    }
    return 1;
}

/* Follows one of those two. Hardware events are the first groups, so they are read nearest to the
 * program's own code. */
HWTOP_INLINE int hwtop_resume(const struct hwtop_thread *thread)
{
    for (uint32_t i = thread->group_count; i-- > 0;) {
        if (!hwtop_read_slots(thread, i, thread->area->last, 1)) {
            return 0;
        }
    }
    return 1;
}

/* -- The tree of regions -- */

HWTOP_APART void hwtop_note_fault(struct hwtop_area *area, uint32_t fault, const char *name)
{
    if (area->faults[fault] == 0) {
        hwtop_copy_name(area->fault_names[fault], name);
    }
    HWTOP_STORE(area->faults[fault], area->faults[fault] + (area->faults[fault] < UINT32_MAX));
}

/* Adds the node if it is new. 0 past a limit. */
HWTOP_APART uint32_t hwtop_find_node(struct hwtop_area *area, uint32_t parent, const char *name)
{
    uint32_t hash = parent, length = 0;
    for (; name[length] && length < HWTOP_NAME_SIZE; length++) {
        hash = hash * 31 + (unsigned char)name[length];
    }
    uint32_t place = hash * 0x9e3779b1U >> 16, index;
    while ((index = area->by_hash[place %= 2 * HWTOP_MAX_NODES])) {
        if (area->nodes[index].parent == parent && hwtop_is_same(area->nodes[index].name, name)) {
            return index;
        }
        place++;
    }
    length += parent ? area->nodes[parent].path_length + 1 : 0;
    index = area->node_count;
    if (index == HWTOP_MAX_NODES || length >= HWTOP_NAME_SIZE ||
        area->nodes[parent].depth == HWTOP_MAX_DEPTH) {
        return 0;
    }
    area->nodes[index].parent = parent;
    area->nodes[index].depth = area->nodes[parent].depth + 1;
    area->nodes[index].path_length = length;
    hwtop_copy_name(area->nodes[index].name, name);
    area->by_hash[place] = (uint16_t)index;
    HWTOP_STORE(area->node_count, index + 1);
    return index;
}

HWTOP_APART void hwtop_enter(struct hwtop_thread *thread, uint32_t half, const char *name)
{
    struct hwtop_area *area = thread->area;
    const uint32_t node = thread->skipped ? 0 : hwtop_find_node(area, thread->node, name);
    if (!node) {
        thread->skipped++;
        hwtop_note_fault(area, HWTOP_PAST_LIMIT, name);
        return;
    }
    area->nodes[node].calls[half]++;
    for (uint32_t i = 0; i < area->slot_count; i++) {
        area->starts[area->nodes[node].depth - 1][i] = area->clock[i];
    }
    thread->node = node;
}

HWTOP_INLINE void hwtop_add_call(struct hwtop_area *area, uint32_t node, uint32_t half)
{
    struct hwtop_tally *tally = hwtop_tallies(area, node, half);
    const int is_first = area->nodes[node].whole_calls[half]++ == 0;
    for (uint32_t i = 0; i < area->slot_count; i++, tally++) {
        const uint64_t count = area->clock[i] - area->starts[area->nodes[node].depth - 1][i];
        const __uint128_t squares = ((__uint128_t)tally->squares_high << 64 | tally->squares_low) +
                                    (__uint128_t)count * count;
        tally->sum += count;
        tally->least = is_first || count < tally->least ? count : tally->least;
        tally->most = count > tally->most ? count : tally->most;
        tally->squares_low = (uint64_t)squares;
        tally->squares_high = (uint64_t)(squares >> 64);
    }
}

HWTOP_APART void hwtop_leave(struct hwtop_thread *thread, uint32_t half, const char *name)
{
    struct hwtop_area *area = thread->area;
    uint32_t node = thread->node;
    if (thread->skipped) {
        thread->skipped--;
        return;
    }
    while (node && !hwtop_is_same(area->nodes[node].name, name)) {
        node = area->nodes[node].parent;
    }
    if (!node) {
        hwtop_note_fault(area, thread->node ? HWTOP_STRAY_END : HWTOP_EARLY_END, name);
        return;
    }
    for (; thread->node != node; thread->node = area->nodes[thread->node].parent) {
        hwtop_note_fault(area, HWTOP_UNENDED, area->nodes[thread->node].name);
    }
    if (area->nodes[node].depth > area->carried) {
        hwtop_add_call(area, node, half);
    } else {
        area->carried = area->nodes[node].depth - 1;
    }
    thread->node = area->nodes[node].parent;
}

/* -- Joining a watcher, and leaving it -- */

HWTOP_INLINE int hwtop_lock(struct hwtop_thread *thread, int32_t pid)
{
    int32_t seen = HWTOP_LOAD(thread->lock);
    return seen != pid && __atomic_compare_exchange_n(&thread->lock, &seen, pid, 0,
                                                      __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/* A child inherits descriptors and areas, but no page of perf_event's. */
HWTOP_APART void hwtop_close_groups(struct hwtop_thread *thread, int32_t pid)
{
    uint64_t buffer[2 * HWTOP_MAX_SLOTS + 3] = {0};
    while (thread->page_count > 0) {
        thread->page_count--;
        if (thread->pid == pid) {
            HWTOP_CALL(munmap, thread->pages[thread->page_count], getauxval(AT_PAGESZ), 0, 0);
        }
    }
    while (thread->group_count > 0) {
        const uint32_t group = --thread->group_count;
        if (hwtop_read_group(thread->area, buffer, group, thread->fds[group], 0)) {
            HWTOP_CALL(close, thread->fds[group], 0, 0, 0);
        }
    }
}

HWTOP_INLINE void hwtop_unmap_area(struct hwtop_area *area)
{
    if (area) {
        HWTOP_CALL(munmap, area, area->size, 0, 0);
    }
}

/* Frees the records of threads that this process does not have, or all. A destructor for each
 * thread would not do, as its code may be in a library that has been closed. */
HWTOP_APART void hwtop_sweep(struct hwtop_process *process, int32_t pid, int takes_all)
{
    for (uint32_t i = 0; i < HWTOP_LOAD(process->thread_count); i++) {
        struct hwtop_thread *thread = &process->threads[i];
        const int32_t tid = HWTOP_LOAD(thread->tid);
        if (tid && (takes_all || HWTOP_CALL(tgkill, pid, tid, 0, 0) == -HWTOP_ESRCH) &&
            hwtop_lock(thread, pid)) {
            if (thread->tid == tid) {
                struct hwtop_area *area = thread->area;
                hwtop_close_groups(thread, pid);
                thread->area = NULL;
                hwtop_unmap_area(area);
                HWTOP_STORE(thread->tid, 0);
            }
            HWTOP_STORE(thread->lock, 0);
        }
    }
}

/* Locks the record that the thread has, perhaps from another library or from before a fork; or else
 * a free one. NULL if there is none, and in a signal handler that interrupts a marker. */
HWTOP_APART struct hwtop_thread *hwtop_claim(struct hwtop_process *process, int32_t pid,
                                             int32_t tid)
{
    struct hwtop_thread *thread = hwtop_1_local.thread;
    if (thread && HWTOP_LOAD(thread->tid) == hwtop_1_local.tid) {
        return hwtop_lock(thread, pid) ? thread : NULL;
    }
    for (uint32_t i = 0; i < HWTOP_LOAD(process->thread_count); i++) {
        if (HWTOP_LOAD(process->threads[i].tid) == tid) {
            return hwtop_lock(&process->threads[i], pid) ? &process->threads[i] : NULL;
        }
    }
    hwtop_sweep(process, pid, 0);
    for (uint32_t i = 0; i < HWTOP_MAX_THREADS; i++) {
        thread = &process->threads[i];
        if (!HWTOP_LOAD(thread->tid) && hwtop_lock(thread, pid)) {
            for (uint32_t count = 0; count <= i && !__atomic_compare_exchange_n(
                                                       &process->thread_count, &count, i + 1, 0,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED);) {
            }
            if (!thread->tid) {
                thread->node = thread->skipped = 0;
                return thread;
            }
            HWTOP_STORE(thread->lock, 0);
        }
    }
    return NULL;
}

/* The descriptors are the area's, and then each group's. It closes or keeps every one. */
HWTOP_APART void hwtop_take_descriptors(struct hwtop_thread *thread, const int32_t *fds,
                                        uint32_t count)
{
    const long size = HWTOP_CALL(lseek, fds[0], 0, 2, 0);
    struct hwtop_area *area = thread->area = (struct hwtop_area *)hwtop_map(
        NULL, (uint64_t)size, HWTOP_PROT_READ_WRITE, HWTOP_MAP_SHARED, fds[0], 0);
    const int has_registers = !hwtop_ask_valgrind(HWTOP_VALGRIND_IS_RUNNING, NULL);
    uint32_t next = 1;
    HWTOP_CALL(close, fds[0], 0, 0, 0);
    for (uint32_t i = 0; area && i < area->group_count; i++) {
        const uint32_t width = area->groups[i].is_direct ? area->groups[i].event_count : 1;
        const uint32_t first_page = thread->page_count;
        if (next + width > count) {
            break;
        }
        for (uint32_t k = 0; has_registers && area->groups[i].is_direct && k < width; k++) {
            thread->pages[thread->page_count] = (const struct hwtop_page *)hwtop_map(
                NULL, getauxval(AT_PAGESZ), HWTOP_PROT_READ, HWTOP_MAP_SHARED, fds[next + k], 0);
            thread->page_count += thread->pages[thread->page_count] != NULL;
        }
        thread->first_page[i] = thread->page_count - first_page == width ? first_page + 1 : 0;
        if ((thread->fds[i] = (int32_t)hwtop_move_up(fds[next++])) < 0) {
            break;
        }
        thread->group_count++;
        for (uint32_t k = 1; k < width; k++) {
            HWTOP_CALL(close, fds[next++], 0, 0, 0);
        }
    }
    while (next < count) {
        HWTOP_CALL(close, fds[next++], 0, 0, 0);
    }
    if (area && thread->group_count < area->group_count) {
        hwtop_close_groups(thread, thread->pid);
        area->is_uncounted = 1;
    }
}

HWTOP_INLINE void hwtop_begin(const char *name);
HWTOP_INLINE void hwtop_end(const char *name);

/* The markers' own cost is the least that an empty region counts. */
HWTOP_APART void hwtop_try_empty_region(void)
{
    hwtop_begin(HWTOP_TRIAL_NAME);
    hwtop_end(HWTOP_TRIAL_NAME);
    __asm__ __volatile__(""); /* a tail call would put this function's return within the region */
}

HWTOP_INLINE void hwtop_set_cost(struct hwtop_area *area)
{
    /* hwtop leaves this node's tallies alone, but may have changed halves on the way. */
    const uint32_t half = area->nodes[1].whole_calls[1] > area->nodes[1].whole_calls[0];
    for (uint32_t i = 0; i < area->group_count; i++) {
        const uint32_t first = area->groups[i].first_slot + HWTOP_GROUP_TIMES;
        for (uint32_t slot = first; slot < first + area->groups[i].event_count; slot++) {
            area->cost[slot] = hwtop_tallies(area, 1, half)[slot].least;
        }
    }
}

/* Opens the regions again that were open in the thread's last area, without counting calls. */
HWTOP_APART uint32_t hwtop_carry(struct hwtop_area *area, const struct hwtop_area *old,
                                 uint32_t node)
{
    return node ? hwtop_find_node(area, hwtop_carry(area, old, old->nodes[node].parent),
                                  old->nodes[node].name)
                : 0;
}

/* Takes the record locked, and unlocks it. */
HWTOP_APART uint32_t hwtop_renew(struct hwtop_process *process, struct hwtop_thread *thread,
                                 int32_t pid)
{
    struct hwtop_area *old = thread->area;
    const uint32_t node = old ? thread->node : 0, skipped = thread->skipped;
    struct hwtop_rights rights = {0, 0, 0, {0}};
    hwtop_close_groups(thread, pid);
    thread->area = NULL;
    thread->node = thread->skipped = 0;
    thread->pid = pid;
    HWTOP_STORE(thread->tid, hwtop_1_local.tid);
    uint32_t answer =
        hwtop_ask(process, HWTOP_LOAD(process->shared.bell.watcher), HWTOP_JOIN, "", &rights);
    if (rights.size > 16) {
        hwtop_take_descriptors(thread, rights.fds, (uint32_t)(rights.size - 16) / 4);
    }
    answer = answer == HWTOP_GRANTED && !thread->area ? (uint32_t)HWTOP_NO_ANSWER : answer;
    if (thread->area) {
        hwtop_find_node(thread->area, 0, HWTOP_TRIAL_NAME);
    }
    HWTOP_STORE(thread->lock, 0);
    if (answer == HWTOP_GRANTED) {
        HWTOP_STORE(process->idle_ring, UINT64_MAX);
        for (int i = 0; i < HWTOP_TRIALS; i++) {
            hwtop_try_empty_region();
        }
    }
    if (answer == HWTOP_GRANTED && hwtop_lock(thread, pid)) {
        struct hwtop_area *area = thread->tid == hwtop_1_local.tid ? thread->area : NULL;
        if (area) {
            hwtop_set_cost(area);
            thread->node = hwtop_carry(area, old, node);
            thread->skipped = skipped;
            area->carried = area->nodes[thread->node].depth;
            hwtop_resume(thread);
            HWTOP_STORE(area->node, thread->node);
        }
        HWTOP_STORE(thread->lock, 0);
    }
    hwtop_unmap_area(old);
    return answer;
}

HWTOP_INLINE int hwtop_is_current(const struct hwtop_thread *thread, int32_t pid)
{
    return thread->tid == hwtop_1_local.tid && thread->pid == pid && thread->area;
}

HWTOP_APART uint32_t hwtop_get_area(struct hwtop_process *process, uint64_t ring)
{
    const int32_t pid = (int32_t)HWTOP_CALL(getpid, 0, 0, 0, 0);
    const int32_t tid = (int32_t)HWTOP_CALL(gettid, 0, 0, 0, 0);
    const int is_new_process = HWTOP_LOAD(process->wiped.pid) != pid;
    uint32_t answer = ring ? HWTOP_NO_ANSWER : HWTOP_NOT_THIS_PROCESS;
    if (is_new_process &&
        HWTOP_CALL(madvise, &process->wiped, sizeof process->wiped, HWTOP_MADV_WIPEONFORK, 0) < 0) {
        return answer;
    }
    HWTOP_STORE(process->wiped.pid, pid);
    struct hwtop_thread *thread = ring ? hwtop_claim(process, pid, tid) : NULL;
    if (thread) {
        hwtop_1_local.thread = thread;
        hwtop_1_local.tid = tid;
        if (hwtop_is_current(thread, pid) && !HWTOP_LOAD(thread->area->is_closed) &&
            !thread->area->has_lost) {
            HWTOP_STORE(thread->lock, 0);
            return HWTOP_GRANTED;
        }
        answer = hwtop_renew(process, thread, pid);
    }
    if (is_new_process || answer == HWTOP_NOT_THIS_PROCESS) {
        hwtop_sweep(process, pid, answer == HWTOP_NOT_THIS_PROCESS);
    }
    return answer;
}

/* For a thread without an open area. True if it has got one. */
HWTOP_APART int hwtop_join(struct hwtop_process *process)
{
    struct hwtop_bell *bell = &process->shared.bell;
    struct hwtop_local *local = &hwtop_1_local;
    const uint64_t ring = __atomic_load_n(&bell->ring, __ATOMIC_ACQUIRE);
    uint32_t answer = ring ? HWTOP_NO_ANSWER : HWTOP_NOT_THIS_PROCESS;
    if (local->is_joining) {
        return 0;
    }
    if (ring && ring == local->failed_ring) {
        answer = local->is_wanted ? HWTOP_NO_ANSWER : HWTOP_NOT_THIS_THREAD;
    } else if (!HWTOP_LOAD(bell->is_sandboxed)) {
        local->is_joining = 1;
        answer = hwtop_get_area(process, ring);
        local->is_joining = 0;
        local->failed_ring = answer == HWTOP_GRANTED ? 0 : ring;
        local->is_wanted = answer == HWTOP_NO_ANSWER;
    }
    if (answer == HWTOP_NO_ANSWER) {
        __atomic_fetch_add(&bell->missed, 1, __ATOMIC_RELAXED);
    } else if (answer == HWTOP_NOT_THIS_PROCESS) {
        HWTOP_STORE(process->idle_ring, ring);
    }
    return answer == HWTOP_GRANTED;
}

/* -- The markers -- */

HWTOP_APART void hwtop_send_mark(struct hwtop_process *process, const char *name)
{
    struct hwtop_bell *bell = &process->shared.bell;
    if (HWTOP_LOAD(bell->is_sandboxed) ||
        hwtop_ask(process, HWTOP_LOAD(bell->watcher), HWTOP_MARK, name, NULL) == HWTOP_NO_ANSWER) {
        __atomic_fetch_add(&bell->missed, 1, __ATOMIC_RELAXED);
    }
}

/* Callgrind has no counter to read, so each marker has it dump the thread's costs. */
HWTOP_APART void hwtop_dump(uint32_t kind, const char *name)
{
    hwtop_ask_valgrind(HWTOP_CALLGRIND_TOGGLE, NULL);
    char trigger[sizeof HWTOP_DUMP_PREFIX + HWTOP_NAME_SIZE];
    char *at = trigger + hwtop_copy_name(trigger, HWTOP_DUMP_PREFIX);
    *at++ = (char)('0' + kind);
    for (hwtop_copy_name(at, name); *at; at++) {
        *at = *at == '\n' ? ' ' : *at;
    }
    hwtop_ask_valgrind(HWTOP_CALLGRIND_DUMP, trigger);
    hwtop_ask_valgrind(HWTOP_CALLGRIND_TOGGLE, NULL);
}

/* hwtop takes the area's counts before it answers, so the thread waits outside the marker, with
 * `last` so high that an open region has nothing more to show. False if the area is then closed. */
HWTOP_APART int hwtop_mark_while_paused(struct hwtop_process *process, struct hwtop_area *area,
                                        const char *name)
{
    for (uint32_t i = 0; i < area->slot_count; i++) {
        area->last[i] = INT64_MAX;
    }
    HWTOP_STORE(area->sequence, area->sequence + 1);
    hwtop_send_mark(process, name);
    __atomic_add_fetch(&area->sequence, 1, __ATOMIC_SEQ_CST);
    return !__atomic_load_n(&area->is_closed, __ATOMIC_SEQ_CST);
}

/* False if the marker has yet to be applied, since the area is of no more use. */
HWTOP_INLINE int hwtop_apply(struct hwtop_process *process, struct hwtop_thread *thread,
                             uint32_t kind, const char *name)
{
    struct hwtop_area *area = thread->area;
    const uint64_t sequence = __atomic_add_fetch(&area->sequence, 1, __ATOMIC_SEQ_CST);
    const uint32_t half = __atomic_load_n(&area->half, __ATOMIC_SEQ_CST) & 1;
    int is_done = !__atomic_load_n(&area->is_closed, __ATOMIC_SEQ_CST) && !area->has_lost;
    if (is_done && !(thread->node ? hwtop_pause(thread, half) : hwtop_check_groups(thread))) {
        area->has_lost = 1;
        is_done = 0;
    }
    int is_open = is_done;
    if (is_done && kind == HWTOP_MARK) {
        is_open = hwtop_mark_while_paused(process, area, name);
    } else if (is_done) {
        (kind == HWTOP_BEGIN ? hwtop_enter : hwtop_leave)(thread, half, name);
        area->node = thread->node;
    }
    if (is_open && ((sequence % HWTOP_CHECK_PERIOD == 1 && thread->group_count > 0 &&
                     hwtop_read_group(area, area->buffer, 0, thread->fds[0], 0) !=
                         area->groups[0].read_size) ||
                    (thread->node && !hwtop_resume(thread)))) {
        area->has_lost = 1;
    }
    HWTOP_STORE(area->sequence, area->sequence + 1);
    return is_done;
}

/* A signal handler that has interrupted a marker cannot use the thread's area. */
HWTOP_INLINE void hwtop_miss_in_handler(struct hwtop_process *process)
{
    __atomic_fetch_or(&process->shared.bell.missed, HWTOP_MISSED_IN_HANDLER, __ATOMIC_RELAXED);
}

/* It has one way in and one way out, so that the cost between two markers is always the same. */
HWTOP_APART void hwtop_marker(uint32_t kind, const char *name)
{
    struct hwtop_process *process = hwtop_1_process;
    name = name ? name : "";
    if (process->is_simulated) {
        hwtop_dump(kind, name);
        return;
    }
    for (int tries = 0; tries < 3; tries++) {
        struct hwtop_thread *thread = hwtop_1_local.thread;
        const int32_t pid = HWTOP_LOAD(process->wiped.pid);
        if (thread && pid && HWTOP_LOAD(thread->tid) == hwtop_1_local.tid) {
            if (!hwtop_lock(thread, pid)) {
                hwtop_miss_in_handler(process);
                return;
            }
            const int is_done =
                hwtop_is_current(thread, pid) && hwtop_apply(process, thread, kind, name);
            HWTOP_STORE(thread->lock, 0);
            if (is_done) {
                return;
            }
        }
        if (kind == HWTOP_MARK) {
            hwtop_send_mark(process, name);
            return;
        }
        if (hwtop_1_local.is_joining && !hwtop_is_same(name, HWTOP_TRIAL_NAME)) {
            hwtop_miss_in_handler(process);
        }
        if (!hwtop_join(process)) {
            return;
        }
    }
}

HWTOP_INLINE int hwtop_wants_regions(void)
{
    struct hwtop_process *process = hwtop_1_process;
    return process && HWTOP_LOAD(process->shared.bell.ring) != HWTOP_LOAD(process->idle_ring);
}

HWTOP_INLINE void hwtop_begin(const char *name)
{
    if (__builtin_expect(hwtop_wants_regions(), 0)) {
        hwtop_marker(HWTOP_BEGIN, name);
    }
}

HWTOP_INLINE void hwtop_end(const char *name)
{
    if (__builtin_expect(hwtop_wants_regions(), 0)) {
        hwtop_marker(HWTOP_END, name);
    }
}

HWTOP_INLINE void hwtop_mark(const char *name)
{
    struct hwtop_process *process = hwtop_1_process;
    const uint64_t watcher = process ? HWTOP_LOAD(process->shared.bell.watcher) : 0;
    if (__builtin_expect(watcher && watcher != HWTOP_LOAD(process->gone_watcher), 0)) {
        hwtop_marker(HWTOP_MARK, name);
    }
}

/* -- The start of an executable or a library -- */

/* `line` is the start of one from /proc/self/maps. */
HWTOP_INLINE struct hwtop_process *hwtop_parse_mapping(const char *line)
{
    struct hwtop_process *process = (struct hwtop_process *)hwtop_parse_hex(&line);
    line++;
    if (hwtop_parse_hex(&line) - (uint64_t)process != sizeof process->shared ||
        __builtin_memcmp(line, " rw-s ", 6) != 0) {
        return NULL;
    }
    line += 6;
    return hwtop_parse_hex(&line) == HWTOP_BELL_OFFSET &&
                   process->shared.bell.magic == HWTOP_BELL_MAGIC &&
                   process->shared.bell.layout == HWTOP_LAYOUT
               ? process
               : NULL;
}

/* The mapping that another part of the program has made, or NULL. */
HWTOP_APART struct hwtop_process *hwtop_find_process(void)
{
    struct hwtop_process *process = NULL;
    char block[2048] = {0}, line[72] = {0};
    const long fd = HWTOP_CALL(openat, HWTOP_AT_FDCWD, "/proc/self/maps", HWTOP_O_CLOEXEC, 0);
    long size = 0, length = 0;
    while (fd >= 0 && !process && (size = HWTOP_CALL(read, fd, block, sizeof block, 0)) > 0) {
        for (long i = 0; i < size && !process; i++) {
            if (block[i] == '\n') {
                process = hwtop_parse_mapping(line);
                length = 0;
            } else if (length < 64) {
                line[length++] = block[i];
            }
        }
    }
    HWTOP_CALL(close, fd, 0, 0, 0);
    return process;
}

/* Returns the descriptor of a file without a name that holds a bell, or a negative number. */
HWTOP_APART long hwtop_make_bell(const char *folder)
{
    const struct hwtop_bell bell = {HWTOP_BELL_MAGIC, HWTOP_LAYOUT, 0, 0, 0, 0, 0};
    const long fd =
        hwtop_limit(HWTOP_RLIMIT_FSIZE) < HWTOP_BELL_OFFSET + sizeof bell /* else SIGXFSZ */
            ? -1
            : HWTOP_CALL(openat, HWTOP_AT_FDCWD, folder, HWTOP_O_TMPFILE_RDWR | HWTOP_O_CLOEXEC,
                         0600);
    if (fd >= 0 && HWTOP_CALL(pwrite64, fd, &bell, sizeof bell, HWTOP_BELL_OFFSET) < 0) {
        HWTOP_CALL(close, fd, 0, 0, 0);
        return -1;
    }
    return fd;
}

/* Where Yama keeps hwtop from a program's memory, it can still open the program's descriptors. */
HWTOP_APART int hwtop_memory_is_guarded(void)
{
    char scope = '0';
    const long fd = HWTOP_CALL(openat, HWTOP_AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope",
                               HWTOP_O_CLOEXEC, 0);
    if (fd >= 0) {
        HWTOP_CALL(read, fd, &scope, 1, 0);
        HWTOP_CALL(close, fd, 0, 0, 0);
    }
    return scope != '0';
}

HWTOP_APART void hwtop_make_process(const char *watcher)
{
    struct hwtop_process *process = (struct hwtop_process *)hwtop_map(
        NULL, sizeof *process, HWTOP_PROT_READ_WRITE, HWTOP_MAP_PRIVATE_ANONYMOUS, -1, 0);
    if (!process) {
        return;
    }
    long fd = hwtop_make_bell("/dev/shm");
    fd = fd < 0 ? hwtop_make_bell("/tmp") : fd;
    if (fd >= 0 && !hwtop_map(process, sizeof process->shared, HWTOP_PROT_READ_WRITE,
                              HWTOP_MAP_SHARED | HWTOP_MAP_FIXED, fd, HWTOP_BELL_OFFSET)) {
        HWTOP_CALL(close, fd, 0, 0, 0);
        return;
    }
    hwtop_1_process = process;
    const int has_regions = hwtop_is_same(watcher, HWTOP_SIMULATED_REGIONS);
    const uint64_t number = hwtop_parse_hex(&watcher);
    if (number) {
        hwtop_ask(process, number, HWTOP_HELLO, "", NULL);
    } else if (hwtop_ask_valgrind(HWTOP_VALGRIND_IS_RUNNING, NULL)) {
        process->is_simulated = 1;
        process->shared.bell.watcher = 1;
        process->shared.bell.ring = (uint64_t)has_regions;
        hwtop_try_empty_region(); /* the second trial has warm caches */
        hwtop_try_empty_region();
    }
    if (fd >= 0 && hwtop_memory_is_guarded()) {
        hwtop_move_up(fd);
    } else if (fd >= 0) {
        HWTOP_CALL(close, fd, 0, 0, 0);
    }
    /* Now, before the program can use up its descriptors or forbid system calls. */
    if (number && hwtop_wants_regions()) {
        hwtop_join(process);
    }
}

#ifndef HWTOP_NO_CONSTRUCTOR
/* A setuid program takes no orders from the user who runs it. */
static __attribute__((constructor(101))) void hwtop_start(void)
{
    if (!hwtop_1_process && !getauxval(AT_SECURE) && !(hwtop_1_process = hwtop_find_process())) {
        const char *watcher = getenv(HWTOP_VARIABLE);
        hwtop_make_process(watcher ? watcher : "");
    }
}
#endif

#endif
#endif
