/* A round. Racers submit and meddle; the pool may be shut down under them, and is then destroyed
 * while they go on using its futures. The test's thread never submits: it evicts, so that a racer
 * who is blocked behind distant timers gets a slot. */
#include "tests/stress/ledger.h"

#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { RACERS = 4, MOST_ENTRIES = 2048, RETIRED = 1 << 30 };

round_state this_round;
atomic_uint_fast64_t submits_attempted;

static atomic_uint borrowers;
static atomic_bool destroyed, racers_stop, clock_stops;
static atomic_uint_fast64_t close_at;
static horae_stats last_stats;
static int loop_stops;

void describe_round(void)
{
    const round_plan *const plan = &this_round.plan;
    (void)fprintf(
        stderr,
        "timed %d, manual %d, driven %d, grows %d, queue %d, capacity %u, rejection %d, threads "
        "%u-%u, untimed block %d, closing %d, destruction %d; at submit %" PRIu64 " of %" PRIu64
        ", closing began %d, destroyed %d, terminated %d, entries %d\n",
        plan->timed, plan->manual, plan->driven, plan->grows, (int)plan->queue, this_round.capacity,
        (int)plan->rejection, this_round.core, this_round.max, this_round.blocks_for_ever,
        (int)this_round.closing, (int)plan->destruction, (uint64_t)this_round.attempts,
        plan->submits, this_round.closing_began, destroyed, this_round.terminated,
        this_round.entries);
}

/* ---- the pool's life ---- */

bool borrow_pool(void)
{
    unsigned seen = PEEK(borrowers);
    while (!(seen & RETIRED))
        if (atomic_compare_exchange_weak_explicit(&borrowers, &seen, seen + 1, memory_order_relaxed,
                                                  memory_order_relaxed))
            return true;
    return false;
}

void return_pool(void)
{
    atomic_fetch_sub_explicit(&borrowers, 1, memory_order_release); /* pairs with retire_pool */
}

void close_pool(void)
{
    if (this_round.closing == CLOSE_NEVER)
        return;
    POKE(this_round.closing_began, true);
    if (this_round.closing == CLOSE_SHUTDOWN || one_in(4))
        horae_executor_shutdown(this_round.pool);
    if (this_round.closing == CLOSE_SHUTDOWN_NOW)
        horae_executor_shutdown_now(this_round.pool);
    if (this_round.closing == CLOSE_TAKE_BACK)
        horae_executor_take_back(this_round.pool, take_entry_back, NULL);
}

void destroy_pool(void)
{
    /* A task that was to do this can be dropped by a shutdown before its time. */
    if (atomic_load(&borrowers) != RETIRED)
        return;
    POKE(this_round.closing_began, true);
    REQUIRE(!atomic_exchange(&destroyed, true));
    horae_executor_destroy(this_round.pool);
}

static void on_terminated(void *context)
{
    (void)context;
    last_stats = horae_executor_stats(this_round.pool);
    REQUIRE(!atomic_exchange(&this_round.terminated, true));
}

static void on_failure(void *context, const horae_run_info *run)
{
    (void)context;
    const entry *const record = run->arg;
    REQUIRE(is_series(record) && record->finishes == 0 && is_last_error(record, run->error));
}

static bool is_timer(const horae_run_info *run)
{
    return !run->arg && run->name && strcmp(run->name, "horae_timer") == 0;
}

static void before_run(void *context, const horae_run_info *run)
{
    (void)context;
    const entry *const record = run->arg;
    REQUIRE(run->due.ns <= run->started.ns && run->started.ns <= now_ns());
    if (is_timer(run))
        return;
    REQUIRE(!PEEK(record->running) && record->created <= run->started.ns);
    note_start(record, run->started.ns);
}

static void after_run(void *context, const horae_run_info *run)
{
    (void)context;
    const entry *const record = run->arg;
    REQUIRE(is_timer(run) ||
            (!PEEK(record->running) && record->finishes == 0 && is_last_error(record, run->error)));
    if (!run->explanation)
        return;
    REQUIRE(run->error != 0);
    REQUIRE(strcmp(run->explanation, "explained") == 0 ||
            (record->has_limit && strcmp(run->explanation, "timed out") == 0));
}

static void create_pool(void)
{
    round_state *const self = &this_round;
    const round_plan *const plan = &self->plan;
    const horae_hooks hooks = {.terminated = on_terminated,
                               .before_run = self->has_run_hooks ? before_run : NULL,
                               .after_run = self->has_run_hooks ? after_run : NULL,
                               .failed = on_failure,
                               .rejected = plan->rejection == HORAE_REJECT_CUSTOM ? handle_rejection
                                                                                  : NULL};
    const bool times_out = plan->rejection == HORAE_REJECT_BLOCK && !self->blocks_for_ever;
    const horae_duration block_timeout = times_out ? soon() : horae_ns(0);
    if (!plan->timed) {
        self->pool = new_executor((horae_executor_options){.core_threads = self->core,
                                                           .max_threads = self->max,
                                                           .keep_alive = soon(),
                                                           .queue = plan->queue,
                                                           .queue_capacity = self->capacity,
                                                           .rejection = plan->rejection,
                                                           .block_timeout = block_timeout,
                                                           .hooks = hooks});
        return;
    }
    self->clock = plan->manual ? new_clock(1700000000) : NULL;
    self->scheduler = new_scheduler(
        (horae_scheduler_options){.threads = plan->driven || plan->grows ? 0 : self->max,
                                  .keep_alive = plan->driven || one_in(2) ? horae_ns(0) : soon(),
                                  .max_pending = self->capacity,
                                  .rejection = plan->rejection,
                                  .block_timeout = block_timeout,
                                  .clock = self->clock,
                                  .shutdown_cancels_delayed = one_in(2),
                                  .shutdown_keeps_series = one_in(2),
                                  .caller_driven = plan->driven,
                                  .hooks = hooks});
    self->pool = horae_scheduler_executor(self->scheduler);
    assert_ok(horae_cron_parse("TZ=UTC * * * * * *", NULL, &self->cron, NULL));
}

/* ---- the threads ---- */

typedef struct {
    pthread_t id;
    uint64_t seed;
    void (*main)(void);
} player;

static void *play(void *arg)
{
    const player *const self = arg;
    seed_thread(self->seed);
    self->main();
    return NULL;
}

static void start(player *self, void (*main)(void))
{
    *self = (player){.seed = roll_seed(), .main = main};
    REQUIRE(pthread_create(&self->id, NULL, play, self) == 0);
}

static void race(void)
{
    const bool brisk = this_round.plan.brisk;
    while (!PEEK(racers_stop)) {
        const uint64_t attempts = PEEK(this_round.attempts);
        if (attempts < this_round.plan.submits && PEEK(this_round.entries) < MOST_ENTRIES &&
            borrow_pool()) {
            submit_anything();
            if (this_round.plan.timed && (!brisk || one_in(4)))
                meddle_with_timer();
            if (attempts >= PEEK(close_at))
                close_pool();
            return_pool();
        } else {
            sched_yield();
        }
        if (!brisk || one_in(8))
            meddle_with_future();
        if (one_in(brisk ? 8192 : 32))
            meddle_with_pool();
    }
}

static void move_clock(void)
{
    horae_clock *const clock = this_round.clock;
    while (!PEEK(clock_stops)) {
        REQUIRE((one_in(4) ? horae_clock_jump : horae_clock_advance)(clock, soon()) == HORAE_OK);
        if (one_in(32))
            REQUIRE(horae_clock_suspend(clock, horae_ms(roll(3000))) == HORAE_OK);
        if (one_in(8)) {
            const int64_t wall = horae_clock_wall(clock).unix_ns;
            if (wall > this_round.highest_wall)
                this_round.highest_wall = wall;
            const int64_t step = one_in(2) ? horae_ms(700).ns : -horae_ms(1).ns;
            REQUIRE(horae_clock_set_wall(clock, (horae_wall_time){wall + step}) == HORAE_OK);
        }
        sched_yield();
    }
}

/* It waits with no timeout, so a descriptor that fails to turn readable is a hang. */
static void run_loop(void)
{
    struct pollfd fds[] = {{.fd = horae_scheduler_fd(this_round.scheduler), .events = POLLIN},
                           {.fd = loop_stops, .events = POLLIN}};
    while (poll(fds, COUNT_OF(fds), -1) > 0 && !fds[1].revents)
        REQUIRE(horae_scheduler_run_due(this_round.scheduler, roll(8) * 8, NULL) == HORAE_OK);
}

/* ---- the round ---- */

static void tidy(void)
{
    evict_one();
    keep_waiting(INT64_MAX);
}

static void retire_pool(void)
{
    while (PEEK(this_round.attempts) < this_round.plan.submits ||
           (is_jammed() && !PEEK(this_round.closing_began)))
        tidy();
    atomic_fetch_or(&borrowers, RETIRED);
    while (atomic_load(&borrowers) != RETIRED || timers_are_owed_calls())
        tidy();
}

/* The task that destroys its own pool follows a promise, so that no policy can turn it away. */
static entry *plant_destroyer(horae_promise **trigger)
{
    horae_future *triggered;
    assert_ok(horae_promise_create(trigger, &triggered));
    entry *const record = new_entry(CONTINUATION);
    record->destroys = this_round.plan.destruction;
    assert_ok(horae_future_then(triggered, this_round.pool, task_of(record), &record->future));
    horae_future_release(triggered);
    return record;
}

static void end_pool(entry *destroyer, horae_promise *trigger)
{
    if (destroyer->destroys == DESTROY_OUTSIDE || horae_future_is_done(destroyer->future)) {
        destroy_pool();
        REQUIRE(this_round.terminated);
    } else if (destroyer->destroys == DESTROY_IN_CLEANUP && one_in(2)) {
        cancel_entry(destroyer);
    } else {
        assert_ok(horae_promise_set(trigger, NULL, NULL));
        while (this_round.plan.driven && !destroyed)
            assert_ok(horae_scheduler_run_due(this_round.scheduler, 0, NULL));
    }
    while (!this_round.terminated)
        keep_waiting(INT64_MAX);
    horae_promise_release(trigger);
    audit_done(destroyer);
    close_entry(destroyer);
}

static void audit_stats(uint64_t rejected)
{
    const round_state *const self = &this_round;
    const horae_stats stats = last_stats;
    REQUIRE(stats.state == HORAE_STATE_TIDYING && stats.threads == 0 && stats.queued == 0);
    REQUIRE(stats.submitted == stats.completed + stats.failed + stats.cancelled + stats.rejected);
    REQUIRE(stats.completed == self->completed);
    REQUIRE(stats.failed == self->failed);
    REQUIRE(stats.cancelled >= self->cancelled);
    REQUIRE(stats.cancelled <= self->cancelled + self->maybe_cancelled);
    REQUIRE(stats.runs == self->runs);
    REQUIRE(stats.failed_runs >= self->failed_runs);
    REQUIRE(stats.failed_runs <= self->failed_runs + self->maybe_failed_runs);
    REQUIRE(rejected >= self->refused && rejected <= self->refused + self->batches);
}

static void set_up(round_plan plan)
{
    round_state *const self = &this_round;
    *self = (round_state){.plan = plan};
    self->max = 1 + roll(4);
    self->core = roll(self->max + 1);
    if (plan.bounded && plan.queue != HORAE_QUEUE_SYNCHRONOUS)
        self->capacity = 1 + roll(plan.timed ? 48 : 16);
    self->blocks_for_ever = plan.rejection == HORAE_REJECT_BLOCK && one_in(2);
    self->has_batches = one_in(2);
    self->has_run_hooks = plan.manual || one_in(2);
    self->closing = (closing)roll(CLOSINGS);
    close_at = plan.submits - roll(200);
    borrowers = 0;
    destroyed = racers_stop = clock_stops = false;
    create_pool();
    create_groups();
}

uint64_t play_round(round_plan plan, uint64_t seed)
{
    const int threads_before = thread_count();
    seed_thread(seed);
    set_up(plan);
    horae_promise *trigger;
    entry *const destroyer = plant_destroyer(&trigger);

    player racers[RACERS], mover, loop, ender;
    start(&ender, end_promises);
    start_jam();
    if (plan.manual)
        start(&mover, move_clock);
    if (plan.driven) {
        loop_stops = eventfd(0, EFD_CLOEXEC);
        start(&loop, run_loop);
    }
    for (size_t i = 0; i < RACERS; i++)
        start(&racers[i], race);

    retire_pool();
    if (plan.driven) {
        REQUIRE(eventfd_write(loop_stops, 1) == 0);
        pthread_join(loop.id, NULL);
        close(loop_stops);
    }
    const uint64_t rejected = horae_executor_stats(this_round.pool).rejected;
    end_pool(destroyer, trigger);

    racers_stop = true;
    for (size_t i = 0; i < RACERS; i++)
        pthread_join(racers[i].id, NULL);
    clear_board();
    free_timers();
    while (this_round.entries > 0 || this_round.results > 0)
        keep_waiting(INT64_MAX);
    stop_ending_promises();
    pthread_join(ender.id, NULL);
    close_groups();
    clock_stops = true;
    if (plan.manual)
        pthread_join(mover.id, NULL);
    while (thread_count() > threads_before)
        keep_waiting(INT64_MAX);

    audit_stats(rejected);
    horae_clock_destroy(this_round.clock);
    horae_cron_destroy(this_round.cron);
    return this_round.accepted;
}
