#include "scheduled/run_timeout.h"

#include <stdlib.h>

#include "futures/future.h"
#include "scheduled/timeouts.h"

struct hr_run_timeout {
    hr_timeout timeout;
    horae_run *run;
    bool in_loop;
    hr_run_timeout *next; /* the run's timeout in the other queue, or NULL */
};

/* The timeout has always expired, since a scheduler is not closed while it has a run. Stopping a
 * deferred run may settle it, and so lift the timeout from inside this call. */
static void stop_run(hr_timeout *timeout, bool expired)
{
    (void)expired;
    horae_run *const run = HR_CONTAINER(timeout, hr_run_timeout, timeout)->run;
    if (hr_stop_request(&run->stop, HR_STOP_TIMED_OUT))
        hr_deliver_stop(run);
}

/* Returns the link that holds the run's timeout in that queue, or the list's last link. */
static hr_run_timeout **find(hr_run_timeout **link, bool in_loop)
{
    while (*link && (*link)->in_loop != in_loop)
        link = &(*link)->next;
    return link;
}

static void lift_one(hr_run_timeout **link)
{
    hr_run_timeout *const self = *link;
    if (!self)
        return;
    *link = self->next;
    if (!hr_timeout_withdraw(&self->timeout))
        hr_timeout_await_end(&self->timeout);
    free(self);
}

void hr_run_timeout_lift(hr_run_timeout **timeout)
{
    while (*timeout)
        lift_one(timeout);
}

/* In a caller's loop, a deferred run's timeout acts in the loop, because the loop must itself
 * cancel what it would have completed. A stop hook needs the timeout thread even then, because the
 * loop is busy with that very run. So a run that has both keeps both until its `fn` returns. */
horae_status hr_run_timeout_set(hr_run_timeout **timeout, horae_run *run, bool deferred)
{
    horae_scheduler *const scheduler =
        hr_scheduler_of(hr_shard_of(hr_task_set_of(hr_run_task(run)))->pool);
    const bool in_loop = deferred && scheduler->caller_driven;
    hr_run_timeout **const link = find(timeout, in_loop);
    if (*link) {
        if (in_loop) /* the second call for a deferred run, whose stop hook has gone */
            lift_one(find(timeout, false));
        return HORAE_OK;
    }
    hr_run_timeout *const self = malloc(sizeof *self);
    if (!self)
        return HORAE_NO_MEMORY;
    *self = (hr_run_timeout){.timeout.end = stop_run, .run = run, .in_loop = in_loop};
    const horae_status status = hr_timeout_set(scheduler, in_loop, &self->timeout,
                                               hr_clock_now(run->stop.clock), run->stop.deadline);
    if (status == HORAE_OK)
        *link = self;
    else
        free(self);
    return status;
}
