/* Numbers, times and states as text. Times and durations are in forms that the options accept. */
#ifndef HORAE_CLI_FORMAT_H
#define HORAE_CLI_FORMAT_H

#include <horae/store.h>

/* A short string. It is returned by value, so it needs no freeing. */
typedef struct {
    char text[96];
} phrase;

phrase format_number(uint64_t number);
phrase format_error(int error);

/* In UTC, to the second. */
phrase format_time(horae_wall_time time);

/* Exactly, such as 1h30m. */
phrase format_duration(horae_duration duration);

/* Returns the time from `first` to `second`. It is never negative, and never overflows. */
horae_duration time_between(horae_wall_time first, horae_wall_time second);

/* To about three figures, such as 12ms, 2m5s or 3d4h. */
phrase format_roughly(horae_duration duration);

/* Roughly, such as "2m5s ago" or "in 3d4h". */
phrase format_age(horae_wall_time time, horae_wall_time now);

/* Such as "4 at once, 1 every 250ms in bursts of 10". Empty if there are none. */
phrase format_limits(const horae_limits *limits);

/* How long a pause lasts, such as "for 5m" or "until resumed". Empty if `until` is 0. */
phrase format_pause(horae_wall_time until, horae_wall_time now);

const char *format_state(horae_stored_state state);

/* Each job of a kind is counted under one of six standings, which are numbered in this order: due,
 * future, retrying, blocked, running and dead. */
enum { STANDINGS = 6 };
extern const char *const standing_names[STANDINGS];
uint64_t count_standing(const horae_stored_kind *kind, size_t standing);

/* The outcome of a recorded run: "ok", "failed" or "lost". */
const char *format_outcome(horae_status outcome);

/* For a recurring job: whether its latest attempt failed. */
static inline bool is_failing(const horae_stored_info *schedule)
{
    return schedule->streak > 0 || schedule->attempts > 0;
}

#endif
