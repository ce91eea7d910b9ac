/* Each seed plays a bad day, and then checks that the replicas recover, in time.
 *
 * HORAE_SEED is the first seed, and HORAE_SOAK_SEEDS how many to play. */
#include "tests/store/simulation/simulation.h"

enum { QUICK_SEEDS = 6, STEPS = 1500, MOST_STEPS_AT_ONE_TIME = 100000 };

enum { MOST_CRASHERS = 12, MOST_LEASES_TO_DIE = 17 };

static uint64_t first_seed, seed_count;

#define YEAR (365 * 86400 * HR_SECOND)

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

static bool has_room_for(const process *self)
{
    const hr_replica *const own = &self->replica;
    return self->frozen_until <= world_now() && !hr_replica_is_barred(own) &&
           hr_count_in(own->counts, HR_HELD_STATES) < hr_replica_capacity(own);
}

static void require_no_job_waits_in_vain(void)
{
    for (const process *each = processes; each < processes + PROCESSES; each++) {
        if (!has_room_for(each))
            continue;
        EACH_ROW (row) {
            const bool lapsed = row->state == HORAE_STORED_RUNNING && row->due <= world_time();
            require(!(lapsed || is_claimable(row)) || !process_would_take(each, row->job),
                    "job %d can start, and a replica with a free slot leaves it waiting",
                    number_of(row->job));
        }
    }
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

/* A `last` job is not counted while it waits for members. Those are, unless they are dead. */
static const model_job *job_to_run(void)
{
    EACH_ROW (row)
        if (row->state != HORAE_STORED_DEAD && !recurs(row->job) &&
            (row->state == HORAE_STORED_RUNNING || !waits_for_members(row->job)))
            return row->job;
    return NULL;
}

static void drain(int leases)
{
    while (job_to_run()) {
        require(leases-- > 0, "job %d is stranded", number_of(job_to_run()));
        pass(LEASE, true);
    }
}

/* ---- the bad day ---- */

static int64_t some_ms(int64_t most)
{
    return roll(most) * HR_MS;
}

static int some_kind(void)
{
    return roll(3) ? (int)roll(world.kind_count) : PLAIN;
}

static int some_key(void)
{
    return 1 + (int)roll(ONE_OFF_KEYS);
}

static short some_priority(void)
{
    return (short)(roll(2) ? 0 : roll(5) - 2);
}

/* A job of that kind, which is plain at least a third of the time. */
static model_job some_place(int kind)
{
    model_job job = {.kind = kind};
    if (roll(3) == 0)
        return job;
    job.priority = some_priority();
    job.group = roll(2) ? (int)roll(GROUPS) : 0;
    job.last = job.group && job.group != HOST && roll(4) == 0;
    job.order = job.last || roll(3) == 0 ? 0 : (int)roll(ORDERS);
    return job;
}

static void put_at_random(void)
{
    static const behaviour behaviours[] = {SUCCEEDS,     SUCCEEDS,       SUCCEEDS,   FAILS_ONCE,
                                           ALWAYS_FAILS, COMMITS_ITSELF, ADDS_MEMBER};
    static const way_to_put keyed[] = {REPLACING, REPLACING,      KEEPING,
                                       UPDATING,  IN_TRANSACTION, ROLLING_BACK};
    static const way_to_put unkeyed[] = {REPLACING, BY_INSERT, BY_INSERT, IN_TRANSACTION};
    model_job job = some_place(some_kind());
    job.key = roll(2) ? some_key() : 0;
    job.does = behaviours[roll(COUNT_OF(behaviours))];
    job.duration = some_ms(roll(3) ? 100 : 10000);
    job.delay = roll(3) ? 0 : some_ms(10000);
    if (roll(30) == 0 && day.crashers++ < 2) {
        job.does = CRASHES;
        job.duration = some_ms(1000);
    }
    put_by(job.key ? keyed[roll(COUNT_OF(keyed))] : unkeyed[roll(COUNT_OF(unkeyed))], job);
}

/* Tiny jobs, so that replicas prefetch. If their handlers share a group, they are of both kinds. */
static void put_burst(void)
{
    const int kind = (int)roll(world.kind_count);
    const int partner = kind == LEFT || kind == PING ? kind + 1 : kind;
    const bool mixed = roll(3) == 0;
    for (int64_t left = roll(40); left > 0; left--) {
        model_job job = {.kind = roll(2) ? kind : partner};
        job = mixed ? some_place(job.kind) : job;
        job.does = roll(20) ? SUCCEEDS : FAILS_ONCE;
        put(job);
    }
}

static void deploy(void)
{
    model_job schedules[KEYS - FIRST_SCHEDULE_KEY];
    size_t count = 0;
    for (int key = FIRST_SCHEDULE_KEY; key < KEYS; key++) {
        model_job job = {.kind = OTHER, .key = key, .duration = some_ms(2000)};
        job.does = roll(4) ? SUCCEEDS : FAILS_ONCE;
        job.cron = key == FIRST_SCHEDULE_KEY ? "*/10 * * * * *" : NULL;
        job.period = job.cron ? 0 : (roll(4) ? 9 : 11) * HR_SECOND;
        job.priority = (short)(roll(4) == 0);
        job.group = key == KEYS - 1 ? HOST : 0;
        if (roll(3))
            schedules[count++] = job;
    }
    set_schedules(schedules, count);
}

static void change_rule(void)
{
    const int rule = roll(3) ? rule_of_group(1 + (int)roll(GROUPS - 1)) : some_kind();
    const int64_t change = roll(8);
    horae_limits limits = {.limit = (unsigned)roll(4)};
    limits.interval = horae_ms(roll(3) * 200);
    limits.burst = limits.interval.ns ? 1 + (unsigned)roll(3) : 0;
    if (change == 0)
        rules_pause(rule, HORAE_FOREVER);
    else if (change <= 2)
        rules_pause(rule, horae_ms(1 + roll(8000)));
    else if (change <= 4)
        rules_resume(rule);
    else
        rules_set_limits(rule, limits);
}

/* NULL if the table has no job in that state. */
static model_job *some_job(horae_stored_state state)
{
    model_job *chosen = NULL;
    int seen = 0;
    EACH_ROW (row)
        if (row->state == state && roll(++seen) == 0)
            chosen = row->job;
    return chosen;
}

static void meddle(void)
{
    const int64_t choice = roll(12);
    model_job *const job = some_job((horae_stored_state)roll(3));
    if (choice < 5)
        change_rule();
    else if (choice == 5)
        deploy();
    else if (choice <= 7 && job && job->key && job->key <= ONE_OFF_KEYS)
        cancel_key(job->kind, job->key);
    else if (choice <= 7)
        cancel_key(PLAIN, some_key());
    else if (choice == 8 && job && !recurs(job))
        remove_job(job);
    else if (job)
        retry_job(job);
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
            !day.ahead && sql_integer("SELECT max(written) FROM (SELECT written FROM horae_jobs"
                                      " UNION ALL SELECT written FROM horae_rules)") >
                              world_time() + YEAR / 2 / HR_US;
    }
}

static void take_step(void)
{
    process *const chosen = &processes[roll(world.live)];
    const int64_t step = roll(100);
    if (step < 44)
        process_poll(chosen);
    else if (step < 72)
        process_work(chosen);
    else if (step < 84)
        world_advance_to(world_now() + some_ms(roll(8) ? 20 : 1000));
    else if (step < 92)
        put_at_random();
    else if (step < 95)
        meddle();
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
    day.rate = put((model_job){
        .kind = PLAIN, .key = RATE_KEY, .duration = 900 * HR_MS, .period = 5 * HR_SECOND});
    day.cron = put((model_job){
        .kind = PLAIN, .key = CRON_KEY, .duration = 900 * HR_MS, .cron = "*/6 * * * * *"});
    world_back_up();
    for (int i = 0; i < STEPS; i++)
        take_step();
    if (day.ahead)
        toggle_clock();
}

/* ---- what must hold afterwards ---- */

static void schedules_run(void)
{
    const model_job *scheduled[KEYS];
    int before[KEYS];
    for (int key = FIRST_SCHEDULE_KEY; key < KEYS; key++) {
        scheduled[key] = model_find(OTHER, key, HAS_ROW);
        before[key] = scheduled[key] ? scheduled[key]->starts : 0;
    }
    for (int key = FIRST_SCHEDULE_KEY, leases = 20; key < KEYS; key++) {
        while (scheduled[key] && scheduled[key]->stored.place == HAS_ROW &&
               scheduled[key]->starts == before[key]) {
            require(leases-- > 0, "job %d recurs, and is stranded", number_of(scheduled[key]));
            pass(LEASE, true);
        }
    }
}

/* Faults may have marked a healthy job dead. The others that are dead hold up a `last` job. */
static void clear_the_dead(void)
{
    EACH_JOB (job) {
        const table_row *const row = table_row_of(job);
        if (row && row->state == HORAE_STORED_DEAD && !should_end_dead(job))
            retry_job(job);
        else if (row && row->state == HORAE_STORED_DEAD && job->group && !job->last)
            remove_job(job);
    }
}

static bool has_unfinished_last_job(void)
{
    EACH_ROW (row)
        if (row->job->last && row->state != HORAE_STORED_DEAD)
            return true;
    return false;
}

static void drain_with_last_jobs(void)
{
    do {
        clear_the_dead();
        drain(200);
    } while (has_unfinished_last_job());
}

/* The limits, the rates and the pauses that end by themselves stay in force until it has. */
static void everything_drains(void)
{
    world.calm = true;
    rules_end_endless_pauses();
    pass(3 * LEASE, false); /* for the frozen to thaw, and to notice the clock */
    if (day.unseen) {       /* it takes a routine repair */
        pass(125 * LEASE, false);
        hint_all();
        pass(3 * LEASE, false);
    }
    drain(200);
    schedules_run();
    set_schedules(NULL, 0);
    drain_with_last_jobs();
    model_audit();
    for (int rule = 0; rule < RULES; rule++)
        if (rule != rule_of_group(0))
            rules_set_limits(rule, (horae_limits){0});
}

static void require_start(const model_job *job, int64_t after)
{
    require(job->starts > 0 && job->first_start == job->put_at + after,
            "job %d should start after %" PRId64 " ms, and took %" PRId64, number_of(job),
            after / HR_MS, job->starts > 0 ? (job->first_start - job->put_at) / HR_MS : -1);
}

static void jobs_start_on_time(void)
{
    pass(6 * LEASE, true); /* a recurring job may have been put off as a suspect */
    const int rate_before = day.rate->starts, cron_before = day.cron->starts;
    const model_job *const first = &jobs[job_count];
    for (int kind = 0; kind < world.kind_count; kind++) {
        const short priority = some_priority();
        put((model_job){.kind = kind, .priority = priority, .delay = some_ms(20000)});
    }
    pass(30 * HR_SECOND, true);
    for (const model_job *job = first; job < jobs + job_count; job++) {
        require_start(job, job->delay);
        require(job->starts == 1, "job %d ran twice", number_of(job));
    }
    require(day.rate->starts == rate_before + 6 && day.cron->starts == cron_before + 5,
            "a recurring job is stranded, or off its schedule");
}

/* Puts three jobs like that one, of any kinds unless a kind's rule is what holds them up. They must
 * start at those seconds, and a `last` job once they have all ended. */
static void start_at(model_job like, bool any_kind, const int seconds[3])
{
    const model_job *three[3];
    like.duration = HR_SECOND;
    like.priority = some_priority();
    for (size_t i = 0; i < COUNT_OF(three); i++) {
        like.kind = any_kind ? (int)roll(world.kind_count) : OTHER;
        three[i] = put_by(roll(2) ? REPLACING : BY_INSERT, like);
    }
    const model_job *const last =
        put((model_job){.kind = some_kind(), .group = like.group, .last = true});
    pass((seconds[2] + 2) * HR_SECOND, true);
    int64_t waits = 0;
    for (size_t i = 0; i < COUNT_OF(three); i++) {
        if (like.order || !any_kind)
            require_start(three[i], seconds[i] * HR_SECOND);
        waits += three[i]->first_start - three[i]->put_at - seconds[i] * HR_SECOND;
    }
    require(waits == 0, "jobs that a group's rule held up did not start on time");
    require_start(last, (seconds[2] + 1) * HR_SECOND);
}

static void held_jobs_start_on_time(void)
{
    const model_job member = {.group = IMPORT};
    const bool by_group = roll(2);
    const int rule = by_group ? rule_of_group(IMPORT) : OTHER;
    start_at((model_job){.group = IMPORT, .order = 1}, true, (int[]){0, 1, 2});
    rules_set_limits(rule, (horae_limits){.limit = 1});
    start_at(member, by_group, (int[]){0, 1, 2});
    rules_pause(rule, horae_seconds(2));
    start_at(member, by_group, (int[]){2, 3, 4});
    rules_set_limits(rule, (horae_limits){.interval = horae_seconds(1), .burst = 1});
    start_at(member, by_group, (int[]){0, 1, 2});
    rules_set_limits(rule, (horae_limits){0});
}

static void long_jobs_resume_after_kills(void)
{
    const model_job *added[2];
    for (size_t i = 0; i < COUNT_OF(added); i++)
        added[i] = put((model_job){.kind = PLAIN, .duration = 20 * LEASE});
    pass(HR_SECOND, true);
    for (int kills = 1; kills <= 2; kills++) {
        for (int i = 0; i < world.live; i++)
            process_kill(&processes[i]);
        pass(kills == 1 ? LEASE : 3 * LEASE, true);
        for (size_t i = 0; i < COUNT_OF(added); i++)
            require(added[i]->starts == kills + 1, "a healthy job is not running again");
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
    const model_job *added[MOST_CRASHERS];
    for (int i = 0; i < count; i++) {
        added[i] = put(
            (model_job){.kind = PLAIN, .does = CRASHES, .duration = some_ms(LEASE / HR_MS / 2)});
        pass(some_ms(8 * LEASE / HR_MS), true);
    }
    pass(MOST_LEASES_TO_DIE * LEASE, true);
    for (int i = 0; i < count; i++)
        require(added[i]->crashes <= 5 && added[i]->condemned_at != 0 &&
                    added[i]->condemned_at - added[i]->first_start <= MOST_LEASES_TO_DIE * LEASE,
                "a crasher ran %d times, and was dead after %" PRId64 " leases", added[i]->crashes,
                (added[i]->condemned_at - added[i]->first_start) / LEASE);
}

static void begin(uint64_t seed, int live, int kind_count)
{
    world_begin(seed);
    world.kind_count = kind_count;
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
        begin(first_seed + i, (first_seed + i) % 3 ? PROCESSES : 1,
              (first_seed + i) % 2 ? KINDS : SOLO);
        play_bad_day();
        everything_drains();
        jobs_start_on_time();
        held_jobs_start_on_time();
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
        begin(first_seed + i, 1, SOLO);
        world.calm = true;
        for (int neighbours = 0; neighbours < 2; neighbours++)
            put((model_job){.kind = PLAIN, .duration = 150 * LEASE});
        if ((first_seed + i) % 2)
            prompt_crashers_die(MOST_CRASHERS);
        else
            put((model_job){.kind = PLAIN, .does = CRASHES, .duration = 10 * LEASE});
        drain(2000);
        end();
    }
}

static void put_for_ordered_group(void)
{
    model_job job = {.kind = SOLO + (int)roll(3), .does = roll(60) ? SUCCEEDS : FAILS_ONCE};
    job.delay = roll(2) ? 0 : some_ms(100);
    job.duration = roll(20) ? 0 : some_ms(400);
    put(job);
}

static void require_starts_as_due(void)
{
    EACH_JOB (one)
        EACH_JOB (other)
            require(world_group_of(one->kind) != world_group_of(other->kind) || one->kind < SOLO ||
                        one > other ||
                        (one->put_at + one->delay <= other->put_at + other->delay) ==
                            (one->rank <= other->rank),
                    "jobs %d and %d did not start as they fell due", number_of(one),
                    number_of(other));
}

/* Only one process takes part, and it is slow at times, so it gives claims back. Most of its slots
 * are busy, so a batch may take only some of each kind's jobs. */
static void ordered_groups_start_jobs_as_they_fell_due(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < seed_count; i++) {
        begin(first_seed + i, 1, KINDS);
        world.calm = true;
        for (int64_t busy = hr_replica_capacity(&processes[0].replica) - 2 - roll(4); busy > 0;
             busy--)
            put((model_job){.kind = PLAIN, .duration = 2 * LEASE});
        for (int step = 0; step < STEPS; step++) {
            const int64_t choice = roll(100);
            if (choice < 40)
                process_poll(&processes[0]);
            else if (choice < 80)
                process_work(&processes[0]);
            else if (choice < 86)
                world_advance_to(world_now() + some_ms(roll(6) ? 3 : 400));
            else
                put_for_ordered_group();
            check_all();
        }
        drain(100);
        require_starts_as_due();
        end();
    }
}

/* Few jobs, all of one ordered group, and all caught up with one another. */
static void an_ordered_group_never_waits_for_itself(void **state)
{
    (void)state;
    static const behaviour behaviours[] = {SUCCEEDS, FAILS_ONCE, ALWAYS_FAILS, ADDS_MEMBER};
    for (uint64_t i = 0; i < seed_count; i++) {
        begin(first_seed + i, (first_seed + i) % 3 ? 1 : PROCESSES, KINDS);
        world.calm = true;
        for (int round = 0; round < 40; round++) {
            model_job job = {.kind = SOLO + (int)roll(3), .duration = some_ms(50)};
            job.does = behaviours[roll(COUNT_OF(behaviours))];
            job.last = roll(2);
            job.group = job.last || roll(2) ? IMPORT : 0;
            job.order = !job.last && roll(2);
            put(job);
            pass(some_ms(1000), true);
            if (roll(2))
                clear_the_dead();
            if (roll(4) == 0)
                drain(20);
        }
        drain_with_last_jobs();
        end();
    }
}

/* Keyed jobs are replaced and cancelled as they run, so orders and groups often have a job that was
 * put behind a run, and is in no row of its own. */
static void jobs_behind_runs_keep_their_places(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < seed_count; i++) {
        begin(first_seed + i, PROCESSES, SOLO);
        world.calm = true;
        for (int round = 0; round < 100; round++) {
            model_job job = {.key = (int)roll(3), .does = roll(4) ? SUCCEEDS : FAILS_ONCE};
            job.duration = some_ms(job.key ? 3000 : 100);
            job.last = roll(3) == 0;
            job.group = job.last || roll(3) == 0 ? IMPORT : 0;
            job.order = !job.last && roll(2);
            put_by(job.key ? (way_to_put)roll(UPDATING + 1) : REPLACING, job);
            pass(some_ms(600), true);
            if (roll(4) == 0)
                cancel_key(PLAIN, 1 + (int)roll(2));
            if (roll(25) == 0)
                process_kill(&processes[roll(PROCESSES)]);
        }
        drain_with_last_jobs();
        end();
    }
}

int main(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* these two only save time */
    sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
    first_seed = number_from("HORAE_SEED", 1);
    seed_count = number_from("HORAE_SOAK_SEEDS", QUICK_SEEDS);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replicas_recover_from_a_bad_day),
        cmocka_unit_test(long_jobs_outlive_the_crashers_beside_them),
        cmocka_unit_test(ordered_groups_start_jobs_as_they_fell_due),
        cmocka_unit_test(an_ordered_group_never_waits_for_itself),
        cmocka_unit_test(jobs_behind_runs_keep_their_places),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
