"""A program whose threads stay blocked, each in a function of its own."""

import contextlib
from pathlib import Path

from faulting import build
from harness import state_of, wait_until
from sampling import waiting

# `litter` leaves frame records in the room that `on_pipe` then takes for its variables.
PROGRAM = r"""
    #include <poll.h>
    #define APART __attribute__((noipa))
    static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    static int ends[2];
    static volatile int after;
    APART static void litter(int depth) { if (depth) litter(depth - 1); after++; }
    APART static void on_pipe(void) { char room[300]; after = read(ends[0], room, sizeof room); }
    APART static void in_poll(void) { after = poll(&(struct pollfd){ends[0], POLLIN}, 1, -1); }
    APART static void *reader(void *none) { litter(20); on_pipe(); after++; return none; }
    APART static void *contender(void *none) { pthread_mutex_lock(&held); return none; }
    APART static void *event_loop(void *none) { in_poll(); after++; return none; }
    APART static void *WaitOnLock(void *none) { in_poll(); after++; return none; }
    APART static void *read_block(void *none) { in_poll(); after++; return none; }
    APART static void *pool(void *none) {
        pthread_mutex_lock(&other);
        pthread_cond_wait(&work, &other);
        return none;
    }
    int main(void) {
        void *(*threads[])(void *) = {reader, contender, event_loop, WaitOnLock, read_block, pool};
        pthread_mutex_lock(&held);
        if (pipe(ends)) return 1;
        for (int i = 0; i < 6; i++) workload_spawn(threads[i], NULL);
        WAIT();
        for (;;) after++;
    }"""


@contextlib.contextmanager
def blocked(*flags):
    """Once all of its threads are. The main one reads stdin, and spins when that is closed."""
    with waiting(build("blocked", PROGRAM, *flags)) as process:
        tasks = Path(f"/proc/{process.pid}/task")
        wait_until(lambda: all(state_of(task.name) == "S" for task in tasks.iterdir()))
        yield process
