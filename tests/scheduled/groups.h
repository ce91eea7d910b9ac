/* Groups that last until the end of a test. */
#ifndef HORAE_TESTS_SCHEDULED_GROUPS_H
#define HORAE_TESTS_SCHEDULED_GROUPS_H

#include "tests/scheduled/both_ways.h"

enum { MANY = 100000 };

static horae_group *groups[MANY];
static size_t group_count;

#define GROUP(...) new_group((horae_group_options){__VA_ARGS__})
#define RATE(seconds) .interval = horae_seconds(seconds)
#define IN(seconds) .delay = horae_seconds(seconds)

static inline horae_group *new_group(horae_group_options options)
{
    assert_ok(horae_group_create(rig.executor, &options, &groups[group_count]));
    return groups[group_count++];
}

/* A teardown, in place of close_rig. */
static inline int close_groups(void **state)
{
    while (group_count > 0)
        horae_group_destroy(groups[--group_count]);
    return close_rig(state);
}

static inline logbook *add(horae_group *group)
{
    logbook *const log = PLAIN;
    assert_ok(horae_group_submit(group, task_of(log), &log->future));
    return log;
}

/* Keeps an ordered group's turn for `seconds`, with no thread, between two attempts. */
static inline logbook *hold(horae_group *group, int64_t seconds)
{
    return JOB(LOG(.errors = "10"), .group = group, .retry = POLICY(STEADY(seconds)));
}

#endif
