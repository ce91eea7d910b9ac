/* All that horae needs from the operating system and POSIX does not simply give. base/linux
 * implements it with Linux's own calls, and base/posix for every other system. The build compiles
 * one of those folders. */
#ifndef HORAE_BASE_SYSTEM_H
#define HORAE_BASE_SYSTEM_H

#include <horae/status.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- Waiting on an address. None of these changes errno. ---- */

typedef _Atomic uint32_t hr_futex;

/* Sleeps if `*word` is `expected`, until woken, signalled, or for no reason. False once `until`
 * has passed on the system's monotonic clock. If the system refuses, this naps instead. */
bool hr_futex_wait(hr_futex *word, uint32_t expected, int64_t until);

/* The same, without Linux's timer slack, which by default makes a sleep 50 us late. The
 * thread gets its slack back before this returns, so tasks and their children never see it. */
bool hr_futex_wait_punctually(hr_futex *word, uint32_t expected, int64_t until);

/* Wakes one sleeper. Only the address is used, so `word` may have been freed: at worst its next
 * owner wakes for no reason, which every user of futexes must allow for. */
void hr_futex_wake(hr_futex *word);

/* ---- The wall clock. It steps when it is set, and when the machine resumes from suspend. ---- */

/* How long the machine has been suspended so far. Only a suspend changes the number, and any step
 * forward where the system cannot tell the two apart. May take hr_process_lock. */
int64_t hr_time_suspended(void);

typedef struct hr_wall_watch hr_wall_watch;

/* `*jobs` counts those that need to hear of steps. A system that does not report steps looks for
 * them once a second, but only while that is above zero. NULL if descriptors or memory ran out. */
hr_wall_watch *hr_wall_watch_open(const atomic_size_t *jobs);
void hr_wall_watch_close(hr_wall_watch *watch);

/* Call when `*jobs` has risen from zero. */
void hr_wall_watch_resume(hr_wall_watch *watch);

/* Blocks until the wall clock steps, which returns true, or until it is interrupted, or for no
 * reason. */
bool hr_wall_watch_await(hr_wall_watch *watch);
void hr_wall_watch_interrupt(hr_wall_watch *watch);

/* ---- The system's half of poller.h, which says what these do. ---- */

typedef struct hr_system_poller hr_system_poller;

/* Stores the descriptor in `*fd`. With `wall_jobs`, which is as for a wall watch, it is timed: it
 * follows the system's clocks. It can fail with HORAE_NO_MEMORY or HORAE_NO_THREAD. */
horae_status hr_system_poller_open(const atomic_size_t *wall_jobs, hr_system_poller **made,
                                   int *fd);
void hr_system_poller_close(hr_system_poller *poller);
bool hr_system_poller_include(hr_system_poller *poller, hr_system_poller *other);
void hr_system_poller_clear(hr_system_poller *poller);

/* Makes the descriptor readable at once. Any thread may call it. */
void hr_system_poller_raise(hr_system_poller *poller);

/* These three are only for a timed one. */
void hr_system_poller_set(hr_system_poller *poller, int64_t time);
bool hr_system_poller_stepped(hr_system_poller *poller);
void hr_system_poller_resume(hr_system_poller *poller);

/* ---- Hearing of writes to files, without opening them ---- */

typedef struct hr_file_watch hr_file_watch;

/* It hears nothing of a file that does not exist, or that the system will not watch. NULL is a
 * watch that hears nothing at all. */
hr_file_watch *hr_file_watch_open(const char *const paths[], size_t count);
void hr_file_watch_close(hr_file_watch *watch);

/* Blocks until one has been written to, or the descriptor `stop` is readable. */
void hr_file_watch_await(hr_file_watch *watch, int stop);

/* ---- The calling thread ---- */

enum { HR_MOST_CPUS = 8192, HR_CPUS_PER_WORD = sizeof(unsigned long) * CHAR_BIT };

typedef struct {
    unsigned long words[HR_MOST_CPUS / HR_CPUS_PER_WORD]; /* one bit a CPU, lowest first */
} hr_cpu_set;

/* Whether a thread can be given a nice value and CPUs of its own. */
extern const bool hr_threads_have_nice_and_cpus;

/* How many CPUs it may run on. At least 1. Never allocates. */
unsigned hr_cpus_allowed(void);

/* The same, limited by the process's CPU quota, rounded up. At least 1. */
unsigned hr_cpus_usable(void);

/* How the system schedules a thread. A new thread inherits this from the one that starts it. */
typedef struct {
    hr_cpu_set cpus;
    int policy, priority;
    int nice;
    hr_cpu_set
        main_cpus; /* the main thread's at the time, to tell later if the process was moved */
} hr_scheduling;

/* Notes what a thread would inherit from this one now. */
void hr_scheduling_note(hr_scheduling *noted);

/* The next three give it a setting. They ask the system only for what differs from what it has,
 * since a hardened service is killed for asking. The first two are false if the system refused. */
bool hr_thread_set_cpus(const hr_cpu_set *cpus);
bool hr_thread_set_nice(int nice);
void hr_thread_restore_policy(const hr_scheduling *noted);

/* Likewise gives it the noted CPUs, unless the whole process has since been moved to others. */
void hr_thread_restore_cpus(const hr_scheduling *noted);

/* `name` has at most 15 bytes. */
void hr_thread_set_name(const char *name);

/* ---- What another thread of the process is doing. That thread may have ended. ---- */

typedef struct {
    long id, clock;
} hr_thread_handle;

hr_thread_handle hr_this_thread(void);

/* The CPU time that it has used; 0 if the system does not tell. */
int64_t hr_thread_cpu_time(hr_thread_handle thread);

/* A runnable thread has a CPU, or is waiting for one. */
typedef enum { HR_STATE_UNKNOWN, HR_STATE_RUNNABLE, HR_STATE_BLOCKED } hr_thread_state;
hr_thread_state hr_thread_state_of(hr_thread_handle thread);

/* ---- The process ---- */

/* Differs between calls and between processes, forked ones too. Not for secrets. */
uint64_t hr_random_seed(void);

/* Without its folder. */
const char *hr_program_name(void);

/* Whether it has rights that its starter lacks, as a set-user-ID program does. It must then not
 * trust its environment. */
bool hr_is_privileged(void);

#endif
