/* Blocking queues of pointers, for passing items between threads. They need no executor.
 *
 * An item is any pointer but NULL; the queue never reads through it. A put that returns HORAE_OK
 * has given the item away, and it comes out exactly once: from a take, a drain, a remove or the
 * queue's destruction. After any other status the caller still has it. What a thread wrote before
 * putting an item is visible to the thread that gets it.
 *
 * Any thread may make any call. Calls that return no status treat a NULL queue as one that is
 * empty and has no room. */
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
    HORAE_QUEUE_SYNCHRONOUS, /* stores nothing: each put meets a take */
    HORAE_QUEUE_PRIORITY,    /* least first; ties are first in, first out */
} horae_queue_kind;

typedef struct horae_queue_options {
    horae_queue_kind kind HORAE_ZERO_;

    /* Array and synchronous queues only: the thread that has waited longest is served first, and
     * no newcomer overtakes it. Otherwise an array queue serves whichever thread gets there first,
     * and a synchronous queue the latest to start waiting. */
    bool fair HORAE_ZERO_;

    /* 0: unbounded. An array queue needs one, and a synchronous queue takes none. */
    size_t capacity HORAE_ZERO_;

    /* Priority queues only, and required: negative if item `a` should come out before item `b`,
     * positive if after, zero for a tie. An item's rank must not change while it is stored.
     *
     * This is the only user code that horae runs under a lock. It must not block or call horae. */
    int (*compare)(const void *a, const void *b, void *context) HORAE_ZERO_;
    void *compare_context HORAE_ZERO_;

    uint64_t reserved[4] HORAE_ZERO_;
} horae_queue_options;

/* NULL if the options are valid; otherwise a static sentence that names the bad field. */
const char *horae_queue_options_check(const horae_queue_options *options);

/* Makes a queue; with NULL options, an unbounded linked one. `*queue` is NULL on error:
 * HORAE_INVALID or HORAE_NO_MEMORY. */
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

/* Takes up to `max` items, in order, without waiting, and returns how many it wrote to `items`.
 * On a synchronous queue they are those of waiting putters. */
HORAE_MUST_CHECK size_t horae_queue_drain(horae_queue *queue, void **items, size_t max);

/* The first item, which stays stored; NULL if there is none, as in any synchronous queue. Another
 * thread may take and free it at any moment. */
void *horae_queue_peek(horae_queue *queue);

/* Removes one stored occurrence of the pointer `item`: in a linked or array queue, the first. True
 * if there was one, and it is then the caller's. Takes time linear in the size. */
bool horae_queue_remove(horae_queue *queue, const void *item);

/* How many items are stored. Those of waiting putters are not. */
size_t horae_queue_size(const horae_queue *queue);

/* The capacity less the size: SIZE_MAX if unbounded, and 0 for a synchronous queue. */
size_t horae_queue_remaining_capacity(const horae_queue *queue);

/* Refuses all further puts, and those that are waiting. Takes get the items that are stored, and
 * then HORAE_SHUT_DOWN. Only on a delay queue can they still block, for an item that is not yet
 * due. Closing again does nothing. */
void horae_queue_close(horae_queue *queue);

/* Closes and frees the queue. Each item still stored is passed to `destroy_item`, on this thread
 * and in no particular order: give `free`, say, or NULL if the items are owned elsewhere.
 *
 * No call on the queue may start during or after this one, in `destroy_item` either. Calls that
 * are already waiting are safe, and so are those whose effect the caller has seen: a thread may
 * destroy the queue on taking the last item, or on HORAE_SHUT_DOWN, while the put or close has yet
 * to return. */
void horae_queue_destroy(horae_queue *queue, void (*destroy_item)(void *item));

HORAE_END_API

#endif
