/* Blocking, for every kind of queue.
 *
 * A waiter stays in its end's list until its call ends. It is helped in one of two ways:
 *
 *   Woken to retry. Only the first waiter is ever woken, or sleeps until an item is due. Whoever
 *   leaves an end, for whatever reason, prompts the waiter that is then first, so a wake-up cannot
 *   be lost with a waiter that gives up.
 *
 *   Served (fair and synchronous queues). The other side completes its call and unlinks it, and it
 *   returns HORAE_OK whatever else has happened. So takers wait only while the queue is empty and
 *   putters only while it is full, and there is never anything for a newcomer to snatch.
 *
 * The putting lock comes before the taking lock. Destroy takes both, so it waits for a call that
 * holds either; a call that lets go of its lock before it has finished holds a reference. */
#include "queues/queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/references.h"
#include "base/spin.h"
#include "base/stop.h"

/* One put or take, on its caller's stack. The end's lock guards it. */
typedef struct {
    void *item;
    horae_duration delay;
    bool served;
    _Atomic int64_t retry_at; /* when it will try again unprompted; HR_AT_ONCE once woken */
    hr_waiter waiter;
} request;

static _Thread_local hr_spin spin_record;

static void init_end(hr_queue_end *end, hr_mutex lock)
{
    end->own_lock = lock;
    end->lock = &end->own_lock;
    hr_list_init(&end->waiters);
}

void *hr_queue_new(size_t size, const hr_storage *storage, size_t capacity)
{
    horae_queue *const queue = aligned_alloc(HR_QUEUE_ALIGNMENT, size);
    if (!queue)
        return NULL;
    memset(queue, 0, size);
    queue->storage = storage;
    queue->capacity = capacity;
    atomic_init(&queue->references, 1);
    init_end(&queue->putting, HR_MUTEX_INIT(HR_RANK_TASK_SET));
    init_end(&queue->taking, HR_MUTEX_INIT(HR_RANK_TAKE));
    if (!storage->two_locks)
        queue->taking.lock = queue->putting.lock;
    return queue;
}

static void retain(horae_queue *queue)
{
    hr_add_reference(&queue->references);
}

static void release(horae_queue *queue)
{
    if (hr_drop_reference(&queue->references)) {
        horae_clock_destroy(queue->clock);
        free(queue);
    }
}

static size_t stored(const horae_queue *queue)
{
    /* Pairs with the addition in `store`: a taker sees every item that is counted. */
    const size_t count = atomic_load_explicit(&queue->count, memory_order_acquire);
    hr_note_acquire(&queue->count);
    return count;
}

static request *request_of(hr_link *link)
{
    return HR_CONTAINER(link, request, waiter.link);
}

static request *first_waiter(const hr_queue_end *end)
{
    return hr_list_empty(&end->waiters) ? NULL : request_of(end->waiters.next);
}

static int64_t retry_time(const request *call)
{
    return atomic_load_explicit(&call->retry_at, memory_order_relaxed);
}

static void wake(hr_queue_end *end, request *call)
{
    atomic_store_explicit(&call->retry_at, HR_AT_ONCE, memory_order_relaxed);
    hr_wake(&call->waiter, end->lock);
}

/* Returns the earliest time at which a take could succeed, if nothing changes. */
static int64_t item_ready_at(const horae_queue *queue)
{
    if (stored(queue) == 0)
        return HR_NEVER;
    return queue->storage->ready_at ? queue->storage->ready_at(queue) : HR_AT_ONCE;
}

/* Whether no take will ever succeed again. */
static bool is_spent(const horae_queue *queue)
{
    return queue->closed && item_ready_at(queue) == HR_NEVER;
}

/* Returns the earliest time at which a call that waits at `end` could finish, if nothing
 * changes. */
static int64_t ready_at(const horae_queue *queue, const hr_queue_end *end)
{
    if (end == &queue->putting)
        return stored(queue) < queue->capacity ? HR_AT_ONCE : HR_NEVER;
    return is_spent(queue) ? HR_AT_ONCE : item_ready_at(queue);
}

/* Wakes the first waiter if it would otherwise oversleep. */
static void prompt(const horae_queue *queue, hr_queue_end *end)
{
    request *const first = first_waiter(end);
    if (first && ready_at(queue, end) < retry_time(first))
        wake(end, first);
}

static void prompt_under_its_lock(const horae_queue *queue, hr_queue_end *end)
{
    hr_lock(end->lock);
    prompt(queue, end);
    hr_unlock(end->lock);
}

/* If this queue serves its waiters and has one at `end`, completes that waiter's call and returns
 * it. The caller must give or take the waiter's item before it unlocks. */
static request *serve(const horae_queue *queue, hr_queue_end *end)
{
    if (queue->service == HR_WAKE_TO_RETRY || queue->closed)
        return NULL;
    request *const first = first_waiter(end);
    if (first) {
        first->served = true;
        hr_unlink(&first->waiter.link);
        wake(end, first);
    }
    return first;
}

static horae_status store(horae_queue *queue, const request *put)
{
    if (!queue->storage->push(queue, put->item, put->delay))
        return HORAE_NO_MEMORY;
    hr_note_release(&queue->count);
    /* Pairs with the load in `stored`. */
    const size_t before = atomic_fetch_add_explicit(&queue->count, 1, memory_order_release);
    if (!queue->storage->two_locks)
        prompt(queue, &queue->taking);
    else if (before == 0)
        prompt_under_its_lock(queue, &queue->taking);
    return HORAE_OK;
}

static void count_one_less(horae_queue *queue)
{
    const size_t before = atomic_fetch_sub_explicit(&queue->count, 1, memory_order_relaxed);
    if (before < queue->capacity)
        return;
    const request *const put = serve(queue, &queue->putting);
    if (put)
        store(queue, put); /* into a ring, which cannot fail */
    else if (queue->storage->two_locks)
        queue->taking.made_room = true;
    else
        prompt(queue, &queue->putting);
}

static horae_status try_put(horae_queue *queue, const request *put)
{
    if (queue->closed)
        return HORAE_SHUT_DOWN;
    request *const take = serve(queue, &queue->taking);
    if (take) {
        take->item = put->item;
        return HORAE_OK;
    }
    return stored(queue) < queue->capacity ? store(queue, put) : HORAE_TIMED_OUT;
}

static void *try_take(horae_queue *queue)
{
    if (stored(queue) == 0) {
        const request *const put = serve(queue, &queue->putting);
        return put ? put->item : NULL;
    }
    void *const item = queue->storage->pop(queue);
    if (item)
        count_one_less(queue);
    return item;
}

/* HORAE_TIMED_OUT if the call would have to wait. */
static horae_status attempt(horae_queue *queue, const hr_queue_end *end, request *call)
{
    if (end == &queue->putting)
        return try_put(queue, call);
    call->item = try_take(queue);
    if (call->item)
        return HORAE_OK;
    return is_spent(queue) ? HORAE_SHUT_DOWN : HORAE_TIMED_OUT;
}

/* Passes on any wake-up that is owed, releases the end's lock, and drops the caller's reference if
 * it has one. */
static void leave(horae_queue *queue, hr_queue_end *end, bool retained)
{
    prompt(queue, end);
    const bool made_room = end->made_room;
    end->made_room = false;
    if (made_room && !retained)
        retain(queue);
    hr_unlock(end->lock);
    if (made_room)
        prompt_under_its_lock(queue, &queue->putting);
    if (made_room || retained)
        release(queue);
}

/* Spins with the lock released. Returns true if the call was woken, and so need not sleep. */
static bool spin(hr_queue_end *end, const request *call, int64_t deadline)
{
    if (!hr_spin_begin(&spin_record))
        return false;
    hr_unlock(end->lock);
    while (retry_time(call) != HR_AT_ONCE && hr_spin_again(&spin_record, deadline)) {
    }
    hr_spin_end(&spin_record, retry_time(call) == HR_AT_ONCE);
    hr_lock(end->lock);
    return retry_time(call) == HR_AT_ONCE;
}

static void doze(const horae_queue *queue, hr_queue_end *end, request *call, int64_t deadline)
{
    const bool has_delays = queue->storage->ready_at != NULL;
    const bool is_first = call == first_waiter(end);
    const int64_t retry_at = has_delays && is_first ? ready_at(queue, end) : HR_NEVER;
    atomic_store_explicit(&call->retry_at, retry_at, memory_order_relaxed);
    if (is_first && !has_delays && spin(end, call, deadline))
        return;
    hr_limit limit = hr_until_on(queue->clock, retry_at);
    limit.punctual = limit.until < deadline;
    limit.until = hr_min(limit.until, deadline);
    hr_wait(&call->waiter, end->lock, limit);
}

static horae_status await(horae_queue *queue, hr_queue_end *end, request *call, int64_t deadline)
{
    if (queue->service == HR_SERVE_LATEST_FIRST)
        hr_list_prepend(&end->waiters, &call->waiter.link);
    else
        hr_list_append(&end->waiters, &call->waiter.link);
    horae_status status;
    do {
        doze(queue, end, call, deadline);
        if (call->served)
            return HORAE_OK;
        status = hr_interrupted() ? HORAE_INTERRUPTED : attempt(queue, end, call);
    } while (status == HORAE_TIMED_OUT && (deadline == HR_NEVER || hr_now() < deadline));
    hr_unlink(&call->waiter.link);
    return status;
}

static horae_status transfer(horae_queue *queue, hr_queue_end *end, request *call,
                             horae_duration timeout)
{
    if (timeout.ns > 0 && hr_interrupted())
        return HORAE_INTERRUPTED;
    hr_lock(end->lock);
    horae_status status = attempt(queue, end, call);
    const bool waits = status == HORAE_TIMED_OUT && timeout.ns > 0;
    if (waits) {
        retain(queue);
        status = await(queue, end, call, hr_deadline(timeout));
    }
    leave(queue, end, waits);
    return status;
}

horae_status hr_queue_put(horae_queue *queue, void *item, horae_duration delay,
                          horae_duration timeout)
{
    if (!queue || !item)
        return HORAE_INVALID;
    request put = {.item = item, .delay = delay};
    return transfer(queue, &queue->putting, &put, timeout);
}

horae_status horae_queue_put(horae_queue *queue, void *item, horae_duration timeout)
{
    return hr_queue_put(queue, item, horae_ns(0), timeout);
}

horae_status horae_queue_take(horae_queue *queue, horae_duration timeout, void **item)
{
    if (!item)
        return HORAE_INVALID;
    request take = {0};
    const horae_status status =
        queue ? transfer(queue, &queue->taking, &take, timeout) : HORAE_INVALID;
    *item = take.item;
    return status;
}

size_t horae_queue_drain(horae_queue *queue, void **items, size_t max)
{
    if (!queue || !items)
        return 0;
    size_t count = 0;
    hr_lock(queue->taking.lock);
    for (void *item; count < max && (item = try_take(queue));)
        items[count++] = item;
    leave(queue, &queue->taking, false);
    return count;
}

void *horae_queue_peek(horae_queue *queue)
{
    if (!queue)
        return NULL;
    hr_lock(queue->taking.lock);
    void *const item = stored(queue) > 0 ? queue->storage->peek(queue) : NULL;
    leave(queue, &queue->taking, false);
    return item;
}

static void lock_both(horae_queue *queue)
{
    hr_lock(queue->putting.lock);
    if (queue->storage->two_locks)
        hr_lock(queue->taking.lock);
}

static void unlock_both(horae_queue *queue)
{
    if (queue->storage->two_locks)
        hr_unlock(queue->taking.lock);
    hr_unlock(queue->putting.lock);
}

bool horae_queue_remove(horae_queue *queue, const void *item)
{
    if (!queue)
        return false;
    lock_both(queue);
    const bool found = stored(queue) > 0 && queue->storage->remove(queue, item);
    if (found)
        count_one_less(queue);
    if (queue->storage->two_locks)
        hr_unlock(queue->putting.lock);
    leave(queue, &queue->taking, false);
    return found;
}

size_t horae_queue_size(const horae_queue *queue)
{
    return queue ? stored(queue) : 0;
}

size_t horae_queue_remaining_capacity(const horae_queue *queue)
{
    if (!queue)
        return 0;
    if (queue->capacity == HR_UNBOUNDED)
        return SIZE_MAX;
    return queue->capacity - stored(queue);
}

static void wake_all(hr_queue_end *end)
{
    for (hr_link *link = end->waiters.next; link != &end->waiters; link = link->next)
        wake(end, request_of(link));
}

static void shut(horae_queue *queue)
{
    queue->closed = true;
    wake_all(&queue->putting);
    wake_all(&queue->taking);
}

void horae_queue_close(horae_queue *queue)
{
    if (!queue)
        return;
    lock_both(queue);
    shut(queue);
    unlock_both(queue);
}

void horae_queue_destroy(horae_queue *queue, void (*destroy_item)(void *item))
{
    if (!queue)
        return;
    lock_both(queue);
    shut(queue);
    /* Waiters that are still waking find it closed and empty, and so never touch the storage. */
    const size_t count = atomic_exchange_explicit(&queue->count, 0, memory_order_relaxed);
    unlock_both(queue);
    hr_witness_no_locks();
    queue->storage->dispose(queue, count, destroy_item);
    release(queue);
}
