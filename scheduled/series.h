/* A series is the state machine that decides what a job does next. A job that runs once, or only
 * retries, is a series of one tick. There is no lock, thread or clock here.
 *
 * Once a series has been made, only hr_series_step changes it. That function takes an event, and
 * returns a plan for the caller to carry out. The constructors are here and in restore.c.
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
 * An "extra run" is one that horae_series_run_now asks for, and uses up no tick. A pause and a
 * request for an extra run are kept apart from the state, and last when the state changes.
 */
#ifndef HORAE_SCHEDULED_SERIES_H
#define HORAE_SCHEDULED_SERIES_H

#include "base/checks.h"
#include "scheduled/backoff.h"
#include "scheduled/calendar.h"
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
    int64_t give_up; /* no attempt at the current tick starts from this time on */
} hr_retries;

/* Times are monotonic. */
typedef struct {
    hr_trigger trigger;
    int64_t asked_at; /* when an extra run was asked for; HR_NEVER if none is to come */
    uint64_t streak;  /* failed ticks in a row */
    hr_series_state state : 8;
    horae_status status : 8; /* of the latest tick; of the whole series once it is over */
    bool paused : 1;
    bool ends_on_failure : 1;
    bool yields : 1; /* a tick is given up when the next one comes, even with attempts left */
    /* How many bytes after the start of the series its hr_retries are, or 0 if it has none. A
     * pointer would make every job 16 bytes larger, given malloc's rounding. */
    uint8_t retries_offset;

    /* These two are about the current tick. */
    unsigned attempts; /* started so far, less those that snoozed */
    int64_t retry_at;  /* when the next attempt is due */
} hr_series;

/* Declares a member that holds a series. Code reads it as `series`, which is const, so the compiler
 * refuses a write. The second name is only for passing it to hr_series_step, to a constructor or to
 * hr_series_destroy. */
#define HR_SERIES_MEMBER          \
    union {                       \
        const hr_series series;   \
        hr_series series_to_step; \
    }

/* Makes a new series, which takes over the trigger. `retries` may be NULL. Otherwise it has its
 * backoff set, and comes less than 256 bytes after the series in the same block of memory. */
static inline void hr_series_init(hr_series *series, const hr_trigger *trigger, hr_retries *retries,
                                  bool ends_on_failure)
{
    const ptrdiff_t offset = retries ? (char *)retries - (char *)series : 0;
    HR_ASSERT(offset >= 0 && offset <= UINT8_MAX);
    *series = (hr_series){.trigger = *trigger,
                          .retries_offset = (uint8_t)offset,
                          .asked_at = HR_NEVER,
                          .ends_on_failure = ends_on_failure};
}

/* Makes a copy for HR_RESOLVE_TO_RUN or HR_RESOLVE_AHEAD to work on with no lock held. Its calendar
 * is in `room`, and it has no retry policy. Pass it to HR_ADOPT, and then destroy it. */
void hr_series_copy(hr_series *copy, hr_calendar *room, const hr_series *series);

static inline void hr_series_destroy(hr_series *series)
{
    hr_trigger_destroy(&series->trigger);
}

/* Returns NULL if the series has no retry policy. */
static inline const hr_retries *hr_series_retries(const hr_series *series)
{
    const void *const retries = (const char *)series + series->retries_offset;
    return series->retries_offset != 0 ? retries : NULL;
}

/* When the current tick must be over; HR_NEVER if it has no total timeout. */
static inline int64_t hr_series_give_up(const hr_series *series)
{
    const hr_retries *const retries = hr_series_retries(series);
    return retries ? retries->give_up : HR_NEVER;
}

typedef enum {
    HR_LOOK,         /* nothing but the clock may have changed */
    HR_DUE,          /* a runner has come for the job */
    HR_DUE_RESOLVED, /* a runner has come, and resolving has just found a tick to run */
    HR_RAN,          /* an attempt has ended */
    HR_PAUSE,
    HR_RESUME,
    HR_RUN_NOW,
    HR_SET_PERIOD,
    HR_SET_CRON,
    HR_MOVE,
    HR_END,
    HR_ZONE,  /* the cron's zone may have new rules */
    HR_ADOPT, /* a copy of the series has been resolved */

    /* The events from here on do not follow the wall clock, and use no more of `at` than `now`. */

    /* These two answer HR_RESOLVE (see late.h), and may call `skip`. The first is for a run that is
     * about to start. The second only works out when the next run is, so it merges no ticks. */
    HR_RESOLVE_TO_RUN,
    HR_RESOLVE_AHEAD,
    /* Asks whether a further attempt can start. If none can, however the one in progress turns out,
     * the plan says `refused`. That answer is final: a clock that is set back brings no more
     * slots. */
    HR_CONFIRM,
} hr_event_kind;

typedef struct {
    hr_event_kind kind;
    horae_status status; /* HR_RAN: how the attempt ended */
    hr_reading at;
    union {
        hr_advice advice;       /* HR_RAN: what the attempt asked for */
        int64_t time;           /* HR_SET_PERIOD: the period. HR_MOVE: the deadline */
        const horae_cron *cron; /* HR_SET_CRON */
        hr_series *copy;        /* HR_ADOPT */
    };
} hr_event;

typedef enum {
    HR_WAIT,    /* until `deadline` */
    HR_RUN,     /* an attempt starts now, or is in progress */
    HR_RESOLVE, /* send HR_RESOLVE_TO_RUN or HR_RESOLVE_AHEAD next */
    HR_FINISH,  /* end the job with the series' `status` */
} hr_action;

typedef struct {
    int64_t deadline; /* `now` unless the action is HR_WAIT */
    hr_action action : 8;
    bool failed_tick;  /* this event has used up a tick's attempts */
    bool snoozed;      /* the attempt that ran does not count, and will be made again */
    bool dropped_slot; /* the clock was corrected past a slot */
    bool found_tick;   /* resolving has found a tick that is due and is to run */
    /* HR_SET_CRON: the cron has no slot left. HR_ADOPT: the copy is out of date. HR_CONFIRM: the
     * series is ending. */
    bool refused;
} hr_plan;

hr_plan hr_series_step(hr_series *series, const hr_event *event);

/* These two are for a series that is not in an attempt. The first returns when a runner should come
 * to start one. The second returns when one is expected to start, which is later if `skip` is going
 * to refuse a slot. */
int64_t hr_series_due(const hr_series *series);
int64_t hr_series_next_run(const hr_series *series);

/* Returns how late a runner can be before that costs the series a run, or HR_NEVER. */
int64_t hr_series_leeway(const hr_series *series);

/* Returns the time at which a tick that first started at `started`, and that has been served, is
 * given up. The series has a retry policy. */
int64_t hr_series_limit_for(const hr_series *series, int64_t started);

#endif
