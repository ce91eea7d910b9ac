/* What another thread of the process is doing. POSIX tells only how much CPU time it has used. */
#include "base/posix/dialect.h"
#include "base/system.h"

hr_thread_handle hr_this_thread(void)
{
    return (hr_thread_handle){.clock = hr_own_cpu_clock()};
}

int64_t hr_thread_cpu_time(hr_thread_handle thread)
{
    return hr_read_cpu_clock(thread.clock);
}

hr_thread_state hr_thread_state_of(hr_thread_handle thread)
{
    (void)thread;
    return HR_STATE_UNKNOWN;
}
