/* This header is for a caller that keeps a job's series outside the scheduler, as a store keeps its
 * jobs in a table. It is all that such a caller may use of the scheduler, besides the public calls.
 *
 * The caller restores the series from what it saved, asks it whether to run, gives the scheduler
 * one attempt, and saves the series again. restore.c and saved.c have the series, and external.c
 * has the rest. */
#ifndef HORAE_SCHEDULED_EXTERNAL_H
#define HORAE_SCHEDULED_EXTERNAL_H

#include "scheduled/series.h"

/* ---- a series. There is no lock, thread or clock here, and all times are on one timeline ---- */

/* The rules of a series, which do not change from run to run. */
typedef struct {
    const horae_cron *cron; /* or NULL */
    int64_t period;         /* or 0. With neither, the series has one tick */
    int64_t shift;          /* its jitter */
    horae_late late;        /* not HORAE_LATE_DEFAULT */
    hr_backoff backoff;
    bool yields; /* a tick is given up when the next one comes, though it has attempts left */
} hr_series_rules;

/* The progress of a series.
 *
 * If `due` is before `slot`, the series makes an extra run at `due`. If `missed` is above 0 as
 * well, that run is for a slot that an earlier schedule owes. The slot is at `due`, and the late
 * rule applies to it. */
typedef struct {
    int64_t due;     /* when to restore the series */
    int64_t slot;    /* its next or current tick; 0 for the first that is not before `due` */
    uint64_t streak; /* ticks that failed in a row */
    bool has_tick;   /* it is between two attempts at `slot`, which the next three describe */
    unsigned attempts;
    int64_t started; /* when the first attempt started */
    uint64_t missed; /* earlier ticks that this one stands for */
} hr_saved_series;

/* The caller passes this to the calls below, and does not look inside. It starts zeroed. */
typedef struct {
    HR_SERIES_MEMBER;
    hr_retries retries;
    hr_calendar calendar;
    int64_t started, owed_slot;
} hr_external_series;

void hr_series_restore(hr_external_series *self, const hr_series_rules *rules,
                       const hr_saved_series *saved, int64_t now);

/* Makes a copy on which to try the calls below. The copy must be discarded too. */
void hr_series_duplicate(hr_external_series *copy, const hr_external_series *self);
void hr_series_discard(hr_external_series *self);

/* The attempt that a series has begun. */
typedef struct {
    unsigned number; /* this and the next two are what the run is told */
    int64_t slot;
    uint64_t missed;
    int64_t tick;     /* its slot, also for a fixed rate; 0 if the series has one tick */
    int64_t deadline; /* the end of the policy's total timeout; HR_NEVER if it has none */
} hr_attempt_plan;

typedef enum {
    HR_ATTEMPT_BEGUN,
    HR_NOT_DUE,     /* the late rule or jitter has put it off */
    HR_TICK_FAILED, /* it is too late for another attempt at the current tick */
} hr_beginning;

/* Asks a series that has just been restored whether to run. Sets `*plan` if an attempt has begun.
 */
hr_beginning hr_series_begin(hr_external_series *self, int64_t now, hr_attempt_plan *plan);

/* Ends the attempt that has begun. Returns the wait until the next attempt at this tick, or
 * HR_GIVE_UP if the tick is over. */
int64_t hr_series_end(hr_external_series *self, horae_status status, hr_advice advice, int64_t now);

typedef enum {
    HR_SERIES_GOES_ON,
    /* The next four are for a series of one tick. */
    HR_SERIES_SUCCEEDED,
    HR_SERIES_OUT_OF_ATTEMPTS,
    HR_SERIES_OUT_OF_TIME,    /* its total timeout ran out */
    HR_SERIES_ASKED_TOO_MUCH, /* it asked to wait for more than a day */
    HR_SERIES_RAN_OUT,        /* its cron has no fire time left */
} hr_series_fate;

/* Fills in `*saved`. The series must not be in an attempt. */
hr_series_fate hr_series_save(hr_external_series *self, int64_t now, hr_saved_series *saved);

/* ---- attempts. No lock is held for any of these ---- */

/* How an attempt's run ended. */
typedef struct {
    horae_status status; /* HORAE_OK, HORAE_FAILED, or HORAE_CANCELLED if it stopped on request */
    int error;
    hr_advice advice;
    const char *explanation; /* may be NULL; valid during the call that is given it */
} hr_attempt_result;

typedef struct hr_attempt hr_attempt;

/* Each of these functions is called with no lock held. */
typedef struct {
    void (*began)(hr_attempt *attempt);    /* its `fn` is about to be called */
    void (*deferred)(hr_attempt *attempt); /* `fn` has returned, and left the run to a future */
    /* Called once, and last. `result` is NULL if it never ran. */
    void (*ended)(hr_attempt *attempt, const hr_attempt_result *result);
} hr_attempt_ops;

struct hr_attempt {
    const hr_attempt_ops *ops;
    /* Only the task's `fn`, `arg` and `name` are used. With no `fn`, the attempt makes no run:
     * `ended` is called on a worker, and neither the hooks nor the statistics see the attempt. */
    const horae_task *task;
    horae_group *group;     /* may be NULL */
    horae_duration timeout; /* of its run; 0 for none */
    int64_t waited;         /* how long it was overdue when submitted; the hooks count that */
    hr_attempt_plan plan;

    horae_duration due, started; /* set when it begins, as in horae_run_info */
};

/* Runs the attempt as soon as possible, whatever `max_pending` says. The caller must keep the
 * future until the attempt has ended. The future has no result, so releasing it calls no user code.
 *
 * A failed attempt counts in the statistics as a failed run, but not as a task. */
horae_status hr_schedule_attempt(horae_scheduler *scheduler, hr_attempt *attempt,
                                 horae_future **future);

/* Cancels an attempt, for a thread that must not be held up and that may race the scheduler's
 * destruction. This calls a stop hook itself, because those are brief. But it leaves the future of
 * a deferred run to be cancelled by a timeout, which acts in the caller's loop if there is one. */
void hr_cancel_briefly(horae_scheduler *scheduler, horae_future *future);

/* Returns NULL unless `run` is the run of an attempt. */
hr_attempt *hr_attempt_of_run(const horae_run *run);

/* In a hook that is told of an attempt's run, returns that attempt. In any other hook, returns
 * NULL. */
hr_attempt *hr_attempt_of_info(const horae_run_info *info);

/* Whether an attempt that `matches` cannot end until this thread returns to its caller. */
bool hr_holds_up_attempt(bool (*matches)(const hr_attempt *attempt, const void *context),
                         const void *context);

/* Counts a failed task, and tells the failure hook. Returns false if there is no hook. */
bool hr_report_external_failure(horae_scheduler *scheduler, const horae_run_info *info);

/* ---- the scheduler and its groups. The caller may hold a lock of HR_RANK_SCHEDULER ---- */

/* What a scheduler was made with. */
typedef struct {
    horae_clock *clock; /* manual, or NULL */
    horae_late late;
    bool inherited; /* it was made before a fork, and must not be used */
} hr_scheduler_facts;

hr_scheduler_facts hr_scheduler_facts_of(const horae_scheduler *scheduler);

/* A reference keeps the scheduler's memory, so that the calls here are safe after it has been
 * destroyed. */
void hr_scheduler_retain(horae_scheduler *scheduler);
void hr_scheduler_release(horae_scheduler *scheduler);

/* Returns the most workers that the scheduler may have now; UINT_MAX if the caller's loop drives
 * it. */
unsigned hr_scheduler_workers(horae_scheduler *scheduler);

/* What a group's own rules allow to start at present. Its parent's rules apply as well. */
typedef struct {
    unsigned permits; /* runs at once: 0 while it is paused, and UINT_MAX for any number */
    bool has_rate;
} hr_group_capacity;

hr_group_capacity hr_group_capacity_of(horae_group *group);
horae_group *hr_group_parent(const horae_group *group);

/* Whether the group is ordered, and is not inside another ordered group. */
bool hr_group_sets_order(const horae_group *group);
bool hr_group_belongs_to(const horae_group *group, const horae_scheduler *scheduler);

#endif
