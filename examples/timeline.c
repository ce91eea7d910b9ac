/* A one-shot task, a fixed rate and a fixed delay, side by side. Each run takes 200 ms, and both
 * series have a period of 500 ms. The fixed rate starts every 500 ms. The fixed delay counts from
 * the end of each run, so it drifts. */
#include <horae/horae.h>
#include <stdio.h>

enum { COLUMN_WIDTH = 16, RUN_MS = 200, PERIOD_MS = 500 };

typedef enum { ONE_SHOT, FIXED_RATE, FIXED_DELAY } column;

static horae_duration start;

static void print(column where, const char *event)
{
    const long long ms = (horae_clock_now(NULL).ns - start.ns) / horae_ms(1).ns;
    printf("%5lld ms  %*s%s\n", ms, (int)where * COLUMN_WIDTH, "", event);
}

static int work(void *arg, horae_run *run)
{
    const column *const where = arg;
    print(*where, "start");
    if (horae_run_sleep(run, horae_ms(RUN_MS)) != HORAE_OK)
        return 1;
    print(*where, "  end");
    return 0;
}

static void finished(void *arg, horae_status outcome, int error)
{
    (void)error;
    print(*(const column *)arg, outcome == HORAE_OK ? "(done)" : "(cancelled)");
}

static horae_task task_in(column where)
{
    static column columns[] = {ONE_SHOT, FIXED_RATE, FIXED_DELAY};
    return (horae_task){.fn = work, .arg = &columns[where], .finished = finished};
}

static horae_status play(horae_scheduler *scheduler, horae_future **rate)
{
    const horae_duration now = horae_ms(0);
    const horae_duration period = horae_ms(PERIOD_MS);
    horae_status status = horae_schedule(scheduler, task_in(ONE_SHOT), horae_ms(1100), NULL);
    if (status == HORAE_OK)
        status = horae_schedule_at_fixed_rate(scheduler, task_in(FIXED_RATE), now, period, rate);
    if (status == HORAE_OK)
        status =
            horae_schedule_with_fixed_delay(scheduler, task_in(FIXED_DELAY), now, period, NULL);
    if (status != HORAE_OK)
        return status;

    /* A series' future stays pending as long as the series goes on, so this wait times out. */
    horae_future_get(*rate, horae_ms(2400), NULL);
    print(ONE_SHOT, "-- cancel the fixed rate --");
    horae_future_cancel_and_wait(*rate);

    horae_executor *const executor = horae_scheduler_executor(scheduler);
    status = horae_executor_await_termination(executor, horae_ms(800));
    if (status != HORAE_TIMED_OUT)
        return status;
    print(ONE_SHOT, "-- shut down --");
    horae_executor_shutdown(executor);
    return horae_executor_await_termination(executor, HORAE_FOREVER);
}

int main(void)
{
    horae_scheduler *scheduler;
    horae_future *rate = NULL;
    horae_status status =
        horae_scheduler_create(&(horae_scheduler_options){.threads = 3}, &scheduler);
    if (status == HORAE_OK) {
        printf("Each run takes %d ms. Both series have a period of %d ms.\n\n", RUN_MS, PERIOD_MS);
        printf("%10s%-*s%-*s%s\n", "", COLUMN_WIDTH, "one-shot", COLUMN_WIDTH, "fixed rate",
               "fixed delay");
        start = horae_clock_now(NULL);
        status = play(scheduler, &rate);
    }
    horae_future_release(rate);
    horae_scheduler_destroy(scheduler);
    if (status != HORAE_OK) {
        (void)fprintf(stderr, "timeline: %s\n", horae_status_string(status));
        return 1;
    }
    print(ONE_SHOT, "-- terminated --");
    return 0;
}
