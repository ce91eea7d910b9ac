/* The one call of a scheduler that parses a cron. It has a file to itself, so that a program that
 * never makes this call does not link the parser. */
#include <horae/job.h>

#include "futures/out.h"

horae_status horae_schedule_cron(horae_scheduler *scheduler, horae_task task,
                                 const char *expression, const char *zone, horae_future **future)
{
    hr_clear_out(future);
    horae_cron *cron;
    horae_status status =
        horae_cron_parse(expression, &(horae_cron_options){.zone = zone}, &cron, NULL);
    if (status != HORAE_OK)
        return status;
    const horae_job_options options = {.trigger = HORAE_TRIGGER_CRON, .cron = cron};
    status = horae_schedule_job(scheduler, task, &options, future);
    horae_cron_destroy(cron);
    return status;
}
