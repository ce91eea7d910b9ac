#include "base/poller.h"

#include "base/fork.h"

static void ring(hr_alarm *alarm)
{
    const hr_poller *const poller = HR_CONTAINER(alarm, hr_poller, alarm);
    if (poller->generation == hr_generation) /* a child shares the descriptor with its parent */
        hr_system_poller_raise(poller->system);
}

horae_status hr_poller_open(hr_poller *poller, horae_clock *clock, const atomic_size_t *wall_jobs)
{
    *poller = (hr_poller){.generation = hr_generation, .clock = clock, .alarm = {.ring = ring}};
    return hr_system_poller_open(clock ? NULL : wall_jobs, &poller->system, &poller->fd);
}

void hr_poller_close(hr_poller *poller)
{
    if (poller->clock)
        hr_alarm_cancel(poller->clock, &poller->alarm);
    hr_system_poller_close(poller->system);
}

void hr_poller_resume(const hr_poller *poller)
{
    if (!poller->clock)
        hr_system_poller_resume(poller->system);
}

void hr_poller_set(hr_poller *poller, int64_t time)
{
    if (poller->clock)
        hr_alarm_set(poller->clock, &poller->alarm, time);
    else if (time <= hr_now())
        hr_system_poller_raise(poller->system);
    else
        hr_system_poller_set(poller->system, time);
}

bool hr_poller_stepped(const hr_poller *poller)
{
    return !poller->clock && hr_system_poller_stepped(poller->system);
}

void hr_poller_clear(const hr_poller *poller)
{
    hr_system_poller_clear(poller->system);
}
