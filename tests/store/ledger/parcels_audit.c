#include <stdlib.h>

#include "tests/store/ledger/fleet.h"
#include "tests/store/ledger/parcels.h"

/* ---- during the test. A store may have to find that its connection was cut ---- */

static int64_t paused_at;
static uint64_t sightings_before_pause;

void limit_parcels(horae_store *store)
{
    const horae_limits rate = {.interval = horae_ms(SPACING_MS), .burst = BURST};
    assert_ok(horae_store_set_limits(store, parcel_kinds[LEFT], NULL,
                                     &(horae_limits){.limit = KIND_LIMIT}));
    assert_ok(horae_store_set_limits(store, NULL, parcel_groups[NARROW],
                                     &(horae_limits){.limit = GROUP_LIMIT}));
    assert_ok(horae_store_set_limits(store, NULL, parcel_groups[METERED], &rate));
}

static const char *paused_kind(bool of_group)
{
    return of_group ? NULL : parcel_kinds[RIGHT];
}

static const char *paused_group(bool of_group)
{
    return of_group ? parcel_groups[METERED] : NULL;
}

void pause_parcels(horae_store *store, bool of_group)
{
    sightings_before_pause = books->sighting_count;
    await(horae_store_pause(store, paused_kind(of_group), paused_group(of_group), HORAE_FOREVER) ==
          HORAE_OK);
    paused_at = now_us();
}

/* This cannot wait for the audit: a claim that sees the pause ended may have begun during it. */
void resume_parcels(horae_store *store, bool of_group)
{
    for (uint64_t i = sightings_before_pause; i < books->sighting_count; i++) {
        const sighting *const seen = &books->sightings[i];
        if (seen->claimed_at <= paused_at)
            continue;
        const parcel *const self = &books->parcels[seen->number];
        if (of_group ? self->group == METERED : self->kind == RIGHT)
            fail_msg("parcel %" PRIu64 " was claimed during a pause", seen->number);
    }
    await(horae_store_resume(store, paused_kind(of_group), paused_group(of_group)) == HORAE_OK);
}

void note_revival(horae_store *store, uint64_t id)
{
    horae_stored_info *found;
    size_t count;
    await(horae_store_jobs(store, NULL, id - 1, 1, &found, &count) == HORAE_OK);
    for (int kind = 0; kind < PARCEL_KINDS && count == 1; kind++)
        if (strcmp(found->job.kind, parcel_kinds[kind]) == 0)
            books->parcels[*(const uint64_t *)found->job.payload].revived = true;
    free(found);
}

bool every_check_has_judged(void)
{
    return books->limits_reached > 0 && books->priorities_judged > 0 && books->saves_resumed > 0 &&
           books->failures_found > 0;
}

/* ---- the audit ---- */

static bool keeps_order(const parcel *self)
{
    return self->order && self->first_start && !self->replaced && !self->revived;
}

static void audit_parcel(uint64_t number)
{
    const parcel *const self = &books->parcels[number];
    const parcel *const last = &books->parcels[self->last];
    const parcel *const before = &books->parcels[self->follows];
    if (self->acknowledged && !self->replaced && !self->first_success)
        fail_msg("parcel %" PRIu64 " was acknowledged, and never succeeded", number);
    if (self->rolled_back && self->first_start)
        fail_msg("parcel %" PRIu64 " was rolled back, and ran", number);
    if (last->first_start && (!self->first_success || self->first_success > last->first_start))
        fail_msg("parcel %" PRIu64 " is last, and started before %" PRIu64 " had succeeded",
                 self->last, number);
    if (keeps_order(self) && keeps_order(before) && self->first_start < before->first_start)
        fail_msg("parcel %" PRIu64 " started before one that was ahead of it in its put", number);
}

static int by_order_and_start(const void *one, const void *other)
{
    const parcel *const first = &books->parcels[*(const uint64_t *)one];
    const parcel *const second = &books->parcels[*(const uint64_t *)other];
    return first->order != second->order ? first->order - second->order
                                         : (first->first_start > second->first_start) -
                                               (first->first_start < second->first_start);
}

/* Returns how many it has judged. */
static size_t audit_orders(void)
{
    static uint64_t numbers[MOST_PARCELS];
    size_t count = 0;
    for (uint64_t number = 1; number <= books->parcel_count; number++)
        if (keeps_order(&books->parcels[number]))
            numbers[count++] = number;
    qsort(numbers, count, sizeof *numbers, by_order_and_start);
    uint64_t latest_put = 0; /* of those in the order that have started */
    for (size_t i = 1; i < count; i++) {
        const parcel *const before = &books->parcels[numbers[i - 1]];
        const parcel *const self = &books->parcels[numbers[i]];
        if (before->order != self->order) {
            latest_put = 0;
            continue;
        }
        latest_put = before->put_began > latest_put ? before->put_began : latest_put;
        if (!before->first_success || before->first_success > self->first_start)
            fail_msg("parcel %" PRIu64 " started in the turn of %" PRIu64, numbers[i],
                     numbers[i - 1]);
        if (self->acknowledged && self->acknowledged < latest_put)
            fail_msg("parcel %" PRIu64 " started after one that was put after it", numbers[i]);
    }
    return count;
}

static int by_time_and_number(const void *one, const void *other)
{
    const sighting *const first = one, *const second = other;
    if (first->claimed_at != second->claimed_at)
        return first->claimed_at < second->claimed_at ? -1 : 1;
    return (first->number > second->number) - (first->number < second->number);
}

/* Returns how many claims it has judged. */
static size_t audit_rate(void)
{
    const int64_t spacing = (int64_t)SPACING_MS * 1000;
    sighting *const all = books->sightings;
    int64_t paid_until = 0;
    size_t count = 0;
    qsort(all, (size_t)books->sighting_count, sizeof *all, by_time_and_number);
    for (const sighting *each = all; each < all + books->sighting_count; each++) {
        if (each->claimed_at == 0 || books->parcels[each->number].group != METERED ||
            (each > all && by_time_and_number(each - 1, each) == 0))
            continue;
        paid_until = (paid_until > each->claimed_at ? paid_until : each->claimed_at) + spacing;
        if (paid_until > each->claimed_at + BURST * spacing)
            fail_msg("parcel %" PRIu64 " was claimed beyond its group's rate", each->number);
        count++;
    }
    return count;
}

void audit_parcels(void)
{
    uint64_t members = 0;
    for (uint64_t number = 1; number <= books->parcel_count; number++) {
        audit_parcel(number);
        members += books->parcels[number].last && books->parcels[number].first_success;
    }
    const size_t ordered = audit_orders();
    print_message("parcels: %zu in orders, %" PRIu64 " members, %zu claims under a rate, %" PRIu64
                  " at a limit, %" PRIu64 " by priority, %" PRIu64 " resumed, %" PRIu64
                  " with a history\n",
                  ordered, members, audit_rate(), (uint64_t)books->limits_reached,
                  (uint64_t)books->priorities_judged, (uint64_t)books->saves_resumed,
                  (uint64_t)books->failures_found);
}
