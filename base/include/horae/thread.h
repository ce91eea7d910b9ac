/* How an executor's worker threads are made. This is the counterpart of Java's thread factory. */
#ifndef HORAE_THREAD_H
#define HORAE_THREAD_H

#include <horae/linkage.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

HORAE_BEGIN_API

/* Options for worker threads. Zero is the default for every field. `nice` and `cpus` work only on
 * Linux, and are refused elsewhere. If a thread cannot be given the `nice` or `cpus` that you ask
 * for, it counts as a thread that could not be started.
 *
 * By default a worker gets the signal mask, CPUs, nice value and scheduling policy of the thread
 * that created its executor, even if another thread starts the worker. The system may limit this:
 * without privileges, a worker cannot have a higher priority than the thread that starts it. If the
 * creator has SCHED_RESET_ON_FORK, that is honoured.
 *
 * A worker changes only the settings that it did not already inherit from the thread that started
 * it. So in a process whose threads all have the same settings, it makes no system call that
 * systemd's SystemCallFilter=~@resources forbids.
 *
 * Once the whole process has been moved to other CPUs, as by `taskset -a`, new workers stay on
 * those CPUs. If a process has only one thread and that thread pins itself, this counts as moving
 * the whole process. To keep the workers off that thread's CPU, set `cpus`, or start the workers
 * before you pin it. */
typedef struct horae_thread_options {
    /* The threads are named "name-1", "name-2" and so on, cut to 15 bytes. The text is copied. */
    const char *name HORAE_ZERO_;
    /* The size of each thread's stack, in bytes. Less than 128 KiB is raised to that. 0: libc's
     * default, but at least 1 MiB. */
    size_t stack_size HORAE_ZERO_;
    int nice HORAE_ZERO_;             /* priority, from -20 (highest) to 19; 0: the creator's */
    const unsigned *cpus HORAE_ZERO_; /* copied; the CPUs that workers may run on */
    size_t cpu_count HORAE_ZERO_;     /* the length of `cpus` */
    /* Makes the workers block all signals except faults. A child process that a task starts
     * inherits that mask, and so does not react to SIGTERM. */
    bool block_signals HORAE_ZERO_;

    void *context HORAE_ZERO_;                   /* passed to the three functions below */
    void (*on_start)(void *context) HORAE_ZERO_; /* on the new thread, before its first task */
    void (*on_exit)(void *context) HORAE_ZERO_;  /* on the thread, after its last task */
    /* If set, this is called in place of pthread_create, and must keep that call's contract. The
     * thread must stay joinable. */
    int (*create)(void *context, pthread_t *thread, pthread_attr_t *attributes,
                  void *(*start)(void *), void *arg) HORAE_ZERO_;

    uint64_t reserved[4] HORAE_ZERO_; /* must be zero */
} horae_thread_options;

HORAE_END_API

#endif
