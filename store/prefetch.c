#include "store/prefetch.h"

#include "store/ordered.h"

enum { LARGEST_PREFETCH = 2000 };

static const int64_t SHORTEST_WINDOW = 5 * HR_MS;
static const int64_t LONGEST_WINDOW = 50 * HR_MS;

/* How many to claim beyond those that can start now. */
static int64_t prefetch_for(hr_pace *pace, int64_t window, int64_t now)
{
    const int64_t age = now - pace->window_began;
    if (age >= window) {
        pace->before[0] = age < 2 * window ? pace->before[1] : pace->finished;
        pace->before[1] = pace->finished;
        pace->window_began = now;
    }
    return hr_min(2 * (int64_t)(pace->finished - pace->before[0]), LARGEST_PREFETCH);
}

/* A *tight* group has fewer permits than the replica's capacity. Its prefetched claims wait inside
 * the group, and use up that capacity meanwhile. To leave room for other kinds, the tight groups
 * together prefetch at most half of the capacity that their permits leave over. An ordered group's
 * claims wait outside the group, and need no such limit. */
static int64_t most_prefetch_of_tight_group(const hr_replica *replica, int64_t capacity)
{
    int64_t spare = capacity, groups = 0;
    for (hr_link *link = replica->groups.next; link != &replica->groups; link = link->next) {
        const int64_t permits = hr_permits_of(hr_group_use_of(link));
        if (permits < capacity) {
            spare -= permits;
            groups++;
        }
    }
    return hr_max(spare, 0) / 2 / hr_max(groups, 1);
}

static void measure_groups(hr_replica *replica, int64_t capacity, int64_t window, int64_t now)
{
    const int64_t most_if_tight = most_prefetch_of_tight_group(replica, capacity);
    for (hr_link *link = replica->groups.next; link != &replica->groups; link = link->next) {
        hr_group_use *const use = hr_group_use_of(link);
        const int64_t permits = hr_permits_of(use);
        const bool is_tight = permits < capacity && use->kinds == 0;
        const int64_t most = permits == 0 ? 0 : is_tight ? most_if_tight : LARGEST_PREFETCH;
        const int64_t wanted = permits + hr_min(prefetch_for(&use->pace, window, now), most);
        use->unplanned = use->room = hr_max(wanted - hr_count_in(use->counts, HR_HELD_STATES), 0);
    }
}

static int64_t room_in_groups(const hr_handler *handler, int64_t now)
{
    int64_t room = handler->rests_until > now ? 0 : INT32_MAX;
    for (const hr_group_use *use = handler->group_use; use; use = use->parent)
        room = hr_min(room, use->room);
    return room;
}

static int64_t room_of(const hr_handler *handler, int64_t now)
{
    const int64_t only = hr_ordered_only(handler);
    return only < 0 ? 0 : hr_min(room_in_groups(handler, now), only > 0 ? 1 : INT32_MAX);
}

/* The kinds in an ordered group claim together or not at all, since any might have the next job. */
static void measure_ordered_groups(hr_replica *replica, int64_t now)
{
    for (hr_link *link = replica->handlers.next; link != &replica->handlers; link = link->next) {
        const hr_handler *const handler = hr_handler_of(link);
        if (handler->ordered && room_in_groups(handler, now) == 0)
            handler->ordered->room = 0;
    }
}

hr_demand hr_prefetch_demand(hr_replica *replica, int64_t batch_takes, int64_t now)
{
    const int64_t window = hr_min(hr_max(2 * batch_takes, SHORTEST_WINDOW), LONGEST_WINDOW);
    const int64_t capacity = hr_replica_capacity(replica);
    measure_groups(replica, capacity, window, now);
    if (!hr_list_empty(&replica->groups))
        measure_ordered_groups(replica, now);

    /* A report takes a worker too, so a slow failure hook slows the claims. */
    const int64_t taken =
        hr_count_in(replica->counts, HR_HELD_STATES) + hr_count_in(replica->counts, HR_NEWS_STATES);
    const int64_t wanted = capacity - taken + prefetch_for(&replica->pace, window, now);
    int64_t room = 0;
    bool backlogged = false;
    for (hr_link *link = replica->handlers.next; link != &replica->handlers; link = link->next) {
        const int64_t its_room = room_of(hr_handler_of(link), now);
        room += its_room;
        backlogged |= its_room > 0 && hr_handler_of(link)->may_have_jobs;
        if (room >= wanted && (backlogged || replica->backlogs == 0))
            break;
    }
    return (hr_demand){.total = hr_min(hr_max(wanted, 0), room), .backlogged = backlogged};
}

/* Kinds that have a backlog will use what they ask for, so they divide their groups' room. */
static int64_t reserve_room(const hr_handler *handler, int64_t most)
{
    for (const hr_group_use *use = handler->group_use; use; use = use->parent)
        most = hr_min(most, use->unplanned);
    for (hr_group_use *use = handler->group_use; use; use = use->parent)
        use->unplanned -= most;
    return most;
}

/* The kinds in an ordered group have the same rank, so that their jobs are merged. */
static size_t rank_of(const hr_handler *handler, hr_handler *const earlier[], size_t count)
{
    for (size_t i = 0; i < count && handler->ordered; i++)
        if (earlier[i]->ordered == handler->ordered)
            return i;
    return count;
}

void hr_prefetch_plan(hr_replica *replica, hr_hint kinds, hr_batch *batch, hr_handler *asked[],
                      int64_t now)
{
    const int64_t total = batch->total;
    const hr_link *const handlers = &replica->handlers;
    int64_t backlogs = 0;
    for (hr_link *link = handlers->next; link != handlers && replica->backlogs > 0;
         link = link->next)
        backlogs += hr_handler_of(link)->may_have_jobs && room_of(hr_handler_of(link), now) > 0;
    const int64_t share = (total + hr_max(backlogs, 1) - 1) / hr_max(backlogs, 1);
    for (hr_link *link = handlers->next; link != handlers; link = link->next) {
        hr_handler *const handler = hr_handler_of(link);
        if (!hr_handler_is_named_by(handler, kinds))
            continue;
        const int64_t room = room_of(handler, now);
        if (room == 0) {
            hr_set_may_have_jobs(handler, true);
            continue;
        }
        hr_cursor *const cursor = &handler->cursor;
        cursor->most = hr_min(room, total);
        cursor->share = hr_min(share, room);
        if (hr_ordered_with_others(handler))
            batch->total += cursor->share;
        else if (handler->may_have_jobs)
            cursor->share = reserve_room(handler, cursor->share);
        cursor->most_crashed =
            batch->rescues ? hr_min(cursor->most, hr_replica_capacity(replica)) : 0;
        cursor->only = hr_ordered_only(handler);
        handler->claimed = 0;
        handler->rank = rank_of(handler, asked, batch->cursor_count);
        asked[batch->cursor_count] = handler;
        batch->cursors[batch->cursor_count++] = *cursor;
    }
}

bool hr_prefetch_take_room(hr_handler *handler)
{
    for (const hr_group_use *use = handler->group_use; use; use = use->parent)
        if (use->room == 0)
            return false;
    for (hr_group_use *use = handler->group_use; use; use = use->parent)
        use->room--;
    return true;
}

void hr_prefetch_learn(const hr_batch *batch, hr_handler *const asked[])
{
    int64_t left = batch->total;
    for (size_t i = 0; i < batch->cursor_count; i++) {
        hr_handler *const handler = asked[i];
        hr_set_may_have_jobs(handler, handler->claimed >= hr_min(handler->cursor.share, left));
        left -= handler->claimed;
    }
}
