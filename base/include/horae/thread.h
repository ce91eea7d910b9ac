/* How an executor's threads are made: Java's thread factory. */
#ifndef HORAE_THREAD_H
#define HORAE_THREAD_H

#include <horae/linkage.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

HORAE_BEGIN_API

/* Zero is the default for every field. A thread that cannot be given the `nice` or `cpus` asked for
 * counts as one that could not be started. Those two options are for Linux, and are refused
 * elsewhere.
 *
 * By default a worker has the signal mask, CPUs, nice value and scheduling policy that its
 * executor's creator had, whichever thread starts it, as far as the system permits: without
 * privileges, a worker cannot be more urgent than its starter. A creator's SCHED_RESET_ON_FORK
 * is honoured. A worker changes only the settings in which its starter differs, so where all
 * threads are alike it makes no call that systemd's SystemCallFilter=~@resources forbids.
 *
 * Once the whole process has been moved to other CPUs, as by `taskset -a`, new workers stay on
 * those. A process's only thread moves the whole process when it pins itself: to keep the workers
 * off its CPU, give `cpus`, or start them first. */
typedef struct horae_thread_options {
    const char *name HORAE_ZERO_;     /* copied; threads are "name-1" and so on, cut to 15 bytes */
    size_t stack_size HORAE_ZERO_;    /* raised to 128 KiB; 0: libc's default, raised to 1 MiB */
    int nice HORAE_ZERO_;             /* priority, from -20 (highest) to 19; 0: the creator's */
    const unsigned *cpus HORAE_ZERO_; /* copied; the CPUs that workers may run on */
    size_t cpu_count HORAE_ZERO_;     /* how many of those */
    /* Blocks all signals but faults. A task's child processes inherit that, and ignore SIGTERM. */
    bool block_signals HORAE_ZERO_;

    void *context HORAE_ZERO_;                   /* passed to the three below */
    void (*on_start)(void *context) HORAE_ZERO_; /* on the new thread, before its first task */
    void (*on_exit)(void *context) HORAE_ZERO_;  /* on the thread, after its last task */
    /* Starts the thread in place of pthread_create, and keeps that call's contract. The thread
     * must stay joinable. */
    int (*create)(void *context, pthread_t *thread, pthread_attr_t *attributes,
                  void *(*start)(void *), void *arg) HORAE_ZERO_;

    uint64_t reserved[4] HORAE_ZERO_; /* must be zero */
} horae_thread_options;

HORAE_END_API

#endif
