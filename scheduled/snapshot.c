/* A copy of a scheduler's tasks, for a status page. */
#include <stdlib.h>
#include <string.h>

#include "scheduled/job.h"
#include "scheduled/rush.h"

/* While the snapshot is being built, `names` may move. So a row that has a name keeps the name's
 * offset in `names`, plus 1, in its `reserved[0]`. */
typedef struct {
    int64_t offset; /* of the wall clock */
    horae_job_info *jobs;
    size_t count, room;
    char *names;
    size_t name_bytes, name_room;
} snapshot;

static uint64_t id_of(const hr_task *task)
{
    hr_shard *const shard = hr_shard_of(hr_task_set_of(task));
    const ptrdiff_t index = hr_timer_shard_of(shard) - hr_scheduler_of(shard->pool)->shards;
    return hr_entry_number(&task->entry) * shard->pool->shard_count + (uint64_t)index + 1;
}

uint64_t horae_future_id(const horae_future *future)
{
    hr_task_set *const task_set = hr_scheduled_shard(future) ? hr_task_lock(future) : NULL;
    if (!task_set)
        return 0;
    const uint64_t id = id_of(future);
    hr_unlock(&task_set->lock);
    return id;
}

static horae_wall_time on_wall(int64_t time, int64_t offset)
{
    return (horae_wall_time){time == HR_NEVER || time == HR_NO_TICK ? 0 : hr_add(time, offset)};
}

/* A queued job has no run, even if its series is over. That is so for an attempt with no `fn`. */
static horae_job_state state_of(const hr_job *job)
{
    const hr_series *const series = &job->series;
    if (hr_task_phase(&job->full.task) == HR_RUNNING && series->state >= HR_IN_ATTEMPT)
        return HORAE_JOB_RUNNING;
    if (series->asked_at != HR_NEVER)
        return HORAE_JOB_WAITING;
    if (series->paused)
        return HORAE_JOB_PAUSED;
    return series->state == HR_BETWEEN_ATTEMPTS ? HORAE_JOB_RETRYING : HORAE_JOB_WAITING;
}

static void describe_job(hr_job *job, int64_t offset, horae_job_info *info)
{
    hr_event look = {.kind = HR_LOOK};
    hr_job_step(job, &look);
    const int64_t deadline = hr_series_next_run(&job->series);
    const bool on_wall_clock = hr_trigger_follows_wall(&job->series.trigger);
    info->trigger = job->series.trigger.kind;
    info->state = state_of(job);
    info->next_due = on_wall(deadline, on_wall_clock ? look.at.offset : offset);
    info->last_start = on_wall(job->last_start, offset);
    info->last_duration = horae_ns(job->last_duration);
    info->runs = job->runs;
    info->failures = job->failures;
    info->last_error = job->last_error;
    info->streak = job->series.streak;
    info->missed = job->series.trigger.missed;
}

/* Describes a task that is QUEUED or RUNNING. Its lock is held. `offset` is the wall clock's. */
static horae_job_info describe(const hr_task *task, int64_t offset)
{
    const hr_member *const member = hr_member_of(task);
    int64_t due = hr_is_at_gate(member) ? member->key : task->entry.key;
    if (hr_is_unstamped(hr_timer_shard_of(hr_shard_of(hr_task_set_of(task))), &task->entry))
        due = hr_add(hr_now(), due);
    horae_job_info info = {.id = id_of(task), .next_due = on_wall(due, offset)};
    if (hr_job_of(task))
        describe_job(hr_job_of(task), offset, &info);
    else if (hr_task_phase(task) == HR_RUNNING)
        info.state = HORAE_JOB_RUNNING;
    if (info.state == HORAE_JOB_RUNNING) {
        info.next_due.unix_ns = 0;
        info.last_start = on_wall(task->entry.run->started, offset);
    }
    return info;
}

horae_status horae_future_info(horae_future *future, horae_job_info *info)
{
    if (info)
        *info = (horae_job_info){0};
    if (!info || !hr_scheduled_shard(future))
        return HORAE_INVALID;
    hr_task_set *const task_set = hr_task_lock(future);
    if (!task_set)
        return HORAE_SHUT_DOWN;
    const hr_phase phase = hr_task_phase(future);
    const bool live = phase == HR_QUEUED || phase == HR_RUNNING;
    if (live) {
        *info = describe(future, hr_clock_offset(task_set->clock));
        info->name = hr_task_name(future);
    }
    hr_unlock(&task_set->lock);
    return live ? HORAE_OK : phase == HR_HELD ? HORAE_INVALID : HORAE_TOO_LATE;
}

static bool copy_name(snapshot *self, const char *name, horae_job_info *info)
{
    const size_t size = strlen(name) + 1;
    if (self->name_bytes + size > self->name_room) {
        char *const names = realloc(self->names, self->name_room = 2 * (self->name_bytes + size));
        if (!names)
            return false;
        self->names = names;
    }
    memcpy(self->names + self->name_bytes, name, size);
    info->reserved[0] = self->name_bytes + 1;
    self->name_bytes += size;
    return true;
}

static bool copy_slice(snapshot *self, hr_task *const tasks[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const hr_phase phase = hr_task_phase(tasks[i]);
        if (phase != HR_QUEUED && phase != HR_RUNNING)
            continue;
        horae_job_info *const info = &self->jobs[self->count++];
        *info = describe(tasks[i], self->offset);
        if (hr_task_name(tasks[i]) && !copy_name(self, hr_task_name(tasks[i]), info))
            return false;
    }
    return true;
}

static bool make_room_for_slice(snapshot *self)
{
    if (self->count + HR_LONGEST_SLICE <= self->room)
        return true;
    self->room = 2 * self->count + HR_LONGEST_SLICE;
    horae_job_info *const jobs = realloc(self->jobs, self->room * sizeof *jobs);
    if (jobs)
        self->jobs = jobs;
    return jobs != NULL;
}

static bool copy_shard(snapshot *self, hr_task_set *task_set)
{
    hr_task *tasks[HR_LONGEST_SLICE];
    hr_walk walk;
    bool complete = true;
    hr_lock(&task_set->lock);
    hr_walk_begin(&walk, task_set, true);
    for (size_t count = 1; complete && count > 0;) {
        hr_unlock_and_give_way(&task_set->lock);
        complete = make_room_for_slice(self);
        hr_lock(&task_set->lock);
        complete =
            complete && copy_slice(self, tasks, count = hr_walk_slice(&walk, task_set, tasks));
    }
    hr_walk_end(&walk);
    hr_unlock(&task_set->lock);
    return complete;
}

static int by_id(const void *a, const void *b)
{
    const uint64_t first = ((const horae_job_info *)a)->id;
    const uint64_t second = ((const horae_job_info *)b)->id;
    return (first > second) - (first < second);
}

/* Makes one block of the rows and their names, which the snapshot then no longer owns. */
static horae_job_info *join(snapshot *self)
{
    const size_t size = self->count * sizeof *self->jobs;
    horae_job_info *const jobs = realloc(self->jobs, size + self->name_bytes + 1); /* never 0 */
    if (!jobs)
        return NULL;
    self->jobs = NULL;
    char *const names = (char *)jobs + size;
    if (self->names)
        memcpy(names, self->names, self->name_bytes);
    for (horae_job_info *info = jobs; info < jobs + self->count; info++) {
        info->name = info->reserved[0] ? names + info->reserved[0] - 1 : NULL;
        info->reserved[0] = 0;
    }
    qsort(jobs, self->count, sizeof *jobs, by_id);
    return jobs;
}

horae_status horae_scheduler_jobs(horae_scheduler *scheduler, horae_job_info **jobs, size_t *count)
{
    if (jobs)
        *jobs = NULL;
    if (count)
        *count = 0;
    if (!scheduler || !jobs || !count)
        return HORAE_INVALID;
    hr_pool *const pool = &scheduler->pool;
    if (hr_pool_inherited(pool))
        return HORAE_SHUT_DOWN;

    snapshot self = {.offset = hr_clock_offset(pool->clock)};
    bool complete = true;
    for (unsigned i = 0; complete && i < pool->shard_count; i++)
        complete = copy_shard(&self, &pool->shards[i]->task_set);
    if (complete && (*jobs = join(&self)))
        *count = self.count;
    free(self.jobs);
    free(self.names);
    return *jobs ? HORAE_OK : HORAE_NO_MEMORY;
}
