#include "tests/scheduled/model.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_ADJUSTMENT = 3 * 3600, SKIP_AFTER = 60 };

int model_reached[MODEL_CASE_COUNT];

static model_tick tick_lists[MODEL_JOBS][MODEL_TICKS];
static model_start start_list[MODEL_STARTS];

static bool note(model_case what, bool happened)
{
    model_reached[what] += happened;
    return happened;
}

static int64_t min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static bool is(const model_job *job, horae_trigger trigger)
{
    return job->spec->trigger == trigger;
}

static bool on_wall(const model_job *job)
{
    return is(job, HORAE_TRIGGER_CRON) || is(job, HORAE_TRIGGER_AT);
}

static bool has_grid(const model_job *job)
{
    return is(job, HORAE_TRIGGER_CRON) || is(job, HORAE_TRIGGER_FIXED_RATE);
}

static bool is_series(const model_job *job)
{
    return has_grid(job) || is(job, HORAE_TRIGGER_FIXED_DELAY);
}

static bool is_done(const model_job *job)
{
    return job->outcome != HORAE_TIMED_OUT;
}

static bool is_retrying(const model_job *job)
{
    return job->retry_at != MODEL_NONE;
}

static bool is_moved(const model_job *job)
{
    return job->moved.due != MODEL_NEVER;
}

bool model_is_running(const model *self, const model_job *job)
{
    return job == self->running || job->deferred;
}

/* ---- ticks ---- */

bool model_is_closed(const model_spec *spec, int64_t slot)
{
    return spec->closed > 0 && slot % MODEL_WEEK < spec->closed;
}

static int64_t until_of(const model_job *job)
{
    return job->spec->until ? job->spec->until : MODEL_NEVER;
}

static void drop_ticks(model_job *job, int from, int count)
{
    job->tick_count -= count;
    memmove(&job->ticks[from], &job->ticks[from + count],
            (size_t)(job->tick_count - from) * sizeof *job->ticks);
}

static void drop_passed_ticks(const model *self, model_job *job)
{
    while (job->tick_count > 0 && (job->ticks[0].kept || job->ticks[0].due < self->now))
        drop_ticks(job, 0, 1);
}

static bool is_slot(const model_job *job, int64_t wall)
{
    return wall % job->cron->every == 0 && wall <= until_of(job) &&
           !note(SLOT_NOT_AFTER_THE_START, wall <= job->spec->after) &&
           !note(FIXED_TIME_NOT_REPEATED, job->cron->fixed_time && wall <= job->highest);
}

static bool is_repeat(const model_job *job, int64_t slot)
{
    return note(SLOT_NOT_RUN_TWICE, is(job, HORAE_TRIGGER_CRON) && slot == job->last);
}

static int count_kept(const model_job *job)
{
    int count = 0;
    while (count < job->tick_count && job->ticks[count].kept)
        count++;
    return count;
}

/* Makes a backlog of the ticks that are due and in none yet. True if it is not the only one. */
static bool keep_ticks(model_job *job)
{
    const int first = count_kept(job);
    job->changes++;
    for (model_tick *tick = job->ticks + first; tick < job->ticks + job->tick_count; tick++) {
        tick->kept = job->changes;
        job->highest = max(job->highest, tick->slot);
    }
    return first > 0 && first < job->tick_count;
}

static int64_t slot_from(const model_job *job, int64_t from)
{
    const int64_t every = job->cron->every;
    for (int64_t slot = max(from, job->spec->after); slot <= until_of(job);
         slot += every - slot % every)
        if (is_slot(job, slot))
            return slot;
    return MODEL_NEVER;
}

/* The first that is not yet in the list. */
static int64_t coming_slot(const model_job *job)
{
    return job->cron ? slot_from(job, job->next) : job->next;
}

static bool has_run_enough(const model_job *job)
{
    return job->in_last_run || (job->spec->max_runs > 0 && job->ticks_run == job->spec->max_runs);
}

bool model_is_spent(const model_job *job)
{
    return has_run_enough(job) ||
           (job->cron && !is_moved(job) && job->tick_count == 0 && coming_slot(job) == MODEL_NEVER);
}

/* The slot that comes next, kept ones aside, is struck out if it is the one that ran last. */
static void pass_over_a_repeat(model_job *job)
{
    const int first = count_kept(job);
    if (first < job->tick_count && is_repeat(job, job->ticks[first].slot))
        drop_ticks(job, first, 1);
    else if (first == job->tick_count && job->last >= job->next && is_repeat(job, coming_slot(job)))
        job->next = job->last + 1;
}

/* Lists the ticks that its clock has come to. */
static void collect_ticks(const model *self, model_job *job)
{
    const int64_t time = on_wall(job) ? self->wall : self->now;
    while (job->next <= time) {
        if (job->tick_count == MODEL_TICKS)
            abort();
        if (!is(job, HORAE_TRIGGER_CRON) || is_slot(job, job->next))
            job->ticks[job->tick_count++] =
                (model_tick){.slot = job->next, .due = self->now - (time - job->next)};
        job->next = is(job, HORAE_TRIGGER_CRON)         ? job->next + 1
                    : is(job, HORAE_TRIGGER_FIXED_RATE) ? job->next + job->period
                                                        : MODEL_NEVER;
    }
    while (job->tick_count > 0 && job->ticks[0].kept && is_repeat(job, job->ticks[0].slot))
        drop_ticks(job, 0, 1);
    if (count_kept(job) == 0)
        pass_over_a_repeat(job);
}

static model_tick first_tick(const model *self, const model_job *job)
{
    if (has_run_enough(job))
        return (model_tick){.due = MODEL_NEVER};
    if (is_moved(job))
        return job->moved;
    if (job->tick_count > 0)
        return job->ticks[0];
    const int64_t slot = coming_slot(job);
    const bool converts = on_wall(job) && slot != MODEL_NEVER;
    return (model_tick){.slot = slot, .due = converts ? self->now + (slot - self->wall) : slot};
}

/* When the first tick that `skip` lets through is due. */
static int64_t first_open_tick(const model *self, const model_job *job)
{
    const model_tick first = first_tick(self, job);
    if (is_moved(job) || first.due == MODEL_NEVER ||
        !note(NEXT_RUN_PAST_A_REFUSED_SLOT, model_is_closed(job->spec, first.slot)))
        return first.due;
    for (int i = 0; i < job->tick_count; i++)
        if (!model_is_closed(job->spec, job->ticks[i].slot) && !is_repeat(job, job->ticks[i].slot))
            return job->ticks[i].due;
    int64_t slot = coming_slot(job);
    while (slot != MODEL_NEVER && (model_is_closed(job->spec, slot) || is_repeat(job, slot)))
        slot = slot_from(job, slot + 1);
    return note(NO_RUN_IN_SIGHT, slot == MODEL_NEVER) ? slot : self->now + (slot - self->wall);
}

/* Those at the head of the list, and a repeat among them. */
static void drop_refused_ticks(model_job *job)
{
    int count = 0;
    while (count < job->tick_count &&
           (note(SLOT_REFUSED, model_is_closed(job->spec, job->ticks[count].slot)) ||
            is_repeat(job, job->ticks[count].slot)))
        count++;
    drop_ticks(job, 0, count);
    if (count_kept(job) == 0)
        pass_over_a_repeat(job);
}

/* Takes the first tick, whether or not it is due. */
static model_tick take_tick(const model *self, model_job *job)
{
    const model_tick tick = first_tick(self, job);
    if (is_moved(job)) {
        job->moved.due = MODEL_NEVER;
        return tick;
    }
    if (job->tick_count > 0)
        drop_ticks(job, 0, 1);
    else
        job->next = is(job, HORAE_TRIGGER_CRON) ? tick.slot + 1 : MODEL_NEVER;
    if (!tick.kept)
        job->highest = max(job->highest, tick.slot);
    return tick;
}

/* How many ticks the late rule looks at together: the oldest backlog, or else the rest, up to the
 * last that `skip` lets through. */
static int backlog_of(model_job *job)
{
    drop_refused_ticks(job);
    int count = 0;
    for (int i = 0; i < job->tick_count && job->ticks[i].kept == job->ticks[0].kept;)
        if (is_repeat(job, job->ticks[i].slot) && job->spec->late == HORAE_LATE_MERGE) {
            drop_ticks(job, count, i + 1 - count); /* the merged run stands for it too */
            i = count;
        } else if (is_repeat(job, job->ticks[i].slot) ||
                   model_is_closed(job->spec, job->ticks[i].slot)) {
            i++;
        } else {
            note(SLOT_REFUSED_IN_A_BACKLOG, i > count);
            drop_ticks(job, count, i - count);
            i = ++count;
        }
    return count;
}

static void skip_ticks(const model *self, model_job *job, int count)
{
    for (; count > 0 && job->ticks[0].due < self->now; count--) {
        const int64_t slot = job->ticks[0].slot;
        job->missed += !model_is_closed(job->spec, slot) && !is_repeat(job, slot);
        drop_ticks(job, 0, 1);
    }
}

/* Leaves the tick to run first in the list, if there is one. Returns how many it merged. */
static int apply_late_rule(const model *self, model_job *job)
{
    if (!has_grid(job) || is_moved(job))
        return 0;
    if (job->tick_count == 0)
        return 0;
    if (job->spec->late == HORAE_LATE_CATCH_UP) {
        note(TICKS_CAUGHT_UP, job->tick_count > 1);
        return 0;
    }
    int count = backlog_of(job);
    if (job->spec->late == HORAE_LATE_MERGE) {
        note(TICKS_MERGED, count > 1);
        drop_ticks(job, 0, count - 1);
        job->missed += count - 1;
        return count - 1;
    }
    for (; count > 0 && job->ticks[0].due < self->now; count = backlog_of(job)) {
        if (!note(TICKS_SKIPPED_FOR_THE_NEXT, count > 1) &&
            !note(TICKS_SKIPPED_FOR_AGE, self->now - job->ticks[0].due >= SKIP_AFTER))
            break;
        skip_ticks(self, job, count);
    }
    return 0;
}

/* ---- groups ---- */

static void leave_gate(model_job *job)
{
    job->at_gate = false;
    job->host_ticket = 0;
    if (is_done(job) || !is_retrying(job))
        job->turn_ticket = 0;
}

static bool has_turn(const model *self, const model_job *job)
{
    for (const model_job *other = self->jobs; other < self->jobs + self->job_count; other++)
        if (other->spec->group == job->spec->group && other->turn_ticket > 0 &&
            other->turn_ticket < job->turn_ticket) {
            note(WAITED_BEHIND_A_RETRY, is_retrying(other));
            return false;
        }
    return true;
}

/* A job at the gate gets in line for its customer's turn, and once it has that, for the host. */
static void draw_tickets(model *self)
{
    for (model_job *job = self->jobs; job < self->jobs + self->job_count; job++) {
        if (job->at_gate && job->spec->group != HOST && job->turn_ticket == 0)
            job->turn_ticket = ++self->tickets;
        if (job->at_gate && job->host_ticket == 0 && !note(WAITED_FOR_A_TURN, !has_turn(self, job)))
            job->host_ticket = ++self->tickets;
    }
}

/* Whether only the rate can still hold it back. A rate serves one at a time, and so does a
 * pause with an end. */
static bool is_let_in(const model *self, const model_job *job)
{
    unsigned ahead = 0;
    for (const model_job *other = self->jobs; other < self->jobs + self->job_count; other++)
        if (other->host_ticket > 0 && other->host_ticket < job->host_ticket) {
            if (other->at_gate && (self->host.interval > 0 || self->paused_until > 0))
                return false;
            ahead++;
        }
    return job->host_ticket > 0 && self->paused_until != MODEL_NEVER &&
           !note(WAITED_FOR_A_PERMIT, self->host.limit > 0 && ahead >= self->host.limit);
}

static int64_t wait_for_rate(const model *self)
{
    return self->owing - (max(self->host.burst, 1) - 1) * self->host.interval;
}

/* One that waits for the rate is next due when that allows a start. */
static void work_the_gate(model *self)
{
    draw_tickets(self);
    for (model_job *job = self->jobs; job < self->jobs + self->job_count; job++)
        if (job->at_gate && is_let_in(self, job) &&
            (note(WAITED_FOR_THE_RATE, wait_for_rate(self) > 0) ||
             note(WAITED_FOR_A_PAUSE, self->paused_until > self->now)))
            job->place = max(self->now + wait_for_rate(self), self->paused_until);
}

/* Where a job with a ticket for the host stands when the host's rules change: first those that have
 * started, then those that were let in, as they fell due, and then the rest as they were. */
static bool stands_before(const model_job *a, const model_job *b, const bool let_in[2])
{
    if (a->at_gate != b->at_gate)
        return !a->at_gate;
    if (a->at_gate && let_in[0] && let_in[1])
        return a->gate_place != b->gate_place ? a->gate_place < b->gate_place : a < b;
    return a->host_ticket < b->host_ticket;
}

static void recall(model *self)
{
    int64_t tickets[MODEL_JOBS] = {0};
    for (int i = 0; i < self->job_count; i++) {
        const model_job *const job = &self->jobs[i];
        tickets[i] = job->host_ticket > 0 ? self->tickets + 1 : 0;
        note(RECALLED_AT_THE_GATE, job->at_gate && is_let_in(self, job));
        for (const model_job *other = self->jobs; other < self->jobs + self->job_count; other++)
            if (job->host_ticket > 0 && other->host_ticket > 0)
                tickets[i] += stands_before(
                    other, job, (const bool[]){is_let_in(self, other), is_let_in(self, job)});
    }
    for (int i = 0; i < self->job_count; i++) {
        self->jobs[i].host_ticket = tickets[i];
        if (self->jobs[i].at_gate)
            self->jobs[i].place = self->jobs[i].gate_place;
    }
    self->tickets += MODEL_JOBS;
}

static void pause_host(model *self, int64_t until)
{
    if (until <= self->paused_until)
        return;
    recall(self);
    self->paused_until = until;
}

static void resume_host(model *self)
{
    if (self->paused_until <= self->now)
        return;
    recall(self);
    self->paused_until = 0;
}

static void limit_host(model *self, unsigned limit)
{
    unsigned permits = 0;
    for (const model_job *job = self->jobs; job < self->jobs + self->job_count; job++)
        permits += job->host_ticket > 0 && (!job->at_gate || is_let_in(self, job));
    if (limit > 0 && limit < permits && limit != self->host.limit)
        recall(self);
    self->host.limit = limit;
}

/* ---- the line for the worker ---- */

static int64_t turn_of(const model *self, const model_job *job)
{
    return job->paused ? MODEL_NEVER : is_retrying(job) ? job->retry_at : first_tick(self, job).due;
}

static int64_t deadline_of(const model *self, const model_job *job)
{
    return min(turn_of(self, job), job->asked);
}

static bool has_nothing_left(const model_job *job)
{
    return model_is_spent(job) && !is_retrying(job) && job->asked == MODEL_NEVER;
}

static bool is_in_last_run(const model *self, const model_job *job)
{
    return model_is_running(self, job) && has_nothing_left(job) &&
           job->run.attempt >= job->spec->max_attempts;
}

static void notice_last_run(const model *self, model_job *job)
{
    if (is_in_last_run(self, job))
        job->in_last_run = true;
}

/* When the worker must come to it: to run it, or to end it. */
static int64_t call_time(const model *self, const model_job *job)
{
    return has_nothing_left(job) ? self->now : deadline_of(self, job);
}

int64_t model_delay(const model *self, const model_job *job)
{
    if (is_done(job) || model_is_running(self, job) || has_nothing_left(job))
        return 0;
    const int64_t deadline = job->paused || is_retrying(job)
                                 ? deadline_of(self, job)
                                 : min(first_open_tick(self, job), job->asked);
    return deadline == MODEL_NEVER ? deadline : max(deadline - self->now, 0);
}

static void join_line(const model *self, model_job *job)
{
    collect_ticks(self, job);
    if (!is_done(job) && has_nothing_left(job)) {
        note(has_run_enough(job) ? ENDED_BY_MAX_RUNS : ENDED_BY_UNTIL, true);
        note(ENDED_WITHOUT_A_RUN, job->runs == 0);
        job->outcome = job->error ? HORAE_FAILED : HORAE_OK;
    }
    leave_gate(job);
    const int64_t deadline = deadline_of(self, job);
    const bool yields = job->busy > 0 && 2 * job->busy >= job->period;
    note(SENT_TO_THE_BACK, yields && deadline < self->now);
    if (yields)
        job->back = self->now;
    if (yields || deadline >= self->now)
        job->busy = 0;
    job->place = max(deadline, job->back);
    job->held_back = self->caller_driven && job->place == self->now &&
                     (is_retrying(job) || deadline != first_tick(self, job).due);
}

/* After a change. A job that was due, and still is, keeps its place. */
static void move_in_line(const model *self, model_job *job)
{
    collect_ticks(self, job);
    notice_last_run(self, job);
    if (model_is_running(self, job))
        return;
    const int64_t place = max(call_time(self, job), job->back);
    if (is_done(job) || place > self->now) {
        note(is_done(job) ? ENDED_AT_THE_GATE : PUT_OFF_AT_THE_GATE, job->at_gate);
        leave_gate(job);
    }
    if (!job->at_gate && max(place, job->place) > self->now)
        job->place = place;
}

static model_job *first_in_line(model *self)
{
    model_job *first = NULL;
    for (model_job *job = self->jobs; job < self->jobs + self->job_count; job++)
        if (!is_done(job) && !job->deferred && !job->held_back && job->place <= self->now &&
            (!job->at_gate || is_let_in(self, job)) && (!first || job->place < first->place))
            first = job;
    return first;
}

/* ---- runs ---- */

static const model_act *act_of(const model_job *job)
{
    return &job->spec->script[job->runs % MODEL_SCRIPT];
}

static void end_tick(model *self, model_job *job)
{
    const bool failed = job->error != 0;
    job->retry_at = MODEL_NONE;
    if (!is_series(job)) {
        job->outcome = failed ? HORAE_FAILED : HORAE_OK;
        return;
    }
    job->failed_ticks += failed;
    job->streak = failed ? job->streak + 1 : 0;
    note(FAILURES_IN_A_STREAK, job->streak > 1);
    if (note(FAILURE_ENDED_A_SERIES, failed && job->spec->failure == HORAE_FAILURE_END))
        job->outcome = HORAE_FAILED;
    else if (job->ending)
        job->outcome = HORAE_OK;

    if (is(job, HORAE_TRIGGER_FIXED_DELAY)) {
        job->tick_count = 0;
        job->last = self->now;
        job->next = self->now + job->period;
    } else if (job->spec->late == HORAE_LATE_SKIP && !job->paused && !is_moved(job) &&
               !has_run_enough(job)) {
        if (note(TICKS_SKIPPED_AFTER_A_RUN, first_tick(self, job).due < self->now)) {
            skip_ticks(self, job, job->tick_count);
            drop_refused_ticks(job);
        }
    }
}

static void end_run(model *self, model_job *job, const model_act *act)
{
    const bool deferred = job->deferred;
    if (!deferred)
        self->running = NULL;
    job->deferred = false;
    job->runs++;
    job->failures += act->error != 0;
    job->error = act->error;
    job->busy += self->now - job->run.time;
    if (job->cancelled) {
        job->outcome = is_series(job) || act->error ? HORAE_CANCELLED : HORAE_OK;
        leave_gate(job);
        return;
    }
    const int64_t wait =
        act->retry_after ? act->retry_after : job->spec->backoff << (job->run.attempt - 1);
    if (note(SNOOZED, act->error && act->snoozes && !act->no_retry && !job->ending &&
                          self->now + wait < job->give_up)) {
        note(SNOOZED_WITH_NO_ATTEMPT_LEFT, job->run.attempt >= job->spec->max_attempts);
        job->failures--;
        job->run.attempt--;
        job->retry_at = self->now + wait;
    } else if (act->error && job->spec->max_attempts > 0 && !act->no_retry && !job->ending &&
               !note(RETRY_OUT_OF_ATTEMPTS, job->run.attempt == job->spec->max_attempts) &&
               !note(RETRY_OUT_OF_TIME, self->now + wait >= job->give_up))
        job->retry_at = self->now + wait;
    else
        end_tick(self, job);
    note(DEFERRED_RUN_RETRIED, deferred && is_retrying(job));
    join_line(self, job);
}

/* Earliest first. */
static void time_out_deferred_runs(model *self)
{
    for (;;) {
        model_job *first = NULL;
        for (model_job *job = self->jobs; job < self->jobs + self->job_count; job++)
            if (job->deferred && job->times_out <= self->now &&
                (!first || job->times_out < first->times_out ||
                 (job->times_out == first->times_out && job->serial < first->serial)))
                first = job;
        if (!note(DEFERRED_RUN_TIMED_OUT, first != NULL))
            return;
        end_run(self, first, &(model_act){.error = HORAE_TIMED_OUT});
        work_the_gate(self);
    }
}

static int64_t limit_from(int64_t now, int64_t timeout)
{
    return timeout > 0 ? now + timeout : MODEL_NEVER;
}

static bool begin_retry(model *self, model_job *job)
{
    note(RETRY_BROUGHT_FORWARD, job->retry_at > self->now);
    job->asked = MODEL_NEVER;
    job->retry_at = MODEL_NONE;
    if (note(RETRY_HELD_UP_TOO_LONG, self->now >= job->give_up)) {
        end_tick(self, job);
        return false;
    }
    job->run.attempt++;
    return true;
}

static bool begin_tick(model *self, model_job *job)
{
    if (!is_moved(job) && turn_of(self, job) <= job->asked)
        drop_refused_ticks(job);
    const int64_t turn = turn_of(self, job);
    model_start run = {.job = job - self->jobs, .slot = self->wall, .attempt = 1};
    note(TICK_TIED_WITH_RUN_NOW, turn == job->asked);
    if (note(RUN_OUT_OF_TURN, job->asked < turn)) {
        note(RUN_WHILE_PAUSED, job->paused);
        job->asked = MODEL_NEVER;
    } else {
        run.missed = apply_late_rule(self, job);
        if (first_tick(self, job).due > self->now)
            return false;
        const bool moved = note(RUN_OF_A_MOVED_SLOT, is_moved(job));
        const model_tick tick = take_tick(self, job);
        note(RUN_OF_A_KEPT_SLOT, tick.kept);
        note(RUN_BETWEEN_TWO_BACKLOGS,
             tick.kept && count_kept(job) > 0 && job->ticks[0].kept != tick.kept);
        job->ticks_run++;
        job->last = run.slot = tick.slot;
        collect_ticks(self, job);
        if (moved) {
            drop_passed_ticks(self, job);
            pass_over_a_repeat(job);
        }
    }
    if (!on_wall(job))
        run.slot = 0;
    job->run = run;
    job->give_up = limit_from(self->now, job->spec->total_timeout);
    return true;
}

static void begin_run(model *self, model_job *job)
{
    if (has_nothing_left(job) ||
        !(is_retrying(job) ? begin_retry(self, job) : begin_tick(self, job))) {
        join_line(self, job);
        job->held_back = false; /* it has had no run in this call */
        return;
    }
    if (self->start_count == MODEL_STARTS)
        abort();
    job->run.time = self->now;
    self->starts[self->start_count++] = job->run;
    for (const model_job *other = self->jobs; other < self->jobs + self->job_count; other++)
        note(RUN_BESIDE_A_DEFERRED_ONE, other->deferred);
    if (job->at_gate) {
        note(STARTED_IN_A_BURST, self->owing > 0);
        self->owing += self->host.interval;
        self->paused_until = 0;
        job->at_gate = false;
    }
    job->serial = self->serials++;
    job->times_out = min(job->give_up, limit_from(self->now, job->spec->run_timeout));
    job->deferred = act_of(job)->defers;
    if (!job->deferred)
        self->running = job;
    notice_last_run(self, job);
    if (job->deferred)
        return;
    self->run_ends = self->now + act_of(job)->takes;
    if (note(RUN_CUT_SHORT, job->times_out < self->run_ends))
        self->run_ends = job->times_out;
}

/* Does all that the worker can at this instant, with at most `limit` starts in this command. */
static void work(model *self, int64_t limit)
{
    for (const model_job *before = NULL;;) {
        work_the_gate(self);
        if (self->running && self->run_ends > self->now)
            return;
        if (self->running) {
            before = self->running;
            end_run(self, self->running, act_of(self->running));
            continue;
        }
        model_job *const job = first_in_line(self);
        if (!job || self->start_count >= limit)
            return;
        if (job->spec->group != NO_GROUP && !job->at_gate && !has_nothing_left(job)) {
            job->at_gate = true;
            job->gate_place = job->place;
            continue;
        }
        note(RUN_BEHIND_ANOTHER_JOB, before && before != job && job->place < self->now);
        begin_run(self, job);
    }
}

static void let_the_worker_work(model *self)
{
    work_the_gate(self);
    if (self->caller_driven)
        return;
    time_out_deferred_runs(self);
    work(self, MODEL_NEVER);
}

/* ---- the clock ---- */

static void pass(model *self, int64_t seconds)
{
    self->now += seconds;
    self->wall += seconds;
    self->owing = max(self->owing - seconds, 0);
    for (model_job *job = self->jobs; job < self->jobs + self->job_count; job++)
        if (!is_done(job))
            collect_ticks(self, job);
}

/* The wall clock has been set back, or corrected. The ticks that were due are kept. */
static void break_timeline(const model *self, model_job *job, bool corrected)
{
    note(SECOND_BACKLOG_AT_A_SET, keep_ticks(job));
    if (corrected)
        job->highest = MODEL_NONE;
    job->next = self->wall;
    pass_over_a_repeat(job);
}

static void follow_wall(model *self, model_job *job, int64_t by, bool suspended)
{
    const bool corrected = !suspended && llabs(by) > LARGEST_ADJUSTMENT;
    if (is(job, HORAE_TRIGGER_CRON)) {
        note(by > 0 ? CORRECTED_FORWARD : CORRECTED_BACK, corrected);
        note(RETRY_ACROSS_A_CORRECTION, corrected && is_retrying(job));
        if (by < 0 || corrected)
            break_timeline(self, job, corrected);
        else
            note(suspended ? SLOTS_PASSED_IN_A_SUSPEND : SLOTS_PASSED_IN_A_SET,
                 by >= job->cron->every);
    } else if (note(DUE_RUN_AT_PUT_OFF, job->tick_count > 0 && job->spec->first > self->wall)) {
        job->tick_count = 0;
        job->next = job->spec->first;
    }
    for (model_tick *tick = job->ticks; tick < job->ticks + job->tick_count; tick++)
        if (suspended || !tick->kept)
            tick->due -= by;
    if (!model_is_running(self, job) && job->place > self->now)
        job->back = MODEL_NONE; /* it is late by the new time, and goes by that */
    move_in_line(self, job);
}

static void step_wall(model *self, int64_t by, bool suspended)
{
    self->wall += by;
    for (model_job *job = self->jobs; job < self->jobs + self->job_count; job++)
        if (!is_done(job) && on_wall(job))
            follow_wall(self, job, by, suspended);
}

/* ---- calls on a job ---- */

static horae_status add(model *self, const model_spec *spec)
{
    model_job *const job = &self->jobs[self->job_count];
    *job = (model_job){.spec = spec,
                       .period = spec->period,
                       .cron = spec->cron,
                       .ticks = tick_lists[self->job_count],
                       .last = MODEL_NONE,
                       .highest = MODEL_NONE,
                       .moved.due = MODEL_NEVER,
                       .asked = MODEL_NEVER,
                       .retry_at = MODEL_NONE,
                       .back = self->now,
                       .outcome = HORAE_TIMED_OUT};
    job->next = is(job, HORAE_TRIGGER_CRON) ? (spec->after ? spec->after : self->wall) + 1
                : is(job, HORAE_TRIGGER_AT) ? spec->first
                                            : self->now + spec->first;
    if (note(NO_SLOT_TO_ADD, model_is_spent(job)))
        return HORAE_INVALID;
    self->job_count++;
    join_line(self, job);
    note(SLOTS_OWED_FROM_THE_START, job->cron && job->tick_count > 1);
    return HORAE_OK;
}

static void resume(const model *self, model_job *job)
{
    if (!job->paused)
        return;
    job->paused = false;
    if (job->moved.due < self->now)
        job->moved.due = MODEL_NEVER;
    if (has_grid(job)) {
        note(TICKS_DROPPED_BY_RESUME, job->tick_count > 1);
        drop_passed_ticks(self, job);
    }
}

static void set_period(const model *self, model_job *job, int64_t period)
{
    job->period = period;
    const bool stays = job->last == MODEL_NONE ||
                       note(DUE_TICK_MET_A_NEW_PERIOD, job->tick_count > 0 && !job->paused);
    job->next = stays ? first_tick(self, job).due : max(job->last + period, self->now);
    job->tick_count = 0;
}

/* The slots that are due are kept. */
static bool set_cron(const model *self, model_job *job, const model_cron *cron)
{
    model_job changed = *job;
    changed.cron = cron;
    changed.next = self->wall + 1;
    changed.tick_count = 0;
    pass_over_a_repeat(&changed);
    if (note(NEW_CRON_REFUSED, coming_slot(&changed) == MODEL_NEVER))
        return false;
    if (note(SAME_CRON_SET_AGAIN, cron == job->cron))
        return true;
    note(NEW_CRON_MET_A_DUE_SLOT, job->tick_count > 0);
    note(NEW_CRON_MET_A_RETRY, is_retrying(job));
    note(SECOND_BACKLOG_AT_A_NEW_CRON, keep_ticks(job));
    job->cron = cron;
    job->next = changed.next;
    return true;
}

static void reschedule(const model *self, model_job *job, int64_t deadline)
{
    job->asked = MODEL_NEVER;
    if (note(RETRY_MOVED, is_retrying(job))) {
        job->retry_at = deadline;
    } else if (first_open_tick(self, job) == MODEL_NEVER) {
        return;
    } else if (on_wall(job)) {
        const bool again = is_moved(job);
        int64_t slot = take_tick(self, job).slot;
        while (!again && job->spec->closed &&
               (note(MOVE_PAST_A_REFUSED_SLOT, model_is_closed(job->spec, slot)) ||
                is_repeat(job, slot)))
            slot = take_tick(self, job).slot;
        job->moved = (model_tick){.slot = slot, .due = deadline};
    } else {
        job->tick_count = 0;
        job->next = deadline;
    }
}

static horae_status why_refused(const model *self, const model_job *job, model_verb verb)
{
    if (verb == DO_CANCEL)
        return is_done(job) ? HORAE_TOO_LATE : HORAE_OK;
    if (verb == DO_RESCHEDULE)
        return is_done(job) || model_is_running(self, job) ? HORAE_TOO_LATE : HORAE_OK;
    if (verb == DO_FINISH)
        return job->deferred ? HORAE_OK : HORAE_TOO_LATE;
    if (!is_series(job) || verb == (job->cron ? DO_SET_PERIOD : DO_SET_CRON))
        return HORAE_INVALID;
    return is_done(job) || job->ending || note(CALLED_IN_THE_LAST_RUN, is_in_last_run(self, job))
               ? HORAE_TOO_LATE
               : HORAE_OK;
}

static horae_status control(model *self, model_command command)
{
    model_job *const job = &self->jobs[command.job];
    const bool too_late = command.verb == DO_FINISH && self->now >= job->times_out;
    const model_act dropped = {.error = too_late ? HORAE_TIMED_OUT : HORAE_CANCELLED};
    const horae_status status = why_refused(self, job, command.verb);
    if (status != HORAE_OK)
        return status;
    switch (command.verb) {
    case DO_PAUSE:
        job->paused = true;
        job->asked = MODEL_NEVER;
        break;
    case DO_RESUME:
        resume(self, job);
        break;
    case DO_RUN_NOW:
        job->asked = min(job->asked, self->now);
        break;
    case DO_SET_PERIOD:
        set_period(self, job, command.amount);
        break;
    case DO_SET_CRON:
        if (!set_cron(self, job, command.cron))
            return HORAE_INVALID;
        break;
    case DO_FINISH:
        end_run(self, job, note(PROMISE_DROPPED, command.amount == 0) ? &dropped : act_of(job));
        return HORAE_OK;
    case DO_RESCHEDULE:
        reschedule(self, job, self->now + command.amount);
        break;
    case DO_END:
        job->ending = true;
        if (!note(ENDED_DURING_A_RUN, model_is_running(self, job)))
            job->outcome = HORAE_OK;
        break;
    default:
        job->cancelled = true;
        if (note(DEFERRED_RUN_CANCELLED, job->deferred))
            end_run(self, job, &dropped);
        else if (note(CANCELLED_DURING_A_RUN, job == self->running))
            self->run_ends = self->now;
        else
            job->outcome = HORAE_CANCELLED;
    }
    move_in_line(self, job);
    return HORAE_OK;
}

horae_status model_do(model *self, model_command command)
{
    horae_status status = HORAE_OK;
    self->starts = start_list;
    self->start_count = 0;
    switch (command.verb) {
    case DO_ADD:
        status = add(self, command.spec);
        break;
    case DO_ADVANCE:
        for (int64_t i = 0; i < command.amount; i++) {
            pass(self, 1);
            let_the_worker_work(self);
        }
        break;
    case DO_JUMP:
        pass(self, command.amount);
        break;
    case DO_SUSPEND:
    case DO_SET_WALL:
        step_wall(self, command.amount, command.verb == DO_SUSPEND);
        break;
    case DO_RUN_DUE:
        time_out_deferred_runs(self);
        for (int i = 0; i < self->job_count; i++)
            self->jobs[i].held_back = false;
        work(self, command.amount);
        break;
    case DO_PAUSE_HOST:
        pause_host(self, command.amount == MODEL_NEVER ? MODEL_NEVER : self->now + command.amount);
        break;
    case DO_RESUME_HOST:
        resume_host(self);
        break;
    case DO_LIMIT_HOST:
        limit_host(self, (unsigned)command.amount);
        break;
    default:
        status = control(self, command);
    }
    let_the_worker_work(self);
    return status;
}
