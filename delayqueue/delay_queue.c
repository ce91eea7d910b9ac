/* The delay queue is a queue whose storage is an hr_timers. The first waiting taker sleeps until
 * the timers' horizon, and pours one slice each time it wakes. */
#include <horae/delay_queue.h>

#include "base/clock.h"
#include "delayqueue/timers.h"
#include "queues/node.h"
#include "queues/queue.h"

typedef struct {
    horae_queue queue;
    hr_timers timers;
    uint64_t arrivals;
} delay_queue;

static delay_queue *delay_of(const horae_queue *queue)
{
    return HR_CONTAINER(queue, delay_queue, queue);
}

static bool push(horae_queue *queue, void *item, horae_duration delay)
{
    hr_timers *const timers = &delay_of(queue)->timers;
    if (!hr_heap_reserve(&timers->heap, timers->count + 1))
        return false;
    const int64_t now = hr_clock_now(queue->clock);
    hr_entry *const entry = hr_node_new(item, hr_add(now, delay.ns), delay_of(queue)->arrivals++);
    if (entry)
        hr_timers_add(timers, entry, now);
    return entry != NULL;
}

static void *take_out(hr_timers *timers, hr_entry *entry)
{
    hr_timers_remove(timers, entry);
    hr_heap_trim(&timers->heap, timers->count);
    return hr_node_unwrap(entry);
}

static void *pop(horae_queue *queue)
{
    hr_timers *const timers = &delay_of(queue)->timers;
    const int64_t now = hr_clock_now(queue->clock);
    hr_entry *first;
    do {
        hr_timers_pour(timers, now);
        first = hr_timers_first(timers);
    } while (!first && hr_timers_horizon(timers).due <= now);
    return first && first->key <= now ? take_out(timers, first) : NULL;
}

static void *peek(horae_queue *queue)
{
    hr_timers *const timers = &delay_of(queue)->timers;
    const hr_entry *first;
    while (!(first = hr_timers_first(timers)))
        hr_timers_pour(timers, hr_timers_horizon(timers).due);
    return hr_node_item(first);
}

static int64_t ready_at(const horae_queue *queue)
{
    return hr_timers_horizon(&delay_of(queue)->timers).work;
}

typedef struct {
    const void *item;
    hr_entry *found;
} search;

static bool keep_searching(hr_entry *entry, void *context)
{
    search *const wanted = context;
    if (hr_node_item(entry) == wanted->item)
        wanted->found = entry;
    return !wanted->found;
}

static bool remove_item(horae_queue *queue, const void *item)
{
    hr_timers *const timers = &delay_of(queue)->timers;
    search wanted = {.item = item};
    /* Emptying the queue by peek and remove must not search it each time. */
    hr_entry *const first = hr_timers_first(timers);
    if (!first || keep_searching(first, &wanted))
        hr_timers_each(timers, keep_searching, &wanted);
    if (!wanted.found)
        return false;
    take_out(timers, wanted.found);
    return true;
}

static bool pick_any(hr_entry *entry, void *context)
{
    (void)entry;
    (void)context;
    return true;
}

static void dispose(horae_queue *queue, size_t count, void (*destroy_item)(void *item))
{
    (void)count;
    hr_timers *const timers = &delay_of(queue)->timers;
    hr_link left;
    hr_list_init(&left);
    hr_timers_extract(timers, pick_any, NULL, &left);
    hr_timers_destroy(timers);
    for (hr_link *link = left.next, *next; link != &left; link = next) {
        next = link->next;
        void *const item = hr_node_unwrap(hr_entry_of(link));
        if (destroy_item)
            destroy_item(item);
    }
}

static const hr_storage storage = {
    .push = push,
    .pop = pop,
    .peek = peek,
    .ready_at = ready_at,
    .remove = remove_item,
    .dispose = dispose,
};

horae_status horae_delay_queue_create(horae_clock *clock, horae_queue **queue)
{
    if (!queue)
        return HORAE_INVALID;
    *queue = hr_queue_new(sizeof(delay_queue), &storage, HR_UNBOUNDED);
    if (!*queue)
        return HORAE_NO_MEMORY;
    (*queue)->clock = hr_clock_retain(clock);
    hr_timers_init(&delay_of(*queue)->timers);
    return HORAE_OK;
}

horae_status horae_delay_queue_put(horae_queue *queue, void *item, horae_duration delay)
{
    if (!queue || queue->storage != &storage)
        return HORAE_INVALID;
    return hr_queue_put(queue, item, delay, horae_ns(0));
}
