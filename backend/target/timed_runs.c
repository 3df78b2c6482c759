#include "backend/target/timed_runs.h"

#include "backend/target/launch.h"
#include "backend/target/supervisor.h"
#include "backend/target/tasks.h"
#include "base/file.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PASS_ON = SIGUSR1, /* from hwtop; its value is the signal for the command */
    SHRINK_COUNT = 2,  /* the first time calls new functions itself */
    BYTES_PER_KIB = 1024,
    NS_PER_US = 1000
};

struct timed_runs {
    pid_t starter;
    int socket;
    const char *program; /* of the run that goes on */
    const GPtrArray *commands;
    GHashTable *orphans; /* the set of the starter's children after the last run */
};

struct run_answer {
    int cause;        /* an errno of the exec, or 0 */
    bool has_orphans; /* of this run or an earlier one */
    struct timed_run run;
};

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * NS_PER_US;
}

static void await_command(pid_t pid, int *status, struct rusage *usage)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, PASS_ON);
    siginfo_t info = {0};
    do {
        if (sigwaitinfo(&awaited, &info) == PASS_ON && info.si_code == SI_QUEUE) {
            supervisor_pass_signal(pid, info.si_value.sival_int);
        }
    } while (wait4(pid, status, WNOHANG, usage) == 0);
}

static struct run_answer run_command(char *const *words, const posix_spawnattr_t *attributes)
{
    while (waitpid(-1, NULL, WNOHANG) > 0) {
    }
    pid_t pid = 0;
    const uint64_t start = number_now_ns();
    const int cause = posix_spawn(&pid, words[0], NULL, attributes, words, environ);
    if (cause) {
        return (struct run_answer){.cause = cause};
    }
    int status = 0;
    struct rusage usage = {0}, own = {0};
    await_command(pid, &status, &usage);
    const uint64_t elapsed = number_now_ns() - start;
    getrusage(RUSAGE_SELF, &own);
    const bool has_orphans = waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
    return (struct run_answer){.has_orphans = has_orphans,
                               .run = {.status = WIFEXITED(status)
                                                     ? WEXITSTATUS(status)
                                                     : SUPERVISOR_SIGNAL_STATUS + WTERMSIG(status),
                                       .elapsed_ns = elapsed,
                                       .user_ns = nanoseconds(usage.ru_utime),
                                       .system_ns = nanoseconds(usage.ru_stime),
                                       .peak_rss = usage.ru_maxrss > own.ru_maxrss
                                                       ? (uint64_t)usage.ru_maxrss * BYTES_PER_KIB
                                                       : 0}};
}

static int unmap_file_pages(struct dl_phdr_info *object, size_t size G_GNUC_UNUSED,
                            void *context G_GNUC_UNUSED)
{
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    /* The first segment holds this list, so it goes last, and the list is not read after it. */
    for (size_t i = object->dlpi_phnum; i-- > 0;) {
        const ElfW(Phdr) segment = object->dlpi_phdr[i];
        const uintptr_t start = object->dlpi_addr + segment.p_vaddr;
        if (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W)) {
            madvise(GSIZE_TO_POINTER(start - start % page), start % page + segment.p_memsz,
                    MADV_DONTNEED);
        }
        if (segment.p_type == PT_LOAD && segment.p_offset == 0) {
            break;
        }
    }
    return 0;
}

/* The first call of a function has the dynamic linker read every library's symbols. The pages that
 * are needed again come back from their files. */
static void shrink(void)
{
    const int peak = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
    dl_iterate_phdr(unmap_file_pages, NULL);
    (void)!write(peak, "5", 1); /* resets the peak to the size of this moment */
    close(peak);
}

/* The next command's words, or NULL. The descriptor that comes with them becomes standard input. */
static char *const *receive_run(int socket, const GPtrArray *commands)
{
    size_t command = 0;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&command, sizeof command},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(socket, &message, 0) != sizeof command || message.msg_controllen == 0) {
        return NULL;
    }
    int input = -1;
    memcpy(&input, control + CMSG_LEN(0), sizeof input);
    dup2(input, STDIN_FILENO);
    close(input);
    return commands->pdata[command];
}

G_GNUC_NORETURN static void serve(int socket, const GPtrArray *commands, int output)
{
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    launch_restore_start();
    /* An ignored SIGCHLD would discard the command's status. */
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t all, blocked;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &blocked);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    char *const *words = NULL;
    for (uint64_t count = 0; (words = receive_run(socket, commands)); count++) {
        const struct run_answer answer = run_command(words, &attributes);
        send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
        if (count < SHRINK_COUNT) {
            shrink();
        }
    }
    _exit(0);
}

struct timed_runs *timed_runs_new(const GPtrArray *commands, int output, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set_system(error, errno, "cannot start a process");
        return NULL;
    }
    const pid_t starter = fork();
    const int cause = errno;
    if (starter == 0) {
        close(ends[0]);
        serve(ends[1], commands, output);
    }
    close(ends[1]);
    if (starter < 0) {
        close(ends[0]);
        error_set_system(error, cause, "cannot start a process");
        return NULL;
    }
    struct timed_runs *runs = g_new(struct timed_runs, 1);
    *runs = (struct timed_runs){.starter = starter,
                                .socket = ends[0],
                                .commands = commands,
                                .orphans = g_hash_table_new(NULL, NULL)};
    return runs;
}

void timed_runs_free(struct timed_runs *runs)
{
    close(runs->socket);
    if (!runs->program) {
        TEMP_FAILURE_RETRY(waitpid(runs->starter, NULL, 0));
    }
    g_hash_table_unref(runs->orphans);
    g_free(runs);
}

void timed_runs_start(struct timed_runs *runs, size_t command)
{
    g_assert(!runs->program && command < runs->commands->len);
    runs->program = *(char *const *)runs->commands->pdata[command];
    file_send_fds(runs->socket, &command, sizeof command, &(int){STDIN_FILENO}, 1);
}

/* The starter waits for no orphan until the next run, so those that have ended are found too. */
static bool find_new_orphans(struct timed_runs *runs)
{
    g_autoptr(GArray) starter = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) children = g_array_new(false, false, sizeof(pid_t));
    tasks_list_children(g_array_append_val(starter, runs->starter), children);
    g_autoptr(GHashTable) earlier = runs->orphans;
    runs->orphans = g_hash_table_new(NULL, NULL);
    bool has_new = false;
    for (guint i = 0; i < children->len; i++) {
        void *child = GINT_TO_POINTER(g_array_index(children, pid_t, i));
        has_new |= !g_hash_table_contains(earlier, child);
        g_hash_table_add(runs->orphans, child);
    }
    return has_new;
}

bool timed_runs_await(struct timed_runs *runs, int wake_fd, struct timed_run *run, GError **error)
{
    struct pollfd fds[] = {{.fd = runs->socket, .events = POLLIN},
                           {.fd = wake_fd, .events = POLLIN}};
    TEMP_FAILURE_RETRY(poll(fds, G_N_ELEMENTS(fds), -1));
    if (!fds[0].revents) {
        return false;
    }
    const char *program = g_steal_pointer(&runs->program);
    struct run_answer answer;
    if (recv(runs->socket, &answer, sizeof answer, 0) != sizeof answer) {
        return error_failed(error, "the process that started %s was killed", program);
    }
    *run = answer.run;
    run->left_orphans = answer.has_orphans && find_new_orphans(runs);
    return !answer.cause || error_system(error, answer.cause, "cannot run %s", program);
}

void timed_runs_signal(const struct timed_runs *runs, int signal)
{
    sigqueue(runs->starter, PASS_ON, (union sigval){.sival_int = signal});
}
