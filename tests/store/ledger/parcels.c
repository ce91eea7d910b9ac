#include "tests/store/ledger/parcels.h"

#include <stdio.h>
#include <stdlib.h>

#include "tests/store/ledger/application.h"

enum { MOST_AT_ONCE = 6, MOST_OUTSTANDING = 60 };

const char *const parcel_kinds[PARCEL_KINDS] = {"left", "right", "ranked"};
const char *const parcel_groups[PARCEL_GROUPS] = {NULL, "narrow", "metered"};

/* True if it had no tick yet. */
static bool stamp(_Atomic uint64_t *tick)
{
    return atomic_compare_exchange_strong(tick, &(uint64_t){0}, ++books->ticks);
}

/* On PostgreSQL, later transactions commit meanwhile. On SQLite they would only wait. */
static void dawdle(uint64_t dice)
{
    pause_for(horae_us((int64_t)(dice % (database_is_postgres ? 30000 : 1000))));
}

/* ---- puts ---- */

typedef struct {
    uint64_t first;
    size_t count;
    uint64_t numbers[MOST_AT_ONCE];
    horae_stored_job jobs[MOST_AT_ONCE];
    char orders[MOST_AT_ONCE][16], group[32];
} shipment;

static horae_stored_job *add(shipment *self, uint64_t number, int kind, int order, int group)
{
    const size_t i = self->count++;
    parcel *const entry = &books->parcels[number];
    entry->kind = kind;
    entry->order = order;
    entry->group = group;
    atomic_compare_exchange_strong(&entry->made_us, &(int64_t){0}, now_us());
    for (size_t before = 0; before < i && order; before++)
        if (books->parcels[self->numbers[before]].order == order)
            entry->follows = self->numbers[before];
    self->numbers[i] = number;
    (void)snprintf(self->orders[i], sizeof self->orders[i], "order %d", order);
    self->jobs[i] = (horae_stored_job){.kind = parcel_kinds[kind],
                                       .payload = &self->numbers[i],
                                       .size = sizeof number,
                                       .order = order ? self->orders[i] : NULL,
                                       .group = parcel_groups[group]};
    return &self->jobs[i];
}

static void pack_ordered(shipment *self, uint64_t *dice)
{
    for (uint64_t i = 0, count = 1 + roll(dice, MOST_AT_ONCE); i < count; i++) {
        const int kind = (int)roll(dice, 2);
        const int order = roll(dice, 4) ? 1 + (int)roll(dice, ORDERS) : 0;
        horae_stored_job *const job =
            add(self, self->first + i, kind, order, (int)roll(dice, PARCEL_GROUPS));
        job->priority = (short)((int)roll(dice, 5) - 2);
        job->delay = horae_ms(roll(dice, 8) ? 0 : 10);
    }
}

/* The lowest comes first. No other shipment has their time. */
static void pack_ranked(shipment *self)
{
    const int64_t due =
        (now_us() / 1000 + 40) * 1000 + (int64_t)(self->first / MOST_AT_ONCE % 1000);
    for (uint64_t i = 0; i < 5; i++) {
        horae_stored_job *const job = add(self, self->first + i, RANKED, 0, NO_GROUP);
        job->priority = (short)((int)i - 2);
        job->at.unix_ns = due * 1000;
    }
}

/* A `last` job, and then two members, of which each will add another. */
static void pack_import(shipment *self)
{
    (void)snprintf(self->group, sizeof self->group, "import %" PRIu64, self->first);
    add(self, self->first, RIGHT, 0, NO_GROUP)->last = true;
    for (uint64_t member = self->first + 1; member < self->first + 5; member++) {
        books->parcels[member].last = self->first;
        books->parcels[member].adds_next = (member - self->first) % 2;
        if (books->parcels[member].adds_next)
            add(self, member, LEFT, 0, NO_GROUP);
    }
    for (size_t i = 0; i < self->count; i++)
        self->jobs[i].group = self->group;
}

static void acknowledge(uint64_t number)
{
    books->parcels[number].acknowledged_us = now_us();
    stamp(&books->parcels[number].acknowledged);
}

/* By the store's own connection, or in a transaction that commits late or rolls back. */
static void ship(horae_store *store, const shipment *self, uint64_t *dice)
{
    const uint64_t way = roll(dice, 8);
    const uint64_t began = ++books->ticks;
    for (size_t i = 0; i < self->count; i++)
        books->parcels[self->numbers[i]].put_began = began;
    bool answered = way > 3
                        ? horae_store_put(store, self->jobs, self->count) == HORAE_OK
                        : begin_transaction() && put_in_transaction(store, self->jobs, self->count);
    if (answered && way <= 3) {
        dawdle(hr_random(dice));
        answered = ask(way ? "COMMIT" : "ROLLBACK", NULL);
    }
    for (size_t i = 0; i < self->count && answered; i++) {
        parcel *const entry = &books->parcels[self->numbers[i]];
        entry->rolled_back = way == 0;
        if (way != 0)
            acknowledge(self->numbers[i]);
        books->parcels_outstanding += way != 0 && !entry->replaced;
    }
}

/* The second replaces the first, or is put behind its run, and may be of another order. */
static void ship_under_one_key(horae_store *store, uint64_t first, uint64_t *dice)
{
    char key[32];
    (void)snprintf(key, sizeof key, "%" PRIu64, first);
    books->parcels[first].replaced = true;
    for (uint64_t number = first; number < first + 2; number++) {
        shipment one = {0};
        add(&one, number, LEFT, 1 + (int)roll(dice, 2), NO_GROUP)->key = key;
        ship(store, &one, dice);
    }
}

void put_parcels(horae_store *store, uint64_t *dice)
{
    if (books->parcels_outstanding > MOST_OUTSTANDING || books->parcel_count > MOST_PARCELS / 2)
        return;
    shipment self = {.first = 1 + atomic_fetch_add(&books->parcel_count, MOST_AT_ONCE)};
    const uint64_t sort = roll(dice, 8);
    if (sort == 0) {
        ship_under_one_key(store, self.first, dice);
        return;
    }
    if (sort == 1)
        pack_import(&self);
    else if (sort <= 3)
        pack_ranked(&self);
    else
        pack_ordered(&self, dice);
    ship(store, &self, dice);
}

/* ---- runs ---- */

/* What a handler reads, in one snapshot. */
enum { CLAIMED_AT, IN_KIND, IN_GROUP, OUTRANKED, ATTEMPTS, FAILURES, FACTS };

/* clang-format off */

#define CLAIM_TIME "coalesce(claimed_at, written)"

/* The last of these leases to be taken must have counted the rest, which had yet to end. */
#define LEASES(which)                                                                              \
    "(SELECT count(*) FROM horae_jobs WHERE " which " AND state = 'running'"                       \
    " AND " CLAIM_TIME " + %d > ("                                                                 \
    "   SELECT max(" CLAIM_TIME ") FROM horae_jobs WHERE " which " AND state = 'running'))"

/* A plain job may be held by a claim that has yet to commit, so it outranks nothing here. */
#define READ_FACTS                                                                                 \
    "SELECT " CLAIM_TIME " || ' ' || " LEASES("kind = 'left'") " || ' ' || "                       \
        LEASES("group_name = 'narrow'") " || ' ' ||"                                               \
    "   (SELECT count(*) FROM horae_jobs o WHERE o.kind = 'ranked' AND o.state = 'waiting'"        \
    "    AND o.fence = 0 AND o.due = j.claimed_due AND o.priority > j.priority"                    \
    "    AND o.order_name IS NULL AND o.priority <> 0) || ' ' || attempts || ' ' ||"               \
    "   (SELECT count(*) FROM horae_history h WHERE h.kind = j.kind AND h.ended >= %" PRId64       \
    "    AND h.job = j.id AND h.outcome = 'failed' AND h.explanation = '%" PRIu64 "')"             \
    " FROM horae_jobs j WHERE id = %" PRIu64 " AND state = 'running'"

/* clang-format on */

/* False if the database failed, or if the job is not running. */
static bool read_facts(const horae_run *run, int64_t facts[FACTS])
{
    char text[1500];
    char value[LONGEST_VALUE];
    const uint64_t number = number_of(run);
    (void)snprintf(text, sizeof text, READ_FACTS, LEASE_MS * 1000, LEASE_MS * 1000,
                   books->parcels[number].made_us - SECOND_US, number, horae_run_stored(run)->id);
    if (!ask(text, value) || !*value)
        return false;
    char *next = value;
    for (int i = 0; i < FACTS; i++)
        facts[i] = strtoll(next, &next, 10);
    return true;
}

static void judge(uint64_t number, const int64_t facts[FACTS])
{
    const parcel *const self = &books->parcels[number];
    const int64_t acknowledged_us = self->acknowledged_us;
    const bool ranks =
        self->kind == RANKED && acknowledged_us != 0 && acknowledged_us < facts[CLAIMED_AT];
    if (facts[IN_KIND] > KIND_LIMIT || facts[IN_GROUP] > GROUP_LIMIT)
        breach("over a limit: %" PRId64 " leases in the kind, and %" PRId64 " in the group",
               facts[IN_KIND], facts[IN_GROUP]);
    if (ranks && facts[OUTRANKED] > 0)
        breach("parcel %" PRIu64 " was claimed before one of a higher priority", number);
    if (facts[ATTEMPTS] != facts[FAILURES] && !self->revived)
        breach("parcel %" PRIu64 " has used %" PRId64 " attempts, and the history has %" PRId64,
               number, facts[ATTEMPTS], facts[FAILURES]);
    books->limits_reached += facts[IN_KIND] == KIND_LIMIT || facts[IN_GROUP] == GROUP_LIMIT;
    books->priorities_judged += ranks;
    books->failures_found += facts[FAILURES] > 0;
    const uint64_t index = books->sighting_count++;
    if (index >= MOST_SIGHTINGS)
        breach("the ledger is full");
    books->sightings[index].number = number;
    books->sightings[index].claimed_at = facts[CLAIMED_AT];
}

static void save_next_step(horae_run *run, parcel *self)
{
    const horae_stored_info *const info = horae_run_stored(run);
    uint64_t known = self->saved, step = 0;
    if (info->saved)
        memcpy(&step, info->saved, sizeof step);
    step++;
    if (horae_run_save(run, &step, sizeof step) != HORAE_OK)
        return;
    if (step <= known)
        breach("parcel %" PRIu64 " has lost progress, or saved with no lease", number_of(run));
    books->saves_resumed += known > 0;
    atomic_compare_exchange_strong(&self->saved, &known, step);
}

static void note_success(parcel *self)
{
    if (stamp(&self->first_success) && self->put_began != 0 && !self->replaced)
        books->parcels_outstanding--;
}

/* Puts any member that it adds, and completes it, in one transaction. A first attempt rolls back.
 */
static bool finish_in_transaction(horae_store *store, horae_run *run, const shipment *added)
{
    const bool commits = horae_run_attempt(run) > 1;
    if (!begin_transaction() || !put_in_transaction(store, added->jobs, added->count))
        return false;
    if (commits) {
        note_success(&books->parcels[number_of(run)]);
        return commit_completion(run);
    }
    if (complete_in_transaction(run)) {
        dawdle(books->ticks * 997);
        ask("ROLLBACK", NULL);
    }
    return false;
}

/* Its transaction is slow to commit, while the next in its order waits. */
static bool finish_late(horae_run *run)
{
    note_success(&books->parcels[number_of(run)]);
    if (!begin_transaction() || !complete_in_transaction(run))
        return false;
    dawdle(books->ticks * 997);
    return ask("COMMIT", NULL);
}

int run_parcel(void *store, horae_run *run)
{
    const uint64_t number = number_of(run);
    const uint64_t way = hr_random(&(uint64_t){number}) % 8;
    parcel *const self = &books->parcels[number];
    char explanation[24];
    int64_t facts[FACTS];
    stamp(&self->first_start);
    (void)snprintf(explanation, sizeof explanation, "%" PRIu64, number);
    horae_run_explain(run, explanation);
    if (read_facts(run, facts))
        judge(number, facts);
    if (way == 0 && self->put_began) /* one that a member adds may be put twice */
        save_next_step(run, self);
    if (way == 0 && horae_run_attempt(run) <= 2)
        return 1;
    shipment added = {0};
    if (self->adds_next)
        add(&added, number + 1, RIGHT, 0, NO_GROUP)->group = horae_run_stored(run)->job.group;
    if (way == 1 || (self->adds_next && way % 2))
        return !finish_in_transaction(store, run, &added);
    if (horae_store_put(store, added.jobs, added.count) != HORAE_OK)
        return 1;
    if (way == 2)
        return !finish_late(run);
    note_success(self);
    return 0;
}
