/* A round's groups: a random forest, the rules that its tasks must be seen to keep, and the calls
 * on a group. Racers give groups up in mid-round; the rest go before or after the pool. */
#include "tests/stress/ledger.h"

#include <sched.h>
#include <stdlib.h>

enum { GROUPS = 8, MOST_STARTS = 4096 };

struct group_record { /* NOLINT(clang-analyzer-optin.performance.Padding): by who writes it */
    horae_group *handle;
    horae_group_options options;
    group_record *parent;
    group_record *line; /* its outermost ordered group, if any */

    /* Written by the task that has the turn, which the library must order. */
    const entry *turn;
    uint64_t last_served, last_finished;
    bool is_cut; /* the pool's closing has dropped one of its line, so no other may run */

    uint64_t last_number; /* guarded by `numbering` */
    atomic_flag numbering;

    bool stalls; /* a paused series may keep the turn for good, so its tasks linger */
    atomic_bool given_up;
    atomic_bool cancelled_in_part; /* by a cancel of a group inside it, which need not wait */
    atomic_flag resuming;
    atomic_uint users; /* the last destroys it */
    atomic_uint running, cancels_begun, cancels_ended, start_count;
    int64_t starts[MOST_STARTS];
};

static group_record groups[GROUPS];

/* ---- their lives ---- */

static void create_group(group_record *self, group_record *parent)
{
    const bool has_rate = this_round.scheduler && one_in(3);
    *self = (group_record){.options = {.ordered = one_in(3),
                                       .limit = roll(3),
                                       .interval = horae_us(has_rate ? 10 + roll(100) : 0),
                                       .burst = has_rate ? roll(4) : 0,
                                       .max_pending = one_in(4) ? 1 + roll(40) : 0,
                                       .parent = parent ? parent->handle : NULL},
                           .parent = parent,
                           .stalls = parent ? parent->stalls : this_round.scheduler && one_in(2),
                           .numbering = ATOMIC_FLAG_INIT,
                           .resuming = ATOMIC_FLAG_INIT,
                           .users = 1};
    self->line = parent && parent->line ? parent->line : self->options.ordered ? self : NULL;
    REQUIRE(horae_group_create(this_round.pool, &self->options, &self->handle) == HORAE_OK);
}

void create_groups(void)
{
    for (unsigned i = 0; i < GROUPS; i++)
        create_group(&groups[i], i == 0 || one_in(4) ? NULL : &groups[roll(i)]);
}

static bool borrow_group(group_record *self)
{
    for (unsigned seen = PEEK(self->users); seen > 0;)
        if (atomic_compare_exchange_weak_explicit(&self->users, &seen, seen + 1,
                                                  memory_order_relaxed, memory_order_relaxed))
            return true;
    return false;
}

static void return_group(group_record *self)
{
    if (atomic_fetch_sub(&self->users, 1) == 1)
        horae_group_destroy(self->handle);
}

static void give_up(group_record *self)
{
    if (!atomic_exchange(&self->given_up, true))
        return_group(self);
}

void give_up_a_group(void)
{
    give_up(&groups[roll(GROUPS)]);
}

static int by_time(const void *a, const void *b)
{
    const int64_t first = *(const int64_t *)a;
    const int64_t second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static unsigned burst_of(const group_record *self)
{
    const int64_t interval = self->options.interval.ns;
    return self->options.burst > 0 || interval == 0 ? self->options.burst
                                                    : (unsigned)(horae_ms(5).ns / interval);
}

/* Plays the starts against a bucket that holds `burst` intervals and is full at first. */
static void audit_rate(group_record *self)
{
    const size_t count = self->start_count < MOST_STARTS ? self->start_count : MOST_STARTS;
    const int64_t interval = self->options.interval.ns;
    const int64_t full = interval * burst_of(self);
    qsort(self->starts, count, sizeof *self->starts, by_time);
    int64_t saved = full;
    for (size_t i = 0; i < count; i++) {
        saved += i > 0 ? self->starts[i] - self->starts[i - 1] : 0;
        saved = (saved < full ? saved : full) - interval;
        REQUIRE(saved >= -(int64_t)i); /* a change of rate rounds to the nanosecond */
    }
}

void close_groups(void)
{
    for (group_record *self = groups; self < groups + GROUPS; self++) {
        REQUIRE(self->running == 0 && !self->turn);
        REQUIRE(self->given_up || horae_group_wait(self->handle, NOW) == HORAE_OK);
        audit_rate(self);
        give_up(self);
        REQUIRE(self->users == 0);
    }
}

/* ---- joining ---- */

static void enrol(entry *record, group_record *group)
{
    record->group = group;
    record->lingers |= group->stalls;
    for (; group; group = group->parent)
        record->group_cancels += atomic_load(&group->cancels_ended);
}

static horae_status hand_over(entry *record, horae_group *group, const horae_job_options *options)
{
    horae_future **const future = record->forgotten ? NULL : &record->future;
    if (!options)
        return horae_group_submit(group, task_of(record), future);
    horae_job_options grouped = *options;
    grouped.group = group;
    return horae_schedule_job(this_round.scheduler, task_of(record), &grouped, future);
}

/* Now and then by way of a group of its own, which is given up while the task still needs it. */
static horae_status hand_to_group(entry *record, const horae_job_options *options)
{
    if (!one_in(4))
        return hand_over(record, record->group->handle, options);
    horae_group *own;
    const horae_group_options inside = {.ordered = one_in(2), .parent = record->group->handle};
    REQUIRE(horae_group_create(this_round.pool, &inside, &own) == HORAE_OK);
    const horae_status status = hand_over(record, own, options);
    horae_group_destroy(own);
    return status;
}

static bool is_due_at_once(const horae_job_options *options)
{
    return !options || (options->trigger == HORAE_TRIGGER_ONCE && options->delay.ns == 0 &&
                        options->jitter.ns == 0);
}

horae_status submit_grouped(entry *record, const horae_job_options *options)
{
    group_record *const group = &groups[roll(GROUPS)];
    const bool may_stall = is_series(record) && options->retry;
    if ((may_stall && !group->stalls) || !borrow_group(group))
        return options ? hand_over(record, NULL, options)
                       : horae_submit(this_round.pool, task_of(record),
                                      record->forgotten ? NULL : &record->future);
    enrol(record, group);
    /* Numbered submits go one at a time, so that the ledger knows their order. */
    group_record *const line = group->line;
    const bool numbered =
        line && is_due_at_once(options) && !atomic_flag_test_and_set(&line->numbering);
    if (numbered)
        record->number = ++line->last_number;
    const horae_status status = hand_to_group(record, options);
    if (numbered)
        atomic_flag_clear(&line->numbering);
    return_group(group);
    return status;
}

/* ---- as a task sees it ---- */

void take_turn(entry *record)
{
    group_record *const line = record->group ? record->group->line : NULL;
    if (!line)
        return;
    REQUIRE(line->turn == (record->has_turn ? record : NULL));
    line->turn = record;
    record->has_turn = true;
}

void give_up_turn(entry *record)
{
    if (!record->has_turn)
        return;
    REQUIRE(record->group->line->turn == record);
    record->group->line->turn = NULL;
    record->has_turn = false;
}

void enter_groups(entry *record)
{
    for (group_record *group = record->group; group; group = group->parent) {
        const unsigned others = ADD(group->running, 1);
        REQUIRE(group->options.limit == 0 || others < group->options.limit);
        REQUIRE(!group->options.ordered || others == 0);
    }
    take_turn(record);
    if (!record->group || !record->has_turn)
        return;
    REQUIRE(!record->group->line->is_cut);
    if (record->number > 0 && record->runs == 1 && !PEEK(record->disturbed)) {
        REQUIRE(record->number > record->group->line->last_served);
        record->group->line->last_served = record->number;
    }
}

void leave_groups(entry *record)
{
    if (is_series(record))
        give_up_turn(record);
    for (group_record *group = record->group; group; group = group->parent)
        atomic_fetch_sub_explicit(&group->running, 1, memory_order_relaxed);
}

/* Whether it may have been dropped by itself, and so out of turn. */
static bool may_leave_line(const entry *record)
{
    const horae_rejection rejection = this_round.plan.rejection;
    return PEEK(record->may_cancel) || PEEK(record->disturbed) || record->handed_over ||
           PEEK(record->group->line->cancelled_in_part) || rejection == HORAE_REJECT_DISCARD ||
           rejection == HORAE_REJECT_DISCARD_OLDEST;
}

void finish_in_order(const entry *record, horae_status outcome)
{
    if (record->number == 0 || may_leave_line(record))
        return;
    group_record *const line = record->group->line;
    REQUIRE(record->number > line->last_finished && PEEK(line->running) == 0);
    line->last_finished = record->number;
    if (outcome == HORAE_CANCELLED && !group_was_cancelled(record))
        line->is_cut = true;
}

bool group_may_be_full(const entry *record)
{
    const group_record *group = record->group;
    while (group && group->options.max_pending == 0)
        group = group->parent;
    return group != NULL;
}

void note_start(const entry *record, int64_t started)
{
    for (group_record *group = record->group; group; group = group->parent) {
        const unsigned index = ADD(group->start_count, 1);
        if (index < MOST_STARTS)
            group->starts[index] = started;
    }
}

bool group_was_cancelled(const entry *record)
{
    unsigned begun = 0;
    for (const group_record *group = record->group; group; group = group->parent)
        begun += PEEK(group->cancels_begun);
    return begun > record->group_cancels;
}

/* ---- the calls on a group ---- */

/* One of the groups that the task is in, borrowed; or NULL. */
static group_record *borrow_group_of(const entry *record)
{
    group_record *group = record->group;
    while (group && group->parent && one_in(2))
        group = group->parent;
    return group && borrow_group(group) ? group : NULL;
}

void wait_for_own_group(const entry *record)
{
    group_record *const group = borrow_group_of(record);
    if (!group)
        return;
    REQUIRE(horae_group_wait(group->handle, one_in(2) ? HORAE_FOREVER : soon()) == HORAE_DEADLOCK);
    return_group(group);
}

void wait_for_group(entry *record)
{
    group_record *const group = borrow_group_of(record);
    if (!group)
        return;
    const horae_status status = horae_group_wait(group->handle, horae_us(one_in(4) ? 50 : 0));
    return_group(group);
    if (status == HORAE_OK)
        audit_done(record);
    else
        REQUIRE(status == HORAE_TIMED_OUT);
}

void cancel_group(entry *record)
{
    group_record *const group = borrow_group_of(record);
    if (!group)
        return;
    ADD(group->cancels_begun, 1);
    if (group->line && group->line != group)
        POKE(group->line->cancelled_in_part, true);
    horae_group_cancel(group->handle);
    atomic_store(&record->stopping, true); /* as in cancel_entry */
    atomic_fetch_add(&group->cancels_ended, 1);
    return_group(group);
}

/* The limits only ever get stricter than the group's own, which must so hold throughout. */
void throttle_group(const entry *record)
{
    group_record *const group = borrow_group_of(record);
    if (!group)
        return;
    const horae_group_options *const own = &group->options;
    const horae_limits limits = {.limit = one_in(2) ? own->limit : 1,
                                 .interval = horae_ns(own->interval.ns * (1 + roll(2))),
                                 .burst = burst_of(group)};
    if (one_in(2))
        REQUIRE(horae_group_set_limits(group->handle, &limits) == HORAE_OK);
    else
        REQUIRE(horae_group_pause(group->handle, soon()) ==
                (this_round.scheduler ? HORAE_OK : HORAE_INVALID));
    REQUIRE(own->max_pending == 0 || horae_group_pending(group->handle) <= own->max_pending);
    return_group(group);
}

/* A task that is submitted during a pause must not start until the resume. One racer at a time does
 * this to a group. */
void pause_and_resume_group(void)
{
    group_record *const group = &groups[roll(GROUPS)];
    if (!one_in(4) || !borrow_group(group))
        return;
    if (!atomic_flag_test_and_set(&group->resuming)) {
        REQUIRE(horae_group_pause(group->handle, HORAE_FOREVER) == HORAE_OK);
        entry *const record = this_round.blocks_for_ever ? NULL : new_entry(ONE_SHOT);
        if (record)
            enrol(record, group);
        const horae_status status = record ? hand_to_group(record, NULL) : HORAE_OK;
        sched_yield();
        REQUIRE(!record || PEEK(record->runs_begun) == 0);
        REQUIRE(horae_group_resume(group->handle) == HORAE_OK);
        atomic_flag_clear(&group->resuming);
        if (record)
            book(record, false, status);
    }
    return_group(group);
}

/* Nothing in this group lingers, so a wait with no timeout must end. */
void fill_and_await_group(void)
{
    group_record *const parent = &groups[roll(GROUPS)];
    if (!one_in(4) || parent->stalls || !borrow_group(parent))
        return;
    horae_group *group;
    const horae_group_options options = {.limit = roll(3), .parent = parent->handle};
    REQUIRE(horae_group_create(this_round.pool, &options, &group) == HORAE_OK);
    return_group(parent);

    const bool cancels = one_in(3);
    entry *records[3];
    horae_status statuses[COUNT_OF(records)];
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        records[i] = new_entry(ONE_SHOT);
        enrol(records[i], parent);
        POKE(records[i]->may_cancel, cancels);
        statuses[i] = hand_over(records[i], group, NULL);
    }
    if (cancels)
        REQUIRE(horae_group_cancel(group) <= COUNT_OF(records));
    REQUIRE(horae_group_wait(group, HORAE_FOREVER) == HORAE_OK);
    REQUIRE(horae_group_cancel(group) == 0);
    horae_group_destroy(group);
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        if (statuses[i] == HORAE_OK)
            audit_done(records[i]);
        book(records[i], false, statuses[i]);
    }
}
