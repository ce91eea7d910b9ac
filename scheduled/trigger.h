/* When a job's ticks fall, and what runs and calls do to them. There is no lock, thread or clock
 * here: the time is handed in.
 *
 * `now` is monotonic, and so are the ticks. A cron's are not, and it has much more to remember. So
 * it has a calendar, and each call here is handed on to calendar.h. */
#ifndef HORAE_SCHEDULED_TRIGGER_H
#define HORAE_SCHEDULED_TRIGGER_H

#include <horae/job.h>

#include "base/clock.h"

#define HR_NO_TICK INT64_MIN

typedef struct hr_calendar hr_calendar;

typedef struct {
    horae_trigger kind : 8;
    horae_late late : 8; /* not HORAE_LATE_DEFAULT */
    bool overran;        /* under the skip rule, ticks passed during the last run */
    union {
        int64_t period;
        int64_t wall_due; /* of a run-at, with its jitter; HR_NO_TICK once it has been moved */
    };
    union {
        int64_t next;          /* its next tick */
        hr_calendar *calendar; /* of a cron, in place of that */
    };
    /* The tick last served, or HR_NO_TICK. For a fixed delay it is the last run's end, and for a
     * run-at it is always the wall time that was asked for. */
    int64_t previous;
    uint64_t left;   /* ticks that may still run */
    uint64_t merged; /* earlier ticks that the latest run stands for */
    uint64_t missed; /* merged or skipped, in all */
} hr_trigger;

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

static inline bool hr_trigger_has_grid(const hr_trigger *trigger)
{
    return trigger->kind == HORAE_TRIGGER_FIXED_RATE || trigger->kind == HORAE_TRIGGER_CRON;
}

/* NULL unless it is a cron. */
static inline hr_calendar *hr_calendar_of(const hr_trigger *trigger)
{
    return trigger->kind == HORAE_TRIGGER_CRON ? trigger->calendar : NULL;
}

/* `calendar` is room that only a cron needs. Only a wall trigger reads more of `at` than its `now`.
 * `arg` is for `skip`, and `shift` is the job's jitter. */
void hr_trigger_init(hr_trigger *trigger, hr_calendar *calendar, const horae_job_options *options,
                     horae_late late, void *arg, int64_t shift, hr_reading at);
void hr_trigger_destroy(hr_trigger *trigger);

/* When the next tick is due, on the monotonic clock. */
int64_t hr_trigger_due(const hr_trigger *trigger);
bool hr_trigger_is_exhausted(const hr_trigger *trigger);

/* When the first tick that the latest run stands for fell due, on the monotonic clock. HR_NO_TICK
 * if there is no such run, or the trigger has no grid. */
int64_t hr_trigger_fell_due(const hr_trigger *trigger);

/* The wall time that the latest run stands for; 0 unless it follows the wall clock. */
int64_t hr_trigger_slot(const hr_trigger *trigger);

/* Takes up whatever the wall clock has done since the last reading. True if that drops a slot. */
bool hr_trigger_follow_clock(hr_trigger *trigger, hr_reading at);

/* Uses up the next tick, which becomes `previous`. Resolve the trigger first: see late.h. */
void hr_trigger_serve(hr_trigger *trigger, int64_t now);

/* For a run out of turn, which uses up no tick. */
void hr_trigger_serve_none(hr_trigger *trigger, hr_reading at);

/* A run, with all its attempts, has ended. */
void hr_trigger_ran(hr_trigger *trigger, int64_t now);

/* Drops the ticks that have passed, for a series that is resumed. */
void hr_trigger_resume(hr_trigger *trigger, int64_t now);

void hr_trigger_move(hr_trigger *trigger, int64_t deadline);

/* `keep_due`: a tick that is due stays as it is. */
void hr_trigger_set_period(hr_trigger *trigger, int64_t period, int64_t now, bool keep_due);

#endif
