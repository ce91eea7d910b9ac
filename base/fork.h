/* Detects objects that a forked child inherited. The child's copy of an executor has no threads,
 * and its locks may be held for ever. So each object records hr_generation when it is made, and
 * every call compares that first and leaves an inherited object untouched. */
#ifndef HORAE_BASE_FORK_H
#define HORAE_BASE_FORK_H

#include "base/lock.h"

/* How many forks lie between the first process and this one. Only a new child writes it. */
extern unsigned hr_generation;

/* Guards the tables that the whole process shares. The lock is held across a fork, so a child finds
 * the tables consistent and may go on using them. */
extern hr_mutex hr_process_lock;

/* Registers the fork handlers, if that is not done yet. Call it before recording hr_generation or
 * taking hr_process_lock. Returns false if memory ran out. */
bool hr_count_forks(void);

#endif
