#include "backend/symbols/dwarf_process.h"

#include "backend/symbols/target_file.h"
#include "base/file.h"
#include "base/number.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* An answer waits for further addresses no longer than this. */
#define ANSWER_NS (5 * NS_PER_MS)

enum {
    MAX_FILES = 256, /* then the child starts afresh, which bounds its descriptors and memory */
    MAX_ANSWER_SIZE = 64 << 10,
    FRAME_FIELDS = 3,
    FD_COUNT = 2 /* in struct dwarf_files */
};

struct dwarf_process {
    unsigned limit_ms;
    pid_t pid;
    int socket;           /* -1 while there is no child */
    int failure;          /* the errno value of the last start, or 0 */
    uint64_t first, next; /* the numbers of the child's files */
    uint64_t due_time;    /* of the answer to the last question */
};

/* One that comes with descriptors adds them as the next file, and has no answer. */
struct dwarf_question {
    uint64_t file; /* counted from the child's first */
    uint64_t count;
    uint64_t addresses[DWARF_MOST_ADDRESSES];
};

/* An answer's first byte. Each frame follows as its function, its file and its line in decimal,
 * each with a NUL. Three empty fields end the frames of an address. */
enum dwarf_verdict {
    DWARF_IS_READ,
    DWARF_IS_REFUSED,
    DWARF_HAS_CHANGED
};

union fd_message {
    char bytes[CMSG_SPACE(FD_COUNT * sizeof(int))];
    struct cmsghdr header;
};

/* What the child keeps of a program. */
struct served_file {
    int fds[FD_COUNT];
    struct stat status[FD_COUNT];
    struct dwarf_index *index; /* or NULL */
};

static void limit(int resource, rlim_t most)
{
    struct rlimit limits;
    if (getrlimit(resource, &limits) == 0) {
        limits.rlim_cur = MIN(most, limits.rlim_max);
        setrlimit(resource, &limits);
    }
}

/* Half of the machine's memory, beyond what the process has now. */
static void limit_memory(void)
{
    char sizes[128];
    struct rlimit before;
    if (file_read_small("/proc/self/statm", sizes, sizeof sizes) &&
        getrlimit(RLIMIT_DATA, &before) == 0) {
        const rlim_t pages =
            g_ascii_strtoull(sizes, NULL, 10) + (rlim_t)sysconf(_SC_PHYS_PAGES) / 2;
        limit(RLIMIT_DATA, MIN(before.rlim_cur, pages * (rlim_t)getpagesize()));
    }
}

static void confine(int socket)
{
    dup2(socket, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    limit_memory();
    target_file_give_up_root(NOBODY);
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "hwtop-dwarf");
}

static void append_frame(const struct source_frame *frame, void *answer)
{
    g_string_append_printf(answer, "%s%c%s%c%u%c", frame->function, 0, frame->file, 0, frame->line,
                           0);
}

static void append_addresses(GString *text, struct dwarf_index *index,
                             const struct dwarf_question *question)
{
    static const char end[FRAME_FIELDS] = {0};
    const uint64_t deadline = number_now_ns() + ANSWER_NS;
    for (size_t i = 0; i < question->count && (i == 0 || number_now_ns() < deadline); i++) {
        const size_t before = text->len;
        dwarf_index_find(index, question->addresses[i], append_frame, text);
        /* Half of the frames would put the cost on the wrong line. */
        if (g_string_append_len(text, end, sizeof end)->len > MAX_ANSWER_SIZE) {
            g_string_truncate(text, before);
            return;
        }
    }
}

static void answer(const struct served_file *file, const struct dwarf_question *question)
{
    g_autoptr(GString) text = g_string_new("?");
    text->str[0] = file->index ? DWARF_IS_READ : DWARF_IS_REFUSED;
    if (file->index) {
        append_addresses(text, file->index, question);
    }
    for (int i = 0; i < FD_COUNT; i++) {
        if (file->fds[i] >= 0 && !target_file_is_still(file->fds[i], &file->status[i])) {
            text->str[0] = DWARF_HAS_CHANGED;
        }
    }
    send(STDIN_FILENO, text->str, text->len, MSG_NOSIGNAL);
}

static struct served_file take_file(const struct cmsghdr *header)
{
    struct served_file file = {.fds = {-1, -1}};
    memcpy(file.fds, CMSG_DATA(header), MIN(header->cmsg_len - CMSG_LEN(0), sizeof file.fds));
    for (int i = 0; i < FD_COUNT; i++) {
        fstat(file.fds[i], &file.status[i]);
    }
    file.index = dwarf_index_new((struct dwarf_files){file.fds[0], file.fds[1]});
    return file;
}

G_GNUC_NORETURN static void serve(void)
{
    GArray *files = g_array_new(false, false, sizeof(struct served_file));
    for (;;) {
        struct dwarf_question question;
        union fd_message fds;
        struct msghdr message = {.msg_iov = &(struct iovec){&question, sizeof question},
                                 .msg_iovlen = 1,
                                 .msg_control = &fds,
                                 .msg_controllen = sizeof fds};
        limit(RLIMIT_NOFILE, RLIM_INFINITY);
        if (recvmsg(STDIN_FILENO, &message, 0) != sizeof question) {
            _exit(0);
        }
        /* libdw would open whatever the DWARF names, even a FIFO or a device. */
        limit(RLIMIT_NOFILE, 0);
        if (CMSG_FIRSTHDR(&message)) {
            const struct served_file file = take_file(&fds.header);
            g_array_append_val(files, file);
        } else if (question.file < files->len) {
            answer(&g_array_index(files, struct served_file, question.file), &question);
        } else {
            _exit(1);
        }
    }
}

/* Returns 0 or an errno value. */
static int start(struct dwarf_process *process)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        return errno;
    }
    /* The child keeps them blocked, so it runs none of hwtop's handlers. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    process->pid = fork();
    if (process->pid == 0) {
        confine(ends[1]);
        serve();
    }
    const int cause = errno;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (process->pid < 0) {
        close(ends[0]);
        return cause;
    }
    process->socket = ends[0];
    return 0;
}

struct dwarf_process *dwarf_process_new(unsigned limit_ms)
{
    struct dwarf_process *process = g_new(struct dwarf_process, 1);
    *process = (struct dwarf_process){.limit_ms = limit_ms, .socket = -1, .first = 1, .next = 1};
    process->failure = start(process);
    return process;
}

void dwarf_process_stop(struct dwarf_process *process)
{
    if (process->socket >= 0) {
        /* With SIGCHLD ignored, one that has ended is no longer ours to signal. */
        if (waitpid(process->pid, NULL, WNOHANG) == 0) {
            kill(process->pid, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(process->pid, NULL, 0));
        }
        close(process->socket);
    }
    process->socket = -1;
    process->first = process->next;
}

void dwarf_process_free(struct dwarf_process *process)
{
    dwarf_process_stop(process);
    g_free(process);
}

uint64_t dwarf_process_add(struct dwarf_process *process, struct dwarf_files files)
{
    if (process->socket < 0 || process->next - process->first == MAX_FILES) {
        dwarf_process_stop(process);
        process->failure = start(process);
    }
    const int fds[FD_COUNT] = {files.main, files.shared};
    const size_t count = files.shared >= 0 ? FD_COUNT : 1, size = count * sizeof *fds;
    union fd_message control = {0};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), fds, size);
    struct dwarf_question question = {0};
    const struct msghdr message = {.msg_iov = &(struct iovec){&question, sizeof question},
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = CMSG_SPACE(size)};
    /* If this fails, the first question about the files does too. */
    TEMP_FAILURE_RETRY(sendmsg(process->socket, &message, MSG_NOSIGNAL));
    for (size_t i = 0; i < count; i++) {
        close(fds[i]);
    }
    return process->next++;
}

bool dwarf_process_has(const struct dwarf_process *process, uint64_t number)
{
    return number >= process->first;
}

static void give_frames(const char *text, const char *end, source_frame_taker *take, void *context)
{
    while (text < end) {
        const char *fields[FRAME_FIELDS];
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
            fields[i] = text;
            text = memchr(text, '\0', (size_t)(end - text));
            if (!text) {
                return;
            }
            text++;
        }
        const struct source_frame frame = {fields[0], fields[1],
                                           (unsigned)g_ascii_strtoull(fields[2], NULL, 10)};
        take(*fields[2] ? &frame : NULL, context);
    }
}

void dwarf_process_ask(struct dwarf_process *process, uint64_t number, const uint64_t *addresses,
                       size_t count)
{
    g_assert(dwarf_process_has(process, number) && count <= DWARF_MOST_ADDRESSES);
    struct dwarf_question question = {.file = number - process->first, .count = count};
    memcpy(question.addresses, addresses, count * sizeof *addresses);
    TEMP_FAILURE_RETRY(send(process->socket, &question, sizeof question, MSG_NOSIGNAL));
    process->due_time = number_now_ns() + process->limit_ms * NS_PER_MS;
}

bool dwarf_process_await(struct dwarf_process *process, uint64_t deadline)
{
    struct pollfd socket = {.fd = process->socket, .events = POLLIN};
    const uint64_t end = MIN(deadline, process->due_time);
    return process->socket < 0 ||
           TEMP_FAILURE_RETRY(
               poll(&socket, 1,
                    (int)(number_excess(end + NS_PER_MS - 1, number_now_ns()) / NS_PER_MS))) != 0 ||
           end == process->due_time;
}

bool dwarf_process_take(struct dwarf_process *process, source_frame_taker *take, void *context,
                        GError **error)
{
    if (process->socket < 0) {
        return error_system(error, process->failure, "cannot start a process to read its DWARF");
    }
    char text[MAX_ANSWER_SIZE];
    const ssize_t size = recv(process->socket, text, sizeof text, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) {
        dwarf_process_stop(process);
        return number_now_ns() < process->due_time
                   ? error_failed(error, "its DWARF was still being read when sampling ended; "
                                         "hwtop record and hwtop hot wait for it")
                   : error_failed(error, "its DWARF takes more than %g s to read",
                                  process->limit_ms / 1000.0);
    }
    if (size <= 0) {
        dwarf_process_stop(process);
    } else if (*text == DWARF_HAS_CHANGED) {
        return error_failed(error, "its DWARF has changed since it was sampled");
    } else if (*text == DWARF_IS_READ) {
        give_frames(text + 1, text + size, take, context);
        return true;
    }
    return error_failed(error, "its DWARF is damaged, or of a kind that libdw cannot read");
}
