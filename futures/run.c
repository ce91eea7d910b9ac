#include "futures/run.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* This sets part by part, because gcc would clear the whole run with an instruction that is slow to
 * start, and every inline continuation has a run of its own. */
void hr_run_init(horae_run *run, const void *owner, horae_clock *clock)
{
    run->frame = (hr_frame){.owner = owner};
    run->outcome = (hr_outcome){0};
    run->advice = (hr_advice){0};
    run->due = run->started = run->surplus.since = 0;
    run->skipped = false;
    run->awaited.followed = NULL;
    atomic_init(&run->awaited.ready_on, NULL);
    hr_list_init(&run->surplus.slabs);
    hr_stop_init(&run->stop, clock);
}

void hr_run_explain_timeout(horae_run *run)
{
    if (run->outcome.status == HORAE_FAILED && !run->outcome.explanation &&
        hr_stop_reasons(&run->stop) & HR_STOP_TIMED_OUT)
        horae_run_explain(run, "timed out");
}

void hr_run_call(horae_run *run)
{
    const hr_work *const work = &hr_run_task(run)->work;
    if (run->outcome.explanation) /* left over from the previous run */
        horae_run_explain(run, NULL);
    const unsigned generation = hr_run_before_call(run);
    const int error = work->fn(work->arg, run);
    hr_run_after_call(run, generation);

    hr_run_set_error(run, error);
    if (error != 0)
        hr_run_explain_timeout(run);
    if (error != 0 && run->awaited.followed) {
        horae_future_release(run->awaited.followed);
        run->awaited.followed = NULL;
    }
    if (error == 0 && !run->awaited.followed && run->outcome.explanation)
        horae_run_explain(run, NULL);
    if (run->stop.hooked)
        hr_stop_set_hook(&run->stop, NULL, NULL);
}

void hr_retain_for_cancel(void *future)
{
    horae_future_retain(future);
}

hr_task *hr_run_call_stop_hook(horae_run *run)
{
    hr_task *const retained = run->stop.hook == hr_retain_for_cancel ? run->stop.hook_arg : NULL;
    hr_frame frame = {.task = hr_run_task(run), .owner = run->frame.owner};
    hr_frame_enter(&frame);
    hr_stop_call_hook(&run->stop);
    hr_frame_leave(&frame);
    return retained;
}

void horae_run_set_result(horae_run *run, void *result, void (*destroy)(void *))
{
    const hr_outcome old = run->outcome;
    run->outcome.result = result;
    run->outcome.destroy = destroy;
    run->outcome.borrowed = false;
    if (old.destroy && (old.result != result || old.borrowed))
        old.destroy(old.result);
}

void horae_run_explain(horae_run *run, const char *text)
{
    if (!run)
        return;
    const size_t length = text ? hr_cut_length(text, HR_LONGEST_EXPLANATION) : 0;
    char *const copy = length > 0 ? malloc(length + 1) : NULL;
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    free(run->outcome.explanation);
    run->outcome.explanation = copy;
}

horae_future *horae_run_source(const horae_run *run)
{
    const hr_full_task *const full = hr_task_full(hr_run_task(run));
    return hr_follow_count(full) > 0 ? full->follows->followed : NULL;
}
