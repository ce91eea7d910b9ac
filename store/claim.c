#include "store/claim.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "cron/cron.h"

hr_claim *hr_claim_new(hr_handler *handler, int64_t fence, const hr_value columns[])
{
    hr_claim *const claim = malloc(sizeof *claim + hr_job_size(columns));
    if (!claim)
        return NULL;
    const hr_claim initial = {.handler = handler,
                              .crashes = hr_crashes_from_column(columns[HR_COLUMN_CRASHES].integer),
                              .due = columns[HR_COLUMN_CLAIMED_DUE].integer,
                              .written = columns[HR_COLUMN_CLAIMED_WRITTEN].integer,
                              .saved_slot = columns[HR_COLUMN_SAVED_SLOT].integer,
                              .rescued = columns[HR_COLUMN_RESCUED].integer != 0,
                              .superseded = columns[HR_COLUMN_SUPERSEDED].integer != 0,
                              .write = {.id = columns[HR_COLUMN_ID].integer, .fence = fence}};
    memcpy(claim, &initial, sizeof initial); /* a series cannot be assigned to */
    char *space = claim->text;
    claim->info = hr_read_job(columns, &space);
    claim->info.state = HORAE_STORED_RUNNING;
    claim->info.due.unix_ns = hr_from_micros(claim->due);
    claim->progress = (hr_job_progress){.slot = columns[HR_COLUMN_SLOT].integer,
                                        .started = columns[HR_COLUMN_STARTED].integer,
                                        .attempts = claim->info.attempts,
                                        .missed = columns[HR_COLUMN_MISSED].integer,
                                        .crashes = columns[HR_COLUMN_CRASHES].integer,
                                        .streak = columns[HR_COLUMN_STREAK].integer,
                                        .last_error = claim->info.last_error};
    if (columns[HR_COLUMN_PAYLOAD].type == HR_NULL) /* it was too large to fetch */
        claim->info.job.size = SIZE_MAX;
    if (columns[HR_COLUMN_PERIOD].type != HR_NULL && columns[HR_COLUMN_PERIOD].integer == 0)
        claim->info.job.period = horae_ns(-1); /* so that it is refused, and not run as a one-off */
    return claim;
}

void hr_claim_free(hr_claim *claim)
{
    horae_future_release(claim->future);
    hr_series_discard(&claim->series);
    free(claim->reason);
    free(claim->explanation);
    free(claim);
}

/* ---- between a row and a series ---- */

/* Returns the job's jitter. It depends only on the handler's seed, and the job's kind and its key
 * or id, so that it is the same on every replica. */
static int64_t shift_of(const hr_claim *claim)
{
    const hr_handler *const handler = claim->handler;
    const horae_stored_job *const job = &claim->info.job;
    if (handler->jitter < HR_US)
        return 0;
    uint64_t state = hr_hash(handler->seed, job->kind);
    state = job->key ? hr_hash(state, job->key) : state + claim->info.id;
    return (int64_t)(hr_random(&state) % (uint64_t)(handler->jitter / HR_US)) * HR_US;
}

/* If every attempt at the current tick has snoozed, then `attempts` is still 0. The row then marks
 * that tick by negating `started`. */
static void restore(hr_claim *claim, const horae_cron *cron, int64_t now)
{
    const hr_handler *const handler = claim->handler;
    const hr_job_progress *const progress = &claim->progress;
    /* If a slot's run was lost with its process, the skip rule must not drop that slot as late. */
    const bool owed = hr_is_suspect(claim->crashes) && handler->late == HORAE_LATE_SKIP;
    hr_series_rules rules = {.cron = cron,
                             .period = claim->info.job.period.ns,
                             .shift = shift_of(claim),
                             .late = owed ? HORAE_LATE_MERGE : handler->late,
                             .backoff = handler->backoff,
                             .yields = handler->yields};
    rules.backoff.random += claim->info.id << 16 | (uint64_t)progress->attempts;
    const int64_t started = hr_from_micros(progress->started);
    const hr_saved_series saved = {.due = claim->info.due.unix_ns,
                                   .slot = hr_from_micros(progress->slot),
                                   .streak = (uint64_t)progress->streak,
                                   .has_tick = progress->attempts > 0 ||
                                               (started < 0 && progress->slot != 0),
                                   .attempts = (unsigned)progress->attempts,
                                   .started = started < 0 ? hr_subtract(0, started) : started,
                                   .missed = (uint64_t)progress->missed};
    hr_series_restore(&claim->series, &rules, &saved, now);
}

/* Returns NULL unless the series' fate makes its job dead. */
static const char *reason_for(hr_series_fate fate)
{
    switch (fate) {
    case HR_SERIES_OUT_OF_ATTEMPTS:
        return "it failed, and its retry policy gave up";
    case HR_SERIES_OUT_OF_TIME:
        return "it failed, and its total_timeout ran out";
    case HR_SERIES_ASKED_TOO_MUCH:
        return "it failed, and asked to wait for more than a day";
    case HR_SERIES_RAN_OUT:
        return "its cron has no fire time left";
    default:
        return NULL;
    }
}

/* Saves the series into the write. This sets every field but `crashes` and `last_error`. */
static void save(hr_external_series *series, hr_write *write, int64_t now)
{
    hr_saved_series saved;
    const hr_series_fate fate = hr_series_save(series, now, &saved);
    const int64_t started = hr_to_micros(saved.started);
    write->action = fate == HR_SERIES_GOES_ON     ? HR_REQUEUE
                    : fate == HR_SERIES_SUCCEEDED ? HR_DELETE
                                                  : HR_MARK_DEAD;
    write->reason = reason_for(fate);
    write->due = hr_to_micros(saved.due);
    write->as_of = now / HR_US;
    write->progress.slot = hr_to_micros(saved.slot);
    write->progress.started = saved.has_tick && saved.attempts == 0 ? -started : started;
    write->progress.attempts = saved.attempts;
    write->progress.missed = (int64_t)saved.missed;
    write->progress.streak = (int64_t)saved.streak;
}

/* ---- ending a claim ---- */

void hr_claim_give_back(hr_claim *claim, int64_t delay)
{
    hr_write *const write = &claim->write;
    write->action = HR_REQUEUE;
    write->due = delay > 0 ? claim->claimed_at + hr_to_micros(delay) : claim->due;
    write->as_of = claim->claimed_at;
    write->progress = claim->progress;
    write->run = (hr_run_record){0};
    write->ends_slot = false;
    if (delay > 0 && claim->info.job.cron && claim->progress.slot == 0)
        write->progress.slot = claim->due; /* until a cron's first run, only `due` has its slot */
}

void hr_claim_interrupt(hr_claim *claim)
{
    hr_claim_give_back(claim, 0);
    claim->write.progress.crashes = 0;
}

static void mark_dead(hr_claim *claim, int failure, const char *reason)
{
    hr_claim_give_back(claim, 0);
    claim->write.action = HR_MARK_DEAD;
    claim->write.reason = reason;
    claim->news.failure = failure;
}

/* A database takes only valid text, so other text is escaped as it is in the log. */
static char *copy_as_utf8(const char *text)
{
    if (hr_is_utf8(text))
        return strdup(text);
    char *const copy = malloc(HR_ESCAPED_SIZE(strlen(text)));
    if (copy)
        hr_escape(text, strlen(text), false, copy);
    return copy;
}

void hr_claim_keep_result(hr_claim *claim, const hr_attempt_result *result, int64_t lasted,
                          int64_t now)
{
    claim->result = *result;
    claim->began = now - lasted;
    claim->ended = now;
    claim->explanation = result->explanation ? copy_as_utf8(result->explanation) : NULL;
    claim->result.explanation = claim->explanation;
}

static hr_run_record record_of(const hr_claim *claim, const hr_attempt_result *result,
                               int64_t began, int64_t ended)
{
    const hr_handler *const handler = claim->handler;
    const bool failed = result->status != HORAE_OK;
    const bool recurs = hr_claim_recurs(claim);
    const bool kept = handler->keep_history > 0 && (failed || recurs || handler->records_successes);
    return (hr_run_record){.outcome = failed ? HR_RUN_FAILED : HR_RUN_SUCCEEDED,
                           .attempt = claim->attempt.plan.number,
                           .slot = hr_to_micros(claim->attempt.plan.tick),
                           .due = hr_claim_due_since(claim),
                           .started = began / HR_US,
                           .ended = ended / HR_US,
                           .explanation = failed ? result->explanation : NULL,
                           .expires = kept ? ended / HR_US + handler->keep_history : 0};
}

/* Whether a time, in microseconds, is further ahead than a recurring job's next slot could be. The
 * next slot of a cron that seldom fires may also count as far ahead. */
static bool is_far_ahead(const hr_claim *claim, int64_t time, int64_t now)
{
    const horae_stored_job *const job = &claim->info.job;
    const int64_t latest = hr_add(hr_add(now, job->period.ns), claim->handler->jitter);
    const int64_t slack = job->cron ? HR_LARGEST_ADJUSTMENT : 60 * HR_SECOND;
    return hr_from_micros(time) > hr_add(latest, slack);
}

/* The series holds its next slot in memory, where a repair of the table cannot reach it. If that
 * slot came from a clock that has since been corrected, the job starts afresh. */
static void forget_slot_if_ahead(const hr_claim *claim, hr_write *write, int64_t now)
{
    const horae_stored_job *const job = &claim->info.job;
    if (is_far_ahead(claim, job->cron ? claim->claimed_at : write->progress.slot, now)) {
        write->progress.slot = 0;
        write->due = hr_to_micros(hr_add(now, job->period.ns));
    }
}

static int64_t end_attempt(const hr_claim *claim, hr_external_series *series, hr_write *write,
                           const hr_attempt_result *result, int64_t now)
{
    const int64_t wait = hr_series_end(series, result->status, result->advice, now);
    write->progress.crashes = 0;
    write->progress.last_error = result->error;
    save(series, write, now);
    write->ends_slot = wait == HR_GIVE_UP && write->action == HR_REQUEUE;
    if (write->ends_slot)
        forget_slot_if_ahead(claim, write, now);
    return wait;
}

/* A snooze is not recorded as a failure, unless it causes the job or its slot to be given up. */
int64_t hr_claim_end(hr_claim *claim, int64_t now)
{
    const hr_attempt_result *const result = &claim->result;
    const int64_t wait = end_attempt(claim, &claim->series, &claim->write, result, now);
    if (wait == HR_GIVE_UP || !result->advice.snoozes)
        claim->write.run = record_of(claim, result, claim->began, claim->ended);
    if (wait == HR_GIVE_UP && result->status == HORAE_FAILED)
        claim->news.failure = result->error;
    if (result->advice.no_retry && !hr_claim_recurs(claim))
        claim->write.reason = "it failed, and its handler asked for no retry";
    return wait;
}

hr_write hr_claim_completion(const hr_claim *claim, int64_t lasted, int64_t now)
{
    const hr_attempt_result success = {.status = HORAE_OK};
    hr_external_series series;
    hr_series_duplicate(&series, &claim->series);
    hr_write write = {.id = claim->write.id,
                      .fence = claim->write.fence,
                      .run = record_of(claim, &success, now - lasted, now)};
    end_attempt(claim, &series, &write, &success, now);
    hr_series_discard(&series);
    return write;
}

/* ---- beginning one ---- */

/* Returns a reason to mark the job dead if another program gave `due` in the wrong unit, or else
 * NULL. The signs are that `due`, read as seconds or milliseconds, is in this century or the next,
 * and that the clock which wrote the row was past 2001. A put for a given time leaves `written` at
 * 0, and so is never refused.
 *
 * A claim changes `written`, so only a job's first claim can tell. Version 0.2 could give such a
 * job back before it was marked dead, and left HORAE_INVALID as its last error to mark it. */
static const char *check_unit(hr_claim *claim, int64_t now)
{
    const int64_t year_2001 = 1000000000; /* in seconds */
    hr_job_progress *const progress = &claim->progress;
    const bool marked = progress->attempts == 0 && progress->last_error == HORAE_INVALID;
    const int64_t written = marked ? now / HR_US : hr_min(claim->written, now / HR_US);
    if (claim->due < year_2001 || claim->due >= year_2001 * 10000 || written < year_2001 * 1000000)
        return NULL;
    progress->last_error = HORAE_INVALID;
    return claim->due < year_2001 * 100
               ? "its due seems to be in seconds, and must be in microseconds since 1970"
               : "its due seems to be in milliseconds, and must be in microseconds since 1970";
}

/* Marks the job dead because its cron is invalid. But if this machine only lacks the zone, the job
 * is given back, because another replica may have that zone. */
static void refuse_cron(hr_claim *claim, const horae_cron_error *error)
{
    const horae_stored_job *const job = &claim->info.job;
    if (!(claim->reason = strdup(error->message)))
        return;
    claim->news.lacks_zone = hr_cron_lacks_zone(job->cron, job->zone ? job->zone : "UTC");
    if (!claim->news.lacks_zone)
        mark_dead(claim, HORAE_INVALID, claim->reason);
}

/* Restores the series, and returns false if it cannot. The job is then marked dead if its row is
 * malformed, and is otherwise given back. */
static bool load(hr_claim *claim, int64_t now)
{
    const horae_stored_job *const job = &claim->info.job;
    const char *problem = hr_check_job(job);
    if (problem || (problem = check_unit(claim, now))) {
        mark_dead(claim, HORAE_INVALID, problem);
        return false;
    }
    horae_cron *cron = NULL;
    horae_cron_error error;
    const horae_status status = job->cron ? hr_parse_stored_cron(job, &cron, &error) : HORAE_OK;
    if (status == HORAE_OK)
        restore(claim, cron, now);
    else if (status == HORAE_INVALID)
        refuse_cron(claim, &error);
    horae_cron_destroy(cron);
    return status == HORAE_OK;
}

/* Gives up on a job that has crashed too often. A recurring job loses only its current slot. */
static void give_up_on_crasher(hr_claim *claim, const char *verdict, int64_t now)
{
    if (!hr_claim_recurs(claim)) {
        mark_dead(claim, HORAE_STORE_FAILED, verdict);
        return;
    }
    claim->result = (hr_attempt_result){.status = HORAE_FAILED,
                                        .error = HORAE_STORE_FAILED,
                                        .advice = {.no_retry = true},
                                        .explanation = verdict};
    claim->began = claim->ended = now;
    hr_claim_end(claim, now);
}

/* A job that was claimed while the clock was ahead has a slot from that clock. If its lease was
 * renewed after the correction, the repair of the table missed its row. So each claim checks its
 * own slot. An extra run also has a slot in the future, but that is always the job's next one, and
 * so is near. */
static void bring_slot_back(hr_claim *claim, int64_t now)
{
    if (claim->progress.attempts == 0 && is_far_ahead(claim, claim->progress.slot, now))
        claim->progress.slot = claim->info.job.cron ? claim->claimed_at + 1 : claim->due;
}

void hr_claim_begin(hr_claim *claim, int64_t now)
{
    claim->claimed_at = now / HR_US;
    if (!claim->superseded)
        bring_slot_back(claim, now);
    hr_claim_give_back(claim, 0);
    if (claim->superseded || !load(claim, now))
        return;
    const hr_beginning beginning = hr_series_begin(&claim->series, now, &claim->attempt.plan);
    const char *const verdict = hr_crashes_verdict(claim->crashes);
    if (beginning == HR_TICK_FAILED) {
        const int error = claim->info.last_error;
        claim->news.failure = error != 0 ? error : HORAE_STORE_FAILED;
    }
    if (claim->saved_slot != hr_to_micros(claim->attempt.plan.tick)) {
        claim->info.saved = NULL;
        claim->info.saved_size = 0;
    }
    claim->write.ends_slot = beginning == HR_TICK_FAILED;
    if (beginning != HR_ATTEMPT_BEGUN)
        save(&claim->series, &claim->write, now);
    else if (verdict)
        give_up_on_crasher(claim, verdict, now);
    else
        claim->write.action = HR_RENEW;
}
