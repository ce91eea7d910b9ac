#include "futures/out.h"

static hr_task_set no_process = {.generation = UINT_MAX};

hr_full_task hr_cancelled = {
    .task = {.phase = HR_DONE, .cell = HR_NO_CELL, .outcome.status = HORAE_CANCELLED},
    .task_set = &no_process,
};

_Thread_local horae_future **hr_lent_out;
