/* Starting a thread as its options say. */
#ifndef HORAE_BASE_THREAD_H
#define HORAE_BASE_THREAD_H

#include <horae/thread.h>
#include <signal.h>

#include "base/wait.h"

/* How to start a thread: a copy of the options that does not point into the caller's memory, and
 * the settings of the thread that made the plan. */
typedef struct {
    horae_thread_options options; /* `name` and `cpus` are NULL here, and copied below */
    char name[16];
    sigset_t mask;
    hr_scheduling scheduling; /* the creator's, with the options' CPUs if they give any */
} hr_thread_plan;

typedef struct hr_thread {
    pthread_t id;
    const hr_thread_plan *plan;
    unsigned number; /* for its name; 0 for none */
    void (*main)(struct hr_thread *thread);

    hr_mutex lock; /* guards the rest */
    enum { HR_THREAD_NEW, HR_THREAD_SET_UP, HR_THREAD_REFUSED } state;
    hr_link starter;
} hr_thread;

/* Returns NULL if the options are valid, or else a sentence that names the bad field. */
const char *hr_thread_options_check(const horae_thread_options *options);

void hr_thread_plan_init(hr_thread_plan *plan, const horae_thread_options *options,
                         const char *default_name);

/* Calls `main` on a new, joinable thread. False if none could be started. `plan` and `thread`
 * must live until this has returned and `main` has been called. May run user code. */
bool hr_thread_start(hr_thread *thread, const hr_thread_plan *plan, unsigned number,
                     void (*main)(hr_thread *thread));

#endif
