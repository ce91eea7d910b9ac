/* What the kinds of queue share. A kind only stores items: queue.c counts them, takes the locks
 * and does all the waiting. */
#ifndef HORAE_QUEUES_QUEUE_H
#define HORAE_QUEUES_QUEUE_H

#include <horae/clock.h>
#include <horae/queue.h>

#include "base/list.h"
#include "base/lock.h"

#define HR_UNBOUNDED SIZE_MAX
#define HR_QUEUE_ALIGNMENT 64 /* a cache line */

typedef struct {
    /* Adds an item. Called under the putting lock, when there is room. Returns false if memory ran
     * out. */
    bool (*push)(horae_queue *queue, void *item, horae_duration delay);

    /* Both are called under the taking lock, when there is an item. `pop` returns NULL if no item
     * is due yet. */
    void *(*pop)(horae_queue *queue);
    void *(*peek)(horae_queue *queue);

    /* Optional. Returns when `pop` should next be tried, on the queue's clock. Called under the
     * taking lock, when there is an item. */
    int64_t (*ready_at)(const horae_queue *queue);

    /* Called under both locks, when there is an item. */
    bool (*remove)(horae_queue *queue, const void *item);

    /* Passes the `count` items to `destroy_item`, and frees the storage. This is the last call, and
     * no lock is held. */
    void (*dispose)(horae_queue *queue, size_t count, void (*destroy_item)(void *item));

    bool two_locks; /* `push` may run at the same time as `pop` or `peek` */
} hr_storage;

typedef enum {
    HR_WAKE_TO_RETRY,  /* a waiter is woken to try again, and a newcomer may beat it */
    HR_SERVE_IN_ORDER, /* a waiter's call is completed for it, longest waiting first */
    HR_SERVE_LATEST_FIRST,
} hr_service;

typedef struct {
    _Alignas(HR_QUEUE_ALIGNMENT) hr_mutex *lock; /* its own, or the putting end's */
    hr_mutex own_lock;
    hr_link waiters; /* guarded by `lock`; the next to be served is first */
    bool made_room;  /* guarded by `lock`: the taking end has yet to tell the putting end */
} hr_queue_end;

/* The first member of each kind's struct. */
struct horae_queue {
    hr_queue_end putting, taking;

    _Atomic size_t count;      /* raised and lowered under an end's lock */
    _Atomic size_t references; /* the owner's, and one for each call that let go of its lock */
    bool closed;               /* written under both locks */

    /* Fixed at creation. */
    hr_service service;
    const hr_storage *storage;
    size_t capacity;
    horae_clock *clock; /* manual and retained, or NULL */
};

/* Allocates a zeroed struct of `size` bytes that starts with an open, empty queue. Returns NULL if
 * memory ran out. */
void *hr_queue_new(size_t size, const hr_storage *storage, size_t capacity);

horae_status hr_queue_put(horae_queue *queue, void *item, horae_duration delay,
                          horae_duration timeout);

/* Each takes valid options, and returns NULL if memory ran out. */
horae_queue *hr_linked_queue_new(const horae_queue_options *options);
horae_queue *hr_ring_queue_new(const horae_queue_options *options);
horae_queue *hr_priority_queue_new(const horae_queue_options *options);

#endif
