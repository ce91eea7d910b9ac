#include "store/claim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "futures/report.h"

enum { MOST_CRASHES = 5 };

hr_claim *hr_claim_new(hr_handler *handler, const hr_value columns[])
{
    hr_claim *const claim = malloc(sizeof *claim + hr_job_size(columns));
    if (!claim)
        return NULL;
    *claim =
        (hr_claim){.handler = handler, .superseded = columns[HR_COLUMN_SUPERSEDED].integer != 0};
    char *space = claim->text;
    claim->info = hr_read_job(columns, &space);
    claim->info.state = HORAE_STORED_RUNNING;
    claim->info.due.unix_ns = hr_from_micros(claim->due = columns[HR_COLUMN_FORMER_DUE].integer);
    claim->first_claim = columns[HR_COLUMN_FORMER_FENCE].integer == 0;
    claim->was_crashed = columns[HR_COLUMN_CRASHES].integer > columns[HR_COLUMN_RESCUED].integer;
    claim->written = columns[HR_COLUMN_FORMER_WRITTEN].integer;
    claim->progress = (hr_job_progress){.slot = columns[HR_COLUMN_SLOT].integer,
                                        .started = columns[HR_COLUMN_STARTED].integer,
                                        .attempts = claim->info.attempts,
                                        .missed = columns[HR_COLUMN_MISSED].integer,
                                        .crashes = columns[HR_COLUMN_CRASHES].integer,
                                        .streak = columns[HR_COLUMN_STREAK].integer,
                                        .last_error = claim->info.last_error};
    claim->write =
        (hr_write){.id = columns[HR_COLUMN_ID].integer, .fence = columns[HR_COLUMN_FENCE].integer};
    if (columns[HR_COLUMN_PAYLOAD].type == HR_NULL) /* it was too large to fetch */
        claim->info.job.size = SIZE_MAX;
    if (columns[HR_COLUMN_PERIOD].type != HR_NULL && columns[HR_COLUMN_PERIOD].integer == 0)
        claim->info.job.period = horae_ns(-1);
    return claim;
}

void hr_claim_free(hr_claim *claim)
{
    horae_future_release(claim->future);
    hr_trigger_destroy(&claim->series.trigger);
    free(claim->reason);
    free(claim);
}

void hr_claim_give_back(hr_claim *claim)
{
    claim->write.action = HR_REQUEUE;
    claim->write.due = claim->due;
    claim->write.progress = claim->progress;
}

void hr_claim_explain(hr_claim *claim, const char *explanation)
{
    if (!explanation || claim->write.action != HR_MARK_DEAD)
        return;
    char cause[HR_CAUSE_SIZE];
    hr_write_cause(explanation, cause);
    const size_t size = strlen(claim->write.reason) + strlen(cause) + 1;
    if (!(claim->reason = malloc(size)))
        return;
    (void)snprintf(claim->reason, size, "%s%s", claim->write.reason, cause);
    claim->write.reason = claim->reason;
}

static bool bury(hr_claim *claim, int failure, const char *reason)
{
    hr_claim_give_back(claim);
    claim->write.action = HR_MARK_DEAD;
    claim->write.reason = reason;
    claim->failure = failure;
    return false;
}

/* Drawn from the job's name alone, so that it is the same on every replica. */
static int64_t shift_of(const hr_claim *claim)
{
    const horae_job_options *const options = &claim->handler->options;
    const horae_stored_job *const job = &claim->info.job;
    if (options->jitter.ns < HR_US)
        return 0;
    uint64_t state = hr_hash(options->seed, job->kind);
    state = job->key ? hr_hash(state, job->key) : state + claim->info.id;
    return (int64_t)(hr_random(&state) % (uint64_t)(options->jitter.ns / HR_US)) * HR_US;
}

/* Whether the job is between two attempts at one tick. If all of them so far have snoozed, then
 * `attempts` is still 0, and a negated `started` says so. */
static bool has_tick_in_hand(const hr_job_progress *progress)
{
    return progress->attempts > 0 || (progress->started < 0 && progress->slot != 0);
}

static int64_t first_start(const hr_job_progress *progress)
{
    return progress->started < 0 ? hr_subtract(0, progress->started) : progress->started;
}

/* The series' monotonic clock and its wall clock are both the database's. */
static void restore_trigger(hr_claim *claim, const horae_cron *cron, int64_t now)
{
    const horae_stored_job *const job = &claim->info.job;
    const hr_job_progress *const progress = &claim->progress;
    const int64_t due = claim->info.due.unix_ns != 0 ? claim->info.due.unix_ns : now;
    const int64_t tick = progress->slot != 0 ? hr_from_micros(progress->slot) : due;
    const horae_job_options options = {.trigger = cron             ? HORAE_TRIGGER_CRON
                                                  : job->period.ns ? HORAE_TRIGGER_FIXED_RATE
                                                                   : HORAE_TRIGGER_ONCE,
                                       .cron = cron,
                                       .period = job->period};
    /* A slot whose run was lost with its process is not to be skipped as late. */
    const horae_late late = claim->handler->options.late;
    const bool rescued = progress->crashes > 0 && late == HORAE_LATE_SKIP;
    const int64_t shift = cron || progress->slot == 0 ? shift_of(claim) : 0;
    hr_trigger *const trigger = &claim->series.trigger;
    hr_trigger_init(trigger, &options, rescued ? HORAE_LATE_MERGE : late, NULL, shift,
                    (hr_reading){.now = tick});
    if (cron)
        hr_go_on_after(trigger, &trigger->ahead, hr_subtract(tick, 1));
    if (has_tick_in_hand(progress)) {
        trigger->ahead.next = tick;
        hr_trigger_serve(trigger, now);
    }
}

static void restore(hr_claim *claim, const horae_cron *cron, int64_t now)
{
    const hr_job_progress *const progress = &claim->progress;
    hr_series *const series = &claim->series;
    restore_trigger(claim, cron, now);
    series->backoff = claim->handler->backoff;
    series->backoff.random += claim->info.id << 16 | (uint64_t)progress->attempts;
    const bool before_its_tick = claim->due < progress->slot && !has_tick_in_hand(progress);
    series->asked_at = before_its_tick && hr_trigger_is_series(&series->trigger) ? now : HR_NEVER;
    series->streak = (uint64_t)progress->streak;
    if (!has_tick_in_hand(progress))
        return;
    series->state = HR_BETWEEN_ATTEMPTS;
    series->attempts = (unsigned)progress->attempts;
    series->retry_at = now;
    series->give_up =
        hr_add(hr_min(hr_from_micros(first_start(progress)), now), series->backoff.total);
    series->slot = cron ? series->trigger.previous : 0;
    series->merged = (uint64_t)progress->missed;
    hr_backoff_resume(&series->backoff, series->attempts);
}

/* For a run out of turn, one that leads on to the same next tick. */
static int64_t tick_in_hand(const hr_series *series)
{
    const hr_trigger *const trigger = &series->trigger;
    return trigger->ahead.cron ? series->slot : hr_subtract(trigger->ahead.next, trigger->period);
}

/* For a series that is in no attempt. */
static void write_down(hr_series *series, hr_write *write, int64_t now)
{
    hr_trigger *const trigger = &series->trigger;
    if (hr_trigger_is_unresolved(trigger))
        hr_trigger_resolve(trigger, now);
    const hr_plan plan = hr_series_step(series, &(hr_event){.kind = HR_LOOK, .at = {.now = now}});
    const bool retries = series->state == HR_BETWEEN_ATTEMPTS;
    const bool recurs = hr_trigger_is_series(trigger);
    write->action = HR_REQUEUE;
    write->due = hr_to_micros(plan.deadline);
    write->progress.slot = hr_to_micros(retries ? tick_in_hand(series) : trigger->ahead.next);
    write->progress.attempts = retries || !recurs ? series->attempts : 0;
    write->progress.started = first_start(&write->progress);
    if (retries && series->attempts == 0)
        write->progress.started = -write->progress.started;
    write->progress.missed = retries ? (int64_t)series->merged : 0;
    write->progress.streak = (int64_t)series->streak;
    if (plan.action == HR_FINISH) {
        write->action = !recurs && series->status == HORAE_OK ? HR_DELETE : HR_MARK_DEAD;
        write->reason =
            recurs ? "its cron has no fire time left" : "it failed, and its retry policy gave up";
    } else if (!retries && recurs && trigger->previous > hr_add(now, HR_LARGEST_ADJUSTMENT)) {
        write->progress.slot =
            0; /* it ran on a clock that has since been corrected: start afresh */
        write->due = hr_to_micros(hr_add(now, trigger->period));
    }
}

static hr_plan come_due(hr_series *series, int64_t now)
{
    hr_event event = {.kind = HR_DUE, .at = {.now = now}};
    const hr_plan plan = hr_series_step(series, &event);
    if (plan.action != HR_RESOLVE || plan.failed_tick)
        return plan;
    event.kind = hr_trigger_resolve(&series->trigger, now) ? HR_RESOLVED : HR_LOOK;
    return hr_series_step(series, &event);
}

/* NULL, unless another program gave `due` in the wrong unit: as seconds or milliseconds it is in
 * this century or the next, and so is the clock that wrote it. A put for a given time leaves
 * `written` at 0. A claim changes that, so only the first can tell, and leaves an error as a mark
 * in case the job is given back. */
static const char *check_unit(hr_claim *claim, int64_t now)
{
    const int64_t year_2001 = 1000000000; /* in seconds */
    hr_job_progress *const progress = &claim->progress;
    const bool marked = progress->attempts == 0 && progress->last_error == HORAE_INVALID;
    if (!(claim->first_claim || marked) || claim->due < year_2001 ||
        claim->due >= year_2001 * 10000 ||
        hr_min(claim->written, now / HR_US) < year_2001 * 1000000)
        return NULL;
    progress->last_error = HORAE_INVALID;
    return claim->due < year_2001 * 100
               ? "its due seems to be in seconds, and must be in microseconds since 1970"
               : "its due seems to be in milliseconds, and must be in microseconds since 1970";
}

/* False if the row is malformed, or memory ran out. */
static bool load(hr_claim *claim, int64_t now)
{
    const horae_stored_job *const job = &claim->info.job;
    const char *problem = hr_check_job(job);
    if (problem || (problem = check_unit(claim, now)))
        return bury(claim, HORAE_INVALID, problem);
    horae_cron *cron = NULL;
    horae_cron_error error;
    const horae_status status = job->cron ? hr_parse_stored_cron(job, &cron, &error) : HORAE_OK;
    if (status == HORAE_INVALID && (claim->reason = strdup(error.message)))
        return bury(claim, HORAE_INVALID, claim->reason);
    if (status == HORAE_OK)
        restore(claim, cron, now);
    horae_cron_destroy(cron);
    return status == HORAE_OK;
}

bool hr_claim_begin(hr_claim *claim, int64_t now)
{
    hr_series *const series = &claim->series;
    hr_claim_give_back(claim);
    if (claim->superseded || !load(claim, now))
        return false;
    if (!has_tick_in_hand(&claim->progress))
        claim->write.progress.started = hr_to_micros(now);
    const hr_plan plan = come_due(series, now);
    if (plan.action != HR_RUN) {
        claim->failure = plan.failed_tick ? (int)claim->progress.last_error : 0;
        write_down(series, &claim->write, now);
        return false;
    }
    if (claim->progress.crashes < MOST_CRASHES)
        return true;
    if (!hr_trigger_is_series(&series->trigger))
        return bury(claim, HORAE_STORE_FAILED, "its process died, or lost its lease, five times");
    hr_claim_end(claim, HORAE_FAILED, HORAE_STORE_FAILED, (hr_advice){.no_retry = true}, now);
    return false;
}

static hr_plan record(hr_series *series, hr_write *write, const hr_event *ran, int error)
{
    const hr_plan plan = hr_series_step(series, ran);
    write->progress.crashes = 0;
    write->progress.last_error = error;
    write_down(series, write, ran->at.now);
    if (ran->advice.no_retry && !hr_trigger_is_series(&series->trigger))
        write->reason = "it failed, and its handler asked for no retry";
    return plan;
}

int64_t hr_claim_end(hr_claim *claim, horae_status status, int error, hr_advice advice, int64_t now)
{
    const hr_event ran = {.kind = HR_RAN, .at = {.now = now}, .status = status, .advice = advice};
    claim->failure = record(&claim->series, &claim->write, &ran, error).failed_tick ? error : 0;
    return claim->series.state == HR_BETWEEN_ATTEMPTS ? claim->series.retry_at - now : HR_GIVE_UP;
}

hr_write hr_claim_completion(const hr_claim *claim, int64_t now)
{
    hr_series series = claim->series; /* a run's end takes no reference, and drops none */
    hr_write write = claim->write;
    record(&series, &write, &(hr_event){.kind = HR_RAN, .at = {.now = now}}, 0);
    return write;
}
