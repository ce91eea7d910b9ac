/* Blocking queues of pointers, for passing items between threads. They need no executor.
 *
 * An item is any pointer but NULL, and the queue never dereferences it. When a put returns
 * HORAE_OK, the queue has the item, and gives it out exactly once: to a take, a drain, a remove or
 * horae_queue_destroy. After any other status the caller still owns the item. What a thread wrote
 * before it put an item is visible to the thread that gets that item.
 *
 * Any thread may make any call. Calls that return no status treat a NULL queue as one that is empty
 * and has no room. */
#ifndef HORAE_QUEUE_H
#define HORAE_QUEUE_H

#include <horae/duration.h>
#include <horae/status.h>
#include <stdbool.h>
#include <stddef.h>

HORAE_BEGIN_API

typedef struct horae_queue horae_queue;

typedef enum {
    HORAE_QUEUE_LINKED = 0,  /* first in, first out; grows and shrinks; a lock for each end */
    HORAE_QUEUE_ARRAY,       /* first in, first out; a fixed ring, so a put never allocates */
    HORAE_QUEUE_SYNCHRONOUS, /* stores nothing: a put hands its item straight to a take */
    HORAE_QUEUE_PRIORITY,    /* in the order of `compare`; ties are first in, first out */
} horae_queue_kind;

typedef struct horae_queue_options {
    horae_queue_kind kind HORAE_ZERO_;

    /* For array and synchronous queues only. If true, the thread that has waited longest is served
     * first, and no newcomer overtakes it. If false, an array queue serves whichever thread gets
     * there first, and a synchronous queue serves the thread that began to wait last. */
    bool fair HORAE_ZERO_;

    /* The most items that the queue holds; 0: unbounded. An array queue needs a capacity. For a
     * synchronous queue it must be 0. */
    size_t capacity HORAE_ZERO_;

    /* For priority queues only, which require it. It returns a negative number if item `a` should
     * come out before item `b`, a positive one if after, and zero for a tie. `context` is
     * `compare_context`. An item's rank must not change while it is in the queue.
     *
     * This is the only user code that horae runs under a lock. It must not block or call horae. */
    int (*compare)(const void *a, const void *b, void *context) HORAE_ZERO_;
    void *compare_context HORAE_ZERO_;

    uint64_t reserved[4] HORAE_ZERO_; /* must be zero */
} horae_queue_options;

/* Returns NULL if the options are valid. Otherwise it returns a static sentence that names the
 * field at fault. */
const char *horae_queue_options_check(const horae_queue_options *options);

/* Makes a queue, which the caller frees with horae_queue_destroy. NULL options make an unbounded
 * linked queue. On error it returns HORAE_INVALID or HORAE_NO_MEMORY, and `*queue` is NULL. */
HORAE_MUST_CHECK horae_status horae_queue_create(const horae_queue_options *options,
                                                 horae_queue **queue);

/* Adds `item`, waiting up to `timeout` for room or, on a synchronous queue, for a taker. With a
 * timeout of zero or less it never waits; HORAE_FOREVER is no limit.
 *
 *   HORAE_TIMED_OUT    there was no room in time
 *   HORAE_SHUT_DOWN    the queue is closed
 *   HORAE_INTERRUPTED  the timeout is positive and the calling task has been asked to stop, even
 *                      if there is room
 *   HORAE_NO_MEMORY    never from an array or synchronous queue
 *   HORAE_INVALID      `queue` or `item` is NULL */
HORAE_MUST_CHECK horae_status horae_queue_put(horae_queue *queue, void *item,
                                              horae_duration timeout);

/* Removes the first item into `*item`, waiting up to `timeout` for one. `*item` is NULL on error.
 *
 *   HORAE_TIMED_OUT    there was no item in time
 *   HORAE_SHUT_DOWN    the queue is closed and has no item left to give
 *   HORAE_INTERRUPTED  the timeout is positive and the calling task has been asked to stop, even
 *                      if there is an item
 *   HORAE_INVALID      `queue` or `item` is NULL */
HORAE_MUST_CHECK horae_status horae_queue_take(horae_queue *queue, horae_duration timeout,
                                               void **item);

/* Takes up to `max` items, in order, without waiting, and returns how many it wrote to `items`. On
 * a synchronous queue it takes the items of threads that are waiting in a put. */
HORAE_MUST_CHECK size_t horae_queue_drain(horae_queue *queue, void **items, size_t max);

/* Returns the first item without removing it, or NULL if there is none. A synchronous queue never
 * has one. Another thread may take the item and free it at any moment. */
void *horae_queue_peek(horae_queue *queue);

/* Removes one occurrence of the pointer `item` from the queue. In a linked or array queue, that is
 * the first occurrence. Returns true if it found one, and the caller then owns the item. It takes
 * time linear in the queue's size. */
bool horae_queue_remove(horae_queue *queue, const void *item);

/* Returns how many items the queue holds. Items of threads that are still waiting in a put do not
 * count. */
size_t horae_queue_size(const horae_queue *queue);

/* Returns how many more items the queue has room for: SIZE_MAX if it is unbounded, and 0 for a
 * synchronous queue. */
size_t horae_queue_remaining_capacity(const horae_queue *queue);

/* Closes the queue. Every later put, and every put that is waiting, returns HORAE_SHUT_DOWN. Takes
 * still get the items that are in the queue, and after that return HORAE_SHUT_DOWN. A take from a
 * closed queue blocks only on a delay queue, for an item that is not yet due. Closing again does
 * nothing. */
void horae_queue_close(horae_queue *queue);

/* Closes and frees the queue. Each item that it still holds is passed to `destroy_item`, on this
 * thread and in no particular order. Pass `free`, for example, or NULL if the items are owned
 * elsewhere.
 *
 * No call on the queue may start during or after this one, not even from `destroy_item`. Calls that
 * are already waiting are safe. So is a call that has not yet returned, if the caller has seen its
 * effect. For example, a thread may destroy the queue as soon as it has taken the last item or got
 * HORAE_SHUT_DOWN, even if the put or the close is still in progress. */
void horae_queue_destroy(horae_queue *queue, void (*destroy_item)(void *item));

HORAE_END_API

#endif
