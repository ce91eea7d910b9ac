#include <stdio.h>
#include <stdlib.h>

#include "tests/store/simulation/simulation.h"

const char *const kinds[3] = {"plain", "left", "right"};

static model_job jobs[MOST_JOBS];
static int job_count, backed_up_count;

void model_reset(void)
{
    job_count = backed_up_count = 0;
}

static bool has_key(const model_job *job, const char *kind, const char *key)
{
    return key && job->key == key && job->kind == kind;
}

model_job *model_put(model_job job)
{
    char payload[16];
    assert_true(job_count < MOST_JOBS);
    const horae_stored_job stored = {.kind = job.kind,
                                     .key = job.key,
                                     .payload = payload,
                                     .size =
                                         (size_t)snprintf(payload, sizeof payload, "%d", job_count),
                                     .delay = horae_ns(job.delay),
                                     .cron = job.cron,
                                     .period = horae_ns(job.period)};
    assert_ok(horae_store_put(world.store, &stored, 1));
    for (int i = 0; i < job_count; i++)
        jobs[i].optional |= has_key(&jobs[i], job.kind, job.key);
    job.put_at = world_now();
    job.cancelled_at = HR_NEVER;
    jobs[job_count] = job;
    hint_all();
    return &jobs[job_count++];
}

void model_cancel(const char *kind, const char *key)
{
    horae_store_cancel(world.store, kind, key);
    for (model_job *job = jobs; job < jobs + job_count; job++) {
        if (has_key(job, kind, key)) {
            job->optional = true;
            job->cancelled_at = hr_min(job->cancelled_at, world_now());
        }
    }
    hint_all();
}

void model_note_backup(void)
{
    backed_up_count = job_count;
}

void model_note_restore(void)
{
    for (int i = 0; i < job_count; i++) {
        jobs[i].optional |= i >= backed_up_count;
        jobs[i].cancelled_at = HR_NEVER;
    }
}

model_job *model_job_of(const hr_claim *claim)
{
    return &jobs[strtol(claim->info.job.payload, NULL, 10)];
}

static int number_of(const model_job *job)
{
    return (int)(job - jobs);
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

void model_note_write(const hr_claim *claim, const hr_write *write)
{
    if (write->action == HR_MARK_DEAD && write->result == HR_WRITTEN)
        model_job_of(claim)->marked_dead = true;
}

void model_note_start(const hr_claim *claim)
{
    model_job *const job = model_job_of(claim);
    const int64_t now = world_now();
    const bool undisturbed = job->put_at > world.last_jump;
    if (job->starts++ == 0)
        job->first_start = now;
    require(!undisturbed || now >= job->put_at + job->delay, "job %d is early", number_of(job));
    require(!undisturbed || claim->claimed_at * HR_US - hr_clock_offset(world.clock) <=
                                hr_add(job->cancelled_at, HR_US),
            "job %d was claimed after it was cancelled, and ran", number_of(job));
    require(claim->attempt.plan.number <= MOST_ATTEMPTS, "job %d has too many attempts",
            number_of(job));
    for (int i = 0; i < PROCESSES && has_sound_lease(claim); i++)
        HR_EACH_CLAIM (other, &processes[i].replica, HR_LEASED_STATES)
            require(other == claim || model_job_of(other) != job || !has_sound_lease(other),
                    "job %d is under two leases", number_of(job));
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
    require(job->reports <= 1 || job->put_at <= world.last_jump, "job %d was reported twice",
            number_of(job));
}

static bool should_end_dead(const model_job *job)
{
    return job->does == ALWAYS_FAILS || job->does == CRASHES;
}

/* 0 unless it is dead. */
static int64_t id_if_dead(const model_job *job)
{
    return sql_integer(
        "SELECT id FROM horae_jobs WHERE state = 'dead' AND CAST(payload AS TEXT) = '%d'",
        number_of(job));
}

int model_revive_healthy(void)
{
    int count = 0;
    for (const model_job *job = jobs; job < jobs + job_count; job++) {
        const int64_t id = should_end_dead(job) ? 0 : id_if_dead(job);
        count += id != 0 && horae_store_retry(world.store, (uint64_t)id) == HORAE_OK;
    }
    hint_all();
    return count;
}

void model_audit(void)
{
    for (const model_job *job = jobs; job < jobs + job_count; job++) {
        if (job->optional)
            continue;
        const bool dead = id_if_dead(job) != 0;
        require(dead == should_end_dead(job), "job %d is %sdead", number_of(job),
                dead ? "" : "not ");
        require(dead || job->successes > 0, "job %d was acknowledged, and never succeeded",
                number_of(job));
    }
}
