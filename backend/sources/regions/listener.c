#include "backend/sources/regions/listener.h"

#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MAX_CONNECTIONS = 256 /* that have yet to say anything; past that, the oldest is dropped */
};

struct listener {
    int socket, epoll;
    int spare; /* given up to take a connection when descriptors have run out */
    GQueue connections;
};

uint64_t listener_choose_number(void)
{
    return (uint64_t)(g_random_int() | 1U << 31) << 32 | g_random_int();
}

static socklen_t make_address(uint64_t number, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    const int length = g_snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                                  HWTOP_SOCKET_PREFIX "%016" PRIx64, number);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static bool watch(int epoll, int fd)
{
    return epoll_ctl(epoll, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN, .data.fd = fd}) == 0;
}

struct listener *listener_new(uint64_t number, int wake_fd)
{
    struct sockaddr_un address;
    const socklen_t size = make_address(number, &address);
    struct listener *listener = g_new(struct listener, 1);
    *listener = (struct listener){
        .socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .spare = epoll_create1(EPOLL_CLOEXEC)};
    if (listener->socket < 0 || listener->epoll < 0 ||
        bind(listener->socket, (const struct sockaddr *)&address, size) != 0 ||
        listen(listener->socket, SOMAXCONN) != 0 || !watch(listener->epoll, listener->socket) ||
        !watch(wake_fd, listener->epoll)) {
        const int cause = errno;
        g_clear_pointer(&listener, listener_free);
        errno = cause;
    }
    return listener;
}

void listener_free(struct listener *listener)
{
    while (listener->connections.length > 0) {
        close(GPOINTER_TO_INT(g_queue_pop_head(&listener->connections)));
    }
    const int fds[] = {listener->socket, listener->epoll, listener->spare};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
        if (fds[i] >= 0) {
            close(fds[i]);
        }
    }
    g_free(listener);
}

static void accept_one(struct listener *listener)
{
    const int fd = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        watch(listener->epoll, fd);
        g_queue_push_tail(&listener->connections, GINT_TO_POINTER(fd));
    } else if (errno == EMFILE || errno == ENFILE) {
        close(listener->spare);
        close(accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC));
        listener->spare = epoll_create1(EPOLL_CLOEXEC);
    }
    if (listener->connections.length > MAX_CONNECTIONS) {
        close(GPOINTER_TO_INT(g_queue_pop_head(&listener->connections)));
    }
}

static bool receive(int fd, struct listener_request *request)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    *request = (struct listener_request){.connection = fd};
    const bool is_whole = recv(fd, &request->message, sizeof request->message, 0) > 0 &&
                          getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    request->message.name[HWTOP_NAME_SIZE - 1] = '\0';
    request->pid = peer.pid;
    request->is_abandoned = recv(fd, &(char){0}, 1, 0) == 0;
    return is_whole;
}

bool listener_take(struct listener *listener, struct listener_request *request)
{
    struct epoll_event event;
    for (int i = 0; i < MAX_CONNECTIONS && epoll_wait(listener->epoll, &event, 1, 0) == 1; i++) {
        const int fd = event.data.fd;
        if (fd == listener->socket) {
            accept_one(listener);
            continue;
        }
        g_queue_remove(&listener->connections, GINT_TO_POINTER(fd));
        epoll_ctl(listener->epoll, EPOLL_CTL_DEL, fd, NULL);
        if (receive(fd, request)) {
            return true;
        }
        close(fd);
    }
    return false;
}

bool listener_answer(const struct listener_request *request, enum hwtop_answer answer,
                     const int *fds, size_t fd_count)
{
    const uint32_t word = answer;
    const bool is_sent = file_send_fds(request->connection, &word, sizeof word, fds, fd_count);
    close(request->connection);
    return is_sent;
}

/* -1 with errno set. */
static int connect_to(uint64_t number, int flags)
{
    struct sockaddr_un address;
    const socklen_t size = make_address(number, &address);
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0);
    if (fd >= 0 && connect(fd, (const struct sockaddr *)&address, size) != 0) {
        const int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

bool listener_exists(uint64_t number)
{
    const int fd = connect_to(number, SOCK_NONBLOCK);
    return fd >= 0 && close(fd) == 0;
}

bool listener_is_within_reach(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/net", pid);
    g_autofree char *own = g_file_read_link("/proc/self/ns/net", NULL);
    g_autofree char *other = g_file_read_link(path, NULL);
    return !own || !other || g_str_equal(own, other);
}

bool listener_send_mark(uint64_t number, const char *name, bool *is_refused, GError **error)
{
    struct hwtop_request request = {.layout = HWTOP_LAYOUT, .kind = HWTOP_MARK};
    g_strlcpy(request.name, name, sizeof request.name);
    const int fd = connect_to(number, 0);
    *is_refused = fd < 0 && errno == ECONNREFUSED;
    if (fd < 0) {
        return *is_refused || error_system(error, errno, "cannot reach hwtop");
    }
    uint32_t answer = HWTOP_NO_ANSWER;
    const struct timeval wait = {.tv_sec = HWTOP_WAIT_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &wait, sizeof wait);
    const bool is_late = send(fd, &request, sizeof request, MSG_NOSIGNAL) > 0 &&
                         TEMP_FAILURE_RETRY(recv(fd, &answer, sizeof answer, 0)) < 0 &&
                         errno == EAGAIN;
    close(fd);
    if (answer == HWTOP_NOT_THIS_PROCESS) {
        return error_failed(error, "the hwtop that " HWTOP_VARIABLE " names did not launch this");
    }
    return !is_late || error_failed(error, "hwtop has not begun the phase within %d seconds",
                                    HWTOP_WAIT_SECONDS);
}

char *listener_set_variable(const char *value)
{
    char *earlier = g_strdup(g_getenv(HWTOP_VARIABLE));
    if (value) {
        g_setenv(HWTOP_VARIABLE, value, true);
    } else {
        g_unsetenv(HWTOP_VARIABLE);
    }
    return earlier;
}
