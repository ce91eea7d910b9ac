#include "store/appetite.h"

enum { LARGEST_BATCH = 2000, REWIND_SHARE = 20 };

static const int64_t SHORTEST_WINDOW = 5 * HR_MS;
static const int64_t LONGEST_WINDOW = 50 * HR_MS;
static const int64_t LONGEST_DEAFNESS = 50 * HR_MS;

/* How many to claim beyond the free places. */
static int64_t ahead(const hr_appetite *self, hr_pace *pace, int64_t now)
{
    const int64_t window = hr_min(hr_max(2 * self->turn_takes, SHORTEST_WINDOW), LONGEST_WINDOW);
    const int64_t age = now - pace->window_began;
    if (age >= window) {
        pace->before[0] = age < 2 * window ? pace->before[1] : pace->finished;
        pace->before[1] = pace->finished;
        pace->window_began = now;
    }
    return hr_min(2 * (int64_t)(pace->finished - pace->before[0]), LARGEST_BATCH);
}

/* Under a rate, one claim waits for the next start. */
static int64_t places_of(const hr_handler *handler)
{
    return hr_min(handler->places, handler->has_rate ? handler->started + 1 : INT64_MAX);
}

/* A claim that waits in a group has one of the store's places, and keeps it however slow the jobs
 * before it turn out. So the kinds in groups share half of what they could not use at once. */
static int64_t share_of_spare(hr_handler *const handlers[], size_t count, int64_t concurrency)
{
    int64_t spare = concurrency, kinds = 0;
    for (size_t i = 0; i < count; i++) {
        if (places_of(handlers[i]) < concurrency) {
            spare -= places_of(handlers[i]);
            kinds++;
        }
    }
    return hr_max(spare, 0) / 2 / hr_max(kinds, 1);
}

static int64_t room_of(const hr_appetite *self, hr_handler *handler, int64_t concurrency,
                       int64_t share, int64_t now)
{
    const int64_t places = places_of(handler);
    const int64_t most_ahead = places < concurrency ? share : LARGEST_BATCH;
    return hr_max(places + hr_min(ahead(self, &handler->pace, now), most_ahead) - handler->held, 0);
}

int64_t hr_appetite_total(const hr_appetite *self, hr_handler *const handlers[], size_t count,
                          int64_t concurrency, int64_t free_places, hr_pace *pace, int64_t now)
{
    const int64_t share = share_of_spare(handlers, count, concurrency);
    int64_t room = 0;
    for (size_t i = 0; i < count; i++)
        room += handlers[i]->room = room_of(self, handlers[i], concurrency, share, now);
    return hr_min(hr_max(free_places + ahead(self, pace, now), 0), room);
}

bool hr_appetite_plan(hr_appetite *self, hr_handler *const handlers[], size_t count,
                      hr_cursor cursors[], hr_batch *turn, int64_t now)
{
    const bool rewinds = now >= self->rewind_at;
    int64_t backlogs = 0;
    for (size_t i = 0; i < count; i++)
        backlogs += handlers[i]->backlogged && handlers[i]->room > 0;
    const int64_t share = (turn->total + hr_max(backlogs, 1) - 1) / hr_max(backlogs, 1);
    for (size_t i = 0; i < count; i++) {
        hr_handler *const handler = handlers[(self->first_kind + i) % count];
        if (rewinds)
            handler->cursor.due = INT64_MIN;
        handler->claimed = 0;
        handler->cursor.most = hr_min(share, handler->room);
        if (handler->room > 0)
            cursors[turn->cursor_count++] = handler->cursor;
    }
    turn->cursors = cursors;
    turn->wants_soonest = !self->backlogged;
    return rewinds;
}

void hr_appetite_learn(hr_appetite *self, hr_handler *const handlers[], size_t count,
                       const hr_batch *turn, bool rewound, int64_t began, int64_t now)
{
    int64_t total = 0;
    const size_t first = self->first_kind;
    self->backlogged = false;
    for (size_t i = 0; i < count; i++) {
        hr_handler *const handler = handlers[(first + i) % count];
        if (total < turn->total) /* else the claim never came to it */
            handler->backlogged =
                handler->claimed < handler->room &&
                handler->claimed >= hr_min(handler->cursor.most, turn->total - total);
        if (handler->claimed > 0)
            self->first_kind = (first + i + 1) % count;
        total += handler->claimed;
        self->backlogged |= handler->backlogged;
    }
    const int64_t took = now - began;
    self->turn_takes = hr_max(took, self->turn_takes / 4 * 3);
    if (rewound)
        self->rewind_at = began + hr_min(REWIND_SHARE * took, HR_SECOND);
    /* A hint may be of another program's writes, and each look keeps that program from writing. */
    const bool fruitful = total > 0 || turn->write_count > 0;
    self->heed_after = fruitful ? 0 : hr_min(2 * self->heed_after + HR_MS / 4, LONGEST_DEAFNESS);
    self->heed_at = now + self->heed_after - HR_MS;
}
