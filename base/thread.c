#include "base/thread.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cold.h"
#include "base/options.h"

/* LEAST_STACK is several times what the library's own deepest calls take. */
enum { LEAST_STACK = 128 << 10, LEAST_DEFAULT_STACK = 1 << 20 };

HR_COLD const char *hr_thread_options_check(const horae_thread_options *options)
{
    if (options->stack_size != 0 && options->stack_size < (size_t)PTHREAD_STACK_MIN)
        return "thread.stack_size is in bytes, and must be at least PTHREAD_STACK_MIN";
    if (options->nice < -20 || options->nice > 19)
        return "thread.nice must be from -20 to 19";
    if ((options->cpus == NULL) != (options->cpu_count == 0))
        return "thread.cpus and thread.cpu_count must be set together";
    if (options->nice != 0 && !hr_threads_have_nice_and_cpus)
        return "thread.nice is only for Linux";
    if (options->cpus && !hr_threads_have_nice_and_cpus)
        return "thread.cpus is only for Linux";
    for (size_t i = 0; i < options->cpu_count; i++)
        if (options->cpus[i] >= HR_MOST_CPUS)
            return "thread.cpus must hold CPU numbers below 8192";
    return HR_USES_RESERVED(options) ? "thread." HR_RESERVED_SENTENCE : NULL;
}

/* Blocking a fault would not stop it: it would only bypass the program's handler. */
static void all_but_faults(sigset_t *mask)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigfillset(mask);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(mask, faults[i]);
}

HR_COLD void hr_thread_plan_init(hr_thread_plan *plan, const horae_thread_options *options,
                                 const char *default_name)
{
    *plan = (hr_thread_plan){.options = *options};
    plan->options.name = NULL;
    plan->options.cpus = NULL;
    (void)snprintf(plan->name, sizeof plan->name, "%s",
                   options->name ? options->name : default_name);

    if (options->block_signals)
        all_but_faults(&plan->mask);
    else
        pthread_sigmask(SIG_SETMASK, NULL, &plan->mask);

    hr_scheduling_note(&plan->scheduling);
    hr_cpu_set *const cpus = &plan->scheduling.cpus;
    if (options->cpu_count > 0)
        *cpus = (hr_cpu_set){0};
    for (size_t i = 0; i < options->cpu_count; i++) {
        const unsigned cpu = options->cpus[i];
        cpus->words[cpu / HR_CPUS_PER_WORD] |= 1UL << cpu % HR_CPUS_PER_WORD;
    }
}

static void set_name(const hr_thread *thread)
{
    char number[16] = "";
    char name[32];
    if (thread->number > 0)
        (void)snprintf(number, sizeof number, "-%u", thread->number);
    (void)snprintf(name, sizeof name, "%.*s%s", 15 - (int)strlen(number), thread->plan->name,
                   number);
    hr_thread_set_name(name);
}

static bool set_up(const hr_thread *thread)
{
    const hr_thread_plan *const plan = thread->plan;
    set_name(thread);
    /* A setting that the options ask for must succeed. A setting that is only copied from the
     * creator is skipped if the system refuses it. */
    if (plan->options.cpu_count == 0)
        hr_thread_restore_cpus(&plan->scheduling);
    else if (!hr_thread_set_cpus(&plan->scheduling.cpus))
        return false;
    hr_thread_restore_policy(&plan->scheduling);
    if (plan->options.nice == 0)
        hr_thread_set_nice(plan->scheduling.nice);
    else if (!hr_thread_set_nice(plan->options.nice))
        return false;
    pthread_sigmask(SIG_SETMASK, &plan->mask, NULL);
    return true;
}

HR_COLD static void *start(void *arg)
{
    hr_thread *const thread = arg;
    const bool ready = set_up(thread);
    hr_lock(&thread->lock);
    thread->state = ready ? HR_THREAD_SET_UP : HR_THREAD_REFUSED;
    hr_wake_all(&thread->starter, &thread->lock);
    hr_unlock(&thread->lock);
    if (ready)
        thread->main(thread);
    return NULL;
}

static int set_stack_size(pthread_attr_t *attributes, size_t asked)
{
    const size_t least = asked ? LEAST_STACK : LEAST_DEFAULT_STACK;
    size_t size = asked;
    if (!asked)
        pthread_attr_getstacksize(attributes, &size);
    size = size > least ? size : least;
    /* macOS takes only whole pages. */
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return pthread_attr_setstacksize(attributes, (size + page - 1) / page * page);
}

static bool create(hr_thread *thread)
{
    const horae_thread_options *const options = &thread->plan->options;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    int error = set_stack_size(&attributes, options->stack_size);
    if (error == 0) {
        /* No signal may reach the thread before it has its own mask. */
        sigset_t blocked;
        sigset_t mine;
        all_but_faults(&blocked);
        pthread_sigmask(SIG_BLOCK, &blocked, &mine);
        error = options->create
                    ? options->create(options->context, &thread->id, &attributes, start, thread)
                    : pthread_create(&thread->id, &attributes, start, thread);
        pthread_sigmask(SIG_SETMASK, &mine, NULL);
    }
    pthread_attr_destroy(&attributes);
    return error == 0;
}

static bool await_set_up(hr_thread *thread)
{
    hr_lock(&thread->lock);
    while (thread->state == HR_THREAD_NEW)
        hr_wait_in(&thread->starter, &thread->lock, HR_UNTIL_WOKEN);
    const bool ready = thread->state == HR_THREAD_SET_UP;
    hr_unlock(&thread->lock);
    if (!ready)
        pthread_join(thread->id, NULL);
    return ready;
}

HR_COLD bool hr_thread_start(hr_thread *thread, const hr_thread_plan *plan, unsigned number,
                             void (*main)(hr_thread *thread))
{
    *thread = (hr_thread){
        .plan = plan, .number = number, .main = main, .lock = HR_MUTEX_INIT(HR_RANK_TASK_SET)};
    hr_list_init(&thread->starter);
    const bool can_be_refused = plan->options.nice != 0 || plan->options.cpu_count > 0;
    return create(thread) && (!can_be_refused || await_set_up(thread));
}
