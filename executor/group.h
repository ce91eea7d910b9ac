/* What the public calls on a group have in common. */
#ifndef HORAE_EXECUTOR_GROUP_H
#define HORAE_EXECUTOR_GROUP_H

#include "executor/gate.h"

/* Takes the shard's lock and returns the shard. It also takes a reference to the group and one to
 * its pool, so that both survive if a task destroys them. Returns NULL, and takes nothing, if the
 * group is NULL or was inherited through a fork. */
hr_shard *hr_group_enter(horae_group *group);

/* Releases the shard's lock, one reference to the group and one to its pool. */
void hr_group_leave(horae_group *group);

bool hr_limits_are_valid(const hr_pool *pool, const horae_limits *limits);

/* Returns the limits, which must be valid, with each zero replaced by its default. */
horae_limits hr_limits_with_defaults(const horae_limits *limits);

#endif
