/* The calling thread's settings. On Linux each of these calls concerns one thread, even those that
 * POSIX defines for a process. */
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cold.h"
#include "base/linux/cgroup.h"
#include "base/system.h"

enum {
    THIS_THREAD = 0,
    MOST_THREADS_ASKED = 64, /* so that starting thousands of threads is not quadratic */
};

const bool hr_threads_have_nice_and_cpus = true;

/* Leaves `*cpus` empty if the system does not tell. */
static void get_cpus(pid_t thread, hr_cpu_set *cpus)
{
    if (sched_getaffinity(thread, sizeof *cpus, (cpu_set_t *)cpus) != 0)
        *cpus = (hr_cpu_set){0};
}

static bool runs_on(pid_t thread, const hr_cpu_set *cpus)
{
    hr_cpu_set own;
    get_cpus(thread, &own);
    return memcmp(&own, cpus, sizeof own) == 0;
}

unsigned hr_cpus_allowed(void)
{
    hr_cpu_set cpus;
    get_cpus(THIS_THREAD, &cpus);
    const int count = CPU_COUNT_S(sizeof cpus, (cpu_set_t *)&cpus);
    return count > 0 ? (unsigned)count : 1;
}

unsigned hr_cpus_usable(void)
{
    const unsigned allowed = hr_cpus_allowed();
    const unsigned quota = hr_cgroup_cpus("");
    return quota < allowed ? quota : allowed;
}

/* Asks the kernel itself: musl's sched_getscheduler always fails, and glibc's
 * pthread_getschedparam may answer from memory. */
static int get_policy(int *priority)
{
    struct sched_param parameters = {0};
    syscall(SYS_sched_getparam, THIS_THREAD, &parameters);
    *priority = parameters.sched_priority;
    return (int)syscall(SYS_sched_getscheduler, THIS_THREAD);
}

HR_COLD void hr_scheduling_note(hr_scheduling *noted)
{
    get_cpus(THIS_THREAD, &noted->cpus);
    get_cpus(getpid(), &noted->main_cpus);
    noted->nice = getpriority(PRIO_PROCESS, THIS_THREAD);
    noted->policy = get_policy(&noted->priority);
    if (noted->policy < 0 || !(noted->policy & SCHED_RESET_ON_FORK))
        return;
    /* With that flag the kernel passes on nothing that is more urgent than the default. */
    noted->policy &= ~SCHED_RESET_ON_FORK;
    if (noted->policy != SCHED_OTHER && noted->policy != SCHED_BATCH &&
        noted->policy != SCHED_IDLE) {
        noted->policy = SCHED_OTHER;
        noted->priority = noted->nice = 0;
    } else if (noted->nice < 0) {
        noted->nice = 0;
    }
}

bool hr_thread_set_cpus(const hr_cpu_set *cpus)
{
    return runs_on(THIS_THREAD, cpus) ||
           sched_setaffinity(THIS_THREAD, sizeof *cpus, (const cpu_set_t *)cpus) == 0;
}

bool hr_thread_set_nice(int nice)
{
    return getpriority(PRIO_PROCESS, THIS_THREAD) == nice ||
           setpriority(PRIO_PROCESS, THIS_THREAD, nice) == 0;
}

HR_COLD void hr_thread_restore_policy(const hr_scheduling *noted)
{
    int priority;
    if (get_policy(&priority) != noted->policy || priority != noted->priority)
        pthread_setschedparam(pthread_self(), noted->policy,
                              &(struct sched_param){.sched_priority = noted->priority});
}

/* Linux keeps no CPUs for a process: `taskset -a` sets those of each thread. So the process counts
 * as moved if its main thread was, and no thread has the noted CPUs any more. `*now` is then every
 * CPU that one of its threads may use. */
static bool process_was_moved(const hr_scheduling *noted, hr_cpu_set *now)
{
    get_cpus(getpid(), now);
    if (memcmp(now, &noted->main_cpus, sizeof *now) == 0)
        return false;
    DIR *const threads = opendir("/proc/self/task");
    if (!threads)
        return true;
    bool moved = true;
    const struct dirent *entry;
    for (int i = 0; moved && i < MOST_THREADS_ASKED && (entry = readdir(threads)); i++) {
        hr_cpu_set cpus;
        get_cpus((pid_t)strtol(entry->d_name, NULL, 10), &cpus); /* "." reads as this thread */
        moved = memcmp(&cpus, &noted->cpus, sizeof cpus) != 0;
        for (size_t word = 0; word < sizeof cpus.words / sizeof *cpus.words; word++)
            now->words[word] |= cpus.words[word];
    }
    closedir(threads);
    return moved;
}

HR_COLD void hr_thread_restore_cpus(const hr_scheduling *noted)
{
    hr_cpu_set now;
    hr_thread_set_cpus(process_was_moved(noted, &now) ? &now : &noted->cpus);
}

void hr_thread_set_name(const char *name)
{
    pthread_setname_np(pthread_self(), name);
}
