/* A calendar holds the slots of a cron's trigger, and says what a changed clock, zone or cron does
 * to them. There is no lock, thread or clock here.
 *
 * `now` is monotonic. A slot is a fire time on the trigger's own "timeline", which is the wall
 * clock minus the job's jitter. The timeline "breaks" when the clock is set far enough, or when the
 * cron or its zone changes. The slots that were due at that moment, and had not run, are a
 * "backlog". */
#ifndef HORAE_SCHEDULED_CALENDAR_H
#define HORAE_SCHEDULED_CALENDAR_H

#include "cron/cron.h"
#include "scheduled/trigger.h"

/* Setting the clock by more than this is a correction. */
#define HR_LARGEST_ADJUSTMENT (3 * HR_SECOND * 3600)

/* What looking ahead found out. `skip` refuses the slots from the next one up to `until`. It lets
 * `until` itself through if `found` is set. This is used only to tell when the next run is. */
typedef struct {
    int64_t until; /* before the next slot if `skip` has yet to be asked about that */
    bool found;
} hr_foreseen;

/* Ticks that have yet to be served, on one timeline. */
typedef struct {
    horae_cron *cron; /* these two are references, or NULL */
    hr_rules *rules;
    int64_t from;   /* `next` is the first slot after this */
    int64_t next;   /* HR_NEVER if there is none */
    int64_t last;   /* no slot is later than this */
    int64_t offset; /* the timeline minus monotonic time */
    hr_foreseen foreseen;
} hr_ticks;

/* A calendar holds its oldest backlog in `owed`. Any others are in a list of these. */
typedef struct hr_backlog hr_backlog;

struct hr_calendar {
    int64_t shift; /* jitter */
    int64_t after; /* no slot is this early */
    bool (*skip)(void *arg, horae_wall_time slot);
    void *arg;

    hr_ticks ahead;
    hr_ticks owed;      /* the oldest backlog, which comes first */
    hr_backlog *later;  /* the backlogs between `owed` and `ahead`; a reference, or NULL */
    int64_t suspended;  /* the clock's time spent suspended, at the last reading */
    int64_t reached;    /* the latest slot that a fixed-time cron must not repeat; or HR_NO_TICK */
    int64_t moved_to;   /* when `moved_slot` runs, instead of the next slot; or HR_NO_TICK */
    int64_t moved_slot; /* HR_NO_TICK until `skip` has been asked which it is */
    uint64_t merged;    /* earlier ticks that the next one stands for */
    int64_t fell_due;   /* see hr_trigger_fell_due */
    int64_t slot;       /* the slot that the latest run stands for */
};

static inline bool hr_calendar_owes(const hr_calendar *calendar)
{
    return calendar->owed.next != HR_NEVER;
}

static inline int64_t hr_calendar_due(const hr_calendar *calendar)
{
    const hr_ticks *const ticks = hr_calendar_owes(calendar) ? &calendar->owed : &calendar->ahead;
    if (calendar->moved_to != HR_NO_TICK)
        return calendar->moved_to;
    return ticks->next == HR_NEVER ? HR_NEVER : hr_subtract(ticks->next, ticks->offset);
}

static inline bool hr_calendar_is_exhausted(const hr_calendar *calendar)
{
    return !hr_calendar_owes(calendar) && calendar->ahead.next == HR_NEVER &&
           calendar->moved_to == HR_NO_TICK;
}

static inline bool hr_calendar_moves_unknown_slot(const hr_calendar *calendar)
{
    return calendar->moved_to != HR_NO_TICK && calendar->moved_slot == HR_NO_TICK;
}

static inline int64_t hr_time_on(const hr_ticks *ticks, int64_t now)
{
    return hr_min(hr_add(now, ticks->offset), HR_NEVER - 1);
}

/* Returns the first slot after `time`. */
int64_t hr_tick_after(const hr_trigger *trigger, const hr_ticks *ticks, int64_t time);

/* Makes the first slot after `time` the next one. */
void hr_go_on_after(const hr_trigger *trigger, hr_ticks *ticks, int64_t time);

/* Sets up the calendar that the trigger points to. */
void hr_calendar_init(hr_trigger *trigger, const horae_job_options *options, void *arg,
                      int64_t shift, hr_reading at);

/* These functions are entries of hr_cron_ops. */
void hr_calendar_destroy(hr_trigger *trigger);
void hr_calendar_copy(hr_trigger *copy, hr_calendar *room);
bool hr_calendar_follow_clock(hr_trigger *trigger, hr_reading at);
void hr_calendar_follow_zone(hr_trigger *trigger, int64_t now);
bool hr_calendar_set_cron(hr_trigger *trigger, const horae_cron *cron, int64_t now);
void hr_calendar_serve(hr_trigger *trigger, int64_t now);
void hr_calendar_resume(hr_trigger *trigger, int64_t now);
void hr_calendar_move(hr_trigger *trigger, int64_t deadline);

/* Returns the next slot, and goes on past it. A moved slot is ignored. */
int64_t hr_calendar_pop(hr_trigger *trigger);

/* If `owed` is used up, goes on to the next backlog or to `ahead`. If the first slot there is the
 * one that ran last, passes over it. */
void hr_calendar_pass_repeat(hr_trigger *trigger);

/* Drops the slots that have passed, except a moved one. */
void hr_calendar_drop_passed(hr_trigger *trigger, int64_t now);

/* How often a scheduler checks whether its jobs' zones have new rules. */
#define HR_ZONE_CHECK_EVERY (3600 * HR_SECOND)

#endif
