/* A task that belongs to no executor, and so is its own task set. It starts HELD. */
#ifndef HORAE_FUTURES_STANDALONE_H
#define HORAE_FUTURES_STANDALONE_H

#include "futures/task.h"

typedef struct {
    hr_full_task full;
    hr_task_set task_set;
} hr_standalone_task;

/* As hr_full_task_alloc, for a block that begins with an hr_standalone_task; the rest is not
 * zeroed. It has no references yet. It keeps `clock` alive, since it may outlive the scheduler that
 * it has that from. */
hr_standalone_task *hr_standalone_task_new(size_t size, const horae_task *from, horae_clock *clock);

#endif
