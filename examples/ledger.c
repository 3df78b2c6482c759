/* Four threads book entries, and each then waits a millisecond, as for a reply. Built with
 * -DUNLOCK_FIRST, they do not hold the lock while they wait. */
#include <pthread.h>
#include <time.h>

enum {
    THREADS = 4,
    ENTRIES = 200
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int balance;

static __attribute__((noinline)) void await_reply(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static __attribute__((noinline)) void book_entry(void)
{
    pthread_mutex_lock(&lock);
    balance++;
#ifdef UNLOCK_FIRST
    pthread_mutex_unlock(&lock);
    await_reply();
#else
    await_reply();
    pthread_mutex_unlock(&lock);
#endif
}

static void *book_entries(void *unused)
{
    for (int i = 0; i < ENTRIES; i++) {
        book_entry();
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        if (pthread_create(&threads[i], NULL, book_entries, NULL) != 0) {
            return 1;
        }
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    return balance != THREADS * ENTRIES;
}
