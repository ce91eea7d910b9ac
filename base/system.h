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

/* If `*word` equals `expected`, sleeps until it is woken or a signal arrives. It may also wake
 * spuriously. Returns false once `until` has passed on the system's monotonic clock. If the system
 * refuses the call, this sleeps briefly with hr_nap instead. */
bool hr_futex_wait(hr_futex *word, uint32_t expected, int64_t until);

/* Waits like hr_futex_wait, but without Linux's timer slack, which by default makes a sleep 50 us
 * late. The thread's slack is restored before this returns, so tasks and their children never see
 * the change. */
bool hr_futex_wait_punctually(hr_futex *word, uint32_t expected, int64_t until);

/* Wakes one sleeper. Only the address is used, so `word` may have been freed. At worst the memory's
 * next owner wakes spuriously, which every user of futexes must allow for. */
void hr_futex_wake(hr_futex *word);

/* ---- The wall clock. It steps when it is set, and when the machine resumes from suspend. ---- */

/* Returns how long the machine has been suspended so far. On a system that cannot tell a suspend
 * from a set, every step forward counts as a suspend. May take hr_process_lock. */
int64_t hr_time_suspended(void);

typedef struct hr_wall_watch hr_wall_watch;

/* Opens a watch for steps of the wall clock. `*jobs` counts the jobs that need to hear of them. A
 * system that does not report steps polls once a second, but only while that count is above zero.
 * Returns NULL if descriptors or memory ran out. */
hr_wall_watch *hr_wall_watch_open(const atomic_size_t *jobs);
void hr_wall_watch_close(hr_wall_watch *watch);

/* Call when `*jobs` has risen from zero. */
void hr_wall_watch_resume(hr_wall_watch *watch);

/* Blocks until the wall clock steps, and then returns true. Returns false after
 * hr_wall_watch_interrupt, or spuriously. */
bool hr_wall_watch_await(hr_wall_watch *watch);
void hr_wall_watch_interrupt(hr_wall_watch *watch);

/* ---- The system's half of poller.h, which says what these do. ---- */

typedef struct hr_system_poller hr_system_poller;

/* Stores the descriptor in `*fd`. If `wall_jobs` is not NULL, the poller is "timed": it follows the
 * system's clocks, and uses the count as hr_wall_watch_open does. Can fail with HORAE_NO_MEMORY or
 * HORAE_NO_THREAD. */
horae_status hr_system_poller_open(const atomic_size_t *wall_jobs, hr_system_poller **made,
                                   int *fd);
void hr_system_poller_close(hr_system_poller *poller);
void hr_system_poller_clear(hr_system_poller *poller);

/* Makes the descriptor readable at once. Any thread may call it. */
void hr_system_poller_raise(hr_system_poller *poller);

/* These three may be called only on a timed poller. */
void hr_system_poller_set(hr_system_poller *poller, int64_t time);
bool hr_system_poller_stepped(hr_system_poller *poller);
void hr_system_poller_resume(hr_system_poller *poller);

/* ---- Hearing of writes to files, without opening them ---- */

typedef struct hr_file_watch hr_file_watch;

/* The watch ignores a file that does not exist, or that the system will not watch. A result of NULL
 * is a valid watch that reports nothing. */
hr_file_watch *hr_file_watch_open(const char *const paths[], size_t count);
void hr_file_watch_close(hr_file_watch *watch);

/* Blocks until a watched file has been written to, or the descriptor `stop` is readable. */
void hr_file_watch_await(hr_file_watch *watch, int stop);

/* ---- The calling thread ---- */

enum { HR_MOST_CPUS = 8192, HR_CPUS_PER_WORD = sizeof(unsigned long) * CHAR_BIT };

typedef struct {
    unsigned long words[HR_MOST_CPUS / HR_CPUS_PER_WORD]; /* one bit a CPU, lowest first */
} hr_cpu_set;

/* Whether a thread can be given a nice value and CPUs of its own. */
extern const bool hr_threads_have_nice_and_cpus;

/* How many CPUs the thread may run on. At least 1. Never allocates. */
unsigned hr_cpus_allowed(void);

/* hr_cpus_allowed, limited by the process's CPU quota, which is rounded up. At least 1. */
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

/* The next three functions change a setting of the calling thread. They make the system call only
 * if the setting differs, because a hardened service is killed for making it. A result of false
 * means that the system refused. */
bool hr_thread_set_cpus(const hr_cpu_set *cpus);
bool hr_thread_set_nice(int nice);
void hr_thread_restore_policy(const hr_scheduling *noted);

/* Gives the thread the noted CPUs, unless the whole process has since been moved to others. This
 * too makes the system call only if the setting differs. */
void hr_thread_restore_cpus(const hr_scheduling *noted);

/* `name` has at most 15 bytes. */
void hr_thread_set_name(const char *name);

/* ---- What another thread of the process is doing. That thread may have ended. ---- */

typedef struct {
    long id, clock;
} hr_thread_handle;

hr_thread_handle hr_this_thread(void);

/* The CPU time that the thread has used; 0 if the system does not tell. */
int64_t hr_thread_cpu_time(hr_thread_handle thread);

/* A runnable thread has a CPU, or is waiting for one. */
typedef enum { HR_STATE_UNKNOWN, HR_STATE_RUNNABLE, HR_STATE_BLOCKED } hr_thread_state;
hr_thread_state hr_thread_state_of(hr_thread_handle thread);

/* ---- The process ---- */

/* Returns a seed that differs between calls and between processes, including forked ones. Not for
 * secrets. */
uint64_t hr_random_seed(void);

/* The name of the program's file, without its folder. */
const char *hr_program_name(void);

/* Whether the process has rights that the user who started it lacks, as a set-user-ID program does.
 * Such a process must not trust its environment. */
bool hr_is_privileged(void);

#endif
