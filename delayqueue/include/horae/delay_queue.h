/* The delay queue: an unbounded horae_queue whose items can be taken only once they are due. Items
 * come out in deadline order. Those with equal deadlines come out in the order they were put.
 *
 * Every call in <horae/queue.h> works on a delay queue:
 *
 *   put                          adds an item with no delay
 *   take, drain                  give only items that are due
 *   peek, remove, size, destroy  see every item, due or not
 *   close                        keeps the items, and a take still waits for them to fall due; a
 *                                take returns HORAE_SHUT_DOWN once no item will ever be due */
#ifndef HORAE_DELAY_QUEUE_H
#define HORAE_DELAY_QUEUE_H

#include <horae/clock.h>
#include <horae/queue.h>

HORAE_BEGIN_API

/* Makes a delay queue, which the caller frees with horae_queue_destroy. Delays are measured on
 * `clock`, which the queue keeps alive. If `clock` is NULL, they are measured on the system's
 * monotonic clock. The timeout of a take is always on the system's clock. For horae_clock_advance,
 * a task that waits in a take counts as waiting on `clock`.
 *
 * On error it returns HORAE_INVALID or HORAE_NO_MEMORY, and `*queue` is NULL. */
HORAE_MUST_CHECK horae_status horae_delay_queue_create(horae_clock *clock, horae_queue **queue);

/* Adds `item`, to fall due after `delay`. The call never waits. A negative delay gives a deadline
 * in the past: the item is due at once, and comes out before items with later deadlines. With
 * HORAE_FOREVER it never falls due.
 *
 * Returns what horae_queue_put would with a timeout of zero, or HORAE_INVALID if `queue` is not a
 * delay queue. */
HORAE_MUST_CHECK horae_status horae_delay_queue_put(horae_queue *queue, void *item,
                                                    horae_duration delay);

HORAE_END_API

#endif
