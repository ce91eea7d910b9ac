#include <stdlib.h>

#include "tests/store/simulation/simulation.h"

const char *const kinds[KINDS] = {"plain", "other", "left", "right", "solo", "ping", "pong"};
const char *const keys[KEYS] = {NULL, "a", "b", "c", "rate", "cron", "s1", "s2", "s3"};
const char *const orders[ORDERS] = {NULL, "o1", "o2", "o3", "o4"};
const char *const groups[GROUPS] = {NULL, "import", "tenant", "host"};

model_job jobs[MOST_JOBS];
int job_count;

model_job *model_job_of(const hr_claim *claim)
{
    return &jobs[strtol(claim->info.job.payload, NULL, 10)];
}

model_job *model_find(int kind, int key, unsigned place)
{
    EACH_JOB (job)
        if (key && job->key == key && job->kind == kind && job->stored.place == place)
            return job;
    return NULL;
}

void model_vacate(model_job *job)
{
    model_job *const next = model_find(job->kind, job->key, BEHIND_RUN);
    job->stored.place = ABSENT;
    if (next)
        next->stored.place = HAS_ROW;
}

void model_note_backup(void)
{
    EACH_JOB (job) {
        job->backed_up = job->stored;
        job->in_backup.order = job->order;
        job->in_backup.group = job->group;
        job->in_backup.priority = job->priority;
        job->in_backup.last = job->last;
    }
}

void model_note_restore(void)
{
    EACH_JOB (job) {
        job->stored = job->backed_up;
        job->cancelled_at = HR_NEVER;
        job->optional |= job->stored.place == ABSENT && job->successes == 0;
        if (job->stored.place == ABSENT)
            continue;
        job->order = job->in_backup.order;
        job->group = job->in_backup.group;
        job->priority = job->in_backup.priority;
        job->last = job->in_backup.last;
    }
}

/* A jump can end a lease early, or forget it, and its holder does not know. */
static bool has_sound_lease(const hr_claim *claim)
{
    return hr_claim_is_in(claim, HR_LEASED_STATES) && claim->lease_ends > world_now() &&
           claim->lease_ends - LEASE > world.last_jump && !claim->completing;
}

void model_check_claim(const hr_claim *claim)
{
    const model_job *const job = model_job_of(claim);
    const bool renewed_since =
        has_sound_lease(claim) && claim->lease_ends - LEASE > job->cancelled_at;
    require(!renewed_since || job->put_at <= world.last_jump || claim->stop > HR_WITHDRAW,
            "job %d was cancelled, and its run is not asked to stop", number_of(job));
}

/* A job that is removed gives up its turn at once, while its run has yet to hear of that. */
static void check_apart(const model_job *job, const model_job *other)
{
    require(other != job, "job %d is under two leases", number_of(job));
    require(!job->order || other->order != job->order || job->removed || other->removed,
            "jobs %d and %d have one order, and run at once", number_of(job), number_of(other));
}

void model_note_start(const hr_claim *claim)
{
    model_job *const job = model_job_of(claim);
    const int64_t now = world_now();
    const bool undisturbed = job->put_at > world.last_jump;
    if (job->starts++ == 0) {
        job->first_start = now;
        job->rank = world.first_starts++;
    }
    require(!undisturbed || now >= job->put_at + job->delay, "job %d is early", number_of(job));
    require(!undisturbed || claim->claimed_at * HR_US - hr_clock_offset(world.clock) <=
                                hr_add(job->cancelled_at, HR_US),
            "job %d was claimed after it was cancelled, and ran", number_of(job));
    require(claim->attempt.plan.number <= MOST_ATTEMPTS, "job %d has too many attempts",
            number_of(job));
    require(job->overtakes != claim->write.fence, "job %d overtakes another in its ordered group",
            number_of(job));
    for (int i = 0; i < PROCESSES && has_sound_lease(claim); i++)
        HR_EACH_CLAIM (other, &processes[i].replica, HR_LEASED_STATES)
            if (other != claim && has_sound_lease(other))
                check_apart(job, model_job_of(other));
}

void model_note_failure(const hr_claim *claim)
{
    model_job *const job = model_job_of(claim);
    const bool for_crashes = claim->news.failure == HORAE_STORE_FAILED;
    require(claim->write.action != HR_MARK_DEAD || claim->maybe_written || job->marked_dead,
            "job %d was reported by a stale holder", number_of(job));
    job->reports += !for_crashes;
    if (for_crashes)
        job->condemned_at = world_now();
    require(for_crashes || job->does == ALWAYS_FAILS, "job %d was reported as failed",
            number_of(job));
    require(job->reports <= 1 + job->retries || job->put_at <= world.last_jump,
            "job %d was reported twice", number_of(job));
}

void model_audit(void)
{
    EACH_JOB (job) {
        if (job->optional)
            continue;
        const table_row *const row = table_row_of(job);
        const bool dead = row && row->state == HORAE_STORED_DEAD;
        require(dead == should_end_dead(job), "job %d is %sdead", number_of(job),
                dead ? "" : "not ");
        require(dead || job->successes > 0, "job %d was acknowledged, and never succeeded",
                number_of(job));
    }
}
