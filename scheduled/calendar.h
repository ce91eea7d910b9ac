/* The slots of a cron's trigger, and what a changed clock, zone or cron does to them. There is no
 * lock, thread or clock here either.
 *
 * `now` is monotonic. A tick, or slot, is a time on the trigger's own timeline, which is the wall
 * clock less the job's jitter. */
#ifndef HORAE_SCHEDULED_CALENDAR_H
#define HORAE_SCHEDULED_CALENDAR_H

#include "cron/cron.h"
#include "scheduled/trigger.h"

/* Setting the clock by more than this is a correction. */
#define HR_LARGEST_ADJUSTMENT (3 * HR_SECOND * 3600)

/* What looking ahead found: `skip` refuses the slots from the next one up to `until`, which it
 * lets through if `found`. It only serves to tell when the next run is. */
typedef struct {
    int64_t until; /* before the next slot if `skip` has yet to be asked about that */
    bool found;
} hr_foreseen;

/* Ticks that have yet to be served, on one timeline. */
typedef struct {
    horae_cron *cron; /* these two are references, or NULL */
    hr_rules *rules;
    int64_t from;   /* `next` is the first after this */
    int64_t next;   /* HR_NEVER if there is none */
    int64_t last;   /* none is later */
    int64_t offset; /* the timeline less monotonic time */
    hr_foreseen foreseen;
} hr_ticks;

/* A cron's slots that were due when its timeline broke are a backlog. A calendar has the oldest in
 * itself, and this is a list of any others. */
typedef struct hr_backlog hr_backlog;

struct hr_calendar {
    int64_t shift; /* jitter */
    int64_t after; /* no slot is this early */
    bool (*skip)(void *arg, horae_wall_time slot);
    void *arg;

    hr_ticks ahead;
    hr_ticks owed;      /* the oldest backlog, which comes first */
    hr_backlog *later;  /* those that come between that and `ahead`; a reference, or NULL */
    int64_t suspended;  /* as the clock last read */
    int64_t reached;    /* the latest slot that a fixed-time cron must not repeat; or HR_NO_TICK */
    int64_t moved_to;   /* when `moved_slot` runs, in place of the next; or HR_NO_TICK */
    int64_t moved_slot; /* HR_NO_TICK until `skip` has been asked which it is */
    uint64_t merged;    /* earlier ticks that the next one stands for */
    int64_t fell_due;   /* see hr_trigger_fell_due */
    int64_t slot;       /* that the latest run stands for */
    unsigned edits; /* counts the changes, so that work on a copy can tell if it is out of date */
};

static inline bool hr_calendar_owes(const hr_calendar *calendar)
{
    return calendar->owed.next != HR_NEVER;
}

static inline bool hr_calendar_moves_unknown_slot(const hr_calendar *calendar)
{
    return calendar->moved_to != HR_NO_TICK && calendar->moved_slot == HR_NO_TICK;
}

static inline int64_t hr_time_on(const hr_ticks *ticks, int64_t now)
{
    return hr_min(hr_add(now, ticks->offset), HR_NEVER - 1);
}

/* The first slot after `time`. */
int64_t hr_tick_after(const hr_trigger *trigger, const hr_ticks *ticks, int64_t time);

/* Makes that the next. */
void hr_go_on_after(const hr_trigger *trigger, hr_ticks *ticks, int64_t time);

/* These are a cron's share of the calls in trigger.h. */
void hr_calendar_init(hr_trigger *trigger, const horae_job_options *options, void *arg,
                      int64_t shift, hr_reading at);
void hr_calendar_destroy(hr_calendar *calendar);
int64_t hr_calendar_due(const hr_calendar *calendar);
bool hr_calendar_is_exhausted(const hr_calendar *calendar);
bool hr_calendar_follow_clock(hr_trigger *trigger, hr_reading at);
void hr_calendar_serve(hr_trigger *trigger, int64_t now);
void hr_calendar_resume(hr_trigger *trigger, int64_t now);
void hr_calendar_move(hr_trigger *trigger, int64_t deadline);

/* A copy of the trigger, whose calendar is in `room`. Destroy it as any other. */
hr_trigger hr_calendar_copy(const hr_trigger *trigger, hr_calendar *room);

/* Returns the next tick, a moved one aside, and goes on past it. */
int64_t hr_calendar_pop(hr_trigger *trigger);

/* Once `owed` is used up, goes on to what comes next, and past that if it is the slot that ran
 * last. */
void hr_calendar_pass_repeat(hr_trigger *trigger);

/* Drops the ticks that have passed, a moved one aside. */
void hr_calendar_drop_passed(hr_trigger *trigger, int64_t now);

/* False, with nothing changed, if `cron` has no slot left for it. */
bool hr_calendar_set_cron(hr_trigger *trigger, const horae_cron *cron, int64_t now);

/* Takes up the newest rules of a cron's zone. */
void hr_calendar_follow_zone(hr_trigger *trigger, int64_t now);

/* How often that should be done. */
#define HR_ZONE_CHECK_EVERY (3600 * HR_SECOND)

#endif
