/* A trigger says when a job's ticks fall. A tick is one scheduled time of a job, which may take
 * several attempts. There is no lock, thread or clock here: the caller passes the time in. `now` is
 * always monotonic.
 *
 * A delay, a fixed rate, a fixed delay and a run-at need only a little arithmetic, which trigger.c
 * does itself. A cron needs much more state and code. So its trigger brings a calendar and a table
 * of functions, and a program that makes no such trigger links none of that code.
 *
 * Only series.c and the constructors of a series may change a trigger. */
#ifndef HORAE_SCHEDULED_TRIGGER_H
#define HORAE_SCHEDULED_TRIGGER_H

#include <horae/job.h>

#include "base/clock.h"

#define HR_NO_TICK INT64_MIN

typedef struct hr_calendar hr_calendar;
typedef struct hr_trigger hr_trigger;

/* A cron's versions of the hr_trigger_ functions of the same names, here and in late.h. */
typedef struct {
    void (*destroy)(hr_trigger *trigger);
    void (*copy)(hr_trigger *copy, hr_calendar *room);
    void (*adopt)(hr_trigger *trigger, hr_trigger *copy);
    bool (*follow_clock)(hr_trigger *trigger, hr_reading at);
    void (*follow_zone)(hr_trigger *trigger, int64_t now);
    bool (*set_cron)(hr_trigger *trigger, const horae_cron *cron, int64_t now);
    void (*serve)(hr_trigger *trigger, int64_t now);
    void (*resume)(hr_trigger *trigger, int64_t now);
    void (*move)(hr_trigger *trigger, int64_t deadline);
    bool (*resolve)(hr_trigger *trigger, int64_t now, int64_t asked_at);
    void (*look_ahead)(hr_trigger *trigger);
    bool (*resolves_slowly)(const hr_trigger *trigger, int64_t now);
    bool (*is_unresolved)(const hr_trigger *trigger);
    int64_t (*next_run)(const hr_trigger *trigger);
    /* Returns the time from the next slot to the one after it, or HR_NEVER. */
    int64_t (*gap_after_next)(const hr_trigger *trigger);
} hr_cron_ops;

struct hr_trigger {
    horae_trigger kind : 8;
    horae_late late : 8; /* never HORAE_LATE_DEFAULT */
    bool overran;        /* under the skip rule, ticks passed during the last run */
    unsigned edits;      /* counts a cron's changes, to tell whether a copy is out of date */
    union {
        int64_t period;   /* use hr_trigger_period where the kind is not known */
        int64_t wall_due; /* a run-at's time plus jitter; HR_NO_TICK once it has been moved */
        const hr_cron_ops *cron_ops;
    };
    union {
        int64_t next;          /* the next tick, on the monotonic clock */
        hr_calendar *calendar; /* a cron keeps its next tick in here */
    };
    /* The tick that was last served, or HR_NO_TICK. For a fixed delay it is the end of the last
     * run. For a run-at it is always the wall time that was asked for. */
    int64_t previous;
    uint64_t left;   /* ticks that may still run */
    uint64_t merged; /* earlier ticks that the latest run stands for */
    uint64_t missed; /* all the ticks that have been merged or skipped */
};

static inline bool hr_trigger_follows_wall(const hr_trigger *trigger)
{
    return trigger->kind == HORAE_TRIGGER_CRON || trigger->kind == HORAE_TRIGGER_AT;
}

static inline bool hr_trigger_is_series(const hr_trigger *trigger)
{
    return trigger->kind != HORAE_TRIGGER_ONCE && trigger->kind != HORAE_TRIGGER_AT;
}

static inline bool hr_trigger_has_period(const hr_trigger *trigger)
{
    return trigger->kind == HORAE_TRIGGER_FIXED_RATE || trigger->kind == HORAE_TRIGGER_FIXED_DELAY;
}

/* Returns 0 unless the trigger is a fixed rate or a fixed delay. */
static inline int64_t hr_trigger_period(const hr_trigger *trigger)
{
    return hr_trigger_has_period(trigger) ? trigger->period : 0;
}

/* Whether the times of the ticks are fixed in advance, however long the runs take. */
static inline bool hr_trigger_has_grid(const hr_trigger *trigger)
{
    return trigger->kind == HORAE_TRIGGER_FIXED_RATE || trigger->kind == HORAE_TRIGGER_CRON;
}

/* Returns NULL unless the trigger is a cron's. */
static inline const hr_calendar *hr_calendar_of(const hr_trigger *trigger)
{
    return trigger->kind == HORAE_TRIGGER_CRON ? trigger->calendar : NULL;
}

/* Makes the trigger of a fixed rate, a fixed delay or HORAE_TRIGGER_ONCE, whose first tick is at
 * `first`. A series ends after `max_runs` ticks, or never if that is 0. */
static inline hr_trigger hr_monotonic_trigger(horae_trigger kind, horae_late late, int64_t first,
                                              int64_t period, uint64_t max_runs)
{
    const uint64_t ticks = max_runs != 0 ? max_runs : UINT64_MAX;
    return (hr_trigger){.kind = kind,
                        .late = late,
                        .period = period,
                        .next = first,
                        .previous = HR_NO_TICK,
                        .left = kind == HORAE_TRIGGER_ONCE ? 1 : ticks};
}

/* Makes the trigger of a run-at. `shift` is the job's jitter. */
hr_trigger hr_run_at_trigger(horae_wall_time when, int64_t shift, hr_reading at);

/* Makes a cron's trigger, with its calendar in `room`. `arg` is for `skip`, and `shift` is the
 * job's jitter. This function is in cron_trigger.c. */
hr_trigger hr_cron_trigger(hr_calendar *room, const horae_job_options *options, horae_late late,
                           void *arg, int64_t shift, hr_reading at);

/* Returns a copy that shares nothing which can change. A cron's calendar is copied into `room`.
 * The copy must be destroyed too. */
hr_trigger hr_trigger_copy(const hr_trigger *trigger, hr_calendar *room);
void hr_trigger_destroy(hr_trigger *trigger);

/* When the next tick is due, on the monotonic clock. */
int64_t hr_trigger_due(const hr_trigger *trigger);
bool hr_trigger_is_exhausted(const hr_trigger *trigger);

/* Returns when the first tick that the latest run stands for fell due, on the monotonic clock.
 * Returns HR_NO_TICK if there is no such run, or if that is simply the job's deadline. */
int64_t hr_trigger_fell_due(const hr_trigger *trigger);

/* The wall time that the latest run stands for; 0 unless it follows the wall clock. */
int64_t hr_trigger_slot(const hr_trigger *trigger);

/* Adjusts a trigger that follows the wall clock to whatever that clock has done since the last
 * reading. Returns true if that drops a slot. */
bool hr_trigger_follow_clock(hr_trigger *trigger, hr_reading at);

/* Makes a cron's trigger use the newest rules of its zone. */
void hr_trigger_follow_zone(hr_trigger *trigger, int64_t now);

/* Gives a cron's trigger another cron. Returns false, and changes nothing, if that cron has no slot
 * left for the job. */
bool hr_trigger_set_cron(hr_trigger *trigger, const horae_cron *cron, int64_t now);

/* Uses up the next tick, which becomes `previous`. Resolve the trigger first: see late.h. */
void hr_trigger_serve(hr_trigger *trigger, int64_t now);

/* Notes the start of an extra run, which uses up no tick. */
void hr_trigger_serve_none(hr_trigger *trigger, hr_reading at);

/* Notes that a tick, with all its attempts, has ended. */
void hr_trigger_ran(hr_trigger *trigger, int64_t now);

/* Drops the ticks that have passed, for a series that is resumed. */
void hr_trigger_resume(hr_trigger *trigger, int64_t now);

void hr_trigger_move(hr_trigger *trigger, int64_t deadline);

/* If `keep_due` is set and the next tick is already due, that tick keeps its time. */
void hr_trigger_set_period(hr_trigger *trigger, int64_t period, int64_t now, bool keep_due);

#endif
