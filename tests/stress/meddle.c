/* Every way to change a task or a pool, and whether each answer was true. */
#include "tests/stress/ledger.h"

#include <stdlib.h>
#include <string.h>

void cancel_entry(entry *record)
{
    POKE(record->may_cancel, true);
    switch (horae_future_cancel(record->future)) {
    case HORAE_CANCEL_PREVENTED:
        POKE(record->prevented, true);
        REQUIRE(!PEEK(record->running));
        break;
    case HORAE_CANCEL_RUNNING:
        POKE(record->found_running, true);
        atomic_store(&record->stopping, true); /* pairs with begin_run, which must see the stop */
        break;
    case HORAE_CANCEL_TOO_LATE:
        audit_done(record);
        break;
    }
}

static void cancel_and_wait(entry *record)
{
    POKE(record->may_cancel, true);
    REQUIRE(horae_future_cancel_and_wait(record->future) == HORAE_OK);
    audit_done(record);
}

static void cancel_later(entry *record)
{
    if (!this_round.scheduler || !borrow_pool())
        return;
    POKE(record->may_cancel, true);
    const horae_status status =
        horae_future_cancel_after(record->future, this_round.scheduler, soon());
    REQUIRE(status == HORAE_OK || (status == HORAE_SHUT_DOWN && PEEK(this_round.closing_began)));
    return_pool();
}

static void look(entry *record)
{
    const horae_duration timeout = horae_us(one_in(8) ? 20 : 0);
    if (horae_future_get(record->future, timeout, NULL) != HORAE_TIMED_OUT)
        audit_done(record);
    REQUIRE(horae_future_delay(record->future).ns >= 0);
    REQUIRE(horae_future_error(record->future) >= -1);
}

static bool may_have_no_deadline(const entry *record)
{
    return !this_round.scheduler || record->off_pool || record->handed_over ||
           record->kind == CONTINUATION || record->kind >= PROMISE;
}

static void read_info(entry *record)
{
    const bool was_done = horae_future_is_done(record->future);
    const unsigned begun = PEEK(record->runs_begun);
    horae_job_info info;
    const horae_status status = horae_future_info(record->future, &info);
    if (status == HORAE_OK) {
        REQUIRE(!was_done && info.id == horae_future_id(record->future));
        REQUIRE(info.runs + 1 >= begun || record->is_plain);
        REQUIRE(info.runs <= PEEK(record->runs_begun));
        REQUIRE(info.streak <= info.failures && info.failures <= info.runs);
        REQUIRE(info.state != HORAE_JOB_RUNNING || info.next_due.unix_ns == 0);
    } else if (status == HORAE_TOO_LATE) {
        REQUIRE(!PEEK(record->running));
    } else {
        REQUIRE(status == HORAE_INVALID && may_have_no_deadline(record));
    }
}

static void reschedule(entry *record)
{
    /* One at a time, so that the ledger knows which was last. */
    if (pthread_mutex_trylock(&record->mover) != 0)
        return;
    const horae_duration delay = record->lingers && one_in(4) ? horae_hours(1) : soon();
    const int64_t earliest = now_ns() + delay.ns;
    const bool had_started = PEEK(record->running) || PEEK(record->cleanups) > 0;
    POKE(record->disturbed, true);
    const horae_status status = horae_future_reschedule(record->future, delay);
    if (status == HORAE_OK) {
        REQUIRE(!had_started || record->kind >= RETRY);
        REQUIRE(record->too_late_at == INT64_MAX || record->kind >= RETRY);
        record->not_before = earliest;
    } else if (status == HORAE_TOO_LATE) {
        record->too_late_at = now_ns();
    } else if (status == HORAE_SHUT_DOWN) {
        REQUIRE(PEEK(this_round.closing_began));
    } else {
        REQUIRE(status == HORAE_INVALID && may_have_no_deadline(record));
    }
    pthread_mutex_unlock(&record->mover);
}

static void control_series(entry *record)
{
    horae_future *const series = record->future;
    horae_status status;
    switch (roll(record->kind == CRON ? 6 : 5)) {
    case 0:
        status = horae_series_pause(series);
        break;
    case 1:
        status = horae_series_resume(series);
        break;
    case 2:
        POKE(record->disturbed, true);
        status = horae_series_run_now(series);
        break;
    case 3:
        POKE(record->may_end, true);
        status = horae_series_end(series);
        if (status == HORAE_OK)
            POKE(record->ending, true);
        break;
    default:
        if (record->kind == CRON) {
            status = change_cron(record);
            if (status == HORAE_INVALID && record->until != 0)
                return;
            break;
        }
        POKE(record->disturbed, true);
        status = horae_series_set_period(series, horae_ns(horae_us(200).ns + soon().ns));
    }
    REQUIRE(record->handed_over ? status == HORAE_INVALID
                                : status == HORAE_OK || status == HORAE_TOO_LATE);
}

static void complete(entry *record)
{
    void *const result = one_in(2) ? new_result() : NULL;
    const horae_status status = result ? horae_promise_set(record->promise, result, destroy_result)
                                       : horae_promise_fail(record->promise, 1);
    REQUIRE(status == HORAE_OK || status == HORAE_TOO_LATE);
    if (status == HORAE_OK)
        ADD(record->completions, 1);
    else if (result)
        destroy_result(result);
}

void meddle_with_future(void)
{
    static void (*const moves[])(entry *) = {
        cancel_entry, cancel_and_wait, cancel_later, look, look, reschedule, reschedule, read_info};
    entry *const record = pick();
    if (!record)
        return;
    if (record->group && one_in(4))
        (one_in(4) ? cancel_group : wait_for_group)(record);
    else if (record->group && one_in(6))
        throttle_group(record);
    else if (is_series(record) && !one_in(3))
        control_series(record);
    else if (record->kind == PROMISE && one_in(2))
        complete(record);
    else
        moves[roll(COUNT_OF(moves))](record);
    let_go(record);
}

/* ---- the pool ---- */

static void require_tuned(horae_status status)
{
    REQUIRE(this_round.plan.driven ? status == HORAE_INVALID
                                   : status == HORAE_OK || (status == HORAE_SHUT_DOWN &&
                                                            PEEK(this_round.closing_began)));
}

static void resize(void)
{
    /* A stated size ends growth. */
    if (this_round.plan.grows && (is_jammed() || !one_in(8)))
        return;
    const unsigned max = 1 + roll(4);
    require_tuned(horae_executor_resize(this_round.pool, roll(max + 1), max));
}

static void change_keep_alive(void)
{
    const horae_duration keep_alive = one_in(2) ? soon() : horae_hours(1);
    require_tuned(horae_executor_set_keep_alive(this_round.pool, keep_alive, one_in(2)));
}

static void prestart(void)
{
    require_tuned(horae_executor_prestart(this_round.pool));
}

static void read_stats(void)
{
    const horae_stats stats = horae_executor_stats(this_round.pool);
    const uint64_t ended = stats.completed + stats.failed + stats.cancelled + stats.rejected;
    REQUIRE(stats.submitted >= ended);
    REQUIRE(stats.queued <= stats.submitted - ended);
    REQUIRE(stats.threads <= stats.largest_threads);
    REQUIRE(stats.largest_threads <= (this_round.plan.grows ? 256 : 4));
    REQUIRE(stats.failed_runs <= stats.runs);
    REQUIRE(stats.state == HORAE_STATE_RUNNING || PEEK(this_round.closing_began));
}

static void take_snapshot(void)
{
    if (!this_round.scheduler)
        return;
    horae_job_info *jobs;
    size_t count;
    REQUIRE(horae_scheduler_jobs(this_round.scheduler, &jobs, &count) == HORAE_OK);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(jobs[i].id > (i > 0 ? jobs[i - 1].id : 0));
        REQUIRE(!jobs[i].name || strcmp(jobs[i].name, "entry") == 0);
        REQUIRE(jobs[i].failures <= jobs[i].runs);
    }
    free(jobs);
}

void meddle_with_pool(void)
{
    static void (*const moves[])(void) = {resize, change_keep_alive, prestart, read_stats,
                                          take_snapshot};
    if (one_in(this_round.plan.brisk ? 256 : 16))
        give_up_a_group();
    if (!borrow_pool())
        return;
    moves[roll(COUNT_OF(moves))]();
    return_pool();
}
