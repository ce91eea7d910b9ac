/* The calling thread's settings. In POSIX a nice value is the whole process's, and a thread has no
 * CPUs of its own. */
#include <sched.h>

#include "base/posix/dialect.h"
#include "base/system.h"

const bool hr_threads_have_nice_and_cpus = false;

/* The latest count, or 0. It is the same for every thread, and asking may open a file. */
static atomic_uint cpus_online;

unsigned hr_cpus_allowed(void)
{
    const unsigned known = atomic_load_explicit(&cpus_online, memory_order_relaxed);
    return known ? known : hr_cpus_usable();
}

unsigned hr_cpus_usable(void)
{
    const unsigned count = (unsigned)hr_max(sysconf(_SC_NPROCESSORS_ONLN), 1);
    atomic_store_explicit(&cpus_online, count, memory_order_relaxed);
    return count;
}

static int get_policy(int *priority)
{
    int policy = SCHED_OTHER;
    struct sched_param parameters = {0};
    pthread_getschedparam(pthread_self(), &policy, &parameters);
    *priority = parameters.sched_priority;
    return policy;
}

void hr_scheduling_note(hr_scheduling *noted)
{
    *noted = (hr_scheduling){0};
    noted->policy = get_policy(&noted->priority);
}

bool hr_thread_set_cpus(const hr_cpu_set *cpus)
{
    (void)cpus;
    return false;
}

bool hr_thread_set_nice(int nice)
{
    (void)nice;
    return false;
}

void hr_thread_restore_policy(const hr_scheduling *noted)
{
    int priority;
    if (get_policy(&priority) != noted->policy || priority != noted->priority)
        pthread_setschedparam(pthread_self(), noted->policy,
                              &(struct sched_param){.sched_priority = noted->priority});
}

void hr_thread_restore_cpus(const hr_scheduling *noted)
{
    (void)noted;
}

void hr_thread_set_name(const char *name)
{
    hr_setname(name);
}
