/* What a job does next. hr_series_step is the way in: it takes an event, changes the state and
 * returns a plan. There is no lock, thread or clock here. A job that runs once, or only retries, is
 * a series of one tick.
 *
 *        +-------------- ran -------------+
 *        v                                |
 *     BETWEEN_TICKS ---- due ----> IN_ATTEMPT ---- end ----> IN_LAST_ATTEMPT
 *        |                            |   ^                       |
 *       end                      failed   due                    ran
 *        v                            v   |                       |
 *       OVER <------- end ------ BETWEEN_ATTEMPTS                 |
 *        ^--------------------------------------------------------+
 *
 * A pause, and a run that was asked for out of turn, are apart from the state: they last across it.
 */
#ifndef HORAE_SCHEDULED_SERIES_H
#define HORAE_SCHEDULED_SERIES_H

#include "scheduled/backoff.h"
#include "scheduled/late.h"

typedef enum {
    HR_BETWEEN_TICKS,
    HR_BETWEEN_ATTEMPTS,
    HR_IN_ATTEMPT,
    HR_IN_LAST_ATTEMPT,
    HR_OVER,
} hr_series_state;

/* What only a series with a retry policy needs. */
typedef struct {
    hr_backoff backoff;
    int64_t give_up; /* no attempt at the tick in hand starts from then on */
} hr_retries;

/* Times are monotonic. */
typedef struct {
    hr_trigger trigger;
    hr_retries *retries; /* or NULL */
    int64_t asked_at;    /* when a run out of turn was asked for; HR_NEVER if none is to come */
    uint64_t streak;     /* failed ticks in a row */
    hr_series_state state : 8;
    horae_status status : 8; /* of the latest tick; once it is over, its own */
    bool paused;
    bool ends_on_failure;

    /* The tick in hand. */
    unsigned attempts; /* started so far, less those that snoozed */
    int64_t retry_at;  /* when the next is due */
} hr_series;

/* Readies all but its trigger. `retries` has its backoff set, or is NULL. */
void hr_series_init(hr_series *series, hr_retries *retries, bool ends_on_failure);

/* When the tick in hand must be over; HR_NEVER if it has no total timeout. */
static inline int64_t hr_series_give_up(const hr_series *series)
{
    return series->retries ? series->retries->give_up : HR_NEVER;
}

typedef enum {
    HR_LOOK,     /* nothing but the clock may have changed */
    HR_DUE,      /* a runner has come for it */
    HR_RESOLVED, /* the same, and hr_trigger_resolve has just found a tick to run */
    HR_RAN,
    HR_PAUSE,
    HR_RESUME,
    HR_RUN_NOW,
    HR_SET_PERIOD,
    HR_SET_CRON,
    HR_MOVE,
    HR_END,
    HR_ZONE, /* its zone may have new rules */
} hr_event_kind;

typedef struct {
    hr_event_kind kind;
    hr_reading at;
    int64_t time; /* the period to set, or the deadline to move to */
    const horae_cron *cron;
    horae_status status; /* of the attempt that ran */
    hr_advice advice;    /* and what it said */
} hr_event;

typedef enum {
    HR_WAIT,    /* until `deadline` */
    HR_RUN,     /* an attempt starts now, or is in progress */
    HR_RESOLVE, /* call hr_trigger_resolve, with no lock held */
    HR_FINISH,  /* as the series' `status` says */
} hr_action;

typedef struct {
    int64_t deadline; /* `now` unless it is to wait */
    hr_action action;
    bool failed_tick;  /* by this event a tick has used up its attempts */
    bool snoozed;      /* the attempt that ran does not count, and will be made again */
    bool dropped_slot; /* the clock was corrected past one */
    bool refused;      /* the cron to set has no slot left */
} hr_plan;

hr_plan hr_series_step(hr_series *series, const hr_event *event);

/* Whether no further attempt is to start, however the one in progress turns out. If so, that
 * is final from now on: a clock that is set back brings no more slots. */
bool hr_series_confirm_ending(hr_series *series);

/* For a series that is in no attempt: when a runner should come to start one; and when one is
 * expected to start, which is later if `skip` is going to refuse. */
int64_t hr_series_due(const hr_series *series);
int64_t hr_series_next_run(const hr_series *series);

/* How late that runner can be before it costs the series a run; HR_NEVER if it never does. */
int64_t hr_series_leeway(const hr_series *series);

#endif
