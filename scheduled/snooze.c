#include "scheduled/snooze.h"

#include <stdlib.h>

#include "executor/drop.h"
#include "scheduled/deadlines.h"

/* Releases the lock. In an ordered group the task keeps its turn, as a retry does. */
static void file_again(hr_shard *shard, hr_task *task, horae_run *run)
{
    const int64_t now = hr_clock_now(shard->task_set.clock);
    hr_shard_put_back(shard, run);
    task->entry.key = hr_add(now, run->advice.wait);
    int64_t notice = hr_deadline_add(shard, &task->entry, now);
    hr_member *const member = hr_member_of(task);
    if (member) {
        member->keeps_turn = true;
        notice = hr_min(notice, hr_gate_leave(member));
    }
    hr_shard_unlock_and_notify(shard, notice);
}

void hr_settle_snooze(horae_run *run)
{
    hr_task *const task = hr_run_task(run);
    hr_shard *const shard = hr_shard_of(hr_task_set_of(task));
    hr_last_run *const room = malloc(sizeof *room);
    if (!room) { /* keep the task, and lose only its last run's result and explanation */
        horae_run_set_result(run, NULL, NULL);
        horae_run_explain(run, NULL);
    }
    hr_lock(&shard->task_set.lock);
    hr_shard_count_run(shard, HORAE_OK);
    if (hr_stop_reasons(&run->stop) == 0 && hr_pool_closing(shard->pool) == HR_NOT_CLOSING) {
        if (room)
            hr_task_keep_outcome(task, room, &run->outcome);
        file_again(shard, task, run);
        return;
    }
    hr_shard_end_unfinished(run);
    free(room);
}
