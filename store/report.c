#include "store/report.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "futures/report.h"
#include "store/database.h"
#include "store/dispatch.h"

/* A failure, as the hook sees it. */
typedef struct {
    horae_run_info run;
    horae_stored_info job;
} failure;

static _Thread_local const failure *being_reported;

const horae_stored_info *horae_run_info_stored(const horae_run_info *run)
{
    if (!run)
        return NULL;
    if (being_reported && run->name == being_reported->run.name)
        return &being_reported->job;
    const hr_claim *const claim = hr_claim_of_attempt(hr_attempt_of_info(run));
    return claim ? &claim->info : NULL;
}

/* Logs a failure when there is no failure hook. For a recurring job that goes on, only the first
 * failure of a streak is logged. */
static void log_failure(const failure *self)
{
    enum { LONGEST_REASON = 300 };
    const horae_stored_info *const job = &self->job;
    const bool dead = job->state == HORAE_STORED_DEAD;
    if (!dead && self->run.streak > 1)
        return;
    char kind[HR_ESCAPED_SIZE(HORAE_STORE_MAX_KIND)];
    char reason[HR_ESCAPED_SIZE(LONGEST_REASON)];
    char error[32] = "";
    char cause[HR_CAUSE_SIZE];
    hr_escape(self->run.name, HORAE_STORE_MAX_KIND, true, kind);
    hr_escape(dead ? job->reason : "it goes on to its next slot", LONGEST_REASON, false, reason);
    if (!dead || job->attempts > 0)
        (void)snprintf(error, sizeof error, " (last error %d)", job->last_error);
    hr_write_cause(self->run.explanation, cause);
    hr_log("job %" PRIu64 " of kind \"%s\" %s: %s%s%s", job->id, kind, dead ? "is dead" : "failed",
           reason, error, cause);
}

static void report_failure(const hr_claim *claim)
{
    const hr_handler *const handler = claim->handler;
    const hr_write *const write = &claim->write;
    const bool dead = write->action == HR_MARK_DEAD;
    failure self = {.run = {.name = handler->kind,
                            .arg = handler->task.arg,
                            .error = claim->news.failure,
                            .streak = (uint64_t)hr_max(write->progress.streak, 1),
                            .due = claim->attempt.due,
                            .started = claim->attempt.started,
                            .explanation = claim->result.explanation},
                    .job = claim->info};
    self.job.state = dead ? HORAE_STORED_DEAD : HORAE_STORED_WAITING;
    self.job.reason = dead ? write->reason : NULL;
    self.job.last_error = (int)write->progress.last_error;
    self.job.attempts = (unsigned)write->progress.attempts;
    if (write->run.outcome != HR_NO_RUN)
        self.job.explanation = write->run.explanation;
    if (!dead)
        self.job.due.unix_ns = hr_from_micros(write->due);
    if (!self.job.job.payload) /* it was too large to fetch */
        self.job.job.size = 0;
    const failure *const outer = being_reported;
    being_reported = &self;
    if (!hr_report_external_failure(hr_store_of(claim)->options.scheduler, &self.run))
        log_failure(&self);
    being_reported = outer;
}

/* No lock held. */
static void tell(hr_attempt *attempt, const hr_attempt_result *result)
{
    (void)result;
    hr_claim *const claim = hr_claim_of_attempt(attempt);
    const hr_handler *const handler = claim->handler;
    const hr_news *const news = &claim->news;
    horae_store *const store = hr_store_of(claim);
    if (news->lacks_zone)
        hr_complain(&store->options, HORAE_INVALID,
                    "job %" PRIu64 " of kind %s is left to other replicas: %s", claim->info.id,
                    handler->kind, claim->reason);
    if (news->forgot_commit)
        hr_complain(
            &store->options, HORAE_STORE_FAILED,
            "job %" PRIu64
            " of kind %s has failed: its handler returned 0, but did not commit its completion",
            claim->info.id, handler->kind);
    if (news->retries)
        handler->on_retry(handler->task.arg, attempt->plan.number, claim->result.error,
                          horae_ns(news->wait));
    if (news->failure != 0)
        report_failure(claim);
    hr_lock(&store->lock);
    hr_replica_move(&store->replica, claim, HR_CLAIM_DONE, hr_clock_now(store->clock));
    hr_store_wake(store);
    hr_unlock(&store->lock);
}

/* Only the poller frees a claim, so it is still there when the scheduler has taken it. */
static void start_reports(horae_store *store, bool here)
{
    static const hr_attempt_ops ops = {.ended = tell};
    static const horae_task nothing_to_run = {.name = "horae-store"};
    hr_replica *const replica = &store->replica;
    while (replica->counts[HR_CLAIM_TO_REPORT] > 0) {
        hr_claim *const claim = hr_claim_of(replica->claims[HR_CLAIM_TO_REPORT].next);
        hr_attempt *const attempt = &claim->attempt;
        horae_future *future = NULL;
        hr_replica_move(replica, claim, HR_CLAIM_REPORTING, hr_clock_now(store->clock));
        hr_unlock(&store->lock);
        attempt->ops = &ops;
        attempt->task = &nothing_to_run;
        attempt->group = NULL;
        if (here || hr_schedule_attempt(store->options.scheduler, attempt, &future) != HORAE_OK)
            tell(attempt, NULL);
        hr_lock(&store->lock);
        claim->future = future;
    }
}

void hr_start_reports(horae_store *store)
{
    start_reports(store, false);
}

/* Takes the future of a report that is with the scheduler, for the caller to release. NULL if all
 * have been taken. */
static horae_future *take_report(horae_store *store)
{
    HR_EACH_CLAIM (claim, &store->replica, HR_CLAIM_REPORTING, HR_CLAIM_REPORTING) {
        horae_future *const future = claim->future;
        claim->future = NULL;
        if (future)
            return future;
    }
    return NULL;
}

void hr_finish_reports(horae_store *store)
{
    start_reports(store, true);
    for (horae_future *future; (future = take_report(store));) {
        hr_unlock(&store->lock);
        horae_future_cancel_if_waiting(future); /* that calls `tell` */
        horae_future_release(future);
        hr_lock(&store->lock);
    }
    while (store->replica.counts[HR_CLAIM_REPORTING] > 0)
        hr_wait_in(&store->sleeper, &store->lock, hr_until_on(store->clock, HR_NEVER));
}
