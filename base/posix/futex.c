/* Waiting on an address. Sleepers stand in a table by address, each with a condition variable of
 * its own, so that a wake-up disturbs no other thread. */
#include <errno.h>

#include "base/list.h"
#include "base/posix/dialect.h"
#include "base/system.h"

enum { BUCKET_BITS = 8, BUCKETS = 1 << BUCKET_BITS };

/* Some systems refuse a limit that is centuries away. */
static const int64_t LONGEST_SLEEP = HR_SECOND * 60 * 60 * 24;

typedef struct {
    hr_link link;
    const hr_futex *word;
    pthread_cond_t woken;
} sleeper;

typedef struct {
    pthread_mutex_t lock;
    hr_link sleepers; /* longest sleeping first; zeroed until the first use */
} bucket;

__extension__ static bucket table[BUCKETS] = {
    [0 ... BUCKETS - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};

/* The threads that slept in the table or held its locks are not in a forked child. */
static void empty_table(void)
{
    for (size_t i = 0; i < BUCKETS; i++)
        table[i] = (bucket){.lock = PTHREAD_MUTEX_INITIALIZER};
}

/* The handler is registered at load time. The first wait would be too late, because it may happen
 * inside a fork handler, where no other handler can be added. */
__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, empty_table);
}

/* NULL if memory ran out: FreeBSD allocates a mutex when it is first locked. */
static bucket *lock_bucket(const hr_futex *word)
{
    bucket *const found =
        &table[(uintptr_t)word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
    if (pthread_mutex_lock(&found->lock) != 0)
        return NULL;
    if (!hr_linked(&found->sleepers))
        hr_list_init(&found->sleepers);
    return found;
}

static bool init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    if (pthread_condattr_init(&attributes) != 0)
        return false;
    const bool made =
        hr_cond_use_monotonic(&attributes) == 0 && pthread_cond_init(condition, &attributes) == 0;
    pthread_condattr_destroy(&attributes);
    return made;
}

static int await_condition(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t until)
{
    if (until == HR_NEVER)
        return pthread_cond_wait(condition, lock);
    const int64_t time = hr_min(until, hr_now() + LONGEST_SLEEP);
    const struct timespec limit = hr_timespec(hr_max(hr_subtract(time, hr_cond_origin()), 0));
    return hr_cond_timedwait(condition, lock, &limit);
}

/* False if the system refused. */
static bool sleep_in(bucket *chain, const hr_futex *word, int64_t until)
{
    sleeper self = {.word = word};
    if (!init_condition(&self.woken))
        return false;
    hr_list_append(&chain->sleepers, &self.link);
    const int error = await_condition(&self.woken, &chain->lock, until);
    if (hr_linked(&self.link))
        hr_unlink(&self.link);
    pthread_cond_destroy(&self.woken);
    return error == 0 || error == ETIMEDOUT;
}

bool hr_futex_wait(hr_futex *word, uint32_t expected, int64_t until)
{
    const int saved = errno;
    bucket *const chain = lock_bucket(word);
    /* Relaxed: a waker changes the word before it takes the bucket's lock. */
    const bool waited = chain && (atomic_load_explicit(word, memory_order_relaxed) != expected ||
                                  sleep_in(chain, word, until));
    if (chain)
        pthread_mutex_unlock(&chain->lock);
    if (!waited)
        hr_nap(until);
    errno = saved;
    return until == HR_NEVER || hr_now() < until;
}

bool hr_futex_wait_punctually(hr_futex *word, uint32_t expected, int64_t until)
{
    return hr_futex_wait(word, expected, until);
}

static void wake_first(bucket *chain, const hr_futex *word)
{
    for (hr_link *link = chain->sleepers.next; link != &chain->sleepers; link = link->next) {
        sleeper *const each = HR_CONTAINER(link, sleeper, link);
        if (each->word == word) {
            hr_unlink(link);
            pthread_cond_signal(&each->woken); /* under the lock, or it might be gone */
            return;
        }
    }
}

void hr_futex_wake(hr_futex *word)
{
    const int saved = errno;
    bucket *const chain = lock_bucket(word);
    if (chain) {
        wake_first(chain, word);
        pthread_mutex_unlock(&chain->lock);
    }
    errno = saved;
}
