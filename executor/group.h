/* What the calls on a group share. */
#ifndef HORAE_EXECUTOR_GROUP_H
#define HORAE_EXECUTOR_GROUP_H

#include "executor/gate.h"

/* Takes the shard's lock, and keeps the group and its pool alive, whatever its tasks destroy. NULL,
 * with none of that done, for a NULL or inherited group. */
hr_shard *hr_group_enter(horae_group *group);

/* Releases the lock, and a reference to each. */
void hr_group_leave(horae_group *group);

bool hr_limits_are_valid(const hr_pool *pool, const horae_limits *limits);

/* Valid limits, with their zeros replaced by what they mean. */
horae_limits hr_limits_with_defaults(const horae_limits *limits);

#endif
