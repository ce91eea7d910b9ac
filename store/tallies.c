#include "store/tallies.h"

#include <stdlib.h>

#include "base/time.h"

static const int64_t MINUTE = 60 * HR_SECOND / HR_US;

/* The index of the first tally that does not come before that minute and handler. */
static size_t index_of(const hr_tallies *self, int64_t minute, const hr_handler *handler)
{
    size_t low = 0;
    for (size_t high = self->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const hr_run_tally *const tally = &self->items[middle];
        if (tally->minute < minute ||
            (tally->minute == minute && (uintptr_t)tally->handler < (uintptr_t)handler))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool make_room(hr_tallies *self)
{
    if (self->count < self->room)
        return true;
    const size_t room = 2 * self->room + 8;
    hr_run_tally *const items = realloc(self->items, room * sizeof *items);
    if (!items)
        return false;
    self->items = items;
    self->room = room;
    return true;
}

static hr_run_tally *add_tally(hr_tallies *self, int64_t minute, const hr_handler *handler)
{
    if (!make_room(self))
        return NULL;
    const size_t expired = index_of(self, minute - HR_KEEP_TALLIES, NULL);
    self->count -= expired;
    memmove(self->items, self->items + expired, self->count * sizeof *self->items);
    const size_t index = index_of(self, minute, handler);
    hr_run_tally *const tally = self->items + index;
    memmove(tally + 1, tally, (self->count++ - index) * sizeof *tally);
    *tally = (hr_run_tally){.minute = minute, .handler = handler, .part = self->parts++};
    return tally;
}

const hr_run_tally *hr_tally_run(hr_tallies *self, const hr_handler *handler,
                                 const hr_run_record *run)
{
    const int64_t minute = run->ended - run->ended % MINUTE;
    const size_t index = index_of(self, minute, handler);
    const bool is_there = index < self->count && self->items[index].minute == minute &&
                          self->items[index].handler == handler;
    hr_run_tally *const tally = is_there ? &self->items[index] : add_tally(self, minute, handler);
    if (!tally)
        return NULL;
    const int64_t waited = hr_max(hr_subtract(run->started, run->due), 0);
    const int64_t ran = hr_max(run->ended - run->started, 0);
    tally->runs++;
    tally->failures += run->outcome == HR_RUN_FAILED;
    tally->total_wait = hr_add(tally->total_wait, waited);
    tally->longest_wait = hr_max(tally->longest_wait, waited);
    tally->total_run = hr_add(tally->total_run, ran);
    tally->longest_run = hr_max(tally->longest_run, ran);
    tally->recorded += run->expires != 0;
    tally->is_written = false;
    return tally;
}

void hr_drop_written_tallies(hr_tallies *self)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++)
        if (!self->items[i].is_written ||
            self->items[i].minute == self->items[self->count - 1].minute)
            self->items[kept++] = self->items[i];
    self->count = kept;
}
