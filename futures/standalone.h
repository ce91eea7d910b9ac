/* A standalone task belongs to no executor, and so is its own task set. It starts HELD. */
#ifndef HORAE_FUTURES_STANDALONE_H
#define HORAE_FUTURES_STANDALONE_H

#include "futures/task.h"

typedef struct {
    hr_full_task full;
    hr_task_set task_set;
} hr_standalone_task;

/* The size of a block that has nothing after its task set, and leaves out the part of that which
 * only an owner uses. */
#define HR_BARE_STANDALONE_SIZE offsetof(hr_standalone_task, task_set.tasks)

/* Allocates a block of `size` bytes that begins with an hr_standalone_task for `from`, or returns
 * NULL. The rest of the block is not zeroed, and the task has no references yet. The task keeps
 * `clock` alive, because it may outlive the scheduler that the clock came from. */
hr_standalone_task *hr_standalone_task_new(size_t size, const horae_task *from, horae_clock *clock);

/* Lock held. Runs a HELD standalone task on this thread, and then ends it or defers its run. `run`
 * is in the task's own block. Releases the lock. */
void hr_run_here(hr_task_set *task_set, hr_task *task, horae_run *run);

#endif
