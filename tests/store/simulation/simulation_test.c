/* Each seed plays a bad day, and then checks that the replicas recover, in time.
 *
 * HORAE_SEED is the first seed, and HORAE_SOAK_SEEDS how many to play. */
#include "tests/store/simulation/simulation.h"

enum { QUICK_SEEDS = 16, STEPS = 1500, MOST_STEPS_AT_ONE_TIME = 100000 };

enum { MOST_CRASHERS = 12, MOST_LEASES_TO_DIE = 17 };

static uint64_t first_seed, seed_count;

#define YEAR (365 * 86400 * HR_SECOND)

static const char *const keys[] = {"a", "b", "c"};

static struct {
    model_job *rate, *cron;
    bool ahead;  /* the wall clock is a year ahead */
    bool unseen; /* no replica could know that the table has times from such a clock */
    int crashers;
} day;

/* ---- letting time pass, with every process prompt ---- */

static void check_all(void)
{
    for (int i = 0; i < PROCESSES; i++)
        process_check(&processes[i]);
}

static void come_to_rest(void)
{
    int steps = 0;
    for (bool busy = true; busy; check_all()) {
        busy = false;
        const int64_t first = roll(PROCESSES);
        for (int i = 0; i < PROCESSES; i++) {
            process *const each = &processes[(first + i) % PROCESSES];
            busy |= process_poll(each);
            busy |= process_work(each);
        }
        require(++steps < MOST_STEPS_AT_ONE_TIME, "the replicas never come to rest");
    }
}

static bool has_free_slot(const process *self)
{
    const hr_replica *const own = &self->replica;
    return self->frozen_until <= world_now() && !hr_replica_is_barred(own) &&
           hr_count_in(own->counts, HR_HELD_STATES) < hr_replica_slots(own);
}

static void require_no_job_waits_in_vain(void)
{
    bool has_room = false;
    for (int i = 0; i < PROCESSES; i++)
        has_room |= has_free_slot(&processes[i]);
    require(!has_room || sql_integer("SELECT count(*) FROM horae_jobs WHERE kind = 'plain' AND "
                                     "state <> 'dead' AND due <= %" PRId64,
                                     hr_clock_wall(world.clock) / HR_US) == 0,
            "a job is due, and a replica with a free slot leaves it waiting");
}

/* If `punctual`, no job may be late meanwhile. */
static void pass(int64_t duration, bool punctual)
{
    const int64_t until = world_now() + duration;
    for (come_to_rest(); world_now() < until; come_to_rest()) {
        if (punctual)
            require_no_job_waits_in_vain();
        int64_t next = until;
        for (int i = 0; i < PROCESSES; i++)
            next = hr_min(next, process_next_time(&processes[i]));
        world_advance_to(hr_max(next, world_now() + HR_US));
    }
}

static void drain(int leases)
{
    while (count_jobs("state <> 'dead' AND cron IS NULL AND period IS NULL") > 0) {
        require(leases-- > 0, "a job is stranded");
        pass(LEASE, true);
    }
}

/* ---- the bad day ---- */

static int64_t some_ms(int64_t most)
{
    return roll(most) * HR_MS;
}

static void put_at_random(void)
{
    static const behaviour behaviours[] = {SUCCEEDS,   SUCCEEDS,     SUCCEEDS,      SUCCEEDS,
                                           FAILS_ONCE, ALWAYS_FAILS, COMMITS_ITSELF};
    model_job job = {.kind = kinds[roll(2) ? 0 : 1 + roll(2)]};
    job.key = roll(2) ? keys[roll(COUNT_OF(keys))] : NULL;
    job.does = behaviours[roll(COUNT_OF(behaviours))];
    job.duration = some_ms(roll(3) ? 100 : 10000);
    job.delay = roll(3) ? 0 : some_ms(10000);
    if (roll(30) == 0 && day.crashers++ < 2)
        job = (model_job){.kind = job.kind, .does = CRASHES, .duration = some_ms(1000)};
    model_put(job);
}

static void put_burst(void)
{
    const char *const kind = kinds[roll(COUNT_OF(kinds))];
    for (int64_t left = roll(40); left > 0; left--)
        model_put((model_job){.kind = kind});
}

static void toggle_clock(void)
{
    bool seen = false;
    for (int i = 0; i < PROCESSES; i++)
        seen |= processes[i].batcher.clock_offset == hr_clock_offset(world.clock);
    day.unseen |= day.ahead && !seen;
    world_step_wall(day.ahead ? -YEAR : YEAR);
    day.ahead = !day.ahead;
}

static void strike(process *victim)
{
    const int64_t fault = roll(8);
    if (fault == 0) {
        process_kill(victim);
    } else if (fault == 1) {
        victim->frozen_until = world_now() + some_ms(2 * LEASE / HR_MS);
    } else if (fault <= 3) {
        victim->replica.closing = true;
    } else if (fault <= 5) {
        toggle_clock();
    } else if (fault == 6) {
        world_back_up();
    } else {
        world_restore();
        day.unseen |=
            !day.ahead && column("max(written)") > (hr_clock_wall(world.clock) + YEAR / 2) / HR_US;
    }
}

static void take_step(void)
{
    process *const chosen = &processes[roll(world.live)];
    const int64_t step = roll(100);
    if (step < 44)
        process_poll(chosen);
    else if (step < 74)
        process_work(chosen);
    else if (step < 86)
        world_advance_to(world_now() + some_ms(roll(8) ? 20 : 1000));
    else if (step < 94)
        put_at_random();
    else if (step < 95)
        model_cancel(kinds[0], keys[roll(COUNT_OF(keys))]);
    else if (step < 96)
        pass(some_ms(3000), false);
    else if (step < 97 && roll(3) == 0)
        put_burst();
    else if (step >= 98)
        strike(chosen);
    check_all();
}

static void play_bad_day(void)
{
    day.rate = model_put((model_job){
        .kind = kinds[0], .key = "rate", .duration = 900 * HR_MS, .period = 5 * HR_SECOND});
    day.cron = model_put((model_job){
        .kind = kinds[0], .key = "cron", .duration = 900 * HR_MS, .cron = "*/6 * * * * *"});
    world_back_up();
    for (int i = 0; i < STEPS; i++)
        take_step();
    if (day.ahead)
        toggle_clock();
}

/* ---- what must hold afterwards ---- */

static void everything_drains(void)
{
    world.calm = true;
    pass(3 * LEASE, false); /* for the frozen to thaw, and to notice the clock */
    if (day.unseen) {       /* it takes a routine repair */
        pass(125 * LEASE, false);
        hint_all();
        pass(3 * LEASE, false);
    }
    drain(100);
    model_revive_healthy();
    drain(100);
    model_audit();
}

static void jobs_start_on_time(void)
{
    pass(6 * LEASE, true); /* a recurring job may have been put off as a suspect */
    const int rate_before = day.rate->starts, cron_before = day.cron->starts;
    const model_job *put[COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        put[i] = model_put((model_job){.kind = kinds[i], .delay = some_ms(20000)});
    pass(30 * HR_SECOND, true);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        require(put[i]->starts == 1 && put[i]->first_start == put[i]->put_at + put[i]->delay,
                "a job of kind %s did not start on time", kinds[i]);
    require(day.rate->starts == rate_before + 6 && day.cron->starts == cron_before + 5,
            "a recurring job is stranded, or off its schedule");
}

static void long_jobs_resume_after_kills(void)
{
    const model_job *put[2];
    for (size_t i = 0; i < COUNT_OF(put); i++)
        put[i] = model_put((model_job){.kind = kinds[0], .duration = 20 * LEASE});
    pass(HR_SECOND, true);
    for (int kills = 1; kills <= 2; kills++) {
        for (int i = 0; i < world.live; i++)
            process_kill(&processes[i]);
        pass(kills == 1 ? LEASE : 3 * LEASE, true);
        for (size_t i = 0; i < COUNT_OF(put); i++)
            require(put[i]->starts == kills + 1, "a healthy job is not running again");
    }
    for (int i = 0; i < world.live; i++)
        processes[i].replica.closing = true;
    pass(HR_SECOND, false);
    require(count_jobs("state <> 'dead' AND key IS NULL AND crashes <> 0") == 0,
            "a clean close has not ended a row of crashes");
}

/* They arrive one after another. Each runs five times, and is then dead. */
static void prompt_crashers_die(int count)
{
    const model_job *put[MOST_CRASHERS];
    for (int i = 0; i < count; i++) {
        put[i] = model_put(
            (model_job){.kind = kinds[0], .does = CRASHES, .duration = some_ms(LEASE / HR_MS / 2)});
        pass(some_ms(8 * LEASE / HR_MS), true);
    }
    pass(MOST_LEASES_TO_DIE * LEASE, true);
    for (int i = 0; i < count; i++)
        require(put[i]->crashes <= 5 && put[i]->condemned_at != 0 &&
                    put[i]->condemned_at - put[i]->first_start <= MOST_LEASES_TO_DIE * LEASE,
                "a crasher ran %d times, and was dead after %" PRId64 " leases", put[i]->crashes,
                (put[i]->condemned_at - put[i]->first_start) / LEASE);
}

static void begin(uint64_t seed, int live)
{
    world_begin(seed);
    model_reset();
    memset(&day, 0, sizeof day);
    world.live = live;
    for (int i = 0; i < PROCESSES; i++) {
        process_start(&processes[i]);
        processes[i].frozen_until = i < live ? HR_AT_ONCE : HR_NEVER;
    }
}

static void end(void)
{
    model_audit();
    for (int i = 0; i < PROCESSES; i++)
        process_end(&processes[i]);
    world_end();
}

static void replicas_recover_from_a_bad_day(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < seed_count; i++) {
        begin(first_seed + i, (first_seed + i) % 3 ? PROCESSES : 1);
        play_bad_day();
        everything_drains();
        jobs_start_on_time();
        long_jobs_resume_after_kills();
        prompt_crashers_die(2);
        drain(60);
        end();
    }
}

/* With one replica, every crash takes the long jobs with it. */
static void long_jobs_outlive_the_crashers_beside_them(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < (seed_count + 7) / 8; i++) {
        begin(first_seed + i, 1);
        world.calm = true;
        for (int neighbours = 0; neighbours < 2; neighbours++)
            model_put((model_job){.kind = kinds[0], .duration = 150 * LEASE});
        if ((first_seed + i) % 2)
            prompt_crashers_die(MOST_CRASHERS);
        else
            model_put((model_job){.kind = kinds[0], .does = CRASHES, .duration = 10 * LEASE});
        drain(2000);
        end();
    }
}

int main(void)
{
    first_seed = number_from("HORAE_SEED", 1);
    seed_count = number_from("HORAE_SOAK_SEEDS", QUICK_SEEDS);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replicas_recover_from_a_bad_day),
        cmocka_unit_test(long_jobs_outlive_the_crashers_beside_them),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
