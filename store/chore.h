/* A thread for an engine's work in the background. The code is all in this header because each
 * engine is a library of its own, and cannot reach libhorae's insides. */
#ifndef HORAE_STORE_CHORE_H
#define HORAE_STORE_CHORE_H

#include <horae/clock.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>

#define HR_CHORE_IDLE INT64_MAX

typedef struct {
    /* Does a little work, with no lock held. Returns the nanoseconds until it is to be called
     * again, or HR_CHORE_IDLE to wait for hr_chore_wake. */
    int64_t (*work)(void *context);
    void *context;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    pthread_t thread;
    bool started, woken, stopping;
} hr_chore;

static inline void hr_chore_init(hr_chore *self, int64_t (*work)(void *), void *context)
{
    *self = (hr_chore){.work = work, .context = context};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* Waits for up to `ns`, with the lock held. The wait may end early. */
static inline void hr_chore_pause(hr_chore *self, int64_t ns)
{
    const int64_t second = 1000000000;
    struct timespec time = {0};
#ifndef __APPLE__
    clock_gettime(CLOCK_MONOTONIC, &time);
#endif
    ns += time.tv_nsec;
    time.tv_sec += (time_t)(ns / second);
    time.tv_nsec = (long)(ns % second);
#ifdef __APPLE__
    pthread_cond_timedwait_relative_np(&self->changed, &self->lock, &time);
#else
    pthread_cond_timedwait(&self->changed, &self->lock, &time);
#endif
}

static inline void *hr_chore_run(void *chore)
{
    hr_chore *const self = chore;
    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        self->woken = false;
        pthread_mutex_unlock(&self->lock);
        const int64_t pause = self->work(self->context);
        pthread_mutex_lock(&self->lock);
        if (pause != HR_CHORE_IDLE && !self->stopping)
            hr_chore_pause(self, pause);
        while (pause == HR_CHORE_IDLE && !self->woken && !self->stopping)
            pthread_cond_wait(&self->changed, &self->lock);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* Makes the thread do its work now. The first call starts the thread, and returns false if that
 * failed. */
static inline bool hr_chore_wake(hr_chore *self)
{
    pthread_mutex_lock(&self->lock);
    if (!self->started) {
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        self->started = pthread_create(&self->thread, NULL, hr_chore_run, self) == 0;
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    const bool started = self->woken = self->started;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return started;
}

/* Stops the thread, after any work that is in progress. */
static inline void hr_chore_destroy(hr_chore *self)
{
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (self->started)
        pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
}

#endif
